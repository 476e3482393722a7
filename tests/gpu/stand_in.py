"""A stand-in for a GPU, so that the code for one is tested everywhere.

Its arrays are NumPy's in a wrapper that, like CuPy's, refuses to mix with the host's. Portable kernels run
in their CPU form, and tensors stay on the CPU.
"""

from functools import cache, partial
from types import SimpleNamespace

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from oddnode.devices import Device
from oddnode.kernels import kernel
from oddnode.kernels.matrix import GpuMatrix

launched = {}  # a kernel and its arguments' types -> an example of those arguments


class Array(NDArrayOperatorsMixin):
    def __init__(self, values):
        self.values = np.asarray(values)

    def __array__(self, *args, **kwargs):
        raise TypeError("A GPU's array was used as the host's.")

    def __array_ufunc__(self, ufunc, method, *args, **kwargs):
        assert method == "__call__", f"CuPy has no exact {method}."
        return call(ufunc, *args, **kwargs)

    def __array_function__(self, function, types, args, kwargs):
        return call(function, *args, **kwargs)

    def __getattr__(self, name):
        if name.startswith("__"):
            raise AttributeError(name)
        found = getattr(self.values, name)
        return partial(call, found) if callable(found) else wrap(found)

    def __getitem__(self, key):
        return wrap(self.values[unwrap(key, strict=False)])

    def __setitem__(self, key, value):
        self.values[unwrap(key, strict=False)] = unwrap(value)

    def __len__(self):
        return len(self.values)

    def __bool__(self):
        return bool(self.values)

    def __int__(self):
        return int(self.values)

    def __float__(self):
        return float(self.values)

    def __dlpack__(self, **options):
        return self.values.__dlpack__(**options)

    def __dlpack_device__(self):
        return self.values.__dlpack_device__()

    def get(self):
        return self.values.copy()

    def set(self, values):
        assert (values.shape, values.dtype) == (self.shape, self.dtype)
        self.values[...] = values


def wrap(value):
    if isinstance(value, list | tuple):
        return type(value)(map(wrap, value))
    return Array(value) if isinstance(value, np.ndarray | np.generic) else value


def unwrap(value, strict=True):
    if isinstance(value, list | tuple):
        return type(value)(unwrap(part, strict) for part in value)
    if strict and isinstance(value, np.ndarray):
        raise TypeError("A host's array was used as the GPU's.")
    return value.values if isinstance(value, Array) else value


def call(function, *args, **kwargs):
    return wrap(function(*unwrap(args), **{name: unwrap(value) for name, value in kwargs.items()}))


def launch(function, arguments):
    arguments = unwrap(arguments)
    launched[function, *((np.ndim(value), np.result_type(value)) for value in arguments)] = arguments
    _on_cpu(function)(*arguments)


_on_cpu = cache(kernel)
_MAKERS = ("arange", "array", "ascontiguousarray", "empty", "empty_like", "from_dlpack", "ones", "zeros")
_ARRAYS = SimpleNamespace(ndarray=Array, **{name: partial(call, getattr(np, name)) for name in _MAKERS})
DEVICE = Device(_ARRAYS, GpuMatrix, 2)
