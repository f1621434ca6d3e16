"""A user's own world: the example, its random draws, and the cache of its kernels."""

import importlib
import os
import sys
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from gymnasium.vector import AutoresetMode
from scipy import stats

import smc_envs
from smc_envs.core.chance import Purpose, draw_fraction
from support import ROOT, python, random_actions, same


@pytest.fixture(scope="module")
def lamp():
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(ROOT / "examples")
        importlib.import_module("fourth_world")
        yield "Lamp-v0"
    del gym.registry["Lamp-v0"], sys.modules["fourth_world"]


def test_the_example_keeps_the_suites_promises(lamp):
    check_env(gym.make(lamp).unwrapped)
    with pytest.raises(ValueError, match="accepted: wobble"):
        gym.make(lamp, woble=0)
    with pytest.raises(ValueError, match="unknown reset option"):
        gym.make(lamp).reset(options={"bearing": 0})


@pytest.mark.parametrize("mode", [AutoresetMode.NEXT_STEP, AutoresetMode.SAME_STEP])
def test_the_examples_lanes_equal_its_single_envs(lamp, mode):
    native = gym.make_vec(lamp, 5, autoreset_mode=mode)
    looped = gym.make_vec(lamp, 5, "sync", {"autoreset_mode": mode})
    assert same(native.reset(seed=1)[0], looped.reset(seed=1)[0])
    for actions in random_actions(native, 50):
        ours, theirs = native.step(actions), looped.step(actions)
        assert same(ours[:4], theirs[:4])
        assert same(*(tuple(step[4].get("final_obs", ())) for step in (ours, theirs)))


def test_the_examples_oracle_takes_part_in_a_comparison():
    lines = python(ROOT / "examples" / "fourth_world.py").stdout.splitlines()
    scores = dict(line.split() for line in lines if line.startswith(("oracle", "random")))
    assert float(scores["oracle"]) > 0.75 and abs(float(scores["random"])) < 0.2


def test_a_users_draws_are_independent_of_each_other_and_of_ours():
    lanes = smc_envs.make_lanes(2000)
    lanes["key"] = np.arange(2000)
    draws = []
    for step in (0, 1):
        lanes["steps"] = step
        for number in (0, 1, 16):
            uniform = [smc_envs.uniform(lane, number) for lane in lanes]
            normal = stats.norm.cdf([smc_envs.normal(lane, number) for lane in lanes])
            assert min(stats.kstest(each, "uniform").pvalue for each in (uniform, normal)) > 0.001
            draws += [uniform, normal]
    for purpose in (Purpose.NEXT_EPISODE, Purpose.SCENE, Purpose.NOISE):
        draws.append([draw_fraction(key, 0, purpose) for key in lanes["key"]])
    assert abs(np.corrcoef(draws) - np.eye(len(draws))).max() < 0.1


WORLD = """
import numpy as np, smc_envs, constants
from physics import push

TABLE = np.loadtxt("table.txt")

@smc_envs.kernel
def step(x):
    return later(x) + TABLE[1]

@smc_envs.kernel
def later(x):
    return push(x) + constants.DRAG
"""
PHYSICS = "import smc_envs\n@smc_envs.kernel\ndef push(x):\n    return {} * x\n"
SESSION = """
import importlib, pathlib, runpy, sys

def run():
    for name in ("world", "physics", "constants"):
        sys.modules.pop(name, None)
    step = importlib.import_module("world").step
    print(step(1.0), "cached" if step.stats.cache_hits else "compiled")

run(), run()
for name, text in {edits}:
    pathlib.Path(name).write_text(text)
    run()
print(runpy.run_path("world.py")["step"](1.0))
"""


def test_a_users_kernel_is_cached_until_what_it_uses_changes():
    files = {"world.py": WORLD, "physics.py": PHYSICS.format(1), "constants.py": "DRAG = 10"}
    for name, text in (files | {"table.txt": "0 100"}).items():
        Path(name).write_text(text)
    edits = [
        ("physics.py", PHYSICS.format(2)),
        ("constants.py", "DRAG = 20"),
        ("table.txt", "0 200"),
    ]
    plain = {name: value for name, value in os.environ.items() if name != "NUMBA_CACHE_DIR"}
    assert python("-B", "-c", SESSION.format(edits=edits), env=plain).stdout.splitlines() == [
        "111.0 compiled",
        "111.0 cached",
        "112.0 compiled",
        "122.0 compiled",
        "222.0 compiled",
        "222.0",
    ]
    again = "import world; print(world.step(1.0), len(world.step.stats.cache_hits))"
    assert python("-B", "-c", again, env=plain).stdout == "222.0 1\n"
