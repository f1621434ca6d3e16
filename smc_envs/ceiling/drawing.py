"""A frame of the ceiling camera: the ceiling, the robot under it, its view, and the goal."""

import numpy as np

from smc_envs.ceiling.task import Ceiling
from smc_envs.rendering.canvas import AGENT, GOAL, CloseUp, frame, grey_panel

_MARGIN = 17  # pixels of ceiling shown around the camera


def draw(ceiling: Ceiling, index: int, observation: dict[str, np.ndarray]) -> np.ndarray:
    lane, side = ceiling.lanes[index], ceiling.view
    # Centred on the goal, the picture stands still while the robot moves.
    centre = "goal_" if ceiling.has_goal else ""
    top, left = lane[centre + "row"] - _MARGIN, lane[centre + "column"] - _MARGIN
    world = CloseUp(ceiling.scenes[lane["scene"]], top, left, side + 2 * _MARGIN)
    outlines = [("goal_", GOAL), ("", AGENT)] if ceiling.has_goal else [("", AGENT)]
    for prefix, colour in outlines:
        corners = world.square(lane[prefix + "row"], lane[prefix + "column"], side, colour)
        front_left, front_right, *_ = np.roll(corners, -lane[prefix + "heading"], axis=0)
        middle = (front_left + front_right) / 2
        across = 8 * np.sign(front_right - front_left)
        nose = [middle - across, middle + across, middle + 1.5 * across[::-1] * (1, -1)]
        world.pen.polygon([tuple(point) for point in nose], colour)

    panels = {}
    for title, (key, values) in zip(["senses", "goal"], observation.items(), strict=False):
        view = np.empty((side, side))
        view[tuple(ceiling.fields[key].T)] = values
        panels[title] = grey_panel(view)
    return frame(world.image, panels)
