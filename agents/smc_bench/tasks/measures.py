"""From test episodes to numbers. A measure is a statistic and a quantity, such as "min return"."""

import math
from collections.abc import Mapping

import numpy as np

from smc_agents.core.fair_play import Outcome

DEFAULT_MEASURES = {"score": "mean return"}
_STATISTICS = ("mean", "min", "max")
_COUNTED = ("return", "reward", "length")


def truth_quantities(measures: Mapping[str, str]) -> list[str]:
    """The quantities that have to come from the env's truth. Refuses malformed measures."""
    words = [str(measure).split() for measure in measures.values()]
    if "score" not in measures or any(len(w) != 2 or w[0] not in _STATISTICS for w in words):
        raise ValueError(
            f"measures must have a 'score', and each must be one of {', '.join(_STATISTICS)} "
            f"and then {', '.join(_COUNTED)} or an attribute of the env's truth; got {measures}"
        )
    return [quantity for _, quantity in words if quantity not in _COUNTED]


def evaluate(measures: Mapping[str, str], outcome: Outcome) -> dict[str, float]:
    returns, lengths = outcome.returns, outcome.lengths
    quantities = {"return": returns, "reward": returns / lengths, "length": lengths}
    values = {}
    for name, measure in measures.items():
        statistic, quantity = measure.split()
        if (statistic, quantity) == ("mean", "reward"):  # each step counts alike
            values[name] = float(returns.sum() / lengths.sum())
        else:
            values[name] = float(getattr(np, statistic)((outcome.truths | quantities)[quantity]))
    if not math.isfinite(values["score"]):
        raise ValueError(f"the score is {values['score']}: the env gave no finite rewards")
    return values
