"""What each command does: a rigid move of the sensels, as a function of the command.

A command's `features` are one-hot for a discrete motor, and its components and a 1 otherwise.
"""

from typing import NamedTuple

import numpy as np

from smc_agents.core.kernels import kernel
from smc_agents.geometry.texture import CELL, as_pairs, grid_around, nearest

_ROWS, _ROWS_PER_ACTION = 192, 24  # transitions that the search for first moves looks at
_PROBES = 100
_TRIALS = 1000  # of random sample consensus
_CLEAR_MATCH = 6.0  # in standard errors; after a jump, the best of all moves stays below it


class Motor(NamedTuple):
    """The body slides and turns about `pivot`, each by a linear function of the features.

    `swerve` is the share of the turn that the slide's direction takes part in.
    """

    gains: np.ndarray  # [feature, (real slide, imaginary slide, angle)]
    pivot: complex = np.complex128(0)
    swerve: float = 0.0

    def moves(self, features: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Shifts and turns: afterwards, a sensel at `z` reads what lay at `turn * z + shift`."""
        slides, angles = features @ (self.gains[:, :2] @ [1, 1j]), features @ self.gains[:, 2]
        turns = np.exp(1j * angles)
        return np.exp(1j * self.swerve * angles) * slides + (1 - turns) * self.pivot, turns

    def jacobian(self, features: np.ndarray) -> np.ndarray:
        """`[row, (real shift, imaginary shift, angle), parameter]`, in the order of `stepped`."""
        shifts, turns = self.moves(features)
        angles, slides = features @ self.gains[:, 2], shifts - (1 - turns) * self.pivot
        swerved = np.exp(1j * self.swerve * angles)
        by_angle = 1j * (self.swerve * slides - turns * self.pivot)
        by_gain = features[..., None] * np.column_stack([swerved, 1j * swerved, by_angle])[:, None]
        by_rest = np.column_stack([1 - turns, 1j * (1 - turns), 1j * angles * slides])
        of_shift = np.hstack([by_gain.reshape(len(features), -1), by_rest])
        of_angle = np.zeros(of_shift.shape)
        of_angle[:, 2:-3:3] = features
        return np.stack([of_shift.real, of_shift.imag, of_angle], axis=1)

    def in_units_of(self, unit: float) -> "Motor":
        return Motor(self.gains / [unit, unit, 1], self.pivot / unit, self.swerve)

    def stepped(self, step: np.ndarray) -> "Motor":
        gains = self.gains + step[:-3].reshape(-1, 3)
        return Motor(gains, self.pivot + complex(*step[-3:-1]), float(self.swerve + step[-1]))


def radius_of(places: np.ndarray) -> float:
    """How far a turn of one radian carries the typical sensel."""
    return float(places.std())


def first_motor(
    places: np.ndarray,
    before: np.ndarray,
    features: np.ndarray,
    after: np.ndarray,
    is_discrete: bool,
    rng: np.random.Generator,
) -> tuple[Motor, np.ndarray]:
    """A rough motor, from trying every move on the most detailed transitions.

    Also whether each feature has a move at all: a discrete action may be untried, or a jump.
    """
    around = nearest(places, places, 13)[1]
    blur = np.zeros((len(places),) * 2, np.float32)
    np.put_along_axis(blur, around, 1 / around.shape[1], axis=1)
    details = [light - light @ blur.T for light in (before, after)]
    order = np.argsort(-np.minimum(*(np.median(abs(detail), axis=1) for detail in details)))
    if is_discrete:
        each = max(_ROWS // features.shape[1], _ROWS_PER_ACTION)
        chosen = [order[column[order] > 0][:each] for column in features.T]
        rows, counts = np.concatenate(chosen), np.array([len(part) for part in chosen])
    else:
        rows, counts = order[:_ROWS], np.ones(len(order[:_ROWS]), int)
    # Rows that share a move add up their evidence, so fewer sensels will do.
    probes = rng.permutation(len(places))[: _PROBES if is_discrete else None]
    old, new = (
        (part[rows] / (part[rows].std(axis=1)[:, None] + 1e-9)).clip(-2, 2) for part in details
    )
    moves, strengths = _best_moves(places, places[probes], old, new[:, probes], counts)
    if is_discrete:
        return Motor(moves), strengths > _CLEAR_MATCH
    gains = _consensus(features[rows], moves, np.array([1, 1, radius_of(places)]), rng)
    return Motor(gains), np.ones(features.shape[1], bool)


def _best_moves(
    places: np.ndarray,
    probes: np.ndarray,
    before: np.ndarray,
    after: np.ndarray,
    counts: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """For each run of `counts` rows, the move under which details match best, and how well."""
    distances, owners = (table[..., 0] for table in nearest(places, grid_around(places), 1))
    closeness = np.where(distances < 1.2, np.exp(-(distances**2)), 0).astype(np.float32)
    reach = int(1.5 * abs(as_pairs(places)).max()) + 1
    ticks = np.arange(-reach, reach + 1.0)
    angles = np.fft.fftfreq(4 * int(np.ceil(np.pi / 2 * radius_of(places)))) * 2 * np.pi
    moves = np.stack(np.meshgrid(ticks, ticks, angles), axis=-1).reshape(-1, 3)
    best, strengths = _match(
        probes, owners, closeness, moves, before.T.copy(), after.T.copy(), counts
    )
    return moves[best], strengths


def _consensus(
    features: np.ndarray, moves: np.ndarray, scales: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """The linear map that most of the rows agree on, whatever the others say."""
    picks = rng.integers(len(features), size=(_TRIALS, features.shape[1] + 1))
    trials = np.linalg.pinv(features[picks]) @ moves[picks]

    def agreement(gains: np.ndarray) -> np.ndarray:
        return 1 / (1 + (((features @ gains - moves) * scales) ** 2).sum(axis=-1))

    gains = trials[agreement(trials).sum(axis=1).argmax()]
    for _ in range(10):
        weights = agreement(gains)[:, None]
        gains = np.linalg.lstsq(weights * features, weights * moves)[0]
    return gains


@kernel
def _match(
    places: np.ndarray,
    owners: np.ndarray,
    closeness: np.ndarray,
    moves: np.ndarray,
    before: np.ndarray,
    after: np.ndarray,
    counts: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """`before` and `after` are `[sensel, row]`, so that the inner loop is SIMD work."""
    side, sums = len(owners), np.empty(before.shape[1], np.float32)
    best, scores = np.zeros(len(counts), np.int64), np.zeros(len(counts))
    strengths = np.zeros(len(counts))
    for move, (real, imaginary, angle) in enumerate(moves):
        turn, shift = np.exp(1j * angle) / CELL, complex(real, imaginary) / CELL
        sums[:], overlap = 0, 0.0
        for sensel, place in enumerate(places):
            cell = turn * place + shift + side / 2 * (1 + 1j)
            if 0 <= cell.real < side and 0 <= cell.imag < side:
                weight = closeness[int(cell.real), int(cell.imag)]
                if weight:
                    overlap += weight**2
                    old, new = before[owners[int(cell.real), int(cell.imag)]], after[sensel]
                    for row in range(len(sums)):
                        sums[row] += weight * old[row] * new[row]
        if overlap < 0.06 * len(places):
            continue
        start, scale = 0, overlap**-0.5
        for group, count in enumerate(counts):
            total = 0.0
            for row in range(start, start + count):
                total += sums[row]
            start += count
            if total * scale > scores[group]:
                best[group], scores[group] = move, total * scale
                strengths[group] = total / np.sqrt(overlap * count)
    return best, strengths
