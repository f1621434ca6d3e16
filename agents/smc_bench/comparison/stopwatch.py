"""The CPU time of training alone."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from numba.core import event


class Stopwatch(event.Listener):
    """It stands still while numba compiles or loads a kernel, which only a first run would pay."""

    def __init__(self) -> None:
        self.seconds = 0.0
        self._holds = 1

    @contextmanager
    def running(self) -> Iterator[None]:
        with event.install_listener("numba:compiler_lock", self):
            self.on_end()
            try:
                yield
            finally:
                self.on_start()

    @contextmanager
    def paused(self) -> Iterator[None]:
        self.on_start()
        try:
            yield
        finally:
            self.on_end()

    def on_start(self, _: object = None) -> None:
        self._holds += 1
        if self._holds == 1:
            self.seconds += time.process_time() - self._since

    def on_end(self, _: object = None) -> None:
        self._holds -= 1
        self._since = time.process_time()
