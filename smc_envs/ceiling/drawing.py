"""A frame of the ceiling camera: the ceiling, the robot under it, its view, and the goal."""

import numpy as np

from smc_envs.ceiling.task import Ceiling
from smc_envs.rendering.canvas import AGENT, GOAL, CloseUp, frame, grey_panel, senses_title

_MARGIN = 17  # pixels of ceiling shown around the camera


def draw(ceiling: Ceiling, index: int, observation: dict[str, np.ndarray]) -> np.ndarray:
    lane, side = ceiling.lanes[index], ceiling.view
    # Centred on the goal, the picture stands still while the robot moves.
    centre = "goal_" if ceiling.has_goal else ""
    top, left = int(lane[centre + "row"]) - _MARGIN, int(lane[centre + "column"]) - _MARGIN
    world = CloseUp(ceiling.scenes[lane["scene"]], top, left, side + 2 * _MARGIN)
    outlines = [("goal_", GOAL), ("", AGENT)] if ceiling.has_goal else [("", AGENT)]
    for prefix, colour in outlines:
        row, column, heading = (lane[prefix + name] for name in ("row", "column", "heading"))
        front_left, front_right, *_ = world.square(row, column, side, colour, heading=heading)
        across = 8 * np.sign(front_right - front_left)
        world.polygon(
            (front_left + front_right) / 2 + across * np.array([-1, 1, -1.5j]), fill=colour
        )
    if ceiling.body["irregularity"]:
        world.dots(row, column, side, heading, ceiling.fields["camera"]["place"])

    panels = {}
    for title, (key, values) in zip(
        [senses_title(ceiling.body), "goal"], observation.items(), strict=False
    ):
        view = np.empty((side, side))
        view[tuple(ceiling.fields[key]["home"].T)] = values
        panels[title] = grey_panel(view)
    return frame(world.image, panels)
