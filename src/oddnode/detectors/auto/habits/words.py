"""What broke a habit, in the user's own units."""

import numpy as np

from oddnode.detectors.auto.clock import time_of_day
from oddnode.detectors.auto.habits.reading import End, Rows, categories_of, value_key
from oddnode.detectors.auto.habits.summary import (
    AMOUNT,
    AMOUNT_FOR_CATEGORY,
    CATEGORY,
    FAILURE,
    FLOOD,
    GRID,
    HOUR,
    LEAP,
    PACE,
    PAIR_PACE,
    PARTNER,
    WIDTHS,
)
from oddnode.detectors.auto.scales import SEVERAL
from oddnode.graph import Relation
from oddnode.graph.events import FAILED, NO_SOURCE, NO_TARGET
from oddnode.spelling import clip, spell, spell_money
from oddnode.storage import Tree

ODD = np.log(20)  # the surprise from which an event is worth words
_CLEARLY_ABOVE = 1.25  # times the usual ceiling, under which an amount would not seem odd beside it
_SPANS = ("10 minutes", "2 hours", "a day")  # the WIDTHS
_TELLING = 2  # the e-value from which a measure is worth words: it doubles the odds


def run_around(peak: int, evidence: np.ndarray, runs: np.ndarray, own: np.ndarray) -> np.ndarray:
    """The odd events in the runs that the peak rests on, for as long as the evidence stays half as high."""
    run = runs[:, runs[peak] >= min(1, runs[peak].max())].sum(axis=1)
    numbers = np.append(0, np.cumsum(run[:-1] == 0))  # a new one starts after each that is spent
    places = np.flatnonzero(numbers == numbers[peak])
    halfway = min((evidence[peak] + ODD) / 2, evidence[peak])
    last = places[evidence[places] >= halfway][-1]
    is_odd = (np.diff(run, prepend=0) > 1) | (own > min(1, own[peak] / 2))
    is_odd &= own > own[peak] / SEVERAL  # beside glaring events, a slightly odd one is likely innocent
    is_odd[: places[0]] = is_odd[last + 1 :] = False
    is_odd[peak] = True
    return is_odd


class Words:
    """Puts the details of the pass over these rows into clauses."""

    def __init__(self, rows: Rows, norms: Tree) -> None:
        self.rows, self.norms = rows, norms

    @property
    def measures(self) -> dict[int, str]:
        """The names of the measures that the model uses, by their places."""
        names = {AMOUNT: "amount", AMOUNT_FOR_CATEGORY: f"amount for the {self.norms['priced_by']}"}
        names |= {PACE + at: f"pace over {self._span(at)}" for at in range(len(WIDTHS))}
        names |= {LEAP: "leap in amount"}
        names |= {PAIR_PACE: "pace with one counterparty", PARTNER: "counterparty"}
        names |= {HOUR: "hour", FAILURE: "failure"} | dict(enumerate(self.norms["categories"], CATEGORY))
        return {at: name for at, name in names.items() if (self.norms["sent"]["e_values"][:, at] > 0).any()}

    def run(self, whole: np.ndarray, rows: np.ndarray, details: np.ndarray, end: End) -> str:
        """Some odd events of one node: the oddest, what was usual before them, their pace and number.

        `rows` are those of the `whole` run that have `details`.
        """
        e_values = self._e_values(details, end)
        e_values[:, AMOUNT], e_values[:, LEAP] = e_values[:, [AMOUNT, LEAP]].max(axis=1), 0  # told alike
        is_odd = e_values >= min(e_values.max(), _TELLING)  # or else the least ordinary
        lead = int(np.argmax(details["own"] + np.log1p(e_values[:, AMOUNT])))
        row, facts, usual = int(rows[lead]), [], []

        if is_odd[:, :PACE].any() or len(rows) > 1:
            only_for_category = is_odd[:, AMOUNT_FOR_CATEGORY].any() and not is_odd[:, AMOUNT].any()
            if only_for_category:
                usual.append("far more than is usual for that")
            else:
                usual += self._usual_amount(row, details[0])
        categories = categories_of(self.rows)
        is_dear_for_category = is_odd[lead, AMOUNT_FOR_CATEGORY] and not is_odd[lead, AMOUNT]
        for column, name in enumerate(self.norms["categories"]):
            if name not in categories or categories[name].codes[row] < 0:
                continue
            codes, levels = categories[name]
            alike = np.flatnonzero((codes[rows] == codes[row]) & is_odd[:, CATEGORY + column])
            if len(alike) or (is_dear_for_category and name == self.norms["priced_by"]):
                facts.append(f"{clip(name)} {clip(levels[codes[row]])}")
            if len(alike):
                usual += self._usual_value(name, column, details[alike[0]], levels[codes[row]])

        is_new = details["measures"][lead, PARTNER] > 0 if self._relation(row).link else is_odd[lead, PARTNER]
        event = self._event(row, end, is_new)
        event += f" with {' and '.join(facts)}" if facts else ""
        if is_odd[:, HOUR].any() and self.rows.times is not None:
            event += f" at {time_of_day(self.rows.times[row])}"
        pace = self._pace(details, e_values, is_odd)
        verb = "had" if self._relation(row).link else end
        clauses = event, ", ".join(usual), pace and f"it {verb} {pace}", self._count(whole)
        return "; ".join(filter(None, clauses))

    def _e_values(self, details: np.ndarray, end: End) -> np.ndarray:
        """Of each event and measure, or 0."""
        table = self.norms[end]["e_values"]
        nearest = np.nan_to_num(details["measures"]) * GRID + 0.5
        steps = np.minimum(nearest, table.shape[2] - 1).astype(np.intp)
        found = table[details["age"][:, None], np.arange(table.shape[1]), steps]
        return np.nan_to_num(found) * ~np.isnan(details["measures"])

    def _relation(self, row: int) -> Relation:
        return self.rows.relations[self.rows.relation_codes[row]]

    def _event(self, row: int, end: End, is_new: bool) -> str:
        relation, amounts, marks = self._relation(row), self.rows.amounts, self.rows.marks
        if relation.link:
            return f"used a {'new' if is_new else 'known'} {clip(relation.name)}"
        amount = np.nan if amounts is None else amounts[row]
        what = "an event" if np.isnan(amount) else spell_money(amount, relation.currency)
        if marks is not None and marks[row] & (NO_SOURCE | NO_TARGET):
            return f"{end} {what} in cash"
        return f"{end} {what}" + f" {'to' if end == 'sent' else 'from'} someone new" * bool(is_new)

    def _usual_amount(self, row: int, first: np.void) -> list[str]:
        currency = self._relation(row).currency
        if np.isnan(first["measures"][AMOUNT]) or currency not in self.norms["currencies"]:
            return []
        ceiling = np.exp(float(first["usual_sizes"][AMOUNT]) + self.norms["currencies"][currency])
        step = 10 ** (np.floor(np.log10(ceiling)) - 1)
        ceiling = (ceiling // step + 1) * step  # two figures, rounded up
        if self.rows.amounts is None or not abs(self.rows.amounts[row]) > _CLEARLY_ABOVE * ceiling:
            return []
        # A short past is mixed with the peers', so the figure is then true of neither.
        whose = {0: "its peers usually", 1: "expected", 2: "expected"}.get(int(first["earlier"]), "usually")
        return [f"{whose} under {spell_money(ceiling, currency)}"]

    def _usual_value(self, name: str, column: int, detail: np.void, seen: str) -> list[str]:
        share, key = detail["usual_shares"][column], detail["usual_keys"][column]
        common = self.norms["categories"][name]["shares"] if share > 0.5 else ()
        level = next((level for level in common if value_key(name, level) == key), seen)
        return [] if level == seen else [f"{'always' if share >= 1 else 'mostly'} {clip(level)}"]

    def _pace(self, details: np.ndarray, e_values: np.ndarray, is_odd: np.ndarray) -> str:
        """A count that decays is about the number of events in its span, or less."""
        at, place = np.unravel_index(e_values[:, PACE:PARTNER].argmax(), (len(details), PARTNER - PACE))
        measure, size = PACE + place, min(PACE + place, PAIR_PACE)
        count = round(float(np.exp(details[at]["sizes"][size])))
        usual = int(np.ceil(np.exp(details[at]["usual_sizes"][size])))
        is_only_sign = not is_odd[:, :PACE].any() and not is_odd[:, PARTNER:].any()
        if not is_odd[at, measure] or (count < 2 * usual and measure != FLOOD and not is_only_sign):
            return ""
        width = 1 if size == PAIR_PACE else int(place)
        is_by_dates = self.rows.dated and not self.norms["has_clock"]  # which put a whole day at one moment
        span = self._span(-1 if is_by_dates else width) + " with one counterparty" * bool(size == PAIR_PACE)
        whose = "usually" if details[at]["age"] else "its peers usually"
        return f"about {count:,} events in {span}" + f", {whose} at most {usual:,}" * (usual < count)

    def _span(self, width: int) -> str:
        return _SPANS[width] if self.rows.dated else f"{spell(WIDTHS[width] * self.norms['day'], 2)} steps"

    def _count(self, rows: np.ndarray) -> str:
        """A row that gave several links counts once."""
        if self._relation(rows[0]).link:
            rows = rows[self.rows.relation_codes[rows] == self.rows.relation_codes[rows[0]]]
        failed = 0 if self.rows.marks is None else np.count_nonzero(self.rows.marks[rows] & FAILED)
        word = "failed" if self.rows.amounts is None else "declined"
        if len(rows) == 1:
            return word if failed else ""
        return f"{failed:,} of {len(rows):,} {word}" if failed else f"{len(rows):,} odd events in a run"
