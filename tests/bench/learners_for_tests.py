"""Learners and envs that several of the harness's test files use."""

from dataclasses import replace

import gymnasium as gym
import numpy as np

from smc_agents import StreamLearner
from smc_bench import TASKS

HOMING = replace(TASKS["ceiling-homing"], episodes=20)
SEARCH = replace(TASKS["retina-search"], episodes=10)


class Idle(StreamLearner):
    def __init__(self, action=0):
        self.action = action

    def observe(self, transitions):
        pass

    def act(self, observations):
        return np.full(len(observations["goal"]), self.action)


class Lever(gym.Env):
    """One of two levers pays, in episodes of one step."""

    observation_space = gym.spaces.Discrete(1)
    action_space = gym.spaces.Discrete(2)

    def __init__(self, paying=1):
        self.paying = paying

    def reset(self, *, seed=None, options=None):
        return 0, {}

    def step(self, action):
        return 0, float(action == self.paying), True, False, {}


class Patient:
    """Pulls each lever in turn. It changes its mind after `patience` contrary pulls in a row."""

    def __init__(self, patience=1):
        self.patience, self.choice = patience, 0

    def learn(self, world):
        env, doubts = world.make(), 0
        while world.steps_left:
            env.reset()
            lever = world.steps_used % 2
            doubts = 0 if env.step(lever)[1] == (lever == self.choice) else doubts + 1
            if doubts == self.patience:
                self.choice, doubts = 1 - self.choice, 0
        return self

    def predict(self, observation, state=None, episode_start=None, deterministic=True):
        return np.full(np.shape(observation), self.choice), None


def scores_of(results, learner):
    return results.score[results.learner == learner].tolist()
