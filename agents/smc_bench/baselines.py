"""The RL baselines' settings for each env. Other envs get the library's defaults."""

from typing import Any

from sb3_contrib import RecurrentPPO
from stable_baselines3 import DQN, PPO, SAC
from stable_baselines3.common.utils import LinearSchedule
from torch.nn import ReLU

from smc_agents.sb3 import SB3Learner

_WIDE = {"net_arch": [256, 256], "activation_fn": ReLU}
_BATCHED = {"num_envs": 32, "batch_size": 256, "learning_rate": LinearSchedule(1e-3, 1e-4, 1)}
_PRESETS: dict[str, dict[str, dict[str, Any]]] = {
    "ppo": {
        "retina": _BATCHED
        | {"standardise": True, "gamma": 0.0, "n_steps": 64, "n_epochs": 4, "policy_kwargs": _WIDE},
        "ceiling": _BATCHED
        | {"standardise": True, "gamma": 0.9, "n_steps": 64, "n_epochs": 4, "policy_kwargs": _WIDE},
    },
    "dqn": {},
    "sac": {},
    "recurrent-ppo": {},
}
_ALGORITHMS: dict[str, Any] = {"ppo": PPO, "dqn": DQN, "sac": SAC, "recurrent-ppo": RecurrentPPO}


def baseline(name: str, env: str | None) -> SB3Learner:
    return SB3Learner(_ALGORITHMS[name], **_PRESETS[name].get(env or "", {}))
