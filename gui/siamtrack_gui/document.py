"""What the window shows: a project, its history, and the user's place in it."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from PyQt6.QtCore import QObject, pyqtSignal

from siamtrack.errors import SiamtrackError
from siamtrack.geometry import Box
from siamtrack.media.sources import Frame
from siamtrack.projects.overlaps import Overlaps
from siamtrack.projects.project import Project
from siamtrack.projects.target import Target
from siamtrack.projects.track import State, stretches
from siamtrack.settings import Settings
from siamtrack.tracking.result import HeatMap, Result

MOST_UNDO = 500


class Edit(NamedTuple):
    title: str
    project: Project  # as it was on the other side of the edit
    retracked: int | None  # the target whose results the edit replaced


class Document(QObject):
    """Views read it, call its edits and redraw on its signals. It lives on the GUI thread."""

    edited = pyqtSignal()  # opened, edited, undone or saved
    tracked = pyqtSignal()
    compared = pyqtSignal()  # `overlaps` is up to date
    moved = pyqtSignal()  # the playhead or the picture
    selected_changed = pyqtSignal()
    outdated = pyqtSignal(object)  # tracking under way no longer fits; the target as it was, if any
    failed = pyqtSignal(str)

    def __init__(self, mode: str = Settings.mode) -> None:
        super().__init__()
        self.mode = mode  # of new targets
        self.revision = 0
        self.open(None)

    def open(self, project: Project | None, path: Path | None = None, live: bool = False) -> None:
        self.project, self.path, self.live = project, path, live
        self.saved = project
        self.frame: Frame | None = None
        self.playhead = 0  # runs ahead of `frame` while a seek is on its way
        self.range: range | None = None
        self.selected_id = project.targets[0].id if project and project.targets else None
        self.exemplars: dict[int, list[np.ndarray]] = {}
        self.heat_maps: dict[tuple[int, int], tuple[Box, HeatMap]] = {}
        self.live_results: dict[int, Result] = {}
        self.overlaps = Overlaps()  # found in the background
        self.undone: list[Edit] = []
        self.done: list[Edit] = []
        self.revision += 1
        self.edited.emit()
        self.selected_changed.emit()
        self.moved.emit()

    @property
    def unsaved(self) -> bool:
        return not self.live and self.project is not self.saved

    @property
    def targets(self) -> tuple[Target, ...]:
        return self.project.targets if self.project else ()

    @property
    def length(self) -> int:
        return self.project.video.length if self.project else 0

    @property
    def size(self) -> tuple[int, int]:
        return self.project.video.size if self.project else (1, 1)

    @property
    def shown(self) -> list[Target]:
        """The selected target comes last, so it is on top."""
        shown = (target for target in self.targets if not target.hidden)
        return sorted(shown, key=lambda target: target.id == self.selected_id)

    @property
    def selected(self) -> Target | None:
        return next((target for target in self.targets if target.id == self.selected_id), None)

    def result(self, target: Target, masks: bool = False) -> Result | None:
        """On the picture that is showing."""
        if self.frame is None:
            return None
        return self.live_results.get(target.id) or target.result(self.frame.index, masks)

    def heat_map(self, target: Target) -> HeatMap | None:
        """Only if it comes from the search that gave the box now shown."""
        if self.frame is None or (result := self.result(target)) is None:
            return None
        box, heat_map = self.heat_maps.get((target.id, self.frame.index), (None, None))
        return heat_map if box == result.box else None

    def wants_box(self) -> Target | None:
        """The selected target, if a newly drawn box is meant for it rather than a new one."""
        target = self.selected
        if target is None or not target.keyframes:
            return target
        result = self.result(target)
        missing = result.lost if result else target.is_absent(self.playhead)
        return target if missing and not target.hidden else None

    def stretch(self) -> range:
        """The selected frames; else the lost or absent stretch at the playhead; else that frame."""
        here = self.playhead
        if self.range or self.selected is None:
            return self.range or range(here, here + 1)
        states = self.selected.columns(0, self.length).states
        alike = (states == states[here]) & np.isin(states, (State.LOST, State.ABSENT))
        return next((run for run in stretches(alike) if here in run), range(here, here + 1))

    def select(self, target_id: int | None) -> None:
        if target_id != self.selected_id:
            self.selected_id = target_id
            self.selected_changed.emit()

    def set_range(self, frames: range | None) -> None:
        self.range = frames
        self.selected_changed.emit()

    def take_results(self, run: Project, revision: int) -> None:
        if self.project and revision == self.revision:
            self.project = self.project.with_results_of(run)
            self.tracked.emit()

    def take_overlaps(self, overlaps: Overlaps) -> None:
        self.overlaps = overlaps
        self.compared.emit()

    def mark_saved(self, project: Project | None, path: Path | None) -> None:
        self.saved, self.path = project, path
        self.edited.emit()

    def set_both_ways(self) -> None:
        """Part of tracking, as results are, so undo leaves it."""
        if self.project and not self.project.both_ways:
            self.project = replace(self.project, both_ways=True)
            self.edited.emit()

    def add_target(self) -> None:
        if self.edit("Add Target", lambda project: project.add_target(mode=self.mode)):
            self.select(self.targets[-1].id)

    def place_box(self, target_id: int | None, box: Box) -> None:
        """Makes a keyframe on the picture that is showing, for a new target if there is no id."""
        assert self.frame is not None
        index = self.frame.index
        chosen = target_id or max((target.id for target in self.targets), default=0) + 1

        def place(project: Project) -> Project:
            project = project if target_id else project.add_target(mode=self.mode)
            return project.with_keyframe(chosen, index, box)

        self.live_results.pop(chosen, None)
        if self.edit("Move Box" if target_id else "Draw Box", place, chosen):
            self.select(chosen)

    def delete_selected(self) -> None:
        if target := self.selected:
            self.edit("Delete Target", lambda project: project.without_target(target.id))

    def set_fields(self, title: str, target_id: int, **fields: Any) -> None:
        self.edit(title, lambda p: p.with_target(replace(p.target(target_id), **fields)))

    def change_selected(self, title: str, change: Callable[[Target], Target]) -> None:
        """For changes after which the target's frames are tracked again."""
        if target := self.selected:
            self.edit(title, lambda project: project.with_target(change(target)), target.id)

    def edit(
        self, title: str, change: Callable[[Project], Project], retracked: int | None = None
    ) -> bool:
        assert self.project is not None
        try:
            changed = change(self.project)
        except SiamtrackError as error:
            self.edited.emit()  # puts back what the user typed over
            self.failed.emit(str(error))
            return False
        if not self.live:
            self.done = [*self.done[1 - MOST_UNDO :], Edit(title, self.project, retracked)]
            self.undone = []
        self._become(changed, retracked)
        return True

    def undo(self) -> None:
        self._travel(self.done, self.undone)

    def redo(self) -> None:
        self._travel(self.undone, self.done)

    def _travel(self, source: list[Edit], other: list[Edit]) -> None:
        if not source or self.project is None:
            return
        edit = source.pop()
        other.append(edit._replace(project=self.project))
        # Tracking done since the edit is kept, except where the edit is what caused it.
        project = edit.project.with_results_of(self.project.without_target(edit.retracked or 0))
        self._become(replace(project, both_ways=self.project.both_ways))

    def _become(self, project: Project, retracked: int | None = None) -> None:
        before = self.targets
        self.project = project
        if self.selected is None:
            self.select(project.targets[-1].id if project.targets else None)
        if _tracking_inputs(before) != _tracking_inputs(project.targets):
            self.revision += 1
            boxes = {target.id: target.keyframes for target in before}
            same = {t.id for t in project.targets if boxes.get(t.id) == t.keyframes}
            self.exemplars = {key: crops for key, crops in self.exemplars.items() if key in same}
            old = next((t for t in (*before, *project.targets) if t.id == retracked), None)
            self.outdated.emit(old)
        self.edited.emit()


def _tracking_inputs(targets: tuple[Target, ...]) -> list[tuple]:
    return [(t.id, t.keyframes, t.absent, t.method, t.track) for t in targets if t.keyframes]
