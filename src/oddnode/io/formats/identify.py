"""Which format a file has, by its first bytes or else by its suffix."""

import re
from pathlib import Path

from oddnode.errors import OddnodeError
from oddnode.io.formats.files import File, form

_HEAD = 4096
_READ = ("text", "Parquet", "JSON", "Zeek", "Excel", "SQLite", "DuckDB")
_BINARY_STARTS = {
    rb"PAR1": "Parquet",
    rb"SQLite format 3\0": "SQLite",
    rb".{8}DUCK": "DuckDB",
    rb"PK\x03\x04.*(\[Content_Types\]|xl/|docProps/)": "Excel",
    rb"ARROW1|FEA1": "a Feather (Arrow) file",
    rb"\x89HDF": "an HDF5 file",
    rb"Obj\x01": "an Avro file",
    rb"\x80[\x02-\x05]": "a pickle",
}
_TEXT_STARTS = {
    rb"#separator \\x09": "Zeek",
    rb'(\xef\xbb\xbf)?\s*(\[\s*)?\{\s*"[^"]*"\s*:': "JSON",
    rb"%%MatrixMarket": "a whole graph in Matrix Market format (.mtx)",
    rb"(?i)(%[^\n]*\n)*\*(vertices|network)\s": "a whole graph in Pajek's format (.net)",
    rb"(\xef\xbb\xbf)?<(\?xml|!DOCTYPE)\s": "an XML or HTML file",
    rb"%PDF-": "a PDF file",
}
_SUFFIXES = {
    "parquet pq": "Parquet",
    "jsonl ndjson json": "JSON",
    "xlsx xlsm": "Excel",
    "sqlite sqlite3": "SQLite",
    "duckdb": "DuckDB",
    "feather arrow arrows ipc": "a Feather (Arrow) file",
    "xls xlsb": "a binary Excel workbook",
    "ods": "an OpenDocument spreadsheet",
    "zip tar tgz 7z rar": "an archive",
    "bz2 xz zst lz4": "compressed by another method than gzip",
    "pkl pickle pt": "a pickle",
    "h5 hdf5": "an HDF5 file",
    "orc": "an ORC file",
    "dta sav sas7bdat rds rdata": "a file of a statistics package",
    "mdb accdb": "an Access database",
    "xml html": "an XML or HTML file",
    "dot gv": "a Graphviz file",
    "npy": "a NumPy array",
    "npz mat mtx graphml gexf gml adjlist": "a whole graph",
}
_BY_SUFFIX = {f".{suffix}": kind for suffixes, kind in _SUFFIXES.items() for suffix in suffixes.split()}


def identify(file: File) -> str:
    """The name of a format that holds tables. Any other is refused by its name."""
    head = file.head(_HEAD)
    starts = _BINARY_STARTS | _TEXT_STARTS if b"\0" in head else _TEXT_STARTS
    by_start = next((kind for start, kind in starts.items() if re.match(start, head, re.DOTALL)), None)
    by_suffix = _BY_SUFFIX.get(form(Path(file.name)), "text")
    kind = by_start if by_start and by_suffix in _READ else by_suffix
    if kind == "text" and bytes(8) in head:  # more zeros in a row than any encoding gives
        raise OddnodeError(f"{file.name} is damaged, or in a binary format that is not read. Restore a copy.")
    if kind not in _READ:
        raise OddnodeError(f"{file.name} is {kind}, and is not read as a table. Save it as CSV or Parquet.")
    return kind
