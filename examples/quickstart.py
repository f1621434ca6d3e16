"""A camera with shuffled pixels and actions finds out how its body works, then goes home."""

import gymnasium as gym

from smc_agents import PermutationLearner, World

ENV = "smc_envs:HolonomicCeilingCam-v0"

learner = PermutationLearner().learn(World(ENV, steps=2_000, seed=0, scramble=7, split="train"))
print("its actions are", learner.action_kinds())
print("within 3 actions it can reach", len(learner.action_graph(3)), "poses")

env = gym.make(ENV, scramble=7, split="test")
observation, _ = env.reset(seed=0)
state, done = None, False
while not done:
    action, state = learner.predict(observation, state)
    observation, reward, terminated, truncated, _ = env.step(action)
    done = terminated or truncated
print("on a photo that it never saw, homing earned", reward)
