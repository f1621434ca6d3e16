from pathlib import Path

import pandas as pd
import pygame
import pytest
from PIL import Image

from smc_agents import load
from smc_bench import TASKS, SaveError, compare, train
from smc_bench.cli import main
from smc_bench.cli.values import setting
from smc_bench.learners.presets import LEARNERS
from support import ROOT


def run(command):
    return main(command.split())


def test_list_names_every_task_and_learner(capsys):
    assert run("list") == 0
    assert {*TASKS, *LEARNERS} <= set(capsys.readouterr().out.split())


def test_a_trained_learner_is_watched_in_the_body_that_it_knows(capsys):
    assert run("train ceiling-homing --learner permutation --steps 500 --seed 3 --out a.npz") == 0
    assert float(capsys.readouterr().out.split()[-1]) > 0.9
    assert TASKS["ceiling-homing"].score(load("a.npz"))["score"] > 0.9
    for name, seed in [("default", ""), ("own", "--seed 3"), ("other", "--env scramble=0")]:
        assert run(f"watch ceiling-homing --load a.npz --gif {name}.gif {seed}") == 0
    assert (
        Path("default.gif").read_bytes()
        == Path("own.gif").read_bytes()
        != Path("other.gif").read_bytes()
    )
    with Image.open("own.gif") as gif:
        assert gif.n_frames > 30


def test_a_learner_from_a_file_is_saved_and_watched():
    learner = f"--learner {ROOT}/examples/custom_learner.py:Linear"
    assert run(f"train retina-search {learner} --steps 100 --out mine.npz") == 0
    assert run("watch retina-search --load mine.npz --gif mine.gif") == 2
    assert run(f"watch retina-search --load mine.npz {learner} --gif mine.gif") == 0
    assert Path("mine.gif").read_bytes().startswith(b"GIF")


def test_watching_in_a_window_shows_whole_episodes(monkeypatch):
    shown = []
    monkeypatch.setattr(
        "smc_envs.rendering.window.Window.show", lambda _, frame: shown.append(frame.shape)
    )
    assert run("watch arm-follow --learner pretrained") == 0
    assert len(shown) == 3 * 241


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("compare retina-serch --learner random --steps 9 --out o", "accepted: retina-search"),
        ("compare arm-follow --learner pp0 --steps 9 --out o", "ppo, dqn"),
        ("compare arm-follow --learner random --out o", "no budget"),
        ("compare arm-follow --learner ppo --learner ppo --steps 9 --out o", "each learner once"),
        ("compare arm-follow --learner gone.py:A --steps 9 --out o", "gone.py does not exist"),
        ("compare arm-follow --learner mine.py:B --steps 9 --out o", "has no 'B'"),
        ("compare arm-follow --learner mine.py:A --steps 9 --out o", "has no learn method"),
        (
            "compare retina-search --learner random --steps 9 --out o --scenes gone",
            "does not exist",
        ),
        ("compare arm-follow --learner typo.py:A --steps 9 --out o", "typo.py, line 2"),
        ("train arm-follow --learner dqn --steps 9 --out o", "dqn cannot do arm-follow"),
        ("train arm-follow --learner random --steps 9 --seed -1 --out o", "at least 0"),
        ("watch arm-follow --load mine.py", "is damaged"),
        ("watch arm-follow --load gone.npz", "No such file"),
        ("watch retina-search --learner pretrained --gif o", "observation must"),
        ("report .", "holds no comparison"),
        ("compare arm-follow --learner ppo --set pp0.gamma=1 --steps 9 --out o", "a NAME of ppo"),
        ("compare arm-follow --learner ppo --set ppo.gama=1 --steps 9 --out o", "learning_rate"),
        ("compare CartPole-v1 --learner random --env a=1 --steps 9 --out o", "argument 'a'"),
        ("train arm-follow --learner random --env substeps=5,6 --steps 9 --out o", "one value"),
        ("train arm-follow --learner random --steps 9 --out mine.py", "mine.py exists"),
        ("train arm-follow --learner random --steps 9 --out mine.py/o", "cannot write"),
        ("watch arm-follow --load mine.py --gif mine.py --overwrite", "the learner to load"),
        ("watch arm-follow --learner pretrained --gif mine.py", "mine.py exists"),
        ("watch retina-search --learner random --scenes photos --gif o", "./photos"),
    ],
)
def test_mistakes_get_one_line_and_write_nothing(command, message, capsys):
    Path("mine.py").write_text("class A: pass")
    Path("typo.py").write_text("import os\nos.nothing")
    Path("photos").mkdir()
    assert run(command) == 2
    assert Path("mine.py").read_text() == "class A: pass"
    [line] = capsys.readouterr().err.splitlines()
    assert message in line and not Path("o").exists()


@pytest.mark.parametrize("steps", ["-5", "0", "1.5", "many", "inf"])
def test_a_bad_budget_is_refused(steps, capsys):
    with pytest.raises(SystemExit):
        run(f"compare arm-follow --learner random --steps={steps} --out o")
    assert "whole number of at least 1" in capsys.readouterr().err


def test_a_comma_in_a_budget_is_refused_or_spelt_out(capsys, quickly):
    with pytest.raises(SystemExit):
        run("compare arm-follow --learner ppo@10,000 --out o")
    assert "ambiguous" in capsys.readouterr().err
    compare("arm-follow", "permutation", [12, 500], 1, "o")
    assert "permutation: budgets of 12 and 500 steps" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("0,0.5, 1e-3,2e4", [0, 0.5, 0.001, 20_000]),
        ("None,mirrored,true,'3'", [None, "mirrored", True, "3"]),
        ("(6,9),[left,forward right]", [(6, 9), ["left", "forward right"]]),
        ("{'net_arch': [8, 8]},my photos/é", [{"net_arch": [8, 8]}, "my photos/é"]),
    ],
)
def test_settings_are_read_as_they_are_typed(text, values):
    assert repr(setting(f"key={text}")) == repr(("key", values))


def test_a_sweep_over_a_users_env_and_learner_gets_its_columns(monkeypatch, tmp_path):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    file = ROOT / "tests/bench/learners_for_tests.py"
    sweeps = "--env paying=0,1 --set Patient.patience=1,99 --steps 8,9 --seeds 1"
    assert run(f"compare {file}:Lever --learner {file}:Patient {sweeps} --out=~/o") == 0
    results = pd.read_csv("home/o/results.csv").query("learner == 'Patient'")
    means = results.groupby(["env.paying", "learner.patience"]).score.mean()
    assert len(results) == 8 and means.tolist() == [1, 1, 1, 0]


FLAWED = """
import pathlib
from smc_agents import StreamLearner

class Sound(StreamLearner):
    def observe(self, transitions):
        self.seen = getattr(self, "seen", 0) + len(transitions)
        if self.seen > 50:
            self.late()

    def late(self):
        pathlib.Path("trained").touch()

    def act(self, observations):
        return self.explore(observations)

class Unsavable(Sound):
    def setup(self, *arguments):
        self.callback = print

class UnsavableLater(Sound):
    def late(self):
        self.callback = print

class Faulty(Sound):
    def late(self):
        int("many")
"""


def test_a_learner_that_cannot_be_saved_is_found_out_early_or_keeps_its_score(capsys):
    Path("mine.py").write_text(FLAWED)
    assert run("train arm-follow --learner mine.py:Unsavable --steps 99 --out o") == 2
    assert "cannot save 'callback'" in capsys.readouterr().err and not Path("trained").exists()
    assert run("train arm-follow --learner mine.py:UnsavableLater --steps 99 --out o") == 2
    assert "score: 0.4" in capsys.readouterr().out
    with pytest.raises(SaveError) as caught:
        train("arm-follow", "mine.py:UnsavableLater", 99, out="o")
    assert caught.value.learner.seen == 99


def test_an_error_in_a_users_learner_keeps_its_traceback(capsys):
    Path("mine.py").write_text(FLAWED)
    assert run("train arm-follow --learner mine.py:Faulty --steps 99 --out o") == 1
    assert 'int("many")' in capsys.readouterr().err


def test_a_command_replaces_its_own_files_and_others_only_when_asked():
    Path("notes").write_text("mine")
    assert run("train arm-follow --learner random --steps 9 --out notes --overwrite") == 0
    assert run("train arm-follow --learner random --steps 9 --out notes") == 0
    for _ in range(2):
        assert run("watch arm-follow --load notes --gif arm.gif") == 0


def test_closing_the_window_ends_the_watching(monkeypatch):
    frames = []

    def flip():
        frames.append(pygame.event.post(pygame.event.Event(pygame.QUIT)))

    monkeypatch.setattr(pygame.display, "flip", flip)
    assert run("watch arm-follow --learner pretrained") == 0
    assert len(frames) == 1
