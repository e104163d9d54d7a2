"""Seeking, playing and tracking a video file, on the worker's thread."""

import time
from collections.abc import Mapping
from contextlib import closing
from dataclasses import replace

from siamtrack import Tracker
from siamtrack.media.sources import Source
from siamtrack.projects.overlaps import Overlaps
from siamtrack.projects.project import Project
from siamtrack.projects.running import Step, check_project, run_project
from siamtrack.projects.target import BACKWARD, FAST, FORWARD, Target
from siamtrack.settings import Settings
from siamtrack_gui.sessions.frame_store import FrameStore
from siamtrack_gui.sessions.worker import Activity, Worker

MOST_LATE = 0.25  # seconds behind, after which playing carries on from now rather than hurrying
INDEX_STEP = 100  # frames


class PausableRun:
    """Tracking that can wait, so that pausing and playing on does not start it again."""

    def __init__(
        self, project: Project, revision: int, settings: Settings, start: int, direction: int
    ) -> None:
        self.revision, self.start, self.direction = revision, start, direction
        low, high = (start, None) if direction == FORWARD else (0, start + 1)
        self.steps = run_project(project, settings, (direction,), start=low, stop=high, check=False)
        self._reached: int | None = None
        self._last = project.video.length - 1 if direction == FORWARD else 0
        self._over = False

    def serves(self, revision: int, start: int, direction: int) -> bool:
        same = (revision, direction) == (self.revision, self.direction)
        return same and not self._over and (start - self.start) * direction >= 0

    def waits(self, revision: int) -> bool:
        """Whether it has more to track, from a copy of the project that is still current."""
        return revision == self.revision and not self._over and self._reached != self._last

    def step_towards(self, index: int) -> Step | None:
        """None once every frame up to `index` is tracked."""
        if self._reached is not None and (self._reached - index) * self.direction >= 0:
            return None
        self._over = True  # stays so if the step fails
        if step := next(self.steps, None):
            self._reached, self._over = step.frame.index, False
        return step


class VideoWorker(Worker):
    """Its methods are commands: pass them to `send`."""

    def __init__(self, source: Source, settings: Settings) -> None:
        super().__init__(settings)
        self.ticket = 0  # the newest request; older ones that still wait are skipped
        self.speed = 1.0
        self._store = FrameStore(source)
        self._paused_run: PausableRun | None = None

    def seek(self, ticket: int, index: int, direction: int | None) -> None:
        if ticket == self.ticket:
            frame = self._store.get(index, direction)
            with self.reporting() as update:
                update.frame, update.ticket = frame, ticket

    def play(self, ticket: int, project: Project, revision: int, frames: range) -> None:
        """Shows `frames` at the video's pace, tracking whatever is left on the way."""
        run = self._paused_run
        if run is None or not run.serves(revision, frames.start, frames.step):
            self._drop_run()
            run = PausableRun(project, revision, self.settings, frames.start, frames.step)
        self._paused_run = run
        self.begin(self._playing(ticket, run, frames))

    def track(
        self, ticket: int, project: Project, revision: int, spans: Mapping[int, range]
    ) -> None:
        """Tracks each target both ways within its span, without moving the picture."""
        self._drop_run()
        self.begin(self._tracking(ticket, project, revision, spans))

    def rest(self, project: Project, revision: int, check: bool) -> None:
        """A paused run puts the check off: playing on would otherwise have to start afresh."""
        check &= not (self._paused_run and self._paused_run.waits(revision))
        self.begin(self._resting(project, revision, check))

    def show_exemplar(self, target: Target, revision: int) -> None:
        index, box = next(iter(target.keyframes.items()))
        tracker = Tracker.from_settings(replace(target.settings(self.settings), mode=FAST))
        tracker.init(self._store.get(index).image, box)
        with self.reporting() as update:
            if update.project is None or update.revision == revision:
                update.revision = revision
                update.exemplars.setdefault(target.id, tracker.exemplars)

    def release(self) -> None:
        self.begin(None)
        self._drop_run()
        self._store.close()

    def _drop_run(self) -> None:
        if self._paused_run:
            self._paused_run.steps.close()
        self._paused_run = None

    def _playing(self, ticket: int, run: PausableRun, frames: range) -> Activity:
        due, shown_time = 0.0, None
        for index in frames:
            while step := run.step_towards(index):
                self._store.keep(step.frame)
                behind = (index - step.frame.index) * frames.step
                self._report(step, run.revision, "Catching up" if behind > 1 else None, behind)
                if behind > 0:
                    yield 0.0
            frame = self._store.get(index, frames.step)
            now = time.monotonic()
            if shown_time is not None:
                due += abs(frame.time - shown_time) / self.speed
            due, shown_time = due if due > now - MOST_LATE else now, frame.time
            yield due
            with self.reporting() as update:
                update.frame, update.ticket, update.progress = frame, ticket, None
                update.frames_done += 1
        with self.reporting() as update:
            update.finished = ticket

    def _tracking(
        self, ticket: int, project: Project, revision: int, spans: Mapping[int, range]
    ) -> Activity:
        for span in dict.fromkeys(spans.values()):
            only = [key for key in spans if spans[key] == span]
            run = run_project(
                project,
                self.settings,
                (FORWARD, BACKWARD),
                start=span.start,
                stop=span.stop,
                only=only,
            )
            with closing(run) as steps:
                for step in steps:
                    project = step.project
                    title = "Tracking forward" if step.direction == FORWARD else "Tracking backward"
                    title = "Checking" if step.checks else title
                    self._report(step, revision, title, step.total - step.done)
                    yield 0.0
        with self.reporting() as update:
            update.finished = ticket
        yield from self._resting(project, revision, check=False)

    def _resting(self, project: Project, revision: int, check: bool) -> Activity:
        if check:
            with closing(check_project(project, self.settings)) as steps:
                for step in steps:
                    self._drop_run()  # its copy of the project lacks the check
                    project = step.project
                    self._report(step, revision, None, 0)
                    yield 0.0
        overlaps = Overlaps(project.targets)
        for _ in overlaps.gather(project.video.length):
            yield 0.0
        with self.reporting() as update:
            update.overlaps = revision, overlaps
        yield from self._indexing()

    def _report(self, step: Step, revision: int, title: str | None, left: int) -> None:
        with self.reporting() as update:
            # Backward from frame 0 there is only the keyframe: keep the forward exemplars.
            trackers = {} if step.direction == BACKWARD and step.total == 1 else step.trackers
            update.add_results(step.project, revision, step.frame.index, trackers)
            if title:
                update.progress = title, step.done, step.done + left
                update.frames_done += 1

    def _indexing(self) -> Activity:
        """Has the source find its frames while nothing else is to do, so far seeks are quick."""
        source = self._store.source
        for index in range(0, source.length or 0, INDEX_STEP):
            source.time_of(index)
            yield 0.0
