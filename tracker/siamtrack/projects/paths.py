"""Telling a project by its name, without loading what reads one."""

from pathlib import Path


def is_project_file(path: Path | str) -> bool:
    return str(path).lower().endswith(".json") and "://" not in str(path)
