"""Batches of observations and actions: arrays with a row per lane, or dicts and tuples of them."""

import copy
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np
from gymnasium import spaces

GOAL = "goal"
_DRAWS_AHEAD = 4096

Batch = Any


def map_arrays(function: Callable[..., Any], first: Batch, *others: Batch) -> Batch:
    if isinstance(first, Mapping):
        return {key: map_arrays(function, first[key], *(o[key] for o in others)) for key in first}
    if isinstance(first, tuple):
        return tuple(map_arrays(function, *parts) for parts in zip(first, *others, strict=True))
    return function(first, *others)


def arrays_in(batch: Batch) -> list[np.ndarray]:
    arrays: list[np.ndarray] = []
    map_arrays(arrays.append, batch)
    return arrays


def batch_size(batch: Batch) -> int:
    if isinstance(batch, Mapping):
        return batch_size(next(iter(batch.values())))
    return batch_size(batch[0]) if isinstance(batch, tuple) else len(batch)


def rows(batch: Batch, index: Any) -> Batch:
    return map_arrays(lambda array: array[index], batch)


def copied(batch: Batch) -> Batch:
    return map_arrays(copy.copy, batch)


def leading_shape(batch: Batch, space: spaces.Space, name: str) -> tuple[int, ...]:
    """`()` for one element of `space`, `(n,)` for a batch of them, and else an error.

    A goal may be there or not: an agent that learned without one may be given one.
    """
    if isinstance(space, spaces.Dict):
        needed = [key for key in space if key != GOAL]
        if not isinstance(batch, Mapping) or any(key not in batch for key in needed):
            found = list(batch) if isinstance(batch, Mapping) else type(batch).__name__
            raise ValueError(f"{name} must be a dict with the keys {needed}; got {found}")
        parts = [(batch[key], space[key], f"{name}[{key!r}]") for key in space if key in batch]
    elif isinstance(space, spaces.Tuple):
        parts = [(part, subspace, name) for part, subspace in zip(batch, space, strict=True)]
    else:
        shape, wanted = np.shape(batch), space.shape or ()
        if shape != wanted and shape[1:] != wanted:
            raise ValueError(f"{name} must have shape {wanted}, or be a batch of such; got {shape}")
        return shape[: len(shape) - len(wanted)]
    shapes = {leading_shape(*part) for part in parts}
    if len(shapes) != 1:
        raise ValueError(f"the parts of {name} differ in batch size: {sorted(shapes)}")
    return shapes.pop()


def random_actions(space: spaces.Space, count: int, rng: np.random.Generator) -> Batch:
    return next(babbling(space, count, rng, batches=1))


def babbling(
    space: spaces.Space, count: int, rng: np.random.Generator, batches: int
) -> Iterator[Batch]:
    """So many `batches` of `count` uniform actions. Drawing several at a time is faster."""
    ahead = _DRAWS_AHEAD // (count + 1) + 1
    blocks = (min(ahead, left) for left in range(batches, 0, -ahead))
    if isinstance(space, spaces.Discrete):
        for block in blocks:
            yield from rng.integers(space.start, space.start + space.n, (block, count))
    elif isinstance(space, spaces.Box) and _is_bounded_float(space):
        # `uniform` with array bounds, or even broadcasting them, would cost a fifth of a step.
        low, span = np.empty((2, count, *space.shape))
        low[:], span[:] = space.low, space.high - space.low
        for block in blocks:
            draws = rng.random((block, *span.shape))
            draws *= span
            draws += low
            yield from draws.astype(space.dtype)
    else:
        for _ in range(batches):
            space.seed(int(rng.integers(2**31)))
            yield map_arrays(lambda *each: np.array(each), *(space.sample() for _ in range(count)))


def _is_bounded_float(space: spaces.Box) -> bool:
    return space.dtype.kind == "f" and bool(np.isfinite(space.high - space.low).all())
