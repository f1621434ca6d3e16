"""Timing and printing, for all benchmarks."""

import resource
import sys
import time
from collections.abc import Callable
from itertools import cycle
from typing import Any

import gymnasium as gym

Work = Callable[[], Any]

RETINA = "smc_envs:SaccadingRetina-v0"
CEILING = "smc_envs:HolonomicCeilingCam-v0"
ARM = "smc_envs:TouchArm-v0"


def once(work: Work) -> float:
    """CPU seconds."""
    start = time.process_time()
    work()
    return time.process_time() - start


def race(ours: Work, theirs: Work, rounds: int = 7) -> tuple[float, float]:
    """The best time of each. They take turns, so that both meet the same machine."""
    times = [(once(ours), once(theirs)) for _ in range(rounds)]
    return min(first for first, _ in times), min(second for _, second in times)


def peak_megabytes() -> float:
    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 1e6


def row(what: str, ours: str, against: str, ratio: float) -> None:
    shown = f"{ratio:,.0f}" if ratio >= 100 else f"{ratio:.3g}"
    print(f"| {what} | {ours} | {against} | {shown} | {peak_megabytes():,.0f} |", flush=True)


def compare(what: str, count: int, ours: Work, against: str, theirs: Work, rounds: int = 7) -> None:
    """Both do `count` units of work."""
    our_time, their_time = race(ours, theirs, rounds)
    row(
        what,
        f"{count / our_time:,.0f}/s",
        f"{against}, {count / their_time:,.0f}/s",
        their_time / our_time,
    )


def stepper(env: Any, steps: int) -> Work:
    """Steps a single or a batched env with random actions, resets included."""
    env.reset(seed=0)
    env.action_space.seed(0)
    actions = cycle([env.action_space.sample() for _ in range(min(steps, 997))])
    is_single = isinstance(env, gym.Env)

    def work() -> None:
        for _ in range(steps):
            _, _, terminated, truncated, _ = env.step(next(actions))
            if is_single and (terminated or truncated):
                env.reset()

    return work
