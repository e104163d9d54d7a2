"""How a tracker is run on a sequence, and how its runs are scored."""
