"""Tasks and a control of one's own, each a small change to a built-in one.

smc-bench compare examples/variations.py:CEILING_LESION --learner geometry --steps 3e3 --out runs/a
"""

from dataclasses import replace

from smc_agents import GeometryLearner
from smc_bench import TASKS


def with_lesion(family, task):
    return replace(
        TASKS[task],
        name=f"{family}-lesion",
        changes={0.5: {"dead": 0.2}},
        checkpoints=4,
        metric="mean score after the lesion",
        about="A fifth of the sensels die halfway through the life.",
    )


RETINA_LESION = with_lesion("retina", "retina-search-imperfect")
CEILING_LESION = with_lesion("ceiling", "ceiling-homing-imperfect")

# Fewer test episodes and checkpoints: quick to run, and less exact.
QUICK_GOGGLES = replace(TASKS["ceiling-goggles"], name="quick-goggles", episodes=60, checkpoints=12)


class Shuffled(GeometryLearner):
    priors = "A control: the geometry learner, with the actions shuffled within each batch."

    def observe(self, transitions):
        super().observe(replace(transitions, action=self.rng.permutation(transitions.action)))
