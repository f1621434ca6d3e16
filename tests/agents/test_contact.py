from dataclasses import replace

import gymnasium as gym
import numpy as np
import pytest

from smc_agents import ContactLearner, World, load
from smc_agents.contact.senses import fit_senses, sense
from smc_agents.core.world import pause_at
from smc_bench import TASKS
from support import ARM, RETINA, python

ATTUNE = replace(TASKS["arm-attune"], test={"physics": "fast"})
SEED = 100


def rotation(degrees):
    cosine, sine = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    return np.array([[cosine, -sine], [sine, cosine]], np.float32)


TURN, READING_TURN, READINGS = rotation(37), rotation(115), gym.spaces.Box(-6, 6, (3,))


def mixed(seen):
    """The joints' readings are turned by another angle than the commands, and touch comes last."""
    return np.concatenate([seen[..., 1:] @ READING_TURN, seen[..., :1]], axis=-1)


def mixed_arm(**keywords):
    arm = gym.wrappers.TransformAction(gym.make(ARM, **keywords), lambda sent: sent @ TURN, None)
    return gym.wrappers.TransformObservation(arm, mixed, READINGS)


class MixedArms(gym.vector.VectorWrapper):
    """The same for a batch, which is faster than a loop over `mixed_arm`."""

    def __init__(self, num_envs, autoreset_mode="NextStep", **keywords):
        super().__init__(gym.make_vec(ARM, num_envs, autoreset_mode=autoreset_mode, **keywords))
        self.single_observation_space = READINGS
        self.observation_space = gym.vector.utils.batch_space(READINGS, num_envs)

    def reset(self, **keywords):
        seen, info = self.env.reset(**keywords)
        return mixed(seen), info

    def step(self, commands):
        seen, *rest = self.env.step(commands @ TURN)
        return mixed(seen), *rest


@pytest.fixture(scope="module")
def learner():
    return ContactLearner().learn(ATTUNE.world(10**6, SEED, progress=False))


def episodes(learner, lanes, **keywords):
    """What each lane saw and did, its last state, and the truth."""
    envs = gym.make_vec(ARM, lanes, physics="fast", scramble=SEED, **ATTUNE.keywords | keywords)
    seen, state, rows = envs.reset(seed=0)[0], None, []
    for _ in range(240):
        actions, state = learner.predict(seen, state)
        rows.append((seen, actions))
        seen = envs.step(actions)[0]
    return *map(np.array, zip(*rows, strict=True)), state, envs.truth


def test_it_follows_blind(learner):
    assert ATTUNE.score(learner, SEED)["score"] > 0.8


def test_its_context_is_the_surface(learner):
    *_, state, truth = episodes(learner, 100)
    terms = np.column_stack([state["context"], np.ones(100)])
    quadratic = (terms[:, :, None] * terms[:, None]).reshape(100, -1)
    errors = truth.surfaces - quadratic @ np.linalg.lstsq(quadratic, truth.surfaces)[0]
    assert (errors.std(axis=0) < 0.1 * truth.surfaces.std(axis=0)).all()


def test_it_cannot_follow_what_it_never_felt(learner):
    assert episodes(learner, 50, blackout=0)[-1].blackout_score.mean() < 0.05


def test_a_lane_acts_alone_and_a_saved_learner_the_same(learner):
    seen, actions, ending, _ = episodes(learner, 5)
    learner.save("contact.npz")
    loaded, state = load("contact.npz"), None
    for observation, action in zip(seen[:, 3], actions[:, 3], strict=True):
        alone, state = loaded.predict(observation, state)
        assert np.array_equal(alone, action)

    kept = ending.copy()
    again, _ = loaded.predict(seen[0], ending, np.arange(5) < 2)
    assert (again == actions[0]).all(axis=1).tolist() == [True, True, False, False, False]
    assert np.array_equal(ending, kept)


def test_it_masters_an_arm_whose_readings_and_commands_are_mixed(monkeypatch):
    spec = gym.envs.registration.EnvSpec("MixedArm-v0", mixed_arm, vector_entry_point=MixedArms)
    monkeypatch.setitem(gym.registry, spec.id, spec)
    task = replace(ATTUNE, env=spec.id, episodes=50)
    learner = ContactLearner().learn(task.world(10**6, SEED, progress=False))
    assert task.score(learner, SEED)["score"] > 0.75


def test_senses_undo_any_linear_mix_and_find_touch():
    rng = np.random.default_rng(0)
    commands = rng.normal(0, 0.02, (6, 200, 3)).cumsum(axis=1)
    touch = (rng.random((6, 200)) - 0.9).clip(0) * 10
    lagging = (commands + commands[:, np.maximum(np.arange(200) - 2, 0)]) / 2
    mix, offset = rng.normal(size=(3, 3)), rng.normal(size=3)

    def read(postures):
        return np.insert(postures @ mix + offset, 1, 7 - 40 * touch, axis=2)

    sensed = sense(fit_senses(commands, read(lagging), np.ones((6, 200), bool)), read(commands))
    np.testing.assert_allclose(sensed, np.dstack([commands, touch / touch.max()]), atol=1e-8)


@pytest.mark.parametrize("steps", [0, 3, 100, 5000])
def test_a_small_budget_is_not_overrun(steps):
    world = World(ARM, steps, physics="fast")
    assert ContactLearner().learn(world).predict(np.zeros(3))[0] in world.action_space


def test_an_arm_that_never_feels_anything_keeps_still():
    learner = ContactLearner().learn(World(ARM, 20_000, physics="fast", blackout=0))
    assert not learner.predict(np.zeros(3))[0].any()


def test_asking_it_while_it_learns_or_changing_its_body_does_no_harm():
    def life(pauses):
        world = World(ARM, 40_000, changes={25_000: {"scramble": 1}}, physics="fast")
        learner = ContactLearner()
        pause_at(world, pauses, lambda at: answers.append(learner.predict(np.full(3, 0.3))[0]))
        return learner.learn(world)

    answers = []
    asked = life([0, 30_000])
    assert not answers[0].any() and answers[1].all()
    assert np.array_equal(asked.genes, life([]).genes) and asked.trained_on == {"scramble": 1}


def test_it_needs_no_torch():
    code = "import sys, smc_agents; smc_agents.ContactLearner(); print('torch' in sys.modules)"
    assert python("-c", code).stdout.strip() == "False"


@pytest.mark.parametrize(
    ("env", "size", "reason"),
    [
        (RETINA, 2, "needs bounded continuous actions"),
        ("Pendulum-v1", 2, "needs a Box of 2 readings"),
        (ARM, 4, "context_size must be at most 3"),
    ],
)
def test_other_spaces_are_refused(env, size, reason):
    with pytest.raises(ValueError, match=reason):
        ContactLearner(size).learn(World(env, 10))
