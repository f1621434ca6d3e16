import sys

import gymnasium as gym
import numpy as np
import pytest

from smc_agents import PermutationLearner, RandomLearner, check_learner
from support import ARM, CEILING, RETINA


def altered(**members):
    return type("Altered", (RandomLearner,), members)()


class Levers(gym.Env):
    observation_space = gym.spaces.Discrete(2)
    action_space = gym.spaces.Tuple([gym.spaces.Discrete(3), gym.spaces.Box(-1, 1, (2,))])

    def reset(self, *, seed=None, options=None):
        return 0, {}

    def step(self, action):
        return 1, 0.0, True, False, {}


def late_nan(self, observations, state, starts, deterministic):
    state = 1 + (state or 0)
    return np.full((len(observations), 2), np.nan if state > 200 else 0), state


def cramming(self, observations, state, starts, deterministic):
    """Spends no steps, but finds in the test which lever the other lanes found to pay."""
    tried = np.arange(len(observations)) % 8 if state is None else state
    actions = np.full_like(tried, tried[observations.argmax()]) if observations.any() else tried
    return actions, actions


class Riddle(gym.Env):
    observation_space, action_space = gym.spaces.Discrete(2), gym.spaces.Discrete(8)

    def reset(self, *, seed=None, options=None):
        self.steps, self.tells = 0, bool(seed)
        return 0, {}

    def step(self, action):
        self.steps += 1
        return int(action == 7 and self.tells), float(action == 7), self.steps == 5, False, {}


def sized_once(self, observations):
    if len(observations["goal"]) > 1:
        vars(self).setdefault("actions", np.zeros(len(observations["goal"]), int))
    return getattr(self, "actions", [0])


@pytest.mark.parametrize(
    ("learner", "env", "message"),
    [
        (altered(respond=late_nan), ARM, "finite action"),
        (altered(act=lambda self, seen: np.zeros((len(seen), 4))), "Pendulum-v1", "finite action"),
        (altered(act=sized_once), CEILING, "for a batch of 1"),
        (altered(act=lambda self, seen: np.zeros((len(seen), 2))), Levers, "action in Tuple"),
        (altered(learn=lambda self, world: RandomLearner().learn(world)), ARM, "must return self"),
        (altered(learn=lambda self, world: sys.exit()), ARM, "SystemExit"),
        (altered(entropy=lambda self: 1 / 0), RETINA, "structure .* ZeroDivisionError"),
        (altered(respond=cramming), Riddle, "learns on the test"),
        (PermutationLearner(), ARM, "check_spaces.* needs discrete actions"),
    ],
)
def test_check_learner_catches_what_a_comparison_would_trip_over(learner, env, message):
    with pytest.raises(ValueError, match=message):
        check_learner(learner, env)


def test_check_learner_passes_what_a_comparison_takes():
    check_learner(RandomLearner(), Levers)
    check_learner(altered(entropy=0.01), RETINA, seed=3, scramble=1)
    by_keyword = altered(predict=lambda self, seen, **kw: RandomLearner.predict(self, seen, **kw))
    check_learner(by_keyword, CEILING)
