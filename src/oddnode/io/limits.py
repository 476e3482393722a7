"""What a file may cost before it is refused, and how a parser's complaint about one reaches the user."""

import errno
import os
import tempfile
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from oddnode.errors import OddnodeError
from oddnode.memory import format_bytes, is_out_of_memory, more_memory, require_memory

LONGEST_LINE = 2_000_000
MOST_COLUMNS = 100_000
MOST_ROWS = 2**31 - 1
MOST_SHEET_CELLS = 100_000_000
DEEPEST = 100
FREELY_UNPACKED = 250_000_000  # bytes; past this, the next limit holds
MOST_EXPANSION = 200
_DISK_FULL = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


@contextmanager
def reading(name: object, what: str, remedy: str = "Save or download it again.") -> Iterator[None]:
    """Turn a parser's failure into one line. Parsers raise nearly every type there is on a damaged file."""
    try:
        yield
    except OddnodeError:
        raise
    except Exception as error:
        pass_on_interrupt(error)
        if is_out_of_memory(error):
            raise OddnodeError(f"{name} does not fit in memory. {more_memory()}") from error
        if any(os.strerror(code) in str(error) for code in _DISK_FULL):
            raise OddnodeError(
                f"Reading {name} needs more room in the temporary folder {tempfile.gettempdir()}. "
                "Free some, or set TMPDIR to a larger one."
            ) from error
        if isinstance(error, PermissionError):
            raise OddnodeError(f"Cannot read {name}: {error.strerror}. Check its rights.") from error
        cause = (str(error).strip() or type(error).__name__).splitlines()[0][:200].rstrip(".")
        raise OddnodeError(f"{name} is cut off, damaged or not a {what} ({cause}). {remedy}") from error


def pass_on_interrupt(error: Exception) -> None:
    """DuckDB turns Ctrl-C into a RuntimeError."""
    if isinstance(error, RuntimeError) and "Query interrupted" in str(error):
        raise KeyboardInterrupt from error


def check_rows(name: str, n_rows: int, bytes_per_row: float = 0) -> None:
    if n_rows > MOST_ROWS:
        raise OddnodeError(f"{name} has {n_rows:,} rows, and the limit is {MOST_ROWS:,}. Split it.")
    require_memory(n_rows * bytes_per_row, f"Reading {name}", "Use a larger machine, or ignore some columns.")


def check_columns(name: str, width: int) -> None:
    if width > MOST_COLUMNS:
        raise OddnodeError(
            f"{name} has {width:,} columns, and the limit is {MOST_COLUMNS:,}. Save it as .npz."
        )


def check_unpacked(name: str, packed_size: int, size: int) -> None:
    if size > max(FREELY_UNPACKED, MOST_EXPANSION * packed_size):
        raise OddnodeError(
            f"{name} unpacks to over {format_bytes(FREELY_UNPACKED)} and {MOST_EXPANSION} times its size, "
            "which is the limit. If you trust it, unpack it yourself or save it as CSV."
        )


def check_archive(path: Path) -> int:
    """The size of a zip file's contents, if they fit in memory. Reading stops at the declared size."""
    with zipfile.ZipFile(path) as archive:
        size = sum(member.file_size for member in archive.infolist())
    require_memory(size, f"Unpacking {path}", "Use a larger machine.")
    return size


def check_depth(name: object, depth: int) -> None:
    if depth > DEEPEST:
        raise OddnodeError(f"{name} is nested more than {DEEPEST} deep, which is the limit. Export it flat.")
