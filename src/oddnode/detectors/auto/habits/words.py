"""A habit, and what broke it, in the user's own units."""

import numpy as np

from oddnode.detectors.auto.clock import SECONDS_A_DAY
from oddnode.detectors.auto.habits.reading import End, Rows, categories_of, value_key
from oddnode.detectors.auto.habits.summary import (
    AMOUNT,
    AMOUNT_FOR_CATEGORY,
    CATEGORY,
    FAILURE,
    GRID,
    HOUR,
    PACE,
    PAIR_PACE,
    PARTNER,
    WIDTHS,
)
from oddnode.graph.events import FAILED, NO_SOURCE, NO_TARGET, REVERSAL
from oddnode.spelling import clip, counted, spell
from oddnode.storage import Tree

_SPANS = ("10 minutes", "2 hours", "a day")


class Words:
    """Puts the details of the pass over these rows into clauses."""

    def __init__(self, rows: Rows, norms: Tree) -> None:
        self.rows, self.norms = rows, norms

    @property
    def measures(self) -> dict[int, str]:
        """The names of the measures that the model uses, by their places."""
        names = {AMOUNT: "amount", AMOUNT_FOR_CATEGORY: f"amount for the {self.norms['priced_by']}"}
        names |= {PACE + at: f"pace over {self._span(at)}" for at in range(len(WIDTHS))}
        names |= {
            PAIR_PACE: "pace with one counterparty",
            PARTNER: "counterparty",
            HOUR: "hour",
            FAILURE: "failure",
        }
        names |= dict(enumerate(self.norms["categories"], CATEGORY))
        return {at: name for at, name in names.items() if (self.norms["sent"]["e_values"][:, at, 0] > 0).any()}

    def episode(self, rows: np.ndarray, details: np.ndarray, end: End) -> str:
        """One node's odd events: the oddest, what was usual before them, and how many there were."""
        e_values = self._e_values(details, end)
        is_odd, peaks = e_values.max(axis=0) > 1, e_values.argmax(axis=0)
        is_odd &= e_values.max(axis=0) >= min(e_values.max(), 1.5)
        oddest = int(np.argmax(e_values[:, :PACE].max(axis=1) if is_odd[:PACE].any() else details["own"]))
        row, first = int(rows[oddest]), details[0]
        facts, usual = [self._amount(row)], []
        if is_odd[:PACE].any() or len(rows) > 1:
            usual += self._usual_amount(row, first)
        categories = categories_of(self.rows)
        for column, name in enumerate(self.norms["categories"]):
            if is_odd[CATEGORY + column]:
                at = peaks[CATEGORY + column]
                codes, levels = categories[name]
                facts.append(
                    f"{'with' if at == oddest else 'then' if at > oddest else 'after'} {clip(name)} {clip(levels[codes[rows[at]]])}"
                )
                usual += self._usual_value(name, details[at], column, levels[codes[rows[at]]])
        if is_odd[PARTNER] and details["measures"][oddest, PARTNER] > 0:
            facts.append(self._counterparty(row, end))
        if is_odd[HOUR]:
            at = (
                oddest
                if details["measures"][oddest, HOUR] > 0 and e_values[oddest, HOUR] > 1
                else peaks[HOUR]
            )
            facts.append(f"{'at' if at == oddest else 'and one at'} {self._clock(self._times[rows[at]])}")
        clauses = [" ".join([end, *facts]), ", ".join(usual)]
        if is_odd[PACE:PARTNER].any():
            size = PACE + int(e_values[:, PACE:PARTNER].max(axis=0).argmax())
            clauses.append(self._pace(details[peaks[size]], size))
        return "; ".join(filter(None, [*clauses, self._count(rows)]))

    def usual(self, rows: np.ndarray, end: End) -> str:
        """What these events of one node are mostly like."""
        rows = rows[
            np.array([r.is_action for r in self.rows.relations])[self.rows.relation_codes[rows]]
            | (end == "sent")
        ]
        if self.rows.marks is not None:
            rows = rows[self.rows.marks[rows] & (REVERSAL | (NO_SOURCE if end == "sent" else NO_TARGET)) == 0]
        rows = rows[np.isfinite(self._times[rows])]
        if not len(rows):
            return ""
        facts = [f"{end} {counted(len(rows), 'event')}"]
        if self.rows.amounts is not None and len(priced := rows[np.isfinite(self.rows.amounts[rows])]):
            relations = self.rows.relation_codes[priced]
            priced = priced[relations == np.bincount(relations).argmax()]
            middle, high = np.quantile(np.abs(self.rows.amounts[priced]), [0.5, 0.9], method="higher")
            facts.append(
                f"half up to {self._money(priced[0], middle)}, nine in ten up to {self._money(priced[0], high)}"
            )
        for name, (codes, levels) in self.rows.categories.items():
            if len(known := codes[rows][codes[rows] >= 0]) and 2 * (counts := np.bincount(known)).max() > len(
                known
            ):
                facts.append(
                    f"{clip(name)} {clip(levels[counts.argmax()])} in {counts.max() / len(known):.0%}"
                )
        if self.norms["has_clock"] and len(rows) > 1:
            early, late = np.quantile(self._times[rows] % SECONDS_A_DAY, [0.1, 0.9])
            facts.append(f"mostly from {self._clock(early)} to {self._clock(late)}")
        return "; ".join(facts)

    @property
    def _times(self) -> np.ndarray:
        return np.full(len(self.rows.sources), np.nan) if self.rows.times is None else self.rows.times

    def _e_values(self, details: np.ndarray, end: End) -> np.ndarray:
        table = self.norms[end]["e_values"]
        steps = np.minimum(np.nan_to_num(details["measures"]) * GRID + 0.5, table.shape[2] - 1).astype(
            np.intp
        )
        return np.nan_to_num(table[details["age"][:, None], np.arange(table.shape[1]), steps])

    def _amount(self, row: int) -> str:
        amounts = self.rows.amounts
        return (
            "an event" if amounts is None or np.isnan(amounts[row]) else self._money(row, abs(amounts[row]))
        )

    def _money(self, row: int, amount: float) -> str:
        figure = f"{amount:,.2f}".removesuffix(".00") if 1 <= amount < 1e15 else spell(float(amount))
        return f"{figure} {clip(self.rows.relations[self.rows.relation_codes[row]].currency)}".rstrip()

    def _usual_amount(self, row: int, detail: np.void) -> list[str]:
        currency = self.rows.relations[self.rows.relation_codes[row]].currency
        if np.isnan(detail["measures"][AMOUNT]) or currency not in self.norms["currencies"]:
            return []
        ceiling = float(np.exp(detail["usual_sizes"][AMOUNT] + self.norms["currencies"][currency]))
        step = 10 ** (np.floor(np.log10(ceiling)) - 1)  # two figures, rounded up
        whose = "usually" if detail["earlier"] else "its peers usually"
        return [f"{whose} under {self._money(row, (ceiling // step + 1) * step)}"]

    def _usual_value(self, name: str, detail: np.void, column: int, seen: str) -> list[str]:
        share, key = detail["usual_shares"][column], detail["usual_keys"][column]
        common = self.norms["categories"][name]["shares"]
        level = (
            next((level for level in common if value_key(name, level) == key), seen) if share > 0.5 else seen
        )
        return [] if level == seen else [f"{'always' if share >= 1 else 'mostly'} {clip(level)}"]

    def _counterparty(self, row: int, end: End) -> str:
        relation, marks = self.rows.relations[self.rows.relation_codes[row]], self.rows.marks
        if marks is not None and marks[row] & (NO_SOURCE | NO_TARGET):
            return "in cash"
        if relation.link:
            return f"from a new {clip(relation.name)}"
        return f"{'to' if end == 'sent' else 'from'} a new counterparty"

    def _pace(self, detail: np.void, size: int) -> str:
        count, usual = np.exp(detail["sizes"][size]), np.exp(detail["usual_sizes"][size])
        span = f"{self._span(1)} with one counterparty" if size == PAIR_PACE else self._span(size - PACE)
        whose = "usually" if detail["earlier"] > 2 * count else "its peers usually"
        return f"a pace of {count:,.0f} in {span}, {whose} at most {min(np.ceil(usual), np.ceil(count) - 1):,.0f}"

    def _span(self, width: int) -> str:
        return _SPANS[width] if self.rows.dated else f"{spell(WIDTHS[width] * self.norms['day'], 2)} steps"

    def _clock(self, time: float) -> str:
        minutes = int(time % SECONDS_A_DAY // 60)
        return f"{minutes // 60:02}:{minutes % 60:02}"

    def _count(self, rows: np.ndarray) -> str:
        failed = 0 if self.rows.marks is None else np.count_nonzero(self.rows.marks[rows] & FAILED)
        word = "declined" if self.rows.amounts is not None else "failed"
        if len(rows) == 1:
            return word if failed else ""
        return f"{failed:,} of {len(rows):,} {word}" if failed else f"{len(rows):,} odd events in a run"
