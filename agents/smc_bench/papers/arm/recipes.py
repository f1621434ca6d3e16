"""How each shipped network was evolved."""

from typing import Any, NamedTuple

from smc_bench.learners.presets import LEARNERS
from smc_bench.tasks.suite import TASKS
from smc_bench.tasks.task import Task


class Recipe(NamedTuple):
    task_name: str
    learner: str
    steps: float
    seed: int
    env: dict[str, Any]
    arguments: dict[str, Any]

    @property
    def task(self) -> Task:
        return TASKS[self.task_name].with_keywords(self.env)

    def build(self) -> Any:
        return LEARNERS[self.learner].build(self.task, **self.arguments)

    def command(self) -> str:
        """The command line that does the same, but for its `--out`."""
        words = ["smc-bench train", self.task_name]
        words += [f"--env {key}={value}" for key, value in self.env.items()]
        words += [f"--learner {self.learner}"]
        words += [f"--set {self.learner}.{key}={value}" for key, value in self.arguments.items()]
        return " ".join([*words, f"--steps {self.steps / 1e9:g}e9 --seed {self.seed}"])


RECIPES = {
    "touch-arm": Recipe("arm-follow", "ctrnn-cma", 3e9, 1, {}, {}),
    "touch-arm-attuned": Recipe("arm-attune", "ctrnn-cma", 6e9, 0, {"scramble": None}, {}),
    "touch-arm-three": Recipe("arm-follow", "ctrnn-cma", 1.7e9, 1, {}, {"hidden": 3}),
    "touch-arm-ga": Recipe(
        "arm-follow",
        "ctrnn-ga",
        3e9,
        100,
        {"reward": "author"},
        {"recombination": 0.9, "mutation": 0.01},
    ),
}
