"""The arm paper's analyses, and our ablations and controls. All are scored on pymunk."""

from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np

from smc_agents.core.learner import RandomLearner
from smc_agents.storage.loading import pretrained
from smc_bench.papers import Record, Scale
from smc_bench.papers.arm import controls
from smc_bench.papers.arm.attunement import rebuilt_scores
from smc_bench.papers.arm.recipes import RECIPES
from smc_bench.papers.arm.verdicts import ATTUNE_TABLE, FOLLOW_TABLE
from smc_bench.tasks.animation import encode, film
from smc_bench.tasks.oracles import Oracle
from smc_bench.tasks.suite import ARM, PAPER_SURFACES
from smc_bench.tasks.task import Task
from smc_bench.tasks.testbed import stacked
from smc_envs.arm.trial import TRIAL_STEPS

QUICK_EVOLUTION_STEPS = 10**7
LONG_RUN_STEPS = 1000  # 50 s
_RECIPE = RECIPES["touch-arm"]
_TASK = _RECIPE.task


def run(scale: Scale) -> Record:
    agent = _evolve(scale) if scale.evolve else pretrained("touch-arm")
    side, episodes, generations = (8, 30, 20) if scale.quick else (30, 200, 800)
    attune = replace(RECIPES["touch-arm-attuned"].task, episodes=episodes)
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
        "rebuilt": {
            "evolved agent": rebuilt_scores(agent, _TASK.keywords, episodes),
            "touch-arm-attuned": rebuilt_scores(
                pretrained("touch-arm-attuned"), attune.keywords, episodes
            ),
        },
        "commands": {name: recipe.command() for name, recipe in RECIPES.items()},
        "finer_physics": replace(_TASK, test={"substeps": 20}).score(agent)["score"],
        "tables": {
            FOLLOW_TABLE: _scores(_TASK, _follow_policies(agent, generations), "fitness"),
            ATTUNE_TABLE: _scores(
                attune, _attune_policies(agent, attune, generations), "blackout_score"
            ),
        },
        "film": np.frombuffer(encode(movie, "gif"), np.uint8) if movie else None,
    }


def _evolve(scale: Scale) -> Any:
    agent, steps = _RECIPE.build(), QUICK_EVOLUTION_STEPS if scale.quick else int(_RECIPE.steps)
    agent.checkpoint = scale.checkpoint
    agent.learn(_TASK.world(steps, _RECIPE.seed))
    agent.save(Path(scale.checkpoint).with_name("arm-agent.npz"))
    Path(scale.checkpoint).unlink()
    return agent


def _trace(agent: Any, surfaces: dict[str, np.ndarray]) -> Record:
    """Arrays `[step, lane, ...]`."""
    envs: Any = gym.make_vec(ARM, len(surfaces["tilt"]))
    with closing(envs):
        seen, _ = envs.reset(options=surfaces)
        state, rows = None, []
        for _ in range(TRIAL_STEPS):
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


def _follow_policies(agent: Any, generations: int) -> dict[str, Any]:
    return {
        "random": RandomLearner().learn(_TASK.world(0, seed=0)),
        "still": controls.still(),
        "jitter on the surface": controls.Shaker(5, 5),
        "sawtooth on the surface": controls.Shaker(20, 3),
        "best open-loop path": controls.best_open_loop(generations // 2),
        "memoryless network": controls.best_memoryless(generations),
        "oracle frozen at blackout": controls.FrozenOracle(),
        "table copied from the evolved agent": controls.copied_table(agent, _TASK, _TASK.episodes),
        "touch-arm-ga": pretrained("touch-arm-ga"),
        "touch-arm-three": pretrained("touch-arm-three"),
        "evolved agent": agent,
        "oracle": Oracle(),
    }


def _attune_policies(agent: Any, task: Task, generations: int) -> dict[str, Any]:
    attuned, episodes = pretrained("touch-arm-attuned"), 5 * task.episodes
    return {
        "still": controls.still(),
        "evolved agent": agent,
        "table copied from the evolved agent": controls.copied_table(agent, task, episodes, 10),
        "table copied from touch-arm-attuned": controls.copied_table(attuned, task, episodes, 10),
        "memoryless network": controls.best_blind_memoryless(task, generations),
        "touch-arm-attuned": attuned,
        "oracle": Oracle(),
    }


def _scores(task: Task, policies: dict[str, Any], score_name: str) -> list[dict[str, Any]]:
    rows = []
    for name, policy in policies.items():
        measures = task.score(policy)
        rows.append({"policy": name, score_name: measures.pop("score"), **measures})
    return rows
