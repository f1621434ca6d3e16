"""The poses that a goal may have, and the way to them, for each kind of motor."""

import numpy as np
from scipy.spatial import KDTree

from smc_agents.core.kernels import kernel
from smc_agents.geometry.moves import Motor, radius_of

_MOST_POSES = 20_000
_SAME = 0.7  # poses that put the sensels this near each other count as one
_STRIDE = 0.75  # between the poses that are tried for a continuous motor


class Poses:
    """Poses of the goal's field, with a distance between them: how far its sensels are apart."""

    def __init__(self, places: np.ndarray) -> None:
        self.centre, self.radius = complex(places.mean()), radius_of(places)

    def points(self, shifts: np.ndarray, turns: np.ndarray) -> np.ndarray:
        """`[..., 4]`: points whose Euclidean distances are those of the poses."""
        centres, rims = turns * self.centre + shifts, turns * self.radius
        return np.stack([centres.real, centres.imag, rims.real, rims.imag], axis=-1)

    def at(self, centres: np.ndarray, turns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        centres, turns = (part.ravel() for part in np.broadcast_arrays(centres, turns))
        return centres - turns * self.centre, turns

    def from_points(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        angles = np.arctan2(points[:, 3], points[:, 2])
        return self.at(points[:, 0] + 1j * points[:, 1], np.exp(1j * angles))


class Paths:
    """For a discrete motor: all the poses that its moves lead to within `reach`, and how soon."""

    penalty = 20.0  # in log-odds, for a pose that the body has been at

    def __init__(self, poses: Poses, motor: Motor, is_rigid: np.ndarray, reach: float) -> None:
        self.actions = np.flatnonzero(is_rigid)
        shifts, turns = motor.moves(np.eye(len(is_rigid))[self.actions])
        self.shifts, self.turns, lengths = np.zeros(1, complex), np.ones(1, complex), np.zeros(1)
        while (last := lengths == lengths[-1]).any() and len(lengths) < _MOST_POSES:
            new_shifts = (self.shifts[last, None] + self.turns[last, None] * shifts).ravel()
            new_turns = (self.turns[last, None] * turns).ravel()
            points = poses.points(new_shifts, new_turns)
            known = KDTree(poses.points(self.shifts, self.turns))
            is_new = known.query(points, distance_upper_bound=_SAME)[0] > _SAME
            is_new &= abs(points[:, :2] @ [1, 1j] - poses.centre) < reach
            twins = KDTree(points).query_pairs(_SAME, output_type="ndarray")
            is_new[twins[:, 1]] = False
            if not is_new.any():
                break
            self.shifts = np.append(self.shifts, new_shifts[is_new])
            self.turns = np.append(self.turns, new_turns[is_new])
            lengths = np.append(lengths, np.full(is_new.sum(), lengths[-1] + 1))
        # Where each pose lies after each move; one more, never reached, stands for all others.
        seen = poses.points((self.shifts[:, None] - shifts) / turns, self.turns[:, None] / turns)
        tree = KDTree(poses.points(self.shifts, self.turns))
        after = tree.query(seen, distance_upper_bound=2 * _SAME)[1]
        self.after = np.vstack([after, np.full(len(shifts), len(after))]).astype(np.int32)
        self.lengths = np.append(lengths, np.inf)

    def choose(self, nodes: np.ndarray, chances: np.ndarray, patience: float) -> np.ndarray:
        """The move that brings the goal nearest, in expectation. Both are `[lane, pose]`."""
        return _expected(nodes, chances, patience ** self.lengths[self.after]).argmax(axis=1)


class Steering:
    """For a continuous motor: a lattice of poses within `reach`, and commands that head for one."""

    penalty = 3.0  # mild, since the body may have only just missed the goal

    def __init__(self, poses: Poses, motor: Motor, reach: float) -> None:
        self.poses, self.motor = poses, motor
        can_turn = abs(motor.gains[:-1, 2]).sum() * poses.radius > _STRIDE / 2
        headings = int(2 * np.pi * poses.radius / _STRIDE) + 1 if can_turn else 1
        stride = max(_STRIDE, reach * (np.pi * headings / _MOST_POSES / 2) ** 0.5)
        ticks = stride * np.arange(-(reach // stride), reach // stride + 1)
        centres = poses.centre + ticks[:, None, None] + 1j * ticks[:, None]
        self.shifts, self.turns = poses.at(
            centres, np.exp(2j * np.pi * np.arange(headings) / headings)
        )
        nudges = np.array([-1, 0, 1]) * 0.4
        centres = poses.centre + stride * (nudges[:, None, None] + 1j * nudges[:, None])
        angles = nudges * 2 * np.pi / headings if can_turn else np.zeros(1)
        self.nudges = poses.at(centres, np.exp(1j * angles))

    def towards(self, shifts: np.ndarray, turns: np.ndarray) -> np.ndarray:
        """The features of the commands whose moves come nearest to the given ones."""
        gains, pivot, swerve = self.motor
        scaled = gains * [1, 1, self.poses.radius]
        slides, angles = shifts - (1 - turns) * pivot, np.angle(turns)
        features = np.zeros((len(shifts), len(gains)))
        features[:, -1] = 1
        for _ in range(20):  # coordinate descent, which keeps within the box
            wanted = slides * np.exp(-1j * swerve * (features * gains[:, 2]).sum(axis=1))
            left = np.column_stack([wanted.real, wanted.imag, angles * self.poses.radius])
            left -= (features[..., None] * scaled).sum(axis=1)
            for component, effect in enumerate(scaled[:-1]):
                step = (left * effect).sum(axis=1) / (effect @ effect + 1e-3)
                step = (features[:, component] + step).clip(-1, 1) - features[:, component]
                features[:, component] += step
                left -= step[:, None] * effect
        return features


@kernel
def _expected(nodes: np.ndarray, chances: np.ndarray, worth: np.ndarray) -> np.ndarray:
    totals = np.zeros((len(nodes), worth.shape[1]))
    for lane in range(len(nodes)):
        for pose, chance in enumerate(chances[lane]):
            if chance > 1e-6:
                for action in range(worth.shape[1]):
                    totals[lane, action] += chance * worth[nodes[lane, pose], action]
    return totals


@kernel
def densest(
    points: np.ndarray, beliefs: np.ndarray, here: np.ndarray, patience: float
) -> np.ndarray:
    """`[lane, 4]`: the middle of the likeliest cluster of poses, with a bonus for being near."""
    targets = np.zeros((len(beliefs), 4))
    for lane, belief in enumerate(beliefs):
        likely = np.flatnonzero(belief > belief.max() - 5)
        likely = likely[np.argsort(-belief[likely])[:200]]
        chances, cloud = np.exp(belief[likely] - belief.max()), points[likely]
        best = -1.0
        for candidate in cloud[:24]:
            worth, mass, middle = 0.0, 0.0, np.zeros(4)
            for index, chance in enumerate(chances):
                square = 0.0
                for axis in range(4):
                    square += (cloud[index, axis] - candidate[axis]) ** 2
                weight = chance / (1 + square**2)
                mass += weight
                worth += weight + 0.5 * patience * chance / (1 + square / 9)
                for axis in range(4):
                    middle[axis] += weight * cloud[index, axis]
            worth /= 1 + 0.2 * patience * np.sqrt(((candidate - here[lane]) ** 2).sum())
            if worth > best:
                best, targets[lane] = worth, middle / mass
    return targets


@kernel
def rule_out(
    points: np.ndarray, here: np.ndarray, priors: np.ndarray, beliefs: np.ndarray, penalty: float
) -> None:
    """The goal is not where the body is, or the search would be over."""
    for lane in range(len(here)):
        for pose in range(len(points)):
            square = 0.0
            for axis in range(4):
                square += (points[pose, axis] - here[lane, axis]) ** 2
            if square < _SAME**2:
                priors[lane, pose] -= penalty * (1 - square / _SAME**2)
                beliefs[lane, pose] -= penalty * (1 - square / _SAME**2)
