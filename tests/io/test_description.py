"""The description file, and the command that writes it."""

from pathlib import Path

import numpy as np
import pytest

from oddnode import OddnodeError, read_graph
from oddnode.cli import run
from oddnode.datasets.demo import write_demo

FILES = {
    "pay.csv": "payer,payee,when,amount,currency,ref\na,b,2024-01-31,2.5,EUR,7\nb,c,2024-02-01,900,JPY,8\n",
    "logins.csv": "account,device,ts,browser\na,D1,1700000000,x\nb,D1,1700000100,y\n",
    "accounts.csv": ",account,kind,name,phone,vip,opened,zip,class\n"
    "0,a,shop,Deli,55,1,2020-01-31,1011,1\n"
    "1,b,user,Bo Ek,55,0,2021-05-06,2022,2\n2,c,user,Cy Li,,0,,1011,2\n",
    "reviews.csv": "1,1,2024-06-19,3\n1,2,2024-03-23,4\n2,1,2024-05-31,5\n",
    "visits.csv": "user_id,shop_id\n1,1\n1,2\n2,1\n",
    "users.csv": "id,age\n1,30\n2,40\n",
    "devices.csv": "device,age\nD1,3\n",
}


@pytest.fixture
def folder(save, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, text in FILES.items():
        save(name, text)
    return tmp_path


@pytest.mark.parametrize(
    ("edges", "nodes", "options"),
    [
        (
            ["pay.csv", "logins.csv"],
            ["accounts.csv", "devices.csv"],
            {"link_on": ["phone", "device"], "type_column": "kind", "label": "class=1"},
        ),
        (["accounts.csv"], [], {"link_on": ["phone"], "ignore": ["zip"]}),
        (["reviews.csv"], [], {"bipartite": True}),
        (["visits.csv"], ["users.csv"], {"directed": True}),
    ],
)
def test_a_description_gives_the_graph_of_its_command_from_anywhere(
    folder, monkeypatch, edges, nodes, options
):
    arguments = [*edges, *(f"--nodes={table}" for table in nodes)]
    for key, given in options.items():
        values = given if isinstance(given, list) else [given]
        arguments += [f"--{key.replace('_', '-')}" + f"={value}" * (value is not True) for value in values]
    (folder / "kept").mkdir()
    assert run(["describe", *arguments, "-o", "kept/bank.toml"]) == 0
    direct = read_graph(edges, nodes or None, **options)
    monkeypatch.chdir(folder.parent)
    described = read_graph(folder / "kept/bank.toml")
    assert described.fingerprint == direct.fingerprint
    for field in ("ids", "labels", "names"):
        np.testing.assert_array_equal(getattr(described, field), getattr(direct, field))


def test_detect_gives_the_same_scores_on_a_description(folder):
    payments, accounts = write_demo(folder / "demo")
    tables = [str(payments), "--nodes", str(accounts), "--label", "is_fraud"]
    assert run(["describe", *tables, "-o", "demo.toml"]) == 0
    assert run(["detect", *tables, "-q", "-o", "direct.csv"]) == 0
    assert run(["detect", "demo.toml", "-q", "-o", "described.csv"]) == 0
    assert (folder / "direct.csv").read_text() == (folder / "described.csv").read_text()


def test_every_guess_can_be_overruled(save, column):
    save("e.txt", "1;1;01/02/2024;1.500;7\n2;1;03/04/2024;2.000;8\n")
    save("n.csv", "klient;kod;oddział;wynik\n1;10;5;zły\n2;20;6;dobry\n", "cp1250")
    text = """
        [[edges]]
        path = "e.txt"
        header = ["who", "where", "day", "sum", "id"]
        source_type = "client"
        target_type = "shop"
        day_first = true
        decimal_mark = ","
        columns = { who = "source", where = "target", sum = "amount", id = "rating" }
        [[nodes]]
        path = "n.csv"
        encoding = "cp1250"
        type = "client"
        anomalous = "zły"
        columns = { klient = "id", kod = "category", "oddział" = "ignore", wynik = "label" }
    """
    graph = read_graph(save("g.toml", text))
    events = graph.events
    assert (graph.ids.tolist(), graph.labels.tolist()) == (["shop 1", "client 1", "client 2"], [-1, 1, 0])
    assert (events.amounts.tolist(), events.ratings.tolist()) == ([1500, 2000], [7, 8])
    assert str(events.times[0].astype("datetime64[s]")) == "2024-02-01T00:00:00"
    assert column(graph, "kod")["client 2"] == "20"


def test_an_option_overrules_the_description(folder):
    assert run(["describe", "pay.csv", "--nodes", "accounts.csv", "-o", "g.toml"]) == 0
    graph = read_graph("g.toml", label="class=2", ignore="vip", amount_column="ref")
    assert (graph.labels.tolist(), graph.events.amounts.tolist()) == ([0, 1, 1], [7, 8])
    assert "vip" not in [column.name for column in graph.columns]


def test_a_table_that_needs_a_correction_still_gets_its_description(folder, save, capsys):
    save("days.csv", "from,to,date\na,b,01/02/2024\n")
    assert run(["describe", "days.csv", "-o", "g.toml"]) == 1
    assert "day_first" in capsys.readouterr().err
    path = folder / "g.toml"
    path.write_text(path.read_text().replace("[[edges]]", "[[edges]]\nday_first = false"))
    assert read_graph(path).events.times.tolist() == [1704153600]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("describe pay.csv -o g.toml", "may hold your corrections"),
        ("detect g.toml -o pay.csv", "would overwrite the input"),
        ("detect pay.csv --label a --label b", "--label is given 2 times"),
    ],
)
def test_nothing_is_lost_unsaid(folder, capsys, arguments, message):
    assert run(["describe", "pay.csv", "-o", "g.toml"]) == 0
    assert run(arguments.split()) != 0
    assert message in " ".join(capsys.readouterr().err.split())


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "lists no tables"),
        ("[[edges]\n", r"not valid TOML.*line 1"),
        ("format = 3", "Upgrade it"),
        ("format = '1'", "Write format = 2"),
        ("[edges]\npath = 'pay.csv'", r"Start each with \[\[edges\]\]"),
        ("[[edge]]\npath = 'pay.csv'", "Did you mean 'edges'"),
        ("[[edges]]\ndirected = true", "there is no path"),
        ("[[edges]]\npath = 'gone.csv'", "There is no file"),
        ("[[edges]]\npath = 'pay.csv'\ndirectd = true", "Did you mean 'directed'"),
        ("[[edges]]\npath = 'pay.csv'\ndirected = 'yes'", "Make it true or false"),
        ("[[edges]]\npath = 'pay.csv'\ncolumns.ref = 'amont'", r"role of 'ref'.*Did you mean 'amount'"),
        ("[[edges]]\npath = 'pay.csv'\ncolumns.reff = 'amount'", "Did you mean 'ref'"),
        ("[[edges]]\npath = 'pay.csv'\ncolumns = {ref = 'time', when = 'time'}", "both 'ref' and 'when'"),
        (
            "[[edges]]\npath = 'pay.csv'\ncolumns.currency = 'number'",
            "row 2, column 'currency': 'EUR' is not a",
        ),
        (
            "[[nodes]]\npath = 'users.csv'\ncolumns.age = 'boolean'",
            "row 2, column 'age': '30' is not a boolean",
        ),
    ],
)
def test_a_bad_description_names_its_fault(folder, save, text, message):
    with pytest.raises(OddnodeError, match=message):
        read_graph(save("g.toml", text))


def test_serials_can_be_called_dates_and_a_reference_a_measure(folder, save, column):
    save("n.csv", "id,opened\na,45322\nb,\nc,45323\n")
    text = "[[edges]]\npath='pay.csv'\ncolumns.ref='number'\n[[nodes]]\npath='n.csv'\ncolumns.opened='date'"
    graph = read_graph(save("g.toml", text))
    assert column(graph, "opened") == {"a": 19753, "b": None, "c": 19754}
    assert column(graph, "mean ref sent")["a"] == 7


def test_released_descriptions_give_the_graphs_that_they_gave():
    first, second = (read_graph(Path(__file__).parent / f"released/format-{n}.toml") for n in (1, 2))
    assert first.fingerprint == "5-6-09a4a479-d193413d-431cd63a"
    assert second.has_fingerprint(first.fingerprint)
    assert (list(second.events.categories), np.count_nonzero(second.events.marks)) == (["channel"], 2)
    assert first.labels.tolist() == second.labels.tolist() == [0, 1, -1, -1, -1]
