"""Random saccades on noise and on photos, and controls: shuffled actions, and no action."""

from collections.abc import Callable
from contextlib import closing
from dataclasses import replace
from typing import Any

import gymnasium as gym
import numpy as np
from tqdm import tqdm

from smc_agents.core.transitions import Transitions
from smc_agents.core.world import World
from smc_agents.fields.visual_field import VisualFieldLearner
from smc_bench.papers import Record, Scale
from smc_bench.tasks.oracles import Shortcut
from smc_bench.tasks.suite import RETINA
from smc_bench.tasks.task import Task

SACCADES, QUICK_SACCADES = 1_000_000, 150_000
FOVEA = 4
_CONTROL_SHARE = 5


def run(scale: Scale) -> Record:
    saccades = QUICK_SACCADES if scale.quick else SACCADES
    env: Any = gym.make(RETINA, scenes=scale.scenes, render_mode="rgb_array")
    with closing(env):
        views = [env.reset(seed=seed)[0].values() for seed in range(20)]
        env.reset(seed=int(np.argmax([min(map(np.std, view)) for view in views])))  # a busy one
        truth = env.unwrapped.truth
        record = {
            "saccades": saccades,
            "coupled": truth.coupled,
            "sensels": list(truth.sensels.values()),
            "scene_count": len(truth.scenes),
            "scenes_digest": truth.scenes.digest,
            "frame": env.render(),
        }
    parts = {
        "photos": lambda: _results(learn(scale.scenes, saccades), scale.scenes),
        "noise": lambda: _results(learn("noise", saccades), "noise"),
        "control": lambda: _control(scale.scenes, saccades, _shuffled),
        "passive_photos": lambda: _control(scale.scenes, saccades, _still),
        "passive_noise": lambda: _control("noise", saccades, _still),
    }
    return record | {name: part() for name, part in tqdm(parts.items(), "Retina", leave=False)}


def learn(scenes: str, saccades: int) -> VisualFieldLearner:
    return VisualFieldLearner().learn(World(RETINA, saccades, task="explore", scenes=scenes))


def _results(learner: VisualFieldLearner, scenes: str) -> Record:
    search = Task("search", RETINA, {"scenes": scenes})
    states = range(len(learner.prototypes[FOVEA]))
    return {
        "prototypes": learner.prototypes,
        "transitions": learner.transition_matrix(),
        "entropy": learner.entropy(),
        "found": learner.coupled(),
        "similar": [learner.similar_states(FOVEA, state, 0.5) for state in states],
        "hit_rate": search.grade(learner, 0)["score"],
        "brightness_hit_rate": search.grade(Shortcut(1), 0)["score"],
    }


def _control(scenes: str, saccades: int, spoil: Callable[..., Transitions]) -> Record:
    world = World(RETINA, saccades // _CONTROL_SHARE, task="explore", scenes=scenes)
    learner = VisualFieldLearner()
    learner.setup(world.observation_space, world.action_space, world.rng)
    for batch in world.stream(num_envs=1000):
        learner.observe(spoil(batch, world.rng))
    return {"entropy": learner.entropy()}


def _shuffled(batch: Transitions, rng: np.random.Generator) -> Transitions:
    return replace(batch, action=rng.permutation(batch.action))


def _still(batch: Transitions, rng: np.random.Generator) -> Transitions:
    """Passive sensing: under action 0, the agent counts which states one view holds together."""
    return replace(batch, action=np.zeros_like(batch.action), next_observation=batch.observation)
