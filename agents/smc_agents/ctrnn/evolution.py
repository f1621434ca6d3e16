"""How a budget of steps is spent on evolving a network."""

import math
import os
from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import asdict, dataclass, field
from functools import partial
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from smc_agents.core.meter import BudgetExceededError
from smc_agents.core.world import World
from smc_agents.ctrnn.journal import Journal
from smc_agents.ctrnn.network import gene_count
from smc_agents.ctrnn.searches import CMAES, MicrobialGA, Search
from smc_agents.ctrnn.trials import Arena, Trials, draw_trials

SEARCHES: dict[str, Any] = {"cma": CMAES, "ga": MicrobialGA}

_RACE_END, _BLEND_END = 0.7, 0.9  # shares of the budget
_GENERATIONS_PER_START, _MAX_STARTS = 2500, 16
_MIN_POPULATION, _MIN_GENERATIONS = 4, 10
_GENERATIONS_PER_TEST = 25
_RECENT = 20  # generations by which racing starts are compared


@dataclass(frozen=True)
class Plan:
    """See `CTRNNLearner`."""

    hidden: int
    search: str
    population: int
    trials: int | list[dict[str, Any]]
    jitter: dict[str, float]
    warm_up: dict[str, Any]
    mean_weight: float
    final_mean_weight: float = 0.0
    ga_settings: dict[str, float] = field(default_factory=dict)

    def identity(self) -> dict[str, Any]:
        """The settings that a checkpoint must share. An optional one counts only once it is set."""
        optional = ("final_mean_weight", "ga_settings")
        return {key: value for key, value in asdict(self).items() if value or key not in optional}


class Evolution:
    """Starts race through the warm-up, and the worse half drops out after each round.

    The winner goes on without training aids, and at last on the final fitness. All along,
    its best genome is tested on fixed trials; `crown` is called with each new best there.
    """

    def __init__(
        self,
        plan: Plan,
        world: World,
        checkpoint: str | os.PathLike[str] | None,
        crown: Callable[[np.ndarray], None],
    ) -> None:
        self._plan, self._world, self._checkpoint = plan, world, checkpoint
        self._arena = Arena(world, plan.hidden)
        self._rng = world.rng
        self._genes = gene_count(plan.hidden, world.observation_space, world.action_space)
        # Jittered copies keep a genome from winning by luck on the exact trials.
        jitters = [{}, plan.jitter, plan.jitter] if plan.jitter else [{}]
        self._tests = [draw_trials(plan.trials, jitter, self._rng) for jitter in jitters]
        self._crown, self._record = crown, -math.inf
        crown(np.full(self._genes, 0.5))
        self.history: list[tuple[int, float]] = []

    def run(self) -> None:
        world = self._world
        # Small matrices gain nothing from threads, and one thread gives one result.
        with closing(self._arena), threadpool_limits(1), suppress(BudgetExceededError):
            budget = world.steps_left
            probe = self._arena.returns(self._rng.random((1, self._genes)), self._tests[0], {})
            self._genome_cost = budget - world.steps_left
            run = [self._plan.identity(), budget, world.seed, probe.round(9).tolist()]
            self._journal = Journal(self._checkpoint, world, run)
            try:
                self._search(world.steps_left)
            finally:
                self._journal.write()

    def _search(self, budget: int) -> None:
        plan, evaluations = self._plan, budget // self._genome_cost
        self._population = min(
            plan.population, max(evaluations // _MIN_GENERATIONS, _MIN_POPULATION)
        )
        count = 1
        if plan.search == "cma":
            generations = evaluations // self._population
            count = min(max(generations // _GENERATIONS_PER_START, 1), _MAX_STARTS)
        build = partial(SEARCHES[plan.search], **plan.ga_settings)
        starts = [build(self._genes, self._population, rng) for rng in self._rng.spawn(count)]

        def steps_left_at(share: float) -> float:
            return budget * (1 - share)

        rounds = math.ceil(math.log2(count)) + 1
        for done in range(rounds):
            scores = []
            for place, start in enumerate(starts, 1):
                share = _RACE_END * (done + place / len(starts)) / rounds
                scores.append(
                    self._advance(start, steps_left_at(share), plan.warm_up, plan.mean_weight)
                )
            ranking = np.argsort(scores)[::-1]
            starts = [starts[index] for index in ranking[: math.ceil(len(starts) / 2)]]
        self._advance(starts[0], steps_left_at(_BLEND_END), {}, plan.mean_weight)
        last_round = (self._population + len(self._tests)) * self._genome_cost
        self._advance(starts[0], last_round, {}, plan.final_mean_weight)
        self._test(starts[0].best)

    def _advance(
        self, search: Search, steps_left: float, aids: dict[str, Any], mean_weight: float
    ) -> float:
        """Run generations until only `steps_left` remain. Returns their recent median fitness."""
        medians: list[float] = []
        while self._world.steps_left >= steps_left:
            trials = draw_trials(self._plan.trials, self._plan.jitter, self._rng)
            fitness = self._fitness(search.ask(), trials, aids, mean_weight)
            search.tell(fitness)
            medians.append(float(np.median(fitness)))
            if len(medians) % _GENERATIONS_PER_TEST == 1:
                self._test(search.best)
        return float(np.mean(medians[-_RECENT:])) if medians else -math.inf

    def _test(self, genome: np.ndarray) -> None:
        weight = self._plan.final_mean_weight
        results = [self._fitness(genome[None], test, {}, weight)[0] for test in self._tests]
        fitness = float(_blend(np.array(results), weight))
        self.history.append((self._world.steps_used, fitness))
        if fitness >= self._record:
            self._record = fitness
            self._crown(genome.clip(0, 1))

    def _fitness(
        self, genomes: np.ndarray, trials: Trials, aids: dict[str, Any], mean_weight: float
    ) -> np.ndarray:
        def evaluate() -> np.ndarray:
            return _blend(self._arena.returns(genomes, trials, aids), mean_weight)

        while np.isnan(fitness := self._journal.fitness(genomes, evaluate)).all():
            self._record = -math.inf  # the env has changed, so what was best may be so no more
        return fitness


def _blend(returns: np.ndarray, mean_weight: float) -> np.ndarray:
    return mean_weight * returns.mean(axis=0) + (1 - mean_weight) * returns.min(axis=0)
