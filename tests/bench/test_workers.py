"""Real processes, and a real Dask scheduler on loopback."""

import signal
import subprocess
import sys
import time
from pathlib import Path

import pandas as pd
import psutil
import pytest
from distributed import LocalCluster

from smc_agents import SoftPermutationLearner
from smc_bench import Task, compare

LEARNERS = """
import os, pathlib, signal, subprocess, sys, time
import numpy as np
from smc_agents import RandomLearner

HERE = pathlib.Path(__file__).parent

class Dice(RandomLearner):
    def act(self, observations):
        return np.random.randint(7, size=len(observations["goal"]))

class Mishaps(RandomLearner):
    def learn(self, world):
        if world.seed == 1:
            os.kill(os.getpid(), signal.SIGKILL)
        if world.seed == 2:
            os._exit(0)
        if world.seed == 3:
            os.chdir("/")
        return super().learn(world)

class Quits(RandomLearner):
    def __init__(self):
        sys.exit(0)

class Hangs(RandomLearner):
    def learn(self, world):
        if world.seed == 2 and not (HERE / "resumed").exists():
            subprocess.Popen(["sleep", "120"])
            (HERE / "hung").touch()
            sum(range(10**11))  # holds the interpreter's lock
        return super().learn(world)

class KillsItsWorker(RandomLearner):
    def learn(self, world):
        with (HERE / "trained").open("a") as log:
            print(world.seed, file=log)
        if world.seed == 3 and not (HERE / "killed").exists():
            (HERE / "killed").touch()
            time.sleep(2)  # for the results so far to be fetched
            os.kill(os.getppid(), signal.SIGKILL)
            time.sleep(60)
        return super().learn(world)
"""
SMALL = Task("small", "smc_envs:HolonomicCeilingCam-v0", {"camera_size": 6}, episodes=100)

pytestmark = [
    pytest.mark.filterwarnings("ignore::ResourceWarning"),
    pytest.mark.usefixtures("quickly"),
]


@pytest.fixture(autouse=True)
def learners_file(in_a_scratch_folder):
    Path("mine.py").write_text(LEARNERS)


@pytest.fixture
def scheduler():
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "silence_logs": 50}
    with LocalCluster(n_workers=1, threads_per_worker=1, **options) as cluster:
        yield cluster.scheduler_address


def test_serial_parallel_and_cluster_runs_give_identical_scores(scheduler):
    learners = {"dqn": "dqn", "dice": "mine.py:Dice", "soft": lambda: SoftPermutationLearner()}
    ways = [{}, {"jobs": 2}, {"scheduler": scheduler}]
    serial, *others = (
        compare(SMALL, learners, 700, 2, f"out{index}", **way).drop(columns="cpu_seconds")
        for index, way in enumerate(ways)
    )
    assert serial.score.notna().all() and serial.score.nunique() > 5
    for other in others:
        pd.testing.assert_frame_equal(serial, other)


def test_where_a_fork_is_unsafe_a_fresh_interpreter_gives_the_same_score(monkeypatch):
    monkeypatch.setattr("smc_bench.comparison.comparing.REFERENCES", ())
    forked = compare(SMALL, SoftPermutationLearner, 700, 1, "forked")
    monkeypatch.setitem(sys.modules, "jax", None)
    assert compare(SMALL, SoftPermutationLearner, 700, 1, "fresh").score[0] == forked.score[0] > 0.1


@pytest.mark.parametrize("jobs", [1, 2])
def test_a_crash_an_exit_or_a_change_of_folder_costs_that_run_alone(jobs):
    folder = Path.cwd()
    results = compare(SMALL, ["mine.py:Mishaps", "mine.py:Quits"], 9, 4, "out", jobs=jobs)
    assert results.status.tolist() == ["ok", "failed", "failed", "ok", *["failed"] * 4, *["ok"] * 8]
    assert "Killed" in results.reason[1] and "exit status 0" in results.reason[2]
    assert "SystemExit" in results.reason[4] and Path.cwd() == folder


def test_a_run_that_hangs_is_ended_at_the_time_limit():
    compare(SMALL, "random", 9, 1, "warm")
    results = compare(SMALL, "mine.py:Hangs", 9, 3, "out", timeout=5)
    assert results.status[:3].tolist() == ["ok", "ok", "failed"]
    assert "time limit of 5 s" in results.reason[2]


def test_a_dead_dask_worker_costs_only_its_unfinished_run(scheduler):
    results = compare(SMALL, "mine.py:KillsItsWorker", 9, 5, "out", scheduler=scheduler)
    assert (results.status == "ok").all()
    assert sorted(Path("trained").read_text().split()) == list("012334")


@pytest.mark.parametrize(("jobs", "ending"), [(1, signal.SIGKILL), (2, signal.SIGTERM)])
def test_ending_the_command_ends_its_workers_and_loses_no_finished_run(jobs, ending, capsys):
    command = f"compare arm-follow --learner mine.py:Hangs --steps 9 --seeds 3 --jobs {jobs}"
    arguments = [sys.executable, "-m", "smc_bench", *command.split(), "--out", "out"]
    with subprocess.Popen(arguments, stderr=subprocess.DEVNULL) as process:
        while not Path("hung").exists() and process.poll() is None:
            time.sleep(0.1)
        workers = psutil.Process(process.pid).children(recursive=True)
        process.send_signal(ending)
    assert len(workers) >= 2
    left = psutil.wait_procs(workers, timeout=3)[1]
    assert all(worker.status() == psutil.STATUS_ZOMBIE for worker in left)
    finished = {path: path.stat().st_mtime_ns for path in Path("out/records").glob("*.json")}
    Path("resumed").touch()
    assert len(compare("arm-follow", "mine.py:Hangs", 9, 3, "out", resume=True)) == 9
    assert f"{len(finished)} to keep" in capsys.readouterr().err and finished
    assert all(path.stat().st_mtime_ns == stamp for path, stamp in finished.items())
