"""What the decorators of `jit.py` ask of Numba, and the cache that keeps the machine code.

This is the only file that uses Numba's private names. pyproject.toml bounds Numba's version to
the releases that it has been tested with.
"""

import logging
import os
import pickle
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache, wraps
from pathlib import Path
from typing import Any

import numba
import xxhash
from numba.core.caching import CompileResultCacheImpl, NullCache
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import cpu_target
from numba.core.runtime import rtsys
from numba.core.serialize import dumps
from numba.extending import intrinsic, overload, register_jitable

from ngramkit.engine.compiling import llvm_code

_CHECKSUM_BYTES = 8
# Both name every option that a function would otherwise inherit from the first one to call it.
_KERNEL = {"nogil": True, "forceinline": False, "_nrt": True}
_HELPER = {"no_cpython_wrapper": True, "forceinline": True, "_nrt": False}
_SHARED = {"error_model": "numpy", "no_cfunc_wrapper": True}

LOCK = global_compiler_lock


def kernel(function: Callable[..., Any]) -> Any:
    dispatcher = numba.njit(**_SHARED, **_KERNEL)(function)
    with suppress(RuntimeError):  # No folder is writable.
        dispatcher._cache = _KernelCache(function)
    return dispatcher


def helper(function: Callable[..., Any]) -> Any:
    return numba.njit(**_SHARED, **_HELPER)(function)


def also_in_kernels(function: Callable[..., Any]) -> Any:
    return register_jitable(**_SHARED, **_HELPER)(function)


def by_type(declaration: Callable[..., Any]) -> Any:
    @wraps(declaration)
    def method_of(first: Any, *_: Any) -> Any:
        return getattr(first.instance_class, declaration.__name__)

    overload(declaration, jit_options=_SHARED | _HELPER, strict=False)(method_of)
    return declaration


def instruction(declaration: Callable[..., Any]) -> Any:
    return intrinsic(getattr(llvm_code, declaration.__name__))


def type_of(registered: Any) -> Any:
    """Numba's type for what one of the functions above has returned."""
    cpu_target.typing_context.refresh()
    return cpu_target.typing_context.resolve_value_type(registered)


class _KernelCache(NullCache):  # type: ignore[misc]
    """One file for each kernel and signature: a checksum, and then the pickled machine code.

    Numba's own cache watches only a kernel's own source file, while our kernels call into each
    other's. It also trusts its files, and lets two processes write to the same one. Here a file
    that is stale or damaged fails its checksum before anything is unpickled, and is only a miss.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        self._serializer = CompileResultCacheImpl(function)
        self._name = f"{Path(function.__code__.co_filename).stem}.{function.__name__}"

    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            stored = self._path(signature, context.codegen()).read_bytes()
        except OSError:
            stored = b""
        checksum, pickled = stored[:_CHECKSUM_BYTES], stored[_CHECKSUM_BYTES:]
        if checksum != _checksum(pickled):
            _announce_compiling()
            context.refresh()
            return None
        # Refreshing the context would import all that compiling needs, which outlasts most jobs.
        rtsys.initialize(context)
        return self._serializer.rebuild(context, pickle.loads(pickled))

    def save_overload(self, signature: Any, compiled: Any) -> None:
        if not self._serializer.check_cachable(compiled):
            return
        pickled = dumps(self._serializer.reduce(compiled))
        path = self._path(signature, compiled.codegen)
        unfinished = path.with_suffix(f".{os.urandom(4).hex()}")
        with suppress(OSError):  # A full disk costs the cache, not the job.
            try:
                path.parent.mkdir(parents=True, exist_ok=True)
                unfinished.write_bytes(_checksum(pickled) + pickled)
                unfinished.replace(path)
            finally:
                unfinished.unlink(missing_ok=True)

    def _path(self, signature: Any, codegen: Any) -> Path:
        target = codegen.magic_tuple(), sys.implementation.cache_tag, numba.config.BOUNDSCHECK
        variant = xxhash.xxh3_64_hexdigest(repr((signature, target)).encode())
        return Path(self._serializer.locator.get_cache_path(), f"{self._name}-{variant}.nbc")


def _checksum(pickled: bytes) -> bytes:
    return xxhash.xxh3_64_digest(pickled, seed=_source_digest())


@cache
def _source_digest() -> int:
    """Changes with any file of the engine, and with Numba's version."""
    digest = xxhash.xxh3_64(numba.__version__.encode())
    engine = Path(__file__).parents[1]
    for source in sorted(engine.rglob("*.py")):
        digest.update(source.relative_to(engine).as_posix().encode() + source.read_bytes())
    return digest.intdigest()


@cache
def _announce_compiling() -> None:
    logging.getLogger("ngramkit").info("compiling kernels; later runs will start faster")
