"""The frame loop, lost and found, and one-shot search. Arrays in, results out."""
