"""The built-in learners by name, with their settings for each task.

All settings were chosen on training scenes only. docs/comparing.md says how.
"""

from collections.abc import Callable
from typing import Any

import smc_agents
from smc_agents.core.extras import require_extra
from smc_bench.learners.evolution import evolver
from smc_bench.tasks.episodes import Oracle
from smc_bench.tasks.task import ARM, CEILING, RETINA, Task

REFERENCES = ("random", "oracle")


def _ctrnn(search: str, task: Task) -> Any:
    return evolver(search, "arm" if task.env == ARM else None, task.keywords | task.train)


def _baseline(name: str, task: Task) -> Any:
    with require_extra("rl"):
        from smc_bench.learners.baselines import baseline
    family = {RETINA: "retina", CEILING: "ceiling", ARM: "arm"}.get(str(task.env))
    return baseline(name, family, task.world(0, 0).action_space)


LEARNERS: dict[str, tuple[str, Callable[[Task], Any]]] = {
    "visual-field": (
        "the retina paper's k-means states and transition counts",
        lambda task: smc_agents.VisualFieldLearner(),
    ),
    "field-map": (
        "ours: linear maps between fields' raw sensels",
        lambda task: smc_agents.FieldMapLearner(),
    ),
    "permutation": (
        "the ceiling paper's permutation matrices",
        lambda task: smc_agents.PermutationLearner(),
    ),
    "soft-permutation": (
        "ours: permutations that survive noise and slips",
        lambda task: smc_agents.SoftPermutationLearner(),
    ),
    "ctrnn-ga": ("the arm paper's network and microbial GA", lambda task: _ctrnn("ga", task)),
    "ctrnn-cma": ("the same network, with our CMA-ES search", lambda task: _ctrnn("cma", task)),
    "ppo": ("Stable-Baselines3's PPO", lambda task: _baseline("ppo", task)),
    "dqn": ("Stable-Baselines3's DQN", lambda task: _baseline("dqn", task)),
    "sac": ("Stable-Baselines3's SAC", lambda task: _baseline("sac", task)),
    "recurrent-ppo": ("sb3-contrib's RecurrentPPO", lambda task: _baseline("recurrent-ppo", task)),
    "random": ("uniform random actions", lambda task: smc_agents.RandomLearner()),
    "oracle": ("no learner: it reads the ground truth", lambda task: Oracle()),
}
