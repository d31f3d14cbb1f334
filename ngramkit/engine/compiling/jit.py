"""The decorators that mark functions for Numba to compile.

Importing Numba takes longer than many commands do, so it is put off until a kernel is first called.
Each decorator has its other half, under the same name, in `compiler.py`.
"""

import os
import threading
from collections.abc import Callable
from functools import cache, cached_property, update_wrapper
from importlib import import_module
from typing import Any, Protocol, cast


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile on first call, run without the GIL, and cache wherever a folder is writable."""
    return cast(Function, _Kernel(function, "kernel"))


def helper[Function: Callable[..., Any]](function: Function) -> Function:
    """A function that only kernels call. It is compiled into them.

    It cannot allocate, and so is spared an atomic reference count on each array at each call.
    """
    return cast(Function, _Deferred(function, "helper"))


def also_in_kernels[Function: Callable[..., Any]](function: Function) -> Function:
    """A plain Python function that kernels may call as well, as they would a helper."""
    return cast(Function, _Deferred(function, "also_in_kernels"))


def by_type[Function: Callable[..., Any]](declaration: Function) -> Function:
    """A helper that stands for the method of the same name of its first argument, a named tuple.

    Numba picks the method while compiling, so the call costs nothing at run time.
    """
    return cast(Function, _Deferred(declaration, "by_type"))


def instruction[Function: Callable[..., Any]](declaration: Function) -> Function:
    """A helper whose code is written by the function of the same name in `llvm_code.py`."""
    return cast(Function, _Deferred(declaration, "instruction"))


class Bound[Value](Protocol):
    """The first argument of a kernel that is called through `bind`."""

    @property
    def value(self) -> Value: ...


def bind(function: Any, value: Any, *example: object) -> Callable[..., Any]:
    """Like `partial(function, value)`, for a kernel that reads its first argument's `.value`.

    `example` has a sample of each other argument. Calls must pass exactly those types, as nothing
    checks them.
    """
    return cast(Callable[..., Any], _imported("binding").bind(function.registered, value, *example))


class _Deferred:
    """A function that is registered with Numba when a kernel that calls it is first compiled."""

    def __init__(self, function: Callable[..., Any], decorator: str) -> None:
        update_wrapper(self, function)
        self.py_func, self._decorator = function, decorator

    @cached_property
    def registered(self) -> Any:
        return getattr(_imported("compiler"), self._decorator)(self.py_func)

    @cached_property
    def _numba_type_(self) -> Any:
        """Numba asks for this attribute when it meets an object of an unknown class."""
        return _imported("compiler").type_of(self.registered)

    def __call__(self, *arguments: Any) -> Any:
        return self.py_func(*arguments)

    def __reduce__(self) -> str:
        return self.py_func.__qualname__  # Pickled by name, as functions are.


class _Kernel(_Deferred):
    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        return self.registered(*arguments, **keywords)


# A child forked while another thread imports Numba, or compiles, would wait for ever on that
# thread's lock. So a fork first takes these.
_LOCKS: list[Any] = [threading.Lock()]


@cache
def _imported(name: str) -> Any:
    """One of this folder's modules that need Numba."""
    with _LOCKS[0]:
        _LOCKS[1:] = [import_module(f"{__package__}.compiler").LOCK]
        return import_module(f"{__package__}.{name}")


def _acquire_locks() -> None:
    for lock in _LOCKS:
        lock.acquire()


def _release_locks() -> None:
    for lock in reversed(_LOCKS):
        lock.release()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_acquire_locks, after_in_parent=_release_locks, after_in_child=_release_locks
    )
