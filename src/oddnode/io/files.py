"""From a path to bytes that a parser can read: checked, unpacked and in UTF-8."""

import codecs
import gzip
import os
from pathlib import Path
from typing import Any

from oddnode.errors import OddnodeError
from oddnode.io.database import Database, scratch_file
from oddnode.io.limits import check_unpacked
from oddnode.memory import require_memory

_BLOCK = 1 << 22


def checked(source: Any) -> Any:
    """The path of an existing file or folder that can be read. What is not a path passes through."""
    if not isinstance(source, str | os.PathLike):
        return source
    path = Path(source)
    try:
        if path.is_dir():
            return path
        if path.exists() and not path.is_file():
            raise OddnodeError(f"{path} is a pipe or a device. Save the data as a file first.")
        with path.open("rb") as file:
            if not file.read(1):
                raise OddnodeError(f"{path} is empty. Export it again.")
    except FileNotFoundError as error:
        raise OddnodeError(f"There is no file {path}. Check the path.") from error
    except OSError as error:
        raise OddnodeError(f"Cannot read {path}: {error.strerror}. Check the path and its rights.") from error
    return path


def form(path: Path) -> str:
    """The suffix that names the format, before any .gz."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


def unpacked(path: Path, db: Database) -> Path:
    if path.suffix.lower() != ".gz":
        return path
    copy = scratch_file(db)
    with gzip.open(path) as packed, copy.open("wb") as file:
        while block := packed.read(_BLOCK):
            file.write(block)
            check_unpacked(path, file.tell())
    return copy


def as_utf8(path: Path, name: Path, db: Database) -> Path:
    if _is_utf8(path):
        return path
    from charset_normalizer import from_path

    require_memory(6 * path.stat().st_size, f"Converting {name} to UTF-8", "Save it as UTF-8.")
    if not (matches := from_path(path)):
        raise OddnodeError(f"{name} is not text in a known encoding. Save it as UTF-8 CSV, Parquet or .xlsx.")
    # Windows code pages often tie, and the Western one is by far the commonest.
    best = min(matches, key=lambda m: (m.chaos, -m.coherence, "cp1252" not in m.could_be_from_charset))
    (copy := scratch_file(db)).write_bytes(str(best).encode())
    return copy


def _is_utf8(path: Path) -> bool:
    decoder = codecs.getincrementaldecoder("utf-8")()
    with path.open("rb") as file:
        if file.read(8).count(0) > 2:  # UTF-16 without its mark
            return False
        file.seek(0)
        try:
            while block := file.read(_BLOCK):
                decoder.decode(block)
            decoder.decode(b"", final=True)
        except UnicodeDecodeError:
            return False
    return True
