"""The Edit menu. Its commands on the selected targets are their context menu too."""

from collections.abc import Callable
from functools import partial

from PyQt6.QtGui import QKeySequence
from PyQt6.QtWidgets import QMenu, QWidget

from siamtrack.projects import editing
from siamtrack.projects.project import Project
from siamtrack_gui.commands import Commands
from siamtrack_gui.document import Document

CONTEXT_GROUPS = (
    ("rename", "hide", "again"),
    ("unkey", "absent", "present", "interpolate", "uninterpolate"),
    ("swap", "split", "merge"),
    ("delete",),
)


class EditMenu:
    def __init__(self, document: Document, commands: Commands, rename: Callable[[], None]) -> None:
        self._document, self._commands = document, commands
        add, menu = commands.add, commands.menu("&Edit")
        add("undo", "&Undo", document.undo, QKeySequence.StandardKey.Undo, "undo", "undo")
        add("redo", "&Redo", document.redo, "Ctrl+Shift+Z; Ctrl+Y", "redo", "redo")
        menu.addSeparator()
        tip = "Add a target, then drag its box"
        add("add", "&Add Target", document.add_target, "N", "open", "add", tip)
        add("select all", "Select All &Targets", self._select_all, "Ctrl+A", "open")
        add("rename", "Re&name", rename, "F2", "target")
        add("hide", "&Hide or Show", self._toggle_hidden, "V", "target")
        add("delete", "&Delete", document.delete_chosen, "Del", "target", "delete")
        menu.addSeparator()
        add("unkey", "Remove &Keyframe", self._remove_keyframe, "Backspace", "video keyframe")
        add("in", "&Start Stretch Here", partial(self._set_range, True), "I", "video")
        add("out", "&End Stretch Here", partial(self._set_range, False), "O", "video")
        tip = "Mark the target absent in the selected stretch, or else in this lost one or frame"
        add("absent", "Mark A&bsent", partial(self._mark, True), "A", "video target", "absent", tip)
        add("present", "Mark &Present", partial(self._mark, False), "Shift+A", "video absences")
        joining = partial(self._join_keyframes, "Interpolate", editing.interpolate)
        add("interpolate", "&Interpolate Between Keyframes", joining, "Shift+I", "video target")
        undoing = partial(self._join_keyframes, "Track Between Keyframes", editing.uninterpolate)
        add("uninterpolate", "Tra&ck Between Keyframes", undoing, needs="video interpolated")
        menu.addSeparator()
        add("swap", "S&wap Two Targets from Here", self._swap, "X", "video pair")
        add("split", "Sp&lit Here", self._split, "Shift+J", "video target")
        add("merge", "&Merge Two Targets", self._merge, "J", "video pair")

    def context_menu(self, parent: QWidget) -> QMenu:
        menu = QMenu(parent)
        for names in CONTEXT_GROUPS:
            menu.addSeparator()
            menu.addActions(self._commands[name] for name in names)
        return menu

    def _select_all(self) -> None:
        self._document.select(*(target.id for target in self._document.targets))

    def _toggle_hidden(self) -> None:
        chosen = self._document.chosen
        hidden = not all(target.hidden for target in chosen)
        self._document.set_fields("Hide" if hidden else "Show", chosen, hidden=hidden)

    def _remove_keyframe(self) -> None:
        document, frame = self._document, self._document.playhead
        keyed = [target for target in document.chosen if frame in target.keyframes]
        document.change("Remove Keyframe", keyed, lambda target: target.without_keyframe(frame))

    def _set_range(self, start: bool) -> None:
        here, old = self._document.playhead, self._document.range or range(0)
        if start:
            self._document.set_range(range(here, max(old.stop, here + 1)))
        else:
            self._document.set_range(range(min(old.start, here) if old else here, here + 1))

    def _mark(self, absent: bool) -> None:
        document, frames = self._document, self._document.stretch()
        document.change(
            "Mark Absent" if absent else "Mark Present",
            document.chosen,
            lambda t: (t.with_absent if absent else t.without_absent)(frames.start, frames.stop),
        )
        document.set_range(None)

    def _join_keyframes(
        self, title: str, join: Callable[[Project, int, int, int], Project]
    ) -> None:
        """Those around the selected stretch or the playhead."""
        document, here = self._document, self._document.playhead

        def change(project: Project) -> Project:
            for target in document.chosen:
                # On a keyframe, the user has usually just drawn it, and means the frames before.
                before = target.keyframes.within(range(here))
                start = before[-1] if len(before) else here + 1
                frames = document.range or range(min(start, here), max(start, here) + 1)
                project = join(project, target.id, frames.start, frames.stop)
            return project

        if document.edit(title, change):
            document.set_range(None)

    def _swap(self) -> None:
        (first, second), frame = self._document.chosen_ids, self._document.playhead
        self._document.edit("Swap", lambda p: editing.swap(p, first, second, frame), track=False)

    def _split(self) -> None:
        document, key = self._document, self._document.chosen_ids[-1]
        if document.edit("Split", lambda p: editing.split(p, key, document.playhead), track=False):
            document.select(document.targets[-1].id)

    def _merge(self) -> None:
        kept, other = sorted(self._document.chosen_ids)
        self._document.edit("Merge", lambda p: editing.merge(p, kept, other), track=False)
