"""Which package may import what, and the product as installed elsewhere."""

import ast
import os
import shutil
import sysconfig
import zipfile
from pathlib import Path

import pytest
from hatchling.builders.wheel import WheelBuilder

from support import IDS, ROOT, python

HOMES = {"smc_envs": ROOT / "smc_envs", "smc_agents": ROOT / "agents/smc_agents"}
NEED_TORCH = {"SB3Learner", "InverseModelLearner"}
FAIL_WHEN_QUICK = {
    "retina: The model supports visual search",
    "retina: On photos, passive sensing cannot find which fields are coupled",
    "ceiling: One execution brings the certainty to about 0.7",
    "ceiling: Most matrices take fewer than 4 jumps",
    "arm: Neither the time of first contact nor the pose at blackout tells the surface; both do",
    "arm: The agent is attuned: its state holds more than its pose tells",
    "arm: Readings alone cannot determine the behaviour",
    "arm: The paper's microbial GA reaches the paper's fitness",
}
NEAR_ITS_CRITERION = "retina: Similar states encode the same visual feature"  # k-means may tip it


@pytest.mark.parametrize("package", HOMES)
def test_worlds_and_agents_know_nothing_of_each_other(package):
    imported = set()
    for file in HOMES[package].rglob("*.py"):
        for node in ast.walk(ast.parse(file.read_bytes())):
            if isinstance(node, ast.Import):
                imported |= {alias.name for alias in node.names}
            elif isinstance(node, ast.ImportFrom):
                imported.add(node.module)
    assert {name.split(".")[0] for name in imported if name.startswith("smc_")} == {package}


@pytest.mark.parametrize(
    ("code", "unwanted"),
    [
        (
            f"import gymnasium; [gymnasium.make(name).reset() for name in {IDS}]",
            {"torch", "matplotlib", "sklearn", "skimage", "pygame"},
        ),
        (
            f"import smc_agents as a; [getattr(a, name) for name in set(dir(a)) - {NEED_TORCH}]",
            {"torch", "smc_envs"},
        ),
        ("import smc_bench.cli; smc_bench.cli.parser()", {"numpy"}),
    ],
    ids=["envs", "agents", "command line"],
)
def test_heavy_libraries_load_only_when_needed(code, unwanted):
    loaded = python("-c", f"{code}; import sys; print(*sys.modules)").stdout.split()
    assert not unwanted & set(loaded)


def test_the_wheel_runs_without_extras_or_anywhere_to_write(tmp_path):
    [wheel] = WheelBuilder(str(ROOT)).build(directory=str(tmp_path / "dist"), versions=["standard"])
    site = tmp_path / "site"
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(site)
    # Files in the way of every cache folder, since permissions would not stop root.
    for folder in {file.parent for file in site.rglob("*.py")}:
        (folder / "__pycache__").touch()
    Path("home").touch()
    Path("agents").mkdir()
    Path("agents/__init__.py").write_text("raise SystemExit('the wrong agents')")
    for library in ("torch", "stable_baselines3", "sb3_contrib", "distributed", "minari"):
        (site / f"{library}.py").write_text(f"raise ModuleNotFoundError(name={library!r})")
    environment = {
        "PYTHONPATH": os.pathsep.join([str(site), sysconfig.get_path("purelib")]),
        "HOME": str(tmp_path / "home"),
        "MPLCONFIGDIR": str(tmp_path / "matplotlib"),
    }

    def command(*arguments, check=True):  # -S leaves out the checkout's editable install
        return python("-S", "-m", "smc_bench", *arguments, env=environment, check=check)

    lines = command("reproduce", "all", "--quick", "--out", "out").stdout.splitlines()
    verdicts = [line.split(maxsplit=1) for line in lines if line.startswith(("holds", "FAILS"))]
    failed = {claim for verdict, claim in verdicts if verdict == "FAILS"}
    assert len(verdicts) == len(Path("out/claims.csv").read_text().splitlines()) - 1 >= 34
    assert failed - {NEAR_ITS_CRITERION} == FAIL_WHEN_QUICK
    pictures = [*Path("out").glob("*.png"), *Path("out").glob("*.gif")]
    assert Path("out/report.html").read_text().count("<img") == len(pictures) >= 15
    shutil.rmtree("out")
    refusal = command(
        "train", "arm-follow", "--learner", "ppo", "--steps", "9", "--out", "x", check=False
    )
    assert refusal.returncode == 2 and "'rl' extra" in refusal.stderr
    assert "Traceback" not in refusal.stderr
