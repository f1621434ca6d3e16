"""Naive agents, and one interface for them and for any other learner.

Names load on first use, so that only the learners that need them import torch or scikit-learn.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from smc_agents.algebra import ActionAlgebra as ActionAlgebra
    from smc_agents.check import check_learner as check_learner
    from smc_agents.ctrnn import CTRNNLearner as CTRNNLearner
    from smc_agents.field_map import FieldMapLearner as FieldMapLearner
    from smc_agents.graph import UndecidableError as UndecidableError
    from smc_agents.learner import Learner as Learner
    from smc_agents.learner import RandomLearner as RandomLearner
    from smc_agents.learner import StreamLearner as StreamLearner
    from smc_agents.loading import load as load
    from smc_agents.loading import pretrained as pretrained
    from smc_agents.meter import BudgetExceededError as BudgetExceededError
    from smc_agents.permutation import PermutationLearner as PermutationLearner
    from smc_agents.recording import Recording as Recording
    from smc_agents.sb3 import SB3Learner as SB3Learner
    from smc_agents.soft_permutation import SoftPermutationLearner as SoftPermutationLearner
    from smc_agents.transitions import Transitions as Transitions
    from smc_agents.visual_field import VisualFieldLearner as VisualFieldLearner
    from smc_agents.world import World as World

_HOMES = {
    "ActionAlgebra": "algebra",
    "BudgetExceededError": "meter",
    "CTRNNLearner": "ctrnn",
    "FieldMapLearner": "field_map",
    "Learner": "learner",
    "PermutationLearner": "permutation",
    "RandomLearner": "learner",
    "Recording": "recording",
    "SB3Learner": "sb3",
    "SoftPermutationLearner": "soft_permutation",
    "StreamLearner": "learner",
    "Transitions": "transitions",
    "UndecidableError": "graph",
    "VisualFieldLearner": "visual_field",
    "World": "world",
    "check_learner": "check",
    "load": "loading",
    "pretrained": "loading",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"smc_agents has no {name!r}; it has {', '.join(_HOMES)}")
    return getattr(import_module(f"smc_agents.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return list(_HOMES)
