"""A state that a release wrote goes on in every later one. Add a folder for a new format; change none."""

import shutil
from pathlib import Path

import pandas as pd
import pytest
from streams import frame, spree

import oddnode
from oddnode.kernels.keys import keys_of
from oddnode.monitor import read_alerts

RELEASED = sorted(Path(__file__).parent.glob("released/*"))


@pytest.mark.parametrize("released", RELEASED, ids=lambda path: path.name)
def test_a_released_state_keeps_its_alerts_rows_and_verdicts(released, tmp_path):
    folder = shutil.copytree(released, tmp_path / "copy")
    saved = pd.read_csv(folder / "alerts.csv", parse_dates=["start", "end", "raised"])
    kept = frame(read_alerts(folder / "bank.state")).drop(columns="new")
    pd.testing.assert_frame_equal(kept, saved, check_dtype=False)

    model = oddnode.Auto().fit(oddnode.read_graph(folder / "history.csv"))
    with oddnode.Monitor(model, folder / "bank.state") as monitor:
        again = monitor.update([folder / "history.csv", folder / "later.csv"], sweep=True)
        assert (again.n_events, len(again.alerts["alert"]), again.notes) == (0, 0, ("1 file seen before.",))
        assert len(monitor._state.tail()) == again.n_skipped
        more = pd.concat([spree("bad card", 17, 1), spree("p5", 17, 1)]).drop(columns="label")
        alerts = frame(monitor.update(more.assign(transaction_id=range(10))).alerts)
    before, after = (each[each.kind == "habit"].set_index("node").alert for each in (saved, alerts))
    assert after["bad card"] == before["bad card"]
    assert after["p5"] > saved.alert.max() >= before["p5"]  # which was cleared


def test_keys_never_change():
    assert keys_of(["a", 7, ""]).tolist() == [198367012849983736, 8857979822077535623, 17665956581633026203]
