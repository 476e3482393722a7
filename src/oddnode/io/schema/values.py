"""From the distinct spellings in a column to its kind and its values. Row order plays no part."""

import math
import re
import unicodedata
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import cast

import numpy as np

from oddnode.graph import Column, Kind
from oddnode.io.schema.spellings import (
    COMPACT_DAY,
    DAY_ORDERS,
    DECIMAL_MARKS,
    SECONDS_PER_DAY,
    UNIT,
    date,
    is_number,
    number,
    plain,
)

Parser = Callable[[str], float | None]  # None: the text is not of this kind

NULL_MARKERS = ("\\N", "NULL")  # as databases export them. Any other text may be an id
NO_END = (*NULL_MARKERS, "-", "N/A", "n/a", "#N/A")
_MOSTLY = 0.9  # with this share of its spellings of one kind, the rest of a column are mistakes
_PROBES = 200
_MISSING = re.compile(
    r"|na|n/a|n\.a\.|nan|nat|null|none|nil|missing|unknown|\\n|[-–—?.]+|#n/a|#nv|#[a-z/0]+[!?]"
    r"|0000-00-00[ 0:]*"
)


def _words(value: float, words: str) -> dict[str, float]:
    return dict.fromkeys(words.split(", "), value)


_BOOLEANS = _words(1, "true, yes, t, y") | _words(0, "false, no, f, n")
_VERDICTS = (
    _BOOLEANS
    | _words(
        1, "fraud, fraudulent, anomaly, anomalous, outlier, illicit, bad, positive, true positive, confirmed"
    )
    | _words(0, "normal, legit, legitimate, genuine, benign, inlier, licit, good, ok, negative")
    | _words(0, "false positive, not fraud, cleared")
)


class Misfit(Exception):
    """One spelling that stops a column from being read. Whoever holds the table says where it stands."""

    def __init__(self, spelling: str, problem: str) -> None:
        self.spelling, self.problem = spelling, problem


def interpret(
    name: str,
    spellings: list[str],
    counts: np.ndarray,
    decimal_mark: str | None,
    day_first: bool | None = None,
) -> tuple[Column, np.ndarray]:
    """The column, and a value for each spelling."""
    if not are_compact_days(spellings) and (values := as_numbers(spellings, decimal_mark)) is not None:
        return Column(name), values
    if (values := _as_booleans(spellings)) is not None:
        return Column(name, "boolean"), values
    if (values := as_dates(spellings, day_first)) is not None:
        return Column(name, "date"), values / SECONDS_PER_DAY
    return as_levels(name, spellings, counts)


def as_stated(
    name: str,
    kind: str,
    spellings: list[str],
    counts: np.ndarray,
    decimal_mark: str | None,
    day_first: bool | None,
) -> tuple[Column, np.ndarray]:
    """The same for a column whose kind the user has stated."""
    values: np.ndarray | None
    if kind in ("category", "text"):
        column, values = as_levels(name, spellings, counts)
        return replace(column, kind=cast(Kind, kind)), values
    if kind == "number":
        values = as_numbers(spellings, decimal_mark, required=True)
    elif kind == "boolean":
        values = _best(spellings, {"": boolean}, None, "boolean", "", required=True)
    else:
        values = cast(np.ndarray, as_dates(spellings, day_first, required=True)) / SECONDS_PER_DAY
    return Column(name, cast(Kind, kind)), cast(np.ndarray, values)


def as_dates(spellings: list[str], day_first: bool | None, required: bool = False) -> np.ndarray | None:
    """Seconds since 1970, or None if the column holds no dates and they are not `required`."""
    orders = DAY_ORDERS if day_first is None else [DAY_ORDERS[not day_first]]
    remedy = "Write the column like 2024-01-31, or set day_first = true or false in a description"
    return _best(spellings, {order: partial(date, order) for order in orders}, None, "date", remedy, required)


def are_compact_days(spellings: list[str]) -> bool:
    """Whether the spellings are all like 20240131, which would also pass for numbers."""
    present = (text for text in spellings if not is_missing(text))
    return bool(COMPACT_DAY.fullmatch(next(present, ""))) and all(map(COMPACT_DAY.fullmatch, present))


def as_numbers(spellings: list[str], decimal_mark: str | None, required: bool = False) -> np.ndarray | None:
    parsers = {mark: partial(number, mark) for mark in DECIMAL_MARKS}
    remedy = 'Write the column like 1234.5, or set decimal_mark = "." or "," in a description'
    if (values := _best(spellings, parsers, decimal_mark, "number", remedy, required)) is None:
        _check_one_mark(spellings)
        return None
    if np.isinf(values).any():
        raise Misfit(spellings[np.isinf(values).argmax()], "is infinite. Write a number or leave it empty")
    units = {found[0]: text for text in spellings if (found := UNIT.search(plain(text)))}
    if len(units) > 1:
        first, second, *_ = units
        raise Misfit(units[second], f"is in {second}, but other rows are in {first}. Use one unit")
    return values


def _check_one_mark(spellings: list[str]) -> None:
    """Refuse numbers of which some have a decimal point and others a comma, lest they pass for text."""
    if all(is_number(text) or is_missing(text) for text in spellings):
        point, comma = (
            next((text for text in spellings if is_number(text) and number(mark, text) is None), None)
            for mark in (",", ".")
        )
        if point and comma:
            raise Misfit(
                comma,
                f"has a decimal comma, but {point!r} has a point. Write the column one way, or ignore it",
            )


def as_levels(name: str, spellings: list[str], counts: np.ndarray) -> tuple[Column, np.ndarray]:
    """A category or text. Spellings that differ in case, spacing or a last period take the commonest."""
    tidy = list(map(tidied, spellings))
    keys = [plain(text).casefold().removesuffix(".") for text in tidy]
    commonest = {keys[at]: tidy[at] for at in np.argsort(counts, kind="stable").tolist()}
    levels = sorted(commonest.values())
    code = {level: at for at, level in enumerate(levels)}
    wordy = sum(level.count(" ") for level in levels) >= len(levels)
    free = len(levels) > counts.sum() / 2 and (wordy or len(levels) > _PROBES)
    column = Column(name, "text" if free else "category", tuple(levels))
    return column, np.array([code[commonest[key]] for key in keys], np.float64)


def tidied(text: str) -> str:
    """With plain, single spaces, and accents in one form."""
    return " ".join(unicodedata.normalize("NFC", text).replace("\0", " ").split())


def as_verdicts(spellings: list[str], anomalous: str | None = None, option: str = "") -> np.ndarray:
    """1 for anomalous, 0 for normal, and -1 for unknown.

    Given the `anomalous` value, others are normal. `option` is how the user could give it.
    """
    if anomalous is not None:
        wanted = plain(anomalous).casefold()
        words = [plain(text).casefold() for text in spellings]
        return np.array(
            [1 if word == wanted else -1 if is_missing(word) else 0 for word in words], np.float64
        )
    verdicts = []
    for text in spellings:
        word = plain(text).casefold()
        verdict = -1 if is_missing(word) else _VERDICTS.get(word, number(".", word))
        if verdict not in (-1, 0, 1):
            problem = "is not a verdict. Use 1 for anomalous and 0 for normal, or leave it empty"
            other_way = f". Or name the anomalous value, as in {option}=VALUE" if option else ""
            raise Misfit(text, problem + other_way)
        verdicts.append(verdict)
    return np.array(verdicts, np.float64)


def is_missing(text: str) -> bool:
    return bool(_MISSING.fullmatch(text.strip().casefold()))


def boolean(text: str) -> float | None:
    word = plain(text).casefold()
    value = _BOOLEANS.get(word, number(".", word))
    return value if value in (0, 1) else None


def _as_booleans(spellings: list[str]) -> np.ndarray | None:
    words = [plain(text).casefold() for text in spellings[:_PROBES]]
    if len(words) < len(spellings) or not all(word in _BOOLEANS or is_missing(word) for word in words):
        return None
    return np.array([_BOOLEANS.get(word, math.nan) for word in words], np.float64)


def _best(
    spellings: list[str],
    parsers: Mapping[str, Parser],
    preferred: str | None,
    kind: str,
    remedy: str,
    required: bool,
) -> np.ndarray | None:
    """The values under the parser that reads every spelling, or None if the column is of another kind."""
    present = [at for at, text in enumerate(spellings) if not is_missing(text)]
    probes = [spellings[at] for at in present[:: len(present) // _PROBES + 1]]
    readings = []
    for name, parse in sorted(parsers.items(), key=lambda pair: pair[0] != preferred):
        if required or sum(parse(text) is not None for text in probes) >= _MOSTLY * len(probes):
            readings.append(np.array([parse(spellings[at]) for at in present], np.float64))
            if name == preferred and not np.isnan(readings[-1]).any():
                break
    if not readings:
        return None
    best, *others = sorted(readings, key=lambda reading: np.isnan(reading).sum())
    if np.isnan(best).any():
        like = "" if required else " like the rest"
        problem = f"is not a {kind}{like}. Correct it, leave it empty or ignore the column"
        raise Misfit(spellings[present[np.isnan(best).argmax()]], problem)
    for other in others:
        if not np.isnan(other).any() and (other != best).any():
            problem = f"is ambiguous: it can be read as two {kind}s. {remedy}"
            raise Misfit(spellings[present[(other != best).argmax()]], problem)
    values = np.full(len(spellings), np.nan)
    values[present] = best
    return values
