"""Verdicts come from the records, and a reproduction loses nothing."""

import copy
import shutil
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from filelock import FileLock

from smc_agents import PermutationLearner, Transitions
from smc_agents.storage.archive import read_archive, write_archive
from smc_bench import reproduce
from smc_bench.papers import Scale, ceiling, retina
from smc_bench.papers.ceiling.difficulty import survey
from smc_bench.papers.reproduction import write_claims
from smc_bench.papers.retina.verdicts import true_twins
from support import CEILING, write_image

PAPERS = {"retina": retina, "ceiling": ceiling}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """A quick run of the ceiling paper, and a record of the retina's."""
    folder = tmp_path_factory.mktemp("papers")
    reproduce("ceiling", folder, quick=True)
    scale = Scale(quick=True, scenes="photos", evolve=False, checkpoint="")
    record = retina.run(scale) | {"quick": True, "versions": {}}
    write_archive(folder / "retina.npz", "reproduction", record)
    return folder


def record_of(folder, paper):
    return read_archive(folder / f"{paper}.npz", "reproduction")


def verdicts(paper, record):
    return {claim.claim: claim.holds for claim in PAPERS[paper].claims(record)}


def changed(record, path, change):
    """A copy, in which the part at `path` is `change`, or what that makes of it and the record."""
    holder = record = copy.deepcopy(record)
    *parents, last = path.split()
    for key in parents:
        holder = holder[key]
    holder[last] = change(holder[last], record) if callable(change) else change
    return record


def one_block_higher(entropy, record):
    entropy[tuple(np.argwhere(record["coupled"])[0])] = 1
    return entropy


def easy_fovea(entropy, record):
    entropy[:, 4] = entropy[:, :, 4] = 0
    return entropy


def true_matches(_, record):
    return [[*enumerate(twins)] for twins in true_twins(record).tolist()]


def part(*keys):
    return lambda _, record: record[keys[0]][keys[1]]


# The start of each claim, and a change to its part of the record that must turn its verdict.
TURNS = {
    "retina": {
        "On noise, coupled blocks have": ("noise entropy", one_block_higher),
        "On photos, coupled blocks have": ("photos entropy", one_block_higher),
        "On noise, the other blocks": ("noise entropy", part("photos", "entropy")),
        "Photos are more predictable": ("photos entropy", part("noise", "entropy")),
        "On noise, coupled blocks with": ("noise entropy", easy_fovea),
        "On photos, the fovea": ("photos entropy", easy_fovea),
        "Foveal states have": ("photos similar", lambda found, _: [s[:2] for s in found]),
        "Similar states encode": ("photos similar", lambda found, _: found[::-1]),
        "The agent can tell": ("noise found", lambda found, _: found[::-1]),
        "The model supports": ("photos brightness_hit_rate", 0.2),
        "On noise, passive": ("passive_noise entropy", part("passive_photos", "entropy")),
        "On photos, passive": ("passive_photos entropy", part("passive_noise", "entropy")),
        "Control": ("control entropy", part("photos", "entropy")),
    },
    "ceiling": {
        "Eq. 17 finds": ("matrices learned", lambda m, _: m[[0, 2, 1, 3, 4, 5, 6, 7]]),
        "An action that conserves": ("matrices learned", lambda m, _: m[[*range(7), 0]]),
        "One execution": ("all_photos first_certainty", lambda old, _: old * 0 + 0.7),
        "About seven": ("all_photos jumps", lambda old, _: old * 4),
        "Most matrices": ("all_photos jumps", lambda old, _: old // 4),
        "Areas of low": ("all_photos contrast", lambda old, _: -old),
        "Algorithm 1 gives the graph of t": ("graphs translations is_true", False),
        "Algorithm 1 gives the graph of a": ("graphs all is_true", False),
        "The graph shows": ("graphs all inverse_paths", lambda paths, _: paths[::-1]),
        "Translations commute": ("graphs all commuting", lambda pairs, _: [*pairs, (1, 5)]),
        "With left missing": ("graphs missing inverse_paths", [None]),
        "A duplicate": ("graphs missing duplicates", []),
        "A composite": ("graphs composite generators", [1, 2, 3, 4, 5]),
        "The method does not": ("random_sets", lambda sets, _: [*sets, {"outcome": "wrong"}]),
    },
}


@pytest.mark.parametrize("paper", PAPERS)
def test_every_verdict_turns_with_its_part_of_the_record(folder, paper):
    record = record_of(folder, paper)
    if paper == "retina":  # the real matches are too near to their criterion to start from
        record = changed(record, "photos similar", true_matches)
    for claim, holds in verdicts(paper, record).items():
        [turn] = [turn for start, turn in TURNS[paper].items() if claim.startswith(start)]
        assert verdicts(paper, changed(record, *turn))[claim] == (not holds), claim


def test_true_twins_are_what_the_coupled_saccade_leads_to(folder):
    record = record_of(folder, "retina")
    bounds = np.cumsum([0, *map(len, record["photos"]["prototypes"])])
    pages = record["photos"]["transitions"][:, bounds[4] : bounds[5]]
    for saccade, field in np.argwhere(record["coupled"][:, 4]):
        likeliest = pages[saccade, :, bounds[field] : bounds[field + 1]].argmax(axis=1)
        assert np.mean(likeliest == true_twins(record)[:, field]) > 0.85


def test_records_of_format_1_still_give_their_report(folder):
    """They lack the newer controls, and have a report that no list of files vouches for."""
    old = record_of(folder, "retina")
    del old["passive_photos"], old["passive_noise"], old["photos"]["brightness_hit_rate"]
    write_archive("out/retina.npz", "reproduction", old)
    old = record_of(folder, "ceiling")
    del old["all_photos"], old["difficulty"]["names"]
    write_archive("out/ceiling.npz", "reproduction", old)
    shutil.copy(folder / "ceiling-graphs.png", "out/retina-sensor.png")
    shutil.copy(folder / "ceiling-graphs.png", "out/arm-paths.png")  # of a record since deleted
    Path("out/claims.csv").write_text("source,claim,paper,ours,criterion,holds\narm,,,,,True\n")
    claims = write_claims(Path("out"))
    assert len(claims) == 27 and claims.holds.isna().sum() == 3
    assert claims.ours.str.contains("of 1 photos").sum() == 4
    assert Path("out/report.html").read_text().count("not measured") == 3
    assert [len([*Path("out").glob(f"*.{kind}")]) for kind in ("png", "pdf")] == [10, 10]


def stub(name, **record):
    return lambda: write_archive(f"out/{name}.npz", "reproduction", {"quick": False} | record)


def own(name):
    return lambda: Path("out", name).write_text("mine")


@pytest.mark.parametrize(
    ("prepare", "paper", "options", "message"),
    [
        (stub("ceiling"), "all", {"quick": True}, "holds a full run"),
        (stub("arm", evolved=True), "arm", {}, "an evolved agent"),
        (stub("arm", evolved=True), "arm", {"quick": True, "evolve": True}, "a full run"),
        (stub("retina", scenes_digest="0"), "retina", {}, "other scenes"),
        (own("retina.npz"), "ceiling", {}, "is not a saved reproduction"),
        (own("arm-agent.npz"), "arm", {"evolve": True}, "arm-agent.npz"),
        (own("claims.csv"), "arm", {}, "claims.csv"),
        (own("report.html"), "arm", {}, "report.html"),
        (own("retina-sensor.pdf"), "retina", {}, "retina-sensor.pdf"),
        (own("comparison.json"), "arm", {}, "holds a comparison"),
        (own("photo.png"), "ceiling", {"scenes": "."}, "would become scenes"),
    ],
)
def test_nothing_fuller_or_foreign_is_replaced(prepare, paper, options, message):
    def contents():
        return {path: path.read_bytes() for path in Path("out").glob("[!.]*")}

    Path("out").mkdir()
    prepare()
    before = contents()
    with pytest.raises(ValueError, match=message):
        reproduce(paper, "out", **options)
    assert contents() == before


def test_a_second_command_is_refused_in_a_folder_however_it_is_spelled(monkeypatch):
    monkeypatch.setenv("HOME", str(Path.cwd()))
    with FileLock("out/.lock"), pytest.raises(ValueError, match="another command"):
        reproduce("ceiling", "~/out")


@pytest.mark.parametrize("paper", PAPERS)
def test_a_flat_image_gives_a_report_of_failures(paper):
    scenes = write_image("flat.png", np.full((40, 40), 9, np.uint8))
    stub(paper, quick=True)()  # which another quick run may replace
    claims = reproduce(paper, "out", quick=True, scenes=scenes)
    assert (~claims.holds).sum() >= 5 and "nan" not in Path("out/claims.csv").read_text()


def test_the_survey_counts_jumps_as_a_lone_learner_does():
    pose, counts = (10, 380, 100, 0), []
    for seed in range(40):
        env, learner = gym.make_vec(CEILING, 1, task="explore"), PermutationLearner()
        learner.setup(
            env.single_observation_space, env.single_action_space, np.random.default_rng(seed)
        )
        seen, curve = env.reset(options={"pose": pose})[0], [learner.certainty()]
        while curve[-1].min() < 1:
            action = learner.explore(seen)
            before, (seen, *outcome, _) = seen, env.step(action)
            learner.observe(Transitions(before, action, seen, *outcome))
            curve.append(learner.certainty())
        counts.append((np.diff(curve, axis=0) > 0).sum(axis=0))
    found = survey("photos", np.tile(pose, (1000, 1)))
    assert found.converged.all() and (found.executions >= found.jumps).all()
    assert found.jumps.mean() == pytest.approx(np.mean(counts), rel=0.06)
