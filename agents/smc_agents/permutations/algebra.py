"""What the graph of actions says about the actions themselves."""

from collections.abc import Iterable, Sequence
from itertools import combinations, pairwise
from typing import Any

import networkx as nx

from smc_agents.permutations.graph import UndecidableError

_ORIGIN = 0

Action = Any  # as the user calls it: a number or a word
Path = tuple[Action, ...]


class ActionAlgebra:
    """Paths are tuples of actions in running order. `None` means none within the graph."""

    def __init__(self, graph: nx.MultiDiGraph) -> None:
        self.graph = graph
        self.actions: list[Action] = graph.graph["actions"]  # those that conserve something
        self._leads_to = {(node, action): end for node, end, action in graph.edges(keys=True)}

    def node(self, path: Iterable[Action], start: int = _ORIGIN) -> int:
        """Where `path` ends."""
        for action in path:
            if action not in self.actions:
                raise ValueError(f"the graph has the actions {self.actions}; got {action!r}")
            if (start, action) not in self._leads_to:
                raise UndecidableError("this path leaves the graph; build it with a greater depth")
            start = self._leads_to[start, action]
        return start

    def plan(self, start: int, end: int, using: Iterable[Action] | None = None) -> Path | None:
        """A shortest path between two nodes, of all actions or only those in `using`."""
        if start not in self.graph or end not in self.graph:
            raise ValueError(f"nodes run from 0 to {len(self.graph) - 1}; got {start} and {end}")
        allowed = set(self.actions if using is None else using)
        view = nx.subgraph_view(self.graph, filter_edge=lambda _, __, action: action in allowed)
        try:
            nodes = nx.shortest_path(view, start, end)
        except nx.NetworkXNoPath:
            return None
        return tuple(min(view[here][there]) for here, there in pairwise(nodes))

    def identities(self) -> list[Action]:
        """The actions that change nothing."""
        return [action for action in self.actions if self.node([action]) == _ORIGIN]

    def inverse(self, action: Action) -> Action | None:
        """The single action that undoes `action`."""
        undoing = (other for other in self.actions if self.node([action, other]) == _ORIGIN)
        return next(undoing, None)

    def inverse_path(self, action: Action) -> Path | None:
        """A shortest path that undoes `action`."""
        return self.plan(self.node([action]), _ORIGIN)

    def duplicates(self) -> list[list[Action]]:
        """Groups of actions with one and the same effect."""
        groups: dict[int, list[Action]] = {}
        for action in self.actions:
            groups.setdefault(self.node([action]), []).append(action)
        return [group for group in groups.values() if len(group) > 1]

    def commuting_pairs(self) -> list[tuple[Action, Action]]:
        pairs = combinations(self.actions, 2)
        return [pair for pair in pairs if self.node(pair) == self.node(pair[::-1])]

    def order(self, action: Action) -> int | None:
        """How many repeats of `action` lead back to the start."""
        node = self.node([action])
        for repeats in range(1, len(self.graph) + 1):
            if node == _ORIGIN:
                return repeats
            if (node, action) not in self._leads_to:
                break
            node = self._leads_to[node, action]
        return None

    def decompose(self, action: Action) -> Path | None:
        """A shortest path with the effect of `action`, that uses neither it nor a duplicate."""
        end = self.node([action])
        others = [other for other in self.actions if self.node([other]) != end]
        return self.plan(_ORIGIN, end, others)

    def minimal_generating_set(self, drop_first: Sequence[Action] = ()) -> list[Action]:
        """Actions that reach all that the full set does, and of which none can be spared.

        Several such sets may exist. Actions are tried for removal in the order `drop_first`, then
        from those that conserve the fewest sensels, as composite ones do.
        """

        def worth(action: Action) -> tuple[int, int]:
            successors = self.graph.nodes[self.node([action])]["successors"]
            return (successors >= 0).sum(), -self.actions.index(action)

        kept = list(self.actions)
        for action in [*drop_first, *sorted(self.actions, key=worth)]:
            rest = [other for other in kept if other != action]
            if self.plan(_ORIGIN, self.node([action]), rest) is not None:
                kept = rest
        return kept
