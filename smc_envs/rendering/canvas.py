"""The frame that all three worlds draw on: the world at the left, two panels at the right."""

from functools import cache
from typing import Any

import numpy as np
from PIL import Image, ImageDraw, ImageFont

WORLD_SIDE = 352
PANEL_SIDE = 144
BACKGROUND, INK = (24, 26, 32), (232, 232, 232)
AGENT, GOAL = (255, 176, 0), (0, 200, 140)

_SIZE = (528, WORLD_SIDE)
_PANEL_LEFT, _PANEL_TOPS = WORLD_SIDE + 16, (26, 198)
_MAP_SIDE = 88


@cache
def font() -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    return ImageFont.load_default(14)


def frame(world: Image.Image, panels: dict[str, Image.Image]) -> np.ndarray:
    """uint8 `[row, column, rgb]`."""
    canvas = Image.new("RGB", _SIZE, BACKGROUND)
    canvas.paste(world)
    pen = ImageDraw.Draw(canvas)
    for top, (title, panel) in zip(_PANEL_TOPS, panels.items(), strict=False):
        pen.text((_PANEL_LEFT, top - 19), title, INK, font())
        canvas.paste(panel, (_PANEL_LEFT, top))
    return np.array(canvas)


def senses_title(body: dict[str, Any]) -> str:
    return f"senses, {body['goggles']}" if body["goggles"] else "senses"


def grey_panel(levels: np.ndarray) -> Image.Image:
    """Readings in 0..1, `[row, column]`, as a panel."""
    image = Image.fromarray(np.rint(levels * 255).astype(np.uint8))
    return image.resize((PANEL_SIDE, PANEL_SIDE), Image.Resampling.NEAREST)


class CloseUp:
    """A square of `span` scene pixels, with a small map of where it lies."""

    def __init__(self, scene: np.ndarray, top: int, left: int, span: int) -> None:
        self._shape, self._corner, self._zoom = scene.shape, (top, left), WORLD_SIDE / span
        height, width = scene.shape
        crop = scene[np.ix_((top + np.arange(span)) % height, (left + np.arange(span)) % width)]
        large = Image.fromarray(crop).resize((WORLD_SIDE, WORLD_SIDE), Image.Resampling.NEAREST)
        self.image = large.convert("RGB")
        self.pen = ImageDraw.Draw(self.image)

        skip = -(-max(height, width) // _MAP_SIDE)
        small = Image.fromarray(np.ascontiguousarray(scene[::skip, ::skip]))
        self.image.paste(small)
        self.pen.rectangle((0, 0, *small.size), outline=BACKGROUND)
        x, y = (left + span // 2) % width / skip, (top + span // 2) % height / skip
        self.pen.ellipse((x - 3, y - 3, x + 3, y + 3), AGENT)

    def square(
        self,
        row: float,
        column: float,
        side: int,
        colour: tuple[int, int, int],
        width: int = 2,
        heading: float = 0,
    ) -> np.ndarray:
        """Outline a square of the scene, turned by `heading` quarter turns clockwise.

        Returns its corners in the picture as `x + iy`, clockwise from its front left.
        """
        offsets = side / 2 * np.array([-1 - 1j, 1 - 1j, 1 + 1j, -1 + 1j])
        corners = self._around(row, column, side, heading, offsets)
        if heading % 1:
            self.polygon(corners, outline=colour, width=width)
        else:
            x, y = corners.real, corners.imag
            self.pen.rectangle((x.min(), y.min(), x.max(), y.max()), outline=colour, width=width)
        return corners

    def dots(self, row: float, column: float, side: int, heading: float, at: np.ndarray) -> None:
        """Mark places `[dot, (row, column)]` of such a square."""
        for dot in self._around(row, column, side, heading, (at - (side - 1) / 2) @ (1j, 1)):
            self.pen.circle((dot.real, dot.imag), self._zoom / 7, AGENT)

    def polygon(self, corners: np.ndarray, **style: Any) -> None:
        self.pen.polygon([(corner.real, corner.imag) for corner in corners], **style)

    def _around(
        self, row: float, column: float, side: int, heading: float, offsets: np.ndarray
    ) -> np.ndarray:
        top = (row - self._corner[0]) % self._shape[0]
        left = (column - self._corner[1]) % self._shape[1]
        centre = complex(left + side / 2, top + side / 2)
        return (centre + offsets * 1j ** float(heading)) * self._zoom
