import gymnasium as gym
import numpy as np
import pytest
from scipy.integrate import solve_ivp
from scipy.stats import chisquare

from smc_bench.papers.arm import controls
from smc_bench.tasks.oracles import Oracle
from smc_bench.tasks.suite import PAPER_SURFACES, TASKS
from smc_bench.tasks.testbed import Testbed, stacked
from support import ARM, truth_of

RANGE = np.radians(120)
TEN = stacked(PAPER_SURFACES)


def trial(policy, options=TEN, **keywords):
    """Observations, rewards and joint angles, `[step, lane, ...]`."""
    envs = gym.make_vec(ARM, 10, **keywords)
    envs.reset(seed=0, options=options)
    rows = [(*envs.step(policy(envs, step))[:2], envs.truth.angles) for step in range(240)]
    return *map(np.array, zip(*rows, strict=True)), envs.truth


def oracle(envs, step):
    return envs.truth.best_actions()


def tips(angles):
    return 0.33 * np.exp(1j * angles[..., 0]) + 0.32 * np.exp(1j * angles.sum(axis=-1))


def textbook_angles(targets):
    """The two-link arm's Lagrangian equations, integrated by SciPy."""
    fore = 1.3 * 0.32**2 / 3
    upper = 2.52 * 0.33**2 / 3 + 1.3 * 0.33**2
    link = 1.3 * 0.33 * 0.16

    def slope(time, state, start, speed):
        angle, spin = state[:2], state[2:]
        torque = (20, 10) * (start + speed * time - angle) + (2, 1) * (speed - spin) - 0.12 * spin
        cos, sin = link * np.cos(angle[1]), link * np.sin(angle[1])
        mass = [[upper + fore + 2 * cos, fore + cos], [fore + cos, fore]]
        whirl = sin * np.array([-2 * spin[0] * spin[1] - spin[1] ** 2, spin[0] ** 2])
        return [*spin, *np.linalg.solve(mass, torque - whirl)]

    states = [np.zeros(4)]
    for start, end in zip([np.zeros(2), *targets], targets, strict=False):
        ramp = start, (end - start) / 0.05
        states.append(
            solve_ivp(slope, (0, 0.05), states[-1], args=ramp, rtol=1e-9, atol=1e-9).y[:, -1]
        )
    return np.array(states)[1:, :2]


@pytest.mark.parametrize("pace", [1.0, 1.5])
def test_pymunk_is_within_a_millimetre_of_scipy(pace):
    time = pace * 0.05 * np.arange(1, 241)
    actions = np.column_stack([-0.25 * (1 - np.cos(time)), 0.35 * (1 - np.cos(0.7 * time))])
    _, _, angles, _ = trial(lambda envs, step: np.tile(actions[step], (10, 1)))
    error = abs(tips(angles[:, 0]) - tips(textbook_angles(RANGE * actions))).max()
    print(f"largest error: {1000 * error:.2f} mm")
    assert error < 1e-3


@pytest.mark.parametrize("substeps", [5, 10, 20])
def test_the_engines_agree_under_white_noise(substeps):
    actions = np.random.default_rng(0).uniform(-1, 1, (240, 10, 2))
    real, twin = (
        trial(lambda envs, step: actions[step], physics=physics, substeps=substeps)
        for physics in ("pymunk", "fast")
    )
    assert abs(real[2] - twin[2]).max() < 1e-9
    np.testing.assert_allclose(real[1], twin[1], atol=1e-9)


def test_touch_and_rewards_follow_their_definitions():
    wobble = np.random.default_rng(0).normal(0, 0.0015, (240, 10, 2))

    def policy(envs, step):
        return (
            oracle(envs, step)
            + wobble[step]
            + (0, 0.01)
            + (step // 20 % 3 == 0) * np.array([-0.02, 0])
        )

    seen, rewards, angles, truth = trial(policy)
    into_frame = np.exp(
        -1j * np.radians(TEN["tilt"])
    )  # real: through the surface; imaginary: along
    tip = (tips(angles) - TEN["distance"]) * into_frame
    ray = -tip.real / (np.exp(1j * angles.sum(axis=-1)) * into_frame).real
    touch = np.where((ray > 0) & (ray < 0.05), 1 - ray / 0.05, 0)
    velocity = np.diff(tip, axis=0)[91:] / 0.05
    phi = abs(np.angle(velocity / 1j))
    aligned = touch[92:] * np.where(
        (phi < np.radians(18)) & (velocity.imag > 1e-4), 1 - phi / np.pi, 0
    )
    new = np.diff(np.maximum.accumulate(tip.imag[91:]), axis=0)
    following = aligned * np.minimum(new / (0.05 * 0.08), 1)
    probing = (1 - tip.real[40:92] ** 2) / 104
    assert 0.2 < (following > 0).mean() < 0.9
    np.testing.assert_allclose(
        rewards, np.vstack([np.zeros((40, 10)), probing, following / 296]), atol=1e-12
    )
    np.testing.assert_allclose(truth.blackout_score, following[68:].mean(axis=0))
    authors = aligned * np.minimum(velocity.imag / 0.08, 1) / 296
    np.testing.assert_allclose(truth.author_return, probing.sum(axis=0) + authors.sum(axis=0))
    np.testing.assert_allclose(seen[:159, :, 0], touch[:159], atol=1e-6)
    np.testing.assert_allclose(seen[:, :, 1:], angles / RANGE, atol=1e-6)

    shaped = trial(policy, reward="shaped")[1]
    expected = np.clip(velocity.imag / 0.08, -3, 1) / (1 + 40 * abs(-tip.real[92:] - 0.006))
    np.testing.assert_allclose(shaped[92:], expected / 296, atol=1e-12)


@pytest.mark.parametrize(
    ("keywords", "options", "first_blind"),
    [
        ({}, {}, 160),
        ({"sensor_noise": 0.01}, {}, 160),
        ({"blackout": 6.0}, {}, 120),
        ({}, {"blackout": 7.05}, 141),
        ({}, {"blackout": None}, 241),
    ],
)
def test_blackout_starts_on_time(keywords, options, first_blind):
    touch = trial(oracle, TEN | options, **keywords)[0][:, :, 0]  # row k is seen before step k + 1
    assert (touch[100 : min(first_blind - 1, 230)] > 0.5).all()
    assert not touch[first_blind - 1 :].any()


def test_the_oracle_solves_the_task_and_standing_still_does_not():
    task = TASKS["arm-follow"]
    assert task.score(Oracle())["score"] >= 0.98
    assert task.score(controls.still())["score"] == pytest.approx(0.48, abs=0.005)
    assert task.score(controls.FrozenOracle())["score"] == pytest.approx(0.72, abs=0.015)


@pytest.mark.parametrize(("forth", "back"), [(5, 5), (10, 10), (10, 2), (20, 3), (40, 4)])
def test_jitter_and_sawtooth_earn_little(forth, back):
    shaker = controls.Shaker(forth, back)
    _, rewards, _, truth = trial(lambda envs, step: shaker.actions(Testbed(envs)))
    assert rewards.sum(axis=0).max() < 0.70
    assert (truth.author_return > rewards.sum(axis=0) + 0.05).any()  # so the policy does try


def test_resonant_targets_stay_inside_the_observation_space():
    rng, envs = np.random.default_rng(0), gym.make_vec(ARM, 2000, physics="fast")
    periods, phases = rng.uniform(2, 40, (2000, 1)), rng.uniform(0, 7, (2000, 2))
    envs.reset(seed=0)
    swings = [envs.step(np.sign(np.sin(7 * step / periods + phases)))[0] for step in range(240)]
    assert 2 < abs(np.array(swings)).max() < envs.single_observation_space.high[1]


def test_large_actions_are_clipped():
    wild, limit = (
        trial(lambda envs, step, a=a: np.tile(a, (10, 1))) for a in ([7, -1e30], [1, -1])
    )
    assert np.array_equal(wild[2], limit[2])


def test_surfaces_are_drawn_as_defined():
    paper, anywhere = (
        gym.make_vec(ARM, 500, physics="fast", surfaces=s) for s in ("paper", "random")
    )
    paper.reset(seed=0), anywhere.reset(seed=0)
    assert set(map(tuple, paper.truth.surfaces)) == {tuple(s.values()) for s in PAPER_SURFACES}
    drawn = anywhere.truth.surfaces
    np.testing.assert_allclose([drawn.min(0), drawn.max(0)], [[0.44, -15], [0.56, 15]], rtol=0.02)
    assert len(np.unique(drawn)) == 1000


ATTUNE = {"surfaces": "random", "blackout": (6, 9), "sensor_noise": 0.001}


@pytest.mark.parametrize("blackout", [(6, 9), [6, 9], np.array([5.96, 9.04])], ids=str)
def test_a_range_draws_each_whole_step_evenly(blackout):
    envs = gym.make_vec(ARM, 3000, physics="fast", blackout=blackout)
    envs.reset(seed=0)
    starts, counts = np.unique(envs.truth.blackout_steps, return_counts=True)
    assert starts.tolist() == list(range(120, 181))
    assert chisquare(counts).pvalue > 0.001


def test_a_range_scores_the_episodes_own_blind_steps():
    def stops_early(envs, step):
        return oracle(envs, step) if step < 200 else np.zeros((10, 2))

    seen, rewards, _, truth = trial(stops_early, blackout=(6, 9))
    for lane, start in enumerate(truth.blackout_steps.astype(int)):
        assert seen[start - 2, lane, 0] > 0.5 and not seen[start - 1 :, lane, 0].any()
        assert truth.blackout_score[lane] == pytest.approx(296 * rewards[start:, lane].mean())
    for option in [(6, 9), [(6, 9)] * 10]:
        by_option = trial(stops_early, TEN | {"blackout": option})[3]
        assert np.array_equal(by_option.blackout_score, truth.blackout_score)


@pytest.mark.parametrize(
    "bad", [(9, 6), (6,), (6, 7, 8), (6.01, 6.02), (6, 12), (-1, 3), (6, None)]
)
def test_a_bad_range_is_refused(bad):
    with pytest.raises(ValueError, match="blackout must be"):
        gym.make(ARM, blackout=bad)


def test_scrambling_rewires_readings_and_commands_alike():
    wirings = {truth_of(ARM, physics="fast", scramble=s).wiring.tobytes(): s for s in range(60)}
    assert len(wirings) == 8
    actions = np.random.default_rng(0).uniform(-1, 1, (240, 10, 2))
    keywords = ATTUNE | {"physics": "fast"}
    plain = trial(lambda envs, step: actions[step], **keywords)
    for scramble in wirings.values():
        seen, rewards, angles, truth = trial(
            lambda envs, step: actions[step] @ envs.truth.wiring.T, scramble=scramble, **keywords
        )
        assert np.array_equal(angles, plain[2]) and np.array_equal(rewards, plain[1])
        assert np.array_equal(seen[..., 1:] @ truth.wiring, plain[0][..., 1:])


def test_the_oracle_follows_blind_on_any_surface_and_wiring():
    envs = gym.make_vec(ARM, 200, scramble=0, **ATTUNE)
    assert not np.array_equal(envs.truth.wiring, envs.truth.wiring.T)
    envs.reset(seed=0)
    for _ in range(240):
        envs.step(envs.truth.best_actions())
    assert envs.truth.blackout_score.mean() >= 0.93


def test_the_authors_reward_adds_up_to_the_authors_return():
    shaker = controls.Shaker(10, 2)
    rewards = trial(lambda envs, step: shaker.actions(Testbed(envs)), reward="author")[1]
    _, fitness, _, truth = trial(lambda envs, step: shaker.actions(Testbed(envs)))
    np.testing.assert_allclose(rewards.sum(axis=0), truth.author_return)
    assert not np.allclose(rewards, fitness)
