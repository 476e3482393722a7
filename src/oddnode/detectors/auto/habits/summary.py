"""The summary of one node's past, and the other records that the pass over events reads and writes."""

from typing import NamedTuple

import numpy as np

# The measures. First come sizes on a log scale, in the node's own deviations above its usual.
AMOUNT, AMOUNT_FOR_CATEGORY, PACE, PAIR_PACE, N_SIZES = 0, 1, 2, 5, 6
# A node's spread is hard to know, and a flood may be all that it ever did. So two sizes also meet everyone's.
FLOOD, LEAP = 6, 7
# The others are −log of a chance.
PARTNER, FAILURE, HOUR, CATEGORY, MOST_CATEGORIES = 8, 9, 10, 11, 8
N_MEASURES = CATEGORY + MOST_CATEGORIES

# The family of each measure. In the first three, each odd event is new evidence and adds to a run. A new hour
# or country that repeats is mostly one fact, so each repeat halves what went before, and it counts at most
# twice. The pace is a sum over recent events already.
FAMILIES = np.array([0, 0, 5, 5, 5, 5, 5, 0, 1, 2, 3] + [4] * MOST_CATEGORIES)
N_SUMMED, N_RUNS = 3, 5
WIDTHS = (1 / 144, 1 / 12, 1.0)  # days over which events are counted: ten minutes, two hours and a day
HOUR_BINS, STREAMS = 12, 4
# A short past errs more, so events are calibrated by their node's age: on its first active day, before it has
# had this many, and after.
SETTLED, AGES = 5, 3
GRID = 8  # steps of the tables of e-values, for each unit of a measure

SLOTS = 32  # counterparties that a node remembers, and as many values of categories

PAST = np.dtype(
    [
        ("first", "f8"),  # times, in days
        ("last", "f8"),
        ("day_began", "f8"),
        ("events", "f4"),
        ("runs", "f4", N_RUNS),
        ("got_through", "?"),  # whether an odd event of this run succeeded
        ("stream", "i1"),  # of the latest event
        ("largest", "f4"),
        ("recent", "f4", len(WIDTHS)),  # counts that decay
        ("peaks", "f4", N_SIZES),  # of the pace today, which join the sizes when the day is over
        ("records", "f4", N_SIZES),  # the highest of earlier days
        ("weights", "f4", N_SIZES),
        ("sums", "f4", N_SIZES),
        ("squares", "f4", N_SIZES),  # of deviations upwards, since small payments make no large one likelier
        ("met", "f4", STREAMS),
        ("met_new", "f4", STREAMS),
        ("hours", "f4", HOUR_BINS),
        ("failures", "f4"),
        ("value_keys", "i4", SLOTS),
        ("value_columns", "i1", SLOTS),
        ("value_counts", "f4", SLOTS),
        ("column_counts", "f4", MOST_CATEGORIES),
        ("partners", "i4", SLOTS),  # keys plus 2, so that 0 is an empty slot and 1 is cash
        ("partner_times", "f4", SLOTS),
        ("partner_recent", "f4", SLOTS),
        ("partner_amounts", "f4", SLOTS),
    ],
    align=True,
)
SUMMARY = np.dtype([("sent", PAST), ("received", PAST)])

# What the pass saw at one event. `own` is the log of its e-value, and `runs` the node's with it.
DETAIL = np.dtype(
    [
        ("own", "f4"),
        ("runs", "f4", N_RUNS),
        ("earlier", "f4"),
        ("age", "i4"),
        ("measures", "f4", N_MEASURES),
        ("families", "f8", N_RUNS + 1),  # their e-values
        ("members", "i1", N_RUNS + 1),
        ("sizes", "f4", N_SIZES),
        ("usual_sizes", "f4", N_SIZES),  # what the node usually stays under
        ("usual_keys", "i4", MOST_CATEGORIES),
        ("usual_shares", "f4", MOST_CATEGORIES),
    ]
)


class Actions(NamedTuple):
    """Events as one of their ends sees them. Each node's are in order of time."""

    nodes: np.ndarray  # -1 for an event that is not judged from this end
    partners: np.ndarray  # -1 for cash
    times: np.ndarray  # in days
    hours: np.ndarray  # bins, or -1 without a clock
    amounts: np.ndarray  # the two sizes, or NaN
    failed: np.ndarray
    streams: np.ndarray  # 0 for an action, and others for links, since new devices are rarer than new payees
    keys: np.ndarray  # of each category's value, or 0
    shares: np.ndarray  # of those values among all events


class Peers(NamedTuple):
    """What is usual for all nodes at one end. A `pull` is the number of a node's events that it counts as."""

    means: np.ndarray
    variances: np.ndarray
    pulls: np.ndarray  # for each measure
    hour_shares: np.ndarray
    failure_share: float
    e_values: np.ndarray  # by age, measure and step; NaN for a measure that the fitted log did not have
    origin: float  # the evidence, and the unit of it, that make it a surprise among all events
    unit: float
