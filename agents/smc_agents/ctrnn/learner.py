"""The agent of Buhrmann and Di Paolo (2014): an evolved continuous-time recurrent network."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from functools import cached_property
from typing import Any

import numpy as np
from gymnasium import spaces

from smc_agents.core.arguments import real_number, whole_number
from smc_agents.core.batches import Batch
from smc_agents.core.learner import Agent
from smc_agents.core.world import World
from smc_agents.ctrnn.evolution import SEARCHES, Evolution, Plan
from smc_agents.ctrnn.network import Networks, gene_count


class CTRNNLearner(Agent):
    """For `Box` observations and actions. A genome's fitness is its worst return over the trials.

    - `search`: `"cma"` for CMA-ES with racing starts, or `"ga"` for the paper's microbial GA.
    - `trials`: how many random episodes, or a list of reset options for an env that takes a
      value per lane. `jitter` moves those options by up to so much, anew in each generation.
    - `warm_up`: reset options for the first 70% of the budget, such as a shaped reward.
    - `mean_weight`: the mean return's share in the fitness, until the last 10% of the budget.
    - `final_mean_weight`: its share from then on, and in the choice of the champion.
    - `checkpoint`: a file from which the same run resumes.
    - `mutation`, `recombination`, `deme`: for the GA only. A mutation's standard deviation, for
      genes in 0..1 (0.01); the share of genes that a loser takes from the winner (0.5); and how
      many neighbours a genome may meet, itself included (10).

    After `learn`, `history` holds `(steps used, fitness)` of each genome that was tested.
    `predict`'s state is the neurons' activations, `[lane, neuron]`, hidden neurons first.
    While `learn` runs, `predict` uses the champion so far.
    """

    priors = (
        "Evolves a small recurrent network on the return of whole episodes, which it may replay "
        "from the same start; on the arm it also picks its training surfaces, and CMA-ES warms "
        "up on the shaped reward."
    )

    def __init__(
        self,
        hidden: int = 8,
        search: str = "cma",
        population: int | None = None,
        trials: int | Sequence[Mapping[str, Any]] = 10,
        jitter: Mapping[str, float] | None = None,
        warm_up: Mapping[str, Any] | None = None,
        mean_weight: float = 0.0,
        checkpoint: str | os.PathLike[str] | None = None,
        *,
        final_mean_weight: float = 0.0,
        mutation: float | None = None,
        recombination: float | None = None,
        deme: int | None = None,
    ) -> None:
        if search not in SEARCHES:
            raise ValueError(f"search must be one of {list(SEARCHES)}; got {search!r}")
        given = {"mutation": mutation, "recombination": recombination, "deme": deme}
        ga_settings = {
            name: whole_number(name, value, 2) if name == "deme" else real_number(name, value, 0, 1)
            for name, value in given.items()
            if value is not None
        }
        if ga_settings and search != "ga":
            raise ValueError(f"only search='ga' takes {', '.join(ga_settings)}")
        listed = [dict(trial) for trial in trials] if isinstance(trials, Sequence) else []
        names = set(listed[0]) if listed else set()
        if any(set(trial) != names for trial in listed) or not set(jitter or {}) <= names:
            raise ValueError("trials must all set the same reset options, and jitter only those")
        population = SEARCHES[search].POPULATION if population is None else population
        plan = Plan(
            whole_number("hidden", hidden, 1),
            search,
            whole_number("population", population, 4),
            listed or whole_number("trials", trials, 1),
            dict(jitter or {}),
            dict(warm_up or {}),
            real_number("mean_weight", mean_weight, 0, 1),
            real_number("final_mean_weight", final_mean_weight, 0, 1),
            ga_settings,
        )
        self.settings = asdict(plan)
        self.checkpoint = checkpoint

    @property
    def hidden(self) -> int:
        return self.settings["hidden"]

    @property
    def network(self) -> Networks:
        """The evolved network's weights, biases and time constants."""
        return self._copies(1)

    def check_spaces(self, observation_space: spaces.Space, action_space: spaces.Space) -> None:
        gene_count(self.hidden, observation_space, action_space)

    def learn_from(self, world: World) -> None:
        evolution = Evolution(Plan(**self.settings), world, self.checkpoint, self._adopt)
        evolution.run()
        self.history = np.reshape(evolution.history, (-1, 2))

    def respond(
        self, observations: Batch, state: Any, starts: np.ndarray, deterministic: bool
    ) -> tuple[np.ndarray, np.ndarray]:
        networks = self._copies(len(observations))
        activations = networks.rest()
        if state is not None:
            np.copyto(activations, np.transpose(state), where=~starts)
        return networks.step(activations, observations), activations.T

    def saved_state(self) -> dict[str, Any]:
        return super().saved_state() | {"checkpoint": None}

    def _adopt(self, genome: np.ndarray) -> None:
        self.drop_caches()
        self.genome = genome

    def _copies(self, count: int) -> Networks:
        if count not in self._decoded:
            self.require_spaces()
            genomes, kinds = (
                np.tile(self.genome, (count, 1)),
                (self.observation_space, self.action_space),
            )
            self._decoded[count] = Networks(genomes, self.hidden, *kinds)
        return self._decoded[count]

    @cached_property
    def _decoded(self) -> dict[int, Networks]:
        return {}
