"""What a worker does: one tracker, one protocol, one clip."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path

from siamtrack import Tracker
from siamtrack.evaluation.footage import indices
from siamtrack.evaluation.protocols.anchor import Anchor, anchors_of
from siamtrack.evaluation.protocols.base import Protocol
from siamtrack.evaluation.report.thumbnails import thumbnail
from siamtrack.evaluation.results.kinds import RESULT_FILES
from siamtrack.evaluation.resuming import is_current, key_of, save_record
from siamtrack.evaluation.scoring import Measured, measure
from siamtrack.evaluation.sequence import Sequence
from siamtrack.jobs.warm_up import warm_up
from siamtrack.settings import Settings

RECORDS = ".siamtrack-eval"


@dataclass(frozen=True)
class TrackerSpec:
    """One of our heads to run, or the folder of results that some tracker has left."""

    name: str
    source: Settings | Path

    def folder(self, out: Path, protocol: Protocol) -> Path:
        return self.source if isinstance(self.source, Path) else out / protocol.name / self.name


@dataclass(frozen=True)
class Outcome:
    measured: list[Measured]
    thumbnails: dict[str, bytes]  # of each target's first failure
    reused: bool


@dataclass(frozen=True, eq=False)
class WorkUnit:
    spec: TrackerSpec
    protocol: Protocol
    targets: list[Sequence]
    out: Path

    @property
    def record(self) -> Path:
        clip = self.targets[0].clip
        return self.out / RECORDS / self.protocol.name / self.spec.name / f"{clip}.json"

    @property
    def frames(self) -> int:
        if not isinstance(self.protocol, Anchor):
            return sum(map(len, self.targets))
        return sum(len(indices(len(t), *anchor)) for t in self.targets for anchor in anchors_of(t))


def work(unit: WorkUnit) -> Outcome:
    """Scores come from the files, whoever wrote them, so the toolkits see what we scored."""
    files, folder = RESULT_FILES[unit.protocol.name], unit.spec.folder(unit.out, unit.protocol)
    reused = False
    if isinstance(settings := unit.spec.source, Settings):
        key = key_of(settings, unit.targets)
        if not (reused := is_current(unit.record, key, folder)):
            warm_up(settings)  # keeps loading and compiling out of the times
            runs_of = partial(unit.protocol.run, partial(Tracker.from_settings, settings))
            save_record(unit.record, key, folder, files.write(folder, unit.targets, runs_of))
    measured, thumbnails = [], {}
    for target in unit.targets:
        if not target.withheld:
            measured.append(measure(unit.protocol, target, files.read(folder, target)))
            if failure := measured[-1].failure:
                thumbnails[target.name] = thumbnail(target, failure)
    return Outcome(measured, thumbnails, reused)
