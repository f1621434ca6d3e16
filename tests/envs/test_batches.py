"""The native batched envs, held against Gymnasium's own loop over single ones."""

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.error import ResetNeeded
from gymnasium.vector import AutoresetMode
from hypothesis import given
from hypothesis import strategies as st

from support import ARM, CEILING, IDS, IMPERFECT, RETINA, random_actions, same

CASES = [
    (RETINA, {"episode_steps": 7, "sensor_noise": 0.05, "scramble": 2}, 30),
    (RETINA, {"max_episode_steps": 5, "task": "explore"}, 20),
    (CEILING, {"actions": ["left", "clockwise", "jump"], "slip": 0.2, "sensor_noise": 0.05}, 100),
    (CEILING, {"actions": ["left", "right"]}, 100),
    (RETINA, IMPERFECT | {"motor": "continuous", "motor_noise": 0.3, "episode_steps": 7}, 20),
    (CEILING, IMPERFECT | {"motor": "continuous", "reward": "shaped", "episode_steps": 9}, 25),
    (CEILING, IMPERFECT | {"dead": 0.1, "actions": ["left", "right"], "episode_steps": 9}, 25),
    (ARM, {"sensor_noise": 0.05}, 500),
    (ARM, {"physics": "fast", "surfaces": "random", "blackout": [1, 9], "scramble": 0}, 500),
]


def pair(env_id, lanes, mode, **keywords):
    native = gym.make_vec(env_id, lanes, autoreset_mode=mode, **keywords)
    looped = gym.make_vec(env_id, lanes, "sync", {"autoreset_mode": mode}, **keywords)
    assert type(native) is not type(looped)
    assert native.metadata["autoreset_mode"] is mode
    return native, looped


def reset_both(native, looped, **arguments):
    mask = arguments.pop("mask", None)
    results = [
        envs.reset(options=None if mask is None else {"reset_mask": mask}, **arguments)[0]
        for envs in (native, looped)
    ]
    assert same(*results)


def step_both(native, looped, actions):
    """Returns which lanes ended."""
    *ours, our_info = native.step(actions)
    *theirs, their_info = looped.step(actions)
    assert same(tuple(ours), tuple(theirs))
    assert our_info.keys() == their_info.keys()
    if our_info:
        assert np.array_equal(our_info["_final_obs"], their_info["_final_obs"])
        assert same(tuple(our_info["final_obs"]), tuple(their_info["final_obs"]))
    ended = ours[2] | ours[3]
    if native.metadata["autoreset_mode"] is AutoresetMode.DISABLED and ended.any():
        reset_both(native, looped, mask=ended)
    return ended


@pytest.mark.parametrize("mode", AutoresetMode)
@pytest.mark.parametrize(("env_id", "keywords", "steps"), CASES, ids=str)
def test_lanes_equal_single_envs_bit_for_bit(env_id, keywords, steps, mode):
    native, looped = pair(env_id, 19, mode, **keywords)  # fills SIMD registers, with some over
    reset_both(native, looped, seed=11)
    episodes = 0
    for step, actions in enumerate(random_actions(native, steps)):
        episodes += step_both(native, looped, actions)
        if step == 3:  # so that lanes fall out of step
            reset_both(native, looped, mask=np.arange(19) % 3 == 1)
    assert episodes.min() >= 2


@given(
    env_id=st.sampled_from(IDS),
    mode=st.sampled_from(AutoresetMode),
    seeds=st.lists(st.integers(0, 2**70), min_size=1, max_size=4),
    limit=st.integers(1, 6),
)
def test_any_seeds_and_time_limit_match(env_id, mode, seeds, limit):
    native, looped = pair(env_id, len(seeds), mode, max_episode_steps=limit)
    reset_both(native, looped, seed=seeds)
    for actions in random_actions(native, 14):
        step_both(native, looped, actions)
    reset_both(native, looped, seed=[None, *seeds[1:]])


def test_later_episodes_do_not_depend_on_earlier_actions():
    starts = []
    for seed in (0, 1):
        env = gym.make(CEILING, slip=0.5)
        env.reset(seed=4)
        for action in random_actions(env, 3 + seed, seed):
            env.step(action)
        starts.append(env.reset()[0])
    assert same(*starts)


def test_unseeded_lanes_differ():
    envs = gym.make_vec(RETINA, 8)
    envs.reset()
    assert len(np.unique(envs.truth.poses, axis=0)) == 8


def test_an_ended_lane_must_be_reset_when_autoreset_is_off():
    envs = gym.make_vec(RETINA, 2, episode_steps=1, autoreset_mode=AutoresetMode.DISABLED)
    envs.reset()
    envs.step([0, 0])
    with pytest.raises(ResetNeeded):
        envs.step([0, 0])


@pytest.mark.parametrize("lanes", [0, 2**20 + 1])
def test_the_number_of_lanes_is_limited(lanes):
    with pytest.raises(ValueError, match="num_envs must be a whole number from 1 to"):
        gym.make_vec(ARM, lanes)


@pytest.mark.parametrize(
    ("env_id", "lanes", "keywords"),
    [
        (CEILING, 4096, {"camera_size": 256}),
        (CEILING, 4096, {"camera_size": 256, "task": "explore", "motor": "continuous"}),
        (RETINA, 200_000, {"rings": 9}),
        (ARM, 2**20, {}),
    ],
)
def test_limits_hold_together(env_id, lanes, keywords):
    with pytest.raises(ValueError, match=f"{lanes:,} lanes of .* the limit is 4 GiB"):
        gym.make_vec(env_id, lanes, **keywords)


@pytest.mark.parametrize("env_id", IDS)
def test_attributes_of_lanes_work_as_in_gymnasiums_loop(env_id):
    native, looped = pair(env_id, 3, AutoresetMode.NEXT_STEP, render_mode="rgb_array")
    reset_both(native, looped, seed=0)
    step_both(native, looped, native.action_space.sample())
    assert same(native.call("render"), looped.call("render"))
    for ours, theirs in zip(native.get_attr("truth"), looped.get_attr("truth"), strict=True):
        assert np.array_equal(ours.best_actions(), theirs.best_actions())
        assert env_id != ARM or np.array_equal(ours.tips, theirs.tips)
    for envs in (native, looped):
        envs.set_attr("label", ["a", "b", "c"])
        envs.set_attr("render_mode", None)
        with pytest.raises(ValueError, match="3"):
            envs.set_attr("label", [1, 2])
        with pytest.raises(AttributeError):
            envs.get_attr("absent")
    for name in ("label", "render_mode", "render", "action_space", "observation_space"):
        assert native.get_attr(name) == looped.get_attr(name)


@pytest.mark.parametrize("keywords", [{}, IMPERFECT], ids=str)
@pytest.mark.parametrize("env_id", [RETINA, CEILING])
def test_each_key_of_a_batch_is_contiguous(env_id, keywords):
    envs = gym.make_vec(env_id, 3, **keywords)
    for observations in (envs.reset()[0], envs.step([0, 0, 0])[0]):
        assert all(readings.flags.c_contiguous for readings in observations.values())
