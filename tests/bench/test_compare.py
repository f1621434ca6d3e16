import csv
import json
from dataclasses import replace
from pathlib import Path

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest

from smc_agents import PermutationLearner, RandomLearner, StreamLearner, check_learner
from smc_bench import TASKS, Task, compare, write_report
from smc_bench.cli import main
from smc_bench.reporting.statistics import (
    interquartile_mean,
    interval,
    score_table,
    threshold_table,
)
from support import CEILING, noise_image, write_image

HOMING = replace(TASKS["ceiling-homing"], episodes=20)
LEARNER_FILE = """
import numpy as np
from helper import ACTION
from smc_agents import StreamLearner

class Mine(StreamLearner):
    def observe(self, transitions):
        pass

    def act(self, observations):
        return np.full(len(observations["goal"]), ACTION)
"""


@pytest.fixture(autouse=True)
def no_films(request, monkeypatch):
    if "film" not in request.node.name:
        monkeypatch.setattr("smc_bench.comparison.runs.film", lambda *_: None)


class Idle(StreamLearner):
    def __init__(self, action=0):
        self.action = action

    def observe(self, transitions):
        pass

    def act(self, observations):
        return np.full(len(observations["goal"]), self.action)


class FailsOnSeedOne(RandomLearner):
    def learn(self, world):
        if world.seed == 1:
            raise SystemExit("no luck")
        return super().learn(world)


class Greedy(RandomLearner):
    def learn(self, world):
        env = world.make()
        env.reset()
        while True:
            env.step(0)


def stamps(folder="out"):
    records = {path: json.loads(path.read_bytes()) for path in Path(folder, "records").iterdir()}
    return {path: path.stat().st_mtime_ns for path, r in records.items() if r["status"] == "ok"}


def test_the_command_compares_all_three_worlds_with_films(capsys):
    learners = (
        "--learner visual-field --learner permutation@500 --learner ctrnn-ga --learner dqn@64"
    )
    tasks = "retina-search ceiling-homing arm-follow"
    assert main(f"compare {tasks} {learners} --steps 2e3 --seeds 1 --out out".split()) == 0
    printed = capsys.readouterr()
    assert str(Path("out/report.html").absolute()) in printed.out and "Runs: 100%" in printed.err
    results = pd.read_csv("out/results.csv").set_index(["task", "learner"])
    assert (results.steps_used.dropna() <= results.steps[results.status == "ok"]).all()
    assert results.score["ceiling-homing", "permutation"] > 0.9
    assert results.successors_right["ceiling-homing", "permutation"] == 1
    assert results.sources_lowest["retina-search", "visual-field"] > 0.9
    assert (results.score[:, "oracle"] > 0.98).all() and (results.score[:, "random"] < 0.5).all()
    assert results.status["arm-follow", "dqn"] == "unsupported"
    assert "Discrete" in results.reason["arm-follow", "dqn"]
    page = Path("out/report.html").read_text()
    assert page.count("data:image/png") == 3 and page.count("data:image/webp") == 13
    assert "://" not in page and "additions of smc-envs" in page


def test_learners_train_on_one_split_and_are_tested_on_the_same_episodes_of_the_other():
    seen = {}

    class Spy(Idle):
        def observe(self, transitions):
            seen.setdefault("train", set()).update(transitions.observation["camera"].ravel())

        def act(self, observations):
            if len(observations["goal"]) > 1:
                seen.setdefault(self.action, observations["goal"].copy())
            return super().act(observations)

    for level in range(4):
        write_image(f"album/{level}.png", noise_image(level) // 4 + 64 * level)
    results = compare(HOMING, {"a": Spy(0), "b": Spy(3)}, 600, 1, "out", scenes="album")
    assert np.array_equal(seen[0], seen[3])
    assert len(seen["train"]) == 192 and not seen["train"] & set(seen[0].ravel())
    write_image("album/0.png", noise_image(9))
    again = compare(HOMING, ["random"], 600, 1, "out", scenes="album")
    assert again.scenes_digest[0] != results.scenes_digest[0]


def test_the_same_call_resumes_and_other_settings_do_not():
    compare(HOMING, [Idle(1)], 50, 1, "out")
    first = stamps()
    assert len(compare(HOMING, [Idle(1)], 50, 2, "out")) == 6
    assert first.items() < stamps().items() and len(stamps()) == 6
    compare(HOMING, [Idle(2)], 50, 1, "out")
    assert len(stamps()) == 7
    assert len(compare(replace(HOMING, keywords={"slip": 0.1}), [Idle(2)], 50, 1, "out")) == 3
    assert len(stamps()) == 10


def test_a_factory_that_captured_another_value_is_another_task():
    for slip in (0.0, 0.0, 0.5):
        task = Task("own", lambda slip=slip: gym.make(CEILING, slip=slip), episodes=2)
        compare(task, "random", 9, 1, "out")
    assert len(stamps()) == 2


def test_editing_a_learners_file_or_its_helper_runs_it_again():
    Path("mine.py").write_text(LEARNER_FILE)
    Path("helper.py").write_text("ACTION = 0")
    counts = []
    for file, addition in [
        ("mine.py", ""),
        ("mine.py", ""),
        ("mine.py", "\n"),
        ("helper.py", "\n"),
    ]:
        Path(file).write_text(Path(file).read_text() + addition)
        assert compare(HOMING, "mine.py:Mine", 50, 1, "out").status[0] == "ok"
        counts.append(len(stamps()))
    assert counts == [3, 3, 4, 5]
    Path("helper.py").write_text("ACTION = 99")
    assert "got array([99" in compare(HOMING, "mine.py:Mine", 50, 1, "out").reason[0]


def test_a_learner_that_raises_costs_only_its_own_run():
    results = compare(HOMING, [FailsOnSeedOne, Greedy], 40, 2, "out")
    assert results.status.tolist() == ["ok", "failed", "failed", "failed", *["ok"] * 4]
    assert "BudgetExceededError" in results.reason[2]
    assert "failed in 1 of 2 seeds: SystemExit: no luck" in Path("out/report.html").read_text()
    assert pd.read_csv("out/scores.csv").iqm.isna().tolist() == [True, True, False, False]
    assert main(["report", "out"]) == 1


def test_a_learner_that_cannot_be_built_is_shown_as_failed():
    results = compare(HOMING, {"broken": lambda: Idle(1 / 0)}, 40, 1, "out")
    assert results.status.tolist() == ["failed", "ok", "ok"]
    assert "ZeroDivisionError" in results.reason[0]


def test_any_learner_that_shows_successors_enters_the_structure_table():
    class Guess(Idle):
        successors = np.full((7, 100), -1)

    compare(HOMING, [Guess, PermutationLearner, Idle], 500, 1, "out")
    table = pd.read_csv("out/structure.csv").set_index("learner")
    assert table.successors_right.to_dict() == pytest.approx(
        {"Guess": 40 / 700, "PermutationLearner": 1}
    )
    assert table.graph_right["PermutationLearner"] == 1


def test_names_stay_text_in_every_format():
    names = ["<b>x", "=1+1", r"$\oops_{#}$"]
    compare(Task("<i>t", CEILING, episodes=5), dict.fromkeys(names, Idle), 9, 1, "out")
    page, latex = Path("out/report.html").read_text(), Path("out/scores.tex").read_text()
    assert "&lt;b&gt;x" in page and "<b>x" not in page and "<i>t" not in page
    assert r"\textless{}b\textgreater{}x" in latex and r"\$\textbackslash{}oops\_\{\#\}\$" in latex
    for table in ("results", "scores"):
        with Path(f"out/{table}.csv").open() as file:
            assert [row["learner"] for row in csv.DictReader(file)][:2] == ["<b>x", "'=1+1"]


def test_a_damaged_or_newer_record_is_named():
    compare(HOMING, "random", 9, 1, "out")
    path = next(iter(stamps()))
    for text, cause in [("{", "is damaged"), ('{"format": 2}', "has format 2")]:
        path.write_text(text)
        with pytest.raises(ValueError, match=f"{path.name} {cause}"):
            write_report("out")


def test_statistics_match_closed_forms():
    assert interquartile_mean(np.array([0, 0, 1, 2, 3, 4, 90, 900])) == 2.5
    rng = np.random.default_rng(0)
    covered = [low < 0 < high for low, high in map(interval, rng.normal(size=(100, 20)))]
    assert 0.88 <= np.mean(covered) < 1
    runs = pd.DataFrame({"steps": [10, 100, 1000] * 2, "score": [0.1, 0.7, 0.9, 0.1, 0.2, 0.3]})
    runs = runs.assign(task="t", learner=list("aaabbb"), status="ok", cpu_seconds=1.0)
    needed = threshold_table(score_table(runs), {"t": 0.6}).steps_to_threshold
    assert needed.tolist() == ["100", "not within 1,000"]


def broken(**methods):
    return type("Broken", (RandomLearner,), methods)()


@pytest.mark.parametrize(
    ("learner", "message"),
    [
        (object(), "has no learn method"),
        (RandomLearner, r"pass RandomLearner\(\)"),
        (broken(learn=lambda self, world: None), "must return self"),
        (Greedy(), "BudgetExceededError"),
        (broken(predict=lambda self, observation: 0), "unexpected keyword argument 'state'"),
        (broken(predict=lambda self, observation, **_: 0), r"must return \(action, state\)"),
        (broken(predict=lambda self, observation, **_: (0, None)), "for a batch of 3"),
        (Idle(7), r"action in Discrete\(7\)"),
        (Idle(1.0), r"action in Discrete\(7\)"),
        (broken(act=lambda self, seen: seen["goal"].fill(0) or [0]), "must not edit"),
    ],
)
def test_check_learner_names_the_fault(learner, message):
    check_learner(Idle(), CEILING)
    with pytest.raises(ValueError, match=message):
        check_learner(learner, CEILING)
