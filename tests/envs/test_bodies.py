"""Imperfect sensors, against SciPy's interpolation and the definitions of their flaws."""

from types import SimpleNamespace

import gymnasium as gym
import numpy as np
import pytest
from scipy import ndimage, spatial, stats

from support import (
    CEILING,
    IMPERFECT,
    RETINA,
    noise_image,
    random_actions,
    same,
    truth_of,
    write_image,
)

both_envs = pytest.mark.parametrize("env_id", [RETINA, CEILING])
both_motors = pytest.mark.parametrize("motor", ["discrete", "continuous"])


def light(truth, key, side):
    """`[lane, sensel]`: the scene where the truth says that the sensels look."""
    down, right = (truth.sensels[key] - (side - 1) / 2).T
    rows = []
    for scene, *corner, heading in truth.goal_poses if key == "goal" else truth.poses:
        cos, sin = np.cos(heading * np.pi / 2), np.sin(heading * np.pi / 2)
        offsets = np.array([down * cos + right * sin, right * cos - down * sin])
        places = np.array(corner)[:, None] + (side - 1) / 2 + offsets
        image = truth.scenes[int(scene)] / 255
        rows.append(ndimage.map_coordinates(image, places, order=1, mode="grid-wrap"))
    return np.array(rows)


def respond(truth, key, g):
    low, high, b = truth.responses[key].T
    return np.where(truth.dead[key], 0, low + (high - low) * (g + b * g * (1 - g)))


def flat_readings(env_id, lanes, steps=1, **keywords):
    """`[step, lane, sensel]`, on an even grey of 128."""
    grey = write_image("grey.png", np.full((40, 40), 128, np.uint8))
    envs = gym.make_vec(env_id, lanes, scenes=grey, **keywords)
    seen = [envs.reset(seed=0)[0], *(envs.step([0] * lanes)[0] for _ in range(steps - 1))]
    return np.array([np.hstack(list(each.values())) for each in seen], float)


@both_motors
@pytest.mark.parametrize("goggles", [None, "mirrored", "inverted"])
@pytest.mark.parametrize(
    ("env_id", "side", "keywords"),
    [(RETINA, 30, {}), (RETINA, 50, {"rings": 2})]
    + [(CEILING, side, {"camera_size": side}) for side in (2, 9, 10, 33)],
)
def test_readings_agree_with_scipy_across_edges(env_id, side, keywords, goggles, motor):
    smallest = max(side, 9)  # so that nearly every view wraps
    write_image("album/a.png", noise_image(0, (smallest, smallest + 3)))
    write_image("album/b.png", noise_image(1, (smallest + 5, smallest)))
    flaws = {"irregularity": 2, "unequal": 1, "dead": 0.1, "goggles": goggles, "motor": motor}
    envs = gym.make_vec(
        env_id, 12, scenes="album", scramble=2, episode_steps=2, **flaws, **keywords
    )
    envs.reset(seed=0)
    for actions in random_actions(envs, 4):
        for key, readings in envs.step(actions)[0].items():
            expected = respond(envs.truth, key, light(envs.truth, key, side))
            np.testing.assert_allclose(readings, expected, rtol=0, atol=1e-5)


@both_envs
def test_flicker_scales_a_whole_reading_before_the_response(env_id):
    keywords = {"flicker": 0.3, "unequal": 1, "dead": 0.2}
    truth, readings = truth_of(env_id, **keywords), flat_readings(env_id, 500, 2, **keywords)
    plain = flat_readings(env_id, 500, 2, flicker=0.3)
    expected = np.split(plain, np.cumsum([len(at) for at in truth.sensels.values()])[:-1], axis=2)
    expected = [respond(truth, key, g) for key, g in zip(truth.sensels, expected, strict=True)]
    np.testing.assert_allclose(readings, np.concatenate(expected, axis=2), atol=1e-6)

    gains = plain * 255 / 128
    view, goal = gains[..., :-100], gains[..., -100:]
    assert np.ptp(view, axis=2).max() == np.ptp(goal, axis=2).max() == 0
    for drawn in (view[0, :, 0], view[1, :, 0], goal[0, :, 0]):
        assert stats.kstest(drawn, "uniform", (0.7, 0.3)).pvalue > 0.001
    assert abs(np.corrcoef([*view[..., 0], goal[0, :, 0]]) - np.eye(3)).max() < 0.15
    assert np.array_equal(*goal) == (env_id == CEILING)


def test_flaws_are_drawn_as_defined():
    exact = truth_of(CEILING, camera_size=60)
    truth = truth_of(CEILING, camera_size=60, irregularity=1.5, unequal=0.8, dead=0.3)
    offsets = truth.sensels["camera"] - exact.sensels["camera"]
    draws = np.column_stack([offsets, truth.responses["camera"]]).T
    spans = [(-1.5, 3), (-1.5, 3), (0, 0.2), (0.8, 0.2), (-0.8, 1.6)]
    for values, span in zip(draws, spans, strict=True):
        assert stats.kstest(values, "uniform", span).pvalue > 0.001
    assert abs(np.corrcoef([*draws, truth.dead["camera"]]) - np.eye(6)).max() < 0.07
    retina = truth_of(RETINA, dead=0.2)
    assert [dead.sum() for dead in retina.dead.values()] == [5] * 4 + [20] + [5] * 4 + [20]
    assert np.array_equal(retina.dead["goal"], retina.dead["field_4"])


def test_dead_sensels_still_get_noise():
    readings = flat_readings(CEILING, 100, dead=1, sensor_noise=0.1)
    assert readings.mean() == pytest.approx(0.1 / np.sqrt(2 * np.pi), rel=0.05)


@both_envs
def test_one_keyword_leaves_the_other_draws_alone(env_id):
    def drawn(**changes):
        envs = gym.make_vec(env_id, 5, **IMPERFECT | {"dead": 0.2, "scramble": 7} | changes)
        envs.reset(seed=0)
        truth = envs.truth
        return {
            "irregularity": truth.sensels,
            "unequal": truth.responses,
            "dead": truth.dead,
            "start": np.floor(truth.poses),
            "motor": () if "motor" in changes else (truth.goal_poses, truth.best_actions()),
        }

    whole = drawn()
    changes = dict.fromkeys([*IMPERFECT, "dead"], 0) | {"motor": "continuous"}
    for keyword, value in changes.items():
        changed = drawn(**{keyword: value})
        assert all(same(whole[name], changed[name]) for name in whole.keys() - {keyword})
    for key, places in drawn(irregularity=0)["irregularity"].items():
        assert abs(places - whole["irregularity"][key]).max() <= 0.5
    assert not same(whole["unequal"], drawn(scramble=8)["unequal"])


@both_envs
def test_no_scramble_has_the_flaws_of_scramble_zero(env_id):
    plain, zero = (truth_of(env_id, scramble=s, **IMPERFECT).sensels for s in (None, 0))
    assert all(sorted(plain[key].tolist()) == sorted(zero[key].tolist()) for key in plain)


@pytest.mark.parametrize(("goggles", "axes"), [("mirrored", 2), ("inverted", (1, 2))])
def test_goggles_flip_the_view_and_nothing_else(goggles, axes):
    plain, worn = (gym.make_vec(CEILING, 50, goggles=g) for g in (None, goggles))
    plain.reset(seed=0), worn.reset(seed=0)
    for _ in range(12):
        actions = plain.truth.best_actions()
        (seen, *outcome), (flipped, *same_outcome) = plain.step(actions), worn.step(actions)
        assert same(tuple(outcome), tuple(same_outcome))
        for key, view in seen.items():
            assert np.array_equal(
                np.flip(view.reshape(50, 10, 10), axes).ravel(), flipped[key].ravel()
            )
    for env_id, side in [(CEILING, 10), (RETINA, 30)]:
        before, after = (truth_of(env_id, goggles=g, **IMPERFECT).sensels for g in (None, goggles))
        signs = (1, -1) if goggles == "mirrored" else (-1, -1)
        centre = (side - 1) / 2
        assert all(
            np.allclose((before[key] - centre) * signs, after[key] - centre) for key in after
        )


def test_couplings_and_successors_follow_the_goggles():
    keywords = {"goggles": "mirrored", "task": "explore"}
    retina, camera = (gym.make_vec(env_id, 1, **keywords) for env_id in (RETINA, CEILING))
    before, after = retina.reset(seed=0)[0], retina.step([0])[0]  # east, which is now on the left
    assert np.array_equal(before["field_0"], after["field_1"]) and retina.truth.coupled[0, 0, 1]
    before, after = camera.reset(seed=0)[0]["camera"][0], camera.step([1])[0]["camera"][0]
    successors = camera.truth.successors[1]
    assert successors[1] == 0
    assert np.array_equal(before[successors >= 0], after[successors[successors >= 0]])


def test_the_quick_noise_is_gaussian_and_independent():
    noise = (flat_readings(RETINA, 500, 5, irregularity=1, sensor_noise=0.05) - 128 / 255) / 0.05
    assert stats.kstest(noise.ravel(), "norm").pvalue > 0.01
    assert stats.binomtest((abs(noise) > 4).sum(), noise.size, 2 * stats.norm.sf(4)).pvalue > 0.01
    for values in (noise, noise**2):  # the squares would show a radius that two sensels share
        between_sensels = np.corrcoef(values.reshape(-1, 400).T)[np.triu_indices(400, 1)]
        assert abs(between_sensels).max() < 5.5 / np.sqrt(2500)
        for first, second in [(values[1:], values[:-1]), (values[:, 1:], values[:, :-1])]:
            assert stats.pearsonr(first.ravel(), second.ravel()).pvalue > 0.001


def true_places(truth):
    return np.concatenate([at for key, at in truth.sensels.items() if key != "goal"])


def position_error(truth, positions):
    return truth.structure(SimpleNamespace(positions=positions))["position_error"]


@both_envs
@both_motors
def test_position_error_is_what_scipy_leaves_after_its_fit(env_id, motor):
    truth = truth_of(env_id, scramble=1, motor=motor, **IMPERFECT)
    places = true_places(truth)
    disguised = 1e-3 * places @ [[0.6, 0.8], [0.8, -0.6]] + 5
    assert position_error(truth, disguised) < 1e-9
    blurred = disguised + np.random.default_rng(0).normal(0, 1e-3, places.shape)
    expected = np.sqrt(spatial.procrustes(places, blurred)[2] * places.var(axis=0).sum())
    assert position_error(truth, blurred) == pytest.approx(expected)
    assert position_error(truth, np.vstack([blurred, np.zeros((100, 2))])) == pytest.approx(
        expected
    )


def test_dead_sensels_need_no_position_and_live_ones_do():
    truth = truth_of(CEILING, dead=0.2)
    places, dead = true_places(truth), truth.dead["camera"]
    assert position_error(truth, np.where(dead[:, None], np.nan, places)) < 1e-9
    assert position_error(truth, np.where(places < 5, np.nan, places)) > 3
    radius = np.sqrt(places[~dead].var(axis=0).sum())
    for useless in (0, np.nan):
        assert position_error(truth, np.full((100, 2), useless)) == pytest.approx(radius)
    assert truth_of(CEILING, dead=1).structure(SimpleNamespace(positions=places)) == {}
