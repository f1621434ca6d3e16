"""The learned body, and its fit: each reading should be the last one, moved."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import linalg

from smc_agents.core.kernels import kernel
from smc_agents.geometry import places as stills
from smc_agents.geometry import responses
from smc_agents.geometry.maps import Chain, Look, chain_of, look_of
from smc_agents.geometry.moves import Motor, first_motor
from smc_agents.geometry.places import Layout
from smc_agents.geometry.texture import (
    CELL,
    Kriging,
    as_pairs,
    grid_around,
    krige,
    nearest,
    spacing,
)

_SOURCES = 8  # sensels that a prediction draws on
_MOVERS = 4  # of them, those whose places it helps to correct
_LEAST_DOUBT = 0.1
_SETTLED = 0.025  # a step this small ends the refinement


class Sample(NamedTuple):
    """Transitions: readings `[row, sensel]` around commands `[row, feature]`."""

    before: np.ndarray
    features: np.ndarray
    after: np.ndarray

    def head(self, rows: int) -> "Sample":
        return Sample(*(part[:rows] for part in self))


class Forecast(NamedTuple):
    """Of the next reading, each `[row, sensel]`."""

    light: np.ndarray
    gradient: np.ndarray  # of that light, in the plane
    doubt: np.ndarray  # its error's variance at contrast 1; infinite out of sight
    cell: np.ndarray  # of the grid, where it was read off


class Misfit(NamedTuple):
    forecast: Forecast  # scaled by the gains
    gains: np.ndarray  # [row]: how much brighter the later reading was
    errors: np.ndarray  # [row, sensel]
    variances: np.ndarray  # [row, sensel]: of such errors


@dataclass(frozen=True, eq=False)
class Body:
    """All that is known of a body. Arrays by sensel hold only the sensels that are `alive`."""

    alive: np.ndarray
    curves: np.ndarray
    layout: Layout
    noise: float  # a variance of light
    motor: Motor
    is_rigid: np.ndarray  # [feature]: whether it has a known move
    flicker: float = 0.0  # the variance of the gain from one reading to the next

    @cached_property
    def kriging(self) -> Kriging:
        """For each cell of the grid, at the usual contrast."""
        places, spectrum = self.layout.places, stills.unit_spectrum(self.layout)
        ratio = np.median(self.layout.nuggets) * spectrum.sum() / self.layout.spectrum.sum()
        cells = grid_around(places).ravel()
        sources = nearest(places, cells, _SOURCES)[1]
        return krige(spectrum, places, cells, sources, np.array([max(ratio, 0.01)]))

    @cached_property
    def in_sight(self) -> np.ndarray:
        """`[cell]`: whether it lies among the sensels, and not beyond them."""
        places = self.layout.places
        cells = grid_around(places).ravel()
        distances, sources = nearest(places, cells, 1)
        gaps = nearest(places, places, 5)[0][:, 1:].mean(axis=1)
        return distances[:, 0] < 0.8 * gaps[sources[:, 0]]

    def sees(self, points: np.ndarray) -> np.ndarray:
        """Whether each of the points is in sight."""
        side = len(grid_around(self.layout.places))
        cells = (np.rint(as_pairs(points) / CELL).astype(int) + side // 2).clip(0, side - 1)
        return self.in_sight[cells @ [side, 1]]

    def part(self, chosen: np.ndarray) -> "Body":
        """The body with only the `chosen` sensels, a mask that counts the dead ones too."""
        kept = chosen[self.alive]
        places, spectrum, nuggets = self.layout
        layout = Layout(places[kept], spectrum, nuggets[kept])
        return replace(self, alive=self.alive[chosen], curves=self.curves[kept], layout=layout)

    def without(self, dead: np.ndarray) -> "Body":
        return replace(self.part(~dead), alive=self.alive & ~dead)

    def knows(self, features: np.ndarray) -> np.ndarray:
        """`[row]`: whether the command has a known move."""
        return abs(features) @ ~self.is_rigid == 0

    def foresee(self, readings: np.ndarray, features: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The next readings' means and standard deviations, in the sensels' own units."""
        before = self.light(readings)
        light, _, doubt, cell = self.forecast(before, features)
        contrasts = self.chain.contrasts[self.look(readings).level][:, np.argsort(self.chain.order)]
        contrasts = np.take_along_axis(contrasts, self.kriging.sources[cell, 0].astype(int), axis=1)
        light = np.where(np.isfinite(doubt), light, before.mean(axis=1, keepdims=True))
        variance = np.where(np.isfinite(doubt), contrasts * doubt, 2 * before.var(axis=1)[:, None])
        variance += 2 * self.noises(light) + self.flicker * light**2
        slopes = responses.relative_slopes(self.curves, light) * np.ptp(self.curves, axis=1)
        return responses.to_readings(self.curves, light), slopes * np.sqrt(variance)

    @cached_property
    def chain(self) -> Chain:
        return chain_of(stills.unit_spectrum(self.layout), self.layout.places, self.noise)

    def look(self, readings: np.ndarray) -> Look:
        light = self.light(readings)
        return look_of(self.chain, light, self.noises(light))

    def light(self, readings: np.ndarray) -> np.ndarray:
        return responses.to_light(self.curves, readings[:, self.alive])

    def noises(self, light: np.ndarray) -> np.ndarray:
        """The variance of each value of light."""
        return np.float32(self.noise) / responses.relative_slopes(self.curves, light) ** 2

    def forecast(self, light: np.ndarray, features: np.ndarray) -> Forecast:
        sources, weights, doubt = self.kriging
        doubt = np.where(self.in_sight, doubt[:, 0] + _LEAST_DOUBT, np.inf)
        moves = self.motor.moves(features)
        forecast = Forecast(*_follow(sources, weights, doubt, light, self.layout.places, *moves))
        forecast.doubt[~self.knows(features)] = np.inf
        return forecast

    def misfit(self, sample: Sample) -> Misfit:
        after = self.light(sample.after)
        light, gradient, doubt, cell = self.forecast(self.light(sample.before), sample.features)
        noises = 2 * self.noises(light)
        weights = 1 / (doubt * noises)
        gains = ((weights * light * after).sum(1) + 1) / ((weights * light**2).sum(1) + 1)
        light, gradient = light * gains[:, None], gradient * gains[:, None]
        errors = after - light
        seen = np.isfinite(doubt)
        contrasts = ((errors**2 - noises) / doubt).sum(axis=1) / np.maximum(seen.sum(axis=1), 1)
        variances = np.maximum(contrasts, self.noise / 10, dtype=np.float32)[:, None] * doubt
        return Misfit(Forecast(light, gradient, doubt, cell), gains, errors, variances + noises)


def fit_body(
    sample: Sample, alive: np.ndarray, is_discrete: bool, rng: np.random.Generator
) -> Body:
    """Learn everything from the sample."""
    readings = np.concatenate([sample.before, sample.after])[:, alive]
    curves = responses.match_quantiles(readings)
    layout = stills.find_layout(responses.to_light(curves, readings))
    body = Body(alive, curves, layout, 0.0, Motor(np.empty((0, 3))), np.empty(0, bool))
    body = fit_motor(_with_noise(body, sample), sample, is_discrete, rng)
    if len(sample.before) > 1024:  # the first rounds need few rows
        body = refine_body(body, sample.head(1024))
    return refine_body(body, sample)


def refine_body(body: Body, sample: Sample) -> Body:
    """Improve all of a body that is roughly right."""
    light = body.light(np.concatenate([sample.before, sample.after]))
    scatter = stills.scatter_of(body.layout.places, light)
    for number in range(6):
        last = stills.refine_texture(body.layout, scatter)
        body = _refine_all(replace(body, layout=last), sample, scatter)
        if number and (body.layout.places - last.places).std() < _SETTLED:
            break
    for _ in range(8):  # short moves even out the curves slowly, which shows where noise is low
        curves = _better_curves(body, body.misfit(sample))
        change = np.median(abs(curves - body.curves) / np.ptp(curves, axis=1, keepdims=True))
        body = replace(body, curves=curves)
        if change < body.noise**0.5 / 30:
            break
    return _with_flicker(_with_noise(body, sample), sample.head(1024))


def _better_curves(body: Body, misfit: Misfit) -> np.ndarray:
    weights = 1 / (misfit.variances + misfit.errors**2 / 4)
    return responses.refine_curves(body.curves, misfit.forecast.light, misfit.errors, weights)


def fit_motor(body: Body, sample: Sample, is_discrete: bool, rng: np.random.Generator) -> Body:
    """Learn the moves from the sample, and keep the sensels' curves and places."""
    before, features, after = sample
    motor, is_rigid = first_motor(
        body.layout.places, body.light(before), features, body.light(after), is_discrete, rng
    )
    body, few = replace(body, motor=motor, is_rigid=is_rigid), sample.head(1024)
    start = 2 * len(body.curves)
    for _ in range(8):
        information, slope = _evidence_of_moves(body, few, body.misfit(few))
        step = _solve(information[start:, start:], slope[start:])
        body = replace(body, motor=body.motor.stepped(step))
    return body


def _with_noise(body: Body, sample: Sample) -> Body:
    light = body.light(sample.after[:2048])
    slopes = responses.relative_slopes(body.curves, light)
    steadied = light / np.sqrt((slopes**-2).mean(axis=1, keepdims=True))
    return replace(body, noise=stills.noise_of(body.layout, steadied))


def _with_flicker(body: Body, sample: Sample) -> Body:
    misfit = body.misfit(sample)
    weights = (misfit.forecast.light**2 / misfit.variances).sum(axis=1).clip(1e-9, 1e4)
    return replace(body, flicker=float(np.average((misfit.gains - 1) ** 2, weights=weights)) + 1e-5)


def _refine_all(body: Body, sample: Sample, scatter: np.ndarray) -> Body:
    """One Gauss-Newton step for the places and the motor together, and one for the curves."""
    misfit = body.misfit(sample)
    information, slope = _evidence_of_moves(body, sample, misfit)
    size, weight = 2 * len(body.curves), len(sample.before)
    still_information, still_slope = stills.evidence_of_stills(*stills.hazy(body.layout, scatter))
    information[:size, :size] += weight * still_information
    slope[:size] += weight * still_slope
    step = _solve(information, slope)
    layout, motor = stills.moved(body.layout, step[:size]), body.motor.stepped(step[size:])
    unit = spacing(layout.places)
    layout, motor = layout._replace(places=layout.places / unit), motor.in_units_of(unit)
    return replace(body, curves=_better_curves(body, misfit), layout=layout, motor=motor)


def _solve(information: np.ndarray, slope: np.ndarray) -> np.ndarray:
    damping = 1e-4 * np.median(information.diagonal()) + 1e-6 * information.diagonal() + 1
    return linalg.solve(information + np.diag(damping), slope, assume_a="pos")


def _evidence_of_moves(body: Body, sample: Sample, misfit: Misfit) -> tuple[np.ndarray, np.ndarray]:
    """As `evidence_of_stills`, for the places and then the motor's parameters."""
    # The floor keeps flat readings, whose gradients are only noise, from counting much.
    weights = 1 / (misfit.variances + misfit.errors**2 / 4 + 8 * body.noise)
    places, sources = body.layout.places, body.kriging.sources
    moves = body.motor.moves(sample.features)
    gradients, cells = misfit.forecast.gradient, misfit.forecast.cell
    of_places, mixed, of_moves, place_slope, move_slopes = _normal_equations(
        sources,
        *_levers(places[sources[:, :_MOVERS]]),
        places,
        *moves,
        gradients,
        cells,
        misfit.errors,
        weights,
    )
    jacobian = body.motor.jacobian(sample.features)
    flat = jacobian.reshape(-1, jacobian.shape[2])
    mixed = flat.T @ mixed.reshape(len(flat), -1)
    of_motor = flat.T @ (of_moves @ jacobian).reshape(flat.shape)
    information = np.block([[of_places, mixed.T], [mixed, of_motor]])
    return information, np.append(place_slope, move_slopes.ravel() @ flat)


def _levers(places: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each row of sources, their middle, and how their shares of a point vary around it.

    The shares average the sources to that very point, or else errors would seem to call for a
    stretch of the whole layout, which no transition can see.
    """
    middles = places.mean(axis=1)
    arms = as_pairs(places - middles[:, None])
    return middles, arms @ np.linalg.inv(arms.mT @ arms + 1e-3 * np.eye(2)) @ [1, 1j]


@kernel
def _follow(
    sources: np.ndarray,
    weights: np.ndarray,
    doubts: np.ndarray,
    light: np.ndarray,
    places: np.ndarray,
    shifts: np.ndarray,
    turns: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Reads each row of `light` at the moved places, bilinearly between the grid's cells."""
    side = round(len(sources) ** 0.5)
    values, gradients = np.zeros_like(light), np.zeros(light.shape, np.complex64)
    doubt, cells = np.full_like(light, np.inf), np.zeros(light.shape, np.uint32)
    corners = np.empty(4)
    for row, known in enumerate(light):
        for sensel, place in enumerate(places):
            at = (turns[row] * place + shifts[row]) / CELL + side // 2 * (1 + 1j)
            if not (0 <= at.real < side - 1 and 0 <= at.imag < side - 1):
                continue
            first = int(at.real) * side + int(at.imag)
            down, right = at.real - int(at.real), at.imag - int(at.imag)
            cells[row, sensel] = first + (down > 0.5) * side + (right > 0.5)
            doubt[row, sensel] = doubts[cells[row, sensel]]
            for corner in range(4):
                cell, total = np.uint64(first + corner // 2 * side + corner % 2), np.float32(0)
                for rank in range(sources.shape[1]):
                    total += weights[cell, rank, 0] * known[sources[cell, rank]]
                corners[corner] = total
            upper, lower = corners[1] - corners[0], corners[3] - corners[2]
            top, bottom = corners[0] + right * upper, corners[2] + right * lower
            values[row, sensel] = top + down * (bottom - top)
            gradients[row, sensel] = complex(bottom - top, upper + down * (lower - upper)) / CELL
    return values, gradients, doubt, cells


@kernel
def _normal_equations(
    sources: np.ndarray,
    middles: np.ndarray,
    levers: np.ndarray,
    places: np.ndarray,
    shifts: np.ndarray,
    turns: np.ndarray,
    gradients: np.ndarray,
    cells: np.ndarray,
    errors: np.ndarray,
    weights: np.ndarray,
) -> tuple[np.ndarray, ...]:
    """Weighted least squares in the places and in each row's own move."""
    rows, count = errors.shape
    of_places, place_slope = np.zeros((2 * count, 2 * count)), np.zeros(2 * count)
    mixed, of_moves = np.zeros((rows, 3, 2 * count)), np.zeros((rows, 3, 3))
    move_slopes = np.zeros((rows, 3))
    unknowns, rates = np.empty(2 * _MOVERS + 2, np.uint64), np.empty(2 * _MOVERS + 2)
    for row, turn in enumerate(turns):
        for sensel, weight in enumerate(weights[row]):
            if not weight:
                continue
            gradient, cell = np.complex128(gradients[row, sensel]), cells[row, sensel]
            own = gradient * turn.conjugate()
            by_move = (gradient.real, gradient.imag, (own * places[sensel].conjugate()).imag)
            unknowns[-2], unknowns[-1] = sensel, count + sensel
            rates[-2], rates[-1] = own.real, own.imag
            offset = turn * places[sensel] + shifts[row] - middles[cell]
            for rank in range(_MOVERS):  # a source that moves takes its light along
                share = 1 / _MOVERS + (offset * levers[cell, rank].conjugate()).real
                source, pull = sources[cell, rank], -gradient * share
                unknowns[2 * rank], unknowns[2 * rank + 1] = source, count + source
                rates[2 * rank], rates[2 * rank + 1] = pull.real, pull.imag
            for i, unknown in enumerate(unknowns):
                rate = weight * rates[i]
                place_slope[unknown] += rate * errors[row, sensel]
                for j in range(2 * _MOVERS + 2):
                    of_places[unknown, unknowns[j]] += rate * rates[j]
                for j in range(3):
                    mixed[row, j, unknown] += rate * by_move[j]
            for i in range(3):
                move_slopes[row, i] += weight * by_move[i] * errors[row, sensel]
                for j in range(3):
                    of_moves[row, i, j] += weight * by_move[i] * by_move[j]
    return of_places, mixed, of_moves, place_slope, move_slopes
