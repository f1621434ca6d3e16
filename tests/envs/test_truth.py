"""What an env brings along for the harness: its measures, its body, and a judge of structure."""

import json
from pathlib import Path
from types import SimpleNamespace

import gymnasium as gym
import networkx as nx
import numpy as np
import pytest

from support import CEILING, IDS, RETINA, noise_image, same, truth_of, write_image


@pytest.mark.parametrize("env_id", IDS)
def test_measures_name_quantities_that_exist(env_id):
    envs = gym.make_vec(env_id, 3)
    for measure in envs.metadata["measures"].values():
        reduction, quantity = measure.split()
        assert reduction in ("mean", "min", "max")
        assert quantity in ("return", "reward") or getattr(envs.truth, quantity).shape == (3,)


@pytest.mark.parametrize(
    ("env_id", "keywords"),
    [(RETINA, {"rings": np.int64(2)}), (CEILING, {"camera_size": 5, "actions": ("left", "stay")})],
)
def test_the_body_makes_the_same_env_from_anywhere(env_id, keywords, monkeypatch):
    write_image("album/a.png", noise_image(0, (60, 60)))
    env = gym.make(env_id, scenes=Path("album"), scramble=np.int64(4), **keywords)
    body = json.loads(json.dumps(env.unwrapped.truth.body))
    monkeypatch.chdir("album")
    twin = gym.make(env_id, **body)
    assert twin.unwrapped.truth.body == body
    assert same(env.reset(seed=0)[0], twin.reset(seed=0)[0])
    assert same(env.step(1)[0], twin.step(1)[0])


def test_structure_counts_right_and_wrong_couplings():
    truth = truth_of(RETINA, scramble=1)
    found = truth.coupled
    found[0] = ~found[0]
    missed = truth.coupled[0].sum()
    learner = SimpleNamespace(coupled=lambda: found, entropy=lambda: 1.0 - truth.coupled)
    assert truth.structure(learner) == {
        "sources_lowest": 1,
        "coupled_found": (40 - missed) / 40,
        "coupled_false": 81 - missed,
    }


def test_a_learner_that_cannot_decide_has_no_right_graph():
    def action_graph(depth):
        raise ValueError

    truth = truth_of(CEILING)
    learner = SimpleNamespace(successors=truth.successors, action_graph=action_graph)
    assert truth.structure(learner) == {"successors_right": 1, "graph_right": 0}


@pytest.mark.parametrize("env_id", IDS)
@pytest.mark.parametrize(
    "namesake",
    [0.01, "text", [[1], [1, 2]], {}, np.ones((3, 2)), lambda: 0.5, lambda a, b: 0, nx.Graph()],
)
def test_a_member_that_merely_shares_a_name_is_passed_over(env_id, namesake):
    names = ["entropy", "coupled", "successors", "action_graph", "positions"]
    assert truth_of(env_id).structure(SimpleNamespace(**dict.fromkeys(names, namesake))) == {}
