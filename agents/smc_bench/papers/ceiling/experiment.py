"""The ceiling paper's three experiments."""

from collections.abc import Sequence
from contextlib import closing
from typing import Any

import gymnasium as gym
import numpy as np

from smc_agents.core.transitions import Transitions
from smc_agents.core.world import World
from smc_agents.permutations.graph import UndecidableError
from smc_agents.permutations.permutation import PermutationLearner
from smc_agents.permutations.successor_model import certainty
from smc_bench.papers import Record, Scale
from smc_bench.papers.ceiling.difficulty import survey
from smc_bench.reporting.learned import numbered_edges, true_poses
from smc_bench.tasks.suite import CEILING
from smc_envs.ceiling.body import DEFAULT_ACTIONS, Move, path_lengths
from smc_envs.ceiling.graph import is_true_ball, true_ball

TRANSLATIONS = DEFAULT_ACTIONS[:5]
ACTION_SETS = {
    "translations": TRANSLATIONS,
    "all": DEFAULT_ACTIONS,
    "missing": ("right", "right", "backward", "forward", "clockwise", "anticlockwise"),
    "composite": (*TRANSLATIONS, "forward right"),
}
COUNTED_DEPTH = 8
_DRAWN_DEPTH = {"translations": 3, "all": 3, "missing": 3, "composite": 2}
_BABBLING = 2000
_CURVE_STEPS = 80
_LONGEST_RANDOM_ACTION = 3


def run(scale: Scale) -> Record:
    scenes, quick, rng = scale.scenes, scale.quick, np.random.default_rng(0)
    photos = _truth(scenes=scenes).scenes
    scene = photos.names.index("china") if scenes == "photos" else 0
    return {
        "scenes_digest": photos.digest,
        "photo": photos[scene],
        "matrices": _matrices(scenes),
        "curves": _certainty_curves(scenes, scene, photos.shapes[scene], rng),
        "difficulty": _difficulty(scenes, photos, [scene], quick, 20 if quick else 1000),
        "all_photos": _difficulty(scenes, photos, range(len(photos)), quick, 22 if quick else 220),
        "graphs": {name: _graph(scenes, name) for name in ACTION_SETS},
        "random_sets": [_random_set(scenes, rng) for _ in range(5 if quick else 50)],
    }


def _truth(**keywords: Any) -> Any:
    return gym.make(CEILING, task="explore", **keywords).get_wrapper_attr("truth")


def _learn(scenes: str, actions: Sequence[str], scramble: int | None = None) -> tuple[Any, Any]:
    keywords: dict[str, Any] = {"scenes": scenes, "actions": actions, "scramble": scramble}
    world = World(CEILING, _BABBLING, task="explore", episode_steps=1, **keywords)
    learner = PermutationLearner()
    learner.num_envs = 100
    return learner.learn(world), _truth(**keywords)


def _matrices(scenes: str) -> Record:
    names = [*DEFAULT_ACTIONS, "jump"]
    learner, truth = _learn(scenes, names, scramble=0)
    order = [truth.action_names.index(name) for name in names]
    true_matrices = truth.successors[:, :, None] == np.arange(truth.successors.shape[1])
    return {
        "names": names,
        "learned": learner.matrices[order],
        "true": true_matrices[order],
        "kinds": [learner.action_kinds()[action] for action in order],
        "sensels": truth.sensels["camera"],
    }


def _certainty_curves(
    scenes: str, scene: int, shape: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """`[step, action]`, for one agent that starts in the middle of the photo."""
    envs, learner = gym.make_vec(CEILING, 1, task="explore", scenes=scenes), PermutationLearner()
    learner.setup(envs.single_observation_space, envs.single_action_space, rng)
    curves = [learner.certainty()]
    with closing(envs):
        seen, _ = envs.reset(options={"pose": (scene, *shape // 2, 0)})
        for _ in range(_CURVE_STEPS):
            action = learner.explore(seen)
            reached, *outcome, _ = envs.step(action)
            learner.observe(Transitions(seen, action, reached, *outcome))
            curves.append(learner.certainty())
            seen = reached
    return np.array(curves)


def _difficulty(scenes: str, photos: Any, chosen: Sequence[int], quick: bool, total: int) -> Record:
    """Arrays `[start, ...]`, photo by photo. At each place, photos share `total` explorations."""
    grid, explorations = (4, 6) if quick else (12, 18), max(total // len(chosen), 1)
    places = np.argwhere(np.ones(grid)) + 0.5
    centres = np.array([places * photos.shapes[scene] / grid for scene in chosen]).astype(int)
    starts = [
        np.insert((own - 5) % photos.shapes[scene], [0, 2], [scene, 0], axis=1)
        for scene, own in zip(chosen, centres, strict=True)
    ]
    found = survey(scenes, np.vstack(starts).repeat(explorations, axis=0))

    actions = np.tile(np.arange(len(DEFAULT_ACTIONS)), len(places))
    contrasts, certainties = [], []
    with closing(gym.make_vec(CEILING, len(actions), task="explore", scenes=scenes)) as envs:
        for own in starts:
            poses = own.repeat(len(DEFAULT_ACTIONS), axis=0)
            before = envs.reset(options={"pose": poses})[0]["camera"]
            after = envs.step(actions)[0]["camera"]
            contrasts.append(before[:: len(DEFAULT_ACTIONS)].std(axis=1))
            certainties.append(certainty((before[:, :, None] == after[:, None]).sum(axis=2)))
    count = len(chosen) * len(places)
    return {name: array.reshape(count, -1) for name, array in found._asdict().items()} | {
        "names": [photos.names[scene] for scene in chosen],
        "centres": centres.reshape(-1, 2),
        "explorations": explorations,
        "contrast": np.concatenate(contrasts),
        "first_certainty": np.concatenate(certainties),
    }


def _graph(scenes: str, name: str) -> Record:
    names = ACTION_SETS[name]
    learner, truth = _learn(scenes, names)
    record: Record = {"names": list(names), "unresolved": learner.unresolved()}
    if record["unresolved"]:
        return record
    drawn, algebra = learner.action_graph(_DRAWN_DEPTH[name]), learner.algebra()
    actions = range(len(names))
    edges = numbered_edges(drawn)
    record |= {
        "poses": true_poses(edges, truth.moves),
        "edges": np.array(edges),
        "identities": algebra.identities(),
        "inverse_paths": [algebra.inverse_path(action) for action in actions],
        "commuting": algebra.commuting_pairs(),
        "orders": [algebra.order(action) for action in actions],
        "duplicates": algebra.duplicates(),
        "decompositions": [algebra.decompose(action) for action in actions],
        "generators": algebra.minimal_generating_set(),
        "pruning_is_safe": _pruning_is_safe(algebra, truth.moves),
    }
    if name in ("translations", "all"):
        deep, depths = learner.action_graph(COUNTED_DEPTH), range(COUNTED_DEPTH + 1)
        record["counts"] = [
            sum(d <= depth for _, d in deep.nodes(data="depth")) for depth in depths
        ]
        record["true_counts"] = [true_ball(truth.moves, depth)[0] for depth in depths]
        record["is_true"] = is_true_ball(deep, truth.moves, COUNTED_DEPTH)
    return record


def _pruning_is_safe(algebra: Any, moves: list[Move]) -> bool:
    """In the real world, do the kept actions make up for each dropped one?"""
    kept = frozenset(moves[action] for action in algebra.minimal_generating_set())
    return set(moves) <= set(path_lengths(kept, _LONGEST_RANDOM_ACTION))


def _random_set(scenes: str, rng: np.random.Generator) -> Record:
    names = [
        " ".join(rng.choice(DEFAULT_ACTIONS, rng.integers(_LONGEST_RANDOM_ACTION) + 1))
        for _ in range(rng.integers(3, 9))
    ]
    learner, truth = _learn(scenes, names, scramble=int(rng.integers(2**31)))
    try:
        algebra = learner.algebra(3)
    except UndecidableError:
        return {"names": names, "outcome": "undecided"}
    is_right = is_true_ball(algebra.graph, truth.moves, 3) and _pruning_is_safe(
        algebra, truth.moves
    )
    return {"names": names, "outcome": "right" if is_right else "wrong"}
