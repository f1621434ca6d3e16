"""What a comparison runs, and what each learner gets."""

import time
from pathlib import Path

import gymnasium as gym
import numba
import numpy as np
import pandas as pd
import pytest
from learners_for_tests import HOMING, SEARCH, Idle, Lever, Patient, scores_of

from smc_agents import PermutationLearner, RandomLearner
from smc_bench import Task, compare
from smc_bench.cli import main
from smc_bench.comparison.records import read_comparison
from support import ARM, CEILING, noise_image, write_image

LEVER = Task("lever", Lever, episodes=2)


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
    assert page.count("data:image/webp") == 13 and "addition of smc-envs" in page


def test_learners_train_on_one_split_and_are_tested_on_the_same_episodes_of_the_other(quickly):
    class Spy(Idle):
        def observe(self, transitions):
            self.seen = np.append(getattr(self, "seen", []), transitions.observation["camera"])
            np.save("train", self.seen)

        def act(self, observations):
            if len(observations["goal"]) > 1 and not Path(f"{self.action}.npy").exists():
                np.save(f"{self.action}", observations["goal"])
            return super().act(observations)

    for level in range(4):
        write_image(f"album/{level}.png", noise_image(level) // 4 + 64 * level)
    results = compare(HOMING, {"a": Spy(0), "b": Spy(3)}, 600, 1, "out", scenes="album")
    trained, tested = set(np.load("train.npy")), np.load("0.npy")
    assert np.array_equal(tested, np.load("3.npy"))
    assert len(trained) == 192 and not trained & set(tested.ravel().tolist())
    write_image("album/0.png", noise_image(9))
    again = compare(HOMING, ["random"], 600, 1, "out", scenes="album")
    assert again.scenes_digest[0] != results.scenes_digest[0]


def test_a_record_states_what_was_run_and_scenes_are_used_or_refused(quickly):
    compare(Task("plain", CEILING, episodes=2), "random", 9, 1, "out", scenes="noise")
    settings = read_comparison(Path("out"))[0][0]["task_settings"]
    assert settings["keywords"] == {"scenes": "noise"} and settings["seeded"] == []
    for task in ("arm-follow", LEVER, Task("fixed", lambda: gym.make(CEILING))):
        with pytest.raises(ValueError, match="scenes"):
            compare(task, "random", 9, 1, "other", scenes="noise")


def test_one_runs_training_never_reaches_the_next(quickly):
    class Hoarder(Patient):
        pulls = []

        def learn(self, world):
            self.pulls.append(1)
            self.choice = int(len(self.pulls) > 1)
            return self

    results = compare([LEVER, Task("again", Lever, episodes=2)], Hoarder, 9, 2, "out")
    assert scores_of(results, "Hoarder") == [0] * 4 and not Hoarder.pulls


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


def test_a_learner_that_raises_costs_only_its_own_run_and_is_shown_with_its_line():
    results = compare(HOMING, [FailsOnSeedOne, Greedy], 40, 2, "out")
    assert results.status.tolist() == ["ok", "failed", "failed", "failed", *["ok"] * 4]
    assert "BudgetExceededError" in results.reason[2]
    assert "SystemExit: no luck (test_compare.py, line" in Path("out/report.html").read_text()
    assert main(["report", "out"]) == 1


def test_any_text_in_an_error_reaches_the_results():
    results = compare(LEVER, {"odd": lambda: exec("raise OSError('a\\udc80\\0b')")}, 9, 1, "out")
    assert results.status[0] == "failed" and "OSError: a" in results.reason[0]
    assert b"\0" not in Path("out/scores.tex").read_bytes()


def acting(action):
    predict = lambda self, seen, **_: (np.tile(action, (len(seen), 1)), None)  # noqa: E731
    return type("Fixed", (), {"learn": lambda self, world: self, "predict": predict})


@pytest.mark.parametrize(
    ("learner", "cause"),
    [
        (acting([np.nan]), "finite"),
        (acting([0.0] * 4), "shape"),
        (type("Copier", (RandomLearner,), {"learn": lambda *_: RandomLearner()}), "return self"),
    ],
)
def test_a_wrong_answer_fails_with_its_cause(learner, cause, quickly):
    results = compare(Task("swing", "Pendulum-v1", episodes=2), learner, 9, 1, "out")
    assert results.status[0] == "failed" and cause in results.reason[0]


def test_an_env_without_end_is_refused_before_any_run():
    class Endless(Lever):
        def step(self, action):
            return 0, 0.0, False, False, {}

    with pytest.raises(ValueError, match="time limit"):
        compare(Task("endless", Endless), "random", 9, 1, "out")
    assert not Path("out").exists()


def test_any_learner_that_shows_successors_is_measured_by_them(quickly):
    class Guess(Idle):
        successors = np.full((7, 100), -1)

    results = compare(HOMING, [Guess, PermutationLearner], 500, 1, "out")
    assert results.successors_right[:2].tolist() == pytest.approx([40 / 700, 1])


def test_cpu_seconds_leave_out_compiling_and_checkpoints(quickly):
    class Compiles(Patient):
        def learn(self, world):
            started = time.process_time()
            numba.njit(lambda values: np.sort(values)[0])(np.ones(3))
            Path("compiling").write_text(str(time.process_time() - started))
            return super().learn(world)

    results = compare(LEVER, Compiles, 10, 1, "out", checkpoints=2)
    assert results.cpu_seconds[0] < float(Path("compiling").read_text()) / 2


def test_sweeps_run_every_combination_and_keep_their_values(quickly):
    sweeps = {"env": {"paying": [0, 1]}, "arguments": {"Patient": {"patience": [1, 99]}}}
    compare(LEVER, Patient, 20, 1, "out", **sweeps)
    found = {
        (r["env_keywords"]["paying"], r["learner_arguments"]["patience"]): r["measures"]["score"]
        for r in read_comparison(Path("out"))[0]
        if r["learner"] == "Patient"
    }
    assert found == {(0, 1): 1, (0, 99): 1, (1, 1): 1, (1, 99): 0}


def test_a_swept_keyword_replaces_the_tasks_own(quickly):
    task = Task("lever", Lever, train={"paying": 1}, test={"paying": 0}, episodes=2)
    assert compare(task, Patient, 9, 1, "a").score[0] == 0
    assert compare(task, Patient, 9, 1, "b", env={"paying": 1}).score[0] == 1


def test_a_tuple_is_one_value(quickly):
    compare(Task("arm", ARM, episodes=1), "random", 9, 1, "out", env={"blackout": (6, 9)})
    assert read_comparison(Path("out"))[0][0]["env_keywords"] == {"blackout": [6, 9]}


@pytest.mark.parametrize(
    ("way", "message"),
    [
        ({"env": {"scrambel": 1}}, "accepted: task, scenes"),
        ({"env": {"sensor_noise": [0, -1]}}, "at least 0"),
        ({"env": {"sensor_noise": [0, 0]}}, "each once"),
        ({"arguments": {"visual-field": {"state": 3}}}, "accepted: states, sample_size"),
        ({"arguments": {"visual-field": {"sample_size": [5, "x"]}}}, "whole number"),
        ({"arguments": {"Idle": {"acton": 3}}}, "accepted: action"),
        ({"arguments": {"idle": {}}}, "no learner is called 'idle'"),
        ({"env": {"scramble": list(range(1000))}, "seeds": 1000}, "the limit is 100,000"),
    ],
    ids=lambda value: str(value)[:40],
)
def test_a_mistyped_key_or_value_is_refused_before_anything_runs(way, message):
    with pytest.raises(ValueError, match=message):
        compare(SEARCH, ["visual-field", Idle], 9, out="out", **way)
    assert not Path("out").exists()


def test_settings_are_stored_whole(quickly):
    compare(LEVER, [Patient({"long": "x" * 999, "code": print, "path": Path("a")})], 9, 1, "other")
    stored = read_comparison(Path("other"))[0][0]["learner_settings"]["patience"]
    assert stored == {"long": "x" * 999, "code": "<print>", "path": "a"}
