"""Any Stable-Baselines3 or sb3-contrib algorithm, as a `Learner`."""

import copy
import inspect
import warnings
from collections.abc import Mapping, Sequence
from contextlib import closing
from functools import cached_property
from typing import Any

import numpy as np
from gymnasium import spaces
from gymnasium.vector import AutoresetMode

from smc_agents.core.arguments import real_number, whole_number
from smc_agents.core.batches import Batch
from smc_agents.core.extras import require_extra
from smc_agents.core.isolation import isolated
from smc_agents.core.learner import Agent
from smc_agents.core.meter import BudgetExceededError
from smc_agents.core.world import World

with require_extra("rl"):
    import torch
    from sb3_contrib import MaskablePPO
    from stable_baselines3 import HerReplayBuffer
    from stable_baselines3.common.base_class import BaseAlgorithm
    from stable_baselines3.common.callbacks import BaseCallback, CallbackList, ConvertCallback
    from stable_baselines3.common.logger import Logger
    from stable_baselines3.common.off_policy_algorithm import OffPolicyAlgorithm
    from stable_baselines3.common.vec_env import VecEnv, VecNormalize

    from smc_agents.rl.bridge import Bridge
    from smc_agents.rl.inputs import Inputs
    from smc_agents.rl.names import from_names, to_names
    from smc_agents.rl.settings import Settings, checked, fit, flag, with_defaults

_PREPROCESSING = list(inspect.signature(Inputs).parameters)[2:]
_MAX_DEVIATIONS = 5.0  # a normalised input is clipped there
_UNSIZED_BUFFER_VALUES = 2**29


class SB3Learner(Agent):
    """Trains `algorithm`, a class such as `PPO`, in `num_envs` lanes. The result is `model`.

    `policy` and `kwargs` go to `algorithm`, and `callback` to its `learn`. Rollouts and replay
    buffers shrink to fit the budget. The other keywords are off by default.

    What the network is shown:

    - `standardise` gives each observation zero mean and unit contrast.
    - `history` adds past observations and actions: so many recent steps, or those so far back.
    - `trends` adds the observation minus its moving average, for each of these rates in 0..1.
      The rate 1 gives the change since the last step.
    - `cue=(index, level)` is on while that value of the flat observation is above `level`. It
      adds whether it is on, and the steps since it was. `cued_trends` are trends whose averages
      move only while it is on.
    - `clock` adds an input for each of these rising step counts, which peaks at that step of the
      episode and falls to 0 at the neighbouring ones.
    - `normalise` scales each input by its running mean and variance, with SB3's `VecNormalize`.

    How it acts:

    - `action_rate` makes its continuous output, times this, a change to the last action. It needs
      a `history`.
    - `action_smoothing` is the share, in 0..1, of the last such change that stays in the next.

    What it is rewarded for:

    - `aids` are the env's training aids.
    - `bonus` weighs the values of a vector observation into the training reward, which
      `reward_scale` then multiplies.

    Raises `ValueError` for a bad setting, and from `learn` and `check_spaces` if the algorithm or
    the preprocessing does not suit the env.
    """

    def __init__(
        self,
        algorithm: type[BaseAlgorithm],
        *,
        policy: Any = None,
        num_envs: int = 1,
        callback: Any = None,
        standardise: bool = False,
        history: int | Sequence[int] = 0,
        trends: Sequence[float] = (),
        cue: Sequence[float] | None = None,
        cued_trends: Sequence[float] = (),
        clock: Sequence[int] = (),
        normalise: bool = False,
        action_rate: float | None = None,
        action_smoothing: float = 0.0,
        aids: Mapping[str, Any] | None = None,
        bonus: Sequence[float] = (),
        reward_scale: float = 1.0,
        **kwargs: Any,
    ) -> None:
        if not (isinstance(algorithm, type) and issubclass(algorithm, BaseAlgorithm)):
            raise ValueError(f"algorithm must be a class such as PPO; got {algorithm!r}")
        ours = list(inspect.signature(SB3Learner).parameters)[1:-1]
        self.kwargs, self.callback = checked(algorithm, kwargs, ours), callback
        _as_callback(callback)
        aliases = [name for name, kind in algorithm.policy_aliases.items() if kind is policy]
        self.algorithm, self.policy = algorithm, aliases[0] if aliases else policy
        self.num_envs = whole_number("num_envs", num_envs, 1)

        self.standardise = flag("standardise", standardise)
        self.normalise = flag("normalise", normalise)
        if not np.iterable(history):
            history = range(1, whole_number("history", history, 0) + 1)
        self.history = _each(whole_number, "history", history, 1)
        self.trends = _each(real_number, "trends", trends, 0, 1)
        self.cued_trends = _each(real_number, "cued_trends", cued_trends, 0, 1)
        self.cue = None if cue is None else _each(real_number, "cue", cue)
        if len(self.cue or ()) != (2 if self.cued_trends else 0):
            raise ValueError("cued_trends and cue=(index, level) must be given together")
        self.clock = _each(whole_number, "clock", clock, 0)
        if len(self.clock) == 1 or np.any(np.diff(self.clock) <= 0):
            raise ValueError(f"clock must be two or more rising step counts; got {clock!r}")

        self.action_rate = None if action_rate is None else real_number("action_rate", action_rate)
        self.action_smoothing = real_number("action_smoothing", action_smoothing, 0, 1)
        if action_rate and not self.history:
            raise ValueError("action_rate needs a history, which shows the last action")
        if action_smoothing and not action_rate:
            raise ValueError("action_smoothing needs an action_rate")

        self.aids = dict(aids or {})
        self.bonus = _each(real_number, "bonus", bonus)
        self.reward_scale = real_number("reward_scale", reward_scale)

    @property
    def priors(self) -> str:  # type: ignore[override]
        aids = ", ".join(f"{name}={value!r}" for name, value in self.aids.items())
        helps = {
            f"the training aid {aids}": self.aids,
            "a bonus for some of its own readings": any(self.bonus),
            "readings of equal brightness and contrast": self.standardise,
            "inputs scaled by their spread": self.normalise,
            "its past readings and actions": self.history,
            "its readings' trends": self.trends,
            "its readings while a chosen one was last high": self.cue,
            "a count of the episode's steps": self.clock,
            "actions that change by small steps": self.action_rate,
        }
        *others, last = [text for text, is_used in helps.items() if is_used] or ["no other help"]
        listed = f"{', '.join(others)} and {last}" if others else last
        return f"A generic network that learns from the reward, with {listed}."

    def learn_from(self, world: World) -> None:
        budget = world.steps_left
        self._lanes, self._fitted = fit(self.algorithm, self.kwargs, self.num_envs, budget)
        with closing(world.make_vec(self._lanes, AutoresetMode.DISABLED, **self.aids)) as envs:
            bridge = Bridge(self._inputs, self._lanes, envs, self.bonus, self.reward_scale)
            with isolated(int(world.rng.integers(2**31))):
                self.model = self._build(bridge, self._fitted)
                self.model.action_space.seed(int(world.rng.integers(2**31)))
                callback = _as_callback(self.callback)
                rollout = self._lanes * self._fitted.get("n_steps", 1)
                try:
                    self.model.learn(budget - budget % rollout, callback)
                except BudgetExceededError:  # some algorithms step in bursts, or whole episodes
                    callback.on_training_end()

    def respond(
        self, observations: Batch, state: Any, starts: np.ndarray, deterministic: bool
    ) -> tuple[Batch, Any]:
        memory, past = state or (None, self._inputs.blank(len(starts)))
        past = self._inputs.forgotten(past, starts)
        shown = self._inputs.shown(observations, past)
        if self.normalise:
            shown = self._normaliser.normalize_obs(shown)
        outputs, memory = self.model.predict(shown, memory, starts, deterministic)
        actions, past = self._inputs.sent(outputs, observations, past)
        return actions, (memory, past) if past or memory is not None else None

    def saved_state(self) -> dict[str, Any]:
        state = super().saved_state() | {"callback": None}
        del state["model"]
        weights = self.model.policy.state_dict()
        state["weights"] = {name: tensor.cpu().numpy() for name, tensor in weights.items()}
        if self.normalise:
            state["moments"] = vars(self._normaliser.obs_rms)
        return to_names(state)

    def restore(self, state: dict[str, Any]) -> None:
        state = from_names(state)
        weights, moments = state.pop("weights"), state.pop("moments", None)
        super().restore(vars(SB3Learner(state["algorithm"])) | state)  # format 1 had fewer
        if "_fitted" not in state:
            self._lanes, self._fitted = self.num_envs, self._unbudgeted()
        with isolated(0):
            self.model = self._build(Bridge(self._inputs, self._lanes), self._fitted)
        self.model.policy.load_state_dict({k: torch.tensor(v) for k, v in weights.items()})
        if self.normalise:
            vars(self._normaliser.obs_rms).update(moments)

    def check_spaces(self, observation_space: spaces.Space, action_space: spaces.Space) -> None:
        lanes, fitted = fit(self.algorithm, self.kwargs, self.num_envs, budget=4)
        with isolated(0):
            self._build(Bridge(self._inputs_for(observation_space, action_space), lanes), fitted)

    @cached_property
    def _inputs(self) -> Inputs:
        return self._inputs_for(self.observation_space, self.action_space)

    @property
    def _normaliser(self) -> Any:
        return self.model.get_vec_normalize_env()

    def _inputs_for(self, observation_space: spaces.Space, action_space: spaces.Space) -> Inputs:
        if self.bonus and observation_space.shape != (len(self.bonus),):
            raise ValueError(
                f"bonus needs observations of shape ({len(self.bonus)},); got {observation_space}"
            )
        keywords = {name: getattr(self, name) for name in _PREPROCESSING}
        return Inputs(observation_space, action_space, **keywords)

    def _unbudgeted(self) -> Settings:
        """Format 1 kept no budget, and a default replay buffer of images fits in no memory."""
        if not issubclass(self.algorithm, OffPolicyAlgorithm):
            return {}
        most = _UNSIZED_BUFFER_VALUES // spaces.flatdim(self._inputs.space)
        return {"buffer_size": min(with_defaults(self.algorithm, self.kwargs)["buffer_size"], most)}

    def _build(self, env: VecEnv, fitted: Settings) -> BaseAlgorithm:
        """The model, or a `ValueError` that says why the algorithm cannot do this env."""
        name, space = self.algorithm.__name__, env.observation_space
        if issubclass(self.algorithm, MaskablePPO):
            raise ValueError(f"{name} needs action masks, which a World does not show")
        if issubclass(self.kwargs.get("replay_buffer_class") or object, HerReplayBuffer):
            raise ValueError("HerReplayBuffer needs compute_reward, which a World does not show")
        family = "MultiInput" if isinstance(space, spaces.Dict) else "Mlp"
        usual = [alias for alias in self.algorithm.policy_aliases if alias.startswith(family)]
        if not usual and (self.policy is None or isinstance(self.policy, str)):
            raise ValueError(f"{name} has no policy for {space}; standardise=True flattens it")
        if self.normalise:
            env = VecNormalize(env, norm_reward=False, clip_obs=_MAX_DEVIATIONS)
        build: Any = self.algorithm
        settings = {"device": "cpu"} | copy.deepcopy(self.kwargs) | fitted  # SB3 edits them
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "You have specified a mini-batch size")
            try:
                model = build(self.policy or usual[0], env, **settings)
            except (AssertionError, NotImplementedError) as error:  # how SB3 refuses a space
                raise ValueError(f"{name}: {error}") from error
        if not model.verbose and not model.tensorboard_log:
            model.set_logger(Logger(None, []))  # the default one leaves a folder behind
        return model


def _as_callback(callback: Any) -> BaseCallback:
    if isinstance(callback, list | tuple):
        return CallbackList([_as_callback(each) for each in callback])
    if isinstance(callback, BaseCallback):
        return callback
    if not (callback is None or callable(callback)):
        raise ValueError(f"callback must be SB3's, a function, or a list of them; got {callback!r}")
    return ConvertCallback(callback)


def _each(check: Any, name: str, values: Any, *bounds: float) -> list[Any]:
    return [check(name, value, *bounds) for value in (values if np.iterable(values) else [values])]
