"""Looks for the goal: keeps a map and a belief for each lane, and moves on that belief."""

import zlib
from typing import NamedTuple

import numpy as np
from scipy.spatial.distance import cdist

from smc_agents.geometry import maps, plans
from smc_agents.geometry.body import Body
from smc_agents.geometry.places import CONTRASTS, unit_spectrum
from smc_agents.geometry.texture import grid_around

_DIRECTIONS = np.exp(2j * np.pi * np.arange(24) / 24)
_LEAST_OVERLAP = 0.2  # the share of a goal that must be in sight for it to be looked for
_PATIENCE = 0.6  # what a goal that stays put is worth for each further step to it
_FEWEST_GOALS = 60  # that must be placed to say how far goals lie
_PLACED = 0.7  # the chance of the best guess above which a goal counts as placed
_HOPELESS = 0.25  # the chance of the best guess below which it roams


class Habits(NamedTuple):
    """What the stream's goals were like."""

    reach: np.ndarray = np.full(len(_DIRECTIONS), np.inf)  # how far they lay in each direction
    persistence: float = 0.5  # the share of steps after which the goal was still the same


class Memory(NamedTuple):
    """The state of `predict`, a row per lane. Poses are on the lane's map."""

    maps: np.ndarray
    shifts: np.ndarray  # the body's pose after the action just chosen
    turns: np.ndarray
    anchor_shifts: np.ndarray  # its pose when the goal appeared
    anchor_turns: np.ndarray
    goals: np.ndarray
    priors: np.ndarray  # [lane, pose]: logarithms of odds, from the places visited
    beliefs: np.ndarray  # the same, with the evidence of the map
    nodes: np.ndarray  # [lane, pose]: which of the `Paths` leads there now
    stamp: int  # of the search that it belongs to; a newer fit starts afresh


class Search:
    """`field` marks the sensels, dead ones included, that a goal is a reading of."""

    def __init__(self, body: Body, field: np.ndarray, is_discrete: bool, habits: Habits) -> None:
        self.body, self.goal_body = body, body.part(field)
        self.brush = maps.brush_of(unit_spectrum(body.layout), body.chain.places)
        self.side = 2 * int(0.75 * len(grid_around(body.layout.places))) + 1
        self.poses = plans.Poses(self.goal_body.layout.places)
        reach = abs(body.layout.places - self.poses.centre).max() + self.poses.radius
        self.plan = (
            plans.Paths(self.poses, body.motor, body.is_rigid, 1.2 * reach)
            if is_discrete
            else plans.Steering(self.poses, body.motor, reach)
        )
        some = self.goal_body.chain.places[:40]
        seen = body.sees(self.plan.turns[:, None] * some + self.plan.shifts[:, None])
        self._overlaps = seen.mean(axis=1)
        self.expect(habits)

    def expect(self, habits: Habits) -> None:
        """Look for goals only where such goals lie."""
        offsets = self.plan.turns * self.poses.centre + self.plan.shifts - self.poses.centre
        is_usual = ((offsets[:, None] / _DIRECTIONS).real <= habits.reach).all(axis=1)
        is_usual &= self._overlaps >= _LEAST_OVERLAP
        self.nodes = np.flatnonzero(is_usual | (offsets == 0)).astype(np.int32)
        self.shifts, self.turns = self.plan.shifts[self.nodes], self.plan.turns[self.nodes]
        self.offsets = offsets[self.nodes]  # of the field's centre
        self.points = self.poses.points(self.shifts, self.turns)
        self.patience = max(_PATIENCE * habits.persistence, 0.01)
        self.is_fleeting = habits.persistence < 0.5
        self.stamp = zlib.crc32(self.points.tobytes())

    def reach_of(self, readings: np.ndarray, goals: np.ndarray) -> np.ndarray | None:
        """`Habits.reach`, from those fresh goals that it can place; None if they are too few."""
        self.expect(Habits())
        found: list[complex] = []
        for start in range(0, len(goals), 100):  # to keep the maps' memory small
            part = slice(start, start + 100)
            memory = self._believe(
                self.body.look(readings[part]), goals[part], None, np.ones(1, bool)
            )[0]
            is_placed = self._confidence(memory.beliefs) > _PLACED
            found.extend(self.offsets[memory.beliefs[is_placed].argmax(axis=1)])
        if len(found) < _FEWEST_GOALS:
            return None
        extents = np.quantile((np.array(found)[:, None] / _DIRECTIONS).real, 0.99, axis=0)
        return np.maximum(extents, 0) * 1.03 + 0.5

    def step(
        self,
        readings: np.ndarray,
        goals: np.ndarray,
        memory: Memory | None,
        starts: np.ndarray,
        roams: bool,
    ) -> tuple[np.ndarray, Memory]:
        """The features of each lane's next command, and the memory after it."""
        view = self.body.look(readings)
        memory, goal, here = self._believe(view, goals, memory, starts)
        beliefs = (
            self._lured(memory.beliefs, view) if roams and self.is_fleeting else memory.beliefs
        )
        if isinstance(self.plan, plans.Paths):
            choices = self.plan.choose(memory.nodes, _chances(beliefs), self.patience)
            memory = memory._replace(nodes=self.plan.after[memory.nodes, choices[:, None]])
            features = np.eye(len(self.body.is_rigid))[self.plan.actions[choices]]
        else:
            features = self.plan.towards(
                *self._target(self.plan, memory._replace(beliefs=beliefs), goal, here)
            )
        shifts, turns = self.body.motor.moves(features)
        shifts, turns = memory.shifts + memory.turns * shifts, memory.turns * turns
        return features, memory._replace(shifts=shifts, turns=turns)

    def _confidence(self, beliefs: np.ndarray) -> np.ndarray:
        """`[lane]`: the chance that the goal is at, or next to, its likeliest pose."""
        is_near = cdist(self.points[beliefs.argmax(axis=1)], self.points, "sqeuclidean") < 2
        return (_chances(beliefs) * is_near).sum(axis=1)

    def _lured(self, beliefs: np.ndarray, view: maps.Look) -> np.ndarray:
        """The beliefs, but where a guess is hopeless, faith in the pose farthest towards detail.

        The next goal may then be easier. With no detail in sight, it keeps to one direction.
        """
        places = self.body.chain.places - self.poses.centre
        headings = ((CONTRASTS[view.level] >= 1) * places).sum(axis=1) + places.std() * (2 + 1j)
        lanes = np.flatnonzero(self._confidence(beliefs) < _HOPELESS)
        beliefs = beliefs.copy()
        beliefs[lanes, (self.offsets * headings[lanes, None].conj()).real.argmax(axis=1)] += 1000
        return beliefs

    def _blank(self, goals: np.ndarray) -> Memory:
        lanes, poses = len(goals), len(self.nodes)
        origin = np.zeros(lanes, complex), np.ones(lanes, complex)
        blank = np.zeros((lanes, self.side, self.side, 3), np.float32)
        odds = np.zeros((lanes, poses), np.float32)
        nodes = np.zeros((lanes, poses if isinstance(self.plan, plans.Paths) else 0), np.int32)
        return Memory(blank, *origin, *origin, goals, odds, odds, nodes, self.stamp)

    def _believe(
        self, view: maps.Look, goals: np.ndarray, old: Memory | None, starts: np.ndarray
    ) -> tuple[Memory, maps.Look, np.ndarray]:
        """The memory with this look in it; the goal; and the body's pose from the anchor."""
        if old is None or old.stamp != self.stamp or len(old.goals) != len(goals):
            old, starts = self._blank(goals), np.ones(len(goals), bool)
        body, goal = self.body, self.goal_body.look(goals)
        shifts, turns = np.where(starts, 0, old.shifts), np.where(starts, 1, old.turns)
        painted, scrolls, is_new = maps.paint(
            old.maps, starts, shifts, turns, view, body.chain, self.brush
        )
        shifts = shifts - scrolls
        is_new |= (goals != old.goals).any(axis=1)
        anchor_shifts = np.where(is_new, shifts, old.anchor_shifts - scrolls)
        anchor_turns = np.where(is_new, turns, old.anchor_turns)
        priors, beliefs, nodes = old.priors.copy(), old.beliefs.copy(), old.nodes.copy()
        priors[is_new], beliefs[is_new], nodes[is_new] = 0, 0, self.nodes[: nodes.shape[1]]

        here = self.poses.points((shifts - anchor_shifts) / anchor_turns, turns / anchor_turns)
        plans.rule_out(self.points, here, priors, beliefs, self.plan.penalty)
        poses = anchor_shifts, anchor_turns, self.shifts, self.turns
        maps.weigh(
            painted, *poses, beliefs, priors, is_new, goal, self.goal_body.chain, body.flicker
        )
        memory = Memory(
            painted, shifts, turns, *poses[:2], goals, priors, beliefs, nodes, self.stamp
        )
        return memory, goal, here

    def _target(
        self, plan: plans.Steering, memory: Memory, goal: maps.Look, here: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The pose to head for, as the body sees it, found more finely than the lattice allows."""
        points = plans.densest(self.points, memory.beliefs, here, self.patience)
        shifts, turns = self.poses.from_points(points)
        shifts = memory.anchor_shifts + memory.anchor_turns * shifts
        turns = memory.anchor_turns * turns

        odds, priors = np.zeros((2, len(shifts), len(plan.nudges[0])), np.float32)
        poses, every = (shifts, turns, *plan.nudges), np.ones(len(odds), bool)
        maps.weigh(
            memory.maps, *poses, odds, priors, every, goal, self.goal_body.chain, self.body.flicker
        )
        middle = (_chances(odds)[..., None] * self.poses.points(*plan.nudges)).sum(axis=1)
        nudge_shifts, nudge_turns = self.poses.from_points(middle)
        shifts, turns = shifts + turns * nudge_shifts, turns * nudge_turns
        return (shifts - memory.shifts) / memory.turns, turns / memory.turns


def _chances(beliefs: np.ndarray) -> np.ndarray:
    odds = np.exp(beliefs - beliefs.max(axis=1, keepdims=True))
    return odds / odds.sum(axis=1, keepdims=True)
