"""Our agent for the arm: it learns how touch depends on posture, and then acts on that alone."""

import math
from collections.abc import Callable
from contextlib import closing
from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces
from gymnasium.vector import AutoresetMode, VectorEnv
from threadpoolctl import threadpool_limits

from smc_agents.contact import model, stroke
from smc_agents.contact.model import Touches
from smc_agents.contact.senses import fit_senses, sense
from smc_agents.contact.tuning import Tuner
from smc_agents.core.arguments import whole_number
from smc_agents.core.batches import Batch
from smc_agents.core.learner import Agent
from smc_agents.core.world import World

_MIN_LANES, _MAX_LANES = 4, 256
_LONGEST_EPISODE = 1000
_BABBLED_EPISODES, _BABBLED_SHARE = 480, 1 / 3  # whichever comes first
_FAST_TEMPO, _SLOW_TEMPO, _LANES_PER_SLOW_ONE = 0.12, 0.025, 8  # radians per step
_MIN_TOUCHED_EPISODES = 8
_FIRST_ITERATIONS, _LATER_ITERATIONS = 40, 15
_REFITS = (0.06, 0.2, 0.4, 0.7)  # shares of the steps that are left after babbling
_RECENT_EPISODES = 256


class _Episodes(NamedTuple):
    """`[episode, step, ...]`. Steps after an episode's end are not `valid`, and earn nothing."""

    commands: np.ndarray  # in -1..1
    readings: np.ndarray  # after each command
    rewards: np.ndarray
    valid: np.ndarray


class ContactLearner(Agent):
    """Learns how touch depends on posture and on a *context*: hidden numbers of each episode.

    It babbles, finds which reading is touch, and fits that model. In an episode it infers the
    context from what it has felt, and glides along the postures at which it expects touch, whether
    or not the sensor still confirms it. The reward only tunes that stroke.

    It needs bounded `Box` actions that set a posture, and a `Box` of readings: as many as there
    are commands, in any linear mix of them, and one more for touch, in any order. Other spaces
    raise `ValueError`. It plays no episode beyond 1,000 steps while it learns.

    - `context_size`: how many hidden numbers, from 1 to the number of readings.

    `predict`'s state has a record per lane, and `state["context"]`, `[lane, context_size]`, is the
    guess so far. Until it has a model, it commands the middle of the actions' range.
    """

    priors = (
        "Assumes that commands set a posture, that one reading is a touch which depends on the "
        "posture and a few hidden numbers per episode, and that a steady stroke at constant "
        "touch pays, which it tunes on the reward."
    )
    weights: Any = None  # of the model, once there is one

    def __init__(self, context_size: int = 2) -> None:
        self.context_size = whole_number("context_size", context_size, 1)

    def check_spaces(self, observation_space: spaces.Space, action_space: spaces.Space) -> None:
        box: Any = action_space
        if not (isinstance(box, spaces.Box) and box.is_bounded() and box.low.dtype.kind == "f"):
            raise ValueError(f"needs bounded continuous actions; got {action_space}")
        wanted = spaces.flatdim(action_space) + 1
        if not isinstance(observation_space, spaces.Box) or observation_space.low.size != wanted:
            raise ValueError(
                f"needs a Box of {wanted} readings, one per command and one for touch; "
                f"got {observation_space}"
            )
        if self.context_size > wanted:
            raise ValueError(f"context_size must be at most {wanted}; got {self.context_size}")

    def learn_from(self, world: World) -> None:
        self.check_spaces(world.observation_space, world.action_space)
        self.weights = None
        lanes = min(max(math.isqrt(world.steps_left) // 16, _MIN_LANES), _MAX_LANES)
        # Small matrices gain nothing from threads, and one thread gives one result.
        with closing(world.make_vec(lanes, AutoresetMode.NEXT_STEP)) as envs, threadpool_limits(1):
            if babbled := self._babble(world, envs):
                self._practise(world, envs, babbled)

    def respond(
        self, observations: Batch, state: Any, starts: np.ndarray, deterministic: bool
    ) -> tuple[np.ndarray, Any]:
        if self.weights is None:
            return self._actions(np.zeros((len(starts), self._joints))), None
        sensed = sense(self.senses, observations.reshape(len(starts), -1))
        minds = stroke.new_minds(sensed[:, :-1], self.context_size)
        if state is not None:
            np.copyto(minds, state, where=~starts)
        strokes = self._strokes(np.tile(self.genes, (len(starts), 1)))
        stroke.advance(minds, sensed, strokes, self.weights, self.duration)
        return self._actions(minds["command"]), minds

    def _babble(self, world: World, envs: VectorEnv) -> Touches | None:
        """Sway at random until there are touches enough, and fit the first model to them."""
        rounds: list[_Episodes] = []
        rng, enough = world.rng, world.steps_used + _BABBLED_SHARE * world.steps_left
        due = math.ceil(_BABBLED_EPISODES / envs.num_envs)
        while world.steps_left >= envs.num_envs:
            rounds.append(self._play(world, envs, _swaying(envs.num_envs, self._joints, rng)))
            if len(rounds) < due and world.steps_used < enough:
                continue
            episodes = _join(rounds)
            self.senses = fit_senses(episodes.commands, episodes.readings, episodes.valid)
            touches = self._touches(episodes, np.zeros((len(episodes.valid), 0)))
            if len(touches.sample(rng).touch) < max(_MIN_TOUCHED_EPISODES, self.context_size + 1):
                due, enough = 2 * len(rounds), math.inf
                continue
            contexts = model.guess_contexts(touches.postures, touches.touch, self.context_size)
            touches = touches._replace(contexts=contexts).sample(rng)
            self.duration = episodes.valid.shape[1]
            self.genes = np.zeros(stroke.gene_count(self._joints, self.context_size))
            weights = model.new_weights(self._joints, self.context_size, rng)
            self.weights, touches = model.fit(weights, touches, _FIRST_ITERATIONS)
            return touches
        return None

    def _practise(self, world: World, envs: VectorEnv, babbled: Touches) -> None:
        """Tune the stroke, and now and then fit the model to what the strokes have felt."""
        tuner, recent = Tuner(len(self.genes), world.rng), babbled.rows(slice(0))
        budget, refits = world.steps_left, list(_REFITS)
        while world.steps_left >= envs.num_envs * self.duration:
            episodes, contexts = self._try(world, envs, tuner.ask(envs.num_envs))
            share_left = world.steps_left / budget
            tuner.tell(episodes.rewards.sum(axis=1), contexts, share_left)
            self.genes = tuner.genes
            recent = recent.join(self._touches(episodes, contexts).sample(world.rng))
            recent = recent.rows(slice(-_RECENT_EPISODES, None))
            if refits and 1 - share_left >= refits[0]:
                del refits[0]
                self.weights, both = model.fit(
                    self.weights, babbled.join(recent), _LATER_ITERATIONS
                )
                count = len(babbled.touch)
                babbled, recent = both.rows(slice(count)), both.rows(slice(count, None))

    def _try(
        self, world: World, envs: VectorEnv, genes: np.ndarray
    ) -> tuple[_Episodes, np.ndarray]:
        """An episode with each row of `genes`, and the contexts that were inferred in them."""
        strokes, contexts = self._strokes(genes), np.zeros((len(genes), self.context_size))
        minds: Any = None

        def command(step: int, readings: np.ndarray, playing: np.ndarray) -> np.ndarray:
            nonlocal minds
            sensed = sense(self.senses, readings)
            if step == 0:
                minds = stroke.new_minds(sensed[:, :-1], self.context_size)
            stroke.advance(minds, sensed, strokes, self.weights, self.duration)
            np.copyto(contexts, minds["context"], where=playing[:, None])
            return minds["command"].copy()

        return self._play(world, envs, command), contexts

    def _play(self, world: World, envs: VectorEnv, command: Callable[..., np.ndarray]) -> _Episodes:
        """One episode in each lane, as far as the budget goes."""
        lanes, steps = envs.num_envs, list[tuple[np.ndarray, ...]]()
        readings, playing = envs.reset()[0].reshape(lanes, -1), np.ones(lanes, bool)
        while playing.any() and len(steps) < _LONGEST_EPISODE and world.steps_left >= lanes:
            commands = command(len(steps), readings, playing)
            observations, rewards, terminated, truncated, _ = envs.step(self._actions(commands))
            readings = np.array(observations, float).reshape(lanes, -1)
            steps.append((commands, readings, rewards * playing, playing))
            playing = playing & ~(terminated | truncated)
        return _Episodes(*(np.stack(column, axis=1) for column in zip(*steps, strict=True)))

    def _touches(self, episodes: _Episodes, contexts: np.ndarray) -> Touches:
        sensed = sense(self.senses, episodes.readings)
        return Touches(sensed[..., :-1], sensed[..., -1] * episodes.valid, contexts)

    def _strokes(self, genes: np.ndarray) -> np.ndarray:
        return stroke.decode(genes, self._joints, self.context_size)

    def _actions(self, commands: np.ndarray) -> np.ndarray:
        box: Any = self.action_space
        actions = box.low + (box.high - box.low) * (commands.reshape(-1, *box.shape) + 1) / 2
        return actions.astype(box.dtype).clip(box.low, box.high)

    @property
    def _joints(self) -> int:
        return spaces.flatdim(self.action_space)


def _swaying(lanes: int, joints: int, rng: np.random.Generator) -> Callable[..., np.ndarray]:
    """Two sines per joint. Fast ones meet touch often, and slow ones show what a command means."""
    tempo = np.where(np.arange(lanes) % _LANES_PER_SLOW_ONE, _FAST_TEMPO, _SLOW_TEMPO)
    shape = (2, lanes, joints)
    rates = tempo[:, None] * rng.uniform(0.3, 1, shape) * rng.choice([-1, 1], shape)
    return lambda step, *_: np.sin(rates * (step + 1)).mean(axis=0)


def _join(rounds: list[_Episodes]) -> _Episodes:
    longest = max(each.valid.shape[1] for each in rounds)

    def padded(array: np.ndarray) -> np.ndarray:
        return np.pad(array, [(0, 0), (0, longest - array.shape[1])] + [(0, 0)] * (array.ndim - 2))

    return _Episodes(
        *(np.concatenate([*map(padded, parts)]) for parts in zip(*rounds, strict=True))
    )
