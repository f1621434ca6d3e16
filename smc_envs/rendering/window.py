"""The window of `render_mode="human"`."""

from typing import Any

import numpy as np


class Window:
    def __init__(self, frames_per_second: int) -> None:
        self._frames_per_second = frames_per_second
        self._clock: Any = None

    def __reduce__(self) -> tuple[type["Window"], tuple[int]]:
        return Window, (self._frames_per_second,)

    def show(self, frame: np.ndarray) -> None:
        import pygame

        picture = pygame.surfarray.make_surface(frame.swapaxes(0, 1))
        screen = pygame.display.get_surface()
        if screen is None or screen.get_size() != picture.get_size():
            screen = pygame.display.set_mode(picture.get_size())
            pygame.display.set_caption("smc-envs")
        screen.blit(picture, (0, 0))
        pygame.event.pump()
        pygame.display.flip()
        self._clock = self._clock or pygame.time.Clock()
        self._clock.tick(self._frames_per_second)

    def close(self) -> None:
        if self._clock:
            import pygame

            pygame.display.quit()
            self._clock = None
