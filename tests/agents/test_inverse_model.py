from dataclasses import replace

import gymnasium as gym
import numpy as np
import pytest
import torch
from gymnasium import spaces

from smc_agents import InverseModelLearner, Recording, Transitions, World, check_learner, load
from smc_agents.rl.hindsight import Hindsight
from smc_bench import TASKS
from smc_bench.learners.presets import LEARNERS
from support import ARM, CEILING, RETINA

PLACES = 12


class Ring(gym.Env):
    """A bump on a ring of sensels, which an action shifts by up to one place. It never pays."""

    def __init__(self, action_space, shift):
        view = spaces.Box(0, 1, (PLACES,))
        self.observation_space = spaces.Dict({"view": view, "goal": view})
        self.action_space, self._shift = action_space, shift

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self._place, self._steps = self.np_random.integers(PLACES), 0
        return {"view": bump(self._place), "goal": bump(0)}, {}

    def step(self, action):
        self._place, self._steps = self._place + self._shift(action), self._steps + 1
        return {"view": bump(self._place), "goal": bump(0)}, 0.0, False, self._steps == 10, {}


def bump(places):
    angles = (np.arange(PLACES) - np.asarray(places)[..., None]) * 2 * np.pi / PLACES
    return np.exp(3 * np.cos(angles) - 3).astype(np.float32)


def weights(learner):
    return torch.nn.utils.parameters_to_vector(learner.network.parameters())


def test_it_learns_to_search_and_shuffled_actions_teach_it_nothing():
    task = TASKS["retina-search"]
    recording = Recording.record(task.world(3000, seed=0))
    learner = recording.teach(LEARNERS["inverse-model"].build(task, width=64))
    assert task.score(learner, 0)["score"] > 0.4

    steps, rng = recording.transitions, np.random.default_rng(0)
    learner.setup(recording.observation_space, recording.action_space, rng)
    learner.observe(replace(steps, action=rng.permutation(steps.action)))
    assert task.score(learner, 0)["score"] < 0.2  # chance is 0.125


def test_a_longer_horizon_reaches_further_goals():
    world = World(lambda: Ring(spaces.Discrete(3, start=-1), int), 2000)
    learner = InverseModelLearner(horizon=6, width=32).learn(world)
    places, offsets = np.repeat(np.arange(PLACES), 6), np.tile([-3, -2, -1, 1, 2, 3], PLACES)
    actions, _ = learner.predict({"view": bump(places), "goal": bump(places + offsets)})
    assert np.array_equal(actions, np.sign(offsets))


def test_it_learns_continuous_actions_in_their_own_units():
    world = World(lambda: Ring(spaces.Box(10, 14, (1,)), lambda a: a[0] / 2 - 6), 3000)
    learner = InverseModelLearner(horizon=1, width=32, replay=64).learn(world)
    places, offsets = np.random.default_rng(0).uniform(-1, 1, (2, 100)) * [[PLACES], [1]]
    actions, _ = learner.predict({"view": bump(places), "goal": bump(places + offsets)})
    assert all(action in world.action_space for action in actions)
    assert np.abs(actions[:, 0] / 2 - 6 - offsets).mean() < 0.12  # standing still misses by 0.5


def test_hindsight_stays_within_a_lanes_episode_and_the_memory():
    memory = Hindsight(capacity=20, sensels=1, goal_size=1, components=1)
    for time in range(15):  # a reading is 100 lane + time; one lane ends at 10, one restarts at 12
        before, nothing = np.array([[time], [100 + time]]), np.zeros(2)
        ends, starts = np.array([time == 10, False]), np.array([False, time == 12])
        steps = Transitions(before, nothing, before + 1, nothing, ends, nothing, start=starts)
        memory.add(steps, before, before, before + 1)
    before, actions, reached = memory.sample(3000, 3, np.random.default_rng(0))
    episodes = [(5, 11), (11, 15), (105, 112), (112, 115)]
    possible = {
        (t, min(t + k, end)) for a, end in episodes for t in range(a, end) for k in (1, 2, 3)
    }
    assert set(zip(before[:, 0], reached[:, 0], strict=True)) == possible
    assert np.array_equal(actions, before)


def test_it_reads_neither_rewards_nor_goals_nor_global_generators():
    recording = Recording.record(World(CEILING, 100))
    steps, before = recording.transitions, torch.get_rng_state()
    blind = replace(
        steps,
        reward=steps.reward + 9,
        observation={"camera": steps.observation["camera"]},
        next_observation={"camera": steps.next_observation["camera"]},
    )

    def trained(transitions, seed):
        learner = InverseModelLearner(width=8)
        learner.setup(
            recording.observation_space, recording.action_space, np.random.default_rng(seed)
        )
        learner.observe(transitions)
        return weights(learner)

    assert torch.equal(trained(steps, 0), trained(blind, 0))
    assert not torch.equal(trained(steps, 0), trained(steps, 1))
    assert torch.equal(torch.get_rng_state(), before)


@pytest.mark.parametrize("keywords", [{}, {"motor": "continuous"}, {"task": "explore"}])
def test_a_loaded_one_acts_alike_and_learns_on(keywords):
    learner = InverseModelLearner(width=8).learn(World(CEILING, 100, **keywords))
    learner.save("agent.npz")
    loaded, seen = load("agent.npz"), gym.make_vec(CEILING, 20).reset(seed=0)[0]
    assert np.array_equal(loaded.predict(seen)[0], learner.predict(seen)[0])
    loaded.observe(Recording.record(World(CEILING, 8, **keywords)).transitions)
    assert 0 < (weights(loaded) - weights(learner)).abs().max() < 0.01


def test_it_passes_the_checks_and_refuses_what_it_cannot_do():
    check_learner(InverseModelLearner(width=8, replay=1), RETINA)
    arm, retina = World(ARM, 0), World(RETINA, 0)
    with pytest.raises(ValueError, match="no 'goal'"):
        InverseModelLearner().check_spaces(arm.observation_space, arm.action_space)
    with pytest.raises(ValueError, match="bounded"):
        InverseModelLearner().check_spaces(retina.observation_space, spaces.Box(0, np.inf))
    with pytest.raises(ValueError, match="goal_field must be one of"):
        InverseModelLearner().learn(World(RETINA, 10, task="explore"))
    with pytest.raises(ValueError, match="horizon must be"):
        InverseModelLearner(horizon=0)
