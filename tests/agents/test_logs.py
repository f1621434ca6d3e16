"""Robots' logs, as people really have them."""

import csv
import io

import numpy as np
import pandas as pd
import pytest
from gymnasium import spaces

from smc_agents import FieldMapLearner, PermutationLearner, Recording, Transitions, load

# A ring of 12 sensors, turned back by one, left alone, or turned on by one.
_rng = np.random.default_rng(0)
TURNS, ROOMS = _rng.integers(-1, 2, 300), np.arange(3).repeat(100)
READINGS = _rng.random((3, 12))[
    ROOMS[:, None], (np.arange(12) + (TURNS.cumsum() - TURNS)[:, None]) % 12
]
COLUMNS = [f"s{sensor}" for sensor in range(12)]
SUCCESSORS = (np.arange(12) - np.array([[-1], [0], [1]])) % 12


@pytest.mark.parametrize(
    "labels", [(-1, 0, 1), (65361, 37, 39), ("left", "none", "right"), (5.0, 0.0, 2.0)], ids=str
)
def test_the_logs_labels_are_used_everywhere(labels):
    back, stay, on = labels
    Recording.from_log(READINGS, np.array(labels)[TURNS + 1], ROOMS).save("log.npz")
    log = Recording.load("log.npz")
    log.teach(PermutationLearner()).save("learner.npz")
    learner = load("learner.npz")
    algebra = learner.algebra(3)
    assert learner.action_labels.tolist() == sorted(labels)
    assert algebra.identities() == [stay] and algebra.inverse(back) == on
    assert algebra.plan(0, algebra.node([on, stay, on])) == (on, on)
    assert set(algebra.minimal_generating_set()) == {back, on}
    assert {action for *_, action in learner.action_graph(1).edges(keys=True)} == set(labels)
    assert np.array_equal(learner.predict_next(READINGS[0], on), np.roll(READINGS[0], -1))
    assert set(learner.explore(READINGS)) == set(labels)
    weights = log.teach(FieldMapLearner()).field_map(stay, 0).weights
    np.testing.assert_allclose(weights, np.eye(12), atol=0.05)
    for unknown in (38, "up", 0.5):
        with pytest.raises(ValueError, match="actions must be in"):
            learner.predict_next(READINGS[0], unknown)

    flat = Recording.from_log(READINGS * 0, np.array(labels)[TURNS + 1], ROOMS)
    assert flat.teach(PermutationLearner()).unresolved() == sorted(labels)
    seeing = Recording.from_log({"ring": READINGS}, np.array(labels)[TURNS + 1], ROOMS)
    goal = {"ring": READINGS[0], "goal": np.roll(READINGS[0], -1)}
    assert seeing.teach(PermutationLearner()).predict(goal)[0] == on


def spellings():
    table = pd.DataFrame(READINGS, columns=COLUMNS).assign(turn=TURNS, room=ROOMS)
    text = table.to_csv(index=False)
    named = np.genfromtxt(io.StringIO(text), delimiter=",", names=True)
    _, *cells = csv.reader(io.StringIO(text))
    typed = table.convert_dtypes()
    return {
        "table": (table[COLUMNS], table.turn, table.room),
        "columns": ({name: table[name] for name in COLUMNS}, TURNS, ROOMS),
        "one-column tables": (table[COLUMNS], table[["turn"]], table[["room"]]),
        "nullable": (typed[COLUMNS], typed.turn, typed.room.astype("category")),
        "genfromtxt": (named[COLUMNS], named["turn"], named["room"]),
        "text": ([r[:12] for r in cells], [f" {r[12]}" for r in cells], [r[13] for r in cells]),
        "no last actions": (READINGS, np.where(np.arange(300) % 100 == 99, np.nan, TURNS), ROOMS),
    }


@pytest.mark.parametrize("columns", spellings().values(), ids=spellings())
def test_any_spelling_of_a_log_gives_the_same_result(columns):
    Recording.from_log(*columns).save("log.npz")
    log = Recording.load("log.npz")
    assert log.action_space == spaces.Discrete(3, start=-1) and log.transitions.action.dtype == int
    assert np.array_equal(log.teach(PermutationLearner()).successors, SUCCESSORS)


def test_one_continuous_action_keeps_its_column():
    box = spaces.Box(-1, 1, (1,))
    for actions in (TURNS, TURNS[:, None] / 2, TURNS[:, None] * 1.0):
        assert Recording.from_log(READINGS, actions, action_space=box).transitions.action.ndim == 2


@pytest.mark.parametrize("flaw", [np.nan, np.inf, None, "", "0,5"])
@pytest.mark.parametrize("name", ["observations", "rewards"])
def test_a_bad_number_is_reported_in_its_own_row(name, flaw):
    log = {"observations": READINGS, "actions": TURNS, "episodes": ROOMS, "rewards": TURNS / 2}
    log[name] = log[name].astype(float if isinstance(flaw, float) else object)
    log[name][250] = flaw
    with pytest.raises(ValueError, match=rf"{name} must be finite numbers; row 250\b"):
        Transitions.from_log(**log)


@pytest.mark.parametrize("flaw", [np.nan, None, " ", pd.NA])
@pytest.mark.parametrize("name", ["actions", "episodes"])
def test_a_missing_label_is_reported_in_its_own_row(name, flaw):
    log = {"actions": ["left"] * 300, "episodes": [f"room {room}" for room in ROOMS]}
    log[name][250] = flaw
    with pytest.raises(ValueError, match=f"{name} must not be missing; row 250 "):
        Transitions.from_log(READINGS, **log)
