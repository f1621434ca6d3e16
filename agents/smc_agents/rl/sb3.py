"""Any Stable-Baselines3 or sb3-contrib algorithm, as a `Learner`."""

import inspect
import warnings
from collections.abc import Mapping, Sequence
from contextlib import closing, suppress
from functools import cached_property
from typing import Any

import numpy as np
from gymnasium import spaces
from gymnasium.vector import AutoresetMode

from smc_agents.core.arguments import whole_number
from smc_agents.core.batches import Batch
from smc_agents.core.extras import require_extra
from smc_agents.core.isolation import isolated
from smc_agents.core.learner import Agent
from smc_agents.core.meter import BudgetExceededError
from smc_agents.core.world import World

with require_extra("rl"):
    import torch
    from stable_baselines3.common.base_class import BaseAlgorithm
    from stable_baselines3.common.logger import Logger
    from stable_baselines3.common.off_policy_algorithm import OffPolicyAlgorithm

    from smc_agents.rl.bridge import Bridge
    from smc_agents.rl.inputs import Inputs
    from smc_agents.rl.names import from_names, to_names


class SB3Learner(Agent):
    """`kwargs` go to `algorithm`, and the trained algorithm is `model`.

    Rollouts and replay buffers shrink to fit the budget. The other keywords are off by default:

    - `standardise` gives each observation zero mean and unit contrast.
    - `history` adds past observations and actions: so many recent steps, or those so far back.
    - `action_rate` makes the policy's continuous output, times this, a change to the last action.
    - `bonus` weighs the values of a vector observation into the training reward, which
      `reward_scale` then multiplies.
    - `aids` are the env's training aids.
    """

    def __init__(
        self,
        algorithm: type[BaseAlgorithm],
        *,
        policy: Any = None,
        num_envs: int = 1,
        standardise: bool = False,
        history: int | Sequence[int] = 0,
        action_rate: float | None = None,
        bonus: Sequence[float] = (),
        reward_scale: float = 1.0,
        aids: Mapping[str, Any] | None = None,
        **kwargs: Any,
    ) -> None:
        if not (isinstance(algorithm, type) and issubclass(algorithm, BaseAlgorithm)):
            raise ValueError(f"algorithm must be a class such as PPO; got {algorithm!r}")
        parameters = inspect.signature(algorithm).parameters
        if (unknown := kwargs.keys() - parameters.keys()) and "kwargs" not in parameters:
            accepted = ", ".join(list(parameters)[2:])
            raise ValueError(f"{algorithm.__name__} has no {min(unknown)!r}; accepted: {accepted}")
        self.algorithm, self.policy, self.kwargs = algorithm, policy, kwargs
        self.num_envs = whole_number("num_envs", num_envs, 1)
        self.standardise, self.aids = standardise, dict(aids or {})
        self.action_rate, self.bonus, self.reward_scale = action_rate, list(bonus), reward_scale
        if not isinstance(history, Sequence):
            history = range(1, whole_number("history", history, 0) + 1)
        self.history = list(history)

    def learn_from(self, world: World) -> None:
        budget = world.steps_left
        lanes = max(min(self.num_envs, budget // 2), 1)
        envs = world.make_vec(lanes, AutoresetMode.DISABLED, **self.aids)
        settings = self._fitted_settings(budget, lanes)
        with closing(envs), isolated(int(world.rng.integers(2**31))):
            bridge = Bridge(self._inputs, envs, self.bonus, self.reward_scale)
            self.model = self._build(bridge, settings)
            self.model.action_space.seed(int(world.rng.integers(2**31)))
            rollout = lanes * (1 if self._is_off_policy else settings.get("n_steps", 1))
            with suppress(BudgetExceededError):  # off-policy algorithms step in bursts
                self.model.learn(budget - budget % rollout)

    def respond(
        self, observations: Batch, state: Any, starts: np.ndarray, deterministic: bool
    ) -> tuple[Batch, Any]:
        memory, past = state or (None, None)
        past = self._inputs.forgotten(past, starts)
        shown = self._inputs.shown(observations, past)
        actions, memory = self.model.predict(shown, memory, starts, deterministic)
        actions = self._inputs.sent(actions, past)
        past = self._inputs.remembered(past, observations, actions)
        return actions, None if memory is None and past is None else (memory, past)

    def saved_state(self) -> dict[str, Any]:
        state = super().saved_state()
        weights = state.pop("model").policy.state_dict()
        state["weights"] = {name: tensor.cpu().numpy() for name, tensor in weights.items()}
        return to_names(state)

    def restore(self, state: dict[str, Any]) -> None:
        weights = {name: torch.from_numpy(array) for name, array in state.pop("weights").items()}
        super().restore(from_names(state))
        self.model = self._untrained(self._inputs)
        self.model.policy.load_state_dict(weights)

    def check_spaces(self, observation_space: spaces.Space, action_space: spaces.Space) -> None:
        try:
            self._untrained(self._inputs_for(observation_space, action_space))
        except (AssertionError, NotImplementedError) as error:  # how SB3 refuses a space
            raise ValueError(f"{self.algorithm.__name__}: {error}") from error

    @cached_property
    def _inputs(self) -> Inputs:
        return self._inputs_for(self.observation_space, self.action_space)

    def _inputs_for(self, observation_space: spaces.Space, action_space: spaces.Space) -> Inputs:
        aids = self.standardise, self.history, self.action_rate
        return Inputs(observation_space, action_space, *aids)

    def _untrained(self, inputs: Inputs) -> BaseAlgorithm:
        with isolated(0):
            return self._build(Bridge(inputs), self._fitted_settings(budget=2, lanes=1))

    @property
    def _is_off_policy(self) -> bool:
        return issubclass(self.algorithm, OffPolicyAlgorithm)

    def _fitted_settings(self, budget: int, lanes: int) -> dict[str, Any]:
        parameters = inspect.signature(self.algorithm).parameters
        defaults = {name: parameter.default for name, parameter in parameters.items()}
        wanted, fitted = defaults | self.kwargs, dict(self.kwargs)
        if self._is_off_policy:
            fitted["buffer_size"] = min(wanted.get("buffer_size", budget), budget + lanes)
        elif "n_steps" in wanted:
            rollouts = max(-(-budget // (lanes * wanted["n_steps"])), 1)
            fitted["n_steps"] = max(budget // (lanes * rollouts), min(wanted["n_steps"], 2))
        return fitted

    def _build(self, bridge: Bridge, settings: dict[str, Any]) -> BaseAlgorithm:
        family = "MultiInput" if isinstance(bridge.observation_space, spaces.Dict) else "Mlp"
        usual = [name for name in self.algorithm.policy_aliases if name.startswith(family)]
        if self.policy is None and not usual:
            raise ValueError(
                f"{self.algorithm.__name__} has no policy for {self.observation_space}"
            )
        build: Any = self.algorithm
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "You have specified a mini-batch size")
            model = build(self.policy or usual[0], bridge, **{"device": "cpu"} | settings)
        if not model.verbose and not model.tensorboard_log:
            model.set_logger(Logger(None, []))  # the default one leaves a folder behind
        return model
