"""A detector's parameters are annotated fields, with their limits beside their defaults."""

from dataclasses import field, fields
from numbers import Integral, Real
from types import UnionType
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


def setting(default: Any, low: float = 0, high: float = 10**12, choices: tuple[str, ...] = ()) -> Any:
    """A parameter's default and its limits, which include `low` and `high`."""
    return field(default=default, metadata={"low": low, "high": high, "choices": choices})


def check_settings(detector: Any) -> None:
    for parameter in fields(detector):
        name, value = parameter.name, getattr(detector, parameter.name)
        _check_type(name, value, parameter.type)
        if parameter.metadata:
            _check_limits(name, value, **parameter.metadata)


def _check_type(name: str, value: Any, annotation: Any) -> None:
    """Only plain types and their unions are checked."""
    kinds = get_args(annotation) if isinstance(annotation, UnionType) else (annotation,)
    if all(kind in _TYPES for kind in kinds):
        fits = (
            bool in kinds if isinstance(value, bool) else any(isinstance(value, _TYPES[k][0]) for k in kinds)
        )
        if not fits:
            raise OddnodeError(f"{name} is {value!r}. Set it to {' or '.join(_TYPES[k][1] for k in kinds)}.")


def _check_limits(name: str, value: Any, low: float, high: float, choices: tuple[str, ...]) -> None:
    if choices and value not in choices:
        raise unknown(name, value, choices)
    if isinstance(value, int | float | np.number) and not low <= value <= high:
        raise OddnodeError(f"{name} is {value!r}. Set it to a value from {low:,} to {high:,}.")
