from collections import Counter

import networkx as nx
import numpy as np
import pytest

from smc_agents import ActionAlgebra, PermutationLearner, UndecidableError, World
from smc_agents.permutations.graph import action_graph
from smc_envs.ceiling.body import DEFAULT_ACTIONS
from smc_envs.ceiling.graph import is_true_ball
from support import CEILING, truth_of

STAY, LEFT, RIGHT, BACKWARD, FORWARD, CLOCKWISE, ANTICLOCKWISE = range(7)


def learner_of(actions, **keywords):
    return PermutationLearner().learn(World(CEILING, 1500, actions=actions, **keywords))


@pytest.mark.parametrize(
    ("actions", "counts"),
    [
        (DEFAULT_ACTIONS[:5], [1, 5, 13, 25, 41, 61, 85, 113, 145, 181]),
        (DEFAULT_ACTIONS, [1, 7, 24, 56, 104, 168, 248, 344, 456, 584]),
    ],
)
def test_the_graph_is_the_true_ball_or_an_error(actions, counts):
    learner = learner_of(actions, scramble=1)
    moves = truth_of(CEILING, actions=actions, scramble=1).moves
    assert [len(learner.action_graph(depth)) for depth in range(10)] == counts
    assert is_true_ball(learner.action_graph(9), moves, 9)
    with pytest.raises(UndecidableError, match="paths of 10 actions"):
        learner.action_graph(10)
    with pytest.raises(ValueError, match="from 0 to 64"):
        learner.action_graph(10**6)


def test_the_check_against_the_truth_can_fail():
    truth = truth_of(CEILING)
    graph = action_graph(truth.successors, 3)
    assert isinstance(graph, nx.MultiDiGraph) and is_true_ball(graph, truth.moves, 3)
    assert not is_true_ball(
        action_graph(truth.successors[[0, 1, 3, 2, 4, 5, 6]], 3), truth.moves, 3
    )
    graph.remove_edge(*list(graph.edges(keys=True))[-1])
    assert not is_true_ball(graph, truth.moves, 3)


def test_no_action_set_gives_a_wrong_graph():
    rng, outcomes = np.random.default_rng(0), Counter()
    # The first set splits a place in two, unless the graph is checked for looking alike everywhere.
    cases = [(3, ["forward anticlockwise", "left anticlockwise", "stay"], 4)]
    for _ in range(300):
        actions = [" ".join(rng.choice(DEFAULT_ACTIONS, rng.integers(1, 4))) for _ in range(3)]
        cases.append((int(rng.choice([4, 6, 10])), actions, int(rng.integers(2, 8))))
    for side, actions, depth in cases:
        truth = truth_of(CEILING, actions=actions, camera_size=side, task="explore")
        try:
            outcomes[is_true_ball(action_graph(truth.successors, depth), truth.moves, depth)] += 1
        except UndecidableError:
            outcomes["undecided"] += 1
    assert not outcomes[False] and outcomes[True] > 100 and outcomes["undecided"] > 30


def test_the_algebra_of_the_seven_actions():
    algebra = learner_of([*DEFAULT_ACTIONS, "jump"]).algebra()
    assert isinstance(algebra, ActionAlgebra) and algebra.actions == list(range(7))
    assert algebra.identities() == [STAY] and algebra.duplicates() == []
    assert [algebra.inverse(action) for action in range(7)] == [0, 2, 1, 4, 3, 6, 5]
    assert [algebra.order(action) for action in range(7)] == [1, None, None, None, None, 4, 4]
    commuting = algebra.commuting_pairs()
    assert (LEFT, FORWARD) in commuting and (LEFT, CLOCKWISE) not in commuting
    start, end = algebra.node([LEFT]), algebra.node([FORWARD, CLOCKWISE])
    assert len(algebra.plan(start, end)) == 3
    assert algebra.node(algebra.plan(start, end), start) == end
    assert algebra.plan(0, end, using=[FORWARD, LEFT]) is None
    with pytest.raises(UndecidableError, match="greater depth"):
        algebra.node([LEFT] * 5)


def test_a_missing_inverse_is_made_of_three_actions():
    actions = [word for word in DEFAULT_ACTIONS if word != "left"]
    algebra, right = learner_of(actions).algebra(), actions.index("right")
    path = algebra.inverse_path(right)
    assert algebra.inverse(right) is None and len(path) == 3
    undone = " ".join(actions[action] for action in (right, *path))
    assert truth_of(CEILING, actions=[undone], task="explore").moves == [(0, 0, 0, 0)]


def test_pruning_drops_a_duplicate_and_a_composite_and_loses_no_node():
    algebra = learner_of(["forward right", *DEFAULT_ACTIONS[1:5], "left"]).algebra()
    assert algebra.duplicates() == [[LEFT, 5]]
    assert sorted(algebra.decompose(0)) == [RIGHT, FORWARD] and algebra.decompose(LEFT) is None
    kept = algebra.minimal_generating_set()
    assert kept == [LEFT, RIGHT, BACKWARD, FORWARD]
    near = [node for node, depth in algebra.graph.nodes(data="depth") if depth <= 2]
    assert all(algebra.plan(0, node, using=kept) is not None for node in near)
