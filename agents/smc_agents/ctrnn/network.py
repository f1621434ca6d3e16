"""Continuous-time recurrent networks, a whole population at once.

Every neuron is the paper's leaky integrator, tau dy/dt = -y + sum of w * input, and fires at
sigmoid(y + bias). Hidden neurons hear the observation and each other; output neurons hear the
hidden ones, after these have taken their Euler step.
"""

import math
from typing import Any

import numpy as np
from gymnasium import spaces

from smc_agents.core.kernels import kernel

WEIGHT_RANGE = 10.0
# The paper's lower end, 0.01, is unstable at its own step of 0.05.
TIME_STEP, MAX_TIME_CONSTANT = 0.05, 4.0


def gene_count(hidden: int, observation_space: spaces.Space, action_space: spaces.Space) -> int:
    inputs, outputs = _sizes(observation_space, action_space)
    return hidden * (inputs + hidden) + outputs * hidden + 2 * (hidden + outputs)


def _sizes(observation_space: spaces.Space, action_space: spaces.Space) -> tuple[int, int]:
    if not isinstance(action_space, spaces.Box) or not action_space.is_bounded():
        raise ValueError(f"needs bounded continuous actions; got {action_space}")
    if not isinstance(observation_space, spaces.Box):
        raise ValueError(f"needs a Box to observe; got {observation_space}")
    return spaces.flatdim(observation_space), spaces.flatdim(action_space)


class Networks:
    """Decodes `genomes`, `[network, gene]` in 0..1. Arrays have the networks on their last axis."""

    def __init__(
        self, genomes: np.ndarray, hidden: int, observation_space: spaces.Space, action_space: Any
    ) -> None:
        self._inputs, outputs = _sizes(observation_space, action_space)
        self._action_shape = (-1, *action_space.shape)
        self._action_bounds = np.array([action_space.low, action_space.high], np.float32)
        self._action_bounds = self._action_bounds.reshape(2, outputs)
        genes = np.ascontiguousarray(np.clip(genomes, 0, 1).T, np.float32)
        sizes = [hidden * (self._inputs + hidden), outputs * hidden, hidden + outputs]
        into_hidden, into_outputs, biases, time_genes = np.split(genes, np.cumsum(sizes))
        # [to, from, network]; hidden neurons hear the inputs first, then each other
        self.hidden_weights = _signed(into_hidden).reshape(hidden, -1, len(genomes))
        self.output_weights = _signed(into_outputs).reshape(outputs, hidden, len(genomes))
        self.biases = _signed(biases)
        self.time_constants = TIME_STEP * (MAX_TIME_CONSTANT / TIME_STEP) ** time_genes
        self._rates = TIME_STEP / self.time_constants
        self._hidden_gains = self._rates[:hidden, None] * self.hidden_weights
        self._output_gains = self._rates[hidden:, None] * self.output_weights

    def rest(self) -> np.ndarray:
        """Activations `[neuron, network]`, hidden neurons first."""
        return np.zeros_like(self.biases)

    def step(self, activations: np.ndarray, observations: np.ndarray) -> np.ndarray:
        """Advance `activations` in place, and return each network's action for its observation."""
        shape = self.biases.shape[1], self._inputs
        inputs = np.ascontiguousarray(observations, np.float32).reshape(shape)
        gains = self._hidden_gains, self._output_gains
        actions = _step(*gains, self.biases, self._rates, self._action_bounds, activations, inputs)
        return actions.reshape(self._action_shape)


def _signed(genes: np.ndarray) -> np.ndarray:
    return (2 * genes - 1) * WEIGHT_RANGE


_TAYLOR_EXP = tuple(np.float32(1 / math.factorial(power)) for power in range(8, -1, -1))


@kernel
def _sigmoid(x: np.float32) -> np.float32:
    """Within 1e-6 of 1 / (1 + exp(-x)). Plain arithmetic compiles to SIMD, where exp does not."""
    small = min(max(x, np.float32(-16)), np.float32(16)) * np.float32(-1 / 16)
    power = _TAYLOR_EXP[0]
    for term in range(1, len(_TAYLOR_EXP)):
        power = power * small + _TAYLOR_EXP[term]
    for _ in range(4):
        power *= power
    return np.float32(1) / (np.float32(1) + power)


@kernel
def _step(
    hidden_gains: np.ndarray,
    output_gains: np.ndarray,
    biases: np.ndarray,
    rates: np.ndarray,
    action_bounds: np.ndarray,
    state: np.ndarray,
    inputs: np.ndarray,
) -> np.ndarray:
    (neurons, count), hidden, senses = state.shape, len(hidden_gains), inputs.shape[1]
    signals = np.empty((senses + neurons, count), np.float32)
    firing = signals[senses:]
    for sense in range(senses):
        for n in range(count):
            signals[sense, n] = inputs[n, sense]
    _fire(state[:hidden], biases[:hidden], firing[:hidden])
    _integrate(state[:hidden], rates[:hidden], hidden_gains, signals)
    _fire(state[:hidden], biases[:hidden], firing[:hidden])
    _integrate(state[hidden:], rates[hidden:], output_gains, firing)
    _fire(state[hidden:], biases[hidden:], firing[hidden:])
    actions = np.empty((count, neurons - hidden), np.float32)
    for output in range(neurons - hidden):
        low, high = action_bounds[0, output], action_bounds[1, output]
        for n in range(count):
            actions[n, output] = low + (high - low) * firing[hidden + output, n]
    return actions


@kernel
def _fire(state: np.ndarray, biases: np.ndarray, firing: np.ndarray) -> None:
    state, biases, firing = state.ravel(), biases.ravel(), firing.ravel()
    for index in range(len(state)):
        firing[index] = _sigmoid(state[index] + biases[index])


@kernel
def _integrate(
    state: np.ndarray, rates: np.ndarray, gains: np.ndarray, signals: np.ndarray
) -> None:
    neurons, sources, count = gains.shape
    for neuron in range(neurons):
        for n in range(count):
            state[neuron, n] -= rates[neuron, n] * state[neuron, n]
        for source in range(sources):
            for n in range(count):
                state[neuron, n] += gains[neuron, source, n] * signals[source, n]
