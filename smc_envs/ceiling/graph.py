"""Compares a learned graph of actions with the true one."""

from collections.abc import Callable, Hashable, Iterable
from typing import Any

from smc_envs.ceiling.body import Move, then

Edges = set[tuple[int, int, int]]  # from, action, to


def is_true_ball(graph: Any, moves: list[Move], depth: int) -> bool:
    """Is the `MultiDiGraph`, seen from its first node, the true one to `depth`, with its labels?"""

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
