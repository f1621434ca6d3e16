"""The geometry learner: the CPU time and memory of learning and scoring, and a long stream."""

import tracemalloc

from timing import once, row

from smc_agents import GeometryLearner
from smc_bench import TASKS

STEPS = 20_000
LIMIT = 20  # CPU-seconds, for learning and for scoring


def costs(name: str) -> None:
    task, learner = TASKS[name], GeometryLearner()
    learning = once(lambda: learner.learn(task.world(STEPS, 0, progress=False)))
    row(f"`{name}`, learning {STEPS:,} steps", f"{learning:.1f} s", f"{LIMIT} s", LIMIT / learning)
    scoring = once(lambda: task.score(learner))
    row(f"`{name}`, scoring", f"{scoring:.1f} s", f"{LIMIT} s", LIMIT / scoring)


def long_stream(name: str) -> None:
    times, peaks = [], []
    for steps in (STEPS, 10 * STEPS):
        world = TASKS[name].world(steps, 0, progress=False)
        tracemalloc.start()
        times.append(once(lambda world=world: GeometryLearner().learn(world)))
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    growth = f"{times[1] / times[0]:.1f} x the time, {peaks[1] / peaks[0]:.2f} x the memory"
    row(
        f"`{name}`, a stream ten times longer", growth, f"{STEPS:,} steps", 10 * times[0] / times[1]
    )


for motor in ("imperfect", "continuous"):  # compiles the kernels
    homing = TASKS[f"ceiling-homing-{motor}"]
    first = GeometryLearner().learn(homing.world(300, 0, progress=False))
    first.predict(homing.world(1, 0, progress=False).make().reset()[0])
for family in ("retina-search", "ceiling-homing"):
    costs(f"{family}-imperfect")
    costs(f"{family}-continuous")
long_stream("ceiling-homing-imperfect")
