"""Sine and cosine as plain arithmetic, which compiles to SIMD where libm calls do not."""

import math

import numpy as np

from smc_envs.kernels import kernel

# pi / 2 in two parts. The first is short, so its product with a whole number is exact.
_QUARTER_TURN_HEAD = 1.5707963267341256
_QUARTER_TURN_TAIL = 6.077100506506192e-11
# Taylor coefficients, highest power first: enough for float64 within an eighth of a turn.
_SINE = tuple((-1) ** k / math.factorial(2 * k + 1) for k in range(7, -1, -1))
_COSINE = tuple((-1) ** k / math.factorial(2 * k) for k in range(8, -1, -1))


@kernel
def _polynomial(coefficients: tuple[float, ...], x: float) -> float:
    total = coefficients[0]
    for power in range(1, len(coefficients)):
        total = total * x + coefficients[power]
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
