"""Torch modules. They hold weights only; `siamtrack.crops` states their geometry."""
