"""Algorithm 1 of Godon et al. (2020): the graph of what sequences of actions do to the sensels.

A map is `[sensel]`: each sensel's successor, or -1 where that is unknown. Sensels that leave the
sensor are lost for good, so the maps of long paths say less and less.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import networkx as nx
import numpy as np

from smc_agents.core.arguments import whole_number
from smc_agents.core.kernels import kernel

MAX_DEPTH = 64
MAX_NODES = 20_000
# One shared sensel proves nothing: a turn and a shift can agree on it.
_MIN_OVERLAP = 2


class UndecidableError(ValueError):
    """The sensor's overlap is too small to tell whether two paths end in the same place."""


class Atlas(NamedTuple):
    """Nodes in breadth-first order. Node 0 is the empty path."""

    maps: np.ndarray  # [node, sensel]
    paths: list[tuple[int, ...]]  # a shortest path to each node
    edges: np.ndarray  # [node, action]: where the action leads, or -1

    def after_each_action(self) -> np.ndarray:
        """`[action, node]`: where the node's path ends if that action comes first, or -1."""
        onward = np.pad(self.edges, ((0, 1), (0, 0)), constant_values=-1)  # -1 stays -1
        ends: dict[tuple[int, ...], np.ndarray] = {(): self.edges[0]}
        for path in self.paths[1:]:
            ends[path] = onward[ends[path[:-1]], path[-1]]
        return np.array(list(ends.values())).T


def action_graph(
    successors: np.ndarray, depth: int, labels: Sequence[Any] | None = None
) -> nx.MultiDiGraph:
    """The places within `depth` actions of node 0, or `UndecidableError`; never a guess.

    Nodes have `path`, `depth` and `successors`. An edge's key, and its `action`, is the action.
    As in Algorithm 1, no edges leave the last layer. Actions that conserve nothing have none.
    `labels` names the rows of `successors`, which by default count from 0.
    """
    depth = whole_number("depth", depth, 0, MAX_DEPTH)
    atlas = chart(successors, depth, MAX_NODES, _MIN_OVERLAP)
    if len(atlas.paths) == MAX_NODES:
        raise ValueError(f"the graph passes the limit of {MAX_NODES:,} nodes; lower depth")
    _require_decided(atlas, successors, depth)
    names = range(len(successors)) if labels is None else labels
    actions = [names[action] for action in conserving(successors)]
    graph: nx.MultiDiGraph = nx.MultiDiGraph(depth=depth, actions=actions)
    for node, path in enumerate(atlas.paths):
        named = tuple(names[action] for action in path)
        graph.add_node(node, path=named, depth=len(path), successors=atlas.maps[node])
    for node, action in np.argwhere(atlas.edges >= 0).tolist():
        graph.add_edge(
            node, int(atlas.edges[node, action]), key=names[action], action=names[action]
        )
    return graph


def conserving(successors: np.ndarray) -> list[int]:
    return np.flatnonzero((successors >= 0).any(axis=1)).tolist()


def chart(successors: np.ndarray, depth: int, max_nodes: int, min_known: int) -> Atlas:
    """Breadth-first products of the actions' maps, but for those with too few known sensels."""
    count, sensels = successors.shape
    then = np.column_stack([successors, np.full(count, -1)]).astype(np.int32)  # -1 stays -1
    maps = np.empty((max_nodes, sensels), np.int32)
    maps[0] = np.arange(sensels)
    paths: list[tuple[int, ...]] = [()]
    edges = np.full((max_nodes, count), -1)
    actions = conserving(successors)
    for node, path in enumerate(paths):  # grows as it goes
        if len(path) == depth:
            break
        for action in actions:
            product = then[action, maps[node]]
            known = np.flatnonzero(product >= 0)
            if len(known) < min_known:
                continue
            match = _find_match(maps[: len(paths)], product, known)
            if match >= 0:
                maps[match, known] = product[known]  # another path may have kept other sensels
            elif len(paths) < max_nodes:
                match = len(paths)
                maps[match] = product
                paths.append((*path, action))
            edges[node, action] = match
    return Atlas(maps[: len(paths)].copy(), paths, edges[: len(paths)].copy())


@kernel
def _find_match(maps: np.ndarray, product: np.ndarray, known: np.ndarray) -> int:
    """The node whose map overlaps `product` and never contradicts it, or -1."""
    for node in range(len(maps)):
        shared = 0
        for sensel in known:
            if maps[node, sensel] == product[sensel]:
                shared += 1
            elif maps[node, sensel] >= 0:
                shared = 0
                break
        if shared >= _MIN_OVERLAP:
            return node
    return -1


def _require_decided(atlas: Atlas, successors: np.ndarray, depth: int) -> None:
    actions = conserving(successors)
    inner = np.array([len(path) < depth for path in atlas.paths])
    lost = (atlas.edges[:, actions] < 0).any(axis=1) & inner
    if lost.any():
        raise UndecidableError(
            f"some paths of {len(atlas.paths[lost.argmax()]) + 1} actions leave too few sensels "
            "on the sensor to tell where they end; lower depth"
        )
    # Two paths to one place can keep different sensels, and so pass for two places. That shows,
    # because a true graph of actions looks the same from every node.
    for moved in atlas.after_each_action()[actions]:
        known = moved >= 0
        expected, found = np.append(moved, -1)[atlas.edges[known]], atlas.edges[moved[known]]
        differs = (expected != found) & (expected >= 0) & (found >= 0)
        if differs.any() or len(np.unique(moved[known])) < known.sum():
            raise UndecidableError(
                f"at depth {depth}, paths overlap too little to tell which meet; lower depth"
            )
