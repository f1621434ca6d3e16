"""A frame of the arm: the surface, the arm, its readings, and what the phase asks for."""

import numpy as np
from PIL import Image, ImageDraw

from smc_envs.arm.body import UPPER_LENGTH, fingertip
from smc_envs.arm.task import Arm
from smc_envs.arm.trial import FOLLOW_START, PROBE_START, SURFACE_LENGTH, TOUCH_RANGE, TRIAL_STEPS
from smc_envs.rendering.canvas import (
    AGENT,
    BACKGROUND,
    GOAL,
    INK,
    PANEL_SIDE,
    WORLD_SIDE,
    font,
    frame,
)

_FLOOR, _DIM, _RAY = (44, 48, 58), (110, 114, 124), (255, 90, 160)
_OVERSAMPLING = 2  # Pillow draws lines without antialiasing
_PIXELS_PER_METRE = WORLD_SIDE * _OVERSAMPLING / 1.2
_SHOULDER = np.array([0.35, 0.5]) * WORLD_SIDE * _OVERSAMPLING


def draw(arm: Arm, index: int, reading: np.ndarray) -> np.ndarray:
    lane = arm.lanes[index]
    blind = lane["steps"] >= lane["blackout_step"]
    unscrambled = np.r_[reading[0], reading[1:] @ arm.wiring].astype(np.float32)
    panels = {"senses": _gauges(unscrambled, blind), "goal": _phases(lane["steps"])}
    return frame(_world(lane, arm.angles[index], blind), panels)


def _world(lane: np.void, angles: np.ndarray, blind: bool) -> Image.Image:
    shoulder, elbow = angles
    image = Image.new("RGB", (WORLD_SIDE * _OVERSAMPLING,) * 2, _FLOOR)
    pen = ImageDraw.Draw(image)

    def pixel(point: np.ndarray) -> tuple[float, float]:
        return tuple(_SHOULDER + _PIXELS_PER_METRE * point * (1, -1))

    centre = np.array([lane["distance"], 0])
    half = SURFACE_LENGTH / 2 * np.array([-lane["normal_y"], lane["normal_x"]])
    pen.line([pixel(centre - half), pixel(centre + half)], _DIM if blind else GOAL, 5)
    tip, pointing = map(np.array, fingertip(shoulder, elbow))
    joints = [np.zeros(2), UPPER_LENGTH * np.array([np.cos(shoulder), np.sin(shoulder)])]
    pen.line([*map(pixel, joints), pixel(tip)], AGENT, 12)
    for joint in joints:
        pen.circle(pixel(joint), 12, INK)
    if not blind:
        pen.line([pixel(tip), pixel(tip + TOUCH_RANGE * pointing)], _RAY, 6)
    return image.reduce(_OVERSAMPLING)


def _gauges(reading: np.ndarray, blind: bool) -> Image.Image:
    image = Image.new("RGB", (PANEL_SIDE, PANEL_SIDE), BACKGROUND)
    pen = ImageDraw.Draw(image)
    names = ["touch: off" if blind else "touch", "shoulder", "elbow"]
    for row, (name, value, zero) in enumerate(zip(names, reading, [0, 0.5, 0.5], strict=True)):
        top = 48 * row + 22
        pen.text((0, top - 18), name, _DIM, font())
        pen.rectangle((0, top, PANEL_SIDE, top + 14), _FLOOR)
        left, right = sorted(PANEL_SIDE * np.array([zero, zero + (1 - zero) * value]))
        pen.rectangle((left, top, right, top + 14), AGENT if row else _RAY)
    return image


def _phases(steps: int) -> Image.Image:
    image = Image.new("RGB", (PANEL_SIDE, PANEL_SIDE), BACKGROUND)
    pen = ImageDraw.Draw(image)
    current = int(steps >= PROBE_START) + int(steps >= FOLLOW_START)
    for phase, name in enumerate(["move freely", "reach the surface", "follow the surface"]):
        pen.text((0, 24 * phase + 4), name, GOAL if phase == current else _DIM, font())
    pen.rectangle((0, 86, PANEL_SIDE, 92), _FLOOR)
    pen.rectangle((0, 86, PANEL_SIDE * steps / TRIAL_STEPS, 92), INK)
    return image
