"""Which runs are kept, which are done again, and which stay in a folder's tables."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import gymnasium as gym
import pytest
from filelock import FileLock
from learners_for_tests import HOMING, Lever, Patient, scores_of

from smc_bench import Task, compare, train, write_report
from support import ROOT

LEVER = Task("lever", Lever, episodes=2)
LEARNER_FILE = """
import pathlib, sys
import numpy as np
sys.path.append(str(pathlib.Path(__file__).parents[2]))
from helper import CHOICE
from lab.core import FLIP

class Mine:
    def learn(self, world):
        self.choice = CHOICE ^ FLIP ^ int(pathlib.Path(__file__).with_name("data").read_text())
        return self

    def predict(self, observation, **_):
        return np.full(np.shape(observation), self.choice), None
"""

pytestmark = pytest.mark.usefixtures("quickly")


def write_learner(folder, choice):
    Path(folder).mkdir(parents=True)
    files = {"mine.py": LEARNER_FILE, "helper.py": f"CHOICE = {choice}", "data": "0"}
    for name, text in (files | {"../core.py": "FLIP = 0"}).items():
        Path(folder, name).write_text(text)
    return f"{folder}/mine.py:Mine"


@pytest.fixture
def plan(capsys):
    return lambda: next(line for line in capsys.readouterr().err.split("\n") if "to do" in line)


def test_built_in_runs_are_kept_until_their_settings_change(plan):
    compare(HOMING, "permutation", 50, 1, "out")
    assert plan() == "Runs: 3 to do, 0 to keep, 0 to redo."
    assert len(compare(HOMING, "permutation", [20, 50], 2, "out")) == 8
    assert plan() == "Runs: 5 to do, 3 to keep, 0 to redo."
    assert len(compare(replace(HOMING, keywords={"slip": 0.1}), "permutation", 50, 1, "out")) == 3
    assert plan() == "Runs: 0 to do, 0 to keep, 3 to redo."
    compare(HOMING, "permutation", 50, 2, "out")
    assert plan() == "Runs: 0 to do, 6 to keep, 0 to redo."


def test_any_edit_of_a_users_code_or_data_shows_in_the_next_score():
    learner, scores = write_learner("lab/learners", 0), []
    train(LEVER, learner, 9)  # so that this process holds the old modules
    for file, text in [
        ("learners/data", "0"),
        ("core.py", "FLIP = 1"),
        ("learners/helper.py", "CHOICE = 1"),
        ("learners/data", "1"),
    ]:
        Path("lab", file).write_text(text)
        scores += scores_of(compare(LEVER, learner, 9, 1, "out"), "Mine")
    assert scores == [0, 1, 0, 1]


def test_each_file_gets_the_helper_beside_it():
    learners = {"a": write_learner("lab/a", 0), "b": write_learner("lab/b", 1)}
    assert compare(LEVER, learners, 9, 1, "out").score[:2].tolist() == [0, 1]
    assert [train(LEVER, learner, 9).choice for learner in learners.values()] == [0, 1]


def test_an_envs_registration_is_not_taken_on_trust(monkeypatch):
    for paying in (0, 1):
        spec = gym.envs.registration.EnvSpec("Lever-v0", Lever, kwargs={"paying": paying})
        monkeypatch.setitem(gym.registry, "Lever-v0", spec)
        assert compare("Lever-v0", Patient(99), 9, 1, "out").score[0] == 1 - paying


def test_a_user_can_vouch_for_their_code(capsys):
    compare(LEVER, Patient, 9, 1, "out")
    compare(LEVER, Patient, 9, 1, "out")
    assert "0 to do, 0 to keep, 2 to redo.\n2 finished runs" in capsys.readouterr().err
    compare(LEVER, Patient, 9, 2, "out", resume=True)
    assert "2 to do, 2 to keep, 0 to redo." in capsys.readouterr().err


def test_a_second_learner_joins_the_first_and_one_that_runs_again_replaces_its_own_rows():
    compare(LEVER, {"first": Patient}, [5, 9], 1, "out")
    results = compare(LEVER, {"second": Patient}, 20, 1, "out")
    assert sorted(results.learner) == ["first", "first", "oracle", "random", "second"]
    results = compare(LEVER, {"first": Patient(99)}, 9, 1, "out")
    assert scores_of(results, "first") == [0] and scores_of(results, "second") == [1]


def test_a_sweep_can_be_extended():
    compare(HOMING, "permutation", 50, 1, "out")
    compare(HOMING, "permutation", 50, 1, "out", env={"slip": 0.1})
    assert len(compare(HOMING, "permutation", 50, 1, "out", env={"scenes": "noise"})) == 9


def test_a_folder_of_format_1_keeps_its_rows():
    shutil.copytree(ROOT / "tests/fixtures/format-1/comparison", "out")
    old = {path: path.read_bytes() for path in Path("out/records").iterdir()}
    assert len(compare(LEVER, Patient, 9, 1, "out")) == 5
    assert all(path.read_bytes() == content for path, content in old.items())


def test_a_folder_in_use_or_with_the_users_own_results_is_refused():
    Path("mine").mkdir()
    Path("mine/results.csv").write_text("precious")
    with pytest.raises(ValueError, match=r"results\.csv"):
        compare(LEVER, Patient, 9, 1, "mine")
    assert [path.read_text() for path in Path("mine").iterdir()] == ["precious"]
    with FileLock("busy/.lock"), pytest.raises(ValueError, match="another command is writing"):
        compare(LEVER, Patient, 9, 1, "busy")


@pytest.mark.parametrize(
    ("text", "cause"),
    [("{", "is damaged"), ('{"format": 2}', "is damaged"), ('{"format": 3}', "has format 3")],
)
def test_a_damaged_or_newer_record_is_named(text, cause):
    compare(LEVER, "random", 9, 1, "out")
    run = json.loads(Path("out/comparison.json").read_text())["runs"][0]
    Path(f"out/records/{run}.json").write_text(text)
    with pytest.raises(ValueError, match=f"{run}.json {cause}"):
        write_report("out")
