"""Torch modules. They hold weights only; `tracker.crops` states their geometry."""
