"""How common each category's values have been lately, so that what everyone takes up surprises nobody.

A model knows only the shares of its own time. A new channel, or the holidays, would otherwise raise an alert
on every node.
"""

import numpy as np

from oddnode.detectors.auto.habits.reading import Log
from oddnode.detectors.auto.habits.summary import MOST_CATEGORIES
from oddnode.kernels import kernel

RECENT = 1024  # events, after which all counts are halved. A value in 1% of them is seen about ten times.

# For each category, the recent counts of its values by their hashed keys.
FASHION = np.dtype([("counts", "u2", (MOST_CATEGORIES, RECENT)), ("totals", "u2", MOST_CATEGORIES)])


def follow(fashion: np.ndarray, log: Log) -> np.ndarray:
    """For each row and category, its value's share of the rows before it. They are added to `fashion`."""
    shares = np.zeros((len(log.sources), len(log.columns)), np.float32)
    for at, column in enumerate(log.columns):
        if len(column.codes):
            counts, total = fashion["counts"][0, at], fashion["totals"][0, at:]
            shares[:, at] = _recent_shares(column.keys[column.codes], counts, total)
    return shares


@kernel
def _recent_shares(keys: np.ndarray, counts: np.ndarray, total: np.ndarray) -> np.ndarray:
    shares = np.zeros(len(keys), np.float32)
    for at, key in enumerate(keys):
        if not key:
            continue
        shares[at] = counts[key % RECENT] / max(total[0], RECENT // 2)
        counts[key % RECENT] += 1
        total[0] += 1
        if total[0] == RECENT:
            total[0] = RECENT // 2
            for slot in range(RECENT):
                counts[slot] //= 2
    return shares
