"""The examples, and the Python in the README and docs, run as a user would run them."""

import ast
import re
import shlex

import numpy as np
import pytest

from smc_bench.cli.options import parser
from support import ROOT, python

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def output(name):
    return python(ROOT / "examples" / name).stdout.splitlines()


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(), re.DOTALL)


def test_quickstart():
    kinds, poses, homing = output("quickstart.py")
    assert kinds.count("quasi") == 4 and "56 poses" in poses and homing.endswith("1.0")


def test_custom_learner():
    assert float(output("custom_learner.py")[0].split()[-1]) > 0.8


def test_outside_loop():
    scores = dict(line.split() for line in output("outside_loop.py")[-2:])
    assert float(scores["QLearning"]) == 1 and float(scores["random"]) < 0.4


def test_robot_log():
    _, places, orders = (ast.literal_eval(line.split(": ")[1]) for line in output("robot_log.py"))
    assert len(places) == 12 and (np.diff(places) % 12 == 11).all()
    assert orders == [12, 12, 2]


@pytest.mark.parametrize("page", [p for p in PAGES if blocks(p, "python")], ids=lambda p: p.name)
def test_a_pages_python_runs_and_prints_what_it_says(page):
    code = "\n".join(blocks(page, "python"))
    printed = python("-c", code).stdout.splitlines()
    assert printed == re.findall(r"^print\(.*\)  # (.*)$", code, re.MULTILINE)


def test_the_docs_commands_parse_and_their_links_lead_somewhere():
    shell = "\n".join(block for page in PAGES for block in blocks(page, "sh")).replace("\\\n", "")
    commands = re.findall(r"^smc-bench (.*)$", shell, re.MULTILINE)
    assert len(commands) > 5
    for command in commands:
        parser().parse_args(shlex.split(command, comments=True))
    for page in PAGES:
        for link in re.findall(r"\]\((?!http)([^)#]+)", page.read_text()):
            assert (page.parent / link).exists(), f"{page.name}: {link}"
