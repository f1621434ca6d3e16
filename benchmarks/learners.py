"""Each learner's `observe`, `predict`, `save` and `load`, against plain NumPy and scikit-learn."""

import pickle
import tempfile
import tracemalloc
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.cluster import KMeans
from sklearn.linear_model import Ridge
from stable_baselines3 import PPO
from timing import ARM, CEILING, RETINA, compare, once, row

import smc_agents as agents
from smc_agents import Recording, Transitions, World
from smc_agents.core.batches import rows


def fields(seen: dict[str, np.ndarray]) -> list[np.ndarray]:
    return [field for key, field in seen.items() if key != "goal"]


def plain_visual_field(log: Transitions) -> None:
    models = [KMeans(50 if len(f[0]) == 100 else 20).fit(f) for f in fields(log.observation)]
    before, after = (
        [model.predict(field) for model, field in zip(models, fields(seen), strict=True)]
        for seen in (log.observation, log.next_observation)
    )
    for first in before:
        for second in after:
            np.add.at(np.zeros((log.action.max() + 1, 50, 50)), (log.action, first, second), 1)


def plain_field_map(log: Transitions) -> None:
    for action in np.unique(log.action):
        taken = log[log.action == action]
        after = np.hstack(fields(taken.next_observation))
        for before in fields(taken.observation):
            Ridge(0.01).fit(before, after).score(before, after)


def plain_permutation(log: Transitions) -> None:
    before, after = log.observation["camera"], log.next_observation["camera"]
    matrices = np.ones((7, before.shape[1], before.shape[1]), bool)
    for index, action in enumerate(log.action):
        matrices[action] &= before[index, :, None] == after[index]


def plain_soft_permutation(log: Transitions) -> None:
    before, after = log.observation["camera"], log.next_observation["camera"]
    totals = np.zeros((7, before.shape[1], before.shape[1]))
    for index, action in enumerate(log.action):
        totals[action] += abs(before[index, :, None] - after[index])


# name: class, env, what it shows, its plain twin, the keywords of a large sensor
LEARNERS: dict[str, tuple[Any, str, str, Any, dict[str, int]]] = {
    "visual-field": (
        agents.VisualFieldLearner,
        RETINA,
        "coupled",
        plain_visual_field,
        {"rings": 2},
    ),
    "field-map": (agents.FieldMapLearner, RETINA, "coupled", plain_field_map, {"rings": 2}),
    "permutation": (
        agents.PermutationLearner,
        CEILING,
        "certainty",
        plain_permutation,
        {"camera_size": 32},
    ),
    "soft-permutation": (
        agents.SoftPermutationLearner,
        CEILING,
        "certainty",
        plain_soft_permutation,
        {"camera_size": 32},
    ),
}


def observing(name: str, steps: int, keywords: dict[str, int]) -> None:
    kind, env_id, result, plain, _ = LEARNERS[name]
    recording = Recording.record(World(env_id, steps, **keywords))
    sensor = "".join(f", `{key}={value}`" for key, value in keywords.items())
    compare(
        f"`{name}` learns from {steps:,} steps{sensor}",
        steps,
        lambda: getattr(recording.teach(kind()), result)(),
        "plain NumPy or scikit-learn",
        lambda: plain(recording.transitions),
        rounds=2,
    )


def predicting(name: str, learner: Any, env_id: str) -> None:
    world = World(env_id, 0)
    batch, policy = world.make_vec(256).reset()[0], agents.SB3Learner(PPO).learn(world).model
    for count, seen in [(1, rows(batch, 0)), (256, batch)]:
        compare(
            f"`{name}` predicts, {count} at a time",
            20 * count,
            lambda seen=seen: [learner.predict(seen)[0] for _ in range(20)],
            "SB3's default PPO",
            lambda seen=seen: [policy.predict(seen)[0] for _ in range(20)],
        )


def saving(name: str, learner: Any, path: Path) -> None:
    def with_pickle() -> None:
        path.write_bytes(pickle.dumps(learner.saved_state()))
        pickle.loads(path.read_bytes())

    def ours() -> None:
        learner.save(path)
        agents.load(path)

    compare(f"`{name}` saves and loads", 1, ours, "pickle", with_pickle)


def scaling(name: str) -> None:
    kind, env_id, *_ = LEARNERS[name]

    def learn(steps: int) -> None:
        learner = kind()
        learner.num_envs = 256
        learner.learn(World(env_id, steps, progress=False))

    times, peaks = [], []
    for steps in (60_000, 600_000):
        times.append(once(lambda steps=steps: learn(steps)))
        tracemalloc.start()
        learn(steps)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    growth = f"{times[1] / times[0]:.1f} x the time, {peaks[1] / peaks[0]:.2f} x the memory"
    row(f"`{name}`, a stream ten times longer", growth, "60,000 steps", 10 * times[0] / times[1])


with tempfile.TemporaryDirectory() as folder:
    for name, (kind, env_id, *_, large) in LEARNERS.items():
        observing(name, 30_000, {})
        observing(name, 3000, large)
        learner = kind().learn(World(env_id, 10_000))
        predicting(name, learner, env_id)
        saving(name, learner, Path(folder, "agent"))
        scaling(name)
    for name, kind, env_id, steps in [
        ("geometry", agents.GeometryLearner, CEILING, 1000),
        ("inverse-model", agents.InverseModelLearner, CEILING, 1000),
        ("contact", agents.ContactLearner, ARM, 100_000),
    ]:
        learner = kind().learn(World(env_id, steps))
        predicting(name, learner, env_id)
        saving(name, learner, Path(folder, "agent"))
predicting("ctrnn", agents.pretrained("touch-arm"), ARM)
