"""One step of the agent: it updates its guess of the context, and moves.

It seeks until it first feels touch. From then on it keeps to the postures at which the model
expects a chosen level of touch, and among them it advances steadily along a chosen heading. Only
a felt touch counts as evidence, so it carries on when the sensor falls silent.
"""

from typing import Any

import numpy as np

from smc_agents.core.kernels import kernel

FAINTEST_TOUCH = 0.05  # any less may be noise

_TOUCH_VARIANCE = 0.05**2
_MEMORY = 256  # touches
_FIRST_TOUCHES, _TOUCHES_PER_GUESS = 16, 4  # after the first ones, a guess changes slowly
_TOUCHES_FOR_TRUST = 48
_LONGEST_LEAP = 0.5  # of a guess, in standard deviations

# Speeds are per step, for commands in -1..1.
_SEEKING_SPEED, _TOP_SPEED = 0.012, 0.02
_GAIN = 0.3  # the share of an error that one step corrects
_DAMPING = 0.02  # where the heading points across the touch, it cannot be followed
_LEAN = 0.001  # where two ways lead on, this much of the seeking direction picks one


def gene_count(joints: int, size: int) -> int:
    return 2 * joints + 2 * (size + 1) + 3


def decode(genes: np.ndarray, joints: int, size: int) -> np.ndarray:
    """A stroke for each row of `genes`, which start out standard normal."""
    lengths = {"seek": joints, "heading": joints, "place": size + 1, "speed": size + 1, "level": 3}
    kind = np.dtype([(name, "f8", (length,)) for name, length in lengths.items()])
    strokes = np.array(genes, float, order="C").view(kind)[:, 0]
    for name in ("seek", "heading"):
        strokes[name] /= np.linalg.norm(strokes[name], axis=1, keepdims=True) + 1e-12
    # Each is slopes and then a constant. Place and the speed's logarithm vary with the context,
    # and the level with time and with whether touch is missing.
    strokes["place"] *= [0.05] * size + [0.15]
    strokes["speed"] *= [0.1] * size + [0.3]
    strokes["level"] = strokes["level"] * [0.1, 0.02, 0.1] + [0, -0.05, 0.7]
    return strokes


def new_minds(postures: np.ndarray, size: int) -> np.ndarray:
    """All that the agent carries through an episode, for each lane."""
    lanes, joints = postures.shape
    counts = [("steps", "i8"), ("touches", "i8")]
    shapes = {"command": (joints,), "context": (size,), "memory": (_MEMORY, joints + 1)}
    minds = np.zeros(lanes, counts + [(name, "f8", shape) for name, shape in shapes.items()])
    minds["command"] = postures.clip(-1, 1)
    return minds


@kernel
def advance(
    minds: np.ndarray, sensed: np.ndarray, strokes: np.ndarray, weights: np.ndarray, duration: int
) -> None:
    """Update each mind and its command, from `sensed`: `[lane, posture and then touch]`."""
    for lane, mind in enumerate(minds):
        is_felt = sensed[lane, -1] > FAINTEST_TOUCH
        if is_felt:
            mind.memory[mind.touches % _MEMORY] = sensed[lane]
            mind.touches += 1
            is_early = mind.touches < _FIRST_TOUCHES
            for _ in range(3 if is_early else int(mind.touches % _TOUCHES_PER_GUESS == 0)):
                _improve_guess(mind.context, mind.memory[: mind.touches], weights)
        if mind.touches:
            time = min(mind.steps / duration, 1) - 0.5
            move = _glide(mind, strokes[lane], weights, time, is_felt)
        else:
            move = _SEEKING_SPEED * strokes[lane].seek
        mind.command[:] = np.clip(mind.command + move, -1, 1)
        mind.steps += 1


@kernel
def _improve_guess(context: np.ndarray, touches: np.ndarray, weights: np.ndarray) -> None:
    """A Gauss-Newton step towards the likeliest context, under a standard normal prior.

    A Kalman filter would be cheaper, but it never forgets its first, wrong linearisations.
    """
    size, joints = len(context), touches.shape[1] - 1
    slopes = np.empty(joints + size)
    curvature, pull = _TOUCH_VARIANCE * np.eye(size), -_TOUCH_VARIANCE * context
    for moment in touches:
        error = moment[-1] - _expect(weights, moment[:-1], context, slopes)
        for row in range(size):
            pull[row] += slopes[joints + row] * error
            for column in range(size):
                curvature[row, column] += slopes[joints + row] * slopes[joints + column]
    context += _at_most(np.linalg.solve(curvature, pull), _LONGEST_LEAP)


@kernel
def _glide(mind: Any, stroke: Any, weights: np.ndarray, time: float, is_felt: bool) -> np.ndarray:
    """The move at `time`, which runs from -0.5 to 0.5 over an episode."""
    slopes = np.empty(weights.shape[1] - 2)
    expected = _expect(weights, mind.command, mind.context, slopes)
    slope = slopes[: len(mind.command)]
    steepness = np.sqrt(_dot(slope, slope)) + 1e-9
    normal = slope / steepness
    # Until it has felt enough it keeps to middling touch, where a poor guess loses no contact.
    trust = min(mind.touches / _TOUCHES_FOR_TRUST, 1)
    level = 0.5 + trust * (_affine(stroke.level, np.array([time, 1.0 - is_felt])) - 0.5)
    too_far = (level - expected) / steepness
    across = _at_most(_GAIN * too_far * normal, _TOP_SPEED)

    place = _affine(stroke.place, mind.context) + np.exp(_affine(stroke.speed, mind.context)) * time
    behind = place - _dot(stroke.heading, mind.command)
    tangent = stroke.heading - _dot(stroke.heading, normal) * normal
    room = _dot(tangent, tangent)
    along = _at_most(_GAIN * behind * tangent / (room + _DAMPING), _TOP_SPEED * np.sqrt(room))
    return across + along + _LEAN * (stroke.seek - _dot(stroke.seek, normal) * normal)


@kernel
def _expect(
    weights: np.ndarray, posture: np.ndarray, context: np.ndarray, slopes: np.ndarray
) -> float:
    """The model's touch. Its slope by each input goes into `slopes`."""
    touch, joints = 0.0, len(posture)
    slopes[:] = 0
    for unit in range(len(weights)):
        drive = weights[unit, -2]
        for index in range(len(slopes)):
            value = posture[index] if index < joints else context[index - joints]
            drive += weights[unit, index] * value
        shrink = 1 / np.sqrt(1 + drive * drive)
        touch += weights[unit, -1] * drive * shrink
        for index in range(len(slopes)):
            slopes[index] += weights[unit, -1] * shrink**3 * weights[unit, index]
    return touch


@kernel
def _at_most(vector: np.ndarray, length: float) -> np.ndarray:
    return vector * min(length / (np.sqrt(_dot(vector, vector)) + 1e-12), 1)


@kernel
def _affine(weights: np.ndarray, inputs: np.ndarray) -> float:
    return _dot(inputs, weights) + weights[-1]


@kernel
def _dot(first: np.ndarray, second: np.ndarray) -> float:
    total = 0.0
    for index in range(len(first)):
        total += first[index] * second[index]
    return total
