"""Stream learners that are made of torch objects."""

import copy
from collections import deque

import numpy as np
import pytest
import torch
from torch import nn

from smc_agents import StreamLearner, World, load
from support import ARM, python


class Net(nn.Module):
    def __init__(self, width):
        super().__init__()
        self.projection, self.squash = torch.randn(3, 3), torch.tanh
        self.register_buffer("shift", torch.randn(3), persistent=False)
        self.layers = nn.Sequential(nn.Linear(3, width), nn.BatchNorm1d(width))
        self.memory = nn.GRU(width, 2)

    def forward(self, readings):
        hidden = self.layers(readings @ self.projection + self.shift)
        return self.squash(self.memory(hidden[None])[0][0])


class Imitator(StreamLearner):
    num_envs = 8

    def __init__(self, width):
        self.width, self.device, self.head = width, torch.device("cpu"), nn.Linear(2, 2)

    def setup(self, observation_space, action_space, rng):
        self.nets = {"online": Net(self.width)}
        self.nets["target"] = copy.deepcopy(self.nets["online"])
        self.gain = nn.Parameter(torch.ones(2))
        parameters = [*self.nets["online"].parameters(), *self.head.parameters(), self.gain]
        self.optimiser = torch.optim.Adam(parameters, 0.01)
        self.schedule = torch.optim.lr_scheduler.MultiStepLR(self.optimiser, [3, 8])
        self.chance, self.replay = torch.Generator().manual_seed(1), deque(maxlen=3)
        self.loss = nn.MSELoss()

    def observe(self, transitions):
        self.replay.append(transitions)
        batch = self.replay[torch.randint(len(self.replay), (), generator=self.chance)]
        self.nets["online"].train()
        loss = self.loss(self.guess(batch.next_observation), torch.tensor(batch.action))
        self.optimiser.zero_grad(), loss.backward(), self.optimiser.step(), self.schedule.step()
        self.nets["online"].eval()
        self.last_loss = loss.detach().bfloat16()

    def guess(self, readings):
        return self.gain * self.head(self.nets["online"](torch.tensor(readings)))

    def act(self, observations):
        return self.guess(observations).detach().numpy()


def test_a_torch_learner_loads_whole_and_learns_on_as_if_never_saved():
    learner, seen = Imitator(5).learn(World(ARM, 48)), np.eye(3, dtype=np.float32)
    learner.save("torch.npz")
    before = torch.get_rng_state()
    loaded = load("torch.npz", Imitator)
    assert torch.equal(torch.get_rng_state(), before)
    assert loaded.last_loss == learner.last_loss and loaded.last_loss.dtype == torch.bfloat16
    assert loaded.trained_on == learner.trained_on and loaded.replay.maxlen == 3
    assert np.array_equal(first := loaded.act(seen), learner.act(seen))
    for batch in World(ARM, 48, seed=1).stream(num_envs=8):
        learner.observe(batch), loaded.observe(batch)
    assert np.array_equal(loaded.act(seen), learner.act(seen))
    assert not np.array_equal(loaded.act(seen), first)
    assert not any(array.dtype.hasobject for array in np.load("torch.npz").values())


def test_a_learner_may_itself_be_a_module():
    class Whole(StreamLearner, nn.Module):
        def setup(self, observation_space, action_space, rng):
            self.layer, self.bias = nn.Linear(3, 2), nn.Parameter(torch.randn(2))

        def observe(self, transitions):
            self.layer.weight.data += 1

        def act(self, observations):
            return (self.layer(torch.tensor(observations)) + self.bias).detach().numpy()

    learner, seen = Whole().learn(World(ARM, 3)), np.eye(3, dtype=np.float32)
    learner.save("whole.npz")
    assert np.array_equal(load("whole.npz", Whole).act(seen), learner.act(seen))


@pytest.mark.parametrize(
    ("name", "module", "message"),
    [("late", nn.Linear(1, 1), "setup does not build"), ("head", nn.Linear(9, 9), "another shape")],
)
def test_a_module_that_setup_cannot_build_is_named(name, module, message):
    late = type("Late", (Imitator,), {"observe": lambda self, _: setattr(self, name, module)})
    late(2).learn(World(ARM, 8)).save("late.npz")
    with pytest.raises(ValueError, match=message):
        load("late.npz", late)


def test_other_learners_save_and_load_without_torch():
    program = """
import sys, smc_agents as agents
agents.RandomLearner().learn(agents.World("CartPole-v1", 0)).save("random.npz")
agents.load("random.npz"), agents.check_learner
assert "torch" not in sys.modules
"""
    python("-c", program)
