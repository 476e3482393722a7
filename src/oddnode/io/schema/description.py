"""The description of some tables and of their columns' roles, and the TOML file that holds it."""

import json
import os
import tomllib
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from oddnode.atomic import PathLike, atomic_path
from oddnode.errors import OddnodeError, unknown

FORMAT = 2  # format 1 is the same without the newer keys, roles and sections
SUFFIX = ".toml"
KINDS = ("number", "boolean", "date", "category", "text")
MEASURES = ("amount", "rating", "count", "number")
NUMBERS = (*MEASURES, "debit", "credit")
SIGNS = ("reversal", "direction", "ignored", "number")
SQL_TYPES = ("integer", "number", "date", "timestamp", "text")
TIME_UNITS = ("steps", "seconds", "milliseconds", "microseconds", "nanoseconds", "serial", "yyyymmdd")
ROLES = {
    "edges": (
        *("source", "target", "time", "clock", *NUMBERS, "currency", "direction"),
        *("id", "outcome", "type", "category", "label", "link", "ignore"),
    ),
    "nodes": ("id", "label", *KINDS, "link", "ignore"),
}

# The keys of each section, with the type of their value or the values that they may have.
_SHARED_KEYS: dict[str, Any] = {
    "path": str,
    "table": str,
    "encoding": str,
    "header": list,
    "decimal_mark": (".", ","),
    "day_first": bool,
    "time_unit": TIME_UNITS,
    "anomalous": str,
    "sql": str,
    "sql_types": dict,
}
_NODE_KEYS = ("type", "type_column", "name_column", "time_column")
_KEYS: dict[str, dict[str, Any]] = {
    "edges": _SHARED_KEYS
    | {"directed": bool, "sign": SIGNS, "source_type": str, "target_type": str, "columns": dict},
    "nodes": _SHARED_KEYS | dict.fromkeys(_NODE_KEYS, str) | {"columns": dict},
}
_PREFIXES = ("source_prefix", "target_prefix", "prefix")  # inferred each time, and kept for later rows
_OF_RULES = {"rule": "rules", "allow": "allowances"}
_TYPE_WORDS = {str: "text in quotes", bool: "true or false", list: "a list of names", dict: "a section"}


@dataclass(eq=False)
class Entry:
    """One table, and what is known of it. `infer` finds what is None, and fills it in.

    docs/description.md says what each field means.
    """

    source: Any  # a path or a frame
    name: str | None = None  # for a frame, which has none of its own
    table: str | None = None
    encoding: str | None = None
    header: list[str] | None = None
    decimal_mark: str | None = None
    day_first: bool | None = None
    time_unit: str | None = None
    sql: str | None = None
    sql_types: dict[str, str] | None = None
    directed: bool | None = None
    sign: str | None = None
    source_type: str | None = None
    target_type: str | None = None
    type: str | None = None
    type_column: str | None = None
    name_column: str | None = None
    time_column: str | None = None
    anomalous: str | None = None
    columns: dict[str, str] = field(default_factory=dict)  # the role of each
    remarks: dict[str, str] = field(default_factory=dict)  # why a column is ignored
    notes: list[str] = field(default_factory=list)  # on what was inferred
    place: str | None = None  # where it is written, for errors
    source_prefix: str | None = None
    target_prefix: str | None = None
    prefix: str | None = None
    rows: Any = None  # the edges or nodes of a source that is a whole graph, and no table

    @property
    def has_numeric_time(self) -> bool:
        return self.time_unit not in (None, "yyyymmdd")


@dataclass
class Description:
    edges: list[Entry] = field(default_factory=list)
    nodes: list[Entry] = field(default_factory=list)
    rules: list[dict[str, Any]] = field(default_factory=list)
    allowances: list[dict[str, Any]] = field(default_factory=list)

    @property
    def entries(self) -> list[Entry]:
        return [*self.edges, *self.nodes]

    def as_data(self) -> dict[str, Any]:
        """What JSON can hold, in the shape of the file."""
        data: dict[str, Any] = {"format": FORMAT, "rule": self.rules, "allow": self.allowances}
        for section, keys in _KEYS.items():
            data[section] = []
            for entry in getattr(self, section):
                path = entry.source.absolute() if isinstance(entry.source, Path) else None
                known = vars(entry) | {"path": path}
                data[section].append(
                    {key: known[key] for key in (*keys, *_PREFIXES) if known[key] is not None}
                )
        return json.loads(json.dumps(data, default=str))

    @classmethod
    def from_data(cls, data: dict[str, Any]) -> "Description":
        def entry(path: str | None = None, **keys: Any) -> Entry:
            return Entry(path and Path(path), **keys)

        edges, nodes = ([entry(**keys) for keys in data.get(section, ())] for section in _KEYS)
        return cls(edges, nodes, data.get("rule", []), data.get("allow", []))


def is_description(source: Any) -> bool:
    return isinstance(source, str | os.PathLike) and Path(source).suffix.lower() == SUFFIX


def description_of(path: PathLike) -> dict[str, Any]:
    """The description in a file as plain data, without a look at its tables."""
    return read_description(Path(path)).as_data()


def read_description(path: Path) -> Description:
    """The description in a file, whose paths are relative to it."""
    try:
        document = tomllib.loads(path.read_text("utf-8-sig"))
    except OSError as error:
        raise OddnodeError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    except UnicodeError as error:
        raise OddnodeError(f"{path} is not in UTF-8, as TOML must be. Save it as UTF-8.") from error
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise OddnodeError(f"{path} is not valid TOML: {error}. Correct it.") from error
    if (found := document.pop("format", FORMAT)) not in range(1, FORMAT + 1):
        remedy = "Upgrade it" if isinstance(found, int) and found > FORMAT else f"Write format = {FORMAT}"
        raise OddnodeError(f"{path} has format {found!r}, and this oddnode reads up to {FORMAT}. {remedy}.")
    description = Description()
    for section, tables in document.items():
        if section not in _KEYS | _OF_RULES:
            raise unknown(f"section of {path}:", section, _KEYS | _OF_RULES)
        if not isinstance(tables, list) or not all(isinstance(keys, dict) for keys in tables):
            raise OddnodeError(f"In {path}, {section} is no list of tables. Start each with [[{section}]].")
        if section in _OF_RULES:
            setattr(description, _OF_RULES[section], tables)
            continue
        for number, keys in enumerate(tables, 1):
            _check_keys(keys, section, place := f"{path}, [[{section}]] number {number}")
            getattr(description, section).append(Entry(path.parent / keys.pop("path"), place=place, **keys))
    if description == Description():
        raise OddnodeError(f"{path} lists no tables. Write one with oddnode describe.")
    return description


def write_description(path: PathLike, description: Description) -> None:
    folder = Path(path).absolute().parent
    lines = ["# How oddnode reads these tables. Correct what is wrong, then give this file as the graph."]
    lines += [f"# Roles in [{section}.columns]: {', '.join(roles)}." for section, roles in ROLES.items()]
    lines += [_line("format", FORMAT)]
    for section, entries in (("edges", description.edges), ("nodes", description.nodes)):
        for entry in entries:
            lines += _entry_lines(entry, section, folder)
    for section, attribute in _OF_RULES.items():
        for keys in getattr(description, attribute):
            lines += ["", f"[[{section}]]", *(_line(key, value) for key, value in keys.items())]
    with atomic_path(path) as scratch:
        scratch.write_text("\n".join(lines) + "\n", "utf-8")


def _check_keys(keys: dict[str, Any], section: str, place: str) -> None:
    if "path" not in keys:
        raise OddnodeError(f'In {place}: there is no path. Add a line such as path = "payments.csv".')
    for key, value in keys.items():
        if (allowed := _KEYS[section].get(key)) is None:
            raise unknown(f"key in {place}:", key, _KEYS[section])
        if isinstance(allowed, tuple):
            if value not in allowed:
                raise unknown(f"{key} in {place}:", value, allowed)
        elif not isinstance(value, allowed) or (allowed is list and set(map(type, value)) != {str}):
            raise OddnodeError(f"In {place}: {key} is {value!r}. Make it {_TYPE_WORDS[allowed]}.")
    for column, role in keys.get("columns", {}).items():
        if role not in ROLES[section]:
            raise unknown(f"role of {column!r} in {place}:", role, ROLES[section])
    for column, kind in keys.get("sql_types", {}).items():
        if kind not in SQL_TYPES:
            raise unknown(f"type of {column!r} in {place}:", kind, SQL_TYPES)


def _entry_lines(entry: Entry, section: str, folder: Path) -> Iterator[str]:
    yield from ("", f"[[{section}]]", _line("path", _relative(Path(entry.source), folder)))
    for key in _KEYS[section]:
        if key not in ("path", "columns") and getattr(entry, key) is not None:
            yield _line(key, getattr(entry, key))
    yield from ("", f"[{section}.columns]")
    for column, role in entry.columns.items():
        remark = entry.remarks.get(column)
        yield _line(column, role) + (f"  # {remark}" if remark else "")


def _relative(path: Path, folder: Path) -> str:
    """The path as seen from the folder. Links among folders are followed, since ".." follows them too."""
    real = path.parent.resolve() / path.name
    try:
        return Path(os.path.relpath(real, folder.resolve())).as_posix()
    except ValueError:  # on another drive
        return real.as_posix()


def _line(key: str, value: Any) -> str:
    import tomli_w

    if isinstance(value, dict):
        return f"{key} = {{ {', '.join(_line(*pair) for pair in value.items())} }}"
    return tomli_w.dumps({key: value}).rstrip()
