"""Start-up, loading photos, reports, and worker processes."""

import os
import subprocess
import sys
import tempfile
import time
import timeit
from functools import partial
from pathlib import Path

import gymnasium as gym
import numpy as np
from PIL import Image
from timing import ARM, RETINA, compare, once, peak_megabytes, row


def wall_seconds(*arguments: str, rounds: int = 3, **environment: str) -> float:
    times = []
    for _ in range(rounds):
        start = time.perf_counter()
        command = [sys.executable, *arguments]
        subprocess.run(command, check=True, capture_output=True, env=os.environ | environment)
        times.append(time.perf_counter() - start)
    return min(times)


def first_step(env_id: str) -> list[str]:
    made = f"import gymnasium; env = gymnasium.make({env_id!r})"
    return ["-c", f"{made}; env.reset(); env.step(env.action_space.sample())"]


def start_up(folder: Path) -> None:
    peer = wall_seconds(*first_step("CartPole-v1"))
    against = f"CartPole, {peer:.2f} s"
    for name, env_id in [("retina", RETINA), ("arm", ARM)]:
        warm = wall_seconds(*first_step(env_id))
        cold = wall_seconds(*first_step(env_id), rounds=1, NUMBA_CACHE_DIR=str(folder / name))
        row(f"import to first step, {name}, wall time", f"{warm:.2f} s", against, peer / warm)
        row("the same, compiling on first use", f"{cold:.1f} s", against, peer / cold)
    bare, ours = wall_seconds("-c", "pass"), wall_seconds("-m", "smc_bench", "--help")
    row("`smc-bench --help`, wall time", f"{ours:.2f} s", f"bare Python, {bare:.2f} s", bare / ours)


def photos(folder: Path, count: int) -> None:
    folder.mkdir()
    ramp = np.add.outer(np.arange(1000), np.arange(1000)) / 8
    picture = np.dstack([ramp, ramp.T[::-1], ramp]).astype(np.uint8)
    for index in range(count):
        Image.fromarray(np.roll(picture, index, axis=0)).save(folder / f"{index}.jpg")
    before = peak_megabytes()
    ours = once(lambda: gym.make_vec(RETINA, 4096, scenes=folder))
    grown = f"{ours:.1f} s, {peak_megabytes() - before:,.0f} MB more"
    plain = once(lambda: sum(Image.open(file).convert("L").width for file in folder.iterdir()))
    row(f"{count:,} photos of a megapixel", grown, f"Pillow alone, {plain:.1f} s", plain / ours)


def workers(folder: Path) -> None:
    command = "-m smc_bench compare retina-search --learner ppo --steps 1e5 --seeds 8".split()
    serial, parallel = (
        wall_seconds(*command, "--jobs", jobs, "--out", str(folder / jobs), rounds=1)
        for jobs in "12"
    )
    row(
        "`--jobs 2`, wall time",
        f"{parallel:.0f} s",
        f"`--jobs 1`, {serial:.0f} s",
        serial / parallel,
    )


def isolation() -> None:
    from smc_bench import TASKS
    from smc_bench.comparison.processes import apart
    from smc_bench.comparison.runs import Run, execute
    from smc_bench.learners.entrants import find_entrant

    task = TASKS["retina-search"]
    work = partial(execute, Run(task, find_entrant("ppo"), 1000, seed=1), task.scenes_digest())
    alone, within = (
        min(timeit.repeat(each, number=1, repeat=5)) for each in (partial(apart, work), work)
    )
    more = f"{alone - within:.2f} s more"
    row("a run in its own process, wall time", more, f"in this one, {within:.2f} s", within / alone)


def report(folder: Path) -> None:
    from smc_bench import write_report
    from smc_bench.reporting.pages import new_figure, png

    def one_plot() -> None:
        figure = new_figure(10, 3.4)
        for axes in figure.subplots(1, 2):
            axes.semilogx([1, 1000], [0, 1])
        png(figure)

    compare("a report of 24 runs", 1, lambda: write_report(folder), "its plot alone", one_plot, 3)


with tempfile.TemporaryDirectory() as scratch:
    start_up(Path(scratch))
    gym.make(RETINA).reset()
    photos(Path(scratch, "few"), 100)
    photos(Path(scratch, "many"), 1000)
    workers(Path(scratch))
    report(Path(scratch, "1"))
    isolation()
