"""What several test files need."""

import subprocess
import sys
from pathlib import Path

import gymnasium as gym
import numpy as np
from PIL import Image

from smc_agents.core.batches import arrays_in
from smc_bench.tasks.suite import ARM, CEILING, RETINA

ROOT = Path(__file__).parent.parent
IDS = [RETINA, CEILING, ARM]
IMPERFECT = {"irregularity": 0.5, "unequal": 1, "flicker": 0.3, "sensor_noise": 0.01}


def same(first, second):
    pairs = zip(arrays_in(first), arrays_in(second), strict=True)
    return all(np.array_equal(a, b) for a, b in pairs)


def truth_of(env_id, **keywords):
    return gym.make(env_id, **keywords).unwrapped.truth


def random_actions(env, count, seed=0):
    env.action_space.seed(seed)
    return [env.action_space.sample() for _ in range(count)]


def rollout(env, actions):
    """Each step's observation, reward and flags, resetting at every episode's end."""
    steps = []
    for action in actions:
        steps.append(env.step(action)[:4])
        if any(steps[-1][2:]):
            env.reset()
    return tuple(steps)


def noise_image(seed, shape=(48, 64)):
    return np.random.default_rng(seed).integers(256, size=shape, dtype=np.uint8)


def write_image(path, pixels):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels).save(path)
    return str(path)


def python(*arguments, check=True, **options):
    command = [sys.executable, *map(str, arguments)]
    result = subprocess.run(command, capture_output=True, text=True, **options)
    assert not check or result.returncode == 0, result.stderr
    return result
