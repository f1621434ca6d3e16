"""The RL baselines' settings for each env. Other envs get the library's defaults."""

from typing import Any

from sb3_contrib import RecurrentPPO
from stable_baselines3 import DQN, PPO, SAC
from stable_baselines3.common.utils import LinearSchedule
from torch.nn import ReLU

from smc_agents.rl.sb3 import SB3Learner

Settings = dict[str, Any]

_BATCHES: Settings = {
    "num_envs": 32,
    "batch_size": 256,
    "learning_rate": LinearSchedule(1e-3, 2e-4, 1),
}
_WIDE = {"net_arch": [256, 256], "activation_fn": ReLU}
_LSTM = {"shared_lstm": True, "enable_critic_lstm": False, "activation_fn": ReLU}

_ENVS: dict[str, Settings] = {
    "retina": {"standardise": True, "gamma": 0.0},  # a saccade has no bearing on later rewards
    "ceiling": {"standardise": True, "gamma": 0.9, "reward_scale": 5.0},
    "arm": {
        "history": [1, 2, 4, 8, 16, 32, 64, 96, 128],
        "action_rate": 0.015,
        "aids": {"reward": "shaped"},
        "bonus": [1 / 296, 0, 0],  # full touch is worth as much as a step of perfect following
        "reward_scale": 30.0,
        "gamma": 0.95,
    },
}

_PPO: Settings = {"n_steps": 64, "n_epochs": 4, "policy_kwargs": _WIDE}
_DQN: Settings = {"train_freq": 1, "learning_starts": 500, "policy_kwargs": _WIDE}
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
            "arm": _PPO | {"policy_kwargs": {"net_arch": [64, 64], "log_std_init": -1}},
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
            "arm": {
                "num_envs": 8,
                "batch_size": 128,
                "learning_starts": 2000,
                "reward_scale": 300.0,
                "ent_coef": "auto_0.1",
                "policy_kwargs": {"net_arch": [64, 64]},
            }
        },
    ),
    "recurrent-ppo": (
        RecurrentPPO,
        {
            "retina": _RECURRENT,
            "ceiling": _RECURRENT,
            "arm": _RECURRENT
            | {
                "history": 1,
                "policy_kwargs": _LSTM
                | {"lstm_hidden_size": 64, "net_arch": [64], "log_std_init": -1},
            },
        },
    ),
}


def baseline(name: str, env: str | None) -> SB3Learner:
    algorithm, presets = _PRESETS[name]
    if env is None or env not in presets:
        return SB3Learner(algorithm)
    return SB3Learner(algorithm, **_BATCHES | _ENVS[env] | presets[env])
