"""Measuring in the app: tools to calibrate with, and a view of plots."""
