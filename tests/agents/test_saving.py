import io
import json
import zipfile
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from sb3_contrib import RecurrentPPO
from stable_baselines3 import DQN, PPO, SAC

import smc_agents as agents
from smc_agents import Recording, SB3Learner, World, load
from smc_agents.storage.archive import read_archive, write_archive
from support import ARM, CEILING, RETINA, ROOT, same

FIXTURES = ROOT / "tests/fixtures/format-1"
SENSORIMOTOR = ["visual-field", "field-map", "permutation", "soft-permutation"]
LEARNERS = {
    "random": (agents.RandomLearner, ARM),
    "visual-field": (lambda: agents.VisualFieldLearner(4, sample_size=150), RETINA),
    "field-map": (agents.FieldMapLearner, RETINA),
    "permutation": (agents.PermutationLearner, CEILING),
    "soft-permutation": (agents.SoftPermutationLearner, CEILING),
    "ctrnn": (lambda: agents.CTRNNLearner(3, trials=1), "Pendulum-v1"),
    "ppo": (lambda: SB3Learner(PPO, policy_kwargs={"activation_fn": torch.nn.ELU}), RETINA),
    "dqn": (lambda: SB3Learner(DQN, standardise=True, history=2), CEILING),
    "sac": (lambda: SB3Learner(SAC, num_envs=50, history=[1, 3], action_rate=0.1), ARM),
    "recurrent-ppo": (lambda: SB3Learner(RecurrentPPO, num_envs=20, n_epochs=1), ARM),
}


class Tally(agents.StreamLearner):
    def setup(self, observation_space, action_space, rng):
        self._counts = {(0, "seen"): np.zeros(action_space.n)}

    def observe(self, transitions):
        np.add.at(self._counts[0, "seen"], transitions.action, 1)

    def act(self, observations):
        return np.full(len(observations["goal"]), self._counts[0, "seen"].argmax())


def behaviour(learner, env_id):
    envs, state, actions = gym.make_vec(env_id, 4), None, []
    observations, _ = envs.reset(seed=0)
    for _ in range(6):
        action, state = learner.predict(observations, state)
        observations = envs.step(action)[0]
        actions.append(action)
    return np.array(actions)


@pytest.mark.parametrize(("build", "env_id"), LEARNERS.values(), ids=LEARNERS)
@settings(max_examples=3)
@given(seed=st.integers(0, 2**32), steps=st.integers(100, 300))
def test_a_loaded_learner_predicts_identically(build, env_id, seed, steps):
    learner = build().learn(World(env_id, steps * (10 if env_id == "Pendulum-v1" else 1), seed))
    learner.save("agent")
    loaded = load("agent")
    assert type(loaded) is type(learner)
    assert np.array_equal(behaviour(loaded, env_id), behaviour(learner, env_id))


@pytest.mark.parametrize("name", SENSORIMOTOR)
def test_a_loaded_learner_learns_on(name):
    build, env_id = LEARNERS[name]
    learner = build().learn(World(env_id, 100))
    learner.save("agent.npz")
    loaded = load("agent.npz")
    for batch in World(env_id, 300, seed=1).stream():
        learner.observe(batch), loaded.observe(batch)
    assert np.array_equal(behaviour(loaded, env_id), behaviour(learner, env_id))


def test_a_learner_of_ones_own_loads_with_its_class():
    learner = Tally().learn(World(RETINA, 50))
    learner.save("mine.npz")
    assert same(load("mine.npz", Tally)._counts, learner._counts)
    with pytest.raises(ValueError, match=r"load\(path, Tally\)"):
        load("mine.npz")


def test_a_failed_save_keeps_the_old_file():
    learner = Tally().learn(World(RETINA, 50))
    learner.save("mine.npz")
    old, learner.callback = Path("mine.npz").read_bytes(), print
    with pytest.raises(TypeError, match="cannot save 'callback'"):
        learner.save("mine.npz")
    assert [path.read_bytes() for path in Path().iterdir()] == [old]


def test_damaged_and_foreign_files_name_their_cause():
    agents.PermutationLearner().learn(World(CEILING, 20)).save("good.npz")
    good = Path("good.npz").read_bytes()
    flipped = bytearray(good)
    flipped[len(good) * 2 // 3] ^= 1
    for content in (b"", b"hello", good[:-100], flipped):
        Path("bad.npz").write_bytes(content)
        with pytest.raises(ValueError, match=r"bad\.npz is damaged"):
            load("bad.npz")
    np.savez("newer.npz", header=np.frombuffer(json.dumps({"format": 3}).encode(), np.uint8))
    with pytest.raises(ValueError, match="format 3, from a newer release"):
        load("newer.npz")
    with pytest.raises(ValueError, match="holds a learner, not a recording"):
        Recording.load("good.npz")


def rewrite(path, edit=None, **entries):
    """Edit an archive's header as JSON, or replace its entries' bytes."""
    with zipfile.ZipFile(path) as archive:
        found = {name.removesuffix(".npy"): archive.read(name) for name in archive.namelist()}
    if edit:
        header = json.loads(np.load(io.BytesIO(found["header"])).tobytes())
        edit(header)
        entries["header"] = npy(np.frombuffer(json.dumps(header).encode(), np.uint8))
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, content in (found | entries).items():
            archive.writestr(f"{name}.npy", content)


def npy(array, shape=None):
    header = np.lib.format.header_data_from_array_1_0(array) | {"shape": shape or array.shape}
    np.lib.format.write_array_header_1_0(file := io.BytesIO(), header)
    return file.getvalue() + array.tobytes()


def attribute(value):
    return lambda header: header["content"]["dict"][2][1]["dict"].append(["extra", value])


def nested(depth):
    return {"list": [nested(depth - 1)]} if depth else 0


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"edit": attribute({"list": [{"array": "array_0"}] * 100})}, "twice"),
        ({"edit": attribute({"array": "array_0.npy"})}, "twice"),
        ({"edit": attribute(nested(100))}, "nested more than 64"),
        ({"header": npy(np.frombuffer(b"[" * 100_000, np.uint8))}, "recursion"),
        ({"array_0": npy(np.zeros(1), (10**12,))}, ""),
        ({"array_0": npy(np.zeros(1), (10**10, 10**10))}, ""),
        ({"array_0": npy(np.zeros(1, "V0"), (10**12,))}, "no size"),
        ({"edit": lambda header: header.pop("content")}, "lacks 'content'"),
        ({"edit": lambda header: header.update(content=None)}, ""),
        ({"edit": lambda header: header.update(format="2")}, ""),
    ],
)
def test_an_archive_past_the_limits_is_refused(changes, message):
    agents.PermutationLearner().learn(World(CEILING, 0)).save("odd.npz")
    rewrite("odd.npz", **changes)
    with pytest.raises(ValueError, match=rf"odd\.npz is damaged.*{message}"):
        load("odd.npz")


def test_an_archive_may_be_zipped_again_but_not_without_limit():
    agents.PermutationLearner().learn(World(CEILING, 0)).save("zipped.npz")
    rewrite("zipped.npz")
    assert load("zipped.npz").unresolved()
    rewrite("zipped.npz", array_0=npy(np.zeros(9 * 10**6)))
    with pytest.raises(ValueError, match="would unpack to 72,0"):
        load("zipped.npz")


@pytest.mark.parametrize("name", [*SENSORIMOTOR, "recording"])
def test_a_missing_key_or_a_misshapen_table_is_refused(name):
    kind, opener = ("recording", Recording.load) if name == "recording" else ("learner", load)
    saved = read_archive(FIXTURES / f"{name}.npz", kind)
    for part in (saved, saved.get("state", saved.get("transitions"))):
        for key, value in list(part.items()):
            edits = [{}, {key: value[1:]}] if isinstance(value, np.ndarray) else [{}]
            for edit in edits:
                del part[key]
                part.update(edit)
                write_archive("odd.npz", kind, saved)
                part[key] = value
                with pytest.raises(ValueError, match="damaged"):
                    opener("odd.npz")


def test_a_tilde_is_the_home_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    Recording.record(World(ARM, 5)).save("~/stream.npz")
    Recording.load("~/stream.npz").teach(agents.RandomLearner()).save("~/learner.npz")
    assert load("~/learner.npz").trained_on
    assert [path.name for path in tmp_path.iterdir()] == ["home"]


def test_loading_runs_no_code():
    class Trap:
        def __reduce__(self):
            return Path.touch, (Path("ran"),)

    np.savez("pickled.npz", header=np.array([Trap()]))
    with pytest.raises(ValueError, match="damaged"):
        load("pickled.npz")
    saved = read_archive(FIXTURES / "ppo.npz", "learner")
    saved["state"]["algorithm"] = {"__class__": "os.system"}
    write_archive("named.npz", "learner", saved)
    with pytest.raises(ValueError, match=r"os\.system"):
        load("named.npz")
    assert not Path("ran").exists()
