"""Benchmark datasets, read as they are published."""

from tracker.evaluation.datasets.layouts import load_dataset
from tracker.evaluation.sequence import Sequence

__all__ = ["Sequence", "load_dataset"]
