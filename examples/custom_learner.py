"""A stream learner of your own. It also runs from the command line:

smc-bench compare retina-search --learner examples/custom_learner.py:Linear --steps 1e4 --out runs/a
"""

import numpy as np

from smc_agents import StreamLearner, World
from smc_bench import TASKS


class Linear(StreamLearner):
    """Predicts the next fovea from all fields, and picks the saccade that best matches the goal."""

    def setup(self, observation_space, action_space, rng):
        self.xx = np.tile(0.1 * np.eye(300), (action_space.n, 1, 1))
        self.xy = np.zeros((action_space.n, 300, 100))

    def observe(self, transitions):
        x, y = sensels(transitions.observation), transitions.next_observation["field_4"]
        for action in np.unique(transitions.action):
            taken = transitions.action == action
            self.xx[action] += x[taken].T @ x[taken]
            self.xy[action] += x[taken].T @ y[taken]

    def act(self, observations):
        predicted = sensels(observations) @ np.linalg.solve(self.xx, self.xy)
        return ((predicted - observations["goal"]) ** 2).sum(axis=2).argmin(axis=0)


def sensels(observations):
    return np.hstack([observations[f"field_{field}"] for field in range(9)])


if __name__ == "__main__":
    world = World("smc_envs:SaccadingRetina-v0", steps=10_000, scramble=0, split="train")
    print("hit rate", TASKS["retina-search"].score(Linear().learn(world), seed=0)["score"])
