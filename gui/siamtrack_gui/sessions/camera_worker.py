"""Tracking and recording a live source, on the worker's thread."""

import time
from collections.abc import Callable
from contextlib import closing
from dataclasses import replace

from siamtrack import Tracker, update_together
from siamtrack.media.live import LiveSource
from siamtrack.media.sources import Frame
from siamtrack.projects.project import Project
from siamtrack.projects.recording import Recording
from siamtrack.projects.target import Target
from siamtrack.settings import Settings
from siamtrack.tracking.result import Result
from siamtrack_gui.sessions.worker import Activity, Worker

HISTORY_BYTES = 200 << 20
MOST_HISTORY = 90  # frames; past this, a frozen picture's history is thinned
POLL_SECONDS = 0.02
RECENT = 8  # frames kept at all times, as the picture on screen is a little behind


class CameraWorker(Worker):
    """Its methods are commands: pass them to `send`."""

    def __init__(
        self, source: LiveSource, project: Project, revision: int, settings: Settings
    ) -> None:
        super().__init__(settings)
        self._source = source
        self._project, self._revision = project, revision
        self._most = min(
            MOST_HISTORY, max(RECENT, HISTORY_BYTES // (3 * source.size[0] * source.size[1]))
        )
        self._history: list[Frame] = []
        self._frozen = False
        self._trackers: dict[int, Tracker] = {}
        self._results: dict[int, Result] = {}
        self._drawn: set[int] = set()
        self._recording: Recording | None = None
        self.send(lambda: self.begin(self._following()))

    def freeze(self, frozen: bool) -> None:
        self._frozen = frozen

    def follow(self, project: Project, revision: int, shown: Frame | None) -> None:
        """Takes in an edit. A box drawn on the `shown` frame is tracked up to the present."""
        old = {target.id: target for target in self._project.targets}
        self._project, self._revision = project.with_results_of(self._project), revision
        wanted = {target.id: target for target in self._project.targets if target.keyframes}
        self._trackers = {key: self._trackers[key] for key in wanted.keys() & self._trackers}
        for key, target in wanted.items():
            before = old.get(key)
            if shown and (before is None or before.keyframes != target.keyframes):
                self._catch_up(target, shown)
            elif before and key in self._results and before.method != target.method:
                self._trackers[key] = self._tracker(target)
                self._trackers[key].init(self._history[-1].image, self._results[key].box)

    def record(self, recording: Recording) -> None:
        self._recording = recording

    def finish_recording(self, then: Callable[[Recording], None]) -> None:
        recording, self._recording = self._recording, None
        if recording:
            recording.finish()
            then(recording)

    def _tracker(self, target: Target) -> Tracker:
        return Tracker.from_settings(target.settings(self.settings))

    def _catch_up(self, target: Target, shown: Frame) -> None:
        tracker = self._tracker(target)
        self._results[target.id] = tracker.init(shown.image, target.keyframes[shown.index])
        for frame in self._history:
            if frame.index > shown.index:
                self._results[target.id] = tracker.update(frame.image)
        self._trackers[target.id] = tracker
        self._drawn.add(target.id)

    def _following(self) -> Activity:
        began = time.monotonic()
        try:
            with closing(self._source.frames()) as frames:
                for frame in frames:
                    self._remember(frame)
                    self._track(frame)
                    yield began + frame.time if self._source.waits else 0.0
                    while not self._source.ready(POLL_SECONDS):
                        yield 0.0
        finally:
            with self.reporting() as update:
                update.finished = 0

    def _remember(self, frame: Frame) -> None:
        if not self._frozen:
            del self._history[: 1 - RECENT]
        elif len(self._history) >= self._most:
            del self._history[1::2]
        self._history.append(frame)

    def _track(self, frame: Frame) -> None:
        found = update_together(list(self._trackers.values()), frame.image)
        self._results = dict(zip(self._trackers, found, strict=True))
        recorded = {}
        for key, result in self._results.items():
            target = self._project.target(key)
            recorded[target] = result
            plain = replace(result, mask=None, rotated_box=None)  # enough for trails and the plot
            track = target.track.written(frame.index, plain, max(target.keyframes))
            self._project = self._project.with_target(replace(target, track=track))
        seen = {key for key in self._drawn if key in self._results and not self._results[key].lost}
        self._drawn -= seen
        with self.reporting() as update:
            update.frame, update.live_results = frame, dict(self._results)
            update.heat_maps = {}
            update.add_results(self._project, self._revision, frame.index, self._trackers)
            update.frames_done += 1
        if self._recording:
            with self.reporting_errors():  # the camera goes on without it
                self._recording.write(frame, recorded, seen)
