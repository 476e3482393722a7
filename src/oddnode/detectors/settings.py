"""A detector's parameters are annotated fields, with their limits beside their defaults."""

import math
from dataclasses import field, fields
from numbers import Integral, Real
from typing import Any, get_args

import numpy as np

from oddnode.errors import OddnodeError, unknown

_TYPES: dict[Any, tuple[Any, str]] = {
    int: (Integral, "a whole number"),
    float: (Real, "a number"),
    bool: ((bool, np.bool_), "true or false"),
    str: (str, "text"),
    type(None): (type(None), "none"),
}


def setting(default: Any, low: float = 0, high: float = math.inf, choices: tuple[str, ...] = ()) -> Any:
    """A parameter's default and its limits, which include `low` and `high`."""
    return field(default=default, metadata={"low": low, "high": high, "choices": choices})


def check_settings(detector: Any) -> None:
    for parameter in fields(detector):
        name, value, limits = parameter.name, getattr(detector, parameter.name), parameter.metadata
        accepted = [_TYPES[kind] for kind in get_args(parameter.type) or [parameter.type] if kind in _TYPES]
        if accepted and not any(isinstance(value, kind) for kind, _ in accepted):
            raise OddnodeError(f"{name} is {value!r}. Set it to {' or '.join(text for _, text in accepted)}.")
        if not limits or value is None:
            continue
        low, high, choices = limits["low"], limits["high"], limits["choices"]
        if choices and value not in choices:
            raise unknown(name, value, choices)
        if not choices and not (low <= value <= high and value < math.inf):
            span = f"of at least {low:,}" if high == math.inf else f"from {low:,} to {high:,}"
            raise OddnodeError(f"{name} is {value!r}. Set it to a value {span}.")
