import gymnasium as gym
import numpy as np
import pytest
from gymnasium.vector import AutoresetMode

from smc_agents import BudgetExceededError, RandomLearner, Transitions, World
from smc_agents.core.batches import rows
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


def test_fault_4_no_transition_spans_a_reset():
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
