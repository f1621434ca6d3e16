"""Continuous motors, their goals and rewards, and the oracles of imperfect bodies."""

from types import SimpleNamespace

import gymnasium as gym
import numpy as np
import pytest
from scipy import stats

from support import CEILING, IMPERFECT, RETINA, random_actions, truth_of


def started(env_id, lanes, **keywords):
    envs = gym.make_vec(env_id, lanes, motor="continuous", **keywords)
    envs.reset(seed=0)
    return envs


def seen_from(poses, others, truth):
    """`[lane, (backward, right, degrees clockwise)]`: `others` in the frame of `poses`."""
    shapes = truth.scenes.shapes[poses[:, 0].astype(int)]
    down, right = (((others - poses)[:, 1:3] + shapes / 2) % shapes - shapes / 2).T
    way = (right + 1j * down) / 1j ** poses[:, 3]
    return np.column_stack([way.imag, way.real, (90 * (others - poses)[:, 3] + 180) % 360 - 180])


def moved(envs, commands):
    before = envs.truth.poses
    envs.step(commands)
    return seen_from(before, envs.truth.poses, envs.truth)


@pytest.mark.parametrize(
    ("env_id", "keywords", "gains"),
    [(CEILING, {}, (1, 1, 45)), (RETINA, {}, (10, 10)), (RETINA, {"rings": 3}, (30, 30))],
)
def test_commands_are_clipped_and_scaled(env_id, keywords, gains):
    envs = started(env_id, 300, task="explore", **keywords)
    for commands in 2 * np.array(random_actions(envs, 10), float):
        moves = moved(envs, commands)
        np.testing.assert_allclose(moves[:, : len(gains)], commands.clip(-1, 1) * gains, atol=1e-9)
        poses = envs.truth.poses
        assert not moves[:, len(gains) :].any() and (poses >= 0).all() and (poses[:, 3] < 4).all()


def test_scrambling_permutes_and_flips_the_components():
    wirings = set()
    for scramble in range(12):
        envs = started(CEILING, 3, task="explore", scramble=scramble)
        moves = moved(envs, np.eye(3))
        np.testing.assert_allclose(moves, envs.truth.motor_matrix * (1, 1, 90), atol=1e-9)
        wiring = np.round(moves / (1, 1, 45), 6)
        assert np.array_equal(wiring @ wiring.T, np.eye(3))
        wirings.add(tuple(wiring.ravel()))
    assert len(wirings) > 8 and np.min([*wirings]) == -1


def test_motor_noise_multiplies_each_component():
    envs = started(CEILING, 3000, task="explore", motor_noise=0.2)
    errors = moved(envs, np.tile([1, -0.5, 0.3], (3000, 1))) / (1, -0.5, 13.5)
    assert all(stats.kstest(column, "norm", (1, 0.2)).pvalue > 0.001 for column in errors.T)
    assert abs(np.corrcoef(errors.T) - np.eye(3)).max() < 0.07
    assert not moved(envs, np.zeros((3000, 3))).any()


@pytest.mark.parametrize("reward", ["sparse", "shaped"])
def test_the_retina_pays_by_its_miss(reward):
    envs = started(RETINA, 2000, reward=reward)
    for spread in (0.1, 1):
        offsets = seen_from(envs.truth.poses, envs.truth.goal_poses, envs.truth)[:, :2]
        assert stats.kstest(offsets.ravel(), "uniform", (-10, 20)).pvalue > 0.001
        commands = np.random.default_rng(0).normal(offsets / 10, spread).clip(-1, 1)
        miss = np.hypot(*(10 * commands - offsets).T)
        expected = np.maximum(1 - miss / 10, 0) if reward == "shaped" else miss <= 1
        np.testing.assert_allclose(envs.step(commands)[1], expected, atol=1e-9)


@pytest.mark.parametrize("reward", ["sparse", "shaped"])
def test_the_camera_pays_on_arrival(reward):
    envs, rng = started(CEILING, 4000, reward=reward), np.random.default_rng(0)

    def way():
        goals = seen_from(envs.truth.poses, envs.truth.goal_poses, envs.truth)
        return np.hypot(*goals[:, :2].T), abs(goals[:, 2])

    goals = seen_from(envs.truth.poses, envs.truth.goal_poses, envs.truth)
    for column, reach in zip(goals.T, (4, 4, 180), strict=True):
        assert stats.kstest(column, "uniform", (-reach, 2 * reach)).pvalue > 0.001
    distance, angle = way()
    shortest, playing = np.ceil(np.maximum(distance - 0.5, (angle - 10) / 45)), np.ones(4000, bool)
    assert shortest.min() == 1
    for step in range(1, 13):
        before = np.maximum(distance, angle / 45)
        _, rewards, arrived, *_ = envs.step(rng.normal(envs.truth.best_actions(), 0.4))
        distance, angle = way()
        expected = arrived * np.minimum(shortest / step, 1)
        expected += (reward == "shaped") * (before - np.maximum(distance, angle / 45)) / 10
        assert np.array_equal(arrived[playing], ((distance <= 0.5) & (angle <= 10))[playing])
        np.testing.assert_allclose(rewards[playing], expected[playing], atol=1e-9)
        playing &= ~arrived
    assert playing.mean() < 0.5


@pytest.mark.parametrize(
    ("env_id", "keywords"),
    [
        (RETINA, {}),
        (RETINA, {"motor": "continuous"}),
        (CEILING, {}),
        (CEILING, {"motor": "continuous", "motor_noise": 0.05}),
    ],
)
def test_the_oracles_solve_the_imperfect_tasks(env_id, keywords):
    envs = gym.make_vec(env_id, 300, scramble=1, split="test", **IMPERFECT | keywords)
    envs.reset(seed=0)
    scores, playing = np.zeros(300), np.ones(300, bool)
    for _ in range(10):
        _, rewards, terminated, *_ = envs.step(envs.truth.best_actions())
        scores += playing * rewards / (10 if env_id == RETINA else 1)
        playing &= ~terminated
    assert scores.mean() >= 0.98


@pytest.mark.parametrize("motor", ["discrete", "continuous"])
@pytest.mark.parametrize("goggles", [None, "mirrored"])
def test_an_action_towards_a_field_brings_it_to_the_fovea(motor, goggles):
    envs = gym.make_vec(RETINA, 8, scramble=4, motor=motor, goggles=goggles)
    truth, fields = envs.truth, [0, 1, 2, 3, 5, 6, 7, 8]
    before = envs.reset(seed=0)[0]
    fovea = envs.step(truth.actions_towards(truth.field_offsets[fields]))[0]["field_4"]
    sensel_at = {tuple(at): sensel for sensel, at in enumerate(truth.sensels["field_4"] % 10)}
    for lane, key in enumerate(f"field_{field}" for field in fields):
        sensels = [sensel_at[tuple(at)] for at in truth.sensels[key] % 10]
        np.testing.assert_allclose(fovea[lane, sensels], before[key][lane], atol=1e-5)


@pytest.mark.parametrize("env_id", [RETINA, CEILING])
def test_only_a_continuous_motor_has_the_aid_and_only_a_discrete_one_its_structure(env_id):
    assert gym.make(env_id).metadata["training_aids"] == ()
    assert started(env_id, 2).metadata["training_aids"] == ("reward",)
    learner = SimpleNamespace(
        coupled=truth_of(RETINA).coupled, successors=truth_of(CEILING).successors
    )
    assert truth_of(env_id).structure(learner)
    assert truth_of(env_id, motor="continuous").structure(learner) == {}


def test_a_continuous_pose_may_be_set_anywhere_on_a_scene():
    envs = started(CEILING, 2)
    envs.reset(options={"pose": (1, 511.5, 0.25, 3.5)})
    assert envs.truth.poses.tolist() == [[1, 511.5, 0.25, 3.5]] * 2
    for env_id, pose in [
        (CEILING, (0.5, 0, 0, 0)),
        (CEILING, (0, np.nan, 0, 0)),
        (RETINA, (0, 0, 0, 0.5)),
    ]:
        with pytest.raises(ValueError, match="pose must be"):
            started(env_id, 1).reset(options={"pose": pose})
