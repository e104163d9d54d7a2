"""Actions that keep in step with what is open."""

from collections.abc import Callable
from functools import partial

from PyQt6.QtCore import QObject, pyqtSignal
from PyQt6.QtGui import QAction, QKeySequence
from PyQt6.QtWidgets import QMainWindow, QMenu, QWidget

from siamtrack.projects.target import BACKWARD, FORWARD
from siamtrack_gui import dialogs, theme
from siamtrack_gui.canvas import Canvas
from siamtrack_gui.document import Document
from siamtrack_gui.files import Files
from siamtrack_gui.sessions.camera import CameraSession
from siamtrack_gui.sessions.video import VideoSession
from siamtrack_gui.tools.base import Tool

Keys = str | QKeySequence.StandardKey


class Commands(QObject):
    """Actions by name. Each says what it needs, and is enabled only while the window has that."""

    failed = pyqtSignal(str)

    def __init__(
        self, window: QMainWindow, document: Document, files: Files, canvas: Canvas
    ) -> None:
        super().__init__(window)
        self._window, self._document, self._files, self._canvas = window, document, files, canvas
        self._actions: dict[str, QAction] = {}
        self._menus: dict[str, QMenu] = {}
        self._needs: dict[str, set[str]] = {}
        self._icons: dict[str, str] = {}
        self._state: tuple = ()

    def __getitem__(self, name: str) -> QAction:
        return self._actions[name]

    def restyle(self) -> None:
        for name, picture in self._icons.items():
            self[name].setIcon(
                theme.icon(picture, theme.colours().alarm if name == "record" else None)
            )
        self._state = ()
        self.refresh()

    def refresh(self) -> None:
        document, session = self._document, self._files.session
        video = session if isinstance(session, VideoSession) else None
        camera = session if isinstance(session, CameraSession) else None
        chosen = document.chosen
        facts = {
            "open": session,
            "video": video,
            "camera": camera and not camera.ended,
            "target": chosen,
            "boxes": any(target.keyframes for target in document.targets),
            "pair": len(chosen) == 2,
            "keyframe": any(document.playhead in target.keyframes for target in chosen),
            "interpolated": any(target.interpolated for target in chosen),
            "absences": any(target.absent for target in chosen),
            "undo": document.done,
            "redo": document.undone,
        }
        have = {name for name, fact in facts.items() if fact}
        playing, recording = video.playing if video else 0, bool(camera and camera.recording)
        titles = [edits[-1].title if edits else "" for edits in (document.done, document.undone)]
        if (state := (have, playing, recording, titles)) == self._state:
            return
        self._state = state
        for name, needs in self._needs.items():
            self[name].setEnabled(needs <= have)
        self["undo"].setText(f"&Undo {titles[0]}")
        self["redo"].setText(f"&Redo {titles[1]}")
        self["play"].setIcon(theme.icon("pause" if playing == FORWARD else "play"))
        self["reverse"].setIcon(theme.icon("pause" if playing == BACKWARD else "reverse"))
        self["record"].setIcon(theme.icon("stop" if recording else "record", theme.colours().alarm))
        self["record"].setText("Stop &Recording" if recording else "&Record…")
        self["record"].setIconText("Stop recording" if recording else "Record")

    def menu(self, title: str) -> QMenu:
        """Later actions go into this menu, which is made if it is new."""
        if title not in self._menus:
            self._menus[title] = QMenu(title, self._window)
            if bar := self._window.menuBar():
                bar.addMenu(self._menus[title])
        self._current = self._menus[title]
        return self._current

    def add(
        self,
        name: str,
        text: str,
        run: Callable[[], object],
        keys: Keys = "",
        needs: str = "",
        icon: str = "",
        tip: str = "",
    ) -> None:
        action = QAction(text, self._window)
        if keys:
            action.setShortcuts(
                QKeySequence.listFromString(keys) if isinstance(keys, str) else keys
            )
        shortcut = action.shortcut().toString(QKeySequence.SequenceFormat.NativeText)
        action.setToolTip((tip or action.iconText()) + (f"  ({shortcut})" if shortcut else ""))
        action.setIconVisibleInMenu(False)
        action.setShortcutVisibleInContextMenu(True)
        action.triggered.connect(lambda: self._run(name, run))
        self._current.addAction(action)
        self._actions[name], self._needs[name] = action, set(needs.split())
        if icon:
            self._icons[name] = icon

    def add_tool(
        self,
        name: str,
        text: str,
        tool: Tool,
        keys: str = "",
        needs: str = "video",
        start: Callable[[], object] | None = None,
        **looks: str,
    ) -> None:
        """An action that is checked while the canvas uses the tool. `start` may decline to."""

        def check() -> None:
            self[name].setChecked(self._canvas.tool is tool)

        self.add(name, text, start or partial(self._canvas.use, tool), keys, needs, **looks)
        self[name].setCheckable(True)
        self[name].triggered.connect(check)
        self._canvas.tool_changed.connect(check)
        check()

    def add_view(
        self,
        name: str,
        text: str,
        view: QWidget,
        keys: str = "",
        needs: str = "video",
        **looks: str,
    ) -> None:
        """An action that shows and hides the view."""
        self.add(name, text, lambda: None, keys, needs, **looks)
        self[name].setCheckable(True)
        self[name].toggled.connect(view.setVisible)
        view.hide()

    def _run(self, name: str, run: Callable[[], object]) -> None:
        # Half-done work belongs to a picture and a target that the command may take away.
        if self._canvas.cancel() and name == "stop":
            return
        try:
            run()
        except Exception as error:
            self.failed.emit(dialogs.describe(error))
