"""The settings of the evolved networks, for each kind of task."""

from itertools import product
from typing import Any

import smc_agents
from smc_bench.tasks.suite import PAPER_SURFACES


def _surfaces(pairs: Any) -> list[dict[str, float]]:
    return [{"distance": distance, "tilt": tilt} for distance, tilt in pairs]


# With jitter, these cover the distances between the paper's two.
_BETWEEN = _surfaces([(0.47, 11.0), (0.49, -4.0), (0.51, 4.0), (0.53, -11.0)])
# One surface from each cell of a grid ranks genomes more surely than as many random ones.
_GRID = {
    "trials": _surfaces(product((0.455, 0.485, 0.515, 0.545), (-11.25, -3.75, 3.75, 11.25))),
    "jitter": {"distance": 0.015, "tilt": 3.75},
    "mean_weight": 1.0,
    "final_mean_weight": 1.0,
}
_SHAPED = {"warm_up": {"reward": "shaped"}}

# By search, and by the arm's `surfaces`: the paper's are scored by the worst, others by the mean.
_ON_ARM: dict[tuple[str, str], dict[str, Any]] = {
    ("ga", "paper"): {"trials": PAPER_SURFACES},
    ("ga", "random"): _GRID,
    ("cma", "paper"): {
        "trials": PAPER_SURFACES + _BETWEEN,
        "jitter": {"distance": 0.01, "tilt": 2.0},
        "mean_weight": 0.7,
        **_SHAPED,
    },
    ("cma", "random"): _GRID | _SHAPED,
}


def evolver(search: str, family: str | None, keywords: dict[str, Any], **arguments: Any) -> Any:
    """A `CTRNNLearner` for an env of `family` with these `keywords`. `arguments` win over ours."""
    surfaces = keywords.get("surfaces", "paper")
    preset = _ON_ARM.get((search, surfaces), {}) if family == "arm" else {}
    if "trials" in arguments:  # our jitter is for our own trials
        preset = preset | {"jitter": None}
    settings: dict[str, Any] = {"search": search} | preset | arguments
    return smc_agents.CTRNNLearner(**settings)
