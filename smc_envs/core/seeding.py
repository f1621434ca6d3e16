"""Ties Gymnasium's `np_random` to the lanes' keys, from which every episode follows."""

from typing import Any

import numpy as np


class PCG64(np.random.PCG64):
    """NumPy's generator, with the keys in its state: to copy or restore it replays episodes.

    It keeps NumPy's name, since a state may only be given to a class of that name.
    """

    keys = np.empty(0, np.uint64)  # in an env's own generator, a view of `lanes["key"]`

    @property  # type: ignore[override]
    def state(self) -> dict[str, Any]:
        return {**super().state, "keys": self.keys.tolist()}

    @state.setter
    def state(self, state: Any) -> None:
        np.random.PCG64.state.__set__(self, state)  # type: ignore[attr-defined]
        keys = state.get("keys", ())
        if not len(self.keys):  # a copy, which belongs to no env yet
            self.keys = np.array(keys, np.uint64)
        else:
            self.keys[:] = keys if len(keys) == len(self.keys) else self.random_raw(len(self.keys))


class Seeded:
    """The `np_random` and `np_random_seed` of both Gymnasium faces."""

    simulation: Any
    _np_random: Any
    _np_random_seed: Any

    @property
    def np_random(self) -> np.random.Generator:
        if self._np_random is None:
            self._seed(None)
        if self._holds_keys():  # a copied env's generator has to be tied again
            self._np_random.bit_generator.keys = self.simulation.lanes["key"]
        return self._np_random

    @np_random.setter
    def np_random(self, generator: np.random.Generator) -> None:
        self._np_random, self._np_random_seed = generator, -1
        if self._holds_keys():
            self.simulation.lanes["key"] = self._np_random.bit_generator.keys

    @property
    def np_random_seed(self) -> int:
        if self._np_random is None:
            self._seed(None)
        return self._np_random_seed

    def _seed(self, seed: int | None, mask: Any = ...) -> None:
        """Lane `i` gets `seed + i`. `None` asks the system for a seed."""
        sequence, keys = np.random.SeedSequence(seed), self.simulation.lanes["key"]
        bits = PCG64(sequence)
        bits.keys = keys
        self._np_random, self._np_random_seed = np.random.Generator(bits), sequence.entropy
        first = np.uint64(self._np_random_seed % 2**64)
        keys[mask] = (first + np.arange(len(keys), dtype=np.uint64))[mask]

    def _go_on_unseeded(self, mask: np.ndarray) -> None:
        """Keys follow from one another, unless the user has put in a generator of their own."""
        if self._np_random is None:
            self._seed(None)
        elif self._np_random_seed == -1 and not self._holds_keys():
            keys = self.simulation.lanes["key"]
            keys[mask] = self._np_random.integers(2**63, size=len(keys))[mask]

    def _holds_keys(self) -> bool:
        keys = getattr(getattr(self._np_random, "bit_generator", None), "keys", ())
        return len(keys) == len(self.simulation.lanes)
