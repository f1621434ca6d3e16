"""Two ways to search genomes in 0..1. Both are asked for a population, then told its fitness."""

import warnings
from typing import Any, Protocol

import numpy as np

with warnings.catch_warnings(action="ignore"):
    import cma


class Search(Protocol):
    best: np.ndarray  # the genome to bet on so far

    def ask(self) -> np.ndarray: ...

    def tell(self, fitness: np.ndarray) -> None: ...


class MicrobialGA:
    """Harvey's microbial genetic algorithm, with a round of disjoint tournaments per generation.

    Genomes stand in a ring and meet only near neighbours. The loser takes some of the winner's
    genes, and mutates. `CTRNNLearner` describes the settings.
    """

    POPULATION = 100

    def __init__(
        self,
        genes: int,
        population: int,
        rng: np.random.Generator,
        mutation: float = 0.01,
        recombination: float = 0.5,
        deme: int = 10,
    ) -> None:
        self._rng = rng
        self._mutation, self._recombination, self._deme = mutation, recombination, deme
        self._genomes = rng.random((population, genes))
        self.best = self._genomes[0].copy()

    def ask(self) -> np.ndarray:
        return self._genomes.copy()

    def tell(self, fitness: np.ndarray) -> None:
        genomes, rng = self._genomes, self._rng
        self.best = genomes[fitness.argmax()].copy()
        first, second = self._pairs()
        first_wins = fitness[first] >= fitness[second]
        winners, losers = np.where(first_wins, first, second), np.where(first_wins, second, first)
        infected = rng.random(genomes[losers].shape) < self._recombination
        children = np.where(infected, genomes[winners], genomes[losers])
        children += rng.normal(0, self._mutation, children.shape)
        genomes[losers] = 1 - abs(1 - abs(children))  # reflected at 0 and 1

    def _pairs(self) -> np.ndarray:
        """Shuffle each deme, from a random point of the ring on, and pair off its members."""
        count = len(self._genomes)
        shuffled = np.argsort(np.arange(count) // self._deme + self._rng.random(count))
        ring = (shuffled + self._rng.integers(count)) % count
        return ring[: count - count % 2].reshape(-1, 2).T


class CMAES:
    """Hansen's CMA-ES, which starts afresh whenever it has converged."""

    POPULATION, SIGMA = 64, 0.1
    _OUTSIDE_PENALTY = 0.1  # genes are clipped, so nothing else would bring a stray one back
    _CONVERGED = 1e-6

    def __init__(self, genes: int, population: int, rng: np.random.Generator) -> None:
        self._genes, self._population, self._rng = genes, population, rng
        self._strategy: Any
        self.best = np.full(genes, 0.5)
        self._start()

    def ask(self) -> np.ndarray:
        self._asked = self._strategy.ask()
        return np.array(self._asked)

    def tell(self, fitness: np.ndarray) -> None:
        genomes = np.array(self._asked)
        outside = ((genomes - genomes.clip(0, 1)) ** 2).sum(axis=1)
        self._strategy.tell(self._asked, (self._OUTSIDE_PENALTY * outside - fitness).tolist())
        self.best = np.array(self._strategy.mean)
        if self._strategy.stds.max() < self._CONVERGED:
            self._start()

    def _start(self) -> None:
        options = {
            "popsize": self._population,
            "randn": lambda *shape: self._rng.standard_normal(shape),
            "seed": np.nan,  # leave NumPy's global generator alone
            "signals_filename": "",
            "verbose": -9,
        }
        self._strategy = cma.CMAEvolutionStrategy([0.5] * self._genes, self.SIGMA, options)
