"""Runs other people's training code repeatably, and leaves the caller's process as it was."""

import random
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import lru_cache

import numpy as np
from threadpoolctl import ThreadpoolController


@contextmanager
def isolated(seed: int) -> Iterator[None]:
    """Seeds the global generators, and keeps to one thread, since more would change results."""
    with ExitStack() as undo:
        undo.callback(random.setstate, random.getstate())
        undo.callback(np.random.set_state, np.random.get_state())  # noqa: NPY002
        random.seed(seed)
        np.random.seed(seed % 2**32)  # noqa: NPY002
        if sys.modules.get("torch"):
            import torch  # waits, if another thread is still importing it

            undo.callback(torch.set_num_threads, torch.get_num_threads())
            undo.callback(torch.set_rng_state, torch.get_rng_state())
            torch.set_num_threads(1)
            torch.manual_seed(seed)
        undo.enter_context(_thread_pools(len(sys.modules)).limit(limits=1))
        yield


@lru_cache(maxsize=1)
def _thread_pools(modules_loaded: int) -> ThreadpoolController:
    """Finding them is slow, and only an import brings new ones."""
    return ThreadpoolController()
