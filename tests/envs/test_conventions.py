"""What other libraries take for granted, because it holds on CartPole."""

import copy
import pickle
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.envs.registration import EnvSpec
from gymnasium.wrappers import TimeAwareObservation

from support import ARM, CEILING, IDS, RETINA, noise_image, same, write_image

every_face = pytest.mark.parametrize(
    "make", [gym.make, lambda env_id, **k: gym.make_vec(env_id, 3, **k)], ids=["single", "batch"]
)
with_cartpole = pytest.mark.parametrize("env_id", ["CartPole-v1", RETINA, CEILING])


@every_face
@pytest.mark.parametrize("env_id", IDS)
def test_an_unknown_keyword_is_also_pythons_type_error(make, env_id):
    with pytest.raises(TypeError, match="unexpected keyword argument 'frameskip'"):
        make(env_id, frameskip=1)
    with pytest.raises(ValueError, match=r"unknown keyword 'frameskip'; accepted: .*sensor_noise"):
        make(env_id, frameskip=1)


@every_face
@pytest.mark.parametrize("env_id", IDS)
def test_a_direct_base_comes_from_gymnasium(make, env_id):
    assert any(base.__module__.startswith("gymnasium.") for base in type(make(env_id)).__bases__)


@pytest.mark.parametrize(
    ("env_id", "keywords", "length"),
    [(RETINA, {}, 100), (CEILING, {"episode_steps": 500}, 500), (ARM, {}, 240)],
)
def test_the_spec_knows_how_long_an_episode_lasts(env_id, keywords, length):
    env = gym.make(env_id, **keywords)
    assert env is env.unwrapped
    timed = TimeAwareObservation(env, flatten=False, normalize_time=True)
    timed.reset(seed=0)
    steps = [timed.step(np.zeros(env.action_space.shape, int)) for _ in range(length)]
    assert [any(step[2:4]) for step in steps] == [False] * (length - 1) + [True]
    assert steps[-1][0]["time"] == 1


@every_face
@with_cartpole
def test_the_seed_of_an_unseeded_env_replays_it(make, env_id):
    env = make(env_id)
    episodes = env.reset()[0], env.reset()[0]
    assert same((env.reset(seed=env.np_random_seed)[0], env.reset()[0]), episodes)
    assert not same(make(env_id).reset()[0], episodes[0])


@every_face
@with_cartpole
@pytest.mark.parametrize("seeds", [[], [None], [5, None]], ids=str)
def test_a_saved_generator_replays_the_next_episodes(make, env_id, seeds):
    env, other = make(env_id), make(env_id)
    for seed in seeds:
        env.reset(seed=seed)
    env = copy.deepcopy(env)
    state, pickled = env.np_random.bit_generator.state, pickle.dumps(env.np_random)
    episodes = env.reset()[0], env.reset()[0]
    assert not same(*episodes)
    env.np_random.bit_generator.state, other.np_random = state, pickle.loads(pickled)
    for replay in (env, other):
        assert same((replay.reset()[0], replay.reset()[0]), episodes)


@every_face
@with_cartpole
def test_a_users_generator_decides_the_next_episode(make, env_id):
    env, starts = make(env_id), []
    for seed in (1, 1, 2):
        env.np_random = np.random.default_rng(seed)
        starts.append(env.reset()[0])
    assert same(*starts[:2]) and not same(*starts[1:])


def test_draws_from_np_random_leave_a_seeds_episodes_alone():
    env, twin = gym.make(RETINA), gym.make(RETINA)
    env.reset(seed=3), twin.reset(seed=3)
    assert env.np_random.random() == np.random.default_rng(3).random()
    assert same(env.reset()[0], twin.reset()[0])


@pytest.mark.parametrize("remake", [gym.make, gym.make_vec])
def test_a_spec_with_a_path_survives_json(remake):
    write_image("photos/a.png", noise_image(0))
    mode = {} if remake is gym.make else {"autoreset_mode": gym.vector.AutoresetMode.SAME_STEP}
    env = remake(CEILING, scenes=Path("photos"), scramble=np.int64(2), **mode)
    again = remake(EnvSpec.from_json(env.spec.to_json()))
    assert same(env.reset(seed=0)[0], again.reset(seed=0)[0])
    assert again.metadata == env.metadata
