"""Any learner's members are drawn, beside the truth of its own body."""

from types import SimpleNamespace

import networkx as nx
import numpy as np
import pytest

from smc_bench import draw_learner, train
from smc_bench.reporting.learned import numbered_edges, true_poses
from smc_bench.reporting.pages import png
from support import CEILING, RETINA, truth_of


def test_a_scrambled_cameras_successors_are_drawn_in_its_own_body():
    learner = train("ceiling-homing", "permutation", 500, seed=3)
    figures = draw_learner(learner, "ceiling-homing")
    assert [*figures] == ["successors", "action_graph"]
    panels = np.reshape(figures["successors"].axes, (3, 7))
    right = [axes.get_title() for axes in panels[0]].index("right")
    after, before = panels[1, right].lines[0].get_data()
    [arrows] = panels[2, right].collections
    assert (after == before - 1).all() and len(after) == 90
    assert (arrows.U < 0).all() and not arrows.V.any()
    graph = learner.action_graph(3)
    poses = true_poses(numbered_edges(graph), truth_of(CEILING, scramble=3).moves)
    assert len(np.unique(poses, axis=0)) == len(graph) == 56
    assert len(figures["action_graph"].axes[0].texts) == 4  # a plane per heading


def test_a_users_members_are_drawn_with_the_truth_outlined():
    coupled = truth_of(RETINA, scramble=2).coupled
    learner = SimpleNamespace(entropy=lambda: 1.0 - coupled, coupled=lambda: coupled)
    for figure in draw_learner(learner, "retina-search", seed=2).values():
        for axes in figure.axes[:8]:
            outlined = [(box.get_y() + 0.5, box.get_x() + 0.5) for box in axes.patches]
            assert np.array_equal(outlined, np.argwhere(axes.images[0].get_array() == 0))
    with pytest.raises(ValueError, match="which body"):
        draw_learner(learner, "retina-search")


def test_with_no_task_any_labels_and_sizes_will_do():
    ring = nx.MultiDiGraph([(a, b, "$turn_") for a, b in ["ab", "bc", "ca"]])
    learner = SimpleNamespace(action_graph=lambda depth: ring, successors=[[1, 2, -1]] * 9)
    figures = draw_learner(learner)
    assert len(figures["successors"].axes) == 9 and all(map(png, figures.values()))
    [axes] = figures["action_graph"].axes
    assert len(axes.patches) == 3 and axes.get_legend().texts[0].get_text() == "action $turn_"


def test_positions_are_drawn_alone_or_with_a_reading():
    learner = SimpleNamespace(positions=truth_of(CEILING, scramble=1).sensels["camera"])
    [axes] = draw_learner(learner)["positions"].axes
    assert np.array_equal(axes.lines[0].get_xydata(), learner.positions[:, ::-1])
    assert len(draw_learner(learner, "ceiling-homing", seed=1)["positions"].axes) == 2


def test_any_policy_of_the_arm_gets_its_paths():
    still = SimpleNamespace(predict=lambda seen, *_, **__: (np.zeros((len(seen), 2)), None))
    assert [*draw_learner(still, "arm-follow")] == ["paths"]


@pytest.mark.parametrize(
    ("members", "task", "message"),
    [
        ({}, None, "nothing to draw"),
        ({"successors": [1, 2], "entropy": 0.5}, None, "nothing to draw"),
        ({"successors": [[1, 0]]}, "ceiling-homing", r"\(7, 100\)"),
    ],
)
def test_what_cannot_be_drawn_is_named(members, task, message):
    with pytest.raises(ValueError, match=message):
        draw_learner(SimpleNamespace(**members), task, seed=0)
