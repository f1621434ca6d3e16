"""Pools an episode's looks into one map of the scene, and weighs where on it the goal was read.

A map is `[row, column, (light, doubt, noise)]`. Its error at a cell has the variance
`contrast * doubt + noise`. Place 0 is its middle cell. Every kernel treats each lane on its own.
"""

from typing import NamedTuple

import numpy as np

from smc_agents.core.kernels import kernel
from smc_agents.geometry.places import CONTRASTS
from smc_agents.geometry.texture import CELL, Kriging, grid_around, krige, nearest

f32 = np.float32

_UNKNOWN = 1e4  # the doubt of a cell never seen
_PARENTS, _SOURCES, _AROUND = 8, 12, 40  # sensels behind a guess, a painted cell, and a contrast
_BLUR = f32(0.1)  # the doubt that comes of the map's cells and of inexact poses
_AGEING = f32(0.01)  # the doubt that each move adds
_CAUTION = f32(1.6)  # on the variances, since contrasts are estimates too
_TAILS = f32(6)  # Student's degrees of freedom
_TEMPER = f32(0.6)  # on the log-likelihood, since neighbours' errors are not independent
_MARGIN = f32(12)  # a pose this far behind in log-odds is no longer weighed
_QUOTA = 400  # poses that are weighed in full


class Chain(NamedTuple):
    """Sensels from coarse to fine, each estimated from earlier ones (Vecchia's approximation)."""

    order: np.ndarray
    places: np.ndarray  # in that order, as are the rest
    kriging: Kriging
    around: np.ndarray  # [sensel, rank]: the sensels that tell its contrast
    say: np.ndarray  # [rank]: how much each counts
    contrasts: np.ndarray  # [level]


class Look(NamedTuple):
    """Readings in a chain's order, each `[lane, sensel]`."""

    light: np.ndarray
    noise: np.ndarray
    level: np.ndarray  # of the contrast around the sensel, as an index into the chain's
    guess: np.ndarray  # from the earlier sensels of the chain
    spread: np.ndarray  # the variance of the light about that guess


def chain_of(spectrum: np.ndarray, places: np.ndarray, noise: float) -> Chain:
    distances = abs(places[:, None] - places)
    order = [int(abs(places - places.mean()).argmin())]
    gaps = distances[order[0]].copy()
    for _ in range(len(places) - 1):  # each time, the sensel farthest from those so far
        gaps[order[-1]] = -1
        order.append(int(gaps.argmax()))
        gaps = np.minimum(gaps, distances[order[-1]])
    places, is_earlier = places[order], np.tri(len(order), k=-1, dtype=bool)
    parents = np.argsort(np.where(is_earlier, distances[order][:, order], np.inf))[:, :_PARENTS]
    parents[~np.take_along_axis(is_earlier, parents, axis=1)] = -1
    kriging = krige(spectrum, places, places, parents, 1 / CONTRASTS)
    kriging.doubt[0] = _UNKNOWN**2
    around = nearest(places, places, _AROUND)[1].astype(np.uint32)
    say = (1 / (1 + np.arange(around.shape[1]) / 8) ** 2).astype(f32)
    return Chain(np.array(order), places, kriging, around, say, (noise * CONTRASTS).astype(f32))


def brush_of(spectrum: np.ndarray, places: np.ndarray) -> Kriging:
    """How a look paints each cell of the grid around it. Its weights are `[cell, level, rank]`."""
    cells = grid_around(places).ravel()
    brush = krige(spectrum, places, cells, nearest(places, cells, _SOURCES)[1], 1 / CONTRASTS)
    return brush._replace(weights=np.ascontiguousarray(brush.weights.swapaxes(1, 2)))


def look_of(chain: Chain, light: np.ndarray, noise: np.ndarray) -> Look:
    light, noise = (np.ascontiguousarray(values[:, chain.order]) for values in (light, noise))
    levels = _levels(chain, light.T.copy(), noise.T.copy()).T.astype(np.uint8, order="C")
    return Look(light, noise, levels, *_guesses(chain, light, noise, levels))


@kernel
def _log(value: np.float32) -> np.float32:
    """Right to 0.004, and plain arithmetic, so that loops with it compile to SIMD."""
    bits = f32(value).view(np.int32)
    fraction = f32(bits & np.int32(0x7FFFFF)) * f32(2**-23)
    chord = f32(bits - np.int32(127 << 23)) * f32(0.693147 * 2**-23)
    return chord + f32(0.24) * fraction * (f32(1) - fraction)


@kernel
def _levels(chain: Chain, light: np.ndarray, noise: np.ndarray) -> np.ndarray:
    """The likeliest contrast around each sensel. All are `[sensel, lane]`, for SIMD's sake."""
    parents, weights, doubt = chain.kriging
    lanes = light.shape[1]
    levels, least = np.zeros(light.shape, np.int32), np.full_like(light, np.inf)
    costs, misses, totals = np.zeros_like(light), np.empty(lanes, f32), np.empty(lanes, f32)
    for level, contrast in enumerate(chain.contrasts):
        for sensel in range(1, len(light)):
            for lane in range(lanes):
                misses[lane] = light[sensel, lane]
                totals[lane] = contrast * doubt[sensel, level] + noise[sensel, lane]
            for rank, parent in enumerate(parents[sensel]):
                weight = weights[sensel, rank, level]
                for lane in range(lanes):
                    misses[lane] -= weight * light[parent, lane]
                    totals[lane] += weight * weight * noise[parent, lane]
            for lane in range(lanes):
                costs[sensel, lane] = misses[lane] ** 2 / totals[lane] + _log(totals[lane])
        for sensel in range(len(light)):
            totals[:] = 0
            for rank, other in enumerate(chain.around[sensel]):
                say = chain.say[rank]
                for lane in range(lanes):
                    totals[lane] += say * costs[other, lane]
            for lane in range(lanes):
                if totals[lane] < least[sensel, lane]:
                    levels[sensel, lane], least[sensel, lane] = level, totals[lane]
    return levels


@kernel
def _guesses(
    chain: Chain, light: np.ndarray, noise: np.ndarray, levels: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    parents, weights, doubt = chain.kriging
    guesses, spreads = np.empty_like(light), np.empty_like(light)
    for lane in range(len(light)):
        for sensel, level in enumerate(levels[lane]):
            guess, spread = f32(0), chain.contrasts[level] * doubt[sensel, level]
            for rank in range(parents.shape[1]):
                parent, weight = parents[sensel, rank], weights[sensel, rank, level]
                guess += weight * light[lane, parent]
                spread += weight * weight * noise[lane, parent]
            guesses[lane, sensel], spreads[lane, sensel] = guess, spread
    return guesses, spreads


@kernel
def _read(flat: np.ndarray, side: int, row: np.float32, column: np.float32) -> tuple:
    """A flattened map's light between its cells, and the nearest cell's doubt and noise.

    Places beyond the map read its rim.
    """
    last = f32(side - 1.001)
    row = min(row, last) if row > 0 else f32(0)  # NaN too, since nothing checks the bounds
    column = min(column, last) if column > 0 else f32(0)
    top, left = np.int32(row), np.int32(column)
    down, right = row - f32(top), column - f32(left)
    first, below, beside = np.uint32(3 * (top * side + left)), np.uint32(3 * side), np.uint32(3)
    upper = flat[first] + right * (flat[first + beside] - flat[first])
    lower = flat[first + below] + right * (flat[first + below + beside] - flat[first + below])
    near = first + below * np.uint32(down > 0.5) + beside * np.uint32(right > 0.5)
    return upper + down * (lower - upper), flat[near + np.uint32(1)], flat[near + np.uint32(2)]


@kernel
def paint(
    old: np.ndarray,
    is_new: np.ndarray,
    shifts: np.ndarray,
    turns: np.ndarray,
    look: Look,
    chain: Chain,
    brush: Kriging,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The maps with one more look each, taken at the given poses on them.

    A map scrolls to keep the look in its middle, and starts afresh if the look does not fit it.
    Returns the maps, how far each scrolled, and which started afresh.
    """
    places, contrasts = chain.places, chain.contrasts
    side, span = old.shape[1], round(len(brush.sources) ** 0.5)
    maps, scrolls, is_new = np.empty_like(old), np.zeros_like(shifts), is_new.copy()
    expected, light = np.zeros(len(places), f32), np.empty(len(places), f32)
    weights, view = np.empty(len(places), f32), np.empty((span * span, 5), f32)
    for lane, turn in enumerate(turns):
        gain = f32(1)
        if not is_new[lane]:
            flat, above, below = old[lane].reshape(-1), 1.0, 1.0
            for sensel, place in enumerate(places):
                at = (turn * place + shifts[lane]) / CELL + side // 2 * (1 + 1j)
                value, doubt, noise = _read(flat, side, f32(at.real), f32(at.imag))
                contrast = contrasts[look.level[lane, sensel]]
                weight = 1 / (contrast * (doubt + _BLUR) + noise + look.noise[lane, sensel])
                weights[sensel], expected[sensel] = weight if doubt < 2 else 0, value
                above += weights[sensel] * value * look.light[lane, sensel]
                below += weights[sensel] * value * value
            gain = f32(min(max(above / below, 0.2), 5))
            misfits = weights * (look.light[lane] - gain * expected) ** 2
            is_new[lane] = (misfits > 4).sum() > np.count_nonzero(weights) / 2
        if is_new[lane]:
            maps[lane, :, :, 0], maps[lane, :, :, 1:] = look.light[lane].mean(), _UNKNOWN
            gain, scale = f32(1), f32(1)
        else:
            down, right = round(shifts[lane].real / CELL), round(shifts[lane].imag / CELL)
            scrolls[lane], scale = CELL * complex(down, right), gain ** f32(0.25)
            _scroll(old[lane], maps[lane], down, right, scale)
        for sensel in range(len(places)):
            light[sensel] = look.light[lane, sensel] * scale / gain
            expected[sensel] *= scale
        _interpolate(brush, light, expected, look.noise[lane], look.level[lane], contrasts, view)
        _blend(maps[lane], view, shifts[lane] - scrolls[lane], turn)
    return maps, scrolls, is_new


@kernel
def _scroll(old: np.ndarray, new: np.ndarray, down: int, right: int, scale: np.float32) -> None:
    """The new map takes on some of the latest look's gain, so that no one look sets it."""
    side = len(old)
    for row in range(side):
        source = min(max(row + down, 0), side - 1)
        for column in range(side):
            along = np.uint64(min(max(column + right, 0), side - 1))
            is_inside = 0 < row + down < side - 1 and 0 < column + right < side - 1
            new[row, column, 0] = old[source, along, 0] * scale
            new[row, column, 1] = old[source, along, 1] + _AGEING if is_inside else f32(_UNKNOWN)
            new[row, column, 2] = old[source, along, 2]
    new[0, :, 1] = new[-1, :, 1] = new[:, 0, 1] = new[:, -1, 1] = _UNKNOWN


@kernel
def _interpolate(
    brush: Kriging,
    light: np.ndarray,
    expected: np.ndarray,
    noise: np.ndarray,
    levels: np.ndarray,
    contrasts: np.ndarray,
    view: np.ndarray,
) -> None:
    """Fills `view[cell, (light, expected, doubt, noise, contrast)]`."""
    sources, weights, doubts = brush
    for cell in range(len(sources)):
        level = levels[sources[cell, 0]]
        value, old, variance = f32(0), f32(0), f32(0)
        for rank in range(sources.shape[1]):
            source, weight = sources[cell, rank], weights[cell, level, rank]
            value += weight * light[source]
            old += weight * expected[source]
            variance += weight * weight * noise[source]
        view[cell, 0], view[cell, 1], view[cell, 2] = value, old, doubts[cell, level]
        view[cell, 3], view[cell, 4] = variance, contrasts[level]


@kernel
def _blend(map_: np.ndarray, view: np.ndarray, shift: complex, turn: complex) -> None:
    """A Kalman update of each cell, which keeps the detail that the look is too coarse to see."""
    side, span = len(map_), round(len(view) ** 0.5)
    back, below = np.complex64(turn.conjugate()), np.uint64(span)
    corner = np.complex64(back * (-shift / CELL - side // 2 * (1 + 1j)) + span // 2 * (1 + 1j))
    for row in range(1, side - 1):
        for column in range(1, side - 1):
            down = corner.real + back.real * f32(row) - back.imag * f32(column)
            right = corner.imag + back.imag * f32(row) + back.real * f32(column)
            if not (0 <= down < span - 1 and 0 <= right < span - 1):
                continue
            a = np.uint64(np.int32(down) * span + np.int32(right))
            b, c, d = a + np.uint64(1), a + below, a + below + np.uint64(1)
            down, right = down - f32(np.int32(down)), right - f32(np.int32(right))
            wd = down * right
            wa, wb, wc = f32(1) - down - right + wd, right - wd, down - wd
            value = wa * view[a, 0] + wb * view[b, 0] + wc * view[c, 0] + wd * view[d, 0]
            old = wa * view[a, 1] + wb * view[b, 1] + wc * view[c, 1] + wd * view[d, 1]
            doubt = wa * view[a, 2] + wb * view[b, 2] + wc * view[c, 2] + wd * view[d, 2]
            noise, contrast = view[a, 3], view[a, 4]
            known, known_doubt = map_[row, column, 0], map_[row, column, 1]
            before = contrast * known_doubt + map_[row, column, 2]
            share = before / (before + contrast * doubt + noise)
            rest = f32(1) - share
            map_[row, column, 0] += share * (value - known + rest * (known - old))
            map_[row, column, 1] = rest * rest * known_doubt + share * share * doubt
            map_[row, column, 2] = rest * rest * map_[row, column, 2] + share * share * noise


@kernel
def weigh(
    maps: np.ndarray,
    anchor_shifts: np.ndarray,
    anchor_turns: np.ndarray,
    shifts: np.ndarray,
    turns: np.ndarray,
    beliefs: np.ndarray,
    priors: np.ndarray,
    is_new: np.ndarray,
    goal: Look,
    chain: Chain,
    flicker: float,
) -> None:
    """Updates `beliefs[lane, pose]`, the logarithms of the odds that the goal was read there.

    Poses count from each lane's anchor. Unless the goal `is_new`, only the likeliest are weighed.
    Those that fall behind on the first sensels are spared the rest.
    """
    side, count = maps.shape[1], len(shifts)
    live, work = np.empty(count, np.uint32), np.empty((9, count), f32)
    rows, columns, cosines, sines = work[0], work[1], work[2], work[3]
    scores, gains, gain_doubts = work[4], work[5], work[6]
    values, errors = work[7], work[8]
    lags = np.empty(count, f32)
    for lane in range(len(maps)):
        flat, belief, size = maps[lane].reshape(-1), beliefs[lane], 0
        cut = f32(-np.inf) if is_new[lane] else _cut(belief, _QUOTA)
        for pose in range(count):
            lags[pose] = np.inf
            if belief[pose] >= cut:
                turn = anchor_turns[lane] * turns[pose] / CELL
                at = (anchor_turns[lane] * shifts[pose] + anchor_shifts[lane]) / CELL
                rows[size], columns[size] = at.real + side // 2, at.imag + side // 2
                cosines[size], sines[size], live[size] = turn.real, turn.imag, pose
                scores[size], gains[size], gain_doubts[size] = priors[lane, pose], 1, flicker
                size += 1
        least_lag = f32(0)
        for sensel, place in enumerate(chain.places):
            if sensel in (16, 32, 64):
                best = scores[:size].max()
                cut, kept = _cut(scores[:size], max(count * 4 // sensel, _QUOTA)), 0
                for index in range(size):
                    if scores[index] >= cut:
                        for quantity in range(7):
                            work[quantity, kept] = work[quantity, index]
                        live[kept] = live[index]
                        kept += 1
                    else:
                        lags[live[index]] = best - scores[index]
                size, least_lag = kept, max(least_lag, best - cut)
            x, y = f32(place.real), f32(place.imag)
            contrast = chain.contrasts[goal.level[lane, sensel]]
            for index in range(size):
                row = rows[index] + cosines[index] * x - sines[index] * y
                column = columns[index] + sines[index] * x + cosines[index] * y
                values[index], doubt, noise = _read(flat, side, row, column)
                errors[index] = _CAUTION * (contrast * (doubt + _BLUR) + noise)
            _score(
                scores[:size],
                gains,
                gain_doubts,
                values,
                errors,
                goal.light[lane, sensel],
                goal.noise[lane, sensel],
                goal.guess[lane, sensel],
                goal.spread[lane, sensel] * _CAUTION,
            )
        best = scores[:size].max()
        # A pose that was dropped early, however narrowly, is no likelier than those that went on.
        least_lag = min(max(least_lag, best - scores[:size].min()), _MARGIN)
        for pose in range(count):
            if lags[pose] < np.inf:
                belief[pose] = best - max(lags[pose], least_lag)
        for index in range(size):
            belief[live[index]] = scores[index]


@kernel
def _cut(scores: np.ndarray, quota: int) -> np.float32:
    """The least score within `_MARGIN` of the best that about `quota` scores reach at most."""
    low, high = scores.max() - _MARGIN, scores.max()
    if np.count_nonzero(scores >= low) <= quota:
        return low
    for _ in range(8):
        middle, above = (low + high) / f32(2), 0
        for index in range(len(scores)):
            above += scores[index] >= middle
        low, high = (middle, high) if above > quota else (low, middle)
    return low


@kernel
def _score(
    scores: np.ndarray,
    gains: np.ndarray,
    gain_doubts: np.ndarray,
    values: np.ndarray,
    errors: np.ndarray,
    light: np.float32,
    noise: np.float32,
    guess: np.float32,
    spread: np.float32,
) -> None:
    """Adds one goal sensel's log-likelihood for each pose, under Student's t.

    Its light is expected between the map's value and the guess from the goal's earlier sensels.
    Off the map only that guess is left, so poses that overlap the map unequally compare fairly.
    The gain between map and goal is followed by a Kalman filter.
    """
    for index in range(len(scores)):
        value, gain_doubt = values[index], gain_doubts[index]
        mapped, error = gains[index] * value, errors[index] + value * value * gain_doubt
        share = spread / (error + spread)
        variance = noise + share * error
        miss = light - guess - share * (mapped - guess)
        surprise = _log(f32(1) + miss * miss / (_TAILS * variance))
        scores[index] -= _TEMPER / f32(2) * ((_TAILS + f32(1)) * surprise + _log(variance))
        rate = gain_doubt * value / (error + noise)
        gains[index] += rate * (light - mapped)
        gain_doubts[index] = gain_doubt * (f32(1) - rate * value)
