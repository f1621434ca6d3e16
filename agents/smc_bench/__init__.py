"""Experiments: comparisons of learners, and reproductions of the three papers.

Names load on first use, which keeps the command line quick to start.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from smc_bench.comparison import compare as compare
    from smc_bench.report import write_report as write_report
    from smc_bench.reproduction import reproduce as reproduce
    from smc_bench.tasks import TASKS as TASKS
    from smc_bench.tasks import Task as Task
    from smc_bench.training import train as train
    from smc_bench.training import watch as watch

_HOMES = {
    "TASKS": "tasks",
    "Task": "tasks",
    "compare": "comparison",
    "reproduce": "reproduction",
    "train": "training",
    "watch": "training",
    "write_report": "report",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"smc_bench has no {name!r}; it has {', '.join(_HOMES)}")
    return getattr(import_module(f"smc_bench.{_HOMES[name]}"), name)
