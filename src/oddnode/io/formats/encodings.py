"""Text to UTF-8. An encoding is declared by the file or stated by the user, and never guessed."""

import codecs
import shutil

from oddnode.errors import OddnodeError
from oddnode.io.copies import scratch_file
from oddnode.io.database import Database
from oddnode.io.formats.files import File

_BLOCK = 1 << 16  # small enough to stay in the cache
_BY_MARK = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
_REMEDY = (
    "Name its encoding with --encoding, such as cp1252 (Western European), cp1250 (Central European), "
    "cp1251 (Cyrillic), cp932 (Japanese), gbk (Chinese) or utf-16-le, or save it as UTF-8."
)


def as_utf8(db: Database, file: File, encoding: str | None) -> File:
    """The file, or a copy of it in UTF-8.

    `encoding` is for a file that is not valid UTF-8, so that tables in both can be read in one run.
    """
    if encoding:
        known_encoding(encoding)
    head = file.head(100)
    encoding = next((name for mark, name in _BY_MARK.items() if head.startswith(mark)), encoding)
    has_zeros = head.count(b"\0") > 2  # as UTF-16 has
    if not has_zeros and _is_utf8(file):
        return file
    if encoding is None and has_zeros:
        raise OddnodeError(f"{file.name} is not text in UTF-8. If it is a text table at all: {_REMEDY}")
    copy, encoding = scratch_file(db), encoding or "utf-8"
    try:
        with (
            file.path.open(encoding=encoding, newline="") as text,
            copy.open("w", encoding="utf-8", newline="") as recoded,
        ):
            shutil.copyfileobj(text, recoded, _BLOCK)
    except UnicodeError as error:
        raise OddnodeError(
            f"{file.name} is not text in {encoding}{_place(file, encoding)}. {_REMEDY}"
        ) from error
    return File(copy, file.name)


def known_encoding(encoding: str) -> str:
    try:
        "a".encode(encoding)
    except (LookupError, ValueError) as error:
        raise OddnodeError(f"Unknown encoding {encoding!r}. {_REMEDY}") from error
    return encoding


def _is_utf8(file: File) -> bool:
    decoder = codecs.getincrementaldecoder("utf-8")()
    try:
        with file.path.open("rb") as stream:
            while block := stream.read(_BLOCK):
                decoder.decode(block)
        decoder.decode(b"", final=True)
    except UnicodeDecodeError:
        return False
    return True


def _place(file: File, encoding: str) -> str:
    """The first row that does not decode, and its text around the fault."""
    try:
        with file.path.open(encoding=encoding, errors="replace") as text:
            for row, line in enumerate(iter(lambda: text.readline(_BLOCK), ""), 1):
                if (at := line.find("\N{REPLACEMENT CHARACTER}")) >= 0:
                    return f": row {row} has {line[max(at - 15, 0) : at + 15].strip()!r}"
    except UnicodeError:  # UTF-16 without its byte-order mark
        pass
    return ""
