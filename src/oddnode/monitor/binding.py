"""Whether a model belongs with a state, and with a description or a batch."""

import re
from typing import Any

import numpy as np

from oddnode.detectors.auto import Auto
from oddnode.errors import OddnodeError
from oddnode.graph.column import name_key
from oddnode.kernels.keys import keys_of
from oddnode.monitor.rows import UNREAD, BadBatch, Rows
from oddnode.monitor.seen import stop_keying
from oddnode.monitor.state import State

_NUMBERED = re.compile(r"(|.* )0*([0-9]+)")  # after its type, if it has one in front
_WIDTHS = range(1, 35)  # up to the longest IBAN
_PROBED, _FEWEST_PROBED = 20, 4
_ROLE_OF_OPTION = {
    **{f"{role}_column": role for role in ("source", "target", "time", "amount", "currency", "id")},
    **{key: key for key in ("type_column", "name_column", "encoding", "ignore")},
    "event_id_column": "id",
    "link_on": "link",
}


def bind(state: State, model: Auto, layout: str) -> bool:
    """Go on with this model, if it is of the same log. Returns whether the summaries must be remade.

    A refit names the same columns as the ends, and some of its busiest nodes are in the state.
    """
    facts, tables = state.facts, _edge_columns(model.description_)
    ends = [
        [name_key(name) for name in sorted(roles) if roles[name] in ("source", "target")] for roles in tables
    ]
    read = {name for roles in tables for name, role in roles.items() if role not in UNREAD}
    busiest = np.asarray(model.landmarks_, np.uint64)
    landmarks = busiest.view(np.int64).tolist()
    if facts.n_events:
        has_other_ends = bool(ends and facts.ends) and not any(pair in facts.ends for pair in ends)
        has_other_nodes = set(landmarks).isdisjoint(facts.landmarks) and not state.knows_any(busiest)
        if has_other_ends or has_other_nodes:
            raise OddnodeError(
                f"{state.name} belongs to a model of another log, with other "
                f"{'columns' if has_other_ends else 'nodes'}. Give that model, or a new state."
            )
        if tables and (unread := set(facts.keyed) - read):
            stop_keying(state, unread)
    else:
        facts.day, facts.keyed = model.day, sorted(read)
    is_stale = bool(facts.n_events) and layout != facts.layout
    facts.ends, facts.landmarks, facts.layout = ends, landmarks, layout
    return is_stale


def check_ids(state: State, rows: Rows) -> None:
    """Refuse a batch whose numbered nodes are mostly known ones with other leading zeros.

    A spreadsheet strips them, and every node would start a new life without its habits.
    """
    some = rows.nodes[:: len(rows.nodes) // _PROBED + 1]
    numbered = [match for match in map(_NUMBERED.fullmatch, some) if match]
    if len(numbered) < _FEWEST_PROBED or not state.facts.n_events:
        return
    unknown = [match for match in numbered if not state.knows_any(keys_of([match[0]]))]
    respelt = [
        match[0]
        for match in unknown
        if state.knows_any(keys_of(match[1] + match[2].zfill(width) for width in _WIDTHS))
    ]
    if 2 * len(respelt) > len(numbered):
        raise BadBatch(
            f"Ids such as {respelt[0]!r} were seen before with other leading zeros. Export them as they were."
        )


def described(model: Auto, given: dict[str, Any] | None) -> dict[str, Any] | None:
    """The model's way to read edges, with the rules, allowances and node tables of the given description."""
    own = model.description_
    if not given or own is None:
        return own
    for entry in given.get("edges", ()):
        if not any(_agrees(entry, fitted) for fitted in own["edges"]):
            raise OddnodeError(
                f"The description reads {entry['path']} otherwise than the model did. Fit the model again."
            )
    tables, fitted_tables = given.get("nodes", []), own.get("nodes", [])
    if len(tables) == len(fitted_tables):
        tables = [
            fitted | entry | {"columns": fitted.get("columns", {}) | entry.get("columns", {})}
            for fitted, entry in zip(fitted_tables, tables, strict=True)
        ]
    return own | {
        "nodes": tables or fitted_tables,
        "rule": given.get("rule", []),
        "allow": given.get("allow", []),
    }


def _agrees(entry: dict[str, Any], fitted: dict[str, Any]) -> bool:
    roles = {name_key(name): role for name, role in fitted.get("columns", {}).items()}
    stated = {name_key(name): role for name, role in entry.get("columns", {}).items() if role not in UNREAD}
    return entry.get("sql") == fitted.get("sql") and stated.items() <= roles.items()


def _edge_columns(description: dict[str, Any] | None) -> list[dict[str, str]]:
    return [entry.get("columns", {}) for entry in (description or {}).get("edges", ())]


def check_options(model: Any, options: dict[str, Any]) -> None:
    """Rows are read as the model's were, so an option may repeat what the model says, but not change it."""
    description = getattr(model, "description_", None) or {}
    entries = [*description.get("edges", ()), *description.get("nodes", ())]
    stated = {(name_key(name), role) for entry in entries for name, role in entry.get("columns", {}).items()}
    stated |= {(name_key(str(value)), key) for entry in entries for key, value in entry.items()}
    for option, role in _ROLE_OF_OPTION.items():
        given = options.get(option) or ()
        for name in [given] if isinstance(given, str) else given:
            if (name_key(name), role) not in stated:
                flag = f"--{option.replace('_', '-')} {name}"
                raise OddnodeError(f"The model was not fitted with {flag}. Leave that out, or fit it again.")
