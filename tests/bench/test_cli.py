from pathlib import Path

import pytest
from PIL import Image

from smc_agents import load
from smc_bench import TASKS
from smc_bench.cli import main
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
    assert load("a.npz").trained_with_seed == 3
    for name, seed in [("default", ""), ("own", "--seed 3"), ("other", "--seed 0")]:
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
    ],
)
def test_mistakes_get_one_line_and_write_nothing(command, message, capsys):
    Path("mine.py").write_text("class A: pass")
    Path("typo.py").write_text("import os\nos.nothing")
    assert run(command) == 2
    [line] = capsys.readouterr().err.splitlines()
    assert message in line and not Path("o").exists()


@pytest.mark.parametrize("steps", ["-5", "0", "1.5", "many", "inf"])
def test_a_bad_budget_is_refused(steps, capsys):
    with pytest.raises(SystemExit):
        run(f"compare arm-follow --learner random --steps={steps} --out o")
    assert "whole number of at least 1" in capsys.readouterr().err
