"""The decorator that makes a function a kernel, and the cache that keeps its machine code."""

import logging
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, Protocol, TypeVar, cast

import numba
import xxhash
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys

Function = TypeVar("Function", bound=Callable[..., Any])
Value = TypeVar("Value", covariant=True)


@cache
def _engine_digest() -> str:
    sources = sorted(Path(__file__).parent.glob("*.py"))
    return xxhash.xxh3_64_hexdigest(b"".join(source.read_bytes() for source in sources))


@cache
def _announce_compiling() -> None:
    logging.getLogger("ngramkit").info("compiling kernels; later runs will start faster")


class _EngineCache(FunctionCache):  # type: ignore[misc]
    """Numba watches only a kernel's own file, but kernels here call into each other's."""

    def _index_key(self, signature: Any, codegen: Any) -> Any:
        return super()._index_key(signature, codegen), _engine_digest(), numba.config.BOUNDSCHECK

    def load_overload(self, signature: Any, context: Any) -> Any:
        # Numba would first import all that it needs to compile, which takes longer than most jobs.
        rtsys.initialize(context)
        compiled = None
        with self._guard_against_spurious_io_errors():
            compiled = self._load_overload(signature, context)
        if compiled is None:
            _announce_compiling()
            context.refresh()
        return compiled

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(OSError):  # A full disk costs the cache, not the job.
            super().save_overload(signature, compiled)


class Held(Protocol[Value]):
    """The first argument of a kernel that is called through `holding.bind`."""

    @property
    def value(self) -> Value: ...


def kernel(function: Function) -> Function:
    """Compile on first call, run without the GIL, and cache wherever a folder is writable."""
    dispatcher = numba.njit(nogil=True, error_model="numpy", no_cfunc_wrapper=True)(function)
    with suppress(RuntimeError):
        dispatcher._cache = _EngineCache(function)
    return cast(Function, dispatcher)


def helper(function: Function) -> Function:
    """A function that only kernels call. It is compiled into them.

    It cannot allocate, and so is spared an atomic reference count on each array at each call.
    """
    options = {
        "no_cpython_wrapper": True,
        "no_cfunc_wrapper": True,
        "forceinline": True,
        "_nrt": False,
    }
    return cast(Function, numba.njit(error_model="numpy", **options)(function))
