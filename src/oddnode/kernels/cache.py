"""Compiled kernels on disk. The cache only saves time, so no fault in it may stop a run or change a result.

A kernel has one file for each signature and kind of machine. The file carries its own stamp and is replaced
whole, so unlike Numba's index it cannot vouch for code that was never written.
"""

import hashlib
import logging
import pickle
import sys
from pathlib import Path
from typing import Any

import llvmlite
import numba
import numpy as np
from numba.core import caching, serialize, sigutils
from numba.core.runtime import rtsys

from oddnode.atomic import atomic_path
from oddnode.errors import OddnodeError
from oddnode.kernels.stamps import file_digest, stamp

_DIGEST = hashlib.sha256().digest_size
_BUILDERS = ("compiler.py", "cache.py")  # the files here that decide how any kernel is compiled and stored


class KernelCache:
    """Takes the place of Numba's cache in a dispatcher. Raises RuntimeError if no folder is writable."""

    warned = False

    def __init__(self, kernel: Any) -> None:
        self.kernel = kernel
        self.format = caching.CompileResultCacheImpl(kernel.py_func)
        self.cache_path = self.format.locator.get_cache_path()

    def load_overload(self, signature: Any, context: Any) -> Any:
        """Numba's own first imports all of its compiler, which is a fifth of a small command's time.

        Cached code needs only the runtime, unless it hashes text or is `parallel`, as no kernel may.
        """
        rtsys.initialize(context)
        try:
            content = self._file(signature, context.codegen()).read_bytes()
        except OSError:
            return None
        checksum, body = content[:_DIGEST], content[_DIGEST:]
        if checksum != hashlib.sha256(body).digest():
            self._warn("is damaged, and is being rebuilt")
            return None
        made_from, _, code = body.partition(b"\n")
        return self.format.rebuild(context, pickle.loads(code)) if made_from == self._stamp() else None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        if not self.format.check_cachable(compiled):
            return
        body = self._stamp() + b"\n" + serialize.dumps(self.format.reduce(compiled))
        try:
            Path(self.cache_path).mkdir(parents=True, exist_ok=True)
            with atomic_path(self._file(signature, compiled.codegen)) as file:
                file.write_bytes(hashlib.sha256(body).digest() + body)
        except (OSError, OddnodeError) as error:
            cause = getattr(error.__cause__ or error, "strerror", error)
            self._warn(f"cannot be written ({cause}), so each run compiles. Set NUMBA_CACHE_DIR to move it")

    def _file(self, signature: Any, codegen: Any) -> Path:
        arguments, _ = sigutils.normalize_signature(signature)
        variant = stamp([arguments, codegen.magic_tuple(), sys.implementation.cache_tag])
        function = self.kernel.py_func
        module = function.__module__.rpartition(".")[2]
        return Path(self.cache_path, f"{module}.{function.__name__}.{variant[:24]}.kernel")

    def _stamp(self) -> bytes:
        libraries = [library.__version__ for library in (numba, llvmlite, np)]
        builders = [file_digest(str(Path(__file__).with_name(name))) for name in _BUILDERS]
        return stamp([self.kernel, libraries, builders, vars(numba.config).get("BOUNDSCHECK")]).encode()

    def _warn(self, fault: str) -> None:
        if not KernelCache.warned:
            KernelCache.warned = True
            logging.getLogger("oddnode").warning(
                "The cache of compiled code in %s %s.", self.cache_path, fault
            )
