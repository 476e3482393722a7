import shutil
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from oddnode import Graph, OddnodeError
from oddnode.verdicts import Decision, VerdictFile, read

WRITER = """
import sys
from oddnode.verdicts import Decision, VerdictFile
file = VerdictFile(sys.argv[1])
for number in range(int(sys.argv[3])):
    file.record([Decision(sys.argv[2] + str(number), True)])
    print(sys.argv[2] + str(number), flush=True)
"""


@pytest.fixture
def path(tmp_path):
    return tmp_path / "verdicts.db"


def writer(path, prefix, count):
    return subprocess.Popen(
        [sys.executable, "-c", WRITER, path, prefix, str(count)], stdout=subprocess.PIPE, text=True
    )


def test_every_acknowledged_verdict_survives_a_kill(path):
    with writer(path, "a", 10**6) as process:
        acknowledged = {process.stdout.readline().strip() for _ in range(30)}
        process.kill()
    assert acknowledged <= VerdictFile(path).current().keys()


def test_processes_and_threads_lose_nothing(path):
    with writer(path, "a", 30) as first, writer(path, "b", 30) as second, ThreadPoolExecutor(3) as pool:
        first.stdout.readline()
        file = VerdictFile(path)
        list(pool.map(lambda number: file.record([Decision(f"c{number}", False)]), range(30)))
        assert (first.wait(), second.wait()) == (0, 0)
    assert len({decision.step for decision in file.current().values()}) == 90


def test_undo_reaches_earlier_days_but_not_a_colleagues_work(path):
    VerdictFile(path).record([Decision("yesterday", True)])
    mine, theirs = VerdictFile(path), VerdictFile(path)
    mine.record([Decision("mine", True)])
    theirs.record([Decision("theirs", True)])
    assert [mine.undo() for _ in range(3)] == [["mine"], ["yesterday"], []]
    assert list(theirs.current()) == ["theirs"]


def run_sql(path, statement):
    with closing(sqlite3.connect(path)) as db, db:
        db.execute(statement)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda path: path.write_bytes(path.read_bytes()[:-4096]), "damaged"),
        (lambda path: path.write_bytes(path.read_bytes()[:-10]), "damaged"),
        (lambda path: path.write_bytes(path.read_bytes()[:4096].ljust(path.stat().st_size, b"x")), "damaged"),
        (lambda path: path.write_text("node,label\n" + "a,1\n" * 100), "not a verdict file"),
        (lambda path: path.write_bytes(bytes(100) + path.read_bytes()[100:]), "damaged"),
        (lambda path: path.write_text("x"), "not a verdict file"),
        (lambda path: run_sql(path, "PRAGMA application_id = 0"), "not a verdict file"),
        (lambda path: run_sql(path, "PRAGMA user_version = 3"), "format 3.*Upgrade"),
        (lambda path: run_sql(path, "DROP TABLE decisions"), "damaged"),
        (lambda path: run_sql(path, "UPDATE decisions SET evidence = '[1]'"), "damaged"),
    ],
)
def test_a_spoilt_file_is_refused_and_left_alone(path, spoil, message):
    VerdictFile(path).record([Decision(str(node), True, evidence={"score": 1}) for node in range(500)])
    spoil(path)
    before = path.read_bytes()
    with pytest.raises(OddnodeError, match=message):
        VerdictFile(path)
    assert path.read_bytes() == before


def test_a_verdict_that_cannot_be_kept_is_not_acknowledged(path):
    with pytest.raises(OddnodeError, match="Cannot use"):
        VerdictFile(path / "no folder" / "verdicts.db")
    file = VerdictFile(path)
    path.unlink()
    with pytest.raises(OddnodeError, match="Cannot use"):
        file.record([Decision("a", True)])


STEPS = st.tuples(st.sets(st.sampled_from("abc"), min_size=1), st.sampled_from([True, False, None]))


@settings(max_examples=100, deadline=None, derandomize=True)
@given(st.lists(st.sampled_from(["undo", "redo", "note"]) | STEPS))
def test_steps_behave_as_in_an_editor_and_a_repeat_is_none(actions):
    file, past, future = VerdictFile(None), [{}], []
    for number, action in enumerate(actions):
        if action == "undo":
            assert bool(file.undo()) == (len(past) > 1)
            future += [past.pop()] if len(past) > 1 else []
        elif action == "redo":
            assert bool(file.redo()) == bool(future)
            past += [future.pop()] if future else []
        elif action == "note":
            file.record([Decision("a", note=str(number), action="note")])
            assert file.statuses("node")["a"].note == str(number)
        else:
            nodes, verdict = action
            kind = "withdraw" if verdict is None else "verdict"
            changed = file.record([Decision(node, verdict, action=kind) for node in nodes])
            assert set(changed) == {node for node in nodes if past[-1].get(node) != verdict}
            if changed:
                after = past[-1] | dict.fromkeys(nodes, verdict)
                past, future = [*past, {node: mark for node, mark in after.items() if mark is not None}], []
        assert {node: decision.anomalous for node, decision in file.current().items()} == past[-1]


FORMAT_1 = Path(__file__).parents[1] / "core/released/format-2-verdicts/review.verdicts"
DYING_WRITER = """
import os, sys
from oddnode.verdicts import Decision, VerdictFile
file, left = VerdictFile(sys.argv[1]), int(sys.argv[2])
file._db.execute("PRAGMA cache_size = 1")  # so that half-made changes reach the disk
def count(statement):
    global left
    left -= statement.startswith(("ALTER", "UPDATE", "INSERT", "COMMIT"))
    if not left:
        os._exit(9)
file._db.set_trace_callback(count)
file.record([Decision("a20", note="x" * 10**5, action="note")])
"""


def whole(path):
    file = VerdictFile(path)
    return file.current(), [file.history(node) for node in ("a03", "a07", "a11", "a20")]


def test_format_1_is_left_as_it_is_until_the_first_write(path):
    shutil.copy(FORMAT_1, path)
    before = whole(path)
    assert path.read_bytes() == FORMAT_1.read_bytes()
    VerdictFile(path).record([Decision("new", action="hold")])
    assert whole(path) == before and VerdictFile(path).statuses("node")["new"].held
    with closing(sqlite3.connect(path)) as db:
        assert db.execute("PRAGMA user_version").fetchone() == (2,)
        assert db.execute("SELECT action FROM decisions WHERE node = 'a11'").fetchall() == [
            ("verdict",),
            ("undo",),
        ]


@pytest.mark.parametrize("statements", [2, 6])
def test_a_crash_in_the_migration_leaves_format_1_whole(path, statements):
    shutil.copy(FORMAT_1, path)
    before = whole(path)
    assert subprocess.run([sys.executable, "-c", DYING_WRITER, path, str(statements)]).returncode == 9
    assert whole(path) == before
    assert VerdictFile(path).record([Decision("a20", False)]) == ["a20"]


def test_reading_verdicts_keeps_this_processs_locks_on_the_file(path):
    VerdictFile(path).record([Decision("0", True)])
    rival = "import sqlite3, sys; sqlite3.connect(sys.argv[1], timeout=0).execute('BEGIN IMMEDIATE')"
    with closing(sqlite3.connect(path, isolation_level=None)) as writing:
        writing.execute("BEGIN IMMEDIATE")
        assert list(read(path, Graph.from_edges([0], [1], 2)).nodes) == ["0"]
        assert b"locked" in subprocess.run([sys.executable, "-c", rival, path], capture_output=True).stderr
