"""Stable-Baselines3 on a bare `gym.make`: no wrapper, and nothing from smc_agents."""

import gymnasium as gym
from stable_baselines3 import PPO
from stable_baselines3.common.evaluation import evaluate_policy

model = PPO("MultiInputPolicy", gym.make("smc_envs:SaccadingRetina-v0"), gamma=0, seed=0)
model.learn(4096)  # a smoke test: the ppo preset of smc-bench learns far faster
hits, _ = evaluate_policy(model, model.get_env())
print("hits in 100 saccades:", hits)
