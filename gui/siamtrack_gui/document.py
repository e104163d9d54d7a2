"""What the window shows: a project, its history, and the user's place in it."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import replace
from operator import attrgetter
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from PyQt6.QtCore import QObject, pyqtSignal

from siamtrack.errors import SiamtrackError
from siamtrack.geometry import Box
from siamtrack.media.sources import Frame
from siamtrack.projects.overlaps import Overlaps
from siamtrack.projects.project import Project, check_name
from siamtrack.projects.target import DEFAULT_LABEL, Target
from siamtrack.projects.track import State
from siamtrack.settings import Settings
from siamtrack.stretches import stretches
from siamtrack.tracking.result import HeatMap, Result

MOST_UNDO = 500
STILL_SECONDS = 0.3  # after a seek, before work in the background may read the video again


class Edit(NamedTuple):
    title: str
    project: Project  # as it was on the other side of the edit
    retracked: frozenset[int]  # the targets whose results the edit replaced


class Document(QObject):
    """Views read it, call its edits and redraw on its signals. It lives on the GUI thread."""

    edited = pyqtSignal()  # opened, edited, undone or saved
    tracked = pyqtSignal()
    compared = pyqtSignal()  # `overlaps` is up to date
    moved = pyqtSignal()  # the playhead or the picture
    selected_changed = pyqtSignal()
    outdated = pyqtSignal(list)  # tracking under way is stale; those to track again, as they were
    failed = pyqtSignal(str)

    def __init__(self, settings: Settings) -> None:
        super().__init__()
        self.settings = settings
        self.revision = 0
        self.open(None)

    def open(self, project: Project | None, path: Path | None = None, live: bool = False) -> None:
        self.project, self.path, self.live = project, path, live
        self.saved = project
        self.frame: Frame | None = None
        self.playhead = 0  # runs ahead of `frame` while a seek is on its way
        self.range: range | None = None
        self.chosen_ids = tuple(target.id for target in self.targets[:1])  # in the order picked
        label = self.targets[-1].label if self.targets else DEFAULT_LABEL
        self.template = Target(0, "new", label, mode=self.settings.mode)  # for new targets
        self.exemplars: dict[int, list[np.ndarray]] = {}
        self.heat_maps: dict[tuple[int, int], tuple[Box, HeatMap]] = {}
        self.live_results: dict[int, Result] = {}
        self._results: dict[int, tuple[Target, int, Result | None]] = {}  # every view asks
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
        shown, top = (target for target in self.targets if not target.hidden), self.selected_id
        return sorted(shown, key=lambda target: target.id == top)

    @property
    def chosen(self) -> list[Target]:
        """Every selected target, in the order picked."""
        targets = {target.id: target for target in self.targets}
        return [targets[key] for key in self.chosen_ids if key in targets]

    @property
    def selected_id(self) -> int | None:
        """The one picked last, which the tools work on."""
        return self.chosen_ids[-1] if self.chosen_ids else None

    @property
    def selected(self) -> Target | None:
        key = self.selected_id
        return next((target for target in self.targets if target.id == key), None)

    def result(self, target: Target, masks: bool = False) -> Result | None:
        """On the picture that is showing."""
        if self.frame is None:
            return None
        index, known = self.frame.index, self._results.get(target.id)
        if masks or target.id in self.live_results:
            return self.live_results.get(target.id) or target.result(index)
        if known is None or known[:2] != (target, index):
            known = self._results[target.id] = target, index, target.result(index, False)
        return known[2]

    def mask(self) -> np.ndarray:
        """The selected target's, on the picture that is showing. It is empty if there is none."""
        result = self.result(self.selected, masks=True) if self.selected else None
        if result is None or result.lost or result.mask is None:
            return np.zeros(self.size[::-1], bool)
        return result.mask

    def mask_window(self, target: Target) -> tuple[np.ndarray, tuple[int, ...]] | None:
        """The part of its mask that matters, and that part's corner: quicker than the whole."""
        result = self.result(target)
        if self.frame is None or result is None or result.lost or result.rotated_box is None:
            return None
        if result.mask is not None:  # live
            return result.mask, (0, 0)
        shape = target.masks.get(self.frame.index) or target.track.shape(self.frame.index)
        return (shape.pixels(), shape.window[:2]) if shape else None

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

    def select(self, *target_ids: int) -> None:
        if target_ids != self.chosen_ids:
            self.chosen_ids = target_ids
            self.selected_changed.emit()

    def toggle(self, target_id: int) -> None:
        """Adds a target to the selection, or takes it out."""
        others = [key for key in self.chosen_ids if key != target_id]
        self.select(*others if target_id in self.chosen_ids else (*others, target_id))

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
        if self.edit("Add Target", self._with_new_target):
            self.select(self.targets[-1].id)

    def place_box(self, target_id: int | None, box: Box) -> None:
        """Makes a keyframe on the picture that is showing."""
        assert self.frame is not None
        index, title = self.frame.index, "Move Box" if target_id else "Draw Box"
        self._place(title, target_id, lambda project, key: project.with_keyframe(key, index, box))

    def place_mask(self, title: str, target_id: int | None, index: int, mask: np.ndarray) -> None:
        """The target has masks from now on. An empty one says that it is not on that frame."""

        def place(project: Project, key: int) -> Project:
            target = replace(project.target(key).giving_masks(), hidden=False)
            if mask.any():
                return project.with_target(target).with_mask(key, index, mask)
            return project.with_target(target.without_keyframe(index).with_absent(index, index + 1))

        self._place(title, target_id, place)

    def delete_chosen(self) -> None:
        self.edit("Delete Target", lambda project: _without(project, self.chosen_ids))

    def set_fields(self, title: str, targets: Iterable[Target], **fields: Any) -> None:
        self.change(title, targets, lambda target: replace(target, **fields))

    def choose(self, title: str, change: Callable[[Target], Target]) -> None:
        """Sets the class or method of the selected targets, and of those made later."""
        try:
            self.template = change(self.template)
        except SiamtrackError as error:
            return self._refuse(error)
        differing = [t for t in self.chosen if _settings_of(change(t)) != _settings_of(t)]
        return self.change(title, differing, change) if differing else self.edited.emit()

    def change(
        self, title: str, targets: Iterable[Target], change: Callable[[Target], Target]
    ) -> None:
        self.edit(title, lambda project: _with(project, map(change, targets)))

    def edit(self, title: str, change: Callable[[Project], Project], track: bool = True) -> bool:
        """One undo step. With `track`, the results that it drops are tracked again."""
        assert self.project is not None
        try:
            changed = change(self.project)
        except SiamtrackError as error:
            self._refuse(error)
            return False
        retracked = _differing(self.targets, changed.targets)
        if not self.live:
            self.done = [*self.done[1 - MOST_UNDO :], Edit(title, self.project, retracked)]
            self.undone = []
        self._become(changed, track)
        return True

    def undo(self) -> None:
        self._travel(self.done, self.undone)

    def redo(self) -> None:
        self._travel(self.undone, self.done)

    def _refuse(self, error: SiamtrackError) -> None:
        self.edited.emit()  # puts back what the user typed over
        self.failed.emit(str(error))

    def _with_new_target(self, project: Project) -> Project:
        return project.add_target(**_settings_of(self.template))

    def _place(
        self, title: str, target_id: int | None, place: Callable[[Project, int], Project]
    ) -> None:
        """For a new target if there is no id."""

        def change(project: Project) -> Project:
            project = project if target_id else self._with_new_target(project)
            return place(project, target_id or project.targets[-1].id)

        self.live_results.pop(target_id or 0, None)
        if self.edit(title, change):
            self.select(target_id or self.targets[-1].id)

    def _travel(self, source: list[Edit], other: list[Edit]) -> None:
        if not source or self.project is None:
            return
        edit = source.pop()
        other.append(edit._replace(project=self.project))
        # Tracking done since the edit is kept, except where the edit is what caused it.
        project = edit.project.with_results_of(_without(self.project, edit.retracked))
        self._become(replace(project, both_ways=self.project.both_ways), track=False)

    def _become(self, project: Project, track: bool) -> None:
        before = {target.id: target for target in self.targets}
        differing = _differing(self.targets, project.targets)
        self.project = project
        self.live_results = {t.id: r for t in self.targets if (r := self.live_results.get(t.id))}
        self.select(*(target.id for target in self.chosen or project.targets[-1:]))
        if differing:
            self.revision += 1
            kept = [t for t in project.targets if t.id in before]
            same = {t.id for t in kept if before[t.id].keyframes == t.keyframes}
            self.exemplars = {key: crops for key, crops in self.exemplars.items() if key in same}
            self.outdated.emit(
                [before.get(t.id, t) for t in project.targets if track and t.id in differing]
            )
        self.edited.emit()


def _settings_of(target: Target) -> dict[str, str]:
    return {name: getattr(target, name) for name in ("label", "head", "update", "mode")}


def _with(project: Project, changed: Iterable[Target]) -> Project:
    """As `with_target` for each, but at once."""
    targets = {target.id: target for target in project.targets}
    for target in changed:
        if target.name != targets[target.id].name:
            check_name(targets.values(), target)
        targets[target.id] = target
    return replace(project, targets=tuple(targets.values()))


def _without(project: Project, target_ids: Collection[int]) -> Project:
    return replace(project, targets=tuple(t for t in project.targets if t.id not in target_ids))


def _differing(before: Iterable[Target], after: Iterable[Target]) -> frozenset[int]:
    """The targets for which tracking would start from something else."""
    inputs = attrgetter("keyframes", "masks", "absent", "interpolated", "method", "track")
    old, new = ({t.id: inputs(t) for t in targets if t.keyframes} for targets in (before, after))
    return frozenset(key for key in old | new if old.get(key) != new.get(key))
