"""Values in a sentence."""

from datetime import datetime, timedelta
from math import floor, log10
from typing import SupportsFloat, SupportsInt

Value = float | bool | str | None
_LONGEST = 60
LONGEST_NAME = 44  # of a node in a reason, which holds a wallet's address whole
_EPOCH = datetime(1970, 1, 1)
_CALENDAR = (-62_135_596_800, 253_402_300_799)  # the years 1 to 9999, in seconds from the epoch


def spell(value: Value, digits: int = 4) -> str:
    """A value for a sentence. A number keeps `digits` figures, and at least its whole part."""
    if not isinstance(value, float):
        return "-" if value is None else clip(value) if isinstance(value, str) else str(value).lower()
    if value == 0 or not 1e-4 <= abs(value) < 1e15:
        return f"{value + 0:.{digits}g}"
    decimals = max(digits - 1 - floor(log10(abs(value))), 0)
    text = f"{value:{',' if abs(value) >= 10_000 else ''}.{decimals}f}"  # a year takes no comma
    return text.rstrip("0").rstrip(".") if decimals else text


def spell_money(amount: SupportsFloat, currency: str) -> str:
    """An amount by its size, to the cent."""
    size = abs(float(amount))
    figure = f"{size:,.2f}".removesuffix(".00") if 1 <= size < 1e15 else spell(size)
    return f"{figure} {clip(currency)}".rstrip()


def clip(text: str, longest: int = _LONGEST) -> str:
    """Text on one line, cut short if it is long."""
    line = " ".join(text.split())
    return line if len(line) <= longest else line[: longest - 3] + "..."


def counted(count: SupportsInt, noun: str) -> str:
    return f"{int(count):,} {noun}{'' if count == 1 else 's'}"


def on_calendar(seconds: float) -> datetime | None:
    """The moment so many seconds after 1970 began, or None if no calendar has it."""
    return _EPOCH + timedelta(seconds=seconds) if _CALENDAR[0] <= seconds <= _CALENDAR[1] else None
