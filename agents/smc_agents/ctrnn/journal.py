"""Lets an evolution resume: its seed and the fitness that it was told fix all the rest."""

import os
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from smc_agents.core.world import World
from smc_agents.storage.archive import read_archive, write_archive

_SECONDS_BETWEEN_WRITES = 10


class Journal:
    """Records each evaluation. After an interruption it replays them, and charges their steps."""

    def __init__(self, path: str | os.PathLike[str] | None, world: World, run: Any) -> None:
        """`run` is plain data that tells this evolution from any other."""
        self._path, self._world, self._run = path, world, run
        self._entries: list[np.ndarray] = []  # steps, a checksum of the genomes, their fitness
        self._position = 0
        self._written = time.monotonic()
        if path is not None and Path(path).expanduser().exists():
            saved = read_archive(path, "checkpoint")
            if saved["run"] != run:
                raise ValueError(
                    f"{path} is the checkpoint of a run with another env, budget, seed or "
                    "settings; remove it or name another file"
                )
            self._entries = np.split(saved["values"], saved["stops"])[:-1]

    def fitness(self, genomes: np.ndarray, evaluate: Callable[[], np.ndarray]) -> np.ndarray:
        if self._path is None:
            return evaluate()
        position, self._position = self._position, self._position + 1
        if position < len(self._entries) and self._entries[position][1] == genomes.sum():
            self._world.spend(int(self._entries[position][0]))
            return self._entries[position][2:]
        del self._entries[position:]  # another machine's arithmetic may take another course
        used = self._world.steps_used
        fitness = evaluate()
        self._entries.append(np.append([self._world.steps_used - used, genomes.sum()], fitness))
        if time.monotonic() - self._written > _SECONDS_BETWEEN_WRITES:
            self.write()
        return fitness

    def write(self) -> None:
        if self._path is not None and self._entries:
            stops = np.cumsum([len(entry) for entry in self._entries])
            content = {"run": self._run, "values": np.concatenate(self._entries), "stops": stops}
            write_archive(self._path, "checkpoint", content)
            self._written = time.monotonic()
