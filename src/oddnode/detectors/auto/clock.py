"""The day: the duration of which every window is a multiple."""

import numpy as np

from oddnode.detectors.auto.scales import SAMPLE
from oddnode.graph import Events

SECONDS_A_DAY = 86_400.0


def fit_day(events: Events | None) -> float:
    """A calendar day or, where times are plain steps, the usual node's time from one event to the next."""
    if events is None or events.times is None or events.dated:
        return SECONDS_A_DAY
    senders = np.flatnonzero(np.diff(events.sent_starts) > 1)
    senders = senders[:: len(senders) // SAMPLE + 1]
    first, last = events.sent_starts[senders], events.sent_starts[senders + 1] - 1
    gaps = (events.times[last] - events.times[first]) / (last - first)
    return float(np.median(gaps[gaps > 0])) if (gaps > 0).any() else 1.0


def has_only_dates(events: Events) -> bool:
    """Whether the times of a dated log are all at midnight, by a sample."""
    if events.times is None or not events.dated:
        return False
    return not (events.times[:: len(events) // SAMPLE + 1] % SECONDS_A_DAY > 0).any()


def time_of_day(seconds: float) -> str:
    """Such as "03:10"."""
    minutes = int(seconds % SECONDS_A_DAY // 60)
    return f"{minutes // 60:02}:{minutes % 60:02}"
