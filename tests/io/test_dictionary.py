"""Texts are told apart by their letters, and sorted as Python sorts them."""

from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from oddnode import OddnodeError, read_graph
from oddnode.io.database import database
from oddnode.io.dictionary import Dictionary
from oddnode.io.stream import Utf8
from oddnode.io.table import Table, in_id_order
from oddnode.kernels import interning

TEXTS = st.builds(str.__add__, st.sampled_from(["", "a shared start, "]), st.text("ab\0é字😀", max_size=10))


@pytest.mark.parametrize("all_collide", [False, True])
@given(st.lists(st.lists(TEXTS, max_size=40), max_size=4))
def test_codes_lead_back_to_their_texts(all_collide, batches):
    dictionary, codes = Dictionary(), [np.empty(len(batch), np.int32) for batch in batches]
    with pytest.MonkeyPatch.context() as patch:
        if all_collide:
            patch.setattr(interning, "hash_records", lambda words, places, hashes: hashes.fill(7))
        for batch, own in zip(batches, codes, strict=True):
            starts = np.cumsum([0, *(len(text.encode()) for text in batch)])
            dictionary.encode(Utf8(starts, np.array(bytearray("".join(batch).encode()), np.uint8)), own)
    texts, places = dictionary.sorted()
    assert texts == in_id_order({text for batch in batches for text in batch if text})
    assert [["" if code < 0 else texts[places[code]] for code in own] for own in codes] == batches


def test_ids_that_share_a_hash_in_duckdb_stay_apart():
    cards = [f"4000123{a}9999000{b}1" for a, b in product(range(10), repeat=2)]
    assert read_graph({"source": cards, "target": cards[::-1]}).ids.tolist() == cards


def test_rows_keep_their_order_across_batches():
    with database() as db:
        rows = "(SELECT nullif(i % 1000, 0) AS c0, nullif(i, 7) AS c1 FROM range(1100000) t(i))"
        spellings, numbers, _ = Table(db, "t", rows, ["a", "b"], ["integer"] * 2).read([(0,)], {1: "c1"})
    expected = np.arange(1_100_000)
    np.testing.assert_array_equal(spellings[0,].codes[0], expected % 1000 - 1)
    np.testing.assert_array_equal(numbers[1], np.where(expected == 7, np.nan, expected))


@pytest.mark.parametrize("counted", [4, 6])
def test_a_table_that_changes_between_scans_is_refused(counted):
    with database() as db:
        table = Table(db, "t.csv", "range(5) t(c0)", ["a"], ["integer"])
        table.n_rows = counted
        with pytest.raises(OddnodeError, match="changed while it was read"):
            table.spellings([0])


def test_a_fault_late_in_a_scan_is_an_error():
    with database() as db:
        rows = "(SELECT if(i < 1050000, i, error('a bad page')) AS c0 FROM range(1100000) t(i))"
        with pytest.raises(OddnodeError, match="a bad page"):
            Table(db, "t", rows, ["a"], ["integer"]).read([], {0: "c0"})
