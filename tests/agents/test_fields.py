"""The two retina learners."""

import tracemalloc
from dataclasses import replace

import gymnasium as gym
import numpy as np
import pytest
from scipy.stats import entropy
from sklearn.linear_model import LinearRegression
from sklearn.metrics import confusion_matrix, pairwise_distances_argmin

from smc_agents import FieldMapLearner, Recording, VisualFieldLearner, World
from smc_bench.tasks.suite import TASKS
from smc_envs.retina.truth import lowest_in_column
from support import RETINA, truth_of, write_image


@pytest.fixture(scope="module")
def recording():
    return Recording.record(World(RETINA, 12_000, task="explore", scramble=2))


@pytest.fixture(scope="module")
def taught(recording):
    return recording.teach(VisualFieldLearner(sample_size=5000))


@pytest.fixture(scope="module")
def seasoned():
    """Enough experience that rare states have real statistics too."""
    return VisualFieldLearner().learn(World(RETINA, 400_000, task="explore"))


@pytest.mark.parametrize("scramble", [None, 7])
@pytest.mark.parametrize(("scenes", "steps"), [("photos", 20_000), ("noise", 100_000)])
def test_all_coupled_blocks_are_recovered(scenes, steps, scramble):
    keywords = {"scenes": scenes, "scramble": scramble, "task": "explore"}
    learner = VisualFieldLearner(sample_size=10_000).learn(World(RETINA, steps, **keywords))
    coupled = truth_of(RETINA, **keywords).coupled
    assert lowest_in_column(learner.entropy(), coupled) == 40
    assert np.array_equal(learner.coupled(), coupled)


def test_the_fovea_is_harder_to_predict(seasoned):
    entropies = np.where(truth_of(RETINA).coupled, seasoned.entropy(), np.nan)
    peripheral = np.delete(np.delete(entropies, 4, axis=1), 4, axis=2)
    assert np.nanmin(entropies[:, :, 4]) > np.nanmax(peripheral)


@pytest.mark.parametrize("kind", [VisualFieldLearner, FieldMapLearner])
def test_recovery_fails_when_actions_are_shuffled(recording, kind):
    log = recording.transitions
    shuffled = replace(log, action=np.random.default_rng(0).permutation(log.action))
    learner = replace(recording, transitions=shuffled).teach(kind())
    assert (learner.coupled() & truth_of(RETINA, scramble=2).coupled).sum() < 15


@pytest.mark.parametrize(("before", "after"), [(1, 0), (5, 4), (4, 8)])
def test_the_model_equals_one_worked_out_by_hand(recording, taught, before, after):
    log = recording.transitions[recording.transitions.action == 3]
    states = [
        pairwise_distances_argmin(seen[f"field_{field}"], taught.prototypes[field])
        for seen, field in [(log.observation, before), (log.next_observation, after)]
    ]
    sizes = [len(taught.prototypes[field]) for field in (before, after)]
    counts = confusion_matrix(*states, labels=range(50))[: sizes[0], : sizes[1]]
    block = taught.transition_matrix()[3, taught.state_slices[before], taught.state_slices[after]]
    np.testing.assert_allclose(block, counts / counts.sum(1, keepdims=True).clip(1), atol=0.02)
    conditional = entropy(counts.ravel()) - entropy(counts.sum(axis=1))
    assert taught.entropy()[3, before, after] == pytest.approx(
        conditional / np.log(sizes[1]), abs=1e-3
    )


def test_similar_states_look_alike(seasoned):
    assert [len(prototypes) for prototypes in seasoned.prototypes] == [20] * 4 + [50] + [20] * 4
    gaps = [
        abs(seasoned.prototypes[field][other].mean() - seasoned.prototypes[4][state].mean())
        for state in range(50)
        for field, other in seasoned.similar_states("field_4", state, 0.5)
    ]
    assert len(gaps) > 150 and np.mean(gaps) < 0.05  # two states at random differ by about 0.2
    assert not seasoned.similar_states(4, 0, 1.01)


@pytest.mark.parametrize(
    ("kind", "task", "steps", "least"),
    [
        (VisualFieldLearner, "retina-search", 10_000, 0.30),
        (FieldMapLearner, "retina-search", 2000, 0.98),
        (FieldMapLearner, "retina-search-noisy", 10_000, 0.90),
    ],
)
def test_search_succeeds_on_unseen_photos(kind, task, steps, least):
    task = TASKS[task]
    explored = World(RETINA, steps, task="explore", split="train", scramble=0, **task.keywords)
    assert task.score(kind().learn(explored), seed=0)["score"] >= least


@pytest.mark.parametrize("kind", [VisualFieldLearner, FieldMapLearner])
def test_a_larger_retina_is_recovered(kind):
    learner = kind() if kind is FieldMapLearner else kind(sample_size=5000)
    learner.learn(World(RETINA, 40_000, rings=2, scramble=1))
    coupled = truth_of(RETINA, rings=2, scramble=1).coupled
    assert (learner.coupled() != coupled).sum() <= 0.01 * coupled.sum()


def test_field_maps_equal_least_squares(recording):
    learner = recording.teach(FieldMapLearner())
    log = recording.transitions[recording.transitions.action == 0]
    fitted = learner.field_map(0, 4)
    before = log.observation[f"field_{fitted.source}"].astype(float)
    reference = LinearRegression().fit(before, log.next_observation["field_4"].astype(float))
    np.testing.assert_allclose(
        before @ fitted.weights + fitted.offset, reference.predict(before), atol=1e-3
    )


def test_predictions_know_their_own_error():
    learner = FieldMapLearner().learn(World(RETINA, 8000, scenes="noise"))
    envs, actions = gym.make_vec(RETINA, 2000, scenes="noise", task="explore"), np.arange(2000) % 8
    mean, deviation = learner.predict_next(envs.reset(seed=0)[0], actions)
    errors = mean - np.hstack(list(envs.step(actions)[0].values()))
    copied = deviation < 0.01
    assert copied.sum() == 2000 // 8 * 40 * 25 and abs(errors[copied]).max() < 1e-3
    assert (errors[~copied] / deviation[~copied]).std() == pytest.approx(1, abs=0.03)


@pytest.mark.parametrize("kind", [VisualFieldLearner, FieldMapLearner])
@pytest.mark.parametrize(("is_flat", "steps"), [(True, 500), (False, 1), (False, 30)])
def test_poor_data_gives_finite_numbers(kind, is_flat, steps):
    scenes = write_image("flat.png", np.full((40, 40), 90, np.uint8)) if is_flat else "photos"
    learner = kind().learn(World(RETINA, steps, scenes=scenes))
    unseen, _ = gym.make_vec(RETINA, 20).reset(seed=0)
    assert set(learner.predict(unseen)[0]) <= set(range(8))
    if kind is VisualFieldLearner:
        numbers = [learner.entropy(), learner.transition_matrix(), *learner.prototypes]
    else:
        numbers = learner.predict_next(unseen, 0)
    assert all(np.isfinite(array).all() for array in numbers)
    assert not (is_flat and learner.coupled().any())


@pytest.mark.parametrize("learner", [VisualFieldLearner(sample_size=1000), FieldMapLearner()])
def test_memory_does_not_grow_with_the_stream(learner):
    learner.num_envs, peaks = 100, []
    for steps in (5000, 5000, 50_000):  # the first run loads what is loaded once
        tracemalloc.start()
        learner.learn(World(RETINA, steps))
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < 1.1 * peaks[1]


def test_an_oversized_sensor_is_refused_before_any_step():
    world = World(RETINA, 10, rings=9)
    with pytest.raises(ValueError, match="limit is 4 GiB"):
        VisualFieldLearner().learn(world)
    assert world.steps_used == 0
