"""Question sets, responses and corrections, read from users' files and the Hugging Face Hub."""

from ppcv.core.datasets.corrections import apply_corrections
from ppcv.core.datasets.hub import BENCHMARKS
from ppcv.core.datasets.kinds import with_kinds
from ppcv.core.datasets.load import Dataset, Source, dataset_from_question, load_dataset
from ppcv.core.datasets.responses import load_responses

__all__ = [
    "BENCHMARKS",
    "Dataset",
    "Source",
    "apply_corrections",
    "dataset_from_question",
    "load_dataset",
    "load_responses",
    "with_kinds",
]
