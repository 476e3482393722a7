"""Shared identifier: more nodes use one phone, device or address than a household would."""

from functools import partial

import numpy as np

from oddnode.detectors.auto.calibration import Measure
from oddnode.detectors.auto.evidence.wording import name_of
from oddnode.detectors.auto.scene import Kind, linked_sets
from oddnode.detectors.result import Sign
from oddnode.engine.scratch import stow
from oddnode.graph import Events
from oddnode.graph.batches import in_batches
from oddnode.spelling import clip, counted
from oddnode.storage import Tree

_PUBLIC = 100  # holders; or the root of the number of all holders, if that is more
_COMMON = 0.1  # of the holders: sharing on a scale that so many have is how this identifier works


class SharedIdentifier(Kind):
    name, meaning = "shared_identifier", "shares a phone, a device or the like with many others"

    def applies(self) -> bool:
        events = self.scene.graph.events
        return events is not None and any(relation.link for relation in events.relations)

    def measure(self, state: Tree) -> dict[str, Measure]:
        graph, events = self.scene.graph, self.scene.graph.events
        assert events is not None
        self.found: dict[str, tuple[str, np.ndarray, np.ndarray]] = {}
        measures = {}
        for column in dict.fromkeys(relation.name for relation in events.relations if relation.link):
            is_column = np.array([each.link and each.name == column for each in events.relations])
            batches = in_batches(partial(_pairs, events, is_column), len(events))
            pairs = np.unique(np.concatenate([np.empty(0, np.int64), *batches]))
            holders, identifiers = pairs >> 32, pairs & 0xFFFF_FFFF
            sizes = np.bincount(identifiers, minlength=graph.n_nodes)
            surprise = _surprise_by_size(sizes[sizes > 0])[sizes[identifiers]]
            rising = np.argsort(surprise, kind="stable")  # so that each holder keeps its worst identifier
            values, worst = np.full(graph.n_nodes, np.nan, np.float32), np.zeros(graph.n_nodes, np.int32)
            values[holders[rising]], worst[holders[rising]] = surprise[rising], identifiers[rising]
            measures[f"shared_{column}"] = Measure(values, unit=None)
            self.found[f"shared_{column}"] = column, stow(worst), stow(sizes)
        return measures

    def describe(self, node: int) -> Sign | None:
        graph, strongest = self.scene.graph, self.strongest(node)
        column, worst, sizes = self.found[strongest]
        if not self.measures[strongest].values[node] > 0 or graph.events is None:
            return None
        identifier = worst[node]
        others = counted(int(sizes[identifier]) - 1, "other node")
        text = f"shares {clip(column)} {name_of(graph, identifier)} with {others}"
        return Sign(text, graph.events.received(identifier))

    def groups(self, flagged: np.ndarray) -> list[np.ndarray]:
        pairs = []
        for name, (_, worst, _) in self.found.items():
            holders = flagged[self.surprises[name].values[flagged] >= self.scene.state["cutoff"] - 1]
            _, first, place = np.unique(worst[holders], return_index=True, return_inverse=True)
            pairs.append((holders, holders[first[place]]))
        return linked_sets(flagged, *np.concatenate(pairs, axis=1))


def _pairs(events: Events, is_column: np.ndarray, rows: slice) -> np.ndarray:
    """Each holder and identifier in these rows once, as one number."""
    linked = is_column[events.relation_codes[rows]]
    return np.unique(events.sources[rows][linked].astype(np.int64) << 32 | events.targets[rows][linked])


def _surprise_by_size(sizes: np.ndarray) -> np.ndarray:
    """For each number of holders, −log of the chance that a holder's identifier has so many.

    Households of two to four set the scale: the share of holders who are in one, and the share of those whose
    household has a third member, which is taken to hold for each further one.
    """
    identifiers = np.bincount(sizes, minlength=5)
    size = np.arange(len(identifiers))
    holders = size * identifiers
    in_household = (holders[2:5].sum() + 1) / (holders.sum() + 1)
    each_further = np.clip((holders[3:5].sum() + 1) / (holders[2:5].sum() + 2), 0.1, 0.5)
    surprise = -np.log(in_household) - (size - 2) * np.log(each_further)
    return np.where((size < 2) | _is_public(identifiers), 0, surprise)


def _is_public(identifiers: np.ndarray) -> np.ndarray:
    """Which sizes are those of a carrier's address or a placeholder: huge, or about those of very many."""
    size = np.arange(len(identifiers))
    holders = size * identifiers
    half_as_large = np.minimum(size // 2 + 1, size)
    their_number, their_holders = (
        counts[::-1].cumsum()[::-1][half_as_large] for counts in (identifiers, holders)
    )
    are_many = (their_number >= 10) | (their_holders > _PUBLIC)
    is_common = are_many & (their_holders >= _COMMON * holders.sum())
    return is_common | (size > max(_PUBLIC, np.sqrt(holders.sum())))
