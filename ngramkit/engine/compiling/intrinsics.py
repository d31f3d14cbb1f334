"""Machine instructions that Numba lacks: prefetch, unaligned loads, SIMD comparisons, bit counts.

They are Numba intrinsics, written in portable LLVM IR, and only kernels and helpers can call them.
None checks bounds.

Each function here runs while a kernel is compiled, and gets the *types* of the arguments. It
returns the signature, and an `emit` function that writes the IR. Callers leave out `typer`.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

_I8, _I32, _I64 = ir.IntType(8), ir.IntType(32), ir.IntType(64)


def _instruction(define: Callable[..., Any]) -> Callable[..., Any]:
    """Numba's `intrinsic`, typed so that mypy accepts calls without `typer`."""
    return intrinsic(define)  # type: ignore[no-any-return]


def _address(context: Any, builder: Any, signature: Any, arguments: Any, pointee: Any) -> Any:
    """A pointer to `array[index]`, those being the first two arguments."""
    array = context.make_array(signature.args[0])(context, builder, arguments[0])
    return builder.bitcast(builder.gep(array.data, [arguments[1]]), pointee.as_pointer())


def _llvm_function(builder: Any, function_type: Any, name: str) -> Any:
    """One of LLVM's own functions, which a module may declare only once."""
    return builder.module.globals.get(name) or ir.Function(builder.module, function_type, name)


def _broadcast(builder: Any, vector: Any, value: Any) -> Any:
    """A vector of this type that has `value` in every lane."""
    first = builder.insert_element(vector(None), value, _I32(0))
    return builder.shuffle_vector(first, first, ir.VectorType(_I32, vector.count)(None))


@_instruction
def prefetch(typer: Any, array: Any, index: Any) -> Any:
    """Start fetching `array[index]` into the cache. Any index is safe."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        pointer = _address(context, builder, signature, arguments, _I8)
        function_type = ir.FunctionType(ir.VoidType(), [pointer.type, _I32, _I32, _I32])
        function = _llvm_function(builder, function_type, "llvm.prefetch.p0")
        for_reading, keep_in_all_caches, is_data = _I32(0), _I32(3), _I32(1)
        builder.call(function, [pointer, for_reading, keep_in_all_caches, is_data])

    return types.void(array, types.int64), emit


@_instruction
def load_eight(typer: Any, text: Any, index: Any) -> Any:
    """The uint8 `text[index : index + 8]` as one little-endian int64, at any alignment."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, signature, arguments, _I64), align=1)

    return types.int64(text, types.int64), emit


@_instruction
def store_eight(typer: Any, text: Any, index: Any, value: Any) -> Any:
    """Write an int64 to `text[index : index + 8]`: the inverse of `load_eight`."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], _address(context, builder, signature, arguments, _I64), align=1)

    return types.void(text, types.int64, types.int64), emit


@_instruction
def bytes_between(typer: Any, text: Any, index: Any, low: Any, high: Any) -> Any:
    """A mask of the 64 bytes from `index`: bit i is set if low <= text[index + i] <= high."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector = ir.VectorType(_I8, 64)
        loaded = builder.load(_address(context, builder, signature, arguments, vector), align=1)
        above = builder.icmp_unsigned(">=", loaded, _broadcast(builder, vector, arguments[2]))
        below = builder.icmp_unsigned("<=", loaded, _broadcast(builder, vector, arguments[3]))
        return builder.bitcast(builder.and_(above, below), _I64)

    return types.int64(text, types.int64, types.uint8, types.uint8), emit


COMPARED_BYTES = 16


@_instruction
def bytes_equal(typer: Any, data: Any, index: Any, value: Any) -> Any:
    """A mask of the COMPARED_BYTES from `index`: bit i is set if data[index + i] == value."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector = ir.VectorType(_I8, COMPARED_BYTES)
        loaded = builder.load(_address(context, builder, signature, arguments, vector), align=1)
        equal = builder.icmp_unsigned("==", loaded, _broadcast(builder, vector, arguments[2]))
        return builder.zext(builder.bitcast(equal, ir.IntType(COMPARED_BYTES)), _I64)

    return types.int64(data, types.int64, types.uint8), emit


@_instruction
def lowest_bit(typer: Any, bits: Any) -> Any:
    """The position of the lowest set bit (count trailing zeros), or 64 if there is none."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        zero_is_undefined = ir.IntType(1)(0)  # False.
        return builder.cttz(arguments[0], zero_is_undefined)

    return types.int64(types.int64), emit


@_instruction
def count_bits(typer: Any, bits: Any) -> Any:
    """The number of set bits (population count)."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.ctpop(arguments[0])

    return types.int64(types.int64), emit


@_instruction
def choose(typer: Any, condition: Any, yes: Any, no: Any) -> Any:
    """`yes if condition else no` as a conditional move, so there is no branch to mispredict."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        chosen = builder.select(*arguments)
        chosen.set_metadata("unpredictable", builder.module.add_metadata([]))
        return chosen

    return types.int64(types.boolean, types.int64, types.int64), emit


SCAN = 8  # Words in one AVX2 register.


@_instruction
def scan(typer: Any, words: Any, index: Any, size: Any, word: Any) -> Any:
    """A mask of the `size` int32 words from `index`: bit i is set if words[index + i] == word.

    It covers at most SCAN words. The load is masked, so it reads nothing past the last of them.
    """

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector = ir.VectorType(_I32, SCAN)
        size = _broadcast(builder, vector, builder.trunc(arguments[2], _I32))
        inside = builder.icmp_signed("<", vector(list(range(SCAN))), size)
        pointer = _address(context, builder, signature, arguments, vector)
        function_type = ir.FunctionType(vector, [pointer.type, _I32, inside.type, vector])
        load = _llvm_function(builder, function_type, f"llvm.masked.load.v{SCAN}i32.p0")
        alignment, filler = _I32(4), vector([-1] * SCAN)
        loaded = builder.call(load, [pointer, alignment, inside, filler])
        equal = builder.icmp_signed("==", loaded, _broadcast(builder, vector, arguments[3]))
        mask = builder.bitcast(builder.and_(equal, inside), ir.IntType(SCAN))
        return builder.zext(mask, _I64)

    return types.int64(words, types.int64, types.int64, types.int32), emit
