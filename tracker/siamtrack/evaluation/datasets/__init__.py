"""Benchmark datasets, read as they are published."""

from siamtrack.evaluation.datasets.layouts import load_dataset
from siamtrack.evaluation.sequence import Sequence

__all__ = ["Sequence", "load_dataset"]
