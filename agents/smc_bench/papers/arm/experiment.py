"""The arm paper's analyses, and our ablation and controls. All are scored on pymunk."""

from contextlib import closing
from dataclasses import replace
from itertools import permutations
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np

from smc_agents.core.learner import RandomLearner
from smc_agents.storage.loading import pretrained
from smc_bench.learners.presets import LEARNERS
from smc_bench.papers import Record, Scale
from smc_bench.papers.arm import controls
from smc_bench.tasks.animation import encode, film
from smc_bench.tasks.oracles import Oracle
from smc_bench.tasks.suite import ARM, PAPER_SURFACES, TASKS
from smc_bench.tasks.testbed import stacked
from smc_envs.arm.trial import BLACKOUT_START, TRIAL_STEPS

EVOLUTION_STEPS, QUICK_EVOLUTION_STEPS = 3 * 10**9, 10**7
SHIPPED_SEED = 2
LONG_RUN_STEPS = 1000  # 50 s
_TASK = TASKS["arm-follow"]


def run(scale: Scale) -> Record:
    agent = _evolve(scale) if scale.evolve else pretrained("touch-arm")
    side = 8 if scale.quick else 30
    distances, tilts = np.meshgrid(
        np.linspace(0.44, 0.56, side), np.linspace(-15, 15, side), indexing="ij"
    )
    paper = stacked(PAPER_SURFACES)
    movie = film(_TASK, agent, seed=0)
    return {
        "evolved": scale.evolve,
        "genome": agent.genome,
        "paper": _trace(agent, paper),
        "grid": _trace(agent, {"distance": distances.ravel(), "tilt": tilts.ravel()}),
        "long_run": _long_run(agent),
        "swaps": _swaps(agent, paper),
        "finer_physics": replace(_TASK, test={"substeps": 20}).score(agent)["score"],
        "tables": {"Controls, each by its worst surface": _controls(agent, scale.quick)},
        "film": np.frombuffer(encode(movie, "gif"), np.uint8) if movie else None,
    }


def _evolve(scale: Scale) -> Any:
    agent = LEARNERS["ctrnn-cma"].build(_TASK)
    agent.checkpoint = scale.checkpoint
    agent.learn(
        _TASK.world(QUICK_EVOLUTION_STEPS if scale.quick else EVOLUTION_STEPS, SHIPPED_SEED)
    )
    agent.save(Path(scale.checkpoint).with_name("arm-agent.npz"))
    Path(scale.checkpoint).unlink()
    return agent


def _trace(agent: Any, surfaces: dict[str, np.ndarray], donors: np.ndarray | None = None) -> Record:
    """Arrays `[step, lane, ...]`. At blackout, each lane takes its donor's neural state."""
    envs: Any = gym.make_vec(ARM, len(surfaces["tilt"]))
    with closing(envs):
        seen, _ = envs.reset(options=surfaces)
        state, rows = None, []
        for step in range(TRIAL_STEPS):
            if step == BLACKOUT_START and donors is not None and state is not None:
                state = state[donors]
            actions, state = agent.predict(seen, state)
            following, rewards, *_ = envs.step(actions)
            rows.append((seen, actions, rewards, _firing(agent, state), envs.truth.tips))
            seen = following
        names = ["seen", "actions", "rewards", "firing", "tips"]
        trace = {
            name: np.array(column)
            for name, column in zip(names, zip(*rows, strict=True), strict=True)
        }
        return trace | surfaces | {"blackout_score": envs.truth.blackout_score}


def _firing(agent: Any, state: np.ndarray) -> np.ndarray:
    return 1 / (1 + np.exp(-np.clip(state + agent.network.biases[:, 0], -50, 50)))


def _long_run(agent: Any) -> np.ndarray:
    """`[step, surface, joints and then neurons]`, on past the trial's end with the sensor off."""
    runs = []
    for surface in PAPER_SURFACES:
        with closing(gym.make(ARM)) as env:
            seen, state, rows = env.reset(options=surface)[0], None, []
            for _ in range(LONG_RUN_STEPS):
                action, state = agent.predict(seen, state)
                seen = env.step(action)[0]
                rows.append(np.append(seen[1:], _firing(agent, state)))
        runs.append(rows)
    return np.swapaxes(runs, 0, 1)


def _swaps(agent: Any, paper: dict[str, np.ndarray]) -> Record:
    """A lane for each ordered pair of surfaces: its own, and the one whose state it is given."""
    pairs = list(permutations(range(len(PAPER_SURFACES)), 2))
    own, donor = np.array(pairs).T
    partners = np.array([pairs.index(pair[::-1]) for pair in pairs])
    trace = _trace(agent, {name: values[own] for name, values in paper.items()}, partners)
    return {"own": own, "donor": donor} | {name: trace[name] for name in ("blackout_score", "tips")}


def _controls(agent: Any, quick: bool) -> list[dict[str, Any]]:
    generations = 30 if quick else 800
    policies = {
        "random": RandomLearner().learn(_TASK.world(0, seed=0)),
        "still": controls.still(),
        "jitter on the surface": controls.Shaker(5, 5),
        "sawtooth on the surface": controls.Shaker(20, 3),
        "best open-loop path": controls.best_open_loop(generations // 2),
        "memoryless network": controls.best_memoryless(generations),
        "oracle frozen at blackout": controls.FrozenOracle(),
        "evolved agent": agent,
        "oracle": Oracle(),
    }
    rows = []
    for name, policy in policies.items():
        measures = _TASK.score(policy)
        rows.append({"policy": name, "fitness": measures.pop("score"), **measures})
    return rows
