"""The retina paper's protocol on photos, 10^6 saccades, against the plain way. Takes minutes."""

from typing import Any

import gymnasium as gym
import numpy as np
from sklearn.cluster import KMeans
from sklearn.metrics import pairwise_distances_argmin_min
from timing import RETINA, once, row
from tqdm import tqdm, trange

from smc_agents import Transitions, World
from smc_bench.papers.retina.experiment import SACCADES, learn

KEYS = [f"field_{field}" for field in range(9)]
kept: dict[str, Any] = {}


def ours() -> None:
    kept["learner"] = learn("photos", SACCADES)
    kept["learner"].entropy()


def plain() -> None:
    env = gym.make(RETINA, task="explore")
    seen, _ = env.reset(seed=0)
    env.action_space.seed(0)
    inputs = {key: np.empty((SACCADES, len(seen[key])), np.float32) for key in KEYS}
    actions, continues = np.empty(SACCADES, int), np.empty(SACCADES, bool)
    for step in trange(SACCADES, leave=False, disable=None):
        for key in KEYS:
            inputs[key][step] = seen[key]
        actions[step] = action = env.action_space.sample()
        seen, _, _, truncated, _ = env.step(action)
        continues[step] = not truncated
        if truncated:
            seen, _ = env.reset()
    models = [
        KMeans(50 if key == "field_4" else 20, random_state=0).fit(inputs[key])
        for key in tqdm(KEYS, leave=False, disable=None)
    ]
    steps = np.flatnonzero(continues[:-1])
    for before in models:
        for after in models:
            cells = actions[steps], before.labels_[steps], after.labels_[steps + 1]
            np.add.at(np.zeros((8, 50, 50)), cells, 1)
    kept.update(inputs=inputs, models=models)


def inertia(inputs: np.ndarray, centres: np.ndarray) -> float:
    return float((pairwise_distances_argmin_min(inputs, centres)[1].astype(float) ** 2).sum())


learn("photos", 2000).entropy()  # loads the photos and the compiled kernels
our_time = min(once(ours) for _ in range(2))
row("the protocol, before the plain way runs", f"{our_time:.1f} s", "itself", 1)
plain_time = once(plain)
row(
    "the protocol", f"{our_time:.1f} s", f"the plain way, {plain_time:.0f} s", plain_time / our_time
)

fresh = World(RETINA, 200_000, seed=1, task="explore", episode_steps=1).stream()
fresh_inputs = Transitions.concatenate(list(fresh)).observation
for name, inputs in [
    ("fresh inputs", fresh_inputs),
    ("the plain way's own inputs", kept["inputs"]),
]:
    fits = kept["learner"].prototypes, [model.cluster_centers_ for model in kept["models"]]
    sampled, full = (np.array(list(map(inertia, map(inputs.get, KEYS), fit))) for fit in fits)
    excess = f"{sampled.sum() / full.sum() - 1:+.2%}, worst field {(sampled / full).max() - 1:+.2%}"
    row(f"k-means inertia on {name}", excess, "the full fit", full.sum() / sampled.sum())
