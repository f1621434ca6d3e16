"""The built-in learners by name, with their settings for each family of env.

All settings were chosen on training scenes only. docs/baselines.md says how.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

from gymnasium.spaces import Box

import smc_agents
from smc_agents.core.extras import require_extra
from smc_bench.learners.arguments import require_accepted
from smc_bench.learners.evolution import evolver
from smc_bench.tasks.oracles import Oracle, Shortcut
from smc_bench.tasks.task import Task

REFERENCES = ("random", "oracle")  # they take part in every comparison


class UnsupportedError(ValueError):
    """This learner cannot do this task."""


class Preset(NamedTuple):
    description: str
    build: Callable[..., Any]  # the task, and any arguments
    learns: bool = True


def _plain(name: str) -> Callable[..., Any]:
    def build(task: Task, **arguments: Any) -> Any:
        return require_accepted(getattr(smc_agents, name), arguments)(**arguments)

    return build


def _evolved(search: str) -> Callable[..., Any]:
    def build(task: Task, **arguments: Any) -> Any:
        require_accepted(smc_agents.CTRNNLearner, arguments)
        return evolver(search, task.traits.family, task.keywords | task.train, **arguments)

    return build


def _rl(name: str) -> Callable[..., Any]:
    def build(task: Task, **arguments: Any) -> Any:
        with require_extra("rl"):
            from smc_bench.learners.baselines import baseline
        return baseline(name, task.traits.family, task.traits.action_space, **arguments)

    return build


def _inverse_model(task: Task, **arguments: Any) -> Any:
    usual = {}
    if task.traits.family == "retina":
        usual["horizon"] = 1  # a goal is one saccade away
    elif task.traits.family == "ceiling" and isinstance(task.traits.action_space, Box):
        usual["horizon"] = 2
    return _plain("InverseModelLearner")(task, **usual | arguments)


def _oracle(task: Task, **arguments: Any) -> Oracle:
    if not task.traits.has_oracle:
        raise UnsupportedError("this task has no oracle")
    return require_accepted(Oracle, arguments)()


def _shortcut(quantiles: int) -> Callable[..., Any]:
    def build(task: Task, **arguments: Any) -> Shortcut:
        if task.traits.family != "retina" or not task.traits.shows_structure:
            raise UnsupportedError("it is a control for the retina's search")
        keywords = task.keywords | task.test
        usual = {
            "quantiles": min(quantiles, 5) if keywords.get("sensor_noise") else quantiles,
            "discount": 0.9 if keywords.get("flicker") else 0.0,
        }
        return require_accepted(Shortcut, arguments)(**usual | arguments)

    return build


LEARNERS = {
    "visual-field": Preset(
        "the retina paper's k-means states and transition counts", _plain("VisualFieldLearner")
    ),
    "field-map": Preset("ours: linear maps between fields' raw sensels", _plain("FieldMapLearner")),
    "permutation": Preset("the ceiling paper's permutation matrices", _plain("PermutationLearner")),
    "soft-permutation": Preset(
        "ours: permutations that survive noise and slips", _plain("SoftPermutationLearner")
    ),
    "geometry": Preset(
        "ours: finds where its sensels look and what its commands do", _plain("GeometryLearner")
    ),
    "passive-geometry": Preset(
        "a control: places its sensels from still readings", _plain("PassiveGeometryLearner")
    ),
    "ctrnn-ga": Preset("the arm paper's network and microbial GA", _evolved("ga")),
    "ctrnn-cma": Preset("the same network, with our CMA-ES search", _evolved("cma")),
    "contact": Preset(
        "ours: a model of touch, learned from the arm's own stream", _plain("ContactLearner")
    ),
    "ppo": Preset("Stable-Baselines3's PPO", _rl("ppo")),
    "dqn": Preset("Stable-Baselines3's DQN", _rl("dqn")),
    "sac": Preset("Stable-Baselines3's SAC", _rl("sac")),
    "recurrent-ppo": Preset("sb3-contrib's RecurrentPPO", _rl("recurrent-ppo")),
    "inverse-model": Preset("PPO's network, trained on hindsight goals", _inverse_model),
    "nearest-brightness": Preset(
        "a control: the field as bright as the goal", _shortcut(1), learns=False
    ),
    "nearest-histogram": Preset(
        "a control: the field with the goal's histogram", _shortcut(25), learns=False
    ),
    "random": Preset("uniform random actions", _plain("RandomLearner"), learns=False),
    "oracle": Preset("no learner: it reads the ground truth", _oracle, learns=False),
}
