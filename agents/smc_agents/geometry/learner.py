"""`GeometryLearner`: what it keeps of the stream, when it fits its body, and how it acts."""

from collections.abc import Mapping
from dataclasses import fields
from functools import cached_property
from typing import Any

import numpy as np
from gymnasium import spaces
from threadpoolctl import ThreadpoolController

from smc_agents.core.batches import GOAL, Batch
from smc_agents.core.learner import StreamLearner
from smc_agents.core.transitions import Transitions
from smc_agents.core.world import World
from smc_agents.geometry.body import Body, Sample, fit_body, fit_motor, refine_body
from smc_agents.geometry.moves import Motor
from smc_agents.geometry.places import Layout
from smc_agents.geometry.responses import FEWEST_SENSELS, living
from smc_agents.geometry.search import Habits, Memory, Search
from smc_agents.geometry.stream import Interface, Reservoir, short_walks
from smc_agents.geometry.texture import as_pairs
from smc_agents.geometry.watch import Watch, start_watch

BLAS = ThreadpoolController().select(user_api="blas")

_BLOCK = 100  # transitions that are watched together
_GROWTH = 3  # of the experience, from one fit to the next
_ENOUGH = 2000  # transitions for a fit that later ones need only refine
_KEPT, _KEPT_GOALS = 8192, 700


class GeometryLearner(StreamLearner):
    """Finds where its sensels look and what its commands do, and seeks goals by what it found.

    It babbles in short walks, and never sees a reward. If its predictions begin to fail, it keeps
    what still holds of its body and learns the rest again.

    Observations are a `Box` or a `Dict` of them, of 9 to 1,500 sensels in all. Actions are
    `Discrete`, or a bounded `Box` of floats. Other spaces raise `ValueError`. To act, it needs a
    key `goal`: one field's reading at the pose to go to. `goal_field` names that field, where
    several have the goal's size. Until it has found its body, it acts at random.

    Where goals last a single step and it cannot place one, it gives that one up and moves towards
    more detail, for the sake of the next. With `roams=False` it always takes its best guess.

    `changes` lists the counts of transitions at which it noticed that its body had changed.
    """

    priors = (
        "It assumes that its sensels sample a plane that it moves in rigidly, with scenes that "
        "are alike in all directions, and that a goal is one field's reading at another pose."
    )

    roams = True

    def __init__(self, goal_field: str | None = None, roams: bool = True) -> None:
        self.goal_field, self.roams = goal_field, roams

    def check_spaces(self, observation_space: spaces.Space, action_space: spaces.Space) -> None:
        interface = Interface(observation_space, action_space)
        if not isinstance(observation_space, spaces.Dict) or GOAL not in observation_space.spaces:
            raise ValueError("acts only to reach a goal, and the observation has no 'goal'")
        blank = np.zeros((1, spaces.flatdim(observation_space[GOAL])))
        interface.read_goal({GOAL: blank}, self.goal_field)

    def setup(
        self, observation_space: spaces.Space, action_space: spaces.Space, rng: np.random.Generator
    ) -> None:
        self._interface = Interface(observation_space, action_space)
        self.changes: list[int] = []
        self._body: Body | None = None
        self._watch: Watch | None = None
        self._habits = Habits()
        self._waiting: list[tuple[np.ndarray, ...]] = []  # for a block to fill
        self._sample, self._goals = Reservoir(_KEPT), Reservoir(_KEPT_GOALS)
        self._seen = self._repeats = 0  # transitions, and those that left the goal as it was
        self._fitted = self._sensed = 0  # transitions behind the last fit, and the last full one

    def learn_from(self, world: World) -> None:
        self.setup(world.observation_space, world.action_space, world.rng)
        for transitions in short_walks(world, self.explore, self.num_envs):
            self.observe(transitions)
        if self._sample.seen > 1.25 * self._fitted:
            self.refit()

    def observe(self, transitions: Transitions) -> None:
        """Learn from a batch. Raises `ValueError` if it does not fit the spaces or holds NaN."""
        self.require_spaces()
        before, commands, after = self._interface.read_transitions(transitions)
        self._note_goals(transitions, before, after)
        self._seen += len(before)
        self._waiting.append((before, commands, after))
        if sum(len(batch[0]) for batch in self._waiting) < _BLOCK:
            return
        rows = [np.concatenate(column) for column in zip(*self._waiting, strict=True)]
        with BLAS.limit(limits=1):  # on matrices this small, more threads only wait
            while len(rows[0]) >= _BLOCK:
                block, rows = [part[:_BLOCK] for part in rows], [part[_BLOCK:] for part in rows]
                self._take(block, self._seen - len(rows[0]))
        self._waiting = [tuple(part.copy() for part in rows)]
        # After a change it fits at once. The very first fit has more to find, and waits for more.
        last = self._fitted if self._body else max(self._fitted, _BLOCK)
        if self._sample.seen >= _GROWTH * last:
            self.refit()

    def refit(self) -> None:
        """Fit the body to the transitions so far. `observe` does so whenever they have tripled."""
        self.require_spaces()
        if not self._sample.seen:
            return
        is_settled, self._fitted = self._fitted >= _ENOUGH, self._sample.seen
        sample = self._as_sample(self._sample.shuffled(self.rng))
        with BLAS.limit(limits=1):
            alive = living(np.concatenate([sample.before, sample.after]))
            if alive.sum() >= FEWEST_SENSELS:
                self._body = self._new_body(sample, alive, is_settled)
                self._watch = start_watch(self._body, sample.head(1024), alive)
                self.drop_caches()
                self._fit_habits()

    @property
    def alive(self) -> np.ndarray:
        """bool `[sensel]`: the sensels that it has placed. Dead ones and mere noise are not."""
        self.require_spaces()
        return self._body.alive.copy() if self._body else np.zeros(self._interface.sensels, bool)

    @property
    def positions(self) -> np.ndarray:
        """`[sensel, 2]`, fields side by side: where each sensel looks.

        The frame is its own, so they hold up to rotation, reflection and scale. A sensel that is
        not `alive` is put at 0, in the middle.
        """
        places = np.zeros(len(self.alive), complex)
        if self._body:
            places[self.alive] = self._body.layout.places
        return as_pairs(places)

    def light(self, observation: Any) -> np.ndarray:
        """The reading on one scale for all sensels, on which the darkest that it has seen is 0.

        It is `[sensel]`, or `[row, sensel]` for a batch, and NaN where a sensel is not `alive`.
        """
        observations, is_single = self.as_batch(observation)
        readings = self._interface.read(observations)
        light = np.full(readings.shape, np.nan)
        if self._body:
            light[:, self._body.alive] = self._body.light(readings)
        return light[0] if is_single else light

    def positions_after(self, action: Any) -> np.ndarray:
        """`[sensel, 2]`: where one `action` takes the sensels, in the frame of `positions`.

        NaN if it has found no rigid move for that action.
        """
        body, features = self._found_body(), self._interface.features_of(action, 1)
        shift, turn = body.motor.moves(features)
        moved = as_pairs(turn * (self.positions @ [1, 1j]) + shift)
        return moved if body.knows(features)[0] else np.full_like(moved, np.nan)

    def predict_next(self, observation: Any, action: Any) -> tuple[np.ndarray, np.ndarray]:
        """The mean and standard deviation of each sensel after `action`, fields side by side.

        Both are `[sensel]`, or `[row, sensel]` for a batch. A sensel that is not `alive` is
        expected to read what it did. Raises `RuntimeError` until it has found its body.
        """
        body, (observations, is_single) = self._found_body(), self.as_batch(observation)
        readings = self._interface.read(observations)
        mean, deviation = readings.astype(float), np.zeros(readings.shape)
        features = self._interface.features_of(action, len(readings))
        mean[:, body.alive], deviation[:, body.alive] = body.foresee(readings, features)
        return (mean[0], deviation[0]) if is_single else (mean, deviation)

    def respond(
        self, observations: Batch, state: Memory | None, starts: np.ndarray, deterministic: bool
    ) -> tuple[Batch, Memory | None]:
        if not deterministic or not self._body:
            return self.explore(observations), None
        field, goals = self._interface.read_goal(observations, self.goal_field)
        if not (search := self._search_in(field)):
            return self.explore(observations), None
        features, state = search.step(
            self._interface.read(observations), goals, state, starts, self.roams
        )
        return self._interface.actions_of(features), state

    def saved_state(self) -> dict[str, Any]:
        state = super().saved_state()
        del state["_interface"]
        state |= {name: vars(state[name]) for name in ("_sample", "_goals")}
        state["_habits"] = tuple(self._habits)
        if self._body and self._watch:
            body = {field.name: getattr(self._body, field.name) for field in fields(Body)}
            state["_body"] = body | {name: tuple(body[name]) for name in ("layout", "motor")}
            state["_watch"] = tuple(self._watch)
        return state

    def restore(self, state: dict[str, Any]) -> None:
        super().restore(state)
        self._interface = Interface(self.observation_space, self.action_space)
        self._sample, self._goals = Reservoir(**state["_sample"]), Reservoir(**state["_goals"])
        self._habits = Habits(*state["_habits"])
        if body := state["_body"]:
            parts = {"layout": Layout(*body["layout"]), "motor": Motor(*body["motor"])}
            self._body = Body(**body | parts)
            self._watch = Watch(*state["_watch"])

    def _found_body(self) -> Body:
        self.require_spaces()
        if not self._body:
            raise RuntimeError(
                "this GeometryLearner has not found its body: it needs some hundreds of "
                f"transitions, in which {FEWEST_SENSELS} or more sensels vary with their neighbours"
            )
        return self._body

    def _as_sample(self, rows: list[np.ndarray]) -> Sample:
        return Sample(rows[0], self._interface.features(rows[1]), rows[2])

    def _note_goals(self, transitions: Transitions, before: np.ndarray, after: np.ndarray) -> None:
        """Keep readings beside goals that have just appeared, to learn how far off goals lie."""
        pair = transitions.observation, transitions.next_observation
        if not len(before) or not all(isinstance(each, Mapping) and GOAL in each for each in pair):
            return
        try:
            old, new = (self._interface.read_goal(each, self.goal_field)[1] for each in pair)
        except ValueError:  # goals that it cannot use are no reason to stop learning its body
            return
        is_new, is_first = (old != new).any(axis=1), transitions.start
        self._repeats += int((~is_new).sum())
        self._goals.add([before[is_first], old[is_first]], self.rng)
        self._goals.add([after[is_new], new[is_new]], self.rng)

    def _take(self, block: list[np.ndarray], count: int) -> None:
        if self._body and self._watch and self._fitted > _BLOCK:
            self._watch = self._watch.after(self._body, self._as_sample(block))
            if self._watch.is_alarmed:
                self.changes.append(count)
                self._sample, self._goals = Reservoir(_KEPT), Reservoir(_KEPT_GOALS)
                self._fitted = 0
        self._sample.add(block, self.rng)

    def _new_body(self, sample: Sample, alive: np.ndarray, is_settled: bool) -> Body:
        old, is_discrete = self._body, self._interface.is_discrete
        if kept := self._still_true(sample, alive):
            return fit_motor(kept, sample, is_discrete, self.rng)
        self._sensed = self._fitted
        if old and is_settled and old.is_rigid.all() and (old.alive == alive).all():
            return refine_body(old, sample)
        self._habits = Habits()  # a reach holds only in the frame that it was measured in
        return fit_body(sample, alive, is_discrete, self.rng)

    def _fit_habits(self) -> None:
        if not self._goals.seen:
            return
        readings, goals = self._goals.shuffled(self.rng)
        if search := self._search_in(self._interface.read_goal({GOAL: goals}, self.goal_field)[0]):
            found = search.reach_of(readings, goals)
            reach = self._habits.reach if found is None else found
            self._habits = Habits(reach, self._repeats / self._seen)
            search.expect(self._habits)

    def _still_true(self, sample: Sample, alive: np.ndarray) -> Body | None:
        """The senses from before a change, if they hold and rest on more than has come since."""
        if not self._body or not self._watch or self._fitted >= self._sensed:
            return None
        if (alive & ~self._watch.alive).any():  # sensels that have come back must be placed soon
            self._sensed = min(self._sensed, _ENOUGH)
        kept = self._body.without(~alive)
        is_enough = kept.alive.sum() >= FEWEST_SENSELS
        return kept if is_enough and self._watch.trusts_senses(kept, sample) else None

    @cached_property
    def _searches(self) -> dict[int, Search]:
        return {}

    def _search_in(self, field: int) -> Search | None:
        """None if there is nothing to steer by: no move, or hardly a sensel in the goal's field."""
        body, chosen = self._found_body(), np.zeros(self._interface.sensels, bool)
        chosen[self._interface.slices[field]] = True
        if not body.is_rigid.any() or body.alive[chosen].sum() < FEWEST_SENSELS:
            return None
        if field not in self._searches:
            with BLAS.limit(limits=1):
                self._searches[field] = Search(
                    body, chosen, self._interface.is_discrete, self._habits
                )
        return self._searches[field]
