"""Benchmarks: datasets, protocols, scores and reports."""
