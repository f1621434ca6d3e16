"""The two camera learners."""

from dataclasses import replace

import gymnasium as gym
import numpy as np
import pytest
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.monitor import Monitor

from smc_agents import (
    PermutationLearner,
    Recording,
    SoftPermutationLearner,
    UndecidableError,
    World,
)
from smc_bench.tasks.suite import TASKS
from smc_envs.ceiling.body import DEFAULT_ACTIONS
from smc_envs.ceiling.graph import is_true_ball
from support import CEILING, RETINA, truth_of, write_image

WITH_JUMP = [*DEFAULT_ACTIONS, "jump"]


def learned(kind, steps, **keywords):
    return kind().learn(World(CEILING, steps, **keywords)), truth_of(CEILING, **keywords)


@pytest.mark.parametrize("side", [10, 32])
@pytest.mark.parametrize("scramble", [None, 3])
@pytest.mark.parametrize("scenes", ["photos", "noise"])
def test_the_matrices_equal_the_truth(scenes, scramble, side):
    keywords = {"scenes": scenes, "scramble": scramble, "camera_size": side, "actions": WITH_JUMP}
    learner, truth = learned(PermutationLearner, 2000, **keywords)
    assert np.array_equal(learner.matrices, truth.successors[:, :, None] == np.arange(side**2))
    assert np.array_equal(learner.successors, truth.successors)
    assert (learner.certainty() == 1).all()
    kinds = dict(zip(truth.action_names, learner.action_kinds(), strict=True))
    expected = [
        "conservative",
        *["quasi-conservative"] * 4,
        *["conservative"] * 2,
        "non-conservative",
    ]
    assert [kinds[name] for name in WITH_JUMP] == expected


def test_the_update_is_equation_17_and_certainty_equation_19():
    recording = Recording.record(World(CEILING, 12, seed=3))
    learner, log = recording.teach(PermutationLearner()), recording.transitions
    equal = log.observation["camera"][:, :, None] == log.next_observation["camera"][:, None]
    matrices = np.array([equal[log.action == action].all(axis=0) for action in range(7)])
    assert np.array_equal(learner.matrices, matrices)
    shares = matrices / matrices.sum(axis=2, keepdims=True).clip(1)
    entropies = -(shares * np.log2(shares + ~matrices)).sum(axis=(1, 2))
    np.testing.assert_allclose(
        learner.certainty(), 1 - entropies / (100 * np.log2(100)), atol=1e-12
    )
    assert learner.certainty().min() < learner.certainty().max()


def test_only_equality_matters():
    recording = Recording.record(World(CEILING, 40))
    log, recode = recording.transitions, np.random.default_rng(0).permutation(256) / np.float32(7)
    seen, reached = (
        {"camera": recode[np.rint(o["camera"] * 255).astype(int)].astype(np.float32)}
        for o in (log.observation, log.next_observation)
    )
    recoded = replace(
        recording, transitions=replace(log, observation=seen, next_observation=reached)
    )
    plain, other = (each.teach(PermutationLearner()) for each in (recording, recoded))
    assert np.array_equal(plain.matrices, other.matrices)


def test_the_next_view_is_predicted_but_for_what_is_new():
    learner, _ = learned(PermutationLearner, 1000, scramble=1)
    envs, actions = gym.make_vec(CEILING, 7, scramble=1), np.arange(7)
    predicted = learner.predict_next(envs.reset(seed=0)[0], actions)
    assert (predicted == envs.step(actions)[0]["camera"]).all()
    assert sorted(predicted.mask.sum(axis=1)) == [0, 0, 0, 10, 10, 10, 10]


@pytest.mark.parametrize("trouble", [{"sensor_noise": 0.04}, {"slip": 0.1}], ids=str)
def test_the_soft_learner_survives_what_the_papers_rule_does_not(trouble):
    keywords = {"scramble": 2, "split": "train", **trouble}
    soft, truth = learned(SoftPermutationLearner, 5000, **keywords)
    assert (soft.successors == truth.successors).mean() >= 0.99
    assert is_true_ball(soft.action_graph(4), truth.moves, 4)
    chances = soft.probabilities()
    np.testing.assert_allclose(chances.sum(axis=2), truth.successors >= 0)
    assert not learned(PermutationLearner, 5000, **keywords)[0].matrices.any()


def test_the_soft_learner_finds_no_successors_for_a_jump():
    soft, truth = learned(SoftPermutationLearner, 5000, actions=WITH_JUMP, sensor_noise=0.02)
    assert np.array_equal(soft.successors, truth.successors)
    assert soft.action_kinds()[-1] == "non-conservative"


@pytest.mark.parametrize(
    ("kind", "task", "steps", "least"),
    [
        (PermutationLearner, "ceiling-homing", 1000, 0.98),
        (SoftPermutationLearner, "ceiling-homing", 1000, 0.98),
        (SoftPermutationLearner, "ceiling-homing-noisy", 5000, 0.80),
    ],
)
def test_homing_succeeds_on_unseen_photos(kind, task, steps, least):
    task = TASKS[task]
    assert task.score(kind().learn(task.world(steps, seed=0)), seed=0)["score"] >= least


def test_homing_replans_after_slips():
    learner, _ = learned(PermutationLearner, 2000, task="explore")
    slippery = replace(
        TASKS["ceiling-homing"], keywords={"slip": 0.1, "scramble": None}, episodes=200
    )
    assert slippery.score(learner)["score"] > 0.8


def test_sb3_can_evaluate_our_agents():
    learner, _ = learned(PermutationLearner, 1000, scenes="noise")
    assert evaluate_policy(learner, Monitor(gym.make(CEILING, scenes="noise")))[0] == 1


@pytest.mark.parametrize("kind", [PermutationLearner, SoftPermutationLearner])
@pytest.mark.parametrize("period", [1, 2])
def test_a_flat_or_periodic_image_leaves_actions_unresolved(kind, period):
    pixels = (np.indices((40, 40)).sum(axis=0) % period * 200).astype(np.uint8)
    world = World(CEILING, 700, scenes=write_image("poor.png", pixels))
    learner = kind().learn(world)
    assert world.steps_used == 700 and learner.unresolved() == list(range(7))
    assert (learner.successors == -1).all()
    assert learner.predict(gym.make(CEILING).reset()[0])[0] in range(7)
    with pytest.raises(UndecidableError, match=r"actions \[0, 1, .* are unresolved"):
        learner.action_graph(2)


def test_a_plain_vector_will_do_for_a_sensor():
    def bare(**keywords):
        env = gym.make(CEILING, **keywords)
        space = env.observation_space["camera"]
        return gym.wrappers.TransformObservation(env, lambda seen: seen["camera"], space)

    learner = PermutationLearner().learn(World(bare, 300, scenes="noise"))
    assert np.array_equal(learner.successors, truth_of(CEILING).successors)


@pytest.mark.parametrize("uneven", [slice(None), slice(33, 34)], ids=["all", "one"])
def test_the_soft_learner_goes_home_with_slightly_uneven_sensels(uneven):
    gains = np.ones(100, np.float32)
    gains[uneven] += np.random.default_rng(0).uniform(-0.002, 0.002, 100)[uneven]

    def uneven_camera(**keywords):
        env = gym.make(CEILING, **keywords)
        return gym.wrappers.TransformObservation(
            env, lambda seen: {key: view * gains for key, view in seen.items()}, None
        )

    learner = SoftPermutationLearner().learn(World(uneven_camera, 1000, split="train"))
    assert evaluate_policy(learner, Monitor(seeded(uneven_camera(split="test"))), 40)[0] >= 0.85


def seeded(env):
    env.reset(seed=0)
    return env


@pytest.mark.parametrize("noise", [0, 0.005, 0.02])
def test_more_data_gives_the_soft_learner_no_false_successors(noise):
    soft = SoftPermutationLearner().learn(World(RETINA, 10_000, sensor_noise=noise, split="train"))
    exact = PermutationLearner().learn(World(RETINA, 1000))
    assert np.array_equal(soft.successors, exact.successors) and not soft.unresolved()
