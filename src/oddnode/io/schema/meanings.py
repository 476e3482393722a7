"""What one cell of a category, an outcome or a direction means. No other row plays a part."""

import re

from oddnode.graph.events import FAILED, REVERSAL
from oddnode.io.schema import names
from oddnode.io.schema.values import NULL_MARKERS, Misfit, boolean, is_missing, tidied

_FAILED = re.compile(
    r"declin|fail|reject|den(y|ied)|cancel|error|block|refus|insufficient|invalid|expired|timed? ?out"
    r"|unsuccess|unauthori|incomplete|\bnot\b|\bvoid|\bdrop|abort"
)
_REVERSED = re.compile(r"revers|revert|refund|\breturned")
_SUCCEEDED = re.compile(
    r"succe|complet|approv|accept|settled|posted|booked|\bpaid|allow|authori|captured|^ok$"
)
_CREDITS = {
    **dict.fromkeys(["d", "dr", "db", "debit", "dbit", "out", "outgoing", "withdrawal", "s", "soll"], False),
    **dict.fromkeys(["c", "cr", "credit", "crdt", "in", "incoming", "deposit", "h", "haben"], True),
}


def level(text: str) -> str:
    """A category's value, or "" for none. A frame that has a gap writes 443 as 443.0."""
    text = tidied(text)
    if text in (*NULL_MARKERS, "-"):
        return ""
    return text[:-2] if text.endswith(".0") and text[:-2].isdecimal() else text


def outcome_mark(column: str, text: str) -> int:
    """FAILED, REVERSAL or 0. Yes and no answer the column's name, as in `success` and `declined`."""
    if (answer := boolean(text)) is not None:
        return FAILED if answer == bool(_FAILED.search(_words(column))) else 0
    if text.strip().isdecimal():
        raise Misfit(text, "is a code, and no outcome in words. Make the column a category, or use sql")
    words = _words(text)
    return FAILED if _FAILED.search(words) else REVERSAL if _REVERSED.search(words) else 0


def are_outcomes(column: str, texts: list[str]) -> bool:
    """Whether the column is named for an outcome, and some of its values are plainly one."""
    name, texts = _words(column), [text for text in texts if not is_missing(text)]
    if texts and all(boolean(text) is not None for text in texts):
        return len(name.removeprefix("is ").split()) < 3 and bool(
            _FAILED.search(name) or _SUCCEEDED.search(name)
        )
    if not names.is_outcome(column) or any(text.strip().isdecimal() for text in texts):
        return False
    return any(words.search(_words(text)) for text in texts for words in (_FAILED, _SUCCEEDED))


def is_credit(text: str) -> bool:
    """Whether a ledger's flag says that the money comes in."""
    if (credit := _CREDITS.get(names.key(text))) is None:
        raise Misfit(text, "is neither a debit nor a credit. Write DR or CR, or translate it with sql")
    return credit


def are_directions(texts: list[str]) -> bool:
    return bool(texts) and all(names.key(text) in _CREDITS for text in texts)


def _words(text: str) -> str:
    return " ".join(names.words(text))
