"""Where runs execute: on this machine, or on a Dask cluster. Each has a process of its own."""

from collections.abc import Generator
from functools import partial
from typing import Any

import cloudpickle

from smc_agents.core.extras import require_extra
from smc_bench.comparison.processes import ProcessError, Work, apart, side_by_side
from smc_bench.comparison.records import Record

Finished = Generator[tuple[int, Record], None, None]


def here(works: list[Work], jobs: int, timeout: float | None) -> Finished:
    for index, result in side_by_side(works, jobs, timeout):
        yield index, as_outcome(result)


def on_cluster(works: list[Work], address: str, timeout: float | None) -> Finished:
    with require_extra("cluster"):
        from distributed import Client, KilledWorker, as_completed

    with Client(address) as client:

        def submit(index: int) -> Any:
            # As bytes, so that only the run's own process loads the user's code.
            return client.submit(_on_worker, cloudpickle.dumps(works[index]), timeout, pure=False)

        futures, suspects = {submit(index): index for index in range(len(works))}, []
        for future in as_completed(list(futures)):
            index = futures.pop(future)
            try:
                outcome = future.result()
            except KilledWorker:  # Dask also blames the runs that only waited on that worker
                suspects.append(index)
                continue
            future.release()  # or Dask would compute it again when its worker dies
            yield index, outcome
        for index in suspects:
            try:
                yield index, submit(index).result()
            except KilledWorker:
                yield index, as_outcome(ProcessError("its Dask worker died"))


def as_outcome(result: Record | ProcessError) -> Record:
    if isinstance(result, ProcessError):
        return {"status": "failed", "reason": str(result)}
    return result


def _on_worker(pickled: bytes, timeout: float | None) -> Record:
    return as_outcome(apart(partial(_unpickle_and_call, pickled), timeout))


def _unpickle_and_call(pickled: bytes) -> Record:
    try:
        work = cloudpickle.loads(pickled)
    except Exception as error:
        return {"status": "failed", "reason": f"a worker cannot load this run: {error!r}"}
    return work()
