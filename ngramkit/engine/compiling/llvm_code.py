"""Portable LLVM IR for each function that `intrinsics.py` declares.

Each function here runs while a kernel is compiled, and gets the *types* of the arguments. It
returns the signature, and an `emit` function that writes the IR.
"""

from typing import Any

from llvmlite import ir
from numba import types

from ngramkit.engine.compiling.vector_sizes import COMPARED_BYTES, SCAN

_I8, _I32, _I64 = ir.IntType(8), ir.IntType(32), ir.IntType(64)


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


def prefetch(typer: Any, array: Any, index: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        pointer = _address(context, builder, signature, arguments, _I8)
        function_type = ir.FunctionType(ir.VoidType(), [pointer.type, _I32, _I32, _I32])
        function = _llvm_function(builder, function_type, "llvm.prefetch.p0")
        for_reading, keep_in_all_caches, is_data = _I32(0), _I32(3), _I32(1)
        builder.call(function, [pointer, for_reading, keep_in_all_caches, is_data])

    return types.void(array, types.int64), emit


def load_eight(typer: Any, text: Any, index: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, signature, arguments, _I64), align=1)

    return types.int64(text, types.int64), emit


def store_eight(typer: Any, text: Any, index: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], _address(context, builder, signature, arguments, _I64), align=1)

    return types.void(text, types.int64, types.int64), emit


def bytes_between(typer: Any, text: Any, index: Any, low: Any, high: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector = ir.VectorType(_I8, 64)
        loaded = builder.load(_address(context, builder, signature, arguments, vector), align=1)
        above = builder.icmp_unsigned(">=", loaded, _broadcast(builder, vector, arguments[2]))
        below = builder.icmp_unsigned("<=", loaded, _broadcast(builder, vector, arguments[3]))
        return builder.bitcast(builder.and_(above, below), _I64)

    return types.int64(text, types.int64, types.uint8, types.uint8), emit


def bytes_equal(typer: Any, data: Any, index: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector = ir.VectorType(_I8, COMPARED_BYTES)
        loaded = builder.load(_address(context, builder, signature, arguments, vector), align=1)
        equal = builder.icmp_unsigned("==", loaded, _broadcast(builder, vector, arguments[2]))
        return builder.zext(builder.bitcast(equal, ir.IntType(COMPARED_BYTES)), _I64)

    return types.int64(data, types.int64, types.uint8), emit


def lowest_bit(typer: Any, bits: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        zero_is_undefined = ir.IntType(1)(0)  # False.
        return builder.cttz(arguments[0], zero_is_undefined)

    return types.int64(types.int64), emit


def count_bits(typer: Any, bits: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.ctpop(arguments[0])

    return types.int64(types.int64), emit


def choose(typer: Any, condition: Any, yes: Any, no: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        chosen = builder.select(*arguments)
        chosen.set_metadata("unpredictable", builder.module.add_metadata([]))
        return chosen

    return types.int64(types.boolean, types.int64, types.int64), emit


def scan(typer: Any, words: Any, index: Any, size: Any, word: Any) -> Any:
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
