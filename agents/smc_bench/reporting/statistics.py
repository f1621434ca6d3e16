"""From records to tables: a row per run, and summaries over seeds."""

import numpy as np
import pandas as pd
from scipy import stats

from smc_bench.comparison.records import Record
from smc_bench.learners.presets import REFERENCES

GROUP = ["task", "learner", "steps"]
_LEADING = [*GROUP, "seed", "score", "steps_used", "cpu_seconds", "status", "reason"]
_RESAMPLES = 5000


def results_table(records: list[Record]) -> pd.DataFrame:
    rows = [
        {name: record.get(name) for name in _LEADING}
        | record.get("measures", {})
        | record.get("structure", {})
        | {"scenes_digest": record["scenes_digest"]}
        for record in records
    ]
    types = {"score": float, "cpu_seconds": float, "steps_used": "Int64"}
    return pd.DataFrame(rows).astype(types)


def interquartile_mean(scores: np.ndarray, axis: int = 0) -> np.ndarray:
    return stats.trim_mean(scores, 0.25, axis=axis)


def interval(scores: np.ndarray) -> tuple[float, float]:
    """The 95% percentile bootstrap interval of the interquartile mean. One seed gives none."""
    if len(scores) < 2:
        return np.nan, np.nan
    result = stats.bootstrap(
        (scores,), interquartile_mean, n_resamples=_RESAMPLES, method="percentile", rng=0
    )
    return tuple(result.confidence_interval)


def score_table(results: pd.DataFrame) -> pd.DataFrame:
    """A group with a failed run gets no summary: its surviving seeds could flatter it."""
    rows = []
    for key, runs in results.groupby(GROUP, sort=False):
        row = dict(zip(GROUP, key, strict=True)) | {"seeds": len(runs), "note": ""}
        troubled = runs[runs.status != "ok"]
        if len(troubled):
            status, reason = troubled.iloc[0][["status", "reason"]]
            share = f" in {len(troubled)} of {len(runs)} seeds" if status == "failed" else ""
            row["note"] = f"{status}{share}: {reason}"
        else:
            scores = runs.score.to_numpy()
            row["iqm"] = interquartile_mean(scores)
            row["low"], row["high"] = interval(scores)
            row["cpu_seconds"] = runs.cpu_seconds.median()
        row["every_seed"] = " ".join(f"{score:.3f}" for score in runs.score.dropna())
        rows.append(row)
    columns = [*GROUP, "seeds", "iqm", "low", "high", "cpu_seconds", "every_seed", "note"]
    return pd.DataFrame(rows, columns=columns)


def structure_table(records: list[Record]) -> pd.DataFrame:
    """Means over seeds."""
    rows = [
        {name: record[name] for name in GROUP} | record["structure"]
        for record in records
        if record.get("structure")
    ]
    if not rows:
        return pd.DataFrame(columns=GROUP)
    return pd.DataFrame(rows).groupby(GROUP, sort=False).mean().reset_index()


def threshold_table(scores: pd.DataFrame, thresholds: dict[str, float | None]) -> pd.DataFrame:
    """The smallest budget tried whose interquartile mean reaches the task's threshold."""
    rows = []
    learned = scores[scores.iqm.notna() & ~scores.learner.isin(REFERENCES)]
    for (task, learner), budgets in learned.groupby(["task", "learner"], sort=False):
        if (threshold := thresholds[task]) is not None:
            enough = budgets.steps[budgets.iqm >= threshold]
            needed = f"{enough.min():,}" if len(enough) else f"not within {budgets.steps.max():,}"
            rows.append((task, learner, threshold, needed))
    return pd.DataFrame(rows, columns=["task", "learner", "threshold", "steps_to_threshold"])
