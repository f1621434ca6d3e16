"""Where runs execute: here, in local processes, or on a Dask cluster."""

from collections.abc import Iterator
from concurrent.futures import BrokenExecutor

from joblib import Parallel, delayed

from smc_agents.core.extras import require_extra
from smc_bench.comparison.records import Record
from smc_bench.comparison.runs import Run, execute

Finished = Iterator[tuple[Run, Record]]

_DIED = "its worker process died"


def here(runs: list[Run]) -> Finished:
    for run in runs:
        yield run, execute(run, progress=True)


def in_processes(runs: list[Run], jobs: int) -> Finished:
    pending = dict(enumerate(runs))

    def attempt(indices: list[int]) -> Finished:
        pool = Parallel(jobs, return_as="generator_unordered", batch_size=1, pre_dispatch="all")
        for index, record in pool(delayed(_numbered)(index, runs[index]) for index in indices):
            yield pending.pop(index), record

    while pending:
        try:
            yield from attempt(list(pending))
        except BrokenExecutor:
            # One death takes the whole pool down. Trying the suspects alone finds the culprit.
            for suspect in list(pending)[:jobs]:
                try:
                    yield from attempt([suspect])
                except BrokenExecutor:
                    yield pending.pop(suspect), runs[suspect].record("failed", reason=_DIED)


def on_cluster(runs: list[Run], address: str) -> Finished:
    with require_extra("cluster"):
        from distributed import Client, KilledWorker, as_completed

    with Client(address) as client:
        futures = {client.submit(execute, run, pure=False): run for run in runs}
        suspects = []
        for future in as_completed(list(futures)):
            try:
                yield futures[future], future.result()
            except KilledWorker:  # Dask also blames the runs that only waited on that worker
                suspects.append(futures[future])
        for run in suspects:
            try:
                yield run, client.submit(execute, run, pure=False).result()
            except KilledWorker:
                yield run, run.record("failed", reason=_DIED)


def _numbered(index: int, run: Run) -> tuple[int, Record]:
    return index, execute(run)
