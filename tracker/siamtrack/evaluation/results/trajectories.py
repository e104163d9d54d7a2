"""The VOT toolkit's results: `<experiment>/<clip>/<name>_<run>.txt`, with `.value` files beside."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from siamtrack.errors import InputError
from siamtrack.evaluation.footage import indices
from siamtrack.evaluation.protocols.anchor import anchors_of
from siamtrack.evaluation.results.base import (
    MissingResults,
    RunsOf,
    check_length,
    format_values,
    read_optional,
    write_text,
)
from siamtrack.evaluation.runs import Run
from siamtrack.evaluation.sequence import Sequence
from siamtrack.formats.vot import FAILED, INITIALISED, format_regions, read_regions


@dataclass(frozen=True)
class Trajectories:
    experiments: tuple[str, ...]  # folders to look in; the first is written
    anchored: bool = False  # runs are numbered by their anchors, and not as repetitions
    resets: bool = False
    confident: bool = False  # confidences are required

    def write(self, folder: Path, targets: list[Sequence], runs_of: RunsOf) -> Iterator[Path]:
        for sequence in targets:
            for run in runs_of(sequence):
                number = f"{run.start:08d}" if self.anchored else "001"
                path = (
                    folder / self.experiments[0] / sequence.clip / f"{sequence.name}_{number}.txt"
                )
                yield write_text(path, format_regions(run.regions))
                yield write_text(_beside(path, "confidence"), format_values(run.confidence, ""))
                yield write_text(_beside(path, "time"), format_values(run.seconds, ""))

    def find(self, folder: Path, sequence: Sequence) -> list[Path]:
        wanted = [f"{frame:08d}" for frame, _ in anchors_of(sequence)] if self.anchored else ["001"]
        places = [folder / experiment / sequence.clip for experiment in (*self.experiments, "")]
        place = next((p for p in places if wanted[0] in _numbered(p, sequence)), places[0])
        held = _numbered(place, sequence)
        for number in wanted:
            if number not in held:
                raise MissingResults(f"{place / f'{sequence.name}_{number}.txt'} is missing")
        paths = [held[n] for n in (wanted if self.anchored else (n for n in held if len(n) == 3))]
        for path in paths:
            if self.confident and not _beside(path, "confidence").exists():
                raise MissingResults(f"{_beside(path, 'confidence')} is missing")
        return paths

    def read(self, folder: Path, sequence: Sequence) -> Iterator[Run]:
        steps = dict(anchors_of(sequence)) if self.anchored else {0: 1}
        for path in self.find(folder, sequence):
            start = int(path.stem[-8:]) if self.anchored else 0
            regions, length = read_regions(path), len(indices(len(sequence), start, steps[start]))
            check_length(path, len(regions), length)
            if self.resets and INITIALISED not in regions:
                raise InputError(f"{path} has no line of code 1, so it is not a run with resets")
            if not self.resets and FAILED in regions:
                raise InputError(f"{path} has a line of code 2: score it with vot-reset")
            values = (read_optional(_beside(path, name), length) for name in ("confidence", "time"))
            yield Run(start, steps[start], regions, *values)


def _numbered(place: Path, sequence: Sequence) -> dict[str, Path]:
    """A sequence's files by their numbers. Text comes before binary, as in the toolkit."""
    pattern = re.compile(re.escape(sequence.name) + r"_(\d{3}|\d{8})\.(txt|bin)")
    paths = sorted(place.iterdir()) if place.is_dir() else []
    return {found[1]: path for path in paths if (found := pattern.fullmatch(path.name))}


def _beside(path: Path, name: str) -> Path:
    return path.with_name(f"{path.stem}_{name}.value")
