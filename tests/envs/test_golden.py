"""Trajectories of the released envs. These figures never change: new dynamics need a new `-vN`.

They hold on any CPU. The visual envs use integers and exactly rounded arithmetic, on scenes that
need no JPEG decoder, so their bits are hashed. The arm calls libm and pymunk, whose last bits may
differ, so it is held to weighted sums.
"""

import hashlib

import gymnasium as gym
import numpy as np
import pytest

from support import ARM, CEILING, RETINA, write_image

LANES = 5
MOVES = ["forward right", "clockwise", "left", "left", "backward anticlockwise", "jump"]
VISUAL = [
    (RETINA, {}, "4c671412225e3ea2"),
    (RETINA, {"scramble": 3, "split": "train", "episode_steps": 7}, "f62c8915d286e880"),
    (RETINA, {"scramble": 1, "sensor_noise": 0.05, "rings": 2}, "ee19ee466ec6d547"),
    (RETINA, {"task": "explore", "scenes": "noise", "split": "test"}, "9ec80c15ed0fd85a"),
    (CEILING, {}, "46151e9cb9add57c"),
    (CEILING, {"scramble": 3, "sensor_noise": 0.05, "slip": 0.2}, "a8fb954201b7e5c8"),
    (CEILING, {"scramble": 2, "camera_size": 7, "actions": MOVES}, "c96704061176e238"),
    (
        CEILING,
        {"task": "explore", "scenes": "noise", "split": "test", "episode_steps": 9},
        "842a196ba5bdd605",
    ),
]
ARMS = [
    ({}, [661.03045, -426.16531, 691.07573, 486.70699, 7.436, 191.45903]),
    (
        {"physics": "fast", "surfaces": "random", "sensor_noise": 0.01},
        [659.74639, -433.7113, 690.28508, 487.03553, 7.436, 191.74644],
    ),
    (
        {"physics": "fast", "reward": "shaped", "blackout": 6.0, "substeps": 20},
        [463.88851, -426.16705, 691.05604, 453.78334, 7.436, 191.55212],
    ),
]


def raw_bits(seed, *shape):
    """NumPy promises to keep this stream, but not those of its distributions."""
    return np.random.PCG64(seed).random_raw(shape)


def visual_digest(env_id, keywords):
    for seed, shape in enumerate([(61, 83), (97, 55), (64, 64), (70, 120)]):
        write_image(f"album/{seed}.png", (raw_bits(seed, *shape) % 256).astype(np.uint8))
    envs, digest = gym.make_vec(env_id, LANES, **{"scenes": "album"} | keywords), hashlib.sha256()
    envs.reset(seed=11)
    for step, bits in enumerate(raw_bits(9, 300, LANES)):
        actions = (bits % int(envs.single_action_space.n)).astype(int)
        if step % 3 and "task" not in keywords:  # so that goals are reached
            actions = envs.truth.best_actions()
        seen, rewards, *flags, _ = envs.step(actions)
        for part in [*(seen[key] for key in sorted(seen)), rewards, *flags, envs.truth.poses]:
            digest.update(part.astype("<f8").tobytes())
    return digest.hexdigest()[:16]


def arm_sums(keywords):
    envs, rows = gym.make_vec(ARM, LANES, **keywords), []
    envs.reset(seed=11)
    for bits in raw_bits(9, 500, LANES, 2):
        wobble = (bits % 1001 / 1000 - 0.5) / 500
        seen, rewards, terminated, *_ = envs.step(envs.truth.best_actions() + wobble)
        rows.append(np.column_stack([seen, 100 * rewards, terminated, envs.truth.blackout_score]))
    weights = raw_bits(10, 500, LANES, 1) % 1001 / 1000
    return (np.array(rows) * weights).sum(axis=(0, 1))


@pytest.mark.parametrize(("env_id", "keywords", "expected"), VISUAL, ids=str)
def test_the_visual_envs_keep_every_bit(env_id, keywords, expected):
    assert visual_digest(env_id, keywords) == expected


@pytest.mark.parametrize(("keywords", "expected"), ARMS, ids=str)
def test_the_arm_keeps_its_trajectories(keywords, expected):
    np.testing.assert_allclose(arm_sums(keywords), expected, rtol=0, atol=1e-4)
