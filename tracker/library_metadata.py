"""Derives the library install's metadata from the main pyproject.toml."""

import tomllib
from pathlib import Path
from typing import Any

from hatchling.metadata.plugin.interface import MetadataHookInterface
from packaging.requirements import Requirement

LEFT_OUT = {
    "imagecodecs",  # large, and only for TIFFs
    "matplotlib",
    "opencv-python-headless",  # OpenCV's four builds overwrite one another's files
    "PyQt6",
    "tifffile",
}


class LibraryMetadata(MetadataHookInterface):
    def update(self, metadata: dict[str, Any]) -> None:
        main = Path(self.root).parent / "pyproject.toml"
        project = tomllib.loads(main.read_text(encoding="utf-8"))["project"]
        project["dependencies"] = [
            line for line in project["dependencies"] if Requirement(line).name not in LEFT_OUT
        ]
        metadata.update({key: project[key] for key in metadata["dynamic"] if key in project})
