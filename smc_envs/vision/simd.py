"""Two machine operations for kernels, which numba has no words for."""

from typing import Any

from llvmlite import ir
from numba import void
from numba.core.cgutils import get_or_insert_function
from numba.extending import intrinsic

WIDTH = 16  # float32 values in the widest SIMD register


def _store_levels(_: Any, levels: Any, source: Any, readings: Any, target: Any) -> Any:
    """`readings[target:][:WIDTH] = levels[source:][:WIDTH] / 255`, for uint8 and float32.

    A plain loop over a field as small as the retina's would spend its time in the scalar tail.
    """

    def emit(context: Any, code: Any, _: Any, values: Any) -> None:
        octets, floats = ir.VectorType(ir.IntType(8), WIDTH), ir.VectorType(ir.FloatType(), WIDTH)
        first = code.bitcast(_address(context, code, levels, *values[:2]), octets.as_pointer())
        second = code.bitcast(_address(context, code, readings, *values[2:]), floats.as_pointer())
        loaded = code.uitofp(code.load(first, align=1), floats)
        code.store(code.fdiv(loaded, ir.Constant(floats, [255.0] * WIDTH)), second, align=4)

    return void(levels, source, readings, target), emit


def _prefetch(_: Any, pixels: Any, index: Any) -> Any:
    """Start to bring `pixels[index]` into the CPU's cache."""

    def emit(context: Any, code: Any, _: Any, values: Any) -> None:
        flags = [ir.IntType(32)(flag) for flag in (0, 3, 1)]  # to be read, soon, as data
        arguments = [_address(context, code, pixels, *values), *flags]
        kind = ir.FunctionType(ir.VoidType(), [argument.type for argument in arguments])
        code.call(get_or_insert_function(code.module, kind, "llvm.prefetch.p0"), arguments)

    return void(pixels, index), emit


def _address(context: Any, code: Any, kind: Any, array: Any, index: Any) -> Any:
    return code.gep(context.make_array(kind)(context, code, array).data, [index])


store_levels: Any = intrinsic(_store_levels)
prefetch: Any = intrinsic(_prefetch)
