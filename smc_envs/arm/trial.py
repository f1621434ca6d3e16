"""One trial of the arm's task: the surface, touch, phases and reward, whatever the engine."""

import math

from smc_envs.arm.body import FORE_LENGTH, STEP_SECONDS, UPPER_LENGTH, Pair
from smc_envs.core.chance import Purpose, draw_fraction
from smc_envs.core.elementary import direction
from smc_envs.core.kernels import kernel
from smc_envs.core.simulation import Lane

PROBE_START, FOLLOW_START, BLACKOUT_START, TRIAL_STEPS = 40, 92, 160, 240
SURFACE_LENGTH = 1.4
TOUCH_RANGE = 0.05
FULL_SPEED = 0.08  # following any faster earns no more
REWARDS = ("fitness", "shaped", "author")

_SHAPED, _AUTHOR = 1, 2
_MIN_SPEED = 1e-4
_MAX_SLOPE = math.tan(math.radians(18))
_SHAPED_GAP, _SHAPED_SHARPNESS, _SHAPED_FLOOR = 0.006, 40.0, -3.0
_PROBE_WEIGHT = 1 / (2 * (FOLLOW_START - PROBE_START))
_FOLLOW_WEIGHT = 1 / (2 * (TRIAL_STEPS - FOLLOW_START))

TRIAL_FIELDS = {
    "distance": "f8",
    "tilt": "f8",  # degrees
    "normal_x": "f8",  # away from the shoulder; the tangent is a quarter turn anticlockwise
    "normal_y": "f8",
    "blackout": "2f8",  # the first and last step that it may start at, or its start and NaN
    "blackout_step": "f8",  # infinite for none
    "scored_from": "i8",  # the first step of the blackout score
    "scored_weight": "f8",  # of each step in it
    "paid": "i8",  # which of `REWARDS`
    "gap": "f8",  # from the tip to the surface's line, positive on the shoulder's side
    "along": "f8",  # the tip's place along the tangent, from the surface's centre
    "furthest": "f8",
    "touch": "f8",  # before blackout and noise
    "author_return": "f8",
    "blackout_score": "f8",
}


@kernel
def begin_trial(lane: Lane) -> None:
    """Call once the lane's `distance`, `tilt` and `blackout` are set."""
    first, last = lane.blackout[0], lane.blackout[1]
    lane.blackout_step, lane.scored_from = first, BLACKOUT_START
    if not math.isnan(last):
        lane.blackout_step += int(draw_fraction(lane.key, 0, Purpose.BLACKOUT) * (last - first + 1))
        lane.scored_from = max(int(lane.blackout_step), FOLLOW_START)
    lane.scored_weight = 1 / (TRIAL_STEPS - lane.scored_from)
    lane.normal_x, lane.normal_y = direction(math.radians(lane.tilt))
    lane.author_return = lane.blackout_score = 0.0
    _feel(lane, (UPPER_LENGTH + FORE_LENGTH, 0.0), (1.0, 0.0))


@kernel
def judge_step(lane: Lane, tip: Pair, pointing: Pair) -> None:
    """Update touch, reward and the other scores from where a step left the fingertip."""
    old_gap, old_along = lane.gap, lane.along
    _feel(lane, tip, pointing)

    lane.reward = 0.0
    if PROBE_START <= lane.steps < FOLLOW_START:
        past_the_end = max(abs(lane.along) - SURFACE_LENGTH / 2, 0.0)
        lane.reward = _PROBE_WEIGHT * (1 - min(lane.gap**2 + past_the_end**2, 1.0))
        lane.author_return += lane.reward
        lane.furthest = lane.along
    elif FOLLOW_START <= lane.steps < TRIAL_STEPS:
        _judge_following(lane, lane.along - old_along, abs(lane.gap - old_gap))
    lane.steps += 1
    lane.terminated = lane.steps >= TRIAL_STEPS


@kernel
def _feel(lane: Lane, tip: Pair, pointing: Pair) -> None:
    lane.gap = (lane.distance - tip[0]) * lane.normal_x - tip[1] * lane.normal_y
    lane.along = (lane.distance - tip[0]) * lane.normal_y + tip[1] * lane.normal_x
    ray = lane.gap / (pointing[0] * lane.normal_x + pointing[1] * lane.normal_y)
    hit = lane.along + ray * (pointing[1] * lane.normal_x - pointing[0] * lane.normal_y)
    touches = (ray > 0) & (ray < TOUCH_RANGE) & (abs(hit) <= SURFACE_LENGTH / 2)
    lane.touch = 1 - ray * (1 / TOUCH_RANGE) if touches else 0.0


@kernel
def _judge_following(lane: Lane, advance: float, drift: float) -> None:
    """S · A · V: touch, alignment with the tangent, and progress over new ground."""
    per_full_step = 1 / (STEP_SECONDS * FULL_SPEED)
    aligned_touch = 0.0
    if lane.touch > 0 and advance > _MIN_SPEED * STEP_SECONDS and drift < _MAX_SLOPE * advance:
        aligned_touch = lane.touch * (1 - math.atan(drift / advance) * (1 / math.pi))
    new_ground = max(lane.along - lane.furthest, 0.0)
    lane.furthest = max(lane.furthest, lane.along)
    following = aligned_touch * min(new_ground * per_full_step, 1.0)

    pace = min(max(advance * per_full_step, _SHAPED_FLOOR), 1.0)
    lane.author_return += _FOLLOW_WEIGHT * aligned_touch * pace
    if lane.steps >= lane.scored_from:
        lane.blackout_score += following * lane.scored_weight
    if lane.paid == _AUTHOR:
        following = aligned_touch * pace
    elif lane.paid == _SHAPED:
        following = pace / (1 + _SHAPED_SHARPNESS * abs(lane.gap - _SHAPED_GAP))
    lane.reward = _FOLLOW_WEIGHT * following
