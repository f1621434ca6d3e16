"""Films a policy on test episodes."""

import io
from contextlib import closing
from itertools import chain, count, islice
from typing import Any, NamedTuple

import numpy as np
from PIL import Image

from smc_agents.core.batches import arrays_in
from smc_bench.tasks.episodes import Policy, steps
from smc_bench.tasks.task import Task

MARK = b"smc-envs"  # a GIF's comment, by which a later one may replace it
_SECONDS = 12
_MAX_FRAMES_PER_SECOND = 5
_CANDIDATES = 32


class Film(NamedTuple):
    frames: list[np.ndarray]
    frames_per_second: float


def film(task: Task, policy: Policy, seed: int, seconds: float = _SECONDS) -> Film | None:
    """Test episodes, one after another, in real time. `None` if the env cannot draw."""
    with closing(task.testbed(seed, 1)) as testbed:
        metadata = testbed.envs.metadata
    if "rgb_array" not in metadata.get("render_modes", ()):
        return None
    rate = metadata.get("render_fps", 30)
    skip = int(-(-rate // _MAX_FRAMES_PER_SECOND))
    with closing(task.testbed(seed, 1, render_mode="rgb_array")) as testbed:
        moments = (
            step for each in scenic_seeds(task, seed) for step in steps(policy, testbed, each)
        )
        frames: Any = [testbed.envs.render() for _ in islice(moments, 0, int(seconds * rate), skip)]
    return Film([lanes[0] for lanes in frames], rate / skip)


def scenic_seeds(task: Task, seed: int) -> "chain[int]":
    """Test episodes without end. Those that open on the most contrast come first, not blank sky."""
    first, order = task.test_seed(seed), []
    if "scenes" in task.traits.body:
        with closing(task.testbed(seed, _CANDIDATES)) as testbed:
            fields = [field.reshape(_CANDIDATES, -1) for field in arrays_in(testbed.reset(first))]
        order = np.argsort(-np.median([field.std(axis=1) for field in fields], axis=0)).tolist()
    return chain((first + episode for episode in order), count(first + len(order)))


def encode(movie: Film, image_format: str) -> bytes:
    """As an animated `"gif"` or `"webp"`."""
    first, *rest = map(Image.fromarray, movie.frames)
    file = io.BytesIO()
    first.save(
        file,
        image_format,
        save_all=True,
        append_images=rest,
        duration=round(1000 / movie.frames_per_second),
        loop=0,
        quality=60,
        method=0,
        comment=MARK,
    )
    return file.getvalue()
