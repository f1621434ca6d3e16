"""Sine, cosine and logarithm as plain arithmetic, which compiles to SIMD where libm does not."""

import math
from typing import Any

import numpy as np
from numba.extending import intrinsic

from smc_envs.core.kernels import kernel

# pi / 2 in two parts. The first is short, so its product with a whole number is exact.
_QUARTER_TURN_HEAD = 1.5707963267341256
_QUARTER_TURN_TAIL = 6.077100506506192e-11
# Taylor coefficients, highest power first: enough for float64 within an eighth of a turn.
_SINE = tuple((-1) ** k / math.factorial(2 * k + 1) for k in range(7, -1, -1))
_COSINE = tuple((-1) ** k / math.factorial(2 * k) for k in range(8, -1, -1))
# Of 2 atanh(s) / s in s², likewise: enough for mantissas within a factor of √2 of 1.
_ATANH = tuple(2 / (2 * k + 1) for k in range(9, -1, -1))
_MANTISSA_BITS = 52
_ROOT_OF_HALF = np.float64(math.sqrt(0.5)).view(np.int64)
# The same for float32, which needs fewer terms.
_SINE_32, _COSINE_32, _ATANH_32 = (tuple(map(np.float32, c[-5:])) for c in (_SINE, _COSINE, _ATANH))
_ROOT_OF_HALF_32 = np.float32(math.sqrt(0.5)).view(np.int32)


@intrinsic
def _multiply_add(context: Any, a: Any, b: Any, c: Any) -> Any:
    """`a * b + c`, rounded once. Asked for by name, it is the same in SIMD and scalar code."""
    return a(a, a, a), lambda _, code, __, values: code.fma(*values)


@kernel
def _polynomial(coefficients: tuple[float, ...], x: float) -> float:
    total = coefficients[0]
    for power in range(1, len(coefficients)):
        total = _multiply_add(total, x, coefficients[power])  # type: ignore[call-arg]
    return total


@kernel
def direction(angle: float) -> tuple[float, float]:
    """The unit vector `(cos angle, sin angle)`."""
    quarters = np.floor(angle * (2 / math.pi) + 0.5)
    rest = angle - quarters * _QUARTER_TURN_HEAD - quarters * _QUARTER_TURN_TAIL
    x = _polynomial(_COSINE, rest * rest)
    y = _polynomial(_SINE, rest * rest) * rest
    quadrant = np.int32(quarters)
    x, y = (-y, x) if quadrant & 1 else (x, y)
    return (-x, -y) if quadrant & 2 else (x, y)


@kernel
def logarithm(x: float) -> float:
    """The natural logarithm of a positive, normal number."""
    bits = np.float64(x).view(np.int64)
    exponent = (bits - _ROOT_OF_HALF) >> _MANTISSA_BITS
    mantissa = np.int64(bits - (exponent << _MANTISSA_BITS)).view(np.float64)
    s = (mantissa - 1) / (mantissa + 1)
    return np.int32(exponent) * math.log(2) + s * _polynomial(_ATANH, s * s)


@kernel
def quick_direction(phase: np.int32) -> tuple[np.float32, np.float32]:
    """In float32, the unit vector at `(phase / 2**30 - 1/2)` quarter turns."""
    rest = np.float32(np.int32((phase & (2**30 - 1)) - 2**29)) * np.float32(math.pi / 2**31)
    x, y = _polynomial(_COSINE_32, rest * rest), _polynomial(_SINE_32, rest * rest) * rest
    x, y = (-y, x) if np.int32(phase & 2**30) else (x, y)
    return (-x, -y) if phase < np.int32(0) else (x, y)


@kernel
def quick_logarithm(x: np.float32) -> np.float32:
    """`logarithm` in float32."""
    bits = np.float32(x).view(np.int32)
    exponent = np.int32(np.int32(bits - _ROOT_OF_HALF_32) >> 23)
    mantissa = np.int32(bits - (exponent << 23)).view(np.float32)
    s = (mantissa - np.float32(1)) / (mantissa + np.float32(1))
    return np.float32(exponent) * np.float32(math.log(2)) + s * _polynomial(_ATANH_32, s * s)
