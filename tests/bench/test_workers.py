"""Real worker processes, and a real Dask scheduler on loopback."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pandas as pd
import pytest
from distributed import LocalCluster

from smc_agents import SoftPermutationLearner
from smc_bench import Task, compare
from support import python

LEARNERS = """
import os, pathlib, time
import numpy as np
from smc_agents import RandomLearner

class Dice(RandomLearner):
    def act(self, observations):
        return np.random.randint(7, size=len(observations["goal"]))

class Crashes(RandomLearner):
    def learn(self, world):
        marker = pathlib.Path(__file__).with_name("crashed")
        if world.seed == 1 and not marker.exists():
            marker.touch()
            os._exit(1)
        if world.seed == 2:
            os._exit(1)
        return super().learn(world)

class Stalls(RandomLearner):
    def learn(self, world):
        if world.seed == 2 and not os.path.exists("resumed"):
            pathlib.Path("stalled").touch()
            time.sleep(120)
        return super().learn(world)
"""
SMALL = Task("small", "smc_envs:HolonomicCeilingCam-v0", {"camera_size": 6}, episodes=300)

pytestmark = pytest.mark.filterwarnings("ignore::ResourceWarning")


@pytest.fixture(autouse=True)
def learners_file(in_a_scratch_folder):
    Path("mine.py").write_text(LEARNERS)


@pytest.fixture
def scheduler():
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "silence_logs": 50}
    with LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster:
        yield cluster.scheduler_address


def test_serial_processes_and_a_cluster_give_identical_scores(scheduler):
    learners = {"dqn": "dqn", "dice": "mine.py:Dice", "soft": lambda: SoftPermutationLearner()}
    ways = [{}, {"jobs": 2}, {"scheduler": scheduler}]
    serial, *others = (
        compare(SMALL, learners, 700, 2, f"out{index}", **way) for index, way in enumerate(ways)
    )
    assert serial.score.notna().sum() == 8 and serial.score.nunique() > 5
    for other in others:
        pd.testing.assert_frame_equal(
            *(each.drop(columns="cpu_seconds") for each in (serial, other))
        )


@pytest.mark.parametrize("way", ["jobs", "scheduler"])
def test_a_dead_worker_costs_at_most_its_own_run(way, request):
    where = {"jobs": 2} if way == "jobs" else {"scheduler": request.getfixturevalue("scheduler")}
    results = compare(SMALL, "mine.py:Crashes", 9, 4, "out", **where)
    assert Path("crashed").exists()
    assert results.status[:8].tolist() == ["ok", "ok", "failed", *["ok"] * 5]
    assert "died" in results.reason[2]


def test_killing_the_command_loses_no_finished_run():
    command = (
        "-m smc_bench compare arm-follow --learner mine.py:Stalls --steps 9 --seeds 3 --out out"
    )
    with subprocess.Popen([sys.executable, *command.split()], stderr=subprocess.DEVNULL) as process:
        while not Path("stalled").exists() and process.poll() is None:
            time.sleep(0.1)
        os.kill(process.pid, signal.SIGKILL)
    finished = {path: path.stat().st_mtime_ns for path in Path("out/records").iterdir()}
    assert len(finished) == 2
    Path("resumed").touch()
    assert "7/7" in python(*command.split()).stderr
    assert all(path.stat().st_mtime_ns == stamp for path, stamp in finished.items())
