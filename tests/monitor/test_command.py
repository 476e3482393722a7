"""`oddnode watch`: its files, its last act, and its life as a process."""

import os
import signal
import subprocess
import sys
import time
from itertools import count

import numpy as np
import pandas as pd
import pytest
from streams import HISTORY, between

from oddnode.cli import run
from oddnode.monitor import outbox, read_alerts

WATCH = ["watch", "bank.model", "drop", "--state", "bank.state"]
OUTPUTS = ["--alerts", "alerts.csv", "--event-scores", "events.csv"]


@pytest.fixture(autouse=True)
def folder(model, log, save, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    model.save("bank.model")
    save("drop/history.csv", between(log, 0, HISTORY))


def written():
    return pd.read_csv("alerts.csv"), pd.read_csv("events.csv")


def test_each_call_writes_what_it_added(log, save, capsys):
    assert run(WATCH) == 0
    save("drop/week.csv", week := between(log, HISTORY, 27))
    assert run([*WATCH, *OUTPUTS]) == 0
    alerts, events = written()
    assert list(alerts) == ["alert", "node", "kind", "start", "end", "raised", "score", "reason", "events"]
    assert {"bad card", "bad mule"} <= set(alerts.node)
    assert sorted(events.id) == sorted(week.transaction_id)
    said = capsys.readouterr().out
    assert f"Took {len(week):,} new events, and skipped {len(between(log, 0, HISTORY)):,} rows" in said
    assert "bad card" in said

    assert run([*WATCH, *OUTPUTS]) == 0
    assert [(len(table), list(table)) for table in written()] == [(0, list(alerts)), (0, list(events))]


@pytest.mark.parametrize("step", ["write", "hand_over"])
def test_what_an_unfinished_call_took_is_written_by_the_next(log, save, monkeypatch, step):
    def die(*_):
        raise SystemExit

    save("drop/week.csv", between(log, HISTORY, 23))
    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr(outbox.Outbox, step, die)
        run([*WATCH, *OUTPUTS])
    save("drop/next.csv", between(log, 23, 24))
    assert run([*WATCH, *OUTPUTS]) == 0
    alerts, events = written()
    assert "bad card" in set(alerts.node)
    assert sorted(events.id) == sorted(between(log, 0, 24).transaction_id)


@pytest.mark.parametrize(
    ("more", "message"),
    [
        (["--alerts", "drop/alerts.csv"], "would overwrite the input drop"),
        (["--alerts", "a.csv", "--event-scores", "a.csv"], "Two outputs"),
        (["--amount-column", "country"], "not fitted with --amount-column country"),
        (["absent.csv"], "There is no file absent.csv"),
    ],
)
def test_a_wrong_call_gets_one_line(more, message, capsys):
    assert run([*WATCH, "--source-column", "payer", *more]) == 1
    [line] = capsys.readouterr().err.splitlines()
    assert message in line


def test_a_description_brings_its_rules(save):
    rule = '[[rule]]\nname = "abroad"\nsql = "from events where country = \'ES\' and amount > 50"'
    assert run([*WATCH, str(save("rules.toml", rule)), *OUTPUTS]) == 0
    alerts, events = written()
    history = pd.read_csv("drop/history.csv").query("country == 'ES' and amount > 50")
    assert set(alerts.node[alerts.kind == "rule"]) == set(history.payer) != set()
    assert set(events.id[events.reason.str.contains("abroad") & events.flagged]) == set(
        history.transaction_id
    )


def test_a_new_rule_is_applied_to_the_tail_once(save):
    assert run(WATCH) == 0
    rules = str(save("rules.toml", '[[rule]]\nname = "listed"\nsql = "from nodes where id = \'p3\'"'))
    for expected in (["p3"], []):
        assert run([*WATCH, rules, *OUTPUTS]) == 0
        assert written()[0].node.tolist() == expected
    alerts = read_alerts("bank.state")
    assert alerts["node"][alerts["new"]].tolist() == ["p3"]


def started(*arguments, **streams):
    quiet = {"stdout": subprocess.DEVNULL, "stdin": subprocess.DEVNULL}
    return subprocess.Popen([sys.executable, "-m", "oddnode", *arguments], **quiet | streams)


def wait_for_events(n_events, process):
    for _ in range(1200):
        assert process.poll() is None
        if os.path.exists("events.csv") and len(pd.read_csv("events.csv")) >= n_events:  # noqa: PTH110
            return
        time.sleep(0.1)
    pytest.fail(f"{n_events} events did not come")


@pytest.mark.slow
def test_follow_takes_files_as_they_come_and_outlasts_a_bad_one(log, save, capsys):
    with started(*WATCH, *OUTPUTS, "--follow", stderr=subprocess.PIPE, text=True) as process:
        try:
            wait_for_events(len(between(log, 0, HISTORY)), process)
            assert run(WATCH) == 1
            assert "Another watcher" in capsys.readouterr().err
            save("drop/bad.csv", between(log, 30, 31).assign(amount="much"), age=0)
            save("drop/week.csv", between(log, HISTORY, 23), age=0)
            wait_for_events(len(between(log, 0, 23)), process)
        finally:
            process.terminate()
        assert process.stderr.read().count("Error: In bad.csv") == 1
    alerts, events = written()
    assert process.returncode == 128 + signal.SIGTERM
    assert "bad card" in set(alerts.node)
    assert sorted(events.id) == sorted(between(log, 0, 23).transaction_id)


@pytest.mark.slow
@pytest.mark.parametrize("form", ["csv", "jsonl"])
def test_follow_takes_lines_from_a_pipe_and_refuses_a_bad_one_alone(log, form):
    rows = log[:40].astype({"time": str, "amount": object})
    rows.loc[30, "amount"] = "much"
    text = rows.to_csv(index=False) if form == "csv" else rows.to_json(orient="records", lines=True)
    lines = text.encode().splitlines(keepends=True)
    call = ["watch", "bank.model", "-", "--state", "bank.state", "--follow", *OUTPUTS]
    with started(*call, stdin=subprocess.PIPE, stderr=subprocess.PIPE, bufsize=0) as process:
        process.stdin.write(b"".join(lines[:-30]) + lines[-30][:9])
        wait_for_events(10, process)
        errors = process.communicate(lines[-30][9:] + b"".join(lines[-29:]))[1]
    assert process.returncode == 0
    assert errors.count(b"Error: Row 31 of standard input") == 1
    events = written()[1].sort_values("row")
    assert events.row.tolist() == [row + 1 for row in rows.index.drop(30)]
    assert events.id.tolist() == rows.transaction_id.drop(30).tolist()


# Forks a run for each line of its input, once all is imported and compiled, so that kills fall in the work.
_FORKER = """
import os, signal, sys, time
from oddnode import cli
sys.stdout = open(os.devnull, "w")
cli.run([word.replace("bank.state", "warm.state") for word in sys.argv[1:]])
for line in sys.stdin:
    began = time.monotonic()
    if not (child := os.fork()):
        cli.main()
    if float(line):
        time.sleep(float(line))
        os.kill(child, signal.SIGKILL)
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    print(status, time.monotonic() - began, file=sys.__stdout__, flush=True)
"""


@pytest.mark.slow
@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork and SIGKILL")
def test_fifty_kills_lose_nothing_and_repeat_nothing(log, save, tmp_path):
    call = [sys.executable, "-c", _FORKER, *WATCH, *OUTPUTS, "--jobs", "1", "--quiet"]
    with subprocess.Popen(
        call, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, bufsize=1
    ) as forker:

        def attempt(kill_after=0):
            print(kill_after, file=forker.stdin)
            status, seconds = forker.stdout.readline().split()
            assert int(status) in (0, -signal.SIGKILL)
            return int(status) == 0, float(seconds)

        def mornings(finish):
            """The two files after each morning's call has, at last, succeeded."""
            for file in (tmp_path / "drop").glob("day*"):
                file.unlink()
            for at in range(HISTORY, 30, 2):
                save(f"drop/day{at}.csv", between(log, at, at + 2))
                finish()
                yield [(tmp_path / name).read_bytes() for name in OUTPUTS[1::2]]
            (tmp_path / "bank.state").rename(tmp_path / f"{next(names)}.state")

        def finish_after_kills():
            for _ in range(3):
                if attempt(rng.uniform(0.001, 1.1) * np.median(durations))[0]:
                    return
                kills.append(True)
            assert attempt()[0]

        names, rng, kills, durations = count(), np.random.default_rng(0), [], []
        unbroken = list(mornings(lambda: durations.append(attempt()[1])))
        assert b"bad card" in unbroken[1][0]
        while len(kills) < 50:
            assert list(mornings(finish_after_kills)) == unbroken
