"""Tells, from what the body fails to predict, that it has changed, and which part of it."""

from typing import NamedTuple

import numpy as np

from smc_agents.geometry.body import Body, Sample
from smc_agents.geometry.responses import kinship
from smc_agents.geometry.texture import nearest

_RARE = 0.05  # the share of transitions that count as surprising while nothing changes
_ALLOWED, _MOST_PER_BLOCK, _ALARM = 0.12, 0.2, 0.25  # so one odd block never sounds the alarm


class Watch(NamedTuple):
    """What was usual when the body was fitted, and the suspicion since: a cumulative sum."""

    alive: np.ndarray
    surprise: float
    roughness: float
    suspicion: float = 0.0

    @property
    def is_alarmed(self) -> bool:
        return self.suspicion > _ALARM

    def after(self, body: Body, block: Sample) -> "Watch":
        """The watch after the next transitions."""
        kin = kinship(block.after)
        is_telling = np.quantile(kin[self.alive], 0.9) > 0.97  # in a dull place, all look dead
        is_hurt = is_telling and np.where(self.alive, kin < 0.45, kin > 0.9).any()
        excess = np.mean(surprises(body, block) > self.surprise) - _ALLOWED
        if is_hurt or (is_telling and not self.trusts_senses(body, block)):
            excess = _MOST_PER_BLOCK
        return self._replace(suspicion=max(self.suspicion + float(min(excess, _MOST_PER_BLOCK)), 0))

    def trusts_senses(self, body: Body, sample: Sample) -> bool:
        """Whether the curves and places still hold: neighbours read as much alike as they did."""
        return roughness(body, sample) < (1 + self.roughness) / 2


def start_watch(body: Body, sample: Sample, alive: np.ndarray) -> Watch:
    usual = float(np.quantile(surprises(body, sample), 1 - _RARE))
    return Watch(alive, usual, roughness(body, sample))


def surprises(body: Body, sample: Sample) -> np.ndarray:
    """`[row]`: the errors of the forecast, against those of a guess from a sensel's neighbours."""
    misfit, light = body.misfit(sample), body.light(sample.after)
    weights = 1 / (misfit.forecast.doubt * body.noises(light))
    errors, guesses = ((weights * e**2).sum(axis=1) for e in (misfit.errors, _detail(body, light)))
    return errors / (guesses + weights.sum(axis=1) * body.noise + 1e-9)


def roughness(body: Body, sample: Sample) -> float:
    """The share of a reading's variance that neighbours miss: over 1 if the places are wrong."""
    light = body.light(sample.after)
    return float(np.mean(_detail(body, light) ** 2) / (light.var(axis=1).mean() + 1e-12))


def _detail(body: Body, light: np.ndarray) -> np.ndarray:
    neighbours = nearest(body.layout.places, body.layout.places, 5)[1][:, 1:]
    return light - light[:, neighbours].mean(axis=2)
