"""A comparison's report, from made-up records whose right summaries are known."""

import csv
import re
import shutil
import subprocess
import uuid
from itertools import combinations, pairwise
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.colors import to_rgb
from scipy import stats

from smc_bench import write_report
from smc_bench.comparison.records import read_index, write_index, write_record
from smc_bench.reporting.charts import Panel, Series, chart, learner_style
from smc_bench.reporting.differences import differences
from smc_bench.reporting.groups import grouped, run_of
from smc_bench.reporting.plots import styles_of, task_figures
from smc_bench.reporting.report import require_report_room, summary_text
from support import ROOT

AWKWARD = ["<b>x", "=1+1", r"$\oops_{#}$", "a\0b\x1b[31m\ud800\r", "_β 学\n[x]%", "x\u202ey" * 40]


def runs(learner, scores, **fields):
    common = {"task": "t", "learner": learner, "steps": 100, "status": "ok", "metric": "hit rate"}
    common |= dict.fromkeys(["threshold", "scenes_digest", "animation", "curve_error"])
    common |= dict.fromkeys(["about", "priors", "env"], "")
    common |= dict.fromkeys(["changes", "curve", "shocks"], ())
    for name in "task_settings env_keywords learner_arguments versions structure".split():
        common[name] = {}
    common |= {"reference": False, "learner_settings": {}, "steps_used": 100, "cpu_seconds": 0.5}
    return [
        common | {"seed": seed, "measures": {"score": score}} | fields
        for seed, score in enumerate(scores)
    ]


def trouble(record, status, **details):
    outcome = "measures structure steps_used cpu_seconds learner_settings animation curve shocks"
    kept = {key: value for key, value in record.items() if key not in outcome.split()}
    return kept | {"status": status} | details


def report(*records):
    listed = {uuid.uuid4().hex: record for each in records for record in each}
    for run_id, record in listed.items():
        write_record(Path("out"), run_id, record)
    write_index(Path("out"), [*listed])
    return write_report("out")


def figures(*records):
    groups = grouped([run_of(record) for each in records for record in each])
    return {(k, column): f for k, column, _, f in task_figures(groups, styles_of(groups))}


def text(name):
    return Path("out", name).read_text(encoding="utf-8")


def table(name):
    return pd.read_csv(f"out/{name}.csv")


def test_scores_have_the_mean_its_interval_and_every_seed():
    scores = [0.0, 0.5, 0.6, 0.7, 0.75]
    results = report(
        runs("a", scores, threshold=0.55),
        runs("a", [0.55] * 5, threshold=0.55, steps=1000),
        runs("b", scores, threshold=0.55),
    )
    row = table("scores").iloc[0]
    expected = stats.ttest_1samp(scores, 0).confidence_interval()
    assert [row["mean"], row.iqm, row.low, row.high] == pytest.approx([0.51, 0.6, *expected])
    assert row.every_seed == "0.000 0.500 0.600 0.700 0.750"
    assert table("thresholds").steps_to_threshold.tolist() == ["1,000", "not within 100"]
    assert summary_text(results).splitlines()[1].split()[:5] == ["t", "a", "100", "5", "0.510"]
    assert Path("out/figures/scores-t.pdf").read_bytes().startswith(b"%PDF")


def test_a_failed_seed_leaves_no_summary_but_its_cause():
    good, bad = runs("a", [0.9, 0.9], structure={"graph_right": 1})
    bad = trouble(bad, "failed", reason="KeyError: 7", traceback='File "mine.py", line 12')
    unable = trouble(runs("dqn", [0])[0], "unsupported", reason="no Box", priors="Secret.")
    results = report([good, bad, unable], runs("b", [0.1, 0.2], priors="Knows all.", about="Do."))
    assert table("scores")["mean"].isna().tolist() == [True, True, False]
    assert table("structure").empty and table("differences").empty
    assert "a & 100 & failed" in text("table.tex") and "dqn" not in text("table.tex")
    assert "failed in 1 of 2 seeds: KeyError: 7" in summary_text(results)
    page = text("report.html")
    assert "mine.py&#34;, line 12" in page and "dqn is unsupported: no Box" in page
    assert "Knows all." in page and "Secret." not in page and "ctrnn" not in page


def test_the_best_is_bold_with_those_that_cannot_be_told_from_it():
    luck = np.array([0, 0.3, 0.1, 0.2, 0.4])  # hides the differences from an unpaired test
    best, near = luck + np.array([[0.5, 0.51, 0.5, 0.52, 0.5], [0.52, 0.48, 0.5, 0.47, 0.51]])
    report(
        runs("oracle", [1.0] * 5, reference=True),
        runs("worse", (luck + 0.45).tolist()),
        runs("worse", [0.99] * 5, steps=10),
        runs("best", best.tolist())[::-1],
        runs("near", near.tolist()),
    )
    assert re.findall(r"(\w+) & 100 & \\textbf", text("table.tex")) == ["best", "near"]
    assert text("report.html").index("<b>0.706 ± 0.19") < text("report.html").index("Contents")
    tests = table("differences").set_index(["learner", "other"])
    expected, row = stats.ttest_rel(best, near), tests.loc["best", "near"]
    assert [row.difference, row.low, row.high, row.p] == pytest.approx(
        [0.01, *expected.confidence_interval(), expected.pvalue]
    )
    assert len(tests) == 6 and tests.p_holm.min() == pytest.approx(6 * tests.p.min())


@pytest.mark.parametrize("seeds", [3, 5, 10])
def test_equal_learners_are_seldom_told_apart_however_many(seeds):
    rng, raw, corrected = np.random.default_rng(seeds), [], []
    template = [run_of(record) for name in "abcd" for record in runs(name, [0] * seeds)]
    for scores in rng.normal(size=(600, len(template))).tolist():
        drawn = [run | {"score": score} for run, score in zip(template, scores, strict=True)]
        tests = differences(grouped(drawn))
        raw.append(any(test.p < 0.05 for test in tests))
        corrected.append(any(test.p_holm < 0.05 for test in tests))
    assert np.mean(corrected) <= 0.06 < 0.15 < np.mean(raw)


def test_a_references_seeds_are_one_group_whatever_their_budgets():
    first, second = runs("random", [0.1, 0.3], reference=True)
    report([first, second | {"steps": 5}])
    assert table("scores")[["seeds", "mean"]].to_numpy().tolist() == [[2, 0.2]]


@pytest.mark.parametrize(
    ("records", "shown"),
    [
        ([trouble(runs("a", [0])[0], "unsupported", reason="no")], "a is unsupported"),
        ([trouble(runs("a", [0])[0], "failed", reason="killed")], "no traceback"),
        (runs("a", [0.5, float("nan")]), "1 of 2 seeds: no finite score"),
        (runs("a", [-1234.5]) + runs("b", [-9], cpu_seconds=0), "<b>-1,234</b>"),
    ],
)
def test_a_report_needs_little(records, shown):
    assert summary_text(report(records)).startswith("task") and shown in text("report.html")


def test_swept_values_are_columns_and_never_share_a_group():
    values = [None, "none", 1, "1", 1.5, [6, 9], True]
    swept = [
        runs("a", [index / 10] * 2, env_keywords={"goggles": value}, threshold=0.1)
        for index, value in enumerate(values)
    ]
    wide = runs("a", [0.8] * 2, learner_arguments={"width": 64}, threshold=0.1)
    results = report(*swept, runs("a", [0.9] * 2, threshold=0.1), wide)
    shown = ["none", "'none'", "1", "'1'", "1.5", "[6, 9]", "True", "unset", "unset"]
    assert table("results")["env.goggles"].fillna("unset")[::2].tolist() == shown
    assert results["learner.width"].dropna().tolist() == [64, 64] and ",64," in text("results.csv")
    for name in ("scores", "thresholds"):
        assert table(name)["env.goggles"].fillna("unset").tolist() == shown
    assert len(table("differences")) == 1 and len(summary_text(results).splitlines()) == 10


def test_the_swept_value_is_on_the_x_axis():
    sweep = [
        runs("a", [u + w / 100] * 2, env_keywords={"unequal": u}, learner_arguments={"width": w})
        for u in (1, 0, 0.25)
        for w in (8, 32)
    ]
    drawn = figures(*sweep)
    assert [*drawn] == [("sweep", "env.unequal"), ("sweep", "learner.width")]
    [axes] = drawn["sweep", "env.unequal"].axes
    means = [line.get_xydata() for line in axes.lines if line.get_marker() in ("o", "s")]
    assert axes.get_xlabel() == "unequal (after 100 steps)"
    assert np.allclose(means, [[(u, u + w) for u in (0, 0.25, 1)] for w in (0.08, 0.32)])
    assert [axes.get_xlabel()[:5] for axes in drawn["sweep", "learner.width"].axes] == ["width"] * 3


def test_a_life_gets_its_curves_its_parts_and_its_measures():
    life = runs(
        "a",
        [0.5] * 3,
        steps=30,
        env_keywords={"dead": 0.1},
        curve=[{"at": at, "score": at / 100} for at in (10, 20, 30)],
        shocks=[{"at": 10, "score": 0.01}, {"at": 20, "score": 0.02}],
        changes=[{"at": at, "keywords": {"goggles": g}} for at, g in [(10, "on"), (20, None)]],
    )
    for record, steps in zip(life, [4, None, 2], strict=True):
        record["measures"] |= {"recovery": steps, "shock": 0.01, "seed": 7}
    results = report(life, runs("b", [0.1], curve_error="predict raised KeyError"))
    curves, measures = table("curves"), table("measures").set_index("measure")
    assert [*curves] == ["task", "learner", "steps", "seed", "at", "score", "env.dead"]
    assert curves.score.tolist() == [0.1, 0.2, 0.3] * 3 and results.seed.tolist() == [0, 1, 2, 0]
    recovery = measures.loc["recovery"]
    assert [recovery["median"], recovery.never, recovery.every_seed] == [4, 1, "4 never 2"]
    assert np.isnan(recovery["mean"]) and measures["mean"]["shock"] == pytest.approx(0.01)
    assert "never in 1 of 3 seeds" in text("report.html")
    assert all("predict raised KeyError" in t for t in [text("report.html"), summary_text(results)])
    [axes] = figures(life)["curves", ""].axes
    [mean] = [line for line in axes.lines if line.get_markevery()]
    assert np.allclose(mean.get_xydata().T, [[10, 10, 20, 20, 30], [0.1, 0.01, 0.2, 0.02, 0.3]])
    assert [label.get_text() for label in axes.texts] == ["goggles=on", "goggles=None"]


def awkward_report():
    records = []
    for name in AWKWARD:
        words = {"task": "../<i>$" + AWKWARD[3], "about": name, "priors": name, "metric": name}
        words |= {"env_keywords": {"k\0_": name}, "structure": {name: 1}, "threshold": 0.5}
        good, bad = runs(name, [0.5, 0.6], **words)
        records += [good, trouble(bad | {"steps": 5}, "failed", reason=name, traceback=name)]
    return report(records)


def test_users_words_stay_text_in_every_format():
    outputs = [summary_text(awkward_report())]
    outputs += [text(path.name) for path in Path("out").iterdir() if path.is_file()]
    assert all(output.replace("\n", "").isprintable() for output in outputs)
    page = text("report.html")
    assert "&lt;b&gt;x" in page and "<b>x" not in page and "<i>$" not in page
    assert r"a\x00b\x1b[31m\ud800\r" in page
    assert r"\$\textbackslash{}oops\_\{\#\}\$" in text("scores.tex")
    for name in ("results", "scores"):
        with Path(f"out/{name}.csv").open(encoding="utf-8") as file:
            assert [row["learner"] for row in csv.DictReader(file)][:4:2] == ["<b>x", "'=1+1"]
    assert [path.name for path in Path().iterdir()] == ["out"]


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs LaTeX")
def test_the_tables_compile_with_no_package():
    awkward_report()
    inputs = "".join(rf"\input{{{path}}}\par" for path in Path("out").glob("*.tex"))
    Path("paper.tex").write_text(
        rf"\documentclass{{article}}\begin{{document}}{inputs}\end{{document}}"
    )
    run = subprocess.run(["pdflatex", "-halt-on-error", "paper"], capture_output=True, input=b"")
    assert inputs.count("input") == 6 and run.returncode == 0, run.stdout


@pytest.mark.parametrize(
    ("places", "is_log"),
    [
        ([1000, 1100, 1200, 123_456_789], True),
        ([0.0123456789, 0.0134567891], True),
        ([0, 1e-6, 2e-6, 0.123456, 1], False),
        ([f"/a/long/path/to/the/scenes/{n}" for n in range(40)], False),
        (["none", "mirrored", 3], False),
        ([1, 2**70], True),
        ([-2000, -1, 1234567, 1234568], False),
    ],
)
def test_tick_labels_never_overprint(places, is_log):
    series = Series("a", learner_style(0, 0), places, [[0.1, 0.2]] * len(places))
    figure = chart([Panel("t", "x", "y", [series], is_log=is_log)])
    FigureCanvasAgg(figure).draw()
    labels = figure.axes[0].get_xticklabels(which="both")
    assert len({label.get_text() for label in labels}) == len(labels) >= 2
    for label in labels:  # slanted ones are parallel, and need only their height between them
        label.set_rotation(90 * bool(label.get_rotation()))
    assert not any(
        a.get_window_extent().overlaps(b.get_window_extent()) for a, b in pairwise(labels)
    )


@pytest.mark.parametrize("is_life", [False, True])
def test_a_tie_hides_no_learner(is_life):
    places = [*range(1, 31)] if is_life else [1, 10]
    series = [Series(str(n), learner_style(n, n), places, [[1]] * len(places)) for n in range(6)]
    figure = chart([Panel("t", "x", "y", series, is_life)])
    figure.legends.clear()
    (canvas := FigureCanvasAgg(figure)).draw()
    pixels = np.asarray(canvas.buffer_rgba())[..., :3] / 255
    colours = [to_rgb(each.style.colour) for each in series]
    assert all(a != b for a, b in combinations(colours, 2))
    assert all(np.isclose(pixels, colour).all(axis=2).sum() > 30 for colour in colours)


def test_a_report_replaces_and_removes_only_its_own_files():
    report(runs("a", [0.1], curve=[{"at": 100, "score": 0.1}]))
    Path("out/figures/mine.pdf").write_text("mine")
    report(runs("a", [0.1], task="u"))
    assert {path.name for path in Path("out/figures").iterdir()} == {"mine.pdf", "scores-u.pdf"}
    assert not Path("out/curves.csv").exists()
    Path("out/scores.csv").unlink()
    require_report_room(Path("out"))
    Path("out/table.tex").write_text(edited := text("table.tex") + "% by hand")
    for attempt in (require_report_room, write_report):
        with pytest.raises(ValueError, match=r"table\.tex"):
            attempt(Path("out"))
    assert text("table.tex") == edited and not Path("out/scores.csv").exists()


def test_an_interrupted_report_disowns_no_file(monkeypatch):
    report(runs("a", [0.1]))
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):

        def replace(draft, path, original=Path.replace):
            if path.name == "scores.csv":
                raise KeyboardInterrupt
            return original(draft, path)

        patch.setattr(Path, "replace", replace)
        report(runs("a", [0.2]))
    assert write_report("out").score.tolist() == table("scores")["mean"].tolist() == [0.2]


def test_a_format_1_folder_gets_a_new_report_but_keeps_the_users_files(monkeypatch):
    shutil.copytree(ROOT / "tests/fixtures/format-1/comparison", "out")
    Path("out/results.csv").write_text("task,learner,steps,seed,score\n")  # as release 0.1.0 did
    for name in ("scores.csv", "differences.csv"):
        Path("out", name).write_text("mine")
    with pytest.raises(ValueError, match=r"since: differences\.csv, scores\.csv\."):
        write_report("out")
    for name in ("scores.csv", "differences.csv"):
        Path("out", name).unlink()
    monkeypatch.setenv("HOME", str(Path.cwd()))
    [score] = [r["measures"]["score"] for r in read_index(Path("out")).values() if "measures" in r]
    assert write_report("~/out").score.max() == score == pytest.approx(table("results").score.max())
