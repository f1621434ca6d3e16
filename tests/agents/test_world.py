import copy
import pickle

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.vector import AutoresetMode

from smc_agents import BudgetExceededError, RandomLearner, Transitions, World
from smc_agents.core.batches import rows
from smc_agents.core.source import EnvSource, require_time_limit
from support import ARM, CEILING, IDS, RETINA, same


class Counter(gym.Env):
    """Counts its steps for three, and leaks a secret through `info`."""

    observation_space = gym.spaces.Box(0, 3, (1,))
    action_space = gym.spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        self.count = 0
        return np.zeros(1, np.float32), {"secret": 1}

    def step(self, action):
        self.count += 1
        return np.full(1, self.count, np.float32), 1.0, self.count == 3, False, {"secret": 1}


def whole_stream(world, **options):
    return Transitions.concatenate(list(world.stream(**options)))


@pytest.mark.parametrize("env", [*IDS, "CartPole-v1", "Blackjack-v1", Counter])
@pytest.mark.parametrize(("steps", "lanes"), [(1, None), (1001, None), (100, 7), (5, 64)])
def test_a_stream_spends_the_budget_exactly(env, steps, lanes):
    world = World(env, steps)
    assert len(whole_stream(world, num_envs=lanes)) == world.steps_used == steps


def test_no_transition_spans_a_reset():
    counted = whole_stream(World(Counter, 100), num_envs=3)
    assert np.array_equal(counted.next_observation, counted.observation + 1)
    assert counted.terminated.sum() == 33

    turning = World(CEILING, 600, scenes="noise", actions=["clockwise"], episode_steps=2)
    turns = whole_stream(turning, num_envs=8)
    before, after = (
        o["camera"].reshape(-1, 10, 10) for o in (turns.observation, turns.next_observation)
    )
    assert turns.terminated.any() and turns.truncated.any()
    assert np.array_equal(np.rot90(before, axes=(1, 2)), after)


def test_all_envs_draw_on_one_budget():
    world = World(RETINA, 10)
    env, envs = world.make(), world.make_vec(4)
    env.reset(), envs.reset()
    envs.step([0] * 4), envs.step([0] * 4), env.step(0)
    with pytest.raises(BudgetExceededError, match="9 of 10"):
        envs.step([0] * 4)
    with pytest.raises(ValueError):
        env.step(99)
    env.step(0)
    with pytest.raises(BudgetExceededError):
        env.step(0)
    assert (world.steps_used, world.steps_left) == (10, 0)


@pytest.mark.parametrize(
    ("mode", "used"), [(AutoresetMode.NEXT_STEP, 12), (AutoresetMode.SAME_STEP, 16)]
)
def test_only_real_steps_count_and_info_is_bare(mode, used):
    world = World(Counter, 100)
    envs = world.make_vec(2, mode)
    infos = [envs.reset()[1], *(envs.step([0, 0])[4] for _ in range(8))]
    assert world.steps_used == used
    assert {key for info in infos for key in info} <= {"final_obs", "_final_obs"}
    env = world.make()
    assert env.reset()[1] == env.step(0)[4] == {}


@pytest.mark.parametrize("env_id", IDS)
def test_ground_truth_is_out_of_reach(env_id):
    world = World(env_id, 1)
    for env in (world.make(), world.make_vec(2)):
        assert not hasattr(env.unwrapped, "truth") and env.spec is None


def test_a_learner_may_change_only_training_aids():
    with pytest.raises(ValueError, match="'scramble' is not a training aid"):
        World(RETINA, 1, scramble=1).make_vec(1, scramble=None)
    returns = []
    for aids in ({}, {"reward": "shaped"}):
        env = World(ARM, 240).make(**aids)
        env.reset()
        returns.append(sum(env.step([step / 2000, 0])[1] for step in range(240)))
    assert returns[1] > returns[0] + 0.01


def test_the_seed_fixes_the_stream():
    first, again, other = (vars(whole_stream(World(RETINA, 600, seed))) for seed in (1, 1, 2))
    assert same(first, again) and not same(first, other)


@pytest.mark.parametrize(
    "arguments", [(RETINA, -1), (RETINA, 1.5), (RETINA, 1, -1), (Counter(), 1)]
)
def test_bad_arguments_are_refused(arguments):
    with pytest.raises(ValueError, match="must be"):
        World(*arguments)


@pytest.mark.parametrize("env_id", [*IDS, "Blackjack-v1"])
def test_predict_takes_one_observation_or_a_batch(env_id):
    world = World(env_id, 0)
    learner, envs = RandomLearner().learn(world), world.make_vec(5)
    observations, _ = envs.reset()
    assert learner.predict(observations)[0] in envs.action_space
    assert learner.predict(rows(observations, 0))[0] in world.action_space


def test_predict_names_what_is_wrong():
    with pytest.raises(RuntimeError, match=r"call learn\(world\)"):
        RandomLearner().predict(np.zeros(3))
    with pytest.raises(ValueError, match=r"shape \(3,\)"):
        RandomLearner().learn(World(ARM, 0)).predict(np.zeros(4))
    with pytest.raises(ValueError, match=r"keys \['camera'\]"):
        RandomLearner().learn(World(CEILING, 0)).predict(np.zeros(100))


def test_a_larger_budget_gives_more_batches_and_episodes_still_end():
    batches = [list(World(RETINA, steps).stream()) for steps in (1000, 10_000, 100_000)]
    assert 2 * len(batches[0]) < len(batches[1]) < len(batches[2]) / 2
    assert all(any(batch.truncated.any() for batch in each) for each in batches)


def test_no_edit_by_a_learner_reaches_the_stream():
    def vandal(observations):
        observations += 100
        return [0, 0]

    for batch in World(Counter, 20).stream(vandal, 2):
        assert np.array_equal(batch.next_observation, batch.observation + 1)
        batch.next_observation[:] = -1


def test_the_seed_fixes_what_the_spaces_sample():
    def samples(seed):
        world = World(ARM, 0, seed)
        envs = world.make_vec(2)
        spaces = world.action_space, world.observation_space, envs.single_action_space
        return [space.sample().tolist() for space in (*spaces, envs.action_space)]

    assert samples(1) == samples(1)
    assert all(one != other for one, other in zip(samples(1), samples(2), strict=True))


@pytest.mark.filterwarnings("ignore")
def test_steps_in_other_processes_are_refused():
    world = World(Counter, 100)
    with pytest.raises(RuntimeError, match="steps of another process"):
        envs = gym.vector.AsyncVectorEnv([world.make] * 2)
        envs.reset()
    envs.close(terminate=True)


def test_a_copy_of_an_env_is_counted_and_a_pickle_is_refused():
    world = World(RETINA, 100)
    for env, action in [(world.make(), 0), (world.make_vec(2), [0, 0])]:
        env.reset()
        copy.deepcopy(env).step(action), copy.copy(env).step(action)
        with pytest.raises(RuntimeError, match="pickled copy"):
            pickle.loads(pickle.dumps(env)).step(action)
    assert world.steps_used == 6
    assert len(whole_stream(copy.deepcopy(world))) == 94 and not world.steps_left


def test_a_learner_may_use_only_reset_aids():
    for env in (World(CEILING, 1).make(), World(CEILING, 1).make_vec(2)):
        with pytest.raises(ValueError, match="'pose' is not a reset aid"):
            env.reset(options={"pose": (0, 5, 5, 0)})
    World(ARM, 1).make_vec(2).reset(options={"distance": 0.5, "tilt": 3})


@pytest.mark.parametrize("wraps", [0, 2**64])
def test_no_seed_reaches_the_test_episodes(wraps):
    seed, world = 2**62 + 2**40 + wraps, World(RETINA, 0)
    tested = gym.make(RETINA).reset(seed=seed)[0]
    assert not same(world.make().reset(seed=seed)[0], tested)
    for seeds in (seed, [seed]):
        assert not same(rows(world.make_vec(1).reset(seed=seeds)[0], 0), tested)
    assert same(world.make().reset(seed=np.int64(4))[0], gym.make(RETINA).reset(seed=4)[0])


@pytest.mark.parametrize("wrap", [lambda env: env, gym.wrappers.RecordEpisodeStatistics])
def test_a_factory_that_repeats_an_env_is_refused(wrap):
    env = Counter()
    with pytest.raises(ValueError, match="same env twice"):
        World(lambda: wrap(env), 10)


@pytest.mark.parametrize(
    ("env_id", "action"),
    [
        ("Pendulum-v1", [np.nan]),
        ("Pendulum-v1", [1.0] * 4),
        (ARM, [np.inf, 0]),
        (Counter, 2),
        (Counter, 0.5),
        (Counter, [0]),
        (Counter, None),
    ],
)
def test_a_bad_action_is_refused_on_any_env(env_id, action):
    world = World(env_id, 10)
    for env, sent in [(world.make(), action), (world.make_vec(2), [action] * 2)]:
        env.reset()
        with pytest.raises(ValueError, match="action"):
            env.step(sent)
    assert world.steps_used == 0


def test_an_env_with_no_time_limit_is_refused():
    for env in (Counter, "Pendulum-v1", RETINA):
        require_time_limit(EnvSource(env, {}))
    with pytest.raises(ValueError, match="give the env a time limit"):
        require_time_limit(EnvSource("Pendulum-v1", {"max_episode_steps": -1}), 2000)


def test_a_worlds_envs_work_with_gymnasiums_tools():
    assert World(RETINA, 0).make().render() is None
    drawn = World(RETINA, 0, render_mode="rgb_array")
    env, envs = drawn.make(), drawn.make_vec(2)
    env.reset(), envs.reset()
    assert env.render().shape == envs.call("render")[1].shape
    assert envs.autoreset_mode is AutoresetMode.SAME_STEP
    assert envs.get_attr("action_space") == (drawn.action_space,) * 2
    for leak in (envs.get_attr, envs.call, lambda name: envs.set_attr(name, None)):
        with pytest.raises(AttributeError, match="truth"):
            leak("truth")

    timed = gym.wrappers.TimeAwareObservation(World("CartPole-v1", 1).make())
    timed.reset()
    assert timed.step(0)[0][-1] == 1 and timed.observation_space.high[-1] == 500
    flat = gym.wrappers.vector.FlattenObservation(World(RETINA, 2).make_vec(2, "NextStep"))
    flat.reset()
    assert flat.step([0, 0])[0].shape == (2, 400)
