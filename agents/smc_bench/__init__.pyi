from .comparison.plan import compare as compare
from .comparison.training import train as train
from .comparison.training import watch as watch
from .papers.reproduction import reproduce as reproduce
from .reporting.report import write_report as write_report
from .tasks.task import TASKS as TASKS
from .tasks.task import Task as Task
