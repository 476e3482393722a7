"""An event's score rests on that event and earlier ones, however they are delivered."""

from datetime import UTC, datetime

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from streams import HISTORY, between, by_id, day, frame

import oddnode
from oddnode.io.loading import read_again
from oddnode.monitor.few import FewRows
from oddnode.monitor.rows import Rows

NODES = st.sampled_from(["p1", "p2", "p3", "new", "p shop 1"])
PAYMENTS = st.fixed_dictionaries(
    {
        "payer": NODES,
        "payee": NODES,
        "time": st.integers(0, 40).map(lambda step: day(step / 8)),
        "amount": st.sampled_from([0.0, 4.5, 20.0, 3000.0]),
        "country": st.sampled_from(["GB", "BR", "never seen", None]),
        "status": st.sampled_from(["approved", "declined", "reversed"]),
    }
)


def log_of(records, prefix="t"):
    log = pd.DataFrame(records).sort_values("time", kind="stable")
    return log.assign(transaction_id=[f"{prefix}{at}" for at in range(len(log))])


def scores(model, batches):
    with oddnode.Monitor(model) as monitor:
        return by_id(*(monitor.update(batch, sweep=False) for batch in batches))


@given(st.lists(PAYMENTS, min_size=1, max_size=25))
def test_one_batch_daily_batches_and_single_events_give_the_same_scores(model, records):
    log = log_of(records)
    whole = scores(model, [log])
    assert len(whole) == len(log)
    pd.testing.assert_frame_equal(scores(model, [rows for _, rows in log.groupby(log.time.dt.date)]), whole)
    pd.testing.assert_frame_equal(scores(model, log.to_dict("records")), whole)


@given(st.lists(PAYMENTS, min_size=1, max_size=15), st.lists(PAYMENTS, min_size=1, max_size=15))
def test_later_events_change_no_earlier_score(model, earlier, later):
    past, future = log_of(earlier), log_of(later, "u")
    future["time"] += past.time.max() - day(0)
    alone = scores(model, [past])
    pd.testing.assert_frame_equal(scores(model, [pd.concat([past, future])]).loc[alone.index], alone)


@pytest.mark.slow
def test_files_frames_and_single_rows_agree_on_a_whole_log(model, log, save):
    log = between(log, 0, 23)
    whole = scores(model, [save("all.csv", log.iloc[::-1].sort_values("time", kind="stable").sort_index())])
    cut = len(log) - 300
    pieces = [save("first.csv", log[:2000]), pl.from_pandas(log[2000:cut]), *log[cut:].to_dict("records")]
    pd.testing.assert_frame_equal(scores(model, pieces), whole)
    assert whole.flagged.any()


def test_the_table_leads_back_to_the_rows_and_says_why(monitor, log, save):
    rows = between(log, HISTORY, 23).reset_index(drop=True)
    events = frame(monitor.update(save("week.csv", rows)).events)
    assert list(events) == list(
        oddnode.event_table(monitor.model, oddnode.read_graph(between(log, 0, HISTORY)))
    )
    source = rows.iloc[events.row - 1]
    for ours, theirs in {
        "id": "transaction_id",
        "source": "payer",
        "time": "time",
        "amount": "amount",
    }.items():
        assert events[ours].tolist() == source[theirs].tolist()
    assert set(events.table) == {"week.csv"}
    assert events.score.is_monotonic_decreasing
    top = events.iloc[0]
    assert (top["rank"], top.source, top.flagged) == (1, "bad card", True)
    assert "BR" in top.reason


def test_a_row_of_a_frame_is_one_event(model, log):
    pd.testing.assert_frame_equal(scores(model, [log.iloc[0], log.iloc[1]]), scores(model, [log[:2]]))


def spelt(rows):
    """Every event in full, whatever the positions of its nodes and levels."""
    columns = {name: getattr(rows, name).tolist() for name in ("times", "marks", "numbers")}
    for end in ("sources", "targets"):
        columns[end] = [(rows.nodes[at], rows.types[at] or "node") for at in getattr(rows, end)]
    for name, (codes, levels) in (rows.categories | {"tables": rows.tables}).items():
        columns[name] = [levels[code] if code >= 0 else None for code in codes]
    columns |= {name: np.nan_to_num(values, nan=-99).tolist() for name, values in rows.values.items()}
    return columns | {
        "relations": [rows.relations[at] for at in rows.relation_codes],
        "ids": rows.ids.to_pylist(),
        "dated": rows.dated,
    }


@pytest.fixture(scope="module")
def description():
    n = 40
    rows = {
        "event_id": [f"e{at}" for at in range(n)],
        "user": [at % 7 for at in range(n)],
        "shop": [at % 5 for at in range(n)],
        "time": [f"2026-03-{1 + at % 28:02} 10:00:00" for at in range(n)],
        "amount": [5.5 + at if at else -6.5 for at in range(n)],
        "currency": ["EUR", "USD"] * (n // 2),
        "status": ["approved", "declined", "approved", "approved"] * (n // 4),
        "type": ["purchase"] * (n - 4) + ["refund"] * 4,
        "port": [80, 443] * (n // 2),
        "device": [f"d{at % 9}" for at in range(n)],
    }
    return oddnode.read_graph(
        rows, source_column="user", target_column="shop", link_on=["device"]
    ).description


CELLS = {
    "event_id": [["e1", "e2", "e3", " e4", None], [7, 8, 9]],
    "user": [[1, 22], ["1", " 7 ", "é", "é", "NULL", None]],
    "shop": [[1, 3], ["x", "-", "0x" + "aB" * 20]],
    "time": [
        ["2026-04-01 09:30:00", "2026-04-01T09:30:00.25+02:00", "2026-04-02"],
        [datetime(2026, 4, 1, 9, 30, 0, 250), datetime(2026, 3, 1)],
        [datetime(2026, 4, 1, 9, 30, tzinfo=UTC)],
    ],
    "amount": [[1.5, -20.0, 0.0, None], [3, 40], ["12.50", "1,200.75"]],
    "currency": [["EUR", " gbp", None]],
    "status": [["approved", "Declined", "refunded", None]],
    "type": [["purchase", "Refund", None]],
    "port": [[80, 22], ["443", "443.0", None]],
    "device": [["d1", "A@B.example", "n/a", None]],
}
TABLES = st.integers(1, 3).flatmap(
    lambda n: st.fixed_dictionaries(
        {
            name: st.one_of(st.lists(st.sampled_from(own), min_size=n, max_size=n) for own in kinds)
            for name, kinds in CELLS.items()
        }
    )
)
CLEAN = {name: kinds[0][:1] for name, kinds in CELLS.items()}


@settings(max_examples=40)
@given(TABLES)
@example(CLEAN)
def test_rows_that_skip_the_reader_are_read_as_it_reads_them(description, table):
    if (rows := FewRows(description).read(table)) is not None:
        assert spelt(rows) == spelt(Rows.of(read_again(description, [table]))[0])
        assert spelt(Rows.unpack(rows.pack())) == spelt(rows)


@pytest.mark.parametrize(
    "build", [dict, pd.DataFrame, pl.DataFrame, pa.table, lambda cells: {k: v[0] for k, v in cells.items()}]
)
def test_one_clean_row_skips_the_reader_in_any_form(description, build):
    assert spelt(FewRows(description).read(build(CLEAN))) == spelt(FewRows(description).read(CLEAN))
