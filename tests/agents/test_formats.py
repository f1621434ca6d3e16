"""Files that earlier releases wrote. The fixtures are never written again."""

import copy
import shutil
from itertools import product

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest
import torch

import smc_agents as agents
from smc_agents import Recording, World, load
from smc_agents.storage.archive import read_archive
from smc_bench import write_report
from support import ARM, CEILING, ROOT, truth_of

FIXTURES = ROOT / "tests/fixtures"
FIRST = ["random", "visual-field", "field-map", "permutation", "soft-permutation", "ctrnn", "ppo"]
SECOND = [*FIRST, "inverse-model", "contact", "geometry", "passive-geometry", "torch"]


class Regressor(agents.StreamLearner):
    def setup(self, observation_space, action_space, rng):
        self.net = torch.nn.Linear(3, 2)
        self.optimiser = torch.optim.Adam(self.net.parameters())

    def observe(self, transitions):
        guesses = self.net(torch.tensor(transitions.next_observation))
        self.optimiser.zero_grad()
        (guesses - torch.tensor(transitions.action)).square().mean().backward()
        self.optimiser.step()

    def act(self, observations):
        return self.net(torch.tensor(observations)).detach().numpy()


@pytest.mark.parametrize(("version", "name"), [*product([1], FIRST), *product([2], SECOND)])
def test_saved_learners_still_act_as_they_did(version, name):
    folder = FIXTURES / f"format-{version}"
    expected = read_archive(folder / "expected.npz", "test")[name]
    learner = load(folder / f"{name}.npz", Regressor if name == "torch" else None)
    actions, _ = learner.predict(expected["observations"])
    assert version == 1 or "scramble" in learner.trained_on
    np.testing.assert_allclose(actions, expected["actions"], atol=1e-5)
    assert len(np.unique(actions)) > 2


@pytest.mark.parametrize(
    ("name", "knowledge"),
    [
        ("visual-field", lambda it: it.transition_matrix()),
        ("field-map", lambda it: it.field_map(1, 0).weights),
        ("permutation", lambda it: it.matrices),
        ("soft-permutation", lambda it: it.variance),
    ],
)
def test_stream_learners_of_format_1_learn_further(name, knowledge):
    """The new steps come from another body, so old and new knowledge must both leave a trace."""
    learner = load(FIXTURES / f"format-1/{name}.npz")
    recording = Recording.record(World(CEILING, 300, camera_size=4, scramble=1))
    old, new = np.copy(knowledge(learner)), knowledge(recording.teach(copy.deepcopy(learner)))
    learner.observe(recording.transitions)
    learner.save("again.npz")
    both = knowledge(load("again.npz"))
    assert not np.allclose(both, old) and not np.allclose(both, new)
    assert name != "permutation" or np.array_equal(both, old & new)


@pytest.mark.parametrize("name", ["ctrnn", "ppo"])
def test_other_learners_of_format_1_learn_again_with_their_settings(name):
    learner, seen = load(FIXTURES / f"format-1/{name}.npz"), np.eye(3, dtype=np.float32)
    old = learner.predict(seen)[0]
    world = World(ARM, 256 if name == "ppo" else 50_000, seed=1, physics="fast")
    learner.learn(world).save("again.npz")
    assert world.steps_used and not np.allclose(load("again.npz").predict(seen)[0], old)


def test_a_learner_of_format_1_knows_its_body_if_its_seed_tells():
    learner = load(FIXTURES / "trained-format-1/permutation.npz")
    assert learner.trained_on == {"scramble": 3}
    truth = truth_of(CEILING, camera_size=4, **learner.trained_on)
    assert np.array_equal(learner.successors, truth.successors)
    for unknown in ("trained-format-1/cartpole.npz", "format-1/permutation.npz"):
        assert load(FIXTURES / unknown).trained_on is None


def test_an_evolution_resumes_from_a_checkpoint_of_format_1():
    steps = []

    def counting():
        env = gym.make("Pendulum-v1", max_episode_steps=5)
        return gym.wrappers.TransformReward(env, lambda reward: steps.append(reward) or 1.0)

    checkpoint = shutil.copy(FIXTURES / "trained-format-1/ga.checkpoint", ".")
    world = World(counting, 200)
    agents.CTRNNLearner(2, "ga", 4, trials=1, checkpoint=checkpoint).learn(world)
    assert len(steps) == 5 and world.steps_used > 150  # one trial identifies the run


@pytest.mark.parametrize("version", [1, 2])
def test_saved_recordings_still_teach(version):
    recording = Recording.load(FIXTURES / f"format-{version}/recording.npz")
    learner, log = recording.teach(agents.PermutationLearner()), recording.transitions
    assert np.array_equal(learner.successors, truth_of(CEILING, camera_size=4).successors)
    assert log.lane.tolist() == [lane for size in recording.batch_sizes for lane in range(size)]
    assert log.start[0] and log.start.sum() == len(recording.episodes()) < len(log) / 2


def test_a_saved_log_keeps_its_words_and_its_order():
    log = Recording.load(FIXTURES / "format-2/log.npz")
    assert list(log.observation_space) == ["z", "a"]
    assert log.teach(agents.PermutationLearner()).algebra().order("swap") == 2


def test_results_of_format_1_still_open():
    results = write_report(shutil.copytree(FIXTURES / "format-1/comparison", "comparison"))
    statuses = results.groupby("learner").status.first().to_dict()
    assert statuses == {"oracle": "unsupported", "random": "ok"}


def test_results_of_format_2_open_with_their_sweep_and_curves():
    folder = FIXTURES / "format-2/comparison"
    write_report(shutil.copytree(folder, "out", ignore=shutil.ignore_patterns("*.csv")))
    for name in ("results.csv", "curves.csv"):
        old = pd.read_csv(folder / name)
        assert "env.slip" in old
        pd.testing.assert_frame_equal(pd.read_csv(f"out/{name}")[old.columns], old)
