"""Scores during one life, and bodies that change."""

from dataclasses import replace
from pathlib import Path

import pytest
from learners_for_tests import HOMING, SEARCH, Lever, Patient

from smc_bench import TASKS, Task, compare
from smc_bench.comparison.records import read_comparison
from smc_bench.learners.presets import LEARNERS

REVERSAL = Task(
    "reversal",
    Lever,
    episodes=2,
    changes={1 / 3: {"paying": 0}, 2 / 3: {"paying": 1}},
    checkpoints=30,
)
ARM = replace(TASKS["arm-follow"], episodes=2, test={"physics": "fast"})
SMALL_LIVES = {
    "visual-field": (SEARCH, 600),
    "field-map": (SEARCH, 600),
    "permutation": (HOMING, 60),
    "soft-permutation": (HOMING, 60),
    "geometry": (HOMING, 400),
    "passive-geometry": (HOMING, 200),
    "ctrnn-ga": (ARM, 200_000),
    "ctrnn-cma": (ARM, 200_000),
    "contact": (ARM, 30_000),
    "ppo": (SEARCH, 600),
    "dqn": (SEARCH, 700),
    "sac": (ARM, 8400),
    "recurrent-ppo": (HOMING, 200),
    "inverse-model": (SEARCH, 300),
    "nearest-brightness": (SEARCH, 9),
    "nearest-histogram": (SEARCH, 9),
    "random": (SEARCH, 9),
    "oracle": (SEARCH, 9),
}

pytestmark = pytest.mark.usefixtures("quickly")


def first_record(task, learner, steps, out="out", **options):
    compare(task, learner, steps, 1, out, **options)
    return read_comparison(Path(out))[0][0]


@pytest.mark.parametrize("learner", LEARNERS)
def test_checkpoints_change_neither_the_final_score_nor_the_steps(learner, monkeypatch):
    monkeypatch.setattr("smc_bench.comparison.comparing.REFERENCES", ())
    task, steps = SMALL_LIVES[learner]
    plain = first_record(task, learner, steps, "plain")
    watched = first_record(task, learner, steps, "watched", checkpoints=3)
    assert plain["status"] == "ok" and watched["curve_error"] is None
    assert (watched["measures"], watched["steps_used"]) == (plain["measures"], plain["steps_used"])
    assert [point["at"] for point in watched["curve"]] == [round(steps * k / 3) for k in (1, 2, 3)]
    assert watched["curve"][-1]["score"] == plain["measures"]["score"]


def test_a_life_of_reversals_is_measured_as_worked_out_by_hand():
    record = first_record(REVERSAL, Patient(25), 300)  # it is right again 25 steps after a change
    curve = {point["at"]: point["score"] for point in record["curve"]}
    assert curve == {at: float(at % 100 not in (10, 20)) for at in range(10, 301, 10)}
    assert record["measures"] == {
        "score": 16 / 20,
        "score_before": 1,
        "final_score": 1,
        **{"shock_1": 0, "recovery_1": 30, "shock_2": 0, "recovery_2": 30},
    }


def test_a_learner_that_never_adapts_has_no_recovery_and_no_after_effect():
    class Stubborn(Patient):
        def learn(self, world):
            self.choice = 1
            return self

    measures = first_record(REVERSAL, Stubborn, 300, checkpoints=7)["measures"]
    assert measures["score"] == 0.5 and measures["recovery_1"] is None
    assert (measures["shock_2"], measures["recovery_2"]) == (1, 0)


def test_a_learner_that_cannot_predict_while_it_learns_keeps_its_final_score(capsys):
    class Late(Patient):
        def learn(self, world):
            self.ready = super().learn(world)
            return self

        def predict(self, *arguments, **keywords):
            return Patient.predict(self.ready, *arguments, **keywords)

    record = first_record(Task("lever", Lever, episodes=2), Late, 20, checkpoints=2)
    assert record["measures"] == {"score": 1} and "no attribute 'ready'" in record["curve_error"]
    assert "has no full curve" in capsys.readouterr().err
    assert "Its final score is 1.000" in first_record(REVERSAL, Late, 30, "other")["reason"]


def test_a_life_too_short_for_its_changes_is_refused():
    with pytest.raises(ValueError, match="2 steps are too few"):
        compare(REVERSAL, Patient, 2, 1, "out")


def test_a_run_with_a_curve_serves_a_command_that_asks_for_none():
    first_record(HOMING, "permutation", 60)
    assert len(first_record(HOMING, "permutation", 60, checkpoints=2)["curve"]) == 2
    assert len(first_record(HOMING, "permutation", 60)["curve"]) == 2
