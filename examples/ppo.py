"""Stable-Baselines3 with Gymnasium's own wrappers, and nothing from smc_agents."""

import gymnasium as gym
from gymnasium.wrappers import FlattenObservation, TransformObservation
from stable_baselines3 import PPO
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.evaluation import evaluate_policy
from torch.nn import ReLU


def retina(split):
    env = FlattenObservation(gym.make("smc_envs:SaccadingRetina-v0", split=split))
    unbounded = gym.spaces.Box(-float("inf"), float("inf"), env.observation_space.shape)
    # Most patches of a photo are faint, so give all the same contrast.
    return TransformObservation(env, lambda x: (x - x.mean()) / (x.std() + 0.01), unbounded)


model = PPO(
    "MlpPolicy",
    make_vec_env(lambda: retina("train"), n_envs=16),
    gamma=0,  # a saccade has no bearing on later rewards
    n_steps=64,
    batch_size=256,
    n_epochs=4,
    learning_rate=1e-3,
    policy_kwargs={"net_arch": {"pi": [256], "vf": []}, "activation_fn": ReLU},
    seed=0,
).learn(30_000)
hits, _ = evaluate_policy(model, make_vec_env(lambda: retina("test"), n_envs=20, seed=1), 40)
print("hits in 100 saccades, where chance gets 12.5:", hits)
