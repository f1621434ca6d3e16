"""What `contact` costs on `arm-attune`, against evolution with a hundred times its steps."""

from timing import once, row

from smc_bench import TASKS
from smc_bench.learners.presets import LEARNERS

TASK = TASKS["arm-attune"]


def cost(name: str, steps: int) -> tuple[float, str]:
    learner = LEARNERS[name].build(TASK)
    learner.learn(TASK.world(50_000, 0, progress=False))  # compiles
    seconds = once(lambda: learner.learn(TASK.world(steps, 0, progress=False)))
    return seconds, f"{seconds:.1f} s, scoring {TASK.score(learner)['score']:.2f}"


(our_time, ours), (their_time, theirs) = cost("contact", 10**6), cost("ctrnn-cma", 10**8)
row(
    "`contact` learns from 10⁶ steps",
    ours,
    f"`ctrnn-cma` from 10⁸, {theirs}",
    their_time / our_time,
)
