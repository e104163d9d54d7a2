"""Whole jobs: targets, keyframes, the project file, runs, exports and batches."""
