"""A frame of the retina: the scene, the fields on it, what they read, and the goal."""

import numpy as np

from smc_envs.rendering.canvas import AGENT, GOAL, CloseUp, frame, grey_panel, senses_title
from smc_envs.retina.body import FIELD_SIDE, field_cells
from smc_envs.retina.task import Retina


def draw(retina: Retina, index: int, observation: dict[str, np.ndarray]) -> np.ndarray:
    lane, view = retina.lanes[index], retina.view
    row, column, fovea = lane["row"], lane["column"], FIELD_SIDE * retina.rings
    world = CloseUp(retina.scenes[lane["scene"]], int(row) - view, int(column) - view, 3 * view)
    for down, right in fovea + FIELD_SIDE * field_cells(retina.rings):
        world.square(row + down, column + right, FIELD_SIDE, AGENT, width=1)
    world.square(row + fovea, column + fovea, FIELD_SIDE, AGENT, width=3)
    if retina.body["irregularity"]:
        places = [field["place"] for key, field in retina.fields.items() if key != "goal"]
        world.dots(row, column, view, 0, np.concatenate(places))

    patches = [patch(retina.fields[key]["home"], values) for key, values in observation.items()]
    across = 2 * retina.rings + 1
    mosaic = np.block([patches[first : first + across] for first in range(0, across**2, across)])
    panels = {senses_title(retina.body): grey_panel(mosaic)}
    if retina.has_goal:
        world.square(lane["goal_row"] + fovea, lane["goal_column"] + fovea, FIELD_SIDE, GOAL, 3)
        panels["goal"] = grey_panel(patches[-1])
    return frame(world.image, panels)


def patch(sensels: np.ndarray, values: np.ndarray) -> np.ndarray:
    """A field's values as 10 x 10 pixels: each sensel in its true place, filling its gap."""
    rows, columns = (sensels % FIELD_SIDE).T
    sparse = np.zeros((FIELD_SIDE, FIELD_SIDE))
    sparse[rows, columns] = values
    kept = np.unique(rows)
    nearest = kept[np.searchsorted(kept, np.arange(FIELD_SIDE), side="right") - 1]
    return sparse[np.ix_(nearest, nearest)]
