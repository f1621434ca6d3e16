from .comparison.comparing import compare as compare
from .comparison.training import SaveError as SaveError
from .comparison.training import train as train
from .comparison.watching import watch as watch
from .papers.reproduction import reproduce as reproduce
from .reporting.report import write_report as write_report
from .tasks.suite import TASKS as TASKS
from .tasks.task import Task as Task
