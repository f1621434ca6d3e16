"""What a task measures, under any spelling of its env, and in whose body."""

import threading
from dataclasses import replace
from functools import cache

import gymnasium as gym
import numpy as np
import pytest
from learners_for_tests import HOMING, SEARCH, Idle, Lever

from smc_agents import PermutationLearner, Recording, World, load, pretrained
from smc_bench import TASKS, Task, train
from smc_bench.comparison.values import plain
from smc_bench.learners.presets import LEARNERS
from smc_bench.tasks.oracles import Oracle
from support import ARM, CEILING, RETINA


def spellings(env_id):
    return {
        "bare id": env_id.removeprefix("smc_envs:"),
        "factory": lambda **keywords: gym.make(env_id, **keywords),
        "wrapped": lambda **k: gym.wrappers.RecordEpisodeStatistics(gym.make(env_id, **k)),
    }


@cache
def findings(env):
    task = replace(SEARCH, env=env)
    learner = train(task, "visual-field", 600, seed=2)
    preset = plain(vars(LEARNERS["ppo"].build(task)))
    return task.score(learner), task.score(Oracle()), task.structure(learner), preset


@pytest.mark.parametrize("env", spellings(RETINA).values(), ids=spellings(RETINA))
def test_search_is_the_same_task_however_its_env_is_named(env):
    score, oracle, structure, preset = findings(env)
    assert (score, oracle, structure, preset) == findings(RETINA)
    assert 0.13 < score["score"] < oracle["score"] == 1
    assert structure["sources_lowest"] > 0.3 and preset["standardise"]


def test_a_wrapped_arm_is_scored_on_the_same_ten_surfaces():
    task, agent = TASKS["arm-follow"], pretrained("touch-arm")
    wrapped = replace(task, env=spellings(ARM)["wrapped"])
    assert wrapped.score(agent) == pytest.approx(task.score(agent), abs=1e-6)


def test_a_plain_task_on_a_suite_env_gets_its_score_and_oracle():
    assert Task("plain", RETINA, episodes=3).score(Oracle()) == {"score": 1}
    total = Task("plain", RETINA, episodes=3, measures={"score": "mean return"})
    assert total.score(Oracle()) == {"score": 100} and total.traits.metric == "mean return"


def test_the_oracle_is_left_out_where_a_wrapper_changes_the_actions():
    def turned(**keywords):
        env = gym.make(RETINA, **keywords)
        return gym.wrappers.TransformAction(env, lambda action: (action + 1) % 8, env.action_space)

    assert not replace(SEARCH, env=turned).traits.has_oracle


def test_a_users_env_brings_its_own_oracle_and_measures():
    class Known(Lever):
        metadata = {"measures": {"score": "max length", "lever": "mean levers"}}
        truth = property(lambda self: self)
        levers = property(lambda self: np.array([self.paying]))

        def best_actions(self):
            return self.levers

        def structure(self, learner):
            return {"knows": learner.action == self.paying}

    task = Task("known", Known, episodes=3)
    assert task.score(Oracle()) == {"score": 1, "lever": 1}
    assert task.structure(Idle(1)) == {"knows": 1}
    with pytest.raises(ValueError, match="one of mean, min, max"):
        replace(task, measures={"score": "best return"}).score(Oracle())


@pytest.mark.parametrize(
    "body", [{"scramble": 7}, {}, {"scramble": 2, "camera_size": 12, "scenes": "noise"}], ids=str
)
def test_a_saved_learner_is_scored_in_the_body_that_it_learned_in(body):
    PermutationLearner().learn(World(CEILING, 1000, **body)).save("agent.npz")
    for seed in (None, 4):
        assert HOMING.score(load("agent.npz"), seed)["score"] > 0.95
    assert HOMING.structure(load("agent.npz"))["successors_right"] == 1


def test_the_tasks_own_keywords_come_before_the_learners():
    learner = train(HOMING, "permutation", 500, seed=3)
    assert HOMING.score(learner)["score"] > 0.95
    assert HOMING.with_keywords({"scramble": 0}).score(learner)["score"] < 0.3


def test_a_learner_that_does_not_know_its_body_is_asked_for_it():
    log = Recording.record(World(CEILING, 500, scramble=3))
    learner = PermutationLearner()
    learner.setup(log.observation_space, log.action_space, np.random.default_rng(0))
    learner.observe(log.transitions)
    with pytest.raises(ValueError, match="does not say which body"):
        HOMING.score(learner)
    assert HOMING.score(learner, seed=3)["score"] > 0.95


class Riddle(gym.Env):
    """The last of eight answers pays, three times over. The next reading shows whether it did."""

    observation_space = gym.spaces.Discrete(2)
    action_space = gym.spaces.Discrete(8)

    def reset(self, *, seed=None, options=None):
        self.left = 3
        return 0, {}

    def step(self, action):
        self.left -= 1
        return int(action == 7), float(action == 7), not self.left, False, {}


class Crammer:
    """Spends no steps. It tries an answer in each lane of the test, and keeps the one that paid."""

    def __init__(self, keeps_it_in):
        self.keeps_it_in, self.notes, self.lock = keeps_it_in, [], None
        type(self).shared = []

    def predict(self, seen, state=None, episode_start=None, deterministic=True):
        own, last = state or ([], np.zeros(len(seen), int))
        notes = {"itself": self.notes, "its state": own, "its class": self.shared}[self.keeps_it_in]
        notes += last[seen == 1].tolist()
        actions = np.full(len(seen), notes[0]) if notes else np.arange(len(seen)) % 8
        return actions, (own, actions)


@pytest.mark.parametrize("can_be_copied", [True, False])
@pytest.mark.parametrize("keeps_it_in", ["itself", "its state", "its class"])
def test_learning_on_the_test_earns_no_score(keeps_it_in, can_be_copied):
    crammer = Crammer(keeps_it_in)
    crammer.lock = None if can_be_copied else threading.Lock()
    with pytest.raises(ValueError, match="Crammer learns on the test"):
        Task("riddle", Riddle, episodes=24).score(crammer)


@pytest.mark.parametrize(
    ("control", "task", "low", "high"),
    [
        ("nearest-brightness", "retina-search", 0.6, 0.8),
        ("nearest-histogram", "retina-search", 0.9, 1),
        ("nearest-histogram", "retina-search-imperfect", 0.45, 0.7),
        ("nearest-histogram", "retina-search-continuous", 0, 0.05),
    ],
)
def test_shortcuts_solve_only_the_exact_retina(control, task, low, high):
    task = replace(TASKS[task], episodes=20)
    assert low <= task.score(LEARNERS[control].build(task), seed=1)["score"] <= high


@pytest.mark.parametrize("task", TASKS)
def test_every_task_can_be_solved(task):
    assert replace(TASKS[task], episodes=40).score(Oracle(), seed=1)["score"] >= 0.95


@pytest.mark.parametrize("draws", ["alike", "by what it sees"])
def test_a_policy_that_draws_by_chance_is_not_taken_for_a_cheat(draws):
    class Dice(Idle):
        def act(self, observations):
            if draws == "by what it sees":
                self.rng.random(int(observations["goal"].sum()) % 7)
            return self.rng.integers(8, size=len(observations["goal"]))

    assert SEARCH.score(Dice().learn(SEARCH.world(0, 0)))["score"] == pytest.approx(0.125, abs=0.04)
