"""Whole jobs, as the command and a batch run them."""
