"""What holds for every stream learner, and for recordings."""

from dataclasses import replace
from functools import cache
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from smc_agents import (
    FieldMapLearner,
    PermutationLearner,
    Recording,
    SoftPermutationLearner,
    Transitions,
    VisualFieldLearner,
    World,
)
from support import ARM, CEILING, RETINA, same, truth_of

# Each learner, its env, and the numbers that sum up what it learned.
LEARNERS = {
    "visual-field": (lambda: VisualFieldLearner(5, 300), RETINA, lambda it: it.entropy()),
    "field-map": (FieldMapLearner, RETINA, lambda it: it.field_map(0, 0).covariance),
    "permutation": (PermutationLearner, CEILING, lambda it: it.matrices),
    "soft-permutation": (SoftPermutationLearner, CEILING, lambda it: it.probabilities()),
}
every_learner = pytest.mark.parametrize(
    ("build", "env_id", "knowledge"), LEARNERS.values(), ids=LEARNERS
)


@cache
def recorded(env_id, **keywords):
    world = World(env_id, 600, **keywords)
    return Recording.record(world, world.stream(num_envs=32))


def ready(build, recording):
    learner = build()
    learner.setup(recording.observation_space, recording.action_space, np.random.default_rng(0))
    return learner


@every_learner
@given(cuts=st.lists(st.integers(0, 600), max_size=6))
def test_how_the_stream_is_cut_makes_no_difference(build, env_id, knowledge, cuts):
    recording, bounds = recorded(env_id), [0, *sorted(cuts), 600]
    learner = ready(build, recording)
    for start, stop in pairwise(bounds):
        learner.observe(recording.transitions[start:stop])
        if stop:
            knowledge(learner)  # nor does looking at the results meanwhile
    np.testing.assert_allclose(knowledge(learner), knowledge(recording.teach(build())), atol=1e-9)


@pytest.mark.parametrize("kind", [PermutationLearner, SoftPermutationLearner])
@given(scramble=st.integers(0, 2**32))
def test_scrambling_only_relabels_the_matrices(kind, scramble):
    plain, truth = recorded(CEILING), truth_of(CEILING, scramble=scramble)
    sensels = truth.sensels["camera"] @ (10, 1)
    labels = np.array([truth.action_names.index(name) for name in truth_of(CEILING).action_names])
    world = World(CEILING, 600, scramble=scramble)
    batches = iter(plain)
    scrambled = Recording.record(world, world.stream(lambda _: labels[next(batches).action], 32))
    expected = plain.teach(kind()).matrices[:, sensels[:, None], sensels]
    assert np.array_equal(scrambled.teach(kind()).matrices[labels], expected)


@every_learner
def test_rewards_and_goals_are_never_read(build, env_id, knowledge):
    recording = recorded(env_id)
    log = recording.transitions
    seen, reached = (
        {key: field for key, field in each.items() if key != "goal"}
        for each in (log.observation, log.next_observation)
    )
    blind = replace(log, observation=seen, next_observation=reached, reward=log.reward * np.nan)
    learners = [each.teach(build()) for each in (recording, replace(recording, transitions=blind))]
    assert np.array_equal(*map(knowledge, learners))


@every_learner
def test_a_bad_batch_is_refused_and_nothing_is_lost(build, env_id, knowledge):
    recording = recorded(env_id)
    learner, log = recording.teach(build()), recording.transitions[:3]
    key, known = next(iter(log.observation)), knowledge(learner).copy()
    for message, change in {
        "row 2 holds NaN": {
            "observation": log.observation | {key: log.observation[key] * [[1], [1], [np.nan]]}
        },
        "must have shape": {"next_observation": log.observation | {key: np.zeros((3, 7))}},
        "actions must be in Discrete": {"action": np.array([0, 1, 8])},
        "a row for each of 3": {"action": np.zeros(2, int)},
    }.items():
        with pytest.raises(ValueError, match=message):
            learner.observe(replace(log, **change))
    learner.drop_caches()
    assert np.array_equal(knowledge(learner), known)


@pytest.mark.parametrize("env_id", [RETINA, ARM, "Blackjack-v1"])
def test_a_saved_recording_replays_batch_for_batch(env_id):
    world = World(env_id, 100)
    batches = list(world.stream(num_envs=7))
    Recording.record(world, batches).save("stream.npz")
    loaded = Recording.load("stream.npz")
    assert (loaded.observation_space, loaded.action_space) == (
        world.observation_space,
        world.action_space,
    )
    assert same(tuple(map(vars, loaded)), tuple(map(vars, batches)))
    with pytest.raises(ValueError, match="read-only"):
        loaded.transitions.reward[0] = 1


@pytest.mark.parametrize("episodes", [[7, 7, 7, 2, 2, 9], "aaabbc", np.cumsum([1, 0, 0, 1, 0, 1])])
@pytest.mark.parametrize("actions", [[10, 11, 12, 13, 14, 15], [10, 11, 12, 13, 14]])
def test_a_log_is_cut_at_episode_boundaries(episodes, actions):
    log = Transitions.from_log(np.arange(6)[:, None], actions, list(episodes))
    assert log.observation.ravel().tolist() == [0, 1, 3] and log.action.tolist() == [10, 11, 13]
    assert log.next_observation.ravel().tolist() == [1, 2, 4]
    assert log.truncated.tolist() == [False, True, True]


def test_a_log_of_the_wrong_length_is_refused():
    with pytest.raises(ValueError, match="6 observations need 6 or 5 actions"):
        Transitions.from_log(np.zeros((6, 2)), [0, 0])


def test_flags_are_not_guessed_to_be_starts_or_ends():
    with pytest.raises(ValueError, match="a label of its own"):
        Transitions.from_log(np.zeros((5, 2)), [0] * 5, [False, True, False, False, True])


@pytest.mark.parametrize("env_id", [CEILING, ARM])
def test_minari_datasets_round_trip(env_id, tmp_path, monkeypatch):
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path))
    recording = recorded(env_id, max_episode_steps=10)
    dataset = recording.to_minari("smc/babble-v0")
    back, episodes = Recording.from_minari("smc/babble-v0"), recording.episodes()
    assert dataset.total_steps == 600 and dataset.total_episodes == len(episodes) >= 64 + 24
    expected = Transitions.concatenate(episodes)
    assert same(vars(replace(back.transitions, truncated=0)), vars(replace(expected, truncated=0)))
    assert back.observation_space == recording.observation_space


def test_a_minari_dataset_cannot_make_us_run_its_env(tmp_path, monkeypatch):
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path))
    (tmp_path / "bare-v0/data").mkdir(parents=True)
    (tmp_path / "bare-v0/data/metadata.json").write_text('{"env_spec": "{}"}')
    with pytest.raises(ValueError, match="does not state its spaces"):
        Recording.from_minari("bare-v0")
