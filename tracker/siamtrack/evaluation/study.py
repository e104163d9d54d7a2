"""A whole evaluation: several trackers and protocols on one dataset, spread over workers."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from concurrent.futures import BrokenExecutor, Executor, as_completed
from dataclasses import dataclass
from pathlib import Path

from siamtrack import Tracker
from siamtrack.errors import InputError, OutputError, SiamtrackError
from siamtrack.evaluation.protocols.base import Failure, Protocol, Scores
from siamtrack.evaluation.results.base import MissingResults
from siamtrack.evaluation.results.kinds import RESULT_FILES
from siamtrack.evaluation.scoring import combine, misfit
from siamtrack.evaluation.sequence import Sequence
from siamtrack.evaluation.units import RECORDS, Outcome, TrackerSpec, WorkUnit, work
from siamtrack.files import check_output, writing
from siamtrack.settings import Settings


@dataclass(frozen=True)
class Standing:
    """How one tracker did under one protocol."""

    spec: TrackerSpec
    scores: Scores
    failures: dict[str, tuple[Failure, bytes]]  # by sequence, each with its thumbnail


@dataclass(frozen=True)
class Findings:
    standings: dict[Protocol, list[Standing]]  # empty for a test set
    reused: int  # units whose results were already there


def specs_of(heads: Iterable[Settings], results: Iterable[Path]) -> list[TrackerSpec]:
    """A folder of results goes by its own name, or by its path if that name is taken."""
    specs = {settings.head: TrackerSpec(settings.head, settings) for settings in heads}
    for folder in dict.fromkeys(results):
        if not folder.is_dir():
            raise InputError(f"the results {folder} are not a folder")
        names = folder.resolve().name, str(folder), str(folder.resolve())
        name = next(name for name in names if name not in specs)
        specs[name] = TrackerSpec(name, folder.resolve())
    if not specs:
        raise InputError("there is nothing to evaluate: give a --head or --results")
    return list(specs.values())


def plan(
    sequences: list[Sequence], specs: list[TrackerSpec], protocols: list[Protocol], out: Path
) -> list[WorkUnit]:
    """Checks all that can be checked before the long work."""
    for protocol in protocols:
        if reason := misfit(protocol, sequences):
            raise InputError(reason)
    clips = defaultdict(list)
    for sequence in sequences:
        clips[sequence.clip].append(sequence)
    units, out = [], out.resolve()
    for spec in specs:
        if isinstance(spec.source, Settings):
            Tracker.from_settings(spec.source)
            entered = protocols
        else:
            entered = _with_results(spec.source, protocols, sequences)
        units += [WorkUnit(spec, p, targets, out) for p in entered for targets in clips.values()]
    return units


def claim(out: Path, units: list[WorkUnit], dataset: Path, force: bool) -> None:
    """An earlier evaluation's folder is taken up again; any other must be new or empty."""
    check_output(out, [dataset], force or (out / RECORDS).is_dir(), folder=True)
    folders = {(unit.spec.source, unit.spec.folder(unit.out, unit.protocol)) for unit in units}
    for given in (source for source, _ in folders if isinstance(source, Path)):
        for source, folder in folders:
            if isinstance(source, Settings) and given.is_relative_to(folder.resolve()):
                raise OutputError(f"{source.head} would replace the results {given}: change --out")
    with writing(out):
        (out / RECORDS).mkdir(parents=True, exist_ok=True)


def run_all(
    units: list[WorkUnit],
    executor: Executor,
    progress: Callable[[int, int], None] = lambda *_: None,
) -> Findings:
    """`progress` gets the frames done and the frames in all."""
    frames = {unit: unit.frames for unit in units}
    # Other trackers' files go first, so that a bad one is reported early; then the longest units.
    queue = sorted(units, key=lambda unit: (isinstance(unit.spec.source, Settings), -frames[unit]))
    outcomes, done, total = {}, 0, sum(frames.values())
    progress(done, total)
    try:
        futures = {executor.submit(work, unit): unit for unit in queue}
        for future in as_completed(futures):
            unit = futures[future]
            outcomes[unit] = future.result()
            if isinstance(unit.spec.source, Settings) and not unit.record.exists():
                raise OutputError(f"the workers do not share the folder {unit.out}")
            progress(done := done + frames[unit], total)
    except BrokenExecutor:
        raise SiamtrackError(
            "a worker died, perhaps for lack of memory: run again to go on"
        ) from None
    return _findings({unit: outcomes[unit] for unit in units})


def _with_results(
    folder: Path, protocols: list[Protocol], sequences: list[Sequence]
) -> list[Protocol]:
    """The protocols that the folder has results for. It must have all of a protocol's, or none."""
    if sequences[0].withheld:
        raise InputError(f"cannot score {folder}: the dataset has only its first frames' truth")
    entered, absences = [], []
    for protocol in protocols:
        missing = []
        for sequence in sequences:
            try:
                RESULT_FILES[protocol.name].find(folder, sequence)
            except MissingResults as error:
                missing.append(error)
        if 0 < len(missing) < len(sequences):
            raise InputError(
                f"{len(missing)} of {len(sequences)} sequences lack results: {missing[0]}"
            )
        absences += missing
        if not missing:
            entered.append(protocol)
    if not entered:
        raise InputError(f"found no {protocols[0].name} results: {absences[0]}")
    return entered


def _findings(outcomes: dict[WorkUnit, Outcome]) -> Findings:
    groups = defaultdict(list)
    for unit, outcome in outcomes.items():
        groups[unit.protocol, unit.spec].append(outcome)
    standings = defaultdict(list)
    for (protocol, spec), group in groups.items():
        if measured := [one for outcome in group for one in outcome.measured]:
            pictures = {name: data for o in group for name, data in o.thumbnails.items()}
            failures = {m.name: (m.failure, pictures[m.name]) for m in measured if m.failure}
            standings[protocol].append(Standing(spec, combine(protocol, measured), failures))
    return Findings(dict(standings), sum(outcome.reused for outcome in outcomes.values()))
