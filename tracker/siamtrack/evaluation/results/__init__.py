"""Each toolkit's result files, written and read."""
