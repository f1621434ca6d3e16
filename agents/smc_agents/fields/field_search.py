"""Searching for a goal by likelihood, from the statistics of coupled fields."""

from typing import NamedTuple

import numpy as np

from smc_agents.fields.gaussians import PatchModel, log_mixture
from smc_agents.fields.moments import Statistics

_TWIN_DEVIATIONS = 4
_ROUNDING = 0.01  # float32 errs far less, as a share of the root of a log-likelihood


class Memory(NamedTuple):
    """What a search carries from step to step, a row per lane."""

    readings: np.ndarray  # each averaged over all the looks at its spot
    looks: np.ndarray
    actions: np.ndarray


class Saccade:
    """How well one action would bring a goal from the field `source` into the field `target`."""

    def __init__(self, statistics: Statistics, source: slice, target: slice, floor: float) -> None:
        self._source = source
        self._mean = np.append(statistics.means[0, source], statistics.means[1, target])[:, None]
        first, second = statistics.within(0, source), statistics.within(1, target)
        across = statistics.across(source, target)
        joint = np.block([[first, across], [across.T, second]])
        # Where two sensels read one spot, their difference is noise alone.
        noise = float(np.median(statistics.differences(source, target).min(axis=1))) / 2
        # With fewer samples than sensels, some directions only seem never to vary.
        unseen = max(1 - statistics.samples / len(joint), 0) ** 2
        noise = max(noise, floor, 1e-3 * unseen * joint.diagonal().mean())
        self.models = [PatchModel(covariance, noise) for covariance in (joint, first, second)]

    def exponents(self, readings: np.ndarray, goals: np.ndarray, dtype: type) -> list[np.ndarray]:
        """Of what is seen and wanted together, and of each alone. Inputs are `[sensel, row]`."""
        now = readings[self._source]
        deviations: np.ndarray = np.empty((len(self._mean), goals.shape[1]), dtype)
        seen, wanted = deviations[: len(now)], deviations[len(now) :]
        np.subtract(now, self._mean[: len(now)], out=seen)
        np.subtract(goals, self._mean[len(now) :], out=wanted)
        parts = zip(self.models, (deviations, seen, wanted), strict=True)
        return [model.exponents(part) for model, part in parts]


class Search:
    """Picks the saccade after which a goal is likeliest."""

    def __init__(self, saccades: list[Saccade]) -> None:
        self._saccades = saccades
        self._log_scales = np.array([[m.log_scales for m in s.models] for s in saccades])[..., None]

    def best(self, readings: np.ndarray, goals: np.ndarray) -> np.ndarray:
        """Single precision is twice as fast, and settles all but the close calls."""
        with np.errstate(over="ignore", invalid="ignore"):
            evidence = self._evidence(readings, goals, np.float32)
            top = evidence.max(axis=0)
            beaten = evidence < top - _ROUNDING * np.sqrt(abs(top) + 100)
        actions, close = evidence.argmax(axis=0), beaten.sum(axis=0) < len(evidence) - 1
        if np.count_nonzero(close):
            actions[close] = self._evidence(readings[close], goals[close], np.float64).argmax(
                axis=0
            )
        return actions

    def _evidence(self, readings: np.ndarray, goals: np.ndarray, dtype: type) -> np.ndarray:
        """`[action, row]`."""
        readings, goals = readings.T.copy(), goals.T.copy()
        exponents = np.array([each.exponents(readings, goals, dtype) for each in self._saccades])
        both, seen, wanted = log_mixture(exponents + self._log_scales.astype(dtype)).swapaxes(0, 1)
        # The goal's own likelihood is the same for all actions, but for each model's errors.
        return both - (seen + wanted)


class Averager:
    """Averages out noise, wherever a sensel sees a spot that its twin saw a step ago."""

    def __init__(
        self, statistics: list[Statistics], fields: list[slice], coupled: np.ndarray
    ) -> None:
        shape = len(statistics), fields[-1].stop
        twins, spreads = np.full(shape, -1), np.full(shape, np.inf)
        for action, source, target in np.argwhere(coupled):
            differences = statistics[action].differences(fields[source], fields[target])
            nearest = differences.argmin(axis=0)
            mutual = np.flatnonzero(differences.argmin(axis=1)[nearest] == np.arange(len(nearest)))
            cells = action, fields[target].start + mutual
            twins[cells] = fields[source].start + nearest[mutual]
            spreads[cells] = differences[nearest[mutual], mutual]
        noise = max(np.quantile(spreads[twins >= 0], 0.25), 0) if coupled.any() else 0
        # Fields of different resolution also have sensels that are merely neighbours.
        self._twins = np.where(spreads <= 1.5 * noise, twins, -1)
        self._tolerance = _TWIN_DEVIATIONS * noise**0.5

    def update(
        self, readings: np.ndarray, memory: Memory | None, starts: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The averaged readings, and the number of looks behind each."""
        if memory is None:
            return readings, np.ones_like(readings)
        twins = self._twins[memory.actions]
        earlier, looks = (np.take_along_axis(each, twins, axis=1) for each in memory[:2])
        # A reading far from its twin's means that another action ran.
        counts = (twins >= 0) & ~starts[:, None] & (abs(earlier - readings) <= self._tolerance)
        looks = looks * counts + 1
        return np.where(counts, earlier + (readings - earlier) / looks, readings), looks
