"""The geometry learner, mostly on a sensor that shares nothing with the suite's two."""

import runpy
from dataclasses import replace
from functools import cache, partial

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces
from scipy import ndimage, stats
from scipy.spatial import procrustes

from smc_agents import (
    GeometryLearner,
    PassiveGeometryLearner,
    Transitions,
    World,
    check_learner,
    load,
)
from smc_agents.core.batches import rows
from smc_agents.geometry.moves import Motor
from smc_agents.geometry.stream import Reservoir
from smc_bench import TASKS, Task
from support import CEILING, IMPERFECT, RETINA, ROOT, same, truth_of, write_image

Shuffled = runpy.run_path(str(ROOT / "examples/variations.py"))["Shuffled"]

MIXING = np.array([[2.0, 1.0, 0.1], [-1.2, 1.8, 0.15], [0.3, -0.4, 0.45]])
STEPS = np.array([[3, 0, 0], [-3, 0, 0], [0, 3, 0], [0, -3, 0], [0, 0, 0.7], [0, 0, -0.7]])


@cache
def clouds():
    noise = np.random.default_rng(0).normal(size=(3, 256, 256))
    layers = [
        w * ndimage.gaussian_filter(n, w, mode="wrap")
        for n, w in zip(noise, [1.5, 4, 10], strict=True)
    ]
    return 1 / (1 + np.exp(-2 * sum(layers)))


class Sunflower(gym.Env):
    """70 sensels in an oval spiral, off the axis of turning, each with its own scale and curve."""

    def __init__(self, discrete=False, goal=True, order=0, backwards=False):
        rng, turns = np.random.default_rng(1), np.arange(70)
        spiral = 1.1 * np.sqrt(turns + 0.5) * np.exp(2.39996j * turns)
        self.places = np.random.default_rng(order).permutation(spiral + 0.3 * spiral.real + 2j)
        self.scales, self.powers = rng.uniform(200, 900, 70), rng.uniform(0.6, 1.6, 70)
        self.discrete, self.has_goal, self.sign = discrete, goal, -1 if backwards else 1
        eye = spaces.Box(-np.inf, np.inf, (70,), np.float64)
        self.observation_space = spaces.Dict(eye=eye, goal=eye) if goal else eye
        self.action_space = spaces.Discrete(6, start=3) if discrete else spaces.Box(0, 10, (3,))

    def move(self, action):
        return self.sign * (STEPS[action - 3] if self.discrete else (action / 5 - 1) @ MIXING)

    def read(self, place, heading):
        at = place + heading * self.places
        light = ndimage.map_coordinates(clouds(), [at.real, at.imag], order=1, mode="grid-wrap")
        return self.scales * (light**self.powers + self.np_random.normal(0, 0.005, 70)) - 300

    def observe(self):
        eye = self.read(self.place, self.heading)
        return {"eye": eye, "goal": self.goal} if self.has_goal else eye

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.place = complex(*self.np_random.uniform(0, 256, 2))
        self.heading, self.steps = np.exp(7j * self.np_random.random()), 0
        offset = self.np_random.choice([3, -3, 3j, -3j]) * self.np_random.integers(1, 3)
        self.home = self.place + self.heading * offset
        self.goal = self.read(self.home, self.heading)
        return self.observe(), {}

    def step(self, action):
        down, right, angle = self.move(action)
        self.heading *= np.exp(1j * angle)  # it turns first, unlike the suite's camera
        self.place += self.heading * complex(down, right)
        self.steps += 1
        is_home = bool(self.has_goal and abs(self.place - self.home) < 0.7)
        return self.observe(), float(is_home), is_home, self.steps >= 8, {}


def error(learner, env):
    """By SciPy's Procrustes analysis, in the scene's pixels. Sensels are about 2 apart."""
    truth = np.column_stack([env.places.real, env.places.imag])
    return np.sqrt(procrustes(truth, learner.positions)[2]) * env.places.std()


def arrivals(learner, **keywords):
    return Task("sunflower", partial(Sunflower, **keywords), episodes=40).score(learner)["score"]


@cache
def taught(discrete):
    return GeometryLearner().learn(World(Sunflower, 1000, discrete=discrete))


def batch_of(steps, **keywords):
    return Transitions.concatenate(list(World(Sunflower, steps, 5, **keywords).stream(num_envs=20)))


@pytest.mark.parametrize("discrete", [False, True])
def test_it_maps_a_sensor_of_another_shape_and_homes_with_it(discrete):
    assert error(taught(discrete), Sunflower()) < 0.15
    assert arrivals(taught(discrete), discrete=discrete) >= 0.9
    assert taught(discrete).changes == []


def test_it_finds_what_mixed_commands_do():
    learner, env, action = taught(False), Sunflower(), np.array([9.0, 2.0, 10.0])
    down, right, angle = env.move(action)
    true_paths = abs(np.exp(1j * angle) * (env.places + complex(down, right)) - env.places)
    paths = np.linalg.norm(learner.positions_after(action) - learner.positions, axis=1)
    scale = env.places.std() / (learner.positions @ [1, 1j]).std()
    np.testing.assert_allclose(paths * scale, true_paths, atol=0.3)


def test_it_maps_a_plain_box_from_one_long_log():
    learner, env = GeometryLearner(), Sunflower(goal=False)
    learner.setup(env.observation_space, env.action_space, np.random.default_rng(0))
    learner.observe(batch_of(600, goal=False))
    assert error(learner, env) < 0.2
    with pytest.raises(ValueError, match="no 'goal'"):
        learner.predict(env.reset()[0])


def test_a_goal_that_fits_two_fields_stops_only_its_acting():
    def halved(observation):
        eye = observation["eye"]
        return {"a": eye[..., :35], "b": eye[..., 35:], "goal": observation["goal"][..., :35]}

    patch, batch = spaces.Box(-np.inf, np.inf, (35,), np.float64), batch_of(300)
    learner, space = GeometryLearner(), spaces.Dict(a=patch, b=patch, goal=patch)
    with pytest.raises(ValueError, match="goal_field"):
        learner.check_spaces(space, Sunflower().action_space)
    learner.setup(space, Sunflower().action_space, np.random.default_rng(0))
    seen, reached = halved(batch.observation), halved(batch.next_observation)
    learner.observe(
        Transitions(seen, batch.action, reached, batch.reward, batch.terminated, batch.truncated)
    )
    assert error(learner, Sunflower()) < 0.3
    with pytest.raises(ValueError, match="goal_field"):
        learner.predict(seen)


def test_the_sample_is_bounded_and_fair():
    sample, rng = Reservoir(500), np.random.default_rng(0)
    for numbers in np.split(np.arange(20_000), [3, 40, 700, 9000]):
        sample.add([numbers], rng)
    [kept] = sample.shuffled(rng)
    assert len(set(kept)) == 500 and stats.kstest(kept / 20_000, "uniform").pvalue > 0.01


def test_with_actions_shuffled_it_is_at_chance():
    """Each action then gets the move of an arbitrary one, so single lives are lucky or not."""
    lives = [Shuffled().learn(World(Sunflower, 1000, seed, discrete=True)) for seed in range(6)]
    scores = [arrivals(learner, discrete=True) for learner in lives]
    assert np.mean(scores) < 0.35  # random actions arrive in a sixth


def test_the_passive_control_places_sensels_too_and_survives_saving():
    learner = PassiveGeometryLearner().learn(World(Sunflower, 1000))
    assert error(taught(False), Sunflower()) < error(learner, Sunflower()) < 0.5
    learner.save("passive.npz")
    assert same(load("passive.npz").positions, learner.positions)


@pytest.mark.parametrize("discrete", [False, True])
def test_its_forecasts_beat_no_change_and_know_their_own_errors(discrete):
    batch = batch_of(200, discrete=discrete)
    mean, deviation = taught(discrete).predict_next(batch.observation, batch.action)
    before, after = batch.observation["eye"], batch.next_observation["eye"]
    assert np.median(abs(mean - after)) < np.median(abs(before - after)) / 3
    assert 0.8 < np.mean(abs(mean - after) < 2 * deviation) < 0.999
    single = taught(discrete).predict_next(rows(batch.observation, 7), batch.action[7])
    np.testing.assert_allclose(single, (mean[7], deviation[7]), rtol=1e-4)


@pytest.mark.parametrize("discrete", [False, True])
def test_a_loaded_learner_acts_and_goes_on_learning_alike(discrete):
    taught(discrete).save("first.npz")
    first, batch = load("first.npz"), batch_of(160, discrete=discrete)
    assert same(first.predict(batch.observation)[0], taught(discrete).predict(batch.observation)[0])
    first.observe(batch[:130])
    first.save("second.npz")
    second = load("second.npz")
    for learner in (first, second):
        learner.observe(batch[130:])
        learner.refit()
    assert same(first.positions, second.positions)


@pytest.mark.parametrize("discrete", [False, True])
def test_an_action_depends_only_on_its_lane_and_the_state(discrete):
    learner, batch = taught(discrete), batch_of(20, discrete=discrete)
    state = learner.predict(batch.observation)[1]
    actions = learner.predict(batch.next_observation, state)[0]
    assert same(learner.predict(batch.next_observation, state)[0], actions)
    own_state = learner.predict(rows(batch.observation, 3))[1]
    alone = learner.predict(rows(batch.next_observation, 3), own_state)[0]
    np.testing.assert_allclose(alone, actions[3], atol=1e-4)


def test_after_a_change_of_its_motor_it_keeps_its_places():
    learner = GeometryLearner()
    world = World(Sunflower, 1700, changes={1000: {"backwards": True}}, discrete=True)
    learner.learn(world)
    assert len(learner.changes) == 1 and 1000 < learner.changes[0] <= 1400
    assert arrivals(learner, discrete=True, backwards=True) >= 0.9
    before = GeometryLearner().learn(World(Sunflower, 1000, discrete=True))
    assert same(learner.positions, before.positions)


def test_after_its_sensels_are_shuffled_it_places_them_again():
    learner = GeometryLearner().learn(World(Sunflower, 2000, changes={1000: {"order": 1}}))
    assert len(learner.changes) == 1
    assert error(learner, Sunflower(order=1)) < 0.2


def test_it_drops_sensels_that_die_and_still_homes():
    task = replace(TASKS["ceiling-homing-imperfect"], episodes=60, test={"split": "train"})
    keywords = IMPERFECT | {"scramble": 0, "split": "train"}
    learner = GeometryLearner().learn(
        World(CEILING, 1800, changes={1000: {"dead": 0.2}}, **keywords)
    )
    truth = truth_of(CEILING, dead=0.2, **keywords)
    assert len(learner.changes) == 1
    assert same(learner.alive, ~truth.dead["camera"])
    assert truth.structure(learner)["position_error"] < 0.25
    assert task.score(learner)["score"] > 0.4  # random actions score 0.01


def test_looks_are_pooled_across_steps():
    task = replace(TASKS["ceiling-homing-imperfect"], episodes=60, test={"split": "train"})
    learner = GeometryLearner().learn(task.world(900, 0))

    class Forgetful:
        def predict(self, observation, **_):
            return learner.predict(observation)[0], None

    assert task.score(learner)["score"] > task.score(Forgetful(), 0)["score"] + 0.05


def test_it_looks_for_goals_as_far_off_as_they_come():
    task = TASKS["ceiling-homing-continuous"]
    learner = GeometryLearner().learn(task.world(2700, 0))
    pixel = np.linalg.norm(learner._body.motor.gains[:3, :2]) / 2**0.5  # two slides of one pixel
    assert 3.8 < learner._habits.reach.min() / pixel < 5  # goals lie within 4 pixels on each axis


def test_roaming_leaves_blank_patches_sooner():
    scene = np.full((140, 140), 120, np.uint8)
    scene[:70, :70] = 255 * clouds()[:70, :70]
    keywords = IMPERFECT | {
        "scenes": write_image("patch.png", scene),
        "episode_steps": 60,
        "motor": "continuous",
    }
    task = Task("patch", RETINA, keywords, episodes=24)
    learner = GeometryLearner().learn(task.world(900, 0))
    roaming = task.score(learner)["score"]
    learner.roams = False
    assert roaming > task.score(learner)["score"] + 0.1


def test_a_jump_is_found_to_have_no_move():
    actions = ["left", "right", "forward", "backward", "jump"]
    learner = GeometryLearner().learn(World(CEILING, 900, actions=actions, camera_size=8))
    assert [np.isnan(learner.positions_after(a)).all() for a in range(5)] == [0, 0, 0, 0, 1]


@pytest.mark.parametrize("kind", [GeometryLearner, PassiveGeometryLearner])
@pytest.mark.parametrize(
    ("steps", "keywords"),
    [
        (0, {}),
        (3, {"motor": "continuous"}),
        (300, {"dead": 1}),
        (300, {"dead": 1, "sensor_noise": 0.1}),
        (300, {"scenes": "flat.png"}),
        (300, {"scenes": "flat.png", "flicker": 0.3}),
        (300, {"scenes": "flat.png", "motor": "continuous"} | IMPERFECT),
    ],
)
def test_with_nothing_to_learn_from_its_numbers_are_finite(kind, steps, keywords):
    write_image("flat.png", np.full((32, 32), 120, np.uint8))
    learner = kind()
    check_learner(learner, CEILING, steps, camera_size=5, **keywords)
    assert learner.positions.shape == (25, 2) and np.isfinite(learner.positions).all()


def test_it_says_when_it_has_no_body_to_predict_with():
    learner = GeometryLearner().learn(World(Sunflower, 50))
    with pytest.raises(RuntimeError, match="has not found its body"):
        learner.predict_next(Sunflower().reset()[0], np.ones(3))


@pytest.mark.parametrize(
    ("sensels", "actions", "message"),
    [
        (4, spaces.Discrete(2), "9 to 1,500 sensels"),
        (10**6, spaces.Discrete(2), "9 to 1,500 sensels"),
        (50, spaces.Discrete(257), "up to 256 discrete actions"),
        (50, spaces.Box(-np.inf, np.inf, (2,)), "bounded Box"),
        (50, spaces.MultiBinary(3), "bounded Box"),
    ],
)
def test_spaces_beyond_its_limits_are_refused(sensels, actions, message):
    with pytest.raises(ValueError, match=message):
        GeometryLearner().check_spaces(spaces.Box(0, 1, (sensels,)), actions)


def test_bad_commands_are_refused():
    observation = Sunflower().reset()[0]
    for action, message in [(np.full(3, np.nan), "finite"), (np.ones(2), "shape")]:
        with pytest.raises(ValueError, match=message):
            taught(False).predict_next(observation, action)


def test_the_motors_jacobian_agrees_with_finite_differences():
    rng = np.random.default_rng(0)
    motor, features = Motor(rng.normal(size=(4, 3)) / 4, 1 - 2j, 0.4), rng.normal(size=(5, 4))

    def pose(step):
        shifts, turns = motor.stepped(step).moves(features)
        return np.column_stack([shifts.real, shifts.imag, np.angle(turns)])

    slopes = [(pose(step) - pose(-step)) / 2e-6 for step in 1e-6 * np.eye(15)]
    np.testing.assert_allclose(motor.jacobian(features), np.stack(slopes, axis=2), atol=1e-6)
