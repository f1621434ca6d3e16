"""The arm paper's verdicts come from its record: each flips when its part is spoiled."""

import copy
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest

from smc_agents import BudgetExceededError, load, pretrained
from smc_agents.core.world import pause_at
from smc_bench import TASKS, Task
from smc_bench.papers import Scale, arm
from smc_bench.papers.arm import experiment
from smc_bench.papers.arm.recipes import RECIPES
from smc_bench.papers.arm.verdicts import ATTUNE_TABLE, FOLLOW_TABLE
from smc_bench.reporting.arm import path_figure
from support import ARM, ROOT

EVOLVED_TABLE = "table copied from the evolved agent"


@pytest.fixture(scope="module")
def record():
    return arm.run(Scale(quick=True, scenes="", evolve=False, checkpoint=""))


def verdicts(record):
    return {claim.claim: claim.holds for claim in arm.claims(record)}


def row(record, policy, table=FOLLOW_TABLE):
    return next(each for each in record["tables"][table] if each["policy"] == policy)


def share_a_pose(record):
    """Two far-apart surfaces, first touched at different times, get one pose at blackout."""
    record["grid"]["seen"][160, 8, 1:] = record["grid"]["seen"][160, 63, 1:]


def move_alike(record):
    record["grid"]["tips"][:] = np.arange(240)[:, None, None]


# The start of each claim, its verdict, and an edit of the record that must turn it alone.
FLIPS = [
    ("An evolved", True, lambda r: r["paper"]["rewards"][:, 3].fill(0.003)),
    ("An evolved", True, lambda r: r.update(finer_physics=0.81)),
    ("It goes on", True, lambda r: r["paper"]["blackout_score"].put(3, 0.4)),
    ("It generalises", True, lambda r: r["grid"]["rewards"][:, :32].fill(0)),
    ("After blackout", True, move_alike),
    ("Neither", False, share_a_pose),
    ("With the sensor off", True, lambda r: r["long_run"][-100:, 3].fill(0.5)),
    ("With the sensor off", True, lambda r: r["long_run"][-50].fill(0.5)),
    ("The agent is", False, lambda r: r["rebuilt"]["evolved agent"].update(pose=0.4)),
    ("Readings alone", False, lambda r: row(r, EVOLVED_TABLE).update(blackout_score=0.3)),
    ("The paper's", False, lambda r: row(r, "touch-arm-ga").update(author_fitness=0.83)),
    ("Three hidden", True, lambda r: row(r, "touch-arm-three").update(fitness=0.81)),
    ("Ours", True, lambda r: r["rebuilt"]["touch-arm-attuned"].update(pose=0.7)),
    ("Ours", True, lambda r: r["rebuilt"]["touch-arm-attuned"].update(pose_and_surface=0.5)),
    ("Ours", True, lambda r: r["rebuilt"]["touch-arm-attuned"].update(own=0.4, pose=0)),
    ("Control", True, lambda r: row(r, EVOLVED_TABLE, ATTUNE_TABLE).update(blackout_score=0.5)),
    (
        "Control",
        True,
        lambda r: row(r, "memoryless network", ATTUNE_TABLE).update(blackout_score=0.5),
    ),
]


@pytest.mark.parametrize(("start", "holds", "spoil"), FLIPS, ids=[flip[0] for flip in FLIPS])
def test_a_verdict_flips_with_its_part_of_the_record(record, start, holds, spoil):
    before, spoiled = verdicts(record), copy.deepcopy(record)
    spoil(spoiled)
    [flipped] = [claim for claim, after in verdicts(spoiled).items() if after != before[claim]]
    assert flipped.startswith(start) and before[flipped] == holds


def test_every_verdict_is_flipped_above(record):
    assert all(claim.startswith(tuple(flip[0] for flip in FLIPS)) for claim in verdicts(record))


def test_only_a_copy_of_the_agent_comes_near_it(record):
    fitness = {each["policy"]: each["fitness"] for each in record["tables"][FOLLOW_TABLE]}
    agent = fitness.pop("evolved agent")
    assert fitness.pop("oracle") > agent == pytest.approx(fitness.pop(EVOLVED_TABLE))
    assert agent > fitness.pop("touch-arm-three") > max(fitness.values()) + 0.05


def test_the_attuned_agent_follows_whenever_it_goes_blind():
    task = TASKS["arm-attune"]
    assert task.score(pretrained("touch-arm-attuned"), seed=3)["score"] > 0.85
    assert task.score(pretrained("touch-arm"))["score"] < 0.3


def test_a_record_of_the_first_release_still_gives_its_report(record):
    old = {key: value for key, value in record.items() if key not in ("rebuilt", "commands")}
    old["tables"] = {FOLLOW_TABLE: [row(record, "evolved agent"), row(record, "oracle")]}
    assert [*verdicts(old).values()] == [*verdicts(record).values()][:6] + [None] * 6
    assert len([*arm.figures(old)]) == 4 and arm.deviations(old)


def test_a_barely_evolved_agent_fails_the_papers_claim(monkeypatch):
    monkeypatch.setattr(experiment, "QUICK_EVOLUTION_STEPS", 10**6)
    seeds, world = [], Task.world
    monkeypatch.setattr(
        Task, "world", lambda task, steps, seed: seeds.append(seed) or world(task, steps, seed)
    )
    record = arm.run(Scale(quick=True, scenes="", evolve=True, checkpoint="arm.checkpoint"))
    assert not verdicts(record)["An evolved network follows all ten surfaces"]
    assert np.array_equal(load("arm-agent.npz").genome, record["genome"])
    assert seeds[0] == pretrained("touch-arm").trained_with_seed
    assert not Path("arm.checkpoint").exists()


@pytest.mark.parametrize("name", RECIPES)
def test_a_shipped_networks_documented_command_retraces_its_evolution(name):
    def stop(at):
        raise BudgetExceededError

    recipe, shipped = RECIPES[name], pretrained(name)
    page = (ROOT / "docs/arm-agents.md").read_text().replace(" \\\n    ", " ")
    assert f"{recipe.command()} --out {name}.npz" in page
    assert (shipped.trained_with_seed, shipped.trained_on) == (recipe.seed, {"scramble": None})
    assert shipped.history[-1, 0] == pytest.approx(recipe.steps, rel=1e-3)

    world = recipe.task.world(int(recipe.steps), recipe.seed, progress=False)
    pause_at(world, [int(shipped.history[0, 0])], stop)
    again = recipe.build().learn(world)
    assert shipped.settings.items() <= again.settings.items()
    np.testing.assert_allclose(again.history, shipped.history[:1], rtol=1e-4)


def test_any_policys_paths_are_drawn_in_true_angles():
    class Bends:
        def predict(self, seen, **_):
            return np.tile([0, 0.5], (len(seen), 1)), None

    figure = path_figure(Bends(), Task("mine", lambda: gym.make(ARM, physics="fast")))
    [joints] = [axes for axes in figure.axes if axes.get_title().startswith("all ten")]
    ends = [line.get_xydata()[-1] for line in joints.lines if len(line.get_xdata()) > 1]
    np.testing.assert_allclose(ends, [[0, 60]] * 10, atol=0.1)
    with pytest.raises(ValueError, match="paths need a task of the arm"):
        path_figure(Bends(), "retina-search", 0)
