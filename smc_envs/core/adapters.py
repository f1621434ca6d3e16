"""The single and the batched Gymnasium face of a `Simulation`, written once for all worlds."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np
from gymnasium.envs.registration import EnvSpec
from gymnasium.error import ResetNeeded
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from smc_envs.core.checks import one_of, require_room, whole_number
from smc_envs.core.keywords import check_keywords, keywords_of, plain, showing
from smc_envs.core.seeding import Seeded
from smc_envs.core.simulation import Simulation, Truth
from smc_envs.rendering.window import Window

MAX_LANES = 2**20
RENDER_MODES = ["rgb_array", "human"]
_FRAME_BYTES = 2**19  # about


class Parts(NamedTuple):
    """The separate jobs that make up a world.

    `truth(simulation)` gives its ground truth. `draw(simulation, lane, observation)` gives a frame,
    as uint8 `[row, column, rgb]`; the env's metadata must then list its `render_modes`.
    """

    simulation: type[Simulation]
    truth: Callable[[Any], Any] = Truth
    draw: Any = None


class _Adapter(Seeded):
    parts: Parts
    metadata: dict[str, Any] = {"render_modes": []}
    checks_actions = True
    _spec: EnvSpec | None = None
    render_mode: str | None

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        if "parts" in vars(cls):
            cls.__init__ = showing(keywords_of(cls.parts.simulation), cls.__init__)  # type: ignore[method-assign]

    def __init__(self, num_envs: int, render_mode: str | None, keywords: dict[str, Any]) -> None:
        check_keywords(keywords, [*keywords_of(self.parts.simulation), "render_mode"])
        self.render_mode = one_of(
            "render_mode", render_mode, [None, *self.metadata["render_modes"]]
        )
        build: Callable[..., Simulation] = self.parts.simulation
        self.simulation = build(num_envs, **keywords)
        self.metadata = {**self.metadata, **self.simulation.metadata}
        self._window = Window(self.metadata["render_fps"]) if render_mode == "human" else None
        self._started = False

    @property
    def truth(self) -> Any:
        """Ground truth, for scoring and figures. Its arrays have a row per lane."""
        return self.parts.truth(self.simulation)

    @property
    def spec(self) -> EnvSpec | None:
        """As `gym.make` sets it, with keywords fit for JSON, and the length of an episode."""
        return self._spec

    @spec.setter
    def spec(self, spec: EnvSpec | None) -> None:
        self._spec = spec and replace(
            spec,
            kwargs={name: plain(value) for name, value in spec.kwargs.items()},
            max_episode_steps=spec.max_episode_steps or self.simulation.episode_steps,
        )

    def _require_reset(self) -> None:
        if not self._started:
            raise ResetNeeded("call reset() first")

    def _frames(self, every_lane: bool = True) -> tuple[np.ndarray, ...]:
        self._require_reset()
        lanes = np.arange(len(self.simulation.lanes) if every_lane else 1)
        require_room(f"{len(lanes):,} frames", len(lanes) * _FRAME_BYTES)
        observations = enumerate(self.simulation.sense_each(lanes))
        return tuple(self.parts.draw(self.simulation, lane, seen) for lane, seen in observations)

    def _show(self) -> None:
        if self._window:
            self._window.show(*self._frames(every_lane=False))

    def close(self, **keywords: Any) -> None:
        if self._window:
            self._window.close()
        super().close(**keywords)  # type: ignore[misc]


class SingleEnv(_Adapter, gym.Env):
    """One lane of a world. A subclass sets `parts`, and may set `metadata`.

    It should name `gymnasium.Env` as a base too, because skrl looks at direct bases alone.
    """

    def __init__(self, render_mode: str | None = None, **keywords: Any) -> None:
        super().__init__(1, render_mode, keywords)
        self.observation_space = self.simulation.observation_space
        self.action_space = self.simulation.actions.space

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        settings = self.simulation.settings(options or {})
        mask = np.array([True])
        if seed is None:
            self._go_on_unseeded(mask)
        else:
            self._seed(whole_number("seed", seed, 0))
        self.simulation.reset(mask, **settings)
        self._started = True
        self._show()
        return self.simulation.sense_first(), {}

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        # Helpers are written out here, since each call would add several percent to a step.
        if not self._started:
            self._require_reset()
        simulation = self.simulation
        simulation.step(simulation.actions.one(action))
        reward, terminated, truncated = self._outcomes.item(0)
        if self._window:
            self._show()
        return simulation.sense_first(), reward, terminated, truncated, {}

    def render(self) -> Any:
        return self._frames()[0] if self.render_mode == "rgb_array" else None

    @cached_property
    def _outcomes(self) -> np.ndarray:
        return self.simulation.lanes[["reward", "terminated", "truncated"]]

    def __getstate__(self) -> dict[str, Any]:
        # A copied view would no longer follow the lanes.
        return {name: value for name, value in vars(self).items() if name != "_outcomes"}


class BatchedEnv(_Adapter, VectorEnv):
    """Many lanes of a world. A subclass sets `parts` and `metadata`, as for `SingleEnv`.

    It behaves as `SyncVectorEnv` does over single envs. A window shows the first lane.
    """

    def __init__(
        self,
        num_envs: int = 1,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        max_episode_steps: int | None = None,
        render_mode: str | None = None,
        **keywords: Any,
    ) -> None:
        if not isinstance(autoreset_mode, AutoresetMode):
            one_of("autoreset_mode", autoreset_mode, [mode.value for mode in AutoresetMode])
        self.autoreset_mode = AutoresetMode(autoreset_mode)
        self._resets_at_once = self.autoreset_mode is AutoresetMode.SAME_STEP
        self.metadata = {**self.metadata, "autoreset_mode": self.autoreset_mode}
        self.num_envs = whole_number("num_envs", num_envs, 1, MAX_LANES)
        self._time_limit = None
        if max_episode_steps not in (None, -1):
            self._time_limit = whole_number("max_episode_steps", max_episode_steps, 1)
        super().__init__(self.num_envs, render_mode, keywords)
        self.single_observation_space = self.simulation.observation_space
        self.single_action_space = self.simulation.actions.space
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)
        self._ended = np.zeros(self.num_envs, bool)
        self._lane_values: dict[str, list[Any]] = {}

    def reset(
        self,
        *,
        seed: int | Sequence[int | None] | None = None,
        options: dict[str, Any] | None = None,
    ) -> tuple[Any, dict[str, Any]]:
        options = dict(options or {})
        mask = self._checked_mask(options.pop("reset_mask", None))
        settings = self.simulation.settings(options)
        self._seed_lanes(seed, mask)
        self.simulation.reset(mask, **settings)
        self._ended = self._ended & ~mask
        self._started = True
        self._show()
        return self.simulation.sense(), {}

    def step(self, actions: Any) -> tuple[Any, np.ndarray, np.ndarray, np.ndarray, dict[str, Any]]:
        if not self._started:
            self._require_reset()
        simulation, lanes = self.simulation, self.simulation.lanes
        checked = simulation.actions.batch(actions, (self.num_envs,))
        resets_due = not self._resets_at_once and np.count_nonzero(self._ended)
        if resets_due and self.autoreset_mode is AutoresetMode.DISABLED:
            raise ResetNeeded(f"lanes {np.flatnonzero(self._ended)} have ended: reset them first")
        simulation.step(checked)
        if resets_due:  # the reset wipes out all that the step did in these lanes
            simulation.reset(self._ended)
        reward = lanes["reward"].copy()
        terminated, truncated = lanes["terminated"].copy(), lanes["truncated"].copy()
        if self._time_limit:
            truncated |= lanes["steps"] >= self._time_limit
        ended, infos = terminated | truncated, {}
        if not self._resets_at_once:
            self._ended = ended
        elif len(finished := ended.nonzero()[0]):
            infos = self._final_infos(ended, finished)
            simulation.reset(ended)
        if self._window:
            self._show()
        return simulation.sense(), reward, terminated, truncated, infos

    def render(self) -> Any:
        return self._frames() if self.render_mode == "rgb_array" else None

    def call(self, name: str, *arguments: Any, **keywords: Any) -> tuple[Any, ...]:
        """For each lane, what a single env has under `name`, called if it is a method."""
        if name in ("reset", "step", "close"):
            raise ValueError(f"the lanes of a batch act together: use its own {name}()")
        if name == "render":
            return self.render() or (None,) * self.num_envs
        if name in self._lane_values:
            values = self._lane_values[name]
        elif name == "truth":
            values = [self.parts.truth(self.simulation.alone(i)) for i in range(self.num_envs)]
        else:
            values = [getattr(self, f"single_{name}", None) or getattr(self, name)] * self.num_envs
        return tuple(each(*arguments, **keywords) if callable(each) else each for each in values)

    def get_attr(self, name: str) -> tuple[Any, ...]:
        return self.call(name)

    def set_attr(self, name: str, values: Any) -> None:
        """Give all lanes one value, or each its own from a list or tuple.

        An attribute that the batch already has, such as `render_mode`, is shared by its lanes.
        """
        values = list(values) if isinstance(values, list | tuple) else [values] * self.num_envs
        if len(values) != self.num_envs:
            raise ValueError(f"expected one value or {self.num_envs}; got {len(values)}")
        if not hasattr(self, name):
            self._lane_values[name] = values
        elif all(value == values[0] for value in values):
            setattr(self, name, values[0])
        else:
            raise ValueError(f"the lanes of a batch share {name}, so it takes one value")

    def _final_infos(self, ended: np.ndarray, lanes: np.ndarray) -> dict[str, Any]:
        final = np.empty(self.num_envs, object)
        final[lanes] = np.fromiter(self.simulation.sense_each(lanes), object, len(lanes))
        return {
            "final_obs": final,
            "_final_obs": ended,
            "final_info": {},
            "_final_info": ended.copy(),
        }

    def _checked_mask(self, mask: Any) -> np.ndarray:
        if mask is None:
            return np.ones(self.num_envs, bool)
        mask = np.array(mask)
        if mask.dtype != bool or mask.shape != (self.num_envs,) or not np.count_nonzero(mask):
            raise ValueError(f"reset_mask must hold {self.num_envs} booleans, one or more true")
        if not self._started and not mask.all():
            raise ResetNeeded("the first reset() must cover every lane")
        return mask

    def _seed_lanes(self, seed: Any, mask: np.ndarray) -> None:
        if isinstance(seed, Sequence | np.ndarray):
            if len(seed) != self.num_envs:
                raise ValueError(f"expected one seed or {self.num_envs}; got {len(seed)}")
            seeds = {i: whole_number("seed", s, 0) for i, s in enumerate(seed) if s is not None}
            self._go_on_unseeded(mask)
            for lane in filter(mask.__getitem__, seeds):
                self.simulation.lanes["key"][lane] = seeds[lane] % 2**64
        elif seed is None:
            self._go_on_unseeded(mask)
        else:
            self._seed(whole_number("seed", seed, 0), mask)
