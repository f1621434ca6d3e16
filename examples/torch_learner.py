"""A stream learner in torch. It trains, saves and loads, and its `width` can be swept:

smc-bench compare retina-search --learner examples/torch_learner.py:Network --steps 1e4 \
  --set Network.width=16,128 --out runs/widths
"""

import numpy as np
import torch
from torch import nn

from smc_agents import StreamLearner, load
from smc_bench import TASKS


class Network(StreamLearner):
    """Names the saccade that brought a reading to the fovea, and then asks that of the goal."""

    priors = "It is told that the goal is a reading of the fovea, one saccade away."
    num_envs = 100

    def __init__(self, width=128):
        self.width = width

    def setup(self, observation_space, action_space, rng):
        self.net = nn.Sequential(
            nn.Linear(400, self.width), nn.ReLU(), nn.Linear(self.width, action_space.n)
        )
        self.optimiser = torch.optim.AdamW(self.net.parameters(), 3e-3, weight_decay=0.5)
        self.examples = []

    def observe(self, transitions):
        seen = inputs(transitions.observation, transitions.next_observation["field_4"])
        self.examples.append((seen, torch.tensor(transitions.action)))
        for index in self.rng.integers(len(self.examples), size=20):
            seen, actions = self.examples[index]
            self.optimiser.zero_grad()
            nn.functional.cross_entropy(self.net(seen), actions).backward()
            self.optimiser.step()

    def act(self, observations):
        return self.net(inputs(observations, observations["goal"])).argmax(dim=1).numpy()


def inputs(observations, fovea):
    sensels = np.hstack([*(observations[f"field_{field}"] for field in range(9)), fovea])
    return nn.functional.layer_norm(torch.tensor(sensels), [400], eps=1e-4)


if __name__ == "__main__":
    torch.manual_seed(0)  # a comparison does this for you
    task = TASKS["retina-search"]
    learner = Network().learn(task.world(10_000, seed=0))
    learner.save("network.npz")
    print("hit rate", task.score(learner)["score"])
    print("after loading", task.score(load("network.npz", Network))["score"])
