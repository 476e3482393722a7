"""Shared identifier: more nodes use one phone, device or address than a household would.

Where sharing is rare, the holders are the suspects. Where it is the custom, as with network addresses, only
an identifier itself can be: one whose many users all came at once, or failed.
"""

from functools import cache, cached_property, partial
from typing import NamedTuple

import numpy as np
from scipy import special

from oddnode.detectors.auto.calibration import CUSTOM, Measure
from oddnode.detectors.auto.evidence.wording import name_of, span_of
from oddnode.detectors.auto.scales import CLOSE, LIFT, SAMPLE, SEVERAL
from oddnode.detectors.auto.scene import Kind, Scene, linked_sets
from oddnode.detectors.result import Sign
from oddnode.engine.scratch import stow
from oddnode.engine.workers import NODES_PER_TASK, gather
from oddnode.graph import Edges, Events
from oddnode.graph.events import FAILED
from oddnode.spelling import clip, counted
from oddnode.storage import Tree

_PUBLIC = 100  # holders, which no one person runs by hand; or the root of all holders, if that is more
_MONTH = 30.0  # days: a longer log makes a crowd no more sudden
_MOST_FURTHER = 0.5  # the odds of each further member of a household, so that a few families allow no crowd
_ENDS = ""  # the column of the log's own targets


class _Column(NamedTuple):
    name: str
    worst: np.ndarray  # each holder's most surprising identifier
    is_public: bool


class SharedIdentifier(Kind):
    name, meaning = "shared_identifier", "shares a phone, a device or the like with many others"

    def applies(self) -> bool:
        return bool(self.scene.graph.events)

    def fit(self, rng: np.random.Generator) -> Tree:
        """Where wide sharing is the custom. A short stretch of the log would make it look rare."""
        rare = [column for column in self.identifiers if not self._is_widely_shared(column)]
        return {"public": sorted({_ENDS, *self.identifiers} - set(rare))}

    def measure(self, state: Tree) -> dict[str, Measure]:
        self.crowds = np.full(self.scene.graph.n_nodes, np.nan, np.float32)
        self.columns: dict[str, _Column] = {}
        self.circumstances, measures = cache(partial(_circumstances, self.scene.events)), {}
        for column in self.identifiers:
            is_public = column in state.get("public", ()) or self._is_widely_shared(column)
            if column == _ENDS and is_public:  # shops, pages and the like
                continue
            name, (values, worst) = f"shared_{column or 'target'}", self._judge(column, is_public)
            measures[name] = Measure(values, unit=None, least=np.inf if is_public else 0, trust=1)
            self.columns[name] = _Column(column, stow(worst), is_public)
        of_crowds = self.scene.pattern(self.crowds, None)._replace(unit=None)
        return measures | {"crowded_identifier": of_crowds} if measures else {}

    def describe(self, node: int) -> Sign | None:
        graph, events, strongest = self.scene.graph, self.scene.events, self.strongest(node)
        if not self.measures[strongest].values[node] > 0:
            return None
        if strongest not in self.columns:
            users, rows = counted(int(graph.degrees[node]), "node"), events.received(node)
            return Sign(f"was used by {users}{self.circumstances(node)}", rows)
        column, worst, is_public = self.columns[strongest]
        identifier, rows = int(worst[node]), events.received(worst[node])
        name = f"{clip(column)} {name_of(graph, identifier)}".lstrip()
        text = f"shares {name} with {counted(int(graph.degrees[identifier]) - 1, 'other node')}"
        text += self.circumstances(identifier) if self.crowds[identifier] > 0 else ""
        if is_public or len(rows) > SAMPLE:  # or else each holder would list all the others' events
            sent = events.sent(node)
            rows = sent[events.targets[sent] == identifier]
        return Sign(text, rows)

    def groups(self, flagged: np.ndarray) -> list[np.ndarray]:
        """Holders of one identifier, if it counts for about as much as a flag."""
        pairs, least = [], self.scene.state["cutoff"] - 1
        for name, (_, worst, _) in self.columns.items():
            surprise = self.surprises[name]
            holders = flagged[surprise.beyond_chance[flagged] & (surprise.values[flagged] >= least)]
            _, first, place = np.unique(worst[holders], return_index=True, return_inverse=True)
            pairs.append((holders, holders[first[place]]))
        return linked_sets(flagged, *np.concatenate(pairs, axis=1))

    @cached_property
    def identifiers(self) -> dict[str, np.ndarray]:
        """Those of each column of links and, where links run one way, the other targets."""
        events = self.scene.events
        targets, found = np.flatnonzero(np.diff(events.received_starts)), {}
        codes = events.relation_codes[events.by_target[events.received_starts[targets]]]
        for column in dict.fromkeys(relation.name for relation in events.relations if relation.link):
            found[column] = targets[np.array([r.link and r.name == column for r in events.relations])[codes]]
        ends = targets[~self.scene.is_identifier[targets]]
        if not np.diff(events.sent_starts)[ends].any():
            found[_ENDS] = ends
        return {column: nodes for column, nodes in found.items() if len(nodes)}

    def _is_widely_shared(self, column: str) -> bool:
        """The log's own targets pass for identifiers only if they are as personal as devices are."""
        events, sizes = self.scene.events, self.scene.graph.degrees[self.identifiers[column]]
        if column != _ENDS:
            return bool(_is_public(_holders_by_size(sizes))[sizes].sum() >= SEVERAL)
        have_many_each = sizes.sum() >= LIFT * np.count_nonzero(np.diff(events.sent_starts))
        return bool(have_many_each or sizes[sizes >= SEVERAL].sum() >= CUSTOM * sizes.sum())

    def _judge(self, column: str, is_public: bool) -> tuple[np.ndarray, np.ndarray]:
        """Each holder's surprise and worst identifier. The crowds at the identifiers are noted too."""
        graph, events, identifiers = self.scene.graph, self.scene.events, self.identifiers[column]
        users = graph.degrees[identifiers]
        is_shared = users > 1
        holders, places = _holdings(events, identifiers, is_shared)
        sizes = np.where(is_shared, np.bincount(places, minlength=len(users)), users)
        crowds = _suddenness(self.scene, identifiers, users) + _failures(users, sizes)
        self.crowds[identifiers[is_shared]] = crowds[is_shared]
        # Those who got in at a crowded address may be its victims, so only their rank counts against them.
        by_size = np.zeros(len(sizes)) if is_public else _surprise_by_size(sizes)
        surprises = np.where(by_size > 0, by_size + crowds, _rank_surprises(crowds, sizes))
        rising = np.argsort(surprises[places], kind="stable")  # so that each holder keeps its worst
        holders, places = holders[rising], places[rising]
        values = np.where(np.diff(events.sent_starts) > 0, np.float32(0), np.nan)
        worst = np.zeros(graph.n_nodes, np.int32)
        values[holders], worst[holders] = surprises[places], identifiers[places]
        return values, worst


def _holdings(events: Events, identifiers: np.ndarray, wanted: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each holder of a wanted identifier, and the place of that. A failed attempt holds nothing."""
    pairs = gather(partial(_pairs, events, identifiers, wanted), len(identifiers), NODES_PER_TASK)
    return pairs.astype(np.int32), (pairs >> 32).astype(np.int32)


def _pairs(events: Events, identifiers: np.ndarray, wanted: np.ndarray, start: int, stop: int) -> np.ndarray:
    """Each place in this range with each of its holders, as one number."""
    places = start + np.flatnonzero(wanted[start:stop])
    starts, entries = Edges(events.received_starts, events.by_target).entries(identifiers[places])
    rows = events.by_target[entries]
    pairs = np.sort((places.repeat(np.diff(starts)) << 32 | events.sources[rows])[~_failed(events, rows)])
    return pairs[np.diff(pairs, prepend=-1) > 0]


def _failed(events: Events, rows: np.ndarray) -> np.ndarray:
    return np.zeros(len(rows), bool) if events.marks is None else events.marks[rows] & FAILED > 0


def _suddenness(scene: Scene, identifiers: np.ndarray, users: np.ndarray) -> np.ndarray:
    """The log-likelihood ratio of users that came in a far shorter time than is usual in this column.

    The time is that of the middle half of an identifier's events, which a few strays do not stretch.
    """
    events = scene.events
    if events.times is None:
        return np.zeros(len(users))
    first, last = events.received_starts[identifiers], events.received_starts[identifiers + 1] - 1
    quarter = (last - first + 1) // 4
    spans = events.times[events.by_target[last - quarter]] - events.times[events.by_target[first + quarter]]
    days, has_span = spans / scene.day, (last > first) & ~np.isnan(spans)
    usual = np.median(days[has_span].repeat(users[has_span])) if has_span.any() else 0
    lift = min(usual, _MONTH) / np.maximum(days, CLOSE)
    return (users - 1) / 2 * np.log(np.fmax(lift / LIFT, 1))


def _failures(users: np.ndarray, holders: np.ndarray) -> np.ndarray:
    """The log-likelihood ratio of users that only failed, against well over the column's share of those."""
    failed = users - holders
    chance = np.clip(LIFT * failed.sum() / users.sum(), CUSTOM, 1)
    ratios = special.rel_entr(failed, users * chance) + special.rel_entr(holders, users * (1 - chance))
    return np.where(failed > users * chance, ratios, 0)


def _holders_by_size(sizes: np.ndarray) -> np.ndarray:
    return np.bincount(sizes, sizes, minlength=SEVERAL + 1)


def _surprise_by_size(sizes: np.ndarray) -> np.ndarray:
    """−log of the chance that a holder's identifier has so many.

    Households set the scale: the share of holders who are in one, and the odds of a third member, which are
    taken to hold for each further one.
    """
    holders = _holders_by_size(sizes)
    in_household = (holders[2:SEVERAL].sum() + 1) / (holders.sum() + 1)
    each_further = np.clip((holders[3] + 1) / (holders[2] + 1), CUSTOM, _MOST_FURTHER)
    surprises = -np.log(in_household) - (sizes - 2) * np.log(each_further)
    return np.where((sizes < 2) | _is_public(holders)[sizes], 0, surprises)


def _is_public(holders: np.ndarray) -> np.ndarray:
    """Which sizes are those of a carrier's address or a placeholder: huge, or about those of very many."""
    size = np.arange(len(holders))
    from_size = np.maximum(size // 2 + 1, SEVERAL)
    n_alike, in_alike = (each[::-1].cumsum()[::-1][from_size] for each in (holders / size.clip(1), holders))
    are_many = (n_alike >= SEVERAL) | (in_alike > _PUBLIC)
    is_common = (size >= SEVERAL) & are_many & (in_alike > CUSTOM * holders.sum())
    return is_common | (size > max(_PUBLIC, np.sqrt(holders.sum())))


def _rank_surprises(values: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """−log of the share of holders whose identifier has this value or more, where it is above 0."""
    surprises, some = np.zeros(len(values)), np.flatnonzero(values > 0)
    places = np.unique(-values[some], return_inverse=True)[1]
    n_reaching = np.bincount(places, sizes[some]).cumsum()[places]
    surprises[some] = np.log((sizes.sum() + 1) / (n_reaching + 1))
    return surprises


def _circumstances(events: Events, identifier: int) -> str:
    """Such as " within 25 hours, and 124 of the 143 attempts failed"."""
    rows = events.received(identifier)
    timed = rows[:0] if events.times is None else rows[~np.isnan(events.times[rows])]
    text = f" {span_of(events, timed)}" if len(timed) else ""
    if n_failed := _failed(events, rows).sum():
        text += f", and {n_failed:,} of the {len(rows):,} attempts failed"
    return text
