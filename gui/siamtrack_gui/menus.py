"""Every command, with its menu, shortcut, icon and tooltip."""

from functools import partial

import numpy as np
from PyQt6.QtCore import pyqtSignal
from PyQt6.QtGui import QActionGroup, QKeySequence
from PyQt6.QtWidgets import QMainWindow, QMenu

from siamtrack.projects.review import next_doubtful
from siamtrack.projects.target import BACKWARD, FORWARD, Target
from siamtrack_gui import dialogs, theme
from siamtrack_gui.canvas import Canvas
from siamtrack_gui.commands import Commands
from siamtrack_gui.document import Document
from siamtrack_gui.edit_menu import EditMenu
from siamtrack_gui.files import Files
from siamtrack_gui.sessions.video import VideoSession
from siamtrack_gui.tasks import Task
from siamtrack_gui.timeline import Timeline

Key = QKeySequence.StandardKey
JUMP = 10  # frames
ABOUT = (
    "Draw a box on one frame; follow the object in real time, and know when it is lost.\n\n"
    "The app is built on PyQt6, which is licensed under the GPL."
)
HELP = """Drag on the picture: a new target, or the selected one if it is lost
Drag a box or its handles: correct it, and track again from there
Shift-drag on the picture: redraw the selected target's box
Ctrl-click: select several targets.  Right-click: their commands
S: click on an object for its mask.  W, E: paint or erase a mask
Wheel: zoom.  Right or middle drag: pan
Shift-drag on the timeline: select a stretch.  Ctrl+wheel: zoom

Space: play and track.  Left, Right: step.  D: next doubtful frame
The menus show every other key."""


class Menus(Commands):
    export_asked = pyqtSignal()
    rename_asked = pyqtSignal()
    theme_chosen = pyqtSignal(str)
    said = pyqtSignal(str)

    def __init__(
        self,
        window: QMainWindow,
        document: Document,
        files: Files,
        canvas: Canvas,
        timeline: Timeline,
    ) -> None:
        super().__init__(window, document, files, canvas)
        self._timeline = timeline
        self._add_file_menu()
        edits = EditMenu(document, self, self.rename_asked.emit)
        self._add_track_menu()
        self._add_view_menu()
        self.context = edits.context_menu(window)

    def add_help_menu(self) -> None:
        """It comes last, after the menus that other parts add."""
        tell = partial(dialogs.tell, self._window)
        self.menu("&Help")
        self.add("help", "&Mouse and Keys", partial(tell, "Mouse and keys", HELP), "F1")
        self.add("about", "&About siamtrack", partial(tell, "siamtrack", ABOUT))

    def _add_file_menu(self) -> None:
        add, window, files = self.add, self._window, self._files
        menu = self.menu("&File")
        add(
            "open",
            "&Open…",
            files.choose_file,
            Key.Open,
            icon="open",
            tip="Open a video or a project",
        )
        add("folder", "Open &Image Folder…", files.choose_folder, "Ctrl+Shift+O")
        add(
            "camera",
            "Open Camer&a…",
            files.choose_camera,
            "Ctrl+K",
            icon="camera",
            tip="Open a camera or a stream",
        )
        add(
            "demo",
            "Try the &Demo",
            files.open_demo,
            tip="Open a generated clip with a box already drawn",
        )
        self.recent = QMenu("Open Recen&t", menu)
        menu.addMenu(self.recent)
        menu.addSeparator()
        add("save", "&Save", files.save, Key.Save, "video", "save", "Save the project")
        add("save as", "Sa&ve As…", files.save_as, "Ctrl+Shift+S", "video")
        add(
            "relink",
            "Re&link Video…",
            files.relink,
            needs="video",
            tip="Point the project at a video that has moved",
        )
        menu.addSeparator()
        add("import", "I&mport…", files.importer.choose_file, "Ctrl+I", "video")
        add("import folder", "Import &Folder…", files.importer.choose_folder, needs="video")
        add(
            "export",
            "&Export…",
            self.export_asked.emit,
            "Ctrl+E",
            "video boxes",
            "export",
            "Export annotations or a video",
        )
        add(
            "record",
            "&Record…",
            files.toggle_recording,
            "Ctrl+R",
            "camera",
            "record",
            "Record the camera with its tracks",
        )
        menu.addSeparator()
        add("close", "&Close", files.close, "Ctrl+W", "open")
        add("quit", "&Quit", window.close, "Ctrl+Q")

    def _add_track_menu(self) -> None:
        add, document = self.add, self._document
        menu = self.menu("&Track")
        add(
            "play",
            "&Play and Track",
            lambda: self._video.toggle(FORWARD),
            "Space",
            "video",
            "play",
            "Play and track, or pause",
        )
        add(
            "reverse",
            "Play and Track &Backward",
            lambda: self._video.toggle(BACKWARD),
            "Shift+Space",
            "video",
            "reverse",
        )
        add(
            "all",
            "Track &All",
            self._track_all,
            "T",
            "video boxes",
            "track",
            "Track every target both ways, at full speed",
        )
        add("again", "Track Target A&gain", self._track_again, "Shift+T", "video target")
        add("stop", "&Stop", self._stop, "Esc", "open")
        menu.addSeparator()
        add("next", "&Next Frame", lambda: self._video.step(1), "Right; .", "video", "next")
        add(
            "previous",
            "P&revious Frame",
            lambda: self._video.step(-1),
            "Left; ,",
            "video",
            "previous",
        )
        add("on", f"Forward {JUMP} Frames", lambda: self._video.step(JUMP), "Shift+Right", "video")
        add("back", f"Back {JUMP} Frames", lambda: self._video.step(-JUMP), "Shift+Left", "video")
        add("first", "&First Frame", lambda: self._video.seek(0), "Home", "video")
        add("last", "&Last Frame", lambda: self._video.seek(document.length), "End", "video")
        menu.addSeparator()
        tip = "Go to the next frame where a target was lost, unsure or found again"
        add(
            "doubt",
            "Next &Doubtful Frame",
            partial(self._to_doubt, FORWARD),
            "D",
            "video boxes",
            "doubt",
            tip,
        )
        add(
            "doubt back",
            "Previous Doubtful Frame",
            partial(self._to_doubt, BACKWARD),
            "Shift+D",
            "video boxes",
        )
        add("key", "Next &Keyframe", partial(self._to_keyframe, FORWARD), "K", "video target")
        add(
            "key back",
            "Previous Keyframe",
            partial(self._to_keyframe, BACKWARD),
            "Shift+K",
            "video target",
        )

    def _add_view_menu(self) -> None:
        add, window, canvas = self.add, self._window, self._canvas
        menu = self.menu("&View")
        add("zoom in", "Zoom &In", partial(canvas.zoom_by, 1.5), "Ctrl++; Ctrl+=", "open")
        add("zoom out", "Zoom &Out", partial(canvas.zoom_by, 1 / 1.5), "Ctrl+-", "open")
        add("fit", "&Fit", canvas.fit, "Ctrl+0", "open", "fit", "Fit the picture to the window")
        add("actual", "&Actual Size", canvas.show_actual_size, "Ctrl+1", "open")
        add("closer", "Zoom Timeline In", partial(self._timeline.zoom_by, 2), "]", "video")
        add("further", "Zoom Timeline Out", partial(self._timeline.zoom_by, 0.5), "[", "video")
        menu.addSeparator()
        for name, text in (("names", "&Names"), ("trails", "&Trails"), ("masks", "&Masks")):
            add(name, text, partial(self._show_layer, name))
        tip = (
            "Show where the tracker looked for the selected target, on frames tracked since opening"
        )
        add("heat", "&Heat Map", partial(self._show_layer, "heat"), "H", icon="heat", tip=tip)
        tip = "Show what an exported blur would hide"
        add("blur", "&Blur Preview", lambda: None, "B", "video", tip=tip)
        tip = "Show the video that an effect would export"
        add("preview", "&Effect Preview", lambda: None, "P", "video", "preview", tip)
        for name in ("names", "trails", "masks", "heat", "blur", "preview"):
            self[name].setCheckable(True)
            self[name].setChecked(name in canvas.layers)
        menu.addSeparator()
        self._current = QMenu("Th&eme", menu)
        menu.addMenu(self._current)
        group = QActionGroup(window)
        for choice in theme.THEMES:
            add(choice, choice, partial(self.theme_chosen.emit, choice))
            self[choice].setCheckable(True)
            group.addAction(self[choice])

    @property
    def _video(self) -> VideoSession:
        session = self._files.session
        assert isinstance(session, VideoSession)
        return session

    def _show_layer(self, name: str) -> None:
        self._canvas.show_layer(name, self[name].isChecked())

    def _track_all(self) -> None:
        self._document.set_both_ways()
        self._video.track_everything()

    def _track_again(self) -> None:
        self._document.change("Track Again", self._document.chosen, Target.without_results)

    def _stop(self) -> None:
        self._canvas.use()
        if not self._document.live:
            self._video.stop()
            self._document.set_range(None)

    def _to_doubt(self, direction: int) -> None:
        project, here = self._document.project, self._document.playhead
        assert project is not None
        find = partial(next_doubtful, project, here, direction, overlaps=self._document.overlaps)
        if found := Task(self._window, "Looking for a doubtful frame").run(find):
            self._document.select(found[1])
            self._video.seek(found[0])
        else:
            self.said.emit(
                f"No doubtful frame {'after' if direction == FORWARD else 'before'} this one"
            )

    def _to_keyframe(self, direction: int) -> None:
        here, target = self._document.playhead, self._document.selected
        keys = target.keyframes.frames[::direction] if target else np.zeros(0)
        if len(beyond := keys[(keys - here) * direction > 0]):
            self._video.seek(int(beyond[0]))
