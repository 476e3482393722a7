"""Compiling kernels with less work than Numba would do, since that is most of a first run.

Numba makes a finished program of every function that a kernel calls, down to `np.zeros`, and then optimises
them all again inside the kernel. Here a callee is only translated, and machine code is made only for the
kernel that Python calls. This leans on Numba's inner classes: hence the bound on its version.
"""

import logging
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from types import SimpleNamespace
from typing import Any

from numba import types
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.core.registry import CPUDispatcher

from oddnode.kernels.cache import KernelCache
from oddnode.memory import no_collections
from oddnode.progress import before_compiling

_OPTIONS = {
    "nopython": True,
    "nogil": True,
    # Sums may be reordered, which lets them use vector instructions. NaN and infinity keep their meaning.
    "fastmath": {"reassoc", "contract", "nsz"},
    "error_model": "numpy",
    "no_cfunc_wrapper": True,
}
# A call that is not inlined counts references to each array that it passes, which can triple a loop's time.
_AS_CALLEE = {"no_cpython_wrapper": True, "forceinline": True}


class Kernel(CPUDispatcher):
    """A function as Python calls it. Other kernels get its `_Callee`. Unpickling passes the last two."""

    def __init__(self, py_func: Any, locals: Any = None, targetoptions: Any = None) -> None:
        super().__init__(py_func, {}, _OPTIONS, _KernelCompiler)
        self.callee = _Callee(py_func, {}, _OPTIONS | _AS_CALLEE)
        with suppress(RuntimeError):  # no folder is writable
            self._cache = KernelCache(self)  # where cache=True puts Numba's own

    @property
    def _numba_type_(self) -> Any:
        return types.Dispatcher(self if self.is_compiling else self.callee)  # it may call itself


class _Callee(CPUDispatcher):
    def get_call_template(self, args: Any, kws: Any) -> Any:
        """Numba would compile it again for each constant number that it is given."""
        constants = types.IntegerLiteral, types.BooleanLiteral
        return super().get_call_template(
            tuple(types.unliteral(kind) if isinstance(kind, constants) else kind for kind in args), kws
        )


class _KernelCompiler(Compiler):
    def compile_extra(self, function: Any) -> Any:
        _announce()
        for listener in before_compiling:
            listener()
        with _callees_unfinished(self.state.targetctx.codegen()), no_collections():
            return super().compile_extra(function)


@cache
def _announce() -> None:
    logging.getLogger("oddnode").info("Compiling for this machine. That takes some seconds, once.")


@contextmanager
def _callees_unfinished(codegen: Any) -> Iterator[None]:
    """Numba's lock is held meanwhile, so no one else's code is compiled this way."""
    before, codegen._library_class = codegen._library_class, _Code
    try:
        yield
    finally:
        codegen._library_class = before


class _Code(JITCodeLibrary):
    """One function's LLVM code. Without a wrapper for Python it is only linked into others, and never run."""

    is_translated = is_wrapped = False  # code from a cache is neither

    @property
    def is_callee(self) -> bool:
        return self.is_translated and not self.is_wrapped

    def add_ir_module(self, module: Any) -> None:
        self.is_translated = True
        if module.name == "wrapper":  # it runs once for each call, and is not worth optimising
            self.is_wrapped = True
            for function in module.functions:
                if not function.is_declaration:
                    function.attributes.add("noinline")
                    function.attributes.add("optnone")
        super().add_ir_module(module)

    def _optimize_functions(self, module: Any) -> None:
        if self.is_wrapped:
            module.data_layout = self._codegen._data_layout
        else:
            super()._optimize_functions(module)  # without this first round, sums are not vectorised

    def _optimize_final_module(self) -> None:
        if not self.is_callee:
            super()._optimize_final_module()

    def _finalize_final_module(self) -> None:
        if self.is_callee:
            self._finalized = True
        else:
            super()._finalize_final_module()

    @property
    def codegen(self) -> Any:
        """A callee has no machine code to tell where its Python constants are."""
        return SimpleNamespace(set_env=lambda *_: None) if self.is_callee else self._codegen
