"""The control for `position_error`: all that still readings give, with no actions."""

from functools import cached_property
from typing import Any

import numpy as np
from gymnasium import spaces

from smc_agents.core.batches import Batch
from smc_agents.core.learner import StreamLearner
from smc_agents.core.transitions import Transitions
from smc_agents.core.world import World
from smc_agents.geometry import places as stills
from smc_agents.geometry import responses
from smc_agents.geometry.learner import BLAS
from smc_agents.geometry.stream import Interface, Reservoir, short_walks
from smc_agents.geometry.texture import as_pairs

_KEPT = 32_768  # twice the readings that `GeometryLearner` keeps


class PassiveGeometryLearner(StreamLearner):
    """Places its sensels as `GeometryLearner` does, from readings alone, and acts at random.

    It is told neither the actions nor the order of the readings. It takes the same spaces.
    """

    priors = (
        "It assumes that its sensels sample a plane, with scenes that are alike in all "
        "directions. It sees still readings and no actions, and acts at random."
    )

    def check_spaces(self, observation_space: spaces.Space, action_space: spaces.Space) -> None:
        Interface(observation_space, action_space)

    def setup(
        self, observation_space: spaces.Space, action_space: spaces.Space, rng: np.random.Generator
    ) -> None:
        self.check_spaces(observation_space, action_space)
        self._readings = Reservoir(_KEPT)

    def learn_from(self, world: World) -> None:
        self.setup(world.observation_space, world.action_space, world.rng)
        for transitions in short_walks(world, self.explore, self.num_envs):
            self.observe(transitions)
        _ = self.positions  # so that the fit counts as time spent learning

    def observe(self, transitions: Transitions) -> None:
        self.require_spaces()
        interface = Interface(self.observation_space, self.action_space)
        self._readings.add([interface.read(transitions.next_observation)], self.rng)
        self.drop_caches()

    def act(self, observations: Batch) -> Batch:
        return self.explore(observations)

    @cached_property
    def positions(self) -> np.ndarray:
        """As `GeometryLearner.positions`."""
        self.require_spaces()
        places = np.zeros(Interface(self.observation_space, self.action_space).sensels, complex)
        if self._readings.seen:
            readings = self._readings.columns[0][: self._readings.seen]
            with BLAS.limit(limits=1):
                if (alive := responses.living(readings)).sum() >= responses.FEWEST_SENSELS:
                    places[alive] = _places_of(readings[:, alive])
        return as_pairs(places)

    def saved_state(self) -> dict[str, Any]:
        return super().saved_state() | {"_readings": vars(self._readings)}

    def restore(self, state: dict[str, Any]) -> None:
        super().restore(state | {"_readings": Reservoir(**state["_readings"])})


def _places_of(readings: np.ndarray) -> np.ndarray:
    """Curves and places in turn. A curve is corrected by what the other sensels read."""
    curves = responses.match_quantiles(readings)
    light = responses.to_light(curves, readings)
    layout = stills.find_layout(light)
    for _ in range(6):
        precision = stills.precision_of(layout)[0]
        errors = light @ (precision / precision.diagonal()).astype(np.float32)
        weights = 1 / (errors.var(axis=1, keepdims=True) + errors**2 / 4 + 1e-7)
        curves = responses.refine_curves(curves, light - errors, 0.7 * errors, weights)
        light = responses.to_light(curves, readings)
        layout = stills.fit_stills(
            layout, stills.scatter_of(layout.places, light, tolerance=0.6), 2
        )
    # Fine detail places neighbours best, but coarse detail says more of the stretch of the whole.
    for _ in range(4):
        places, scatter = layout.places, stills.scatter_of(layout.places, light)
        information, slope = stills.evidence_of_stills(*stills.hazy(layout, scatter))
        ways = np.array([places, places.conj(), 1j * places.conj()])
        flat = np.hstack([ways.real, ways.imag])
        step = np.linalg.lstsq(flat @ information @ flat.T, flat @ slope)[0]
        stretched = layout._replace(places=places + step[1:].clip(-0.1, 0.1) @ ways[1:])
        layout = stills.refine_texture(stretched, scatter)
    return layout.places
