"""DAVIS's results: `<clip>/<frame>.png`, in which each pixel holds its object's index."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from siamtrack.evaluation.datasets.davis import VOID, check_size
from siamtrack.evaluation.footage import Images
from siamtrack.evaluation.pixels import rasterise
from siamtrack.evaluation.results.base import (
    MissingResults,
    RunsOf,
    format_values,
    read_optional,
    time_file,
    write_text,
)
from siamtrack.evaluation.runs import Run
from siamtrack.evaluation.sequence import Sequence
from siamtrack.files import replacing
from siamtrack.formats.davis import write_indices
from siamtrack.formats.vot import INITIALISED, UNKNOWN, Mask, Region
from siamtrack.media.images import read_mask


class Masks:
    def write(self, folder: Path, targets: list[Sequence], runs_of: RunsOf) -> Iterator[Path]:
        runs = {sequence: run for sequence in targets for run in runs_of(sequence)}
        width, height = targets[0].footage.size
        for frame, path in enumerate(_paths(folder, targets[0])):
            labels = np.zeros((height, width), np.uint8)
            # Where masks overlap, the most confident is painted last.
            for target in sorted(runs, key=lambda s: np.nan_to_num(runs[s].confidence[frame])):
                region = runs[target].regions[frame]
                region = target.region(frame) if region == INITIALISED else region
                labels[rasterise(region, (0, 0, width, height))] = target.label
            with replacing(path) as temporary:
                write_indices(temporary, labels)
            yield path
        for sequence, run in runs.items():
            yield write_text(time_file(folder, sequence), format_values(run.seconds, "nan"))

    def find(self, folder: Path, sequence: Sequence) -> list[Path]:
        paths = _paths(folder, sequence)[1:-1]  # the first and the last are not scored
        if missing := next((path for path in paths if not path.exists()), None):
            raise MissingResults(f"{missing} is missing")
        return paths

    def read(self, folder: Path, sequence: Sequence) -> Iterator[Run]:
        masks = [_object(path, sequence) for path in self.find(folder, sequence)]
        regions = [INITIALISED, *masks, UNKNOWN][: len(sequence)]
        seconds = read_optional(time_file(folder, sequence), len(sequence))
        yield Run(0, 1, regions, [np.nan] * len(sequence), seconds)


def _object(path: Path, sequence: Sequence) -> Region:
    labels = read_mask(path)
    check_size(labels, sequence.footage, path)
    lone = sequence.name == sequence.clip  # whose masks people save in black and white
    return Mask.of((labels == sequence.label) | (lone & (labels == VOID)))


def _paths(folder: Path, sequence: Sequence) -> list[Path]:
    footage = sequence.footage
    if isinstance(footage, Images):
        stems = [Path(name).stem for name in footage.names]
    else:
        stems = [f"{frame:05d}" for frame in range(len(sequence))]
    return [folder / sequence.clip / f"{stem}.png" for stem in stems]
