"""The RL baselines' settings for each family of envs. Other envs get the library's defaults."""

from typing import Any

from gymnasium import spaces
from sb3_contrib import RecurrentPPO
from stable_baselines3 import DQN, PPO, SAC
from stable_baselines3.common.utils import LinearSchedule
from torch.nn import ReLU

from smc_agents.rl.sb3 import SB3Learner
from smc_agents.rl.settings import Settings

_BATCHES: Settings = {
    "num_envs": 32,
    "batch_size": 256,
    "learning_rate": LinearSchedule(1e-3, 2e-4, 1),
}
_WIDE = {"net_arch": [256, 256], "activation_fn": ReLU}
_NARROW = {"net_arch": [64, 64], "activation_fn": ReLU, "optimizer_kwargs": {"fused": True}}
_LSTM = {"shared_lstm": True, "enable_critic_lstm": False, "activation_fn": ReLU}
_SHAPED: Settings = {"aids": {"reward": "shaped"}}

_FAMILIES: dict[str, Settings] = {
    "retina": {"standardise": True, "gamma": 0.0},  # a saccade has no bearing on later rewards
    "ceiling": {"standardise": True, "gamma": 0.9, "reward_scale": 5.0},
    "arm": {
        "history": 1,
        "trends": [1, 0.3, 0.1, 0.03],
        "cue": (0, 0.01),  # touch, above its noise
        "cued_trends": [1, 0.1, 0.02],
        "clock": range(0, 241, 10),
        "normalise": True,
        "action_rate": 0.02,
        "action_smoothing": 0.7,
        **_SHAPED,
        "bonus": [0.3 / 296, 0, 0],  # full touch is worth 0.3 of a step of perfect following
        "reward_scale": 10.0,
        "gamma": 0.995,  # where the stroke starts pays off 150 steps later
    },
}

_CONTINUOUS_MOTORS: dict[str, Settings] = {
    "retina": _SHAPED,
    "ceiling": _SHAPED | {"gamma": 0.0},  # each step is paid for its own progress
}

_PPO: Settings = {"n_steps": 64, "n_epochs": 4, "policy_kwargs": _WIDE}
_DQN: Settings = {"train_freq": 1, "learning_starts": 500, "policy_kwargs": _WIDE}
_SAC: Settings = {"learning_starts": 500, "ent_coef": "auto_0.1", "policy_kwargs": _WIDE}
_RECURRENT: Settings = {
    "n_steps": 32,
    "n_epochs": 4,
    "policy_kwargs": _LSTM | {"lstm_hidden_size": 128, "net_arch": [128]},
}

_PRESETS: dict[str, tuple[Any, dict[str, Settings]]] = {
    "ppo": (
        PPO,
        {
            "retina": _PPO,
            "ceiling": _PPO,
            "arm": {
                "num_envs": 128,
                "n_steps": 240,
                "batch_size": 1024,
                "n_epochs": 2,
                "gae_lambda": 0.98,
                "learning_rate": LinearSchedule(1e-3, 1e-4, 1),
                "policy_kwargs": _NARROW | {"log_std_init": -1},
            },
        },
    ),
    "dqn": (
        DQN,
        {
            "retina": _DQN | {"exploration_final_eps": 1.0},
            "ceiling": _DQN
            | {
                "n_steps": 5,
                "learning_rate": 5e-4,
                "target_update_interval": 5000,
                "exploration_fraction": 0.5,
                "exploration_final_eps": 0.3,
            },
        },
    ),
    "sac": (
        SAC,
        {
            "retina": _SAC,
            "ceiling": _SAC,
            "arm": {
                "n_steps": 5,
                "learning_starts": 7680,
                "reward_scale": 300.0,
                "ent_coef": "auto_0.1",
                "policy_kwargs": _NARROW,
            },
        },
    ),
    "recurrent-ppo": (
        RecurrentPPO,
        {
            "retina": _RECURRENT,
            "ceiling": _RECURRENT,
            "arm": {
                "n_steps": 240,
                "batch_size": 960,
                "n_epochs": 3,
                "gae_lambda": 0.98,
                "policy_kwargs": _NARROW
                | _LSTM
                | {"lstm_hidden_size": 64, "net_arch": [64], "log_std_init": -1},
            },
        },
    ),
}


def baseline(
    name: str, family: str | None, action_space: spaces.Space, **arguments: Any
) -> SB3Learner:
    """The learner called `name`, for an env of `family`. `arguments` win over our settings."""
    algorithm, presets = _PRESETS[name]
    preset: Settings = {}
    if family is not None and family in presets:
        motor = _CONTINUOUS_MOTORS.get(family, {}) if isinstance(action_space, spaces.Box) else {}
        preset = _BATCHES | _FAMILIES[family] | motor | presets[family]
    return SB3Learner(algorithm, **preset | arguments)
