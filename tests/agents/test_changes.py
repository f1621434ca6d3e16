"""One life: changes of the body, pauses, and what a learner remembers of its body."""

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.error import ResetNeeded
from gymnasium.vector import AutoresetMode
from hypothesis import given
from hypothesis import strategies as st

import smc_agents as agents
from smc_agents import RandomLearner, Recording, Transitions, World, load
from smc_agents.core.batches import rows
from smc_agents.core.world import body_of, pause_at
from support import CEILING, RETINA, same, truth_of


class Tagged(gym.Env):
    """Shows its keyword and the age of its episode, which ends at random."""

    observation_space = gym.spaces.Box(0, 1000, (2,))
    action_space = gym.spaces.Discrete(2)

    def __init__(self, tag=0, ending=0.3):
        self.tag, self.ending = tag, ending

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.age = 0
        return np.float32([self.tag, 0]), {}

    def step(self, action):
        self.age += 1
        ends = self.np_random.random() < self.ending
        return np.float32([self.tag, self.age]), 1.0, ends, False, {}


def walk(world, mode, lanes, aim=0):
    """Steps as the mode prescribes. Yields `(steps used before, [(before, after, ended)])`."""
    if mode == "single":
        env = world.make()
        seen = env.reset()[0]
        while True:
            used, (reached, _, terminated, truncated, _) = world.steps_used, env.step(aim)
            step, seen = (seen, reached, terminated or truncated), reached
            seen = env.reset()[0] if step[2] else seen
            yield used, [step]
    envs = world.make_vec(lanes, mode)
    seen, resetting = envs.reset()[0], np.zeros(lanes, bool)
    while True:
        used = world.steps_used
        reached, rewards, terminated, truncated, info = envs.step([aim] * lanes)
        ended, finals = terminated | truncated, info.get("_final_obs", np.zeros(lanes, bool))
        assert not (ended | (rewards != 0))[resetting].any()
        assert mode is not AutoresetMode.SAME_STEP or np.array_equal(finals, ended)
        steps = [
            (rows(seen, i), info["final_obs"][i] if finals[i] else rows(reached, i), ended[i])
            for i in np.flatnonzero(~resetting)
        ]
        assert world.steps_used == used + len(steps)
        seen, resetting = reached, ended & (mode is AutoresetMode.NEXT_STEP)
        if mode is AutoresetMode.DISABLED and ended.any():
            seen = envs.reset(options={"reset_mask": ended})[0]
        yield used, steps


every_mode = pytest.mark.parametrize("mode", ["single", *AutoresetMode], ids=str)


@every_mode
@given(steps=st.sets(st.integers(0, 40), max_size=4), lanes=st.integers(1, 5))
def test_each_step_has_the_body_of_its_moment_and_none_spans_a_change(mode, steps, lanes):
    world = World(Tagged, 100, changes={step: {"tag": step + 1} for step in steps})
    for used, batch in walk(world, mode, lanes):
        tag = max((step + 1 for step in steps if step <= used), default=0)
        is_last = any(used < step <= world.steps_used for step in steps)
        for before, after, ended in batch:
            assert before[0] == after[0] == tag and after[1] == before[1] + 1
            assert ended or not is_last
        if used > 50:
            break


@every_mode
def test_a_native_batch_changes_too(mode):
    keywords = {"scenes": "noise", "actions": ["clockwise"], "episode_steps": 3}
    world = World(CEILING, 99, changes={22: {"actions": ["anticlockwise"]}}, **keywords)
    for used, batch in walk(world, mode, 4):
        for before, after, _ in batch:
            turned = np.rot90(before["camera"].reshape(10, 10), 1 if used < 22 else -1)
            assert np.array_equal(turned.ravel(), after["camera"])
        if used > 50:
            break


@pytest.mark.parametrize("mode", AutoresetMode, ids=str)
def test_observations_need_not_be_arrays(mode):
    def worded(tag):
        space = gym.spaces.Dict(word=gym.spaces.Text(9))
        return gym.wrappers.TransformObservation(Tagged(ending=0), lambda _: {"word": tag}, space)

    envs = World(worded, 10, changes={2: {"tag": "new"}}, tag="old").make_vec(2, mode)
    envs.reset()
    seen, *_, info = envs.step([0, 0])
    assert (info["final_obs"][1]["word"] if info else seen["word"][1]) == "old"
    assert envs.reset()[0] == {"word": ("new", "new")}


@every_mode
def test_an_env_that_slept_through_a_change_ends_its_episodes_on_its_next_step(mode):
    world = World(Tagged, 100, changes={10: {"tag": 1}}, ending=0)
    sleeper, unused, busy = walk(world, mode, 2), world.make(), walk(world, "single", 1)
    next(sleeper)
    while world.steps_used < 20:
        next(busy)
    assert {(b[0], a[0], ended) for b, a, ended in next(sleeper)[1]} == {(0, 0, True)}
    later = [step for _ in range(3) for step in next(sleeper)[1]]
    assert {(b[0], a[0], ended) for b, a, ended in later} == {(1, 1, False)}
    assert unused.reset()[0][0] == 1


def test_stepping_on_after_a_change_needs_a_reset():
    world = World(Tagged, 100, changes={3: {"tag": 1}}, ending=0)
    env, envs = world.make(), world.make_vec(2, AutoresetMode.DISABLED)
    env.reset(), envs.reset(), envs.step([0, 0])
    assert env.step(0)[3] and envs.step([0, 0])[3].all()
    envs.reset(options={"reset_mask": np.array([True, False])})
    for stale, action in [(env, 0), (envs, [0, 0])]:
        with pytest.raises(ResetNeeded):
            stale.step(action)
    envs.reset(options={"reset_mask": np.array([False, True])})
    assert envs.step([0, 0])[0].tolist() == [[1, 1]] * 2 and world.steps_used == 7


def test_nothing_tells_of_a_change_beforehand():
    worlds = [World(RETINA, 200, changes=c) for c in (None, {100: {"scramble": 1}})]
    public = [{name for name in dir(world) if not name.startswith("_")} for world in worlds]
    assert public[0] == public[1] and not any("change" in name for name in public[1])
    plain, changed = (list(world.stream(num_envs=7)) for world in worlds)
    assert list(map(len, plain)) == list(map(len, changed))
    assert same(tuple(map(vars, plain[:14])), tuple(map(vars, changed[:14])))
    assert changed[14].truncated.all() and changed[15].start.all() and not plain[15].start.any()
    assert same(plain[14].next_observation, changed[14].next_observation)


def test_changes_add_up_on_any_gymnasium_env():
    changes = {20: {"max_episode_steps": 5}, 10: {"g": 0.0}}
    log = Transitions.concatenate(
        list(World("Pendulum-v1", 30, changes=changes).stream(lambda _: [[0.0]], 1))
    )
    assert np.flatnonzero(log.truncated).tolist() == [9, 19, 24, 29]
    coasts = log.next_observation[:, 2] == log.observation[:, 2]
    assert coasts.tolist() == [False] * 10 + [True] * 20


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({5: {"rings": 2}}, "step 5 is refused: the observation_space must stay"),
        ({5: {"scrambel": 2}}, "step 5 is refused: .*scrambel"),
        ({5: {"sensor_noise": -1}}, "step 5 is refused: .*sensor_noise"),
        ({11: {}}, "from 0 to 10"),
        ({0.5: {}}, "whole number"),
        ({"scramble": 1}, "changes must be"),
        ([5], "changes must be"),
    ],
)
def test_a_bad_change_is_refused_at_once(changes, message):
    with pytest.raises(ValueError, match=message):
        World(RETINA, 10, changes=changes)


def test_a_pause_comes_just_before_the_step_that_would_pass_it():
    world, pauses = World(RETINA, 30), []
    pause_at(world, [30, 8, 0, 9, 10, 29], lambda at: pauses.append((at, world.steps_used)))
    log = Transitions.concatenate(list(world.stream(num_envs=4)))
    assert pauses == [(0, 0), (8, 8), (9, 8), (10, 8), (29, 28)]
    assert same(vars(log), vars(Transitions.concatenate(list(World(RETINA, 30).stream(None, 4)))))


@pytest.mark.parametrize("name", ["VisualField", "FieldMap", "Permutation", "SoftPermutation"])
def test_predict_works_at_any_moment_of_learning(name):
    learner, world, actions = getattr(agents, f"{name}Learner")(), World(CEILING, 96), []
    seen, _ = gym.make_vec(CEILING, 50).reset(seed=0)
    pause_at(world, [0, 12, 60], lambda at: actions.append(learner.predict(seen)[0]))
    learner.learn(world)
    assert len(actions) == 3 and set(actions[0]) == set(np.ravel(actions)) == set(range(7))


def test_a_learner_knows_the_body_that_it_last_learned_on():
    world = World(CEILING, 20, scramble=1, changes={10: {"scramble": 2}, 20: {"scramble": 3}})
    assert body_of(world) == truth_of(CEILING, scramble=1).body
    Recording.record(world).save("stream.npz")
    Recording.load("stream.npz").teach(agents.PermutationLearner()).save("pupil.npz")
    pupil = load("pupil.npz")
    assert pupil.trained_on == truth_of(CEILING, scramble=2).body
    assert pupil.learn(World(CEILING, 5, scramble=4)).trained_on["scramble"] == 4
    pupil.setup(world.observation_space, world.action_space, world.rng)
    assert pupil.trained_on is RandomLearner().learn(World(Tagged, 0)).trained_on is None
    assert agents.pretrained("touch-arm").trained_on == {"scramble": None}
