import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from oddnode.graph.flows import with_flows


@pytest.fixture
def save(tmp_path):
    """Writes text or bytes, as they are, to a file of that name."""

    def write(name, content, encoding="utf-8"):
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode(encoding))
        return path

    return write


@pytest.fixture(scope="session")
def same():
    """Asserts that two graphs agree to the last bit in all that a detector or a metric sees."""

    def check(first, second):
        first, second = with_flows(first), with_flows(second)
        assert list(map(str, first.ids.tolist())) == list(map(str, second.ids.tolist()))
        assert [(c.name.lower(), c.kind, c.levels) for c in first.columns] == [
            (c.name.lower(), c.kind, c.levels) for c in second.columns
        ]
        for part in ("indptr", "indices"):
            np.testing.assert_array_equal(getattr(first.edges, part), getattr(second.edges, part))
        dense = [
            g.attributes.toarray() if sparse.issparse(g.attributes) else g.attributes for g in (first, second)
        ]
        np.testing.assert_array_equal(*dense)
        np.testing.assert_array_equal(first.labels, second.labels)

    return check


@pytest.fixture(scope="session")
def column():
    """A column's values by node id, with categories as their text and None where one is missing."""

    def values(graph, name):
        graph = with_flows(graph)
        at = [c.name for c in graph.columns].index(name)
        levels = graph.columns[at].levels
        cells = [
            None if v != v else levels[int(v)] if levels else v for v in graph.attributes[:, at].tolist()
        ]
        return dict(zip(graph.ids.tolist(), cells, strict=True))

    return values


@pytest.fixture
def payments():
    """Four weeks of payments among forty accounts."""
    rng = np.random.default_rng(0)
    payers, steps = rng.integers(40, size=400), rng.integers(1, 40, 400)
    times = np.datetime64("2024-03-01") + np.sort(rng.integers(28 * 86400, size=400)).astype("timedelta64[s]")
    return pd.DataFrame(
        {
            "time": pd.Series(times).astype(str),
            "payer": [f"k{node}" for node in payers],
            "payee": [f"k{node}" for node in (payers + steps) % 40],
            "amount": rng.lognormal(5, 1, 400).round(2),
        }
    )
