"""A digest of all that goes into a kernel's machine code.

Numba builds callees, constants and the fields of named tuples into a kernel, yet its own cache watches only
the kernel's file. Code that outlives a change to any of them is wrong, or crashes.
"""

import hashlib
import inspect
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any, cast

import numpy as np
from numba import types
from numba.extending import is_jitted


def stamp(value: Any) -> str:
    """The same in every run, until `value` or something that it uses changes."""
    return hashlib.sha256("\n".join(_describe(value, set())).encode()).hexdigest()


def _describe(value: Any, seen: set[FunctionType]) -> Iterator[str]:
    name, parts = _name_and_parts(value, seen)
    yield f"{name} of {len(parts)}"
    for part in parts:
        yield from _describe(part, seen)


def _name_and_parts(value: Any, seen: set[FunctionType]) -> tuple[str, list[Any]]:
    if is_jitted(value):
        function: Any = value.py_func
        if function in seen:
            return _full_name(function), []
        seen.add(function)
        return _full_name(function), [function.__code__, function.__defaults__, *_values_used(function)]
    if isinstance(value, CodeType):
        return value.co_code.hex(), [value.co_consts, value.co_names, value.co_varnames]
    if isinstance(value, types.BaseTuple):
        return str(value), [getattr(value, "instance_class", None), *cast(Any, value)]
    if isinstance(value, tuple | list):
        return "tuple", [type(value), *value] if hasattr(value, "_fields") else list(value)
    if isinstance(value, frozenset):
        return "set", sorted(value, key=repr)
    if isinstance(value, np.ndarray):
        return f"{value.dtype} {value.shape} {value.tobytes().hex()}", []
    if isinstance(value, type):
        return _full_name(value), [getattr(value, "_fields", ()), getattr(value, "_field_defaults", None)]
    if isinstance(value, ModuleType):
        return value.__name__, []
    if callable(value) and isinstance(function := inspect.unwrap(value), FunctionType):
        # An intrinsic, which may use anything in its file.
        return f"{function.__qualname__} {file_digest(function.__code__.co_filename)}", []
    return repr(value), []


def _full_name(value: Any) -> str:
    """Cached code finds its functions and classes by these names."""
    return f"{value.__module__}.{value.__qualname__}"


def _values_used(function: FunctionType) -> list[tuple[str, Any]]:
    """Its globals, what it may take from the modules among them, and its closure."""
    names = sorted(_names(function.__code__))
    used = [(name, function.__globals__[name]) for name in names if name in function.__globals__]
    modules = [value for _, value in used if isinstance(value, ModuleType)]
    for module in modules:  # which grows by their submodules
        if module is not np:  # its version stands for it, and it loads some names late
            members = [(name, vars(module)[name]) for name in names if name in vars(module)]
            modules += [one for _, one in members if isinstance(one, ModuleType) and one not in modules]
            used += members
    return used + [("", cell.cell_contents) for cell in function.__closure__ or ()]


def _names(code: CodeType) -> set[str]:
    inner = (_names(constant) for constant in code.co_consts if isinstance(constant, CodeType))
    return set(code.co_names).union(*inner)


@cache
def file_digest(path: str) -> str:
    """Empty for code that has no file."""
    return hashlib.sha256(Path(path).read_bytes()).hexdigest() if Path(path).is_file() else ""
