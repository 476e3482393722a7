import random
import re
from datetime import date, datetime

import numpy as np
import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from oddnode import OddnodeError, read_graph
from oddnode.io import read_verdicts
from oddnode.io.schema.values import Misfit, interpret
from oddnode.io.verdicts.tables import read_earlier

EDGES = "payer,payee,amount\na1,a2,0.1\na2,a3,0.2\na3,a1,0.3\na1,a2,1700.7\na4,a1,0.7\n"
NODES = """id,balance,country,opened,active,is_fraud
a1,1204.5,NA,2020-01-31,true,0
a2,,São Tomé,2021-12-01,false,1
a3,-7.25,NA,,true,0
a4,12,,1970-01-02,,
"""


@pytest.fixture
def read(save):
    def read(nodes=NODES, edges=EDGES, encoding="utf-8", **options):
        return read_graph(save("e.csv", edges), save("n.csv", nodes, encoding), **options)

    return read


def test_each_column_is_taken_for_what_it_is(read, column):
    graph = read()
    assert [c.kind for c in graph.columns[:4]] == ["number", "category", "date", "boolean"]
    assert column(graph, "balance") == {"a1": 1204.5, "a2": None, "a3": -7.25, "a4": 12}
    assert column(graph, "country") == {"a1": "NA", "a2": "São Tomé", "a3": "NA", "a4": None}
    assert column(graph, "opened")["a4"] == 1
    assert column(graph, "active") == {"a1": 1, "a2": 0, "a3": 1, "a4": None}
    assert {"Numbers: balance (1 missing).", "Categories: country (2 values, 1 missing)."} <= set(graph.notes)


def test_a_label_is_never_an_attribute(read):
    unnamed, named = read(), read(label="Is Fraud")
    assert unnamed.labels is None
    assert any("is_fraud (looks like a label" in note for note in unnamed.notes)
    assert named.labels.tolist() == [0, 1, 0, -1]
    assert unnamed.fingerprint == named.fingerprint == read(ignore="is_fraud").fingerprint
    assert "active" not in [column.name for column in read(label="active").columns]


def test_a_label_with_a_typo_is_still_no_attribute_but_a_label_of_another_sort_is(read):
    graph = read("id,label,is_fraud\na1,shop,0\na2,bank,maybe\n", "a1,a2\n")
    assert [column.name for column in graph.columns] == ["label"]


def test_the_id_column_is_the_one_that_the_edges_mean(read):
    assert read("id,account\n1,a1\n2,a2\n", "a1,a2\n").ids.tolist() == ["a1", "a2"]


def semicolons(text):
    return text.replace(",", ";").replace(".", ",")


def dates(form):
    return re.sub(r"\d{4}-\d\d-\d\d", lambda found: date.fromisoformat(found[0]).strftime(form), NODES)


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        *((NODES, encoding) for encoding in ("utf-8-sig", "utf-16")),
        (semicolons(NODES), "utf-8"),
        (semicolons(NODES).replace("1204", "1.204"), "utf-8"),
        (
            NODES.replace("1204.5", '"$1,204.50"').replace("-7.25", "(7.25)").replace("a2,,", "a2,#N/A,"),
            "utf-8",
        ),
        (NODES.replace(",", "\t").replace("\n", "\r\n"), "utf-8"),
        (NODES.replace("\n", "\r"), "utf-8"),
        (NODES.replace("\n", ",\n"), "utf-8"),
        ("Accounts, March\n\n" + NODES, "utf-8"),
        (NODES.replace("a3,", "\n,,,,,\n  \na3,") + "Total,1209.25,,,,1\n", "utf-8"),
        (NODES.replace("id,balance,country", "ID,Balance ,COUNTRY"), "utf-8"),
        (NODES.replace("true", "Yes").replace("false", "NO"), "utf-8"),
        (NODES + "a4,12.0,,1970-01-02,,\n", "utf-8"),
        (NODES.replace("id,", "iban,"), "utf-8"),
        (NODES.replace("id,", ","), "utf-8"),
        *((dates(form), "utf-8") for form in ("%d/%m/%Y", "%m/%d/%y", "%d.%m.%Y", "%Y/%m/%d", "%d %b %Y")),
    ],
)
def test_tables_as_people_save_them(read, same, text, encoding):
    same(read(), read(text, encoding=encoding))


def test_a_workbook_reads_like_its_csv(read, save, same, tmp_path):
    book = openpyxl.Workbook()
    for row in (
        ["Accounts"],
        [],
        ["id", "balance", "country", "opened", "active", "is_fraud"],
        ["a1", 1204.5, "NA", date(2020, 1, 31), True, 0],
        ["a2", None, "São Tomé", datetime(2021, 12, 1), False, 1],
        [],
        ["a3", -7.25, "NA", None, True, 0],
        ["a4", 12, None, date(1970, 1, 2)],
    ):
        book.active.append(row)
    book.save(path := tmp_path / "n.xlsx")
    same(read(label="is_fraud"), read_graph(save("e.csv", EDGES), path, label="is_fraud"))
    book.active.append(["a1", 5])
    book.save(path)
    with pytest.raises(OddnodeError, match=r"n\.xlsx, rows 4, 9"):
        read_graph(save("e.csv", EDGES), path)


def test_row_order_changes_nothing(read, same):
    def shuffled(text, seed):
        header, *rows = text.splitlines()
        return "\n".join([header, *random.Random(seed).sample(rows, len(rows))])

    for seed in range(3):
        same(read(), read(shuffled(NODES, seed), shuffled(EDGES, seed)))


def test_a_late_cell_counts_as_much_as_an_early_one(read, same):
    rows = [f"n{i},{i},{i % 3}" for i in range(400)] + ['a1,"1,500.5",x']
    edges = "source,target\na1,n1\n"
    late, early = (read("\n".join(["id,x,grade", *order]), edges) for order in (rows, rows[::-1]))
    same(late, early)
    assert [column.kind for column in late.columns] == ["number", "category"]


def test_nodes_that_only_one_table_names_are_kept_and_counted(read, column):
    graph = read(NODES.replace("a4,", "a5,"))
    assert column(graph, "balance")["a4"] is None
    assert graph.degrees.tolist() == [3, 2, 2, 1, 0]
    assert "1 node not in n.csv, such as 'a4': kept with missing attributes." in graph.notes


def test_nodes_without_any_edges(read):
    graph = read(edges="source,target\n")
    assert (graph.n_nodes, graph.n_edges) == (4, 0)


def test_a_cell_that_reads_like_a_name_is_no_header(read, column):
    graph = read("sku,kind\na1,user\na2,shop\na3,user\na4,shop\n")
    assert column(graph, "kind") == {"a1": "user", "a2": "shop", "a3": "user", "a4": "shop"}


def test_without_a_header_the_first_column_has_the_ids(read, column):
    assert column(read("a1 5\na2 6\na3 7\na4 8\n"), "column 2") == {"a1": 5, "a2": 6, "a3": 7, "a4": 8}


def test_row_numbers_are_left_out_and_codes_are_categories(read):
    graph = read(",account,branch_id,index\n0,a1,10,0\n1,a2,20,1\n2,a3,10,2\n3,a4,30,3\n", "a1,a2\na3,a4\n")
    assert [(c.name, c.kind, c.levels) for c in graph.columns] == [
        ("branch_id", "category", ("10", "20", "30"))
    ]


def test_saved_row_numbers_are_not_mistaken_for_numeric_ids(read, column):
    graph = read(",sku,x\n0,2,0.5\n1,0,1.5\n2,1,2.5\n", "0,1\n1,2\n")
    assert column(graph, "x") == {"0": 1.5, "1": 2.5, "2": 0.5}


def test_word_counts_stay_sparse(read):
    counts = np.random.default_rng(0).poisson(0.05, (40, 200))
    header = ["doc", "node", "code", "index", *(f"w{at}" for at in range(197))]
    rows = [",".join(map(str, [f"d{at}", *row])) for at, row in enumerate(counts)]
    graph = read("\n".join([",".join(header), *rows]), "d1,d2\nd2,d3\n")
    assert sparse.issparse(graph.attributes)
    np.testing.assert_array_equal(graph.attributes.toarray(), counts)
    assert max(map(len, graph.notes)) < 300


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (NODES + "a2,5,,,,\n", {}, "n.csv, rows 3, 6, column 'id': 'a2' .* disagree on 'balance'"),
        (NODES.replace("\na", "\nb"), {}, "Most ids do not match: e.csv has 'a1', and n.csv has 'b1'"),
        (NODES.replace("a4", ""), {}, "row 5, column 'id': the cell is empty"),
        (NODES.replace("-7.25", "-inf"), {}, "row 4, column 'balance': '-inf' is infinite"),
        ("id,day\na1,01/02/2024\na2,03/04/2024\n", {}, "row 2, column 'day': '01/02/2024' is ambiguous"),
        ("id;x\na1;1.234\na2;56\n", {}, "row 2, column 'x': '1.234' is ambiguous"),
        (
            "id,x\n" + "".join(f"a{i},{i}\n" for i in range(20)) + "b,lots\n",
            {},
            "row 22.*'lots' is not a number",
        ),
        ("id,x,x\na1,1,2\na2,3,4\n", {}, "Two columns are named 'x'"),
        (NODES, {"label": "balance"}, "column 'balance': '12' is not a verdict"),
        (NODES, {"label": "is_frod"}, "Did you mean 'is_fraud'"),
        (NODES, {"ignore": ["contry"]}, "Did you mean 'country'"),
        (NODES, {"id_column": "key"}, "Choose from: id, balance"),
    ],
)
def test_bad_node_tables_name_the_cause(read, text, options, message):
    with pytest.raises(OddnodeError, match=message):
        read(text, **options)


def taken(*spellings, mark="."):
    return interpret("x", list(spellings), np.ones(len(spellings)), mark)


@given(st.integers(-(10**12), 10**12), st.sampled_from([",.", ".,", " ,", "'.", "\u202f,"]))
def test_grouped_numbers_read_back(cents, marks):
    text = f"{cents / 100:,.2f}".translate(str.maketrans(",.", marks))
    assert taken(text, mark=None)[1].tolist() == [cents / 100]


@given(
    st.datetimes(datetime(1900, 1, 1), datetime(2200, 1, 1)),
    st.sampled_from(
        ["%d.%m.%Y %H:%M:%S", "%B %d, %Y %I:%M:%S %p", "%Y-%m-%dT%H:%M:%SZ", "%Y/%m/%d %H:%M:%S UTC"]
    ),
)
def test_dates_read_back(moment, form):
    column, (days,) = taken(moment.strftime(form))
    assert column.kind == "date"
    assert days == (moment.replace(microsecond=0) - datetime(1970, 1, 1)).total_seconds() / 86400


@given(st.lists(st.text(min_size=1), unique=True, min_size=1))
def test_any_text_is_read_or_named(spellings):
    try:
        _, values = taken(*spellings)
    except Misfit as misfit:
        assert misfit.spelling in spellings
    else:
        assert len(values) == len(spellings)
        assert not np.isinf(values).any()


def test_spellings_of_one_category_merge_and_sentences_are_text():
    column, codes = interpret("x", ["DE", "us", "US", " US."], np.array([5, 1, 9, 1]), ".")
    assert (column.kind, column.levels, codes.tolist()) == ("category", ("DE", "US"), [0, 1, 1, 1])
    assert taken("paid the rent", "bought a car")[0].kind == "text"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("node,label\na2,1\na4,0\na1,\n", [-1, 1, -1, 0]),
        ("a2,fraud\na4,Normal\n", [-1, 1, -1, 0]),
        ("Account;Note;Is fraud\na2;called;yes\na4;;no\n", [-1, 1, -1, 0]),
        ("a2\na3\n", [-1, 1, 1, -1]),
        ("suspects\na2\n\na2\n", [-1, 1, -1, -1]),
    ],
)
def test_verdicts(read, save, text, expected):
    assert read_verdicts(save("k.csv", text), read()).tolist() == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("node,label\na2,1\na9,0\na9x,0\n", "column 'node': 'a9x?' is not a node"),
        ("node,label\na2,1\na3,maybe\n", "row 3, column 'label': 'maybe' is not a verdict"),
        ("node,label\na2,1\na2,0\n", "rows 2, 3.*disagree"),
        ("node,label\n", "no verdicts"),
        ("node,x,z\na1,1,0\n", "Name it 'label'"),
    ],
)
def test_bad_verdicts_are_named(read, save, text, message):
    with pytest.raises(OddnodeError, match=message):
        read_verdicts(save("k.csv", text), read())


def test_verdicts_and_earlier_scores_find_a_wallet_in_either_case(save):
    first, second = "0x" + "Ab" * 20, "0x" + "cd" * 20
    graph = read_graph([(first, second)])
    rows = f"{first.lower()},1\n{second.replace('c', 'C')},0\n"
    assert read_verdicts(save("k.csv", "node,label\n" + rows), graph).tolist() == [1, 0]
    assert read_earlier(save("s.csv", "Node,FLAGGED\n" + rows), graph).flagged.tolist() == [True, False]
    with pytest.raises(OddnodeError, match="another row disagrees"):
        read_verdicts(save("k.csv", f"node,label\n{rows}{first},0\n"), graph)


def test_verdicts_on_one_of_two_numbered_types_go_by_their_column(save):
    graph = read_graph({"user_id": [1, 2], "shop_id": [1, 1]})
    y = read_verdicts(save("k.csv", "user_id,label\n1,1\n2,0\n"), graph)
    assert y[graph.positions(["user_id 1", "user_id 2", "shop_id 1"])].tolist() == [1, 0, -1]
