import os
import time

import pytest
from streams import HISTORY, between, payments

import oddnode


@pytest.fixture(scope="session")
def log():
    return payments().drop(columns="label")


@pytest.fixture(scope="session")
def model(log):
    return oddnode.Auto(random_state=0).fit(oddnode.read_graph(between(log, 0, HISTORY)))


@pytest.fixture
def monitor(model, log, tmp_path):
    """One that has taken the history."""
    with oddnode.Monitor(model, tmp_path / "bank.state") as opened:
        opened.update(between(log, 0, HISTORY), sweep=False)
        yield opened


@pytest.fixture
def save(tmp_path):
    """Writes a frame or text to a file, as if that had been an hour ago."""

    def write(name, content, age=3600):
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        path.write_text(content if isinstance(content, str) else content.to_csv(index=False))
        os.utime(path, (time.time() - age,) * 2)
        return path

    return write
