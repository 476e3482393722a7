"""Rows and files that come twice, late, cut or wrong, and states that are shared or damaged."""

import gzip
import shutil
import sqlite3
from contextlib import closing

import numpy as np
import pandas as pd
import pytest
from streams import HISTORY, between, by_id, day, frame

import oddnode
from oddnode.monitor import following, read_alerts
from oddnode.monitor.monitor import TAIL_DAYS


def contents(monitor):
    return list(monitor._state.db.iterdump())


def test_rows_and_files_that_were_seen_are_skipped_and_counted(monitor, log, save, tmp_path):
    first, overlapping = between(log, HISTORY, 22), between(log, 21, 23)
    save("drop/monday.csv", first)
    assert monitor.update(tmp_path / "drop", sweep=False).n_events == len(first)
    save("drop/monday (1).csv", first)
    save("drop/tuesday.csv", overlapping)
    save("drop/wednesday.csv.part", "half of a fi")
    update = monitor.update(tmp_path / "drop", sweep=False)
    assert update.n_events == len(between(log, 22, 23))
    assert update.n_skipped == 2 * len(first) + len(between(log, 21, 22))
    assert update.notes == ("2 files seen before.",)
    assert monitor.update(log[:1], sweep=False).n_skipped == 1


def test_like_rows_without_ids_count_as_often_as_one_table_has_them(log, save):
    plain = log.drop(columns="transaction_id")
    with oddnode.Monitor(oddnode.Auto().fit(oddnode.read_graph(plain[:900]))) as monitor:
        twice, thrice = plain.iloc[[0, 0]], plain.iloc[[0, 0, 0, 1]]
        update = monitor.update([save("a.csv", twice), save("b.csv", thrice)], sweep=False)
        assert (update.n_events, update.n_skipped) == (4, 2)
        assert monitor.update(thrice, sweep=False).n_events == 0
        assert monitor.update(twice.assign(country="ES"), sweep=False).n_events == 2


def piped(monitor, monkeypatch, *arrivals):
    """The events that it takes from a pipe whose lines arrive in these groups."""
    monkeypatch.setattr(following, "_whole_lines", lambda: map(list, arrivals))
    return pd.concat(frame(update.events) for update in following.follow_lines(monitor, None))


@pytest.mark.parametrize(("dropped", "rows"), [(["transaction_id"], [1, 2, 3, 4, 5]), ([], [1, 2])])
def test_like_rows_of_a_pipe_count_as_in_one_table_wherever_it_pauses(log, monkeypatch, dropped, rows):
    log = log[:900].drop(columns=dropped)
    model = oddnode.Auto().fit(oddnode.read_graph(log))
    header, one, other = log[:2].to_csv(index=False).encode().splitlines(keepends=True)
    with oddnode.Monitor(model) as monitor:
        events = piped(monitor, monkeypatch, [header, one], [other, one, one], [one])
        assert sorted(events.row) == rows
        assert set(events.table) == {"standard input"}
        assert monitor.update(log.iloc[[0, 1, 0, 0, 0]]).n_events == 0


@pytest.mark.parametrize("start", [b"", b"# exported on Monday\n"])
def test_a_pipes_header_serves_every_batch(model, log, monkeypatch, start):
    *head, one, other = (start + log[:2].to_csv(index=False).encode()).splitlines(keepends=True)
    events = piped(oddnode.Monitor(model), monkeypatch, head[:1], [*head[1:], one], [other])
    assert (events.row.tolist(), events.id.tolist()) == ([1, 2], ["t0", "t1"])


def ledger(log):
    """Its debits, and its credits, which settle 20 hours later."""
    log = log.drop(columns=["transaction_id", "status"])
    debits = log.rename(columns={"payer": "account", "payee": "counterparty"}).assign(direction="DR")
    credits = log.rename(columns={"payee": "account", "payer": "counterparty"}).assign(direction="CR")
    return debits, credits.assign(time=credits.time + pd.Timedelta(hours=20))[debits.columns]


def test_the_legs_of_a_transfer_are_one_event_though_they_come_apart(log):
    debits, credits = ledger(log := log[:900])
    with oddnode.Monitor(oddnode.Auto().fit(oddnode.read_graph(pd.concat([debits, credits])))) as monitor:
        first, second = (monitor.update(legs, sweep=False) for legs in (debits[:800], credits))
    assert (first.n_events, second.n_events, second.n_skipped) == (800, 100, 800)
    assert set(zip(second.events["source"], second.events["target"], strict=True)) == set(
        zip(log.payer[800:], log.payee[800:], strict=True)
    )


def test_exports_of_a_ledgers_last_weeks_repeat_no_transfer(log):
    debits, credits = ledger(log[::8])
    both = pd.concat([debits, credits]).sort_values("time")
    with oddnode.Monitor(oddnode.Auto().fit(oddnode.read_graph(between(both, 0, HISTORY)))) as monitor:
        updates = [monitor.update(between(both, at, HISTORY + at), sweep=False) for at in range(3)]
    assert sum(update.n_events for update in updates) == len(between(debits, 0, HISTORY + 2))


def test_a_refit_that_drops_a_column_takes_no_leg_again(log, tmp_path):
    debits, credits = ledger(log[::8])
    both = pd.concat([debits, credits]).sort_values("time")
    for ignored, stop in (([], HISTORY), (["country"], HISTORY + 1)):
        model = oddnode.Auto().fit(oddnode.read_graph(rows := between(both, 0, stop), ignore=ignored))
        with oddnode.Monitor(model, tmp_path / "ledger.state") as monitor:
            update = monitor.update(rows, sweep=False)
    assert update.n_events == len(between(debits, HISTORY, HISTORY + 1))


def test_credits_that_a_corrected_old_export_adds_are_new(log):
    debits, credits = ledger(log[::8])
    with oddnode.Monitor(oddnode.Auto().fit(oddnode.read_graph(pd.concat([debits, credits])))) as monitor:
        monitor.update(debits[3:], sweep=False)
        assert monitor.update(pd.concat([credits[:3], debits[3:9]]), sweep=False).n_events == 3


def test_a_late_row_is_scored_and_counted(monitor, log):
    monitor.update(between(log, 21, 22), sweep=False)
    late = between(log, HISTORY, 21)
    update = monitor.update(pd.concat([late, between(log, 22, 23)]))
    assert update.n_late == len(late)
    assert np.isfinite(by_id(update).score[late.transaction_id]).all()


def test_a_file_that_is_still_being_written_is_not_taken_for_whole(monitor, log, save):
    rows = between(log, HISTORY, 21)[
        ["transaction_id", "payer", "payee", "time", "country", "status", "amount"]
    ]
    text = rows.to_csv(index=False)
    update = monitor.update(save("today.csv", text[:-3], age=1), sweep=False)  # within the last amount
    assert update.n_events == len(rows) - 1
    assert "still being written" in update.notes[0]
    update = monitor.update(save("today.csv", text, age=0), sweep=False)
    assert (update.events["amount"].tolist(), update.events["row"].tolist()) == (
        [rows.amount.iloc[-1]],
        [len(rows)],
    )


def test_a_last_line_without_an_end_is_taken_once_the_file_is_still(monitor, log, save):
    text = between(log, HISTORY, 21)[:5].to_csv(index=False).rstrip()
    assert monitor.update(save("today.csv", text[:20], age=1), sweep=False).n_events == 0
    assert monitor.update(save("today.csv", text, age=1), sweep=False).n_events == 4
    assert monitor.update(save("today.csv", text), sweep=False).n_events == 1


@pytest.mark.parametrize(
    ("column", "cell", "message"),
    [
        ("amount", "twelve", r"bad\.csv, row 8\b"),
        ("time", "yesterday", r"bad\.csv, row 8\b"),
        ("time", "", r"bad\.csv, data row 7 has no time"),
        ("time", "2962-03-22 10:00:00", r"bad\.csv, data row 7 is dated 2962"),
        ("fee", "1", r"bad\.csv has other columns.*adds 'fee'"),
        ("country", None, r"bad\.csv has other columns.*lacks 'country'"),
    ],
)
def test_a_bad_batch_is_refused_whole(monitor, log, save, column, cell, message):
    before, rows = contents(monitor), between(log, 21, 22).astype(str).reset_index(drop=True)
    rows.loc[6, column] = cell
    bad = save("bad.csv", rows.drop(columns=column) if cell is None else rows)
    with pytest.raises(oddnode.OddnodeError, match=message) as refusal:
        monitor.update([good := save("good.csv", between(log, HISTORY, 21)), bad])
    assert "\n" not in str(refusal.value)
    assert contents(monitor) == before
    assert monitor.update(good, sweep=False).n_events == len(between(log, HISTORY, 21))


def test_a_list_that_is_not_all_rows_is_refused(monitor, log):
    with pytest.raises(oddnode.OddnodeError, match="mixes rows"):
        monitor.update([log.iloc[-1].to_dict(), None])


def test_a_packed_file_that_is_cut_is_refused(monitor, log, tmp_path):
    (path := tmp_path / "today.csv.gz").write_bytes(gzip.compress(log.to_csv(index=False).encode())[:-500])
    with pytest.raises(oddnode.OddnodeError, match=r"today\.csv\.gz"):
        monitor.update(path)


def test_an_interruption_within_a_batch_leaves_the_state_as_it_was(monitor, log, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    before = contents(monitor), dict(vars(monitor._state.facts))
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(type(monitor.model), "patterns", interrupt)
        monitor.update(between(log, HISTORY, 23))
    assert (contents(monitor), vars(monitor._state.facts)) == before


def test_a_second_watcher_is_refused_until_the_first_lets_go(monitor):
    with pytest.raises(oddnode.OddnodeError, match="Another watcher is using"):
        oddnode.Monitor(monitor.model, monitor._state.folder)
    monitor.close()
    with pytest.raises(oddnode.OddnodeError, match="is closed"):
        monitor.update([])
    oddnode.Monitor(monitor.model, monitor._state.folder)  # which lets go when it is dropped
    oddnode.Monitor(monitor.model, monitor._state.folder).close()


def test_a_damaged_state_is_refused_or_harmless(monitor, log, tmp_path):
    monitor.close()
    whole, batch = (monitor._state.folder / "state.sqlite").read_bytes(), between(log, 19, 21)

    def outcome(content):
        shutil.rmtree(copy := tmp_path / "copy.state", ignore_errors=True)
        copy.mkdir()
        (copy / "state.sqlite").write_bytes(content)
        try:
            with oddnode.Monitor(monitor.model, copy) as again:
                with again._state.guarded():
                    again._state.tail()
                return again.update(batch, sweep=False).events["score"].tolist()
        except oddnode.OddnodeError as error:
            assert "copy.state is damaged" in str(error)
            return None

    assert [outcome(content) for content in (b"", b"no database", whole[: len(whole) // 2])] == [None] * 3
    places = np.linspace(0, len(whole) - 512, 12).astype(int)
    outcomes = [outcome(whole[:at] + bytes(512) + whole[at + 512 :]) for at in places]
    assert None in outcomes
    assert all(scores == outcome(whole) for scores in filter(None, outcomes))


def test_what_is_no_state_is_left_alone(model, save, tmp_path):
    notes = save("mine/notes.txt", "keep me")
    for path in (notes, notes.parent):
        with pytest.raises(oddnode.OddnodeError, match="is not a watcher's state"):
            oddnode.Monitor(model, path)
    assert list(notes.parent.iterdir()) == [notes]
    with pytest.raises(oddnode.OddnodeError, match="does not exist"):
        read_alerts(tmp_path / "absent")


def test_a_newer_format_is_refused(monitor):
    monitor.close()
    with closing(sqlite3.connect(monitor._state.folder / "state.sqlite")) as db:
        db.execute("PRAGMA user_version = 2")
    with pytest.raises(oddnode.OddnodeError, match=r"has format 2.*Upgrade"):
        oddnode.Monitor(monitor.model, monitor._state.folder)


def test_the_tail_stays_bounded_and_old_rows_are_still_known(monitor, log):
    for shift in (40, 80):
        rows = between(log, 0, HISTORY)
        monitor.update(rows.assign(time=rows.time + pd.Timedelta(days=shift)))
    tail = monitor._state.tail()
    assert tail.times.min() >= day(100 - TAIL_DAYS - 2).timestamp()
    assert frame(monitor.update(log[:50]).events).empty


def test_a_table_without_times_is_no_batch_but_stands_beside_the_tail(log, save):
    pairs = save("friends.csv", pd.DataFrame({"source": ["p1", "p2", "p3"], "target": ["p2", "p3", "loner"]}))
    files = [save("history.csv", log[:900]), pairs]
    with oddnode.Monitor(oddnode.Auto().fit(oddnode.read_graph(files))) as monitor:
        assert monitor.update(files).n_events == 900
        assert "loner" in monitor._intake.roster().view(monitor._state.tail()).graph.ids


@pytest.mark.parametrize(("before", "after"), [(8, 0), (0, 8)])
def test_ids_that_lose_or_gain_leading_zeros_are_refused(log, save, before, after):
    def numbered(rows, width):
        number = {node: str(1 + at).zfill(width) for at, node in enumerate(sorted({*log.payer, *log.payee}))}
        return rows.assign(payer=rows.payer.map(number), payee=rows.payee.map(number))

    history = save("history.csv", numbered(log[:2000], before))
    with oddnode.Monitor(oddnode.Auto().fit(oddnode.read_graph(history))) as monitor:
        monitor.update(history, sweep=False)
        with pytest.raises(oddnode.OddnodeError, match="leading zeros"):
            monitor.update(save("changed.csv", numbered(log[2000:2100], after)))
        assert monitor.update(save("same.csv", numbered(log[2000:2100], before)), sweep=False).n_events == 100
