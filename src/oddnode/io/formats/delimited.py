"""DuckDB's scan of a delimited file, with nothing left for it to guess."""

from pathlib import Path

from oddnode.io.copies import file_literal
from oddnode.io.database import literal
from oddnode.io.limits import LONGEST_LINE

AS_PYTHON_WRITES = {"new_line": r"\r\n"}  # or DuckDB takes a line end in a quoted cell for the file's kind


def text_cells(path: Path, width: int, **options: str | int) -> str:
    """SQL for the file's cells as text, in columns c0, c1, ... `options` are those of `read_csv`."""
    fixed: dict[str, str | int] = {
        "auto_detect": 0,
        "header": 0,
        "hive_partitioning": 0,
        "compression": "none",
    }
    options = {"quote": '"', "escape": '"', "max_line_size": LONGEST_LINE, **fixed, **options}
    settings = (
        f"{key} = {literal(value) if isinstance(value, str) else value}" for key, value in options.items()
    )
    columns = ", ".join(f"c{at}: 'VARCHAR'" for at in range(width))
    return f"read_csv({file_literal(path)}, {', '.join(settings)}, columns = {{{columns}}})"
