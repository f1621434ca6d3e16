"""Your own training loop, as it is, behind `learn` and `predict`; and your own env as a task."""

import gymnasium as gym
import numpy as np

from smc_agents import check_learner
from smc_bench import Task, compare


class Corridor(gym.Env):
    """Six cells. The far end pays, if it is reached within ten steps."""

    observation_space = gym.spaces.Discrete(6)
    action_space = gym.spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.cell = self.steps = 0
        return self.cell, {}

    def step(self, action):
        self.cell, self.steps = max(self.cell + (1 if action else -1), 0), self.steps + 1
        return self.cell, float(self.cell == 5), self.cell == 5, self.steps == 10, {}


class QLearning:
    def learn(self, world):
        env = world.make()
        self.values = np.zeros((env.observation_space.n, env.action_space.n))
        cell, _ = env.reset()
        while world.steps_left:
            action = env.action_space.sample()
            reached, reward, terminated, truncated, _ = env.step(action)
            self.values[cell, action] = reward + 0.9 * self.values[reached].max() * (not terminated)
            cell = env.reset()[0] if terminated or truncated else reached
        return self

    def predict(self, observation, state=None, episode_start=None, deterministic=True):
        return self.values[observation].argmax(axis=-1), None


if __name__ == "__main__":
    check_learner(QLearning(), Corridor)
    results = compare(Task("corridor", Corridor), [QLearning], 2000, seeds=3, out="runs/corridor")
    print(results.groupby("learner").score.mean().dropna().to_string())
