"""Films a policy on a test episode."""

import io
from contextlib import closing
from itertools import count, islice
from typing import Any, NamedTuple

import numpy as np
from PIL import Image

from smc_bench.tasks.episodes import Policy, steps
from smc_bench.tasks.task import Task

_SECONDS = 12
_MAX_FRAMES_PER_SECOND = 5


class Film(NamedTuple):
    frames: list[np.ndarray]
    frames_per_second: float


def film(task: Task, policy: Policy, seed: int, seconds: float = _SECONDS) -> Film | None:
    """Test episodes, one after another, in real time. `None` if the env cannot draw."""
    with closing(task.test_envs(seed, 1)) as envs:
        metadata = envs.metadata
    if "rgb_array" not in metadata.get("render_modes", ()):
        return None
    rate = metadata.get("render_fps", 30)
    skip = -(-rate // _MAX_FRAMES_PER_SECOND)
    with closing(task.test_envs(seed, 1, render_mode="rgb_array")) as envs:
        episodes = (steps(policy, envs, test_seed) for test_seed in count(task.test_seed(seed)))
        moments = (step for episode in episodes for step in episode)
        frames: Any = [envs.render() for _ in islice(moments, 0, int(seconds * rate), skip)]
    return Film([lanes[0] for lanes in frames], rate / skip)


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
    )
    return file.getvalue()
