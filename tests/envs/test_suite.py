"""What every env promises."""

import copy
import inspect
import os
import pickle
import pydoc
import typing

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.error import ResetNeeded
from gymnasium.utils.env_checker import check_env
from scipy.stats import kstest
from stable_baselines3 import PPO
from stable_baselines3.common.env_checker import check_env as sb3_check_env

from smc_agents.core.batches import arrays_in, map_arrays
from support import (
    ARM,
    CEILING,
    IDS,
    IMPERFECT,
    RETINA,
    python,
    random_actions,
    rollout,
    same,
    write_image,
)

VARIANTS = [
    (RETINA, {}),
    (RETINA, {"task": "explore"}),
    (RETINA, {"rings": 2, "scramble": 3, "sensor_noise": 0.1}),
    (CEILING, {}),
    (CEILING, {"task": "explore"}),
    (CEILING, {"camera_size": 7, "scramble": 3, "sensor_noise": 0.1, "slip": 0.2}),
    (RETINA, IMPERFECT | {"dead": 0.2, "goggles": "inverted", "motor": "continuous"}),
    (CEILING, IMPERFECT | {"scramble": 1, "motor": "continuous", "motor_noise": 0.05}),
    (ARM, {}),
    (ARM, {"physics": "fast", "surfaces": "random", "sensor_noise": 0.1, "reward": "shaped"}),
    (ARM, {"physics": "fast", "blackout": (6, 9), "scramble": 0, "reward": "author"}),
]
every_variant = pytest.mark.parametrize(("env_id", "keywords"), VARIANTS, ids=str)
every_id = pytest.mark.parametrize("env_id", IDS)


@every_variant
def test_both_checkers_pass_without_warnings(env_id, keywords):
    check_env(gym.make(env_id, **keywords).unwrapped)
    sb3_check_env(gym.make(env_id, **keywords))


@every_variant
def test_observations_stay_in_their_space(env_id, keywords):
    env = gym.make(env_id, **keywords)
    env.reset(seed=0)
    for observation, reward, *flags in rollout(env, random_actions(env, 250)):
        assert observation in env.observation_space
        assert [type(value) for value in (reward, *flags)] == [float, bool, bool]


def test_a_seed_gives_one_run_in_fresh_processes():
    script = f"""
import gymnasium as gym
for env_id in {IDS}:
    env = gym.make(env_id, sensor_noise=0.1, **({{}} if "Arm" in env_id else {{"scramble": 1}}))
    env.reset(seed=5), env.action_space.seed(5)
    print([env.step(env.action_space.sample()) for _ in range(20)][-1])
"""
    first, second = (python("-c", script, env=os.environ | {"PYTHONHASHSEED": s}) for s in "12")
    assert first.stdout == second.stdout
    assert first.stdout.count("float32") > 10


@every_variant
def test_a_used_env_equals_a_fresh_one(env_id, keywords):
    used, fresh = gym.make(env_id, **keywords), gym.make(env_id, **keywords)
    aids = {"distance": 0.3, "blackout": 0.0, "reward": "shaped"} if env_id == ARM else None
    used.reset(seed=1, options=aids)
    rollout(used, random_actions(used, 130, seed=1))
    actions = random_actions(used, 260)
    assert same(used.reset(seed=2)[0], fresh.reset(seed=2)[0])
    assert same(rollout(used, actions), rollout(fresh, actions))
    fresh.reset(seed=3)
    used.reset(seed=2)
    assert not same(rollout(used, actions), rollout(fresh, actions))


@every_id
@pytest.mark.parametrize("make", [gym.make, lambda env_id: gym.make_vec(env_id, 2)])
def test_observations_belong_to_the_caller(env_id, make):
    env, twin = make(env_id), make(env_id)
    kept, _ = env.reset(seed=0)
    snapshot = copy.deepcopy(kept)
    twin.reset(seed=0)
    for action in random_actions(env, 5):
        result = env.step(action)[:4]
        assert same(result, twin.step(action)[:4])
        map_arrays(lambda array: np.asarray(array).fill(1), result)
    assert same(kept, snapshot)


@every_variant
@pytest.mark.parametrize("clone", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_a_copy_continues_the_same(env_id, keywords, clone):
    env = gym.make(env_id, **keywords)
    env.reset(seed=0)
    rollout(env, random_actions(env, 17))
    copied, actions = clone(env), random_actions(env, 260, seed=1)
    expected = rollout(env, actions)
    del env  # the copy must not lean on the original's memory
    for one, other in zip(arrays_in(expected), arrays_in(rollout(copied, actions)), strict=True):
        np.testing.assert_allclose(one, other, rtol=0, atol=1e-9)


def test_workers_find_the_ids():
    script = f"""
import gymnasium as gym, joblib
make = lambda env_id: gym.make(env_id).spec.name
print(joblib.Parallel(2)(joblib.delayed(make)(env_id) for env_id in {IDS}))
for context in ("spawn", "fork"):
    envs = gym.make_vec({ARM!r}, 2, "async", {{"context": context}})
    envs.reset(seed=0)
    print(envs.step(envs.action_space.sample())[0].shape)
    envs.close()
"""
    names = ["SaccadingRetina", "HolonomicCeilingCam", "TouchArm"]
    assert python("-c", script).stdout.splitlines() == [str(names), "(2, 3)", "(2, 3)"]


def test_frames_need_no_screen():
    script = f"""
import sys, gymnasium as gym
for env_id in {IDS}:
    env = gym.make(env_id, render_mode="rgb_array")
    env.reset(seed=0), env.action_space.seed(1)
    first = env.render()
    for _ in range(3):
        env.step(env.action_space.sample())
    assert first.dtype == "uint8" and first.shape[2] == 3 and (first != env.render()).any()
print("pygame" in sys.modules)
"""
    bare = {k: v for k, v in os.environ.items() if k not in ("DISPLAY", "SDL_VIDEODRIVER")}
    assert python("-c", script, env=bare).stdout == "False\n"


@every_id
def test_the_window_shows_the_frame(env_id):
    import pygame

    window, array = (gym.make(env_id, render_mode=mode) for mode in ("human", "rgb_array"))
    window.reset(seed=0), array.reset(seed=0)
    shown = pygame.surfarray.array3d(pygame.display.get_surface()).swapaxes(0, 1)
    window.close()
    assert np.array_equal(shown, array.render())


@pytest.mark.parametrize(
    ("env_id", "keywords", "length", "flags"),
    [
        (RETINA, {}, 100, (False, True)),
        (RETINA, {"task": "explore"}, 10_000, (False, True)),
        (CEILING, {}, 30, (False, True)),
        (CEILING, {"episode_steps": 1}, 1, (False, True)),
        (ARM, {}, 240, (True, False)),
    ],
)
def test_a_time_limit_truncates(env_id, keywords, length, flags):
    env = gym.make(env_id, **keywords)
    env.reset(seed=0)
    ends = [env.step(np.zeros(env.action_space.shape, int))[2:4] for _ in range(length)]
    assert ends == [(False, False)] * (length - 1) + [flags]


@pytest.mark.parametrize("env_id", [RETINA, CEILING])
@pytest.mark.parametrize("action", [np.int64(3), np.uint8(3), np.array(3), np.array(3, np.int32)])
def test_any_integer_is_an_action(env_id, action):
    env, twin = gym.make(env_id), gym.make(env_id)
    env.reset(seed=0), twin.reset(seed=0)
    assert same(env.step(action)[:4], twin.step(3)[:4])


@every_variant
def test_sb3_policies_take_the_observations(env_id, keywords):
    env = gym.make(env_id, **keywords)
    model = PPO("MlpPolicy" if env_id == ARM else "MultiInputPolicy", env, n_steps=8, batch_size=8)
    action, _ = model.learn(8).predict(env.reset()[0])
    assert action in env.action_space


@pytest.mark.parametrize(
    ("env_id", "bad"),
    [(env_id, bad) for env_id in (RETINA, CEILING) for bad in (-1, 8, 1.5, np.nan, None, [1, 2])]
    + [(ARM, bad) for bad in ([np.nan, 0], [0, np.inf], [0], 0.5, "no", [[0, 0, 0]])],
)
def test_a_bad_action_changes_nothing(env_id, bad):
    env, twin = gym.make(env_id), gym.make(env_id)
    env.reset(seed=0), twin.reset(seed=0)
    with pytest.raises(ValueError, match="actions must be"):
        env.step(bad)
    actions = random_actions(env, 3)
    assert same(rollout(env, actions), rollout(twin, actions))


@every_id
def test_stepping_needs_a_reset(env_id):
    for env in (gym.make(env_id), gym.make_vec(env_id, 2)):
        with pytest.raises(ResetNeeded):
            env.step(env.action_space.sample())


@pytest.mark.parametrize(
    ("env_id", "keywords", "message"),
    [
        (RETINA, {"task": "serch"}, "'search', 'explore'"),
        (RETINA, {"scrambel": 1}, "accepted: task, scenes, split, scramble"),
        (RETINA, {"scramble": True}, "whole number"),
        (RETINA, {"rings": 10}, "from 1 to 9"),
        (RETINA, {"sensor_noise": -1}, "at least 0"),
        (RETINA, {"episode_steps": 0}, "episode_steps"),
        (RETINA, {"split": "valid"}, "'all', 'train', 'test'"),
        (RETINA, {"scenes": "fotos"}, "'photos', 'noise'"),
        (CEILING, {"camera_size": 10**6}, "from 2 to 256"),
        (CEILING, {"actions": ["forwards"]}, "accepted: stay, left"),
        (CEILING, {"actions": "forward"}, "a list"),
        (CEILING, {"actions": ["stay", "jump"]}, "task='explore'"),
        (CEILING, {"slip": 2}, "from 0 to 1"),
        (RETINA, {"irregularity": 2.1}, "from 0 to 2"),
        (RETINA, {"flicker": -0.1}, "from 0 to 1"),
        (RETINA, {"unequal": np.nan}, "from 0 to 1"),
        (RETINA, {"dead": 5}, "from 0 to 1"),
        (RETINA, {"goggles": "upside down"}, "None, 'mirrored', 'inverted'"),
        (RETINA, {"motor": "smooth"}, "'discrete', 'continuous'"),
        (RETINA, {"motor_noise": 0.1}, "needs motor='continuous'"),
        (RETINA, {"reward": "shaped"}, "needs motor='continuous'"),
        (CEILING, {"reward": "shaped", "motor": "continuous", "task": "explore"}, "with a goal"),
        (CEILING, {"motor": "continuous", "actions": ["left"]}, "need motor='discrete'"),
        (CEILING, {"motor": "continuous", "slip": 0.1}, "need motor='discrete'"),
        (ARM, {"substeps": 1}, "from 5 to 1000"),
        (ARM, {"physics": "box2d"}, "'pymunk', 'fast'"),
        (ARM, {"blackout": np.nan}, "finite"),
    ],
)
def test_bad_keywords_say_what_is_accepted(env_id, keywords, message):
    with pytest.raises(ValueError, match=message):
        gym.make(env_id, **keywords)


@pytest.mark.parametrize(
    ("env_id", "options"),
    [
        (RETINA, {"pose": (0, 0, 0, 1)}),
        (CEILING, {"pose": (0, 512, 0, 0)}),
        (CEILING, {"pose": (11, 0, 0, 0)}),
        (CEILING, {"tilt": 0}),
        (ARM, {"tilt": np.nan}),
        (ARM, {"distance": [0.4, 0.5]}),
    ],
)
def test_bad_reset_options_are_refused(env_id, options):
    with pytest.raises(ValueError, match=next(iter(options))):
        gym.make(env_id).reset(options=options)


@pytest.mark.parametrize("env_id", [RETINA, CEILING])
@pytest.mark.parametrize("keywords", [{}, {"irregularity": 1}], ids=str)
def test_noise_is_gaussian_and_fresh_for_each_reading(env_id, keywords):
    grey = write_image("grey.png", np.full((40, 40), 128, np.uint8))
    envs = gym.make_vec(env_id, 100, scenes=grey, sensor_noise=0.05, **keywords)
    first, second = (
        np.hstack(arrays_in(o)) for o in (envs.reset(seed=0)[0], envs.step([0] * 100)[0])
    )
    assert kstest(first.ravel(), "norm", (128 / 255, 0.05)).pvalue > 0.01
    for one, other in [(first[:, :100], second[:, :100]), (first[:, :100], first[:, -100:])]:
        assert abs(np.corrcoef(one.ravel(), other.ravel())[0, 1]) < 0.04
    goal_is_held = np.array_equal(first[:, -100:], second[:, -100:])
    assert goal_is_held == (env_id == CEILING)


@every_id
def test_help_and_editors_show_every_keyword(env_id):
    single, batched = type(gym.make(env_id)), type(gym.make_vec(env_id, 1))
    defaults = {name: each.default for name, each in inspect.signature(single).parameters.items()}
    assert same(single(**defaults).reset(seed=0)[0], single().reset(seed=0)[0])
    assert defaults.keys() < inspect.signature(batched).parameters.keys()
    assert "sensor_noise: float = 0.0" in pydoc.render_doc(batched)
    (for_editors,) = typing.get_args(single.__init__.__annotations__["keywords"])
    assert {"render_mode", *for_editors.__annotations__} == defaults.keys()


def test_the_public_names_load_on_demand():
    script = """
import sys, smc_envs
print("numba" in sys.modules)
from smc_envs import *
print(TouchArmEnv(physics="fast").reset()[0].shape, "pymunk" in sys.modules)
"""
    assert python("-c", script).stdout == "False\n(3,) False\n"


def test_a_second_process_compiles_nothing():
    script = f"""
import gymnasium as gym
from numba.core.event import install_recorder
with install_recorder("numba:compile") as compiles:
    for env_id, keywords in {VARIANTS}:
        envs = gym.make_vec(env_id, 2, autoreset_mode="SameStep", max_episode_steps=1, **keywords)
        envs.reset(), envs.step(envs.action_space.sample())
print(len(compiles.buffer))
"""
    python("-c", script)
    assert python("-c", script).stdout == "0\n"
