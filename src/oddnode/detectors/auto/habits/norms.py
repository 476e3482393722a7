"""What is usual in a log: the peers that stand in for a short past, and how rare each measure's values are.

All of it is plain data, from a sample, and none of it is about any one node.
"""

import numpy as np

from oddnode.detectors.auto.clock import SECONDS_A_DAY, has_only_dates
from oddnode.detectors.auto.habits.fashion import RECENT
from oddnode.detectors.auto.habits.reading import (
    CURRENCY,
    ENDS,
    End,
    Log,
    categories_of,
    lists_of,
    log_sizes,
    rows_of,
)
from oddnode.detectors.auto.habits.scoring import judge
from oddnode.detectors.auto.habits.summary import (
    AGES,
    CATEGORY,
    DETAIL,
    FAILURE,
    GRID,
    HOUR,
    HOUR_BINS,
    MOST_CATEGORIES,
    N_MEASURES,
    N_SIZES,
    PACE,
    PARTNER,
    PAST,
    Actions,
    Peers,
)
from oddnode.detectors.auto.scales import SAMPLE, SEVERAL
from oddnode.graph import Category, Events
from oddnode.storage import Tree

_SAMPLED_EVENTS = 8 * SAMPLE
_MOST_VOTES = 256  # events of one node that count in the norms, so that no flood sets its own standard
_MOST_LEVELS = 1000  # of a category, that a model names
_LEAST_SPREAD = np.log(2) / 2  # on a log scale: however regular a node is, twice its usual is two deviations
_TAIL_FROM, _TAIL_TO = 0.9, 0.99  # the quantiles between which the tail of a measure is fitted
_TAIL_WIDTH = np.log((1 - _TAIL_FROM) / (1 - _TAIL_TO))
_NORMAL_SCALE = 1 / 3  # of a normal tail at three deviations. No tail of sizes is taken to be lighter.
_LARGEST = 40  # value of a measure that is told from larger ones
_OVER_CHANCE = 4  # times the variance that chance gives its levels, from which a category sets prices
# A node's own events, and days, that its peers count as at most. Paces differ far more than amounts do.
_MOST_PULL_ON_AMOUNT, _MOST_PULL_ON_PACE = 4, 0.25
_DULL = 0.2  # the share of the events in a run that look ordinary
_POWER = 0.75  # an e-value is (1 − power) / p ** power, a usual calibrator of p-values


def fit_norms(events: Events, day: float) -> Tree:
    rows = _some_rows(events)
    currencies, log_amounts = _currencies(events, rows)
    fitted = {
        name: _category(category, rows, log_amounts) for name, category in categories_of(events).items()
    }
    varied = {name: usual for name, usual in fitted.items() if usual is not None}
    fewest_levels_first = sorted(varied, key=lambda name: len(varied[name]["shares"]))
    categories = {name: varied[name] for name in sorted(fewest_levels_first[:MOST_CATEGORIES])}
    priced = [name for name in categories if categories[name]["explains"] > 0 and name != CURRENCY]
    times = np.zeros(0) if events.times is None else events.times[rows]
    norms = {
        "day": day,
        "has_clock": bool(events.dated and len(np.unique(times[np.isfinite(times)] % SECONDS_A_DAY)) > 2),
        "currencies": currencies,
        "categories": categories,
        "unread": fewest_levels_first[MOST_CATEGORIES:],
        "priced_by": max(priced, key=lambda name: categories[name]["explains"], default=""),
        "links": sorted({relation.name for relation in events.relations if relation.link}),
    }
    log = Log(events, norms)
    return norms | {
        end: _fit_peers(log.actions(_some_nodes_rows(events, end), end))._asdict() for end in ENDS
    }


def norms_for(events: Events, norms: Tree) -> Tree:
    """Without the hour if this log has only dates, since all its events would seem to be at midnight."""
    return norms | {"has_clock": False} if norms["has_clock"] and has_only_dates(events) else norms


def with_shares_of(events: Events, norms: Tree) -> Tree:
    """With each value of a category at least as common as it is in this log, if that is long enough."""
    rows, categories = _some_rows(events), dict(norms["categories"])
    weight, no_amounts = min(len(rows) / RECENT, 1), np.full(len(rows), np.nan)
    for name, category in categories_of(events).items():
        if name in categories and (here := _category(category, rows, no_amounts)):
            usual, shares = categories[name], dict(categories[name]["shares"])
            for level, share in here["shares"].items():
                shares[level] = max(shares.get(level, usual["rare_share"]), weight * share)
            categories[name] = usual | {"shares": shares}
    return norms | {"categories": categories}


def _some_rows(events: Events) -> np.ndarray:
    return np.arange(0, len(events), len(events) // _SAMPLED_EVENTS + 1)


def _some_nodes_rows(events: Events, end: End) -> np.ndarray:
    counts = np.diff(lists_of(events, end)[0])
    nodes, most = np.flatnonzero(counts), SAMPLE // 4
    step = max(int(counts.clip(0, most).sum()) // _SAMPLED_EVENTS, len(nodes) // SAMPLE) + 1
    return rows_of(events, nodes[::step], end, most)


def _currencies(events: Events, rows: np.ndarray) -> tuple[dict[str, float], np.ndarray]:
    """Each currency's mean log amount, and these rows' log amounts above that."""
    if events.amounts is None:
        return {}, np.full(len(rows), np.nan)
    names, of_relations = np.unique([relation.currency for relation in events.relations], return_inverse=True)
    codes, sizes = of_relations[events.relation_codes[rows]], log_sizes(events.amounts[rows])
    known = ~np.isnan(sizes)
    counts = np.bincount(codes[known], minlength=len(names))
    means = np.bincount(codes[known], sizes[known], len(names)) / counts.clip(1)
    return {str(names[code]): float(means[code]) for code in np.flatnonzero(counts)}, sizes - means[codes]


def _category(category: Category, rows: np.ndarray, log_amounts: np.ndarray) -> Tree | None:
    """Each common level's share and mean log amount, or None if there is only one."""
    levels, of_codes = np.unique(np.array([*category.levels, ""], object), return_inverse=True)
    codes = of_codes[category.codes[rows]]
    counts = np.bincount(codes, minlength=len(levels)) * (levels != "")
    if not counts.any() or np.count_nonzero(levels != "") < 2:
        return None
    priced = ~np.isnan(log_amounts)
    n_priced = np.bincount(codes[priced], minlength=len(levels))
    means = np.bincount(codes[priced], log_amounts[priced], len(levels)) / (n_priced + 1)
    order = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]
    common, rest = order[:_MOST_LEVELS], counts[order[_MOST_LEVELS:]]
    by_chance = _OVER_CHANCE * len(order) * np.mean(log_amounts[priced] ** 2) if priced.any() else 0
    return {
        "shares": {levels[code]: counts[code] / counts.sum() for code in common},
        "rare_share": (rest.mean() if len(rest) else 1) / (counts.sum() + 1),
        "log_amounts": {levels[code]: means[code] for code in common},
        "explains": float(n_priced @ means**2 - by_chance),
    }


def _fit_peers(actions: Actions) -> Peers:
    """One pass with vague peers gives the nodes' sizes, and one with those the values of the measures."""
    actions = Actions(*(column[actions.nodes >= 0] for column in actions))
    _, nodes, counts = np.unique(actions.nodes, return_inverse=True, return_counts=True)
    actions = actions._replace(nodes=nodes.astype(np.int32))
    votes = np.minimum(_MOST_VOTES / counts, 1)[nodes]
    pulls = np.ones(N_MEASURES)
    pulls[HOUR], pulls[FAILURE] = _pull(nodes, actions.hours + 1), _pull(nodes, actions.failed + 1)
    pulls[CATEGORY:][: actions.keys.shape[1]] = [_pull(nodes, keys) for keys in actions.keys.T]
    hours = np.bincount(actions.hours + 1, votes, HOUR_BINS + 1)[1:] + 1
    failure_share = float(votes @ actions.failed + 1) / float(votes.sum() + 2)
    no_table = np.full((AGES, N_MEASURES, _LARGEST * GRID), np.nan)
    peers = Peers(
        np.zeros(N_SIZES), np.ones(N_SIZES), pulls, hours / hours.sum(), failure_share, no_table, 0.0, 1.0
    )

    details = np.zeros(len(nodes) + 1, DETAIL)
    for _ in range(2):
        pasts = np.zeros(len(counts) + 1, PAST)
        judge(actions, peers, pasts, details[:1])
        peers = _with_sizes(peers, pasts[:-1])
    judge(actions, peers, np.zeros(1, PAST), details)
    votes = votes / np.exp(details["sizes"][:-1, PACE + 1])  # a burst is one occasion, however long
    peers = peers._replace(e_values=_tables(details[:-1], votes))
    if not actions.failed.any():
        peers.e_values[:, FAILURE] = np.nan
    evidence = judge(actions, peers, np.zeros(1, PAST), details[:1])
    if not len(evidence):
        return peers
    low, high = np.quantile(evidence, [_TAIL_FROM, _TAIL_TO], weights=votes, method="inverted_cdf").tolist()
    unit = max((high - low) / _TAIL_WIDTH, _POWER)
    return peers._replace(origin=float(max(high, 0) + unit * np.log(1 - _TAIL_TO)), unit=float(unit))


def _tables(details: np.ndarray, votes: np.ndarray) -> np.ndarray:
    """The e-values of each measure at each age. An age with too few events for a tail takes those of all."""
    tables = []
    for age in range(AGES):
        is_of_age = details["age"] == age
        rows = is_of_age if votes[is_of_age].sum() * (1 - _TAIL_TO) >= SEVERAL else slice(None)
        measures = details["measures"][rows].T
        tables.append([_e_values(values, votes[rows], at) for at, values in enumerate(measures)])
    return np.array(tables)


def _pull(nodes: np.ndarray, values: np.ndarray) -> float:
    """How many of a node's own events its peers count as: a Dirichlet prior's weight, by moments.

    It is small where a node's events agree with each other far more than with other nodes'. 0 is no value.
    """
    nodes, values = nodes[values != 0], np.unique(values[values != 0], return_inverse=True)[1]
    counts = np.bincount(nodes)
    if not (counts > 1).any():
        return _MOST_VOTES
    pairs, repeats = np.unique(nodes.astype(np.int64) << 32 | values, return_counts=True)
    agreeing = np.bincount(pairs >> 32, repeats * (repeats - 1.0))[counts > 1]
    own = np.mean(agreeing / (counts * (counts - 1.0))[counts > 1])
    shares = np.bincount(values, 1 / counts[nodes]) / np.count_nonzero(counts)
    return float(np.clip((1 - own) / max(own - shares @ shares, 1e-9), 1, _MOST_VOTES))


def _with_sizes(peers: Peers, pasts: np.ndarray) -> Peers:
    """The peers with the mean of each size, its variance within a node, and the ratio of that to between."""
    means, variances, pulls = peers.means.copy(), peers.variances.copy(), peers.pulls.copy()
    for size in range(N_SIZES):
        weights, sums, squares = (
            pasts[field][:, size].astype(np.float64) for field in ("weights", "sums", "squares")
        )
        if size >= PACE:  # today's peak has not joined yet, and is all that a node of one day has
            is_first_day = weights == 0
            weights, sums = weights + is_first_day, sums + is_first_day * pasts["peaks"][:, size]
        if not (seen := weights > 0).any():
            continue
        weights, own_means = weights[seen], sums[seen] / weights[seen]
        means[size] = own_means.mean()
        variances[size] = max(2 * np.mean(squares[seen] / weights), _LEAST_SPREAD**2)
        between = own_means.var() - np.mean(variances[size] / weights)
        most_pull = _MOST_PULL_ON_AMOUNT if size < PACE else _MOST_PULL_ON_PACE
        pulls[size] = variances[size] / max(between, variances[size] / most_pull)
    return peers._replace(means=means, variances=variances, pulls=pulls)


def _e_values(values: np.ndarray, votes: np.ndarray, measure: int) -> np.ndarray:
    """For each step of a measure. Anomalies would stretch its top, so an exponential tail stands in there."""
    grid, applies = np.arange(_LARGEST * GRID) / GRID, ~np.isnan(values)
    if not applies.any():
        return np.full(len(grid), np.nan)
    steps = np.minimum(np.ceil(values[applies] * GRID), len(grid) - 1).astype(np.intp)
    counts = np.bincount(steps, votes[applies], len(grid))
    reached = counts[::-1].cumsum()[::-1] / counts.sum()
    low, high = (np.flatnonzero(reached >= 1 - share)[-1] for share in (_TAIL_FROM, _TAIL_TO))
    fitted = (grid[high] - grid[low]) / _TAIL_WIDTH
    scale = max(fitted, _NORMAL_SCALE if measure < PARTNER else 1)
    in_tail = -np.log(1 - _TAIL_TO) + (grid - grid[high]) / scale
    surprises = np.where(grid > grid[high], in_tail, -np.log(reached.clip(1 - _TAIL_TO)))
    of_normal_tail = grid**2 / 2 + np.log(2 + 2.5 * grid)  # exact at 0, and 2.5 is about √(2π)
    by_model = of_normal_tail if measure < PARTNER else grid  # the others are −log p already
    surprises = np.minimum(surprises, by_model)
    if measure == FAILURE:  # the likelihood ratio itself, for a run in which every other attempt fails
        return np.exp(surprises) / 2
    return _DULL + (1 - _DULL) * (1 - _POWER) * np.exp(_POWER * surprises)
