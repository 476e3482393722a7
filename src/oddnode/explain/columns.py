"""Where a node's row of a table differs from its neighbours' rows, or from everyone's.

Every gap is measured against that column's usual gap, so columns of any kind and unit compete fairly,
and one in which neighbours are never alike is not blamed. Means screen all cells cheaply. The few that
pass are checked against the neighbours' median, which one odd neighbour cannot move.
"""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse, special

from oddnode.explain.difference import Difference, clip, native, spell_apart
from oddnode.explain.nearby import blocks, neighbour_rows, row_of_entries, some_nodes
from oddnode.graph import Graph

_REFERENCE_NODES = 8192
_SCREENED_NEIGHBOURS, _CHECKED_NEIGHBOURS = 12, 100
_BLOCK_CELLS = 2**17
_CANDIDATES = 6
_NOTABLE = 2.0  # the least strength worth a mention
_BY_CHANCE = 0.01  # the share of ordinary nodes that have a striking column, were gaps normal
_MOST_STRIKING = 0.06  # and the share that does however heavy their tails are
_FAR, _RARE = 2.5, 4.0  # distances from the bulk: one that counts at all, and one that leads the sentence


class _Cell(NamedTuple):
    """A cell that is worth a mention."""

    node: int
    at: int  # its column
    typical: float  # the neighbours' typical value
    agreeing: float  # the share of them that has exactly that
    strength: float
    rare: bool


class TableComparison:
    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        matrix: Any = graph.attributes
        self.values: np.ndarray = matrix.toarray() if sparse.issparse(matrix) else matrix
        self.discrete = np.array([column.kind not in ("number", "date") for column in graph.columns], bool)
        self._block = max(_BLOCK_CELLS // graph.n_attributes, 16)
        reference = some_nodes(graph.n_nodes, _REFERENCE_NODES)
        self._fit_numbers(self.values[reference].T)
        self._fit_levels()
        gaps = self._gaps(reference)
        measured = np.maximum(np.count_nonzero(~np.isnan(gaps), axis=0), 1)
        self.usual_gap = np.sqrt((np.nansum(gaps**2, axis=0) + 1e-3) / measured).astype(np.float32)
        strongest = np.nan_to_num(np.fmax(gaps / self.usual_gap, self._extremity(reference))).max(axis=1)
        by_chance = -special.ndtri(_BY_CHANCE / 2 / graph.n_attributes)
        self.striking = max(by_chance, np.quantile(strongest, 1 - _MOST_STRIKING, method="lower"), 3.0)

    def stands_out(self, nodes: np.ndarray) -> np.ndarray:
        """Whether each node may have a striking column."""
        spans = blocks(len(nodes), self._block)
        return np.concatenate([(self._screen(nodes[span]) >= self.striking).any(axis=1) for span in spans])

    def differences(self, nodes: np.ndarray) -> list[list[Difference]]:
        """For each node, the columns worth a mention, strongest first."""
        return [
            list(map(self._difference, cells)) for cells in self._cells(nodes, np.full(len(nodes), _NOTABLE))
        ]

    def describe(self, nodes: np.ndarray, strict: np.ndarray) -> list[str]:
        """What sets each node apart, or nothing. Where `strict`, only what chance would not explain."""
        found = self._cells(nodes, np.where(strict, self.striking, _NOTABLE))
        return [self._sentence(cells) if cells else "" for cells in found]

    def distances(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        """How far apart the nodes of each pair are: the root mean square of their gaps."""
        found = []
        for span in blocks(len(first), self._block):
            gaps = self.scaled[first[span]] - self.scaled[second[span]]
            gaps[:, self.discrete] = np.sign(gaps[:, self.discrete])
            found.append(np.sqrt(np.mean(np.nan_to_num(gaps / self.usual_gap) ** 2, axis=1)))
        return np.concatenate(found)

    def _fit_numbers(self, sample: np.ndarray) -> None:
        """Put numbers on a scale where units cancel and heavy tails are tamed. Codes stay as they are."""
        self.usual, self.spread, self.mean, self.deviation = np.array([_scale_of(row) for row in sample]).T
        self.scaled = np.empty(self.values.shape, np.float32)
        every = np.arange(len(sample))
        for span in blocks(len(self.values), self._block):
            self.scaled[span] = self._scale(self.values[span], every)
        self.scaled[:, self.discrete] = self.values[:, self.discrete]
        self.gappy = np.flatnonzero(np.isnan(self.scaled).any(axis=0) & ~self.discrete)
        self._present = (~np.isnan(self.scaled[:, self.gappy])).astype(np.float32)
        self._filled = np.nan_to_num(self.scaled[:, self.gappy])

    def _scale(self, values: np.ndarray, at: np.ndarray) -> np.ndarray:
        units = np.clip((values - self.usual[at]) / self.spread[at], -1e30, 1e30).astype(np.float32)
        return (np.arcsinh(units) - self.mean[at].astype(np.float32)) / self.deviation[at].astype(np.float32)

    def _fit_levels(self) -> None:
        """Count the nodes at each level. A level is rare if few nodes have one that is no commoner."""
        self.counts, self.rarity = {}, {}
        for at in np.flatnonzero(self.discrete).tolist():
            codes = self.values[:, at]
            self.counts[at] = counts = np.bincount(codes[~np.isnan(codes)].astype(np.int64), minlength=1)
            ordered = np.sort(counts)
            as_rare = np.cumsum(ordered)[np.searchsorted(ordered, counts, side="right") - 1]
            self.rarity[at] = -special.ndtri(np.maximum(as_rare, 1) / max(counts.sum(), 1) / 2)
            self.usual[at] = counts.argmax()

    def _gaps(self, nodes: np.ndarray) -> np.ndarray:
        """The distance to the neighbours' mean, or the share of them at another level. NaN if unknown."""
        rows = neighbour_rows(self.graph.edges, nodes, _SCREENED_NEIGHBOURS)
        own, sums = self.scaled[nodes], rows @ self.scaled
        heard = np.repeat(np.diff(rows.indptr).astype(np.float32)[:, None], own.shape[1], axis=1)
        sums[:, self.gappy], heard[:, self.gappy] = rows @ self._filled, rows @ self._present
        totals = np.abs(own * heard - sums)
        row = row_of_entries(rows)
        for at in self.counts:
            apart = self.scaled[rows.indices, at] - own[row, at]
            heard[:, at] = np.bincount(row, ~np.isnan(apart), len(nodes))
            totals[:, at] = np.bincount(row, np.abs(apart) > 0, len(nodes))
        with np.errstate(invalid="ignore"):
            return totals / np.sqrt(heard * (heard + 1))  # few neighbours make a noisy mean

    def _extremity(self, nodes: np.ndarray) -> np.ndarray:
        extremity = np.abs(self.scaled[nodes])
        for at, rarity in self.rarity.items():
            codes = extremity[:, at]
            codes[~np.isnan(codes)] = rarity[self.values[nodes[~np.isnan(codes)], at].astype(np.int64)]
        return extremity

    def _screen(self, nodes: np.ndarray) -> np.ndarray:
        return np.fmax(self._gaps(nodes) / self.usual_gap, self._extremity(nodes))

    def _cells(self, nodes: np.ndarray, least: np.ndarray) -> list[list[_Cell]]:
        found: list[list[_Cell]] = [[] for _ in nodes]
        for span in blocks(len(nodes), min(self._block, 4096)):
            screened = np.nan_to_num(self._screen(nodes[span]))
            best = np.argsort(-screened, axis=1, kind="stable")[:, :_CANDIDATES]
            row, place = np.nonzero(np.take_along_axis(screened, best, 1) >= 0.75 * least[span, None])
            at = best[row, place]
            extremity = self._extremity(nodes[span])[row, at]
            typical, agreeing, contrast = self._check(nodes[span][row], at)
            strength = np.fmax(contrast, extremity * (extremity >= _FAR))
            rare = (extremity >= np.where(self.discrete[at], _FAR, _RARE)) | ~(contrast >= strength)
            row = row + span.start
            order = np.argsort(-strength, kind="stable")
            order = order[strength[order] >= least[row[order]]]
            facts = (
                each[order].tolist() for each in (row, nodes[row], at, typical, agreeing, strength, rare)
            )
            for index, *fact in zip(*facts, strict=True):
                found[index].append(_Cell(*fact))
        return found

    def _check(self, nodes: np.ndarray, at: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For each cell: the neighbours' typical value, the share that has it, and the gap's strength."""
        rows = neighbour_rows(self.graph.edges, nodes, _CHECKED_NEIGHBOURS)
        row, own, discrete = row_of_entries(rows), self.values[nodes, at], self.discrete[at]
        theirs = np.full((len(nodes), np.diff(rows.indptr).max(initial=1)), np.nan)
        theirs[row, np.arange(len(row)) - rows.indptr[row]] = self.values[rows.indices, at[row]]
        theirs.sort(axis=1)
        heard, cell = np.count_nonzero(~np.isnan(theirs), axis=1), np.arange(len(nodes))
        low, high = theirs[cell, (heard - 1) // 2], theirs[cell, heard // 2]
        typical = np.where(np.abs(own - low) < np.abs(own - high), low, high)  # the nearer middle value
        typical[discrete] = _commonest(theirs[discrete])
        with np.errstate(invalid="ignore"):
            others = 1 - np.count_nonzero(theirs == own[:, None], axis=1) / heard
            apart = np.abs(self._scale(own, at) - self._scale(typical, at))
            gap = np.where(discrete, others * (typical != own) * (others > 0.5), apart)
            agreeing = np.count_nonzero(theirs == typical[:, None], axis=1) / heard
        return typical, agreeing, gap * np.sqrt(heard / (heard + 1)) / self.usual_gap[at]

    def _sentence(self, cells: list[_Cell]) -> str:
        lead, most = ("unusual value", 2) if cells[0].rare else ("unlike its neighbours", 3)
        named = [cell for cell in cells[:most] if cell.strength >= 0.6 * cells[0].strength]
        return f"{lead}: {', '.join(self._difference(cell).text for cell in named)}"

    def _difference(self, cell: _Cell) -> Difference:
        node, at, typical, agreeing, strength, rare = cell
        column, code = self.graph.columns[at], float(self.values[node, at])
        value, theirs, usual = (native(column, each) for each in (code, typical, float(self.usual[at])))
        value_text, their_text, usual_text = spell_apart(value, theirs, usual)
        if agreeing < 1 or self.graph.degrees[node] > _CHECKED_NEIGHBOURS:
            hedge = "about" if at not in self.counts else "mostly" if agreeing > 0.5 else "mixed, such as"
            their_text = f"{hedge} {their_text}"
        beside = [] if theirs is None else [f"neighbours: {their_text}"]
        if rare and at in self.counts:
            beside.append(f"found in {self.counts[at][int(code)]:,} of {self.graph.n_nodes:,} nodes")
        elif rare:
            beside.append(f"all nodes: about {usual_text}")
        text = f"{clip(column.name)} is {value_text} ({'; '.join(beside)})"
        return Difference(column.name, value, theirs, usual, strength, rare, text)


def _scale_of(values: np.ndarray) -> tuple[float, float, float, float]:
    """A column's median and spread, and its mean and deviation once tamed by asinh."""
    present = np.sort(values[~np.isnan(values)].astype(np.float64))
    if not len(present) or present[0] == present[-1]:
        return (present[0] if len(present) else 0.0), 1.0, 0.0, 1.0
    offsets = present - (median := present[len(present) // 2])
    spread = 2 * np.median(np.abs(offsets[offsets != 0]))
    tamed = np.arcsinh(offsets / spread)
    return median, spread, tamed.mean(), tamed.std()


def _commonest(ordered: np.ndarray) -> np.ndarray:
    """The value with the longest run in each sorted row."""
    places = np.arange(ordered.shape[1])
    run_starts = np.maximum.accumulate(places * (np.diff(ordered, prepend=np.nan) != 0), axis=1)
    return ordered[np.arange(len(ordered)), np.argmax(places - run_starts, axis=1)]
