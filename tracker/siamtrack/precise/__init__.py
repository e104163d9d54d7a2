"""The precise mode and selection by clicks: SAM 2.1 on a small crop."""
