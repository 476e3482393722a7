"""From the distinct spellings in a column to its kind and its values. Row order plays no part."""

import math
import re
import unicodedata
from collections.abc import Callable, Mapping
from datetime import UTC, datetime
from functools import lru_cache, partial

import numpy as np

from oddnode.graph import Column

Parser = Callable[[str], float | None]  # None: the text is not of this kind

_MOSTLY = 0.9  # with this share of its spellings of one kind, the rest of a column are mistakes
_PROBES = 200
_MISSING = re.compile(r"|na|n/a|n\.a\.|nan|nat|null|none|nil|missing|unknown|\\n|[-–—?.]+|#n/a|#[a-z/0]+[!?]")
_BOOLEANS = {"true": 1.0, "yes": 1.0, "t": 1.0, "y": 1.0, "false": 0.0, "no": 0.0, "f": 0.0, "n": 0.0}
_ANOMALOUS = (
    "fraud",
    "fraudulent",
    "anomaly",
    "anomalous",
    "outlier",
    "illicit",
    "bad",
    "positive",
    "confirmed",
)
_NORMAL = ("normal", "legit", "legitimate", "genuine", "benign", "inlier", "licit", "good", "ok", "negative")
_VERDICTS = _BOOLEANS | dict.fromkeys(_ANOMALOUS, 1.0) | dict.fromkeys(_NORMAL, 0.0)

_UNIT = r"[$€£¥₹₩₽%]|\b(?:USD|EUR|GBP|CHF|JPY|CNY|INR|CAD|AUD)\b"
_SIGNED = re.compile(r"\((?P<a>[^-+]+)\)|(?P<b>[^-+]+)-")
_NUMBERS = {
    mark: re.compile(
        rf"[-+]?(?:(?:\d+|[1-9]\d{{0,2}}(?:{group}\d\d\d?)*{group}\d{{3}})(?:[{mark}]\d*)?|[{mark}]\d+)"
        r"(?:[eE][-+]?\d+)?",
        re.ASCII,
    )
    for mark, group in ((".", "[, '’]"), (",", "[. '’]"))
}
_PLAIN = {
    ".": str.maketrans("", "", ", '’"),
    ",": str.maketrans(",", ".", ". '’"),
}

_MOMENT = re.compile(r"(.{6,20}?)(?:,? (\d\d?):(\d\d)(?::(\d\d(?:\.\d+)?))? ?([ap]m)?)?(?: utc| gmt|z)?")
_NUMERIC_DAY = re.compile(
    r"\d{4}([-/.])\d\d?\1\d\d?|\d\d?([-/.])\d\d?\2\d{4}|\d\d?/\d\d?/\d\d|\d\d(\W\d\d){2}"
)
_NAMED_DAYS = ("%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y", "%d %b %y")


class Misfit(Exception):
    """One spelling that stops a column from being read. Whoever holds the table says where it stands."""

    def __init__(self, spelling: str, problem: str) -> None:
        self.spelling, self.problem = spelling, problem


def interpret(
    name: str, spellings: list[str], counts: np.ndarray, decimal_mark: str | None
) -> tuple[Column, np.ndarray]:
    """The column, and a value for each spelling."""
    if (values := as_numbers(spellings, decimal_mark)) is not None:
        return Column(name), values
    if (values := _as_booleans(spellings)) is not None:
        return Column(name, "boolean"), values
    dates = {order: partial(_date, order) for order in ("%d %m", "%m %d")}
    if (values := _best(spellings, dates, None, "date", "2024-01-31")) is not None:
        return Column(name, "date"), values
    return as_levels(name, spellings, counts)


def as_numbers(spellings: list[str], decimal_mark: str | None) -> np.ndarray | None:
    parsers = {mark: partial(number, mark) for mark in _NUMBERS}
    if (values := _best(spellings, parsers, decimal_mark, "number", "1234.5")) is None:
        return None
    if np.isinf(values).any():
        raise Misfit(spellings[np.isinf(values).argmax()], "is infinite. Write a number or leave it empty")
    units = {found[0]: text for text in spellings if (found := re.search(_UNIT, text))}
    if len(units) > 1:
        first, second, *_ = units
        raise Misfit(units[second], f"is in {second}, but other rows are in {first}. Use one unit")
    return values


def as_levels(name: str, spellings: list[str], counts: np.ndarray) -> tuple[Column, np.ndarray]:
    """A category or text. Spellings that differ in case, spacing or a last period take the commonest."""
    tidy = [" ".join(unicodedata.normalize("NFC", text).replace("\0", " ").split()) for text in spellings]
    keys = [_plain(text).casefold().removesuffix(".") for text in tidy]
    commonest = {keys[at]: tidy[at] for at in np.argsort(counts, kind="stable").tolist()}
    levels = sorted(commonest.values())
    code = {level: at for at, level in enumerate(levels)}
    wordy = sum(level.count(" ") for level in levels) >= len(levels)
    free = len(levels) > counts.sum() / 2 and (wordy or len(levels) > _PROBES)
    column = Column(name, "text" if free else "category", tuple(levels))
    return column, np.array([code[commonest[key]] for key in keys], np.float64)


def as_verdicts(spellings: list[str]) -> np.ndarray:
    """1 for anomalous, 0 for normal, and -1 for unknown."""
    verdicts = []
    for text in spellings:
        word = _plain(text).casefold()
        verdict = -1 if _is_missing(word) else _VERDICTS.get(word, number(".", word))
        if verdict not in (-1, 0, 1):
            raise Misfit(text, "is not a verdict. Use 1 for anomalous and 0 for normal, or leave it empty")
        verdicts.append(verdict)
    return np.array(verdicts, np.float64)


def number(mark: str, text: str) -> float | None:
    """The number that `text` spells with this decimal mark, in a unit or an accountant's brackets or not."""
    if not _NUMBERS[mark].fullmatch(text):
        text = re.sub(rf" ?(?:{_UNIT}) ?", "", _plain(text)).replace("−", "-")
        if text.casefold().lstrip("+-") in ("inf", "infinity", "∞"):
            return math.inf
        text = f"-{found['a'] or found['b']}" if (found := _SIGNED.fullmatch(text)) else text
        if not _NUMBERS[mark].fullmatch(text):
            return None
    return float(text.translate(_PLAIN[mark]))


def is_value(text: str) -> bool:
    """Whether the text is a number or a date, and so hardly a column's name."""
    return any(number(mark, text) is not None for mark in _NUMBERS) or _date("%d %m", text) is not None


def _plain(text: str) -> str:
    return unicodedata.normalize("NFKC", text).strip()


def _is_missing(text: str) -> bool:
    return bool(_MISSING.fullmatch(text.strip().casefold()))


def _as_booleans(spellings: list[str]) -> np.ndarray | None:
    words = [_plain(text).casefold() for text in spellings[:_PROBES]]
    if len(words) < len(spellings) or not all(word in _BOOLEANS or _is_missing(word) for word in words):
        return None
    return np.array([_BOOLEANS.get(word, math.nan) for word in words])


def _best(
    spellings: list[str], parsers: Mapping[str, Parser], preferred: str | None, kind: str, example: str
) -> np.ndarray | None:
    """The values under the parser that reads every spelling, or None if the column is of another kind."""
    present = [at for at, text in enumerate(spellings) if not _is_missing(text)]
    probes = [spellings[at] for at in present[:: len(present) // _PROBES + 1]]
    readings = []
    for name, parse in sorted(parsers.items(), key=lambda pair: pair[0] != preferred):
        if sum(parse(text) is not None for text in probes) >= _MOSTLY * len(probes):
            readings.append(np.array([parse(spellings[at]) for at in present], np.float64))
            if name == preferred and not np.isnan(readings[-1]).any():
                break
    if not readings:
        return None
    best, *others = sorted(readings, key=lambda reading: np.isnan(reading).sum())
    if np.isnan(best).any():
        problem = f"is not a {kind} like the rest. Correct it, leave it empty or ignore the column"
        raise Misfit(spellings[present[np.isnan(best).argmax()]], problem)
    for other in others:
        if not np.isnan(other).any() and (other != best).any():
            problem = f"is ambiguous: it can be read as two {kind}s. Write the column like {example}"
            raise Misfit(spellings[present[(other != best).argmax()]], problem)
    values = np.full(len(spellings), np.nan)
    values[present] = best
    return values


def _date(order: str, text: str) -> float | None:
    """Days since 1970, in UTC unless the text has an offset. `order` is that of the day and the month."""
    text = _plain(text)
    if text[4:5] == "-":
        try:
            moment = datetime.fromisoformat(text)
            return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp() / 86400
        except ValueError:
            pass
    found = _MOMENT.fullmatch(text.lower())
    if not found or (midnight := _midnight(order, found[1])) is None:
        return None
    hours, minutes, seconds = (float(part or 0) for part in found.group(2, 3, 4))
    hours = hours % 12 + 12 * (found[5] == "pm") if found[5] else hours
    return (midnight + 3600 * hours + 60 * minutes + seconds) / 86400


@lru_cache(maxsize=1 << 16)
def _midnight(order: str, day: str) -> float | None:
    order = "%d %m" if "." in day else order  # nobody writes the month first with dots
    forms = ("%Y %m %d", f"{order} %Y", f"{order} %y") if _NUMERIC_DAY.fullmatch(day) else _NAMED_DAYS
    for form in forms:
        try:
            return datetime.strptime(re.sub(r"[-/., ]+", " ", day), form).replace(tzinfo=UTC).timestamp()
        except ValueError:
            continue
    return None
