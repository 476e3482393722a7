"""What one cell of a category, an outcome or a direction means. No other row plays a part."""

import re

from oddnode.graph.events import FAILED, REVERSAL
from oddnode.io.schema import names
from oddnode.io.schema.spellings import number, plain
from oddnode.io.schema.values import NULL_MARKERS, Misfit, boolean, is_missing, tidied

_SUCCEEDED = re.compile(
    r"succe|complet|approv|accept|settled|posted|booked|\bpaid|allow|authori|captured|\bok$"
)
_FAILED = re.compile(
    r"declin|fail|reject|den(y|ied)|cancel|error|\bblock(ed)?\b|refus|insufficient|\bnsf\b|invalid|expired"
    r"|timed? ?out|unsuccess|unauthori|unpaid|incomplete|\bvoid|^drop(ped)?$|abort"
    rf"|\bnot (hono|permit|sufficient|enough|found|{_SUCCEEDED.pattern})"
)
_REVERSED = re.compile(r"revers|revert|refund|\breturned|^return$")
_ALL_WELL = re.compile(r"no .*|ok|succe.*|0+")
_REFUSALS = ("declined", "failed", "refused", "rejected", "denied", "cancelled", "canceled", "voided")
_DEBITS = (
    "d",
    "dr",
    "db",
    "debit",
    "dbit",
    "out",
    "outgoing",
    "outbound",
    "sent",
    "withdrawal",
    "s",
    "soll",
    "af",
    "-",
)
_CREDITS = (
    "c",
    "cr",
    "credit",
    "crdt",
    "in",
    "incoming",
    "inbound",
    "received",
    "deposit",
    "h",
    "haben",
    "bij",
    "+",
)


def level(text: str) -> str:
    """A category's value, or "" for none. A frame that has a gap writes 443 as 443.0."""
    text = tidied(text)
    if text in (*NULL_MARKERS, "-"):
        return ""
    return text[:-2] if text.endswith(".0") and text[:-2].isdecimal() else text


def outcome_mark(column: str, text: str) -> int:
    """FAILED, REVERSAL or 0. Yes and no answer the column's name, as in `success` and `declined`."""
    if names.is_return_code(column):
        return FAILED * (number(".", text) != 0 and not is_missing(text))
    if (answer := boolean(text)) is not None:
        named = _mark_of(column)
        return named * int(answer) if named else FAILED * int(not answer)
    if names.is_error(column):  # which is blank where all went well
        return FAILED * (
            _mark_of(text) == FAILED or not (is_missing(text) or _ALL_WELL.fullmatch(_words(text)))
        )
    if text.strip().isdecimal():
        raise Misfit(text, "is a code, and no outcome in words. Make the column a category, or use sql")
    return _mark_of(text)


def type_mark(column: str, text: str) -> int:
    """The same for a row's type, where a "failed payment fee" has not failed itself."""
    return FAILED if _words(text) in _REFUSALS else _mark_of(text) & REVERSAL


MARKS = {"outcome": outcome_mark, "type": type_mark}  # by role


def plain_outcomes(column: str, texts: list[str]) -> list[bool]:
    """Which of a column's values show that it holds the event's own outcome. Its name must say so too."""
    if names.is_of_another_thing(column):
        return [False] * len(texts)
    if names.is_return_code(column):
        return [number(".", text) == 0 for text in texts]
    if names.is_error(column):
        return [not is_missing(text) for text in texts]
    if all(is_missing(text) or boolean(text) is not None for text in texts):
        return [_is_outcome("".join(names.words(column)[-1:]))] * len(texts)
    return [names.is_outcome(column) and _is_outcome(text) for text in texts]


def side_of(column: str, text: str) -> str | None:
    """Whether a ledger's flag says "debit" or "credit"."""
    if (asked := names.side_asked(column)) and (answer := boolean(text)) is not None:
        return "credit" if bool(answer) == (asked == "credit") else "debit"
    word = names.key(plain(text)) or plain(text)
    return "debit" if word in _DEBITS else "credit" if word in _CREDITS else None


def is_credit(column: str, text: str) -> bool:
    if (side := side_of(column, text)) is None:
        raise Misfit(text, "is neither a debit nor a credit. Write DR or CR, use sql, or ignore the column")
    return side == "credit"


def _mark_of(text: str) -> int:
    words = _words(text)
    if words.startswith("no "):  # as in "no error"
        return 0
    return FAILED if _FAILED.search(words) else REVERSAL if _REVERSED.search(words) else 0


def _is_outcome(text: str) -> bool:
    return bool(_mark_of(text) or _SUCCEEDED.search(_words(text)))


def _words(text: str) -> str:
    return " ".join(names.words(plain(text)))
