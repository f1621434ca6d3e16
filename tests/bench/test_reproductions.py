"""Verdicts come from the records: each flips when its record is spoiled."""

from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest

from smc_agents import PermutationLearner, Transitions
from smc_agents.storage.archive import read_archive
from smc_bench import reproduce
from smc_bench.papers import ceiling, retina
from smc_bench.papers.ceiling.difficulty import survey
from support import CEILING, write_image


def failing(paper, record):
    return {claim.claim for claim in paper.claims(record) if not claim.holds}


def quick(name, **options):
    claims = reproduce(name, "out", quick=True, **options)
    return read_archive(f"out/{name}.npz", "reproduction"), set(claims.claim[~claims.holds])


def test_the_retina_paper():
    record, failed = quick("retina")
    assert not failed
    assert len(list(Path("out").glob("retina-*.png"))) == 5
    record["photos"]["entropy"] = record["control"]["entropy"]
    assert "On photos, coupled blocks have the lowest entropy" in failing(retina, record)


def test_the_ceiling_paper():
    record, failed = quick("ceiling")
    assert failed <= {"Most matrices take fewer than 4 jumps"}
    record["matrices"]["learned"][:, 0, 0] ^= True
    record["graphs"]["missing"]["inverse_paths"][0] = None
    assert len(failing(ceiling, record) - failed) == 3


@pytest.mark.parametrize("paper", ["retina", "ceiling"])
def test_a_flat_image_gives_a_report_of_failures(paper):
    _, failed = quick(paper, scenes=write_image("flat.png", np.full((40, 40), 9, np.uint8)))
    assert len(failed) >= 5 and "nan" not in Path("out/claims.csv").read_text()


def test_the_survey_counts_jumps_as_a_lone_learner_does():
    pose, counts = (10, 380, 100, 0), []
    for seed in range(40):
        env, learner = gym.make_vec(CEILING, 1, task="explore"), PermutationLearner()
        learner.setup(
            env.single_observation_space, env.single_action_space, np.random.default_rng(seed)
        )
        seen, curve = env.reset(options={"pose": pose})[0], [learner.certainty()]
        while curve[-1].min() < 1:
            action = learner.explore(seen)
            before, (seen, *outcome, _) = seen, env.step(action)
            learner.observe(Transitions(before, action, seen, *outcome))
            curve.append(learner.certainty())
        counts.append((np.diff(curve, axis=0) > 0).sum(axis=0))
    found = survey("photos", np.tile(pose, (1000, 1)))
    assert found.converged.all() and (found.executions >= found.jumps).all()
    assert found.jumps.mean() == pytest.approx(np.mean(counts), rel=0.06)
