"""Binding a kernel's first argument, for calls so short that passing it would be most of the work.

On each call from Python, Numba works out the arguments' types and unboxes every array in them.
`jit.bind` unboxes a value once, into a StructRef, which is then passed as a single pointer. It
also calls the compiled function directly, which skips Numba's dispatch on types.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numba
from numba.experimental import structref

from ngramkit.engine.compiling.compiler import kernel


@structref.register
class _HeldType(numba.types.StructRef):  # type: ignore[misc]
    """Numba's type for a struct whose one field is `value`."""


class _Held(structref.StructRefProxy):  # type: ignore[misc]
    """Python's handle on such a struct."""


structref.define_proxy(_Held, _HeldType, ["value"])


@kernel
def _hold(value: Any) -> Any:
    return _Held(value)


def bind(dispatcher: Any, value: Any, *example: object) -> Callable[..., Any]:
    bound = _hold(value)
    signature = tuple(numba.typeof(argument) for argument in (bound, *example))
    return partial(dispatcher.compile(signature), bound)
