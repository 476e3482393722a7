"""What a file may cost before it is refused, and how a library's complaint about one reaches the user."""

import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from oddnode.errors import OddnodeError
from oddnode.memory import require_memory


@contextmanager
def reading(name: object, what: str, remedy: str = "Save or download it again.") -> Iterator[None]:
    """Turn a parser's failure into one line. Parsers raise nearly every type there is on a damaged file."""
    try:
        yield
    except OddnodeError:
        raise
    except Exception as error:
        cause = (str(error).strip() or type(error).__name__).splitlines()[0][:200].rstrip(".")
        raise OddnodeError(f"{name} is cut off, damaged or not a {what} ({cause}). {remedy}") from error


def check_archive(path: Path) -> None:
    with zipfile.ZipFile(path) as archive:
        size = sum(member.file_size for member in archive.infolist())
    require_memory(size, f"Unpacking {path}", "Use a larger machine.")
