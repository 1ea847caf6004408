"""The logs of other harnesses, read as data: no task, solver or scorer of theirs is loaded."""

from ppcv.core.datasets.logs.groups import HARNESSES, LogGroup, read_logs
from ppcv.core.datasets.logs.log import Log, LoggedQuestion, Sample, Wording, labels_of

__all__ = [
    "HARNESSES",
    "Log",
    "LogGroup",
    "LoggedQuestion",
    "Sample",
    "Wording",
    "labels_of",
    "read_logs",
]
