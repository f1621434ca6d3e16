import gymnasium as gym
import numpy as np
import pytest
from scipy.stats import chisquare

from support import RETINA, noise_image, random_actions, truth_of, write_image

# East, then anticlockwise, as (down, right).
SACCADES = [(0, 1), (-1, 1), (-1, 0), (-1, -1), (0, -1), (1, -1), (1, 0), (1, 1)]


@pytest.mark.parametrize("rings", [1, 2, 3])
def test_fields_read_the_wrapped_image(rings):
    image, across = noise_image(0, (71, 83)), 2 * rings + 1
    env = gym.make(RETINA, scenes=write_image("scene.png", image), rings=rings)
    env.reset(seed=0, options={"pose": (0, 70, 82, 0)})
    corner = np.array([70, 82])
    for action in random_actions(env, 60):
        observation, *_ = env.step(action)
        corner += env.unwrapped.truth.saccades[action]
        view = np.roll(image, -corner, (0, 1)).astype(np.float32) / 255
        for field, key in enumerate(sorted(observation)[:-1]):
            row, column = divmod(field, across)
            skip = max(abs(row - rings), abs(column - rings)) + 1
            expected = view[10 * row :][:10:skip, 10 * column :][:, :10:skip]
            assert np.array_equal(observation[key], expected.ravel())


def test_saccades_run_ring_by_ring_anticlockwise_from_east():
    saccades = truth_of(RETINA, rings=2).saccades // 10
    assert list(map(tuple, saccades[:8])) == SACCADES
    assert saccades[8:12].tolist() == [[0, 2], [-1, 2], [-2, 2], [-2, 1]]
    assert len(saccades) == 24


def test_coupled_fields_pass_on_their_readings():
    env = gym.make(RETINA, scenes="noise", task="explore")
    coupled = env.unwrapped.truth.coupled
    before, _ = env.reset(seed=0)
    assert coupled.sum() == 40 and coupled[0, 1, 0]
    assert "goal" not in before

    def coarse(observation):
        fields = list(observation.values())
        fields[4] = fields[4].reshape(10, 10)[::2, ::2].ravel()
        return np.array(fields)

    for action in range(8):
        after, reward, *_ = env.step(action)
        assert reward == 0
        assert np.array_equal((coarse(before)[:, None] == coarse(after)).all(2), coupled[action])
        before = after


@pytest.mark.parametrize("keywords", [{}, {"scramble": 5}, {"scramble": 5, "rings": 2}])
def test_the_oracle_brings_every_goal_to_the_fovea(keywords):
    envs = gym.make_vec(RETINA, 50, **keywords)
    before, _ = envs.reset(seed=0)
    fovea = list(before)[len(before) // 2 - 1]
    for _ in range(100):
        after, rewards, *_ = envs.step(envs.truth.best_actions())
        assert rewards.all() and np.array_equal(after[fovea], before["goal"])
        before = after


def test_a_repeated_saccade_earns_chance():
    envs = gym.make_vec(RETINA, 400)
    envs.reset(seed=0)
    hits = sum(envs.step(np.arange(400) % 8)[1] for _ in range(100)).reshape(-1, 8).sum(axis=0)
    assert hits.sum() / 40_000 == pytest.approx(0.125, abs=0.005)
    assert chisquare(hits).pvalue > 0.01


def test_scrambling_only_reorders():
    plain, scrambled = gym.make(RETINA), gym.make(RETINA, scramble=1)
    truth = scrambled.unwrapped.truth
    assert not np.array_equal(truth.saccades, plain.unwrapped.truth.saccades)
    for seed in range(3):
        natural, shuffled = plain.reset(seed=seed)[0], scrambled.reset(seed=seed)[0]
        for key, sensels in truth.sensels.items():
            order = np.lexsort(sensels.T[::-1])
            assert (np.diff(order) < 0).any()
            assert np.array_equal(shuffled[key][order], natural[key])
