"""Small logs of payments whose times are in days, and the flags that they get."""

import numpy as np
import pandas as pd

from oddnode import Auto, read_graph, score_table

SECOND, MINUTE, HOUR = 1 / 86_400, 1 / 1440, 1 / 24
START = pd.Timestamp("2026-03-02")


def named(prefix, numbers):
    return np.char.add(prefix, np.asarray(numbers).astype(str))


def rows(payer, payee, day, amount=25.0):
    return pd.DataFrame({"payer": payer, "payee": payee, "time": np.atleast_1d(day), "amount": amount})


def town(rng, days=30, n_people=1000):
    """People at paces of their own pay six favourite shops and a few friends, in the daytime."""
    who = np.arange(n_people).repeat(rng.poisson(0.7 * days * rng.lognormal(0, 0.3, n_people)))
    shops = rng.integers(100, size=(n_people, 6))[who, rng.integers(6, size=len(who))]
    friends = (who + rng.integers(1, 5, len(who))) % n_people
    payee = np.where(rng.random(len(who)) < 0.75, named("shop", shops), named("p", friends))
    day = rng.integers(days, size=len(who)) + rng.triangular(7, 14, 23, len(who)) * HOUR
    return rows(named("p", who), payee, day, rng.lognormal(3.3, 0.8, len(who)).round(2))


def graph_of(*parts, **options):
    log = pd.concat(parts, ignore_index=True)
    return read_graph(log.assign(time=START + pd.to_timedelta(log.time, "D").dt.round("s")), **options)


def flags(graph, kinds=None, model=None):
    """Each flagged node's reason, by its id without a type's prefix."""
    table = score_table(model or Auto(kinds=kinds).fit(graph), graph)
    found = zip(table["node"].tolist(), table["reason"].tolist(), table["flagged"].tolist(), strict=True)
    return {str(node).split()[-1]: reason for node, reason, flagged in found if flagged}
