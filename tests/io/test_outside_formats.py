"""A file means what its format's own specification says, and reading it harms nothing."""

import gzip
import json
import os
import sqlite3
import subprocess
import sys
from contextlib import closing

import duckdb
import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from opening import cells, opened

from oddnode import OddnodeError, read_graph
from oddnode.io import write_table
from oddnode.io.formats.sqlite import application_id

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's locks, limits and files")
PAYMENTS = "CREATE TABLE p (payer, payee); INSERT INTO p VALUES ('b', 'a'), ('a', 'c');"
CELLS = {"payer": ["b", "a"], "payee": ["a", "c"]}


def made(path, script):
    with closing(sqlite3.connect(path)) as connection:
        connection.create_collation("app", lambda first, second: (first > second) - (first < second))
        connection.executescript(script)
    return path


def elsewhere(path, statement):
    script = "import sqlite3, sys; db = sqlite3.connect(sys.argv[1], isolation_level=None); "
    script += "print(db.execute(sys.argv[2]).fetchall()); db.close()"
    return subprocess.check_output([sys.executable, "-S", "-c", script, path, statement], text=True).strip()


@on_linux
@pytest.mark.parametrize("source", ["bank.db", "bank.db:p", "bank*"])
def test_reading_sqlite_keeps_the_callers_locks_and_so_every_commit(tmp_path, source):
    made(tmp_path / "bank2.db", f"PRAGMA journal_mode = WAL; {PAYMENTS}")
    path = made(tmp_path / "bank.db", f"PRAGMA journal_mode = WAL; {PAYMENTS}")
    with closing(sqlite3.connect(path, isolation_level=None)) as ours:
        ours.execute("INSERT INTO p VALUES ('c', 'd')")
        assert read_graph(tmp_path / source).n_nodes == 4
        elsewhere(path, "INSERT INTO p VALUES ('d', 'e')")
        assert path.with_name("bank.db-wal").exists()
        ours.execute("INSERT INTO p VALUES ('e', 'f')")
    assert elsewhere(path, "SELECT count(*) FROM p") == "[(5,)]"


@on_linux
def test_a_duckdb_file_that_the_caller_writes_stays_locked(tmp_path):
    script = "import fcntl, sys; fcntl.lockf(open(sys.argv[1], 'r+b'), fcntl.LOCK_EX | fcntl.LOCK_NB)"
    with duckdb.connect(path := tmp_path / "bank.db"):
        with pytest.raises(OddnodeError, match="in use"):
            cells(path)
        other = subprocess.run([sys.executable, "-S", "-c", script, path], capture_output=True, text=True)
        assert "BlockingIOError" in other.stderr


@pytest.mark.parametrize("writable", [True, False])
def test_reading_sqlite_leaves_its_folder_as_it_was(tmp_path, monkeypatch, writable):
    path = made(tmp_path / "bank.db", f"PRAGMA journal_mode = WAL; {PAYMENTS}")
    before = path.read_bytes()
    monkeypatch.setattr(os, "access", lambda _, right: writable or right != os.W_OK)
    assert cells(path) == CELLS
    assert (list(tmp_path.iterdir()), path.read_bytes()) == ([path], before)


def test_sqlite_with_an_applications_collation_comes_in_the_tables_order(tmp_path):
    script = PAYMENTS.replace("payer", "payer COLLATE app") + "CREATE INDEX i ON p (payer, payee);"
    path = made(tmp_path / "bank.db", script + "CREATE VIEW v AS SELECT * FROM p ORDER BY payer;")
    assert cells(f"{path}:p") == CELLS
    with pytest.raises(OddnodeError, match="no such collation sequence: app"):
        cells(f"{path}:v")


def test_a_latin_1_cell_in_sqlite(tmp_path):
    path = made(tmp_path / "bank.db", PAYMENTS + "INSERT INTO p VALUES ('Zoë', CAST(x'4a6f73e9' AS TEXT));")
    with pytest.raises(OddnodeError, match=r"UTF-8 column 'payee'.*--encoding"):
        cells(path)
    assert [column[-1] for column in cells(path, encoding="latin-1").values()] == ["Zoë", "José"]


def test_the_mark_of_an_sqlite_file_survives_damage_but_not_a_zeroed_header(tmp_path, save):
    whole = made(tmp_path / "bank.db", f"PRAGMA application_id = 77; {PAYMENTS}").read_bytes()
    assert application_id(tmp_path / "bank.db") == application_id(save("cut.db", whole[:5000])) == 77
    assert application_id(save("e.csv", "a,b\n" * 99)) is application_id(tmp_path / "none") is None
    with pytest.raises(OddnodeError, match=r"^zeroed\.verdicts is damaged, or in a binary format"):
        cells(save("zeroed.verdicts", bytes(100) + whole[100:]), "verdict")


def zeek(fields, *rows, top=""):
    lines = ("\t".join(line.split()) + "\n" for line in (f"#fields {fields}", *rows))
    return "".join(["#separator \\x09\n", top, *lines])


def test_zeeks_empty_fields_and_escapes(save):
    rows = ["(empty) -", r"\x2d \x28empty)", r"Zo\xc3\xab a\\x41+%41", r"\xff a\x09b"]
    assert cells(save("x.log", zeek("a b", *rows))) == {
        "a": [None, "-", "Zoë", r"\xff"],
        "b": [None, "(empty)", r"a\x41+%41", "a\tb"],
    }
    assert cells(save("x.log", zeek("a b", "nil x", top="#empty_field\tnil\n"))) == {"a": [None], "b": ["x"]}


@pytest.mark.parametrize(("later", "row"), [("b a", "4 3"), ("a b c", "3 4 5"), ("c b a", "- 4 3")])
def test_a_second_fields_line_in_zeek(save, later, row):
    found = cells(save("x.log", zeek("a b", "1 2") + zeek(later, row)))
    assert (found["a"], found["b"], len(found)) == (["1", "3"], ["2", "4"], len(later.split()))


@pytest.mark.parametrize(
    ("vertices", "ids"),
    [("1 a\n02 b\n3 c\n", "abc"), ("1\n2\n3\n", "123"), ("", "123"), ("1 a\n2\n3 c\n", "2ac")],
)
def test_pajeks_vertices_are_numbers(save, vertices, ids):
    graph = read_graph(save("g.net", f"*Vertices 3\n{vertices}*Edges\n01 2\n1 2\n"))
    assert ("".join(map(str, graph.ids)), graph.n_edges) == (ids, 1)
    with pytest.raises(OddnodeError, match="undeclared vertex 4"):
        read_graph(save("g.net", f"*Vertices 3\n{vertices}*Edges\n1 4\n"))


def test_json_ids_that_are_equal_as_numbers_stay_apart(save):
    graph = read_graph(save("e.jsonl", '{"source": 1.10, "target": 1.1}\n{"source": 1.1, "target": 2}\n'))
    assert sorted(graph.ids.tolist()) == ["1.1", "1.10", "2"]


@settings(max_examples=15, deadline=None, derandomize=True)
@given(
    st.from_regex(r"-?[1-9][0-9]{0,20}(\.[0-9]{1,8})?(e-?[1-9])?", fullmatch=True),
    st.text('1.0e,}"\\é -', min_size=1).filter(str.strip),
)
def test_json_values_stay_as_written(tmp_path_factory, number, text):
    path = tmp_path_factory.mktemp("json") / "t.jsonl"
    path.write_text(f'{{"n": {number}, "v": [1.50, 2], "ok": true, "id": 1.50, "t": {json.dumps(text)}}} \n')
    assert cells(path) == {
        "n": [number],
        "v0": ["1.5"],
        "v1": ["2"],
        "ok": ["true"],
        "id": ["1.50"],
        "t": [text],
    }


@pytest.mark.parametrize("indent", [None, 2])
def test_records_that_are_wrapped_in_one_object(save, indent):
    def trail(**rest):
        record = {"userIdentity": {"arn": "ann"}, "eventSource": "s3", "eventName": "Get", **rest}
        return gzip.compress(json.dumps({"Records": [record]}, indent=indent).encode())

    path = save("trail/1.json.gz", trail(request={"size": 1.5}))
    assert cells(path)["userIdentity.arn"] == ["ann"]
    found = cells(save("trail/2.json.gz", trail(errorCode="Denied")).parent)
    assert (found["request.size"], found["errorCode"]) == (["1.5", None], [None, "Denied"])


@pytest.mark.parametrize("end", ["\n", "\r\n\r\n", ""])
def test_a_last_row_of_totals_is_skipped(save, tmp_path, end):
    rows = [["time", "payer", "payee", "amount"], [1, "a", "b", 5], [2, "Total", "c", 6]]
    text = "".join(",".join(map(str, row)) + "\n" for row in rows)
    book = openpyxl.Workbook()
    for row in (*rows, ["Total", None, None, 11]):
        book.active.append(row)
    book.save(tmp_path / "e.xlsx")
    for path in (save("e.csv", f"{text}Total,,,11{end}"), tmp_path / "e.xlsx"):
        assert cells(path) == cells(save("clean.csv", text))
        assert "which holds totals" in opened(path).notes[-1]


def test_a_payer_named_total_is_no_footer(save):
    assert opened(save("e.csv", "payer,payee,amount,memo\na,7,5,\nTotal,8,6,\n")).n_rows == 2


def test_a_dash_is_a_missing_value_in_a_log_with_spaces(save):
    found = cells(save("vpc.log", "srcaddr dstaddr bytes log-status\na b 5 OK\n- - - NODATA\n"))
    assert (found["srcaddr"], found["bytes"]) == (["a", None], ["5", None])


@on_linux
@pytest.mark.parametrize("number", [pytest.param(1, marks=pytest.mark.slow), 9], ids=["HUP", "KILL"])
def test_no_copy_of_the_data_outlives_a_killed_process(save, tmp_path, number):
    path = save("in/e.csv.gz", gzip.compress(b"payer,payee\na,b\n"))
    (scratch := tmp_path / "scratch").mkdir()
    script = (
        "import os, sys, pathlib\n"
        "from oddnode.io.database import database\n"
        "from oddnode.io.formats import Expected, open_table\n"
        "with database() as db:\n"
        "    open_table(db, pathlib.Path(sys.argv[1]), Expected('edge'))\n"
        f"    os.kill(os.getpid(), {int(number)})"
    )
    done = subprocess.run([sys.executable, "-c", script, path], env=os.environ | {"TMPDIR": str(scratch)})
    assert done.returncode == -number
    assert not [file for file in scratch.rglob("*") if file.is_file()]


@on_linux
@pytest.mark.parametrize("suffix", ["csv", "parquet", "jsonl"])
def test_an_output_with_no_room_is_one_true_line(tmp_path, suffix):
    import resource

    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1000, limits[1]))
    try:
        with pytest.raises(
            OddnodeError, match=r"^Cannot write \S+: File too large\. Choose another place\.$"
        ):
            write_table(tmp_path / f"scores.{suffix}", {"score": range(50_000)})
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert not list(tmp_path.iterdir())
