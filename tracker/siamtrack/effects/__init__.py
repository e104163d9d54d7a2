"""What a written video shows: one file an effect, listed in `registry`."""
