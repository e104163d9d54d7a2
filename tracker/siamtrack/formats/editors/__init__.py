"""Tracks for video editors and compositors."""
