"""The built-in tasks."""

from dataclasses import replace
from typing import Any

from smc_bench.tasks.task import Task

RETINA = "smc_envs:SaccadingRetina-v0"
CEILING = "smc_envs:HolonomicCeilingCam-v0"
ARM = "smc_envs:TouchArm-v0"
PAPER_SURFACES = [
    {"distance": distance, "tilt": tilt}
    for distance in (0.44, 0.56)
    for tilt in (-15.0, -7.5, 0.0, 7.5, 15.0)
]

_UNSEEN_SCENES: dict[str, Any] = {
    "train": {"split": "train"},
    "test": {"split": "test"},
    "seeded": ("scramble",),
    "threshold": 0.6,
}
_IMPERFECT: dict[str, Any] = {
    "irregularity": 0.5,
    "unequal": 1,
    "flicker": 0.3,
    "sensor_noise": 0.01,
}
_SEARCH = Task(
    "retina-search",
    RETINA,
    **_UNSEEN_SCENES,
    about="A retina brings a goal into its fovea. Search is an addition of smc-envs: its paper "
    "only explores.",
)
_HOMING = Task(
    "ceiling-homing",
    CEILING,
    **_UNSEEN_SCENES,
    episodes=1000,
    about="A camera goes to where it sees a goal. Homing is an addition of smc-envs: its paper "
    "only explores.",
)
_FOLLOW = Task(
    "arm-follow",
    ARM,
    train={"physics": "fast"},
    episodes=len(PAPER_SURFACES),
    options=PAPER_SURFACES,
    threshold=0.82,
    about="An arm follows each of ten surfaces, and goes on blind. The task is its paper's, with "
    "a speed term that jitter cannot game.",
)
_ATTUNE = Task(
    "arm-attune",
    ARM,
    {"surfaces": "random", "blackout": (6, 9), "sensor_noise": 0.001},
    train={"physics": "fast"},
    episodes=200,
    threshold=0.6,
    measures={"score": "mean blackout_score", "mean_return": "mean return"},
    seeded=("scramble",),
    about="An arm goes blind at an unknown time on an unknown surface, and only its blind "
    "following counts. The task is an addition of smc-envs.",
)


def _variant(task: Task, suffix: str, about: str, **keywords: Any) -> Task:
    return replace(task, name=f"{task.name}-{suffix}", keywords=keywords, about=task.about + about)


def _family(task: Task, **unsteadiness: float) -> list[Task]:
    flaws = " Its sensels are irregular, unequal and noisy, and the light flickers."
    imperfect = _variant(task, "imperfect", flaws, **_IMPERFECT)
    continuous = _IMPERFECT | {"motor": "continuous"} | unsteadiness
    goggles = replace(
        imperfect,
        name=f"{task.name.partition('-')[0]}-goggles",
        changes={1 / 3: {"goggles": "mirrored"}, 2 / 3: {"goggles": None}},
        checkpoints=30,
        metric="mean score after the first change",
        about=f"{imperfect.about} For the middle third of its life it wears mirroring goggles.",
    )
    return [
        task,
        _variant(task, "noisy", " Its sensels are noisy.", sensor_noise=0.02),
        imperfect,
        _variant(task, "continuous", f"{flaws} Its commands are continuous.", **continuous),
        goggles,
    ]


TASKS: dict[str, Task] = {
    task.name: task
    for task in [*_family(_SEARCH), *_family(_HOMING, motor_noise=0.05), _FOLLOW, _ATTUNE]
}
