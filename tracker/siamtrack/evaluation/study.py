"""A whole evaluation: several trackers and protocols on one dataset, spread over workers."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from concurrent.futures import BrokenExecutor, Executor, as_completed
from dataclasses import dataclass
from pathlib import Path

from siamtrack import Tracker
from siamtrack.errors import InputError, OutputError, SiamtrackError
from siamtrack.evaluation.jobs import RECORDS, Entrant, Job, Outcome, work
from siamtrack.evaluation.protocols.base import Failure, Protocol, Scores
from siamtrack.evaluation.results.base import MissingResults
from siamtrack.evaluation.results.kinds import RESULT_FILES
from siamtrack.evaluation.scoring import combine, misfit
from siamtrack.evaluation.sequence import Sequence
from siamtrack.files import check_output, writing
from siamtrack.settings import Settings


@dataclass(frozen=True)
class Standing:
    """How one tracker did under one protocol."""

    entrant: Entrant
    scores: Scores
    failures: dict[str, tuple[Failure, bytes]]  # by sequence, each with its thumbnail


@dataclass(frozen=True)
class Findings:
    standings: dict[Protocol, list[Standing]]  # empty for a test set
    reused: int  # jobs whose results were already there


def entrants_of(heads: Iterable[Settings], results: Iterable[Path]) -> list[Entrant]:
    """A folder of results goes by its own name, or by its path if that name is taken."""
    entrants = {settings.head: Entrant(settings.head, settings) for settings in heads}
    for folder in dict.fromkeys(results):
        if not folder.is_dir():
            raise InputError(f"the results {folder} are not a folder")
        names = folder.resolve().name, str(folder), str(folder.resolve())
        name = next(name for name in names if name not in entrants)
        entrants[name] = Entrant(name, folder.resolve())
    if not entrants:
        raise InputError("there is nothing to evaluate: give a --head or --results")
    return list(entrants.values())


def plan(
    sequences: list[Sequence], entrants: list[Entrant], protocols: list[Protocol], out: Path
) -> list[Job]:
    """Checks all that can be checked before the long work."""
    for protocol in protocols:
        if reason := misfit(protocol, sequences):
            raise InputError(reason)
    clips = defaultdict(list)
    for sequence in sequences:
        clips[sequence.clip].append(sequence)
    jobs, out = [], out.resolve()
    for entrant in entrants:
        if isinstance(entrant.source, Settings):
            Tracker.from_settings(entrant.source)
            entered = protocols
        else:
            entered = _with_results(entrant.source, protocols, sequences)
        jobs += [Job(entrant, p, targets, out) for p in entered for targets in clips.values()]
    return jobs


def claim(out: Path, jobs: list[Job], dataset: Path, force: bool) -> None:
    """An earlier evaluation's folder is taken up again; any other must be new or empty."""
    check_output(out, [dataset], force or (out / RECORDS).is_dir(), folder=True)
    folders = {(job.entrant.source, job.entrant.folder(job.out, job.protocol)) for job in jobs}
    for given in (source for source, _ in folders if isinstance(source, Path)):
        for source, folder in folders:
            if isinstance(source, Settings) and given.is_relative_to(folder.resolve()):
                raise OutputError(f"{source.head} would replace the results {given}: change --out")
    with writing(out):
        (out / RECORDS).mkdir(parents=True, exist_ok=True)


def carry_out(
    jobs: list[Job], executor: Executor, progress: Callable[[int, int], None] = lambda *_: None
) -> Findings:
    """`progress` gets the frames done and the frames in all."""
    frames = {job: job.frames for job in jobs}
    # Other trackers' files go first, so that a bad one is reported early; then the longest jobs.
    queue = sorted(jobs, key=lambda job: (isinstance(job.entrant.source, Settings), -frames[job]))
    outcomes, done, total = {}, 0, sum(frames.values())
    progress(done, total)
    try:
        futures = {executor.submit(work, job): job for job in queue}
        for future in as_completed(futures):
            job = futures[future]
            outcomes[job] = future.result()
            if isinstance(job.entrant.source, Settings) and not job.record.exists():
                raise OutputError(f"the workers do not share the folder {job.out}")
            progress(done := done + frames[job], total)
    except BrokenExecutor:
        raise SiamtrackError(
            "a worker died, perhaps for lack of memory: run again to go on"
        ) from None
    return _findings({job: outcomes[job] for job in jobs})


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


def _findings(outcomes: dict[Job, Outcome]) -> Findings:
    groups = defaultdict(list)
    for job, outcome in outcomes.items():
        groups[job.protocol, job.entrant].append(outcome)
    standings = defaultdict(list)
    for (protocol, entrant), group in groups.items():
        if measured := [one for outcome in group for one in outcome.measured]:
            pictures = {name: data for o in group for name, data in o.thumbnails.items()}
            failures = {m.name: (m.failure, pictures[m.name]) for m in measured if m.failure}
            standings[protocol].append(Standing(entrant, combine(protocol, measured), failures))
    return Findings(dict(standings), sum(outcome.reused for outcome in outcomes.values()))
