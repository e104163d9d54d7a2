"""One-pass results: a box a line, laid out as the dataset's own toolkit expects."""

from collections.abc import Iterator
from pathlib import Path

from siamtrack.evaluation.results.base import (
    MissingResults,
    RunsOf,
    check_length,
    format_values,
    read_optional,
    time_file,
    write_text,
)
from siamtrack.evaluation.results.trajectories import Trajectories
from siamtrack.evaluation.runs import Run
from siamtrack.evaluation.sequence import Sequence, shifted
from siamtrack.formats.vot import INITIALISED, read_regions

UNSUPERVISED = Trajectories(("unsupervised", "longterm"))
NUMBERED = {"vot": UNSUPERVISED, "got10k": Trajectories(("",))}  # both count pixels from 0


class Boxes:
    def write(self, folder: Path, targets: list[Sequence], runs_of: RunsOf) -> Iterator[Path]:
        for sequence in targets:
            if sequence.layout == "vot":
                yield from UNSUPERVISED.write(folder, [sequence], runs_of)
                continue
            [run], name = runs_of(sequence), sequence.name
            path, times = folder / f"{name}.txt", time_file(folder, sequence)
            if sequence.layout == "got10k":
                path, times = (
                    folder / name / f"{name}_001.txt",
                    _got10k_times(folder / name, sequence),
                )
            rows = run.boxes(sequence)
            rows[:, :2] += _origin(sequence)
            yield write_text(
                path, "".join("{:.3f},{:.3f},{:.3f},{:.3f}\n".format(*r) for r in rows)
            )
            yield write_text(times, format_values(run.seconds, "nan"))

    def find(self, folder: Path, sequence: Sequence) -> list[Path]:
        """The dataset's own kind of file comes first, since that is the kind we write."""
        flat = folder / f"{sequence.name}.txt"
        if flat.exists() and sequence.layout not in NUMBERED:
            return [flat]
        try:
            return _numbered(sequence).find(folder, sequence)
        except MissingResults:
            if flat.exists():
                return [flat]
            nested = Path(sequence.clip, f"{sequence.name}_001.txt")
            raise MissingResults(f"{folder} has neither {flat.name} nor {nested}") from None

    def read(self, folder: Path, sequence: Sequence) -> Iterator[Run]:
        path = self.find(folder, sequence)[0]
        flat = path.parent == folder
        runs = [_read_flat(path, sequence)] if flat else _numbered(sequence).read(folder, sequence)
        for repetition, run in enumerate(runs):
            run.regions[sequence.first] = INITIALISED
            if (times := _got10k_times(path.parent, sequence)).exists():
                run.seconds = read_optional(times, len(sequence), repetition)
            yield run


def _numbered(sequence: Sequence) -> Trajectories:
    return NUMBERED.get(sequence.layout, UNSUPERVISED)


def _read_flat(path: Path, sequence: Sequence) -> Run:
    regions, length = read_regions(path), len(sequence)
    if sequence.layout == "lasot":  # its toolkit cuts surplus lines
        del regions[length:]
    check_length(path, len(regions), length)
    seconds = read_optional(time_file(path.parent, sequence), length)
    return Run(0, 1, shifted(regions, -_origin(sequence)), [float("nan")] * length, seconds)


def _origin(sequence: Sequence) -> int:
    return 0 if sequence.layout in NUMBERED else 1


def _got10k_times(folder: Path, sequence: Sequence) -> Path:
    return folder / f"{sequence.name}_time.txt"
