import sys

import gymnasium as gym
import numpy as np
import pytest

from smc_agents import PermutationLearner, RandomLearner, World, check_learner
from smc_agents.core.check import require_saving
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


def test_a_learner_that_cannot_be_saved_is_found_before_training():
    require_saving(PermutationLearner(), World(CEILING, 16))
    with pytest.raises(ValueError, match="cannot save 'hook'"):
        require_saving(altered(setup=lambda self, *_: setattr(self, "hook", print)), World(ARM, 0))
    with pytest.raises(ValueError, match="no save method"):
        require_saving(object(), World(ARM, 0))
