"""Compares the structure that a learner shows with the truth.

Any learner takes part by having `coupled()` or `entropy()`, `successors`, or `action_graph(depth)`.
"""

from collections.abc import Callable, Hashable, Iterable
from typing import Any

import networkx as nx
import numpy as np

from smc_agents.permutations.graph import UndecidableError
from smc_envs.ceiling.body import Move, then

GRAPH_DEPTH = 4

Edges = set[tuple[int, int, int]]  # from, action, to


def field_structure(learner: Any, truth: Any) -> dict[str, float]:
    coupled, measures = truth.coupled, {}
    if hasattr(learner, "entropy"):
        entropy = _shaped("entropy()", learner.entropy(), coupled.shape)
        measures["sources_lowest"] = lowest_in_column(entropy, coupled) / coupled.sum()
    if hasattr(learner, "coupled"):
        found = _shaped("coupled()", learner.coupled(), coupled.shape).astype(bool)
        measures["coupled_found"] = (found & coupled).sum() / coupled.sum()
        measures["coupled_false"] = (found & ~coupled).sum()
    return {name: float(value) for name, value in measures.items()}


def lowest_in_column(entropy: np.ndarray, coupled: np.ndarray) -> int:
    """How many coupled blocks have strictly less entropy than the rest of their column."""
    rivals = np.where(coupled, np.inf, entropy).min(axis=1, keepdims=True)
    return int((coupled & (entropy < rivals)).sum())


def sensel_structure(learner: Any, truth: Any) -> dict[str, float]:
    measures = {}
    if hasattr(learner, "successors"):
        successors = _shaped("successors", learner.successors, truth.successors.shape)
        measures["successors_right"] = float((successors == truth.successors).mean())
    if hasattr(learner, "action_graph"):
        try:
            right = is_true_ball(learner.action_graph(GRAPH_DEPTH), truth.moves, GRAPH_DEPTH)
        except UndecidableError:
            right = False
        measures["graph_right"] = float(right)
    return measures


def is_true_ball(graph: nx.MultiDiGraph, moves: list[Move], depth: int) -> bool:
    """Is `graph`, seen from its first node, the true one to `depth`, labels included?"""

    def learned(node: Hashable) -> list[tuple[int, Hashable]]:
        edges = graph.out_edges(node, keys=True, data="action")
        return sorted((key if action is None else action, end) for _, end, key, action in edges)

    count, edges = true_ball(moves, depth)
    return len(graph) == count and _numbered(next(iter(graph)), learned, depth) == (count, edges)


def true_ball(moves: list[Move], depth: int) -> tuple[int, Edges]:
    def onward(pose: Any) -> list[tuple[int, Hashable]]:
        return [(action, then(pose, move)) for action, move in enumerate(moves) if not move.jump]

    return _numbered(Move(), onward, depth)


def _numbered(
    origin: Hashable, onward: Callable[[Any], Iterable[tuple[int, Hashable]]], depth: int
) -> tuple[int, Edges]:
    """Numbering nodes breadth first, in action order, makes isomorphic graphs equal."""
    numbers, edges, done = {origin: 0}, set(), 0
    for _ in range(depth):
        layer, done = list(numbers)[done:], len(numbers)
        for node in layer:
            for action, end in onward(node):
                edges.add((numbers[node], action, numbers.setdefault(end, len(numbers))))
    return len(numbers), edges


def _shaped(name: str, value: Any, shape: tuple[int, ...]) -> np.ndarray:
    if np.shape(value) != shape:
        raise ValueError(f"the learner's {name} must have shape {shape}; got {np.shape(value)}")
    return np.asarray(value)
