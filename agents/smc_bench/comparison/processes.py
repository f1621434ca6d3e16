"""Work in a process of its own, so that what it changes, and how it ends, touches nothing else.

On Linux the process is a fork: it starts in milliseconds, with the caller's code as it stands.
"""

import gc
import multiprocessing
import os
import signal
import sys
import threading
import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, suppress
from importlib import import_module
from multiprocessing.connection import Connection, wait
from typing import Any

from loky.backend import get_context
from numba.core.dispatcher import Dispatcher
from tqdm import tqdm

Work = Callable[[], Any]
Warmth = tuple[list[str], dict[tuple[str, str], list[Any]]]  # modules, and kernels' signatures

_IS_LINUX = sys.platform == "linux"
_PRELOADED = (
    "smc_envs smc_agents smc_bench numba scipy sklearn PIL torch stable_baselines3 sb3_contrib"
).split()
_POLL_SECONDS = 0.25


class ProcessError(Exception):
    """A process ended, or was ended, before it gave its result."""


def apart(work: Work, timeout: float | None = None) -> Any:
    """The result of `work`, or a `ProcessError` in its place."""
    [(_, result)] = side_by_side([work], 1, timeout)
    return result


def side_by_side(
    works: Sequence[Work], jobs: int, timeout: float | None
) -> Iterator[tuple[int, Any]]:
    """Each work's index, and its result or a `ProcessError`, as they finish."""
    waiting = list(enumerate(works))[::-1]
    running: dict[int, _Process] = {}
    try:
        while waiting or running:
            while waiting and len(running) < jobs:
                index, work = waiting.pop()
                running[index] = _Process(work, timeout)
            wait([process.results for process in running.values()], _POLL_SECONDS)
            for index in [index for index, process in running.items() if process.is_over()]:
                with closing(running.pop(index)) as process:
                    result = process.result()
                yield index, result
    finally:
        for process in running.values():
            process.close()


class _Process:
    def __init__(self, work: Work, timeout: float | None) -> None:
        self._timeout, self._started = timeout, time.monotonic()
        context: Any = multiprocessing.get_context("fork") if _can_fork() else get_context("loky")
        self.results, sender = multiprocessing.Pipe(duplex=False)
        lifeline, self._lifeline = multiprocessing.Pipe(duplex=False)
        self._process = context.Process(
            target=_serve, args=(work, sender, lifeline, self._lifeline), daemon=False
        )
        if multiprocessing.current_process().daemon:  # as Dask's workers are
            multiprocessing.current_process().daemon = False
        with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
            self._process.start()
        sender.close()
        lifeline.close()

    def is_over(self) -> bool:
        return self.results.poll() or not self._process.is_alive() or self._is_late()

    def result(self) -> Any:
        with suppress(EOFError, OSError):
            if self.results.poll():
                result, warmth = self.results.recv()
                _warm_up(*warmth)
                return result
        if self._is_late():
            return ProcessError(f"it passed the time limit of {self._timeout:g} s")
        self._process.join(_POLL_SECONDS)
        code = self._process.exitcode or 0
        cause = signal.strsignal(-code) if code < 0 else f"exit status {code}"
        return ProcessError(f"its process died ({cause})")

    def close(self) -> None:
        """End it, and all that it started."""
        with suppress(ProcessLookupError):
            if _IS_LINUX:
                os.killpg(self._process.pid, signal.SIGKILL)
        if self._process.is_alive():
            self._process.terminate()
        self._process.join()
        self.results.close()
        self._lifeline.close()

    def _is_late(self) -> bool:
        return self._timeout is not None and time.monotonic() - self._started > self._timeout


def _can_fork() -> bool:
    """JAX, TensorFlow and CUDA do not survive a fork. A fresh interpreter is slower, but safe."""
    cuda = sys.modules.get("torch.cuda")
    uses_cuda = cuda is not None and cuda.is_initialized()
    return _IS_LINUX and not uses_cuda and not {"jax", "tensorflow"} & sys.modules.keys()


def _serve(work: Work, results: Connection, lifeline: Connection, other_end: Connection) -> None:
    other_end.close()
    gc.freeze()  # or a collection would touch, and so copy, all of the parent's memory
    known = set(sys.modules)
    if _IS_LINUX:
        _end_with_parent(lifeline)
    tqdm.set_lock(threading.RLock())  # a process killed with the shared one would keep it for good
    result = work()
    for stream in (sys.stdout, sys.stderr):
        with suppress(ValueError):
            stream.flush()
    results.send((result, _warmth(known)))


def _end_with_parent(lifeline: Connection) -> None:
    """However the parent ends, its end of the pipe closes, and SIGIO ends this process group."""
    import fcntl

    os.setpgid(0, 0)
    signal.signal(signal.SIGIO, signal.SIG_DFL)
    signal.signal(signal.SIGTTOU, signal.SIG_IGN)  # or a terminal could stop it for printing
    fcntl.fcntl(lifeline, fcntl.F_SETOWN, -os.getpid())
    fcntl.fcntl(lifeline, fcntl.F_SETFL, os.O_ASYNC)
    if lifeline.poll():
        os._exit(1)


def _warmth(known: set[str]) -> Warmth:
    """What this process had to load. No user's code is among it."""
    loaded = sys.modules.copy()
    modules = [name for name in loaded if name.partition(".")[0] in _PRELOADED]
    kernels = {
        (name, attribute): value.signatures
        for name in modules
        if name.startswith("smc_")
        for attribute, value in vars(loaded[name]).items()
        if isinstance(value, Dispatcher)
    }
    return [name for name in modules if name not in known], kernels


def _warm_up(modules: list[str], kernels: dict[tuple[str, str], list[Any]]) -> None:
    """Load the same here, once, so that later forks start with it."""
    if not _can_fork():
        return
    with warnings.catch_warnings(action="ignore"):
        for name in modules:
            if name not in sys.modules:
                with suppress(Exception):  # some names are set by hand, and cannot be imported
                    import_module(name)
    for (name, attribute), signatures in kernels.items():
        kernel = getattr(sys.modules[name], attribute)
        for signature in set(signatures) - set(kernel.signatures):
            kernel.compile(signature)
