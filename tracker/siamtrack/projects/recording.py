"""Recording a camera together with its tracks."""

from collections.abc import Collection, Mapping
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from siamtrack.errors import InputError
from siamtrack.files import Claim, check_output
from siamtrack.media.sources import Frame
from siamtrack.media.writer import VideoWriter
from siamtrack.projects.keyframes import Keyframes
from siamtrack.projects.project import Project
from siamtrack.projects.project_file import save_project
from siamtrack.projects.target import Target
from siamtrack.projects.track import Track
from siamtrack.projects.video import UNFINISHED, Video
from siamtrack.tracking.result import Result

SAVE_SECONDS = 1.0  # of video, between saves of the tracks so far
SAVE_SHARE = 0.01  # of the length so far, if that is longer: a long project is slower to save


class Recording:
    """Writes the plain video to `path`, and a project for it to `project_path`, both as it goes.

    The caller has asked about replacing both. Frames are numbered as the video holds them,
    whatever the camera dropped.
    """

    def __init__(
        self, path: Path, size: tuple[int, int], fps: float, project_path: Path | None = None
    ) -> None:
        self.path = Path(path)
        self.project_path = project_path or self.path.with_suffix(".json")
        self.frames = self._next_save = 0
        self._fps = fps
        for written in (self.path, self.project_path):
            check_output(written, force=True)
        self._targets: dict[int, Target] = {}
        self._stack = ExitStack()
        with ExitStack() as stack:
            self._claim = stack.enter_context(Claim(self.project_path))
            self._video = self._stack.enter_context(VideoWriter(self.path, size, fps))
            stack.pop_all()

    def write(
        self, frame: Frame, results: Mapping[Target, Result], keyframes: Collection[int] = ()
    ) -> None:
        """`keyframes` holds the ids of the targets whose box the user drew on this frame.

        A target that was already being followed gets a keyframe where it is first seen.
        """
        self._video.write(frame.image, frame.time)
        for target, result in results.items():
            held = self._targets.get(target.id)
            if held is None and result.lost:
                continue
            boxes, track = (held.keyframes, held.track) if held else (Keyframes(), Track())
            if held is None or target.id in keyframes:
                boxes = Keyframes.of({**boxes, self.frames: result.box})
            self._targets[target.id] = replace(
                target,
                keyframes=boxes,
                track=track.written(self.frames, result, max(boxes)),
                masks={},
                absent=(),
                interpolated=(),
                pending=frozenset(),
            )
        self.frames += 1
        if self.frames > self._next_save:
            self._next_save += round(max(SAVE_SECONDS * self._fps, SAVE_SHARE * self.frames))
            size = self._video.stored_size
            self._save(
                Project(Video(self.path.absolute(), size, self._fps, self.frames, UNFINISHED))
            )

    def finish(self) -> Project:
        """Closes the video and saves the project. Call it after an error too: it keeps the rest."""
        with self._claim:
            self._stack.close()
            if not self.frames:
                raise InputError("no frame was recorded")
            return self._save(Project.create(self.path))

    def _save(self, project: Project) -> Project:
        for target in self._targets.values():
            # A target deleted during the recording may have left its name to a later one.
            if any(other.name == target.name for other in project.targets):
                target = replace(target, name=f"{target.name} ({target.id})")
            project = project.with_target(target)
        save_project(project, self.project_path, self._claim)
        return project
