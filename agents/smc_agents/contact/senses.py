"""Tells the readings apart: those that follow the commands are posture, and the other is touch."""

import numpy as np

_LAGS = (1, 2, 4, 8, 16)  # steps over which earlier commands may still move the body
_PASSES = 4


def fit_senses(commands: np.ndarray, readings: np.ndarray, valid: np.ndarray) -> np.ndarray:
    """An affine map, `[reading and then 1, posture and then touch]`, from `[episode, step, ...]`.

    A posture is given as the command that would hold it. Touch is 0 at its usual value, and 1 at
    the furthest from that.
    """
    steps, joints = np.arange(commands.shape[1]), commands.shape[2]
    # With their recent changes beside them, the commands explain only what lasts.
    changes = [commands - commands[:, np.maximum(steps - lag, 0)] for lag in _LAGS]
    causes, seen = np.dstack([commands, np.ones(valid.shape), *changes])[valid], readings[valid]
    unexplained = (seen - causes @ np.linalg.lstsq(causes, seen)[0]).var(axis=0)
    touch = np.argmax((unexplained + 1e-12) / (seen.var(axis=0) + 1e-12))
    posture = np.arange(joints + 1) != touch
    # The slower an episode, the less the body's inertia blurs it.
    calm = 1 / ((changes[0] ** 2).mean(axis=(1, 2)) + 1e-4)
    trust = calm = np.repeat(calm, valid.sum(axis=1))[:, None]
    for _ in range(_PASSES):  # steps that fit badly, as when a motor is at its limit, count less
        effects = np.linalg.lstsq(trust * causes, trust * seen)[0]
        misfit = np.linalg.norm((seen - causes @ effects)[:, posture], axis=1, keepdims=True)
        typical = np.median(misfit[calm >= calm.max() / 2]) + 1e-12
        trust = calm / np.hypot(1, misfit / typical)

    senses = np.zeros((joints + 2, joints + 1))
    undo = np.linalg.pinv(effects[:joints, posture])
    senses[:-1][posture, :-1], senses[-1, :-1] = undo, -effects[joints, posture] @ undo
    offsets = seen[:, touch] - (usual := np.median(seen[:, touch]))
    span = offsets[abs(offsets).argmax()] or 1.0
    senses[touch, -1], senses[-1, -1] = 1 / span, -usual / span
    return senses


def sense(senses: np.ndarray, readings: np.ndarray) -> np.ndarray:
    """`[..., posture and then touch]`. A matrix product would round differently in each batch."""
    return (readings[..., None] * senses[:-1]).sum(axis=-2) + senses[-1]
