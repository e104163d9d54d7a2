"""The main window: lays out the views and connects them to the open session."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from PyQt6.QtCore import QByteArray, QSettings, QSize, Qt, QTimer
from PyQt6.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent, QGuiApplication
from PyQt6.QtWidgets import QMainWindow, QSplitter, QStackedWidget, QToolBar, QVBoxLayout, QWidget

from siamtrack.settings import Settings
from siamtrack_gui import dialogs, theme
from siamtrack_gui.canvas import Canvas
from siamtrack_gui.document import Document
from siamtrack_gui.export_dialog import ExportDialog
from siamtrack_gui.files import Files
from siamtrack_gui.measuring.menu import MeasureMenu
from siamtrack_gui.menus import Menus
from siamtrack_gui.panel import Panel
from siamtrack_gui.precise_model import PreciseModel
from siamtrack_gui.previews.bar import Preview
from siamtrack_gui.sessions.video import VideoSession
from siamtrack_gui.status import Status, banner
from siamtrack_gui.timeline import Timeline
from siamtrack_gui.tools.brush import BrushTool
from siamtrack_gui.tools.menu import ToolsMenu
from siamtrack_gui.transport import Transport
from siamtrack_gui.welcome import Welcome
from siamtrack_gui.widgets import add_buttons, add_gap


class Window(QMainWindow):
    def __init__(self, settings: Settings, preferences: QSettings) -> None:
        """Autosaves and the demo clip are kept beside the `preferences` file."""
        super().__init__()
        self._preferences = preferences
        self.document = document = Document(settings)
        self.files = Files(self, document, preferences)
        self.canvas, self.timeline, self.status = Canvas(document), Timeline(document), Status()
        self.commands = commands = Menus(self, document, self.files, self.canvas, self.timeline)
        self.model = PreciseModel(self, document, preferences)
        self.tools = ToolsMenu(document, self.canvas, commands, self.model)
        self.panel = Panel(document, [commands["add"], commands["delete"]], self.model.ready)
        switches = commands["preview"], commands["blur"]
        self.preview = Preview(document, self.canvas, self.timeline, *switches)
        self.transport = Transport(document, commands)
        self.welcome = Welcome(commands["open"], commands["camera"], commands["demo"])
        self.measuring = MeasureMenu(self, self.files, self.canvas, commands)
        commands.add_help_menu()
        self._lay_out()
        self.add_view(self.preview.monitor)
        self.add_view(self.measuring.view)
        self._connect()
        self.setAcceptDrops(True)
        self.resize(1280, 800)
        self.restoreGeometry(preferences.value("geometry", QByteArray(), QByteArray))
        self.set_theme(preferences.value("theme", theme.THEMES[0], str))
        self._rows.setSizes(
            [1, sum(w.sizeHint().height() for w in (self.transport, self.timeline))]
        )
        self._rows.restoreState(preferences.value("rows", QByteArray(), QByteArray))
        self._on_session_changed()
        self._show_recent()

    def attempt(self, run: Callable[[], object]) -> object:
        """A failure becomes a dialog, and the app lives on."""
        try:
            return run()
        except Exception as error:
            self.complain(dialogs.describe(error))
            return None

    def complain(self, message: str) -> None:
        dialogs.tell(self, "There is a problem", message, failure=True)

    def open(self, spec: str | Path) -> None:
        self.attempt(partial(self.files.open, spec))

    def export(self) -> None:
        if isinstance(self.files.session, VideoSession):
            self.files.session.stop()
        if self.model.lacking:
            self.model.offer()
        self.document.revision += 1  # the export may track, so runs in hand are out of date
        dialog = ExportDialog(self, self.document, self.document.settings, *self.preview.chosen)
        dialog.exec()
        dialog.deleteLater()
        if isinstance(self.files.session, VideoSession):
            self.files.session.stop()  # compares the targets again, with what the export tracked
        self.activateWindow()  # two dialogs closing at once can leave the focus nowhere
        self.status.say(dialog.message)
        if dialog.notes:
            dialogs.tell(self, dialog.message, "\n\n".join(dialog.notes))

    def add_view(self, view: QWidget) -> None:
        """Beside the picture, as wide as its size hint at first."""
        self._stage.addWidget(view)

    def set_theme(self, choice: str) -> None:
        self._theme = choice if choice in theme.THEMES else theme.THEMES[0]
        self._preferences.setValue("theme", self._theme)
        self.commands[self._theme].setChecked(True)
        self._restyle()

    def closeEvent(self, event: QCloseEvent | None) -> None:
        assert event is not None
        closed = bool(self.attempt(self.files.close))
        event.setAccepted(closed)
        if closed:
            self.files.autosave.close()
            self._preferences.setValue("geometry", self.saveGeometry())
            self._preferences.setValue("rows", self._rows.saveState())

    def dragEnterEvent(self, event: QDragEnterEvent | None) -> None:
        if event and _dropped_paths(event):
            event.acceptProposedAction()

    def dropEvent(self, event: QDropEvent | None) -> None:
        if event and (paths := _dropped_paths(event)):
            event.setDropAction(Qt.DropAction.CopyAction)
            event.accept()
            take = partial(self.files.take_dropped, paths)
            QTimer.singleShot(0, partial(self.attempt, take))  # lets the file manager go first

    def _lay_out(self) -> None:
        commands = self.commands
        self._bar = tools = QToolBar("Tools")
        tools.setObjectName("main")
        tools.setMovable(False)
        tools.setIconSize(QSize(20, 20))
        self.setContextMenuPolicy(Qt.ContextMenuPolicy.NoContextMenu)
        tools.addActions([commands["open"], commands["camera"], commands["save"]])
        tools.addSeparator()
        tools.addActions([commands["undo"], commands["redo"]])
        tools.addSeparator()
        tools.addActions([commands["fit"], commands["heat"]])
        tools.addSeparator()
        names = "box", "select", "brush", "eraser"
        add_buttons(tools, {commands[name]: name.title() for name in names})
        self._brush_size = tools.addWidget(self.tools.size)
        add_gap(tools)
        names = "measure", "preview", "record", "export"
        add_buttons(tools, {commands[name]: name.title() for name in names})
        self.addToolBar(tools)

        self._below = _column(self.transport, self.timeline, growing=self.timeline)
        self._stage = _splitter(Qt.Orientation.Horizontal, self.canvas)
        self._rows = _splitter(Qt.Orientation.Vertical, self._stage, self._below)
        self._rows.setHandleWidth(4)  # wide enough to be found
        # Outside the splitter, the preview's controls leave the timeline its height.
        left = _column(self._rows, self.preview, growing=self._rows)
        self._workspace = _splitter(Qt.Orientation.Horizontal, left, self.panel)
        self._workspace.setSizes([1000, 300])
        self._pages = QStackedWidget()
        self._pages.addWidget(self.welcome)
        self._pages.addWidget(self._workspace)
        self.setCentralWidget(self._pages)
        self.setStatusBar(self.status)

    def _connect(self) -> None:
        document, files, commands = self.document, self.files, self.commands
        for signal in (document.edited, document.moved, document.selected_changed):
            signal.connect(self._refresh)
        for view in (self.timeline, self.transport, self.panel.plot, self.preview, self.measuring):
            view.sought.connect(self._seek)
        self.panel.list.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
        self.panel.list.customContextMenuRequested.connect(
            lambda place: commands.context.popup(self.panel.list.mapToGlobal(place))
        )
        self.canvas.menu_asked.connect(commands.context.popup)
        self.timeline.menu_asked.connect(commands.context.popup)
        for source in (document, files.autosave, commands):
            source.failed.connect(self.complain)
        commands.export_asked.connect(lambda: self.attempt(self.export))
        commands.rename_asked.connect(self.panel.list.rename)
        commands.theme_chosen.connect(self.set_theme)
        commands.said.connect(self.status.say)
        files.session_changed.connect(self._on_session_changed)
        files.recent_changed.connect(self._show_recent)
        files.said.connect(self.status.say)
        self.measuring.said.connect(self.status.say)
        self.model.changed.connect(lambda: files.session.take_settings() if files.session else None)
        self.canvas.tool_changed.connect(self._refresh)
        self.welcome.recent_chosen.connect(self.open)
        self.canvas.pressed.connect(lambda: files.session.hold() if files.session else None)
        self.canvas.released.connect(lambda: files.session.let_go() if files.session else None)
        self.canvas.pointed.connect(self.status.pointer.setText)
        self.transport.speed.currentIndexChanged.connect(self._set_speed)
        self.transport.frame.editingFinished.connect(self._leave_frame_box)
        if hints := QGuiApplication.styleHints():
            hints.colorSchemeChanged.connect(self._restyle)

    def _restyle(self) -> None:
        theme.apply_theme(self._theme)
        self.setWindowIcon(theme.icon("logo", theme.colours().accent))
        self.commands.restyle()
        self.welcome.restyle()

    def _on_session_changed(self) -> None:
        session = self.files.session
        self._pages.setCurrentWidget(self._workspace if session else self.welcome)
        self._bar.setVisible(session is not None)
        self._below.setVisible(not self.document.live)
        self.commands["record"].setVisible(self.document.live)
        self.status.watch(session)
        self.canvas.use()
        self.canvas.fit()
        self.timeline.fit()
        if session:
            session.changed.connect(self._refresh)
            session.failed.connect(self._on_tracking_failed)
            self.canvas.setFocus()
            self._set_speed()
            self.model.check_template()
        self._refresh()

    def _on_tracking_failed(self, message: str) -> None:
        if self.model.lacking:
            self.model.offer()
        else:
            self.complain(message)

    def _refresh(self) -> None:
        document, session = self.document, self.files.session
        name = ""
        if session:
            path = document.path or session.source.path
            name = path.name if path else session.source.name
        self.setWindowTitle(f"{name}[*] - siamtrack" if name else "siamtrack[*]")
        self.setWindowModified(document.unsaved)
        self.canvas.set_banner(
            banner(document, session) if self.canvas.tool is self.canvas.box_tool else ""
        )
        if self._brush_size:
            self._brush_size.setVisible(isinstance(self.canvas.tool, BrushTool))
        self.commands.refresh()
        self.status.refresh(self.canvas.tool.advice())

    def _seek(self, index: int) -> None:
        if isinstance(self.files.session, VideoSession):
            self.files.session.seek(index)

    def _set_speed(self) -> None:
        if isinstance(self.files.session, VideoSession):
            self.files.session.set_speed(self.transport.speed.currentData())

    def _leave_frame_box(self) -> None:
        if self.transport.frame.hasFocus():
            self.canvas.setFocus()

    def _show_recent(self) -> None:
        menu, paths = self.commands.recent, self.files.recent
        menu.clear()
        menu.setEnabled(bool(paths))
        for path in paths:
            menu.addAction(str(path).replace("&", "&&"), partial(self._open_later, path))
        menu.addSeparator()
        menu.addAction("Clear", lambda: QTimer.singleShot(0, partial(self.files.set_recent, [])))
        self.welcome.show_recent(paths)

    def _open_later(self, path: Path) -> None:
        """Opening rebuilds the menu whose item was chosen."""
        QTimer.singleShot(0, partial(self.open, path))


def _column(*widgets: QWidget, growing: QWidget) -> QWidget:
    column = QWidget()
    layout = QVBoxLayout(column)
    layout.setContentsMargins(0, 0, 0, 0)
    layout.setSpacing(0)
    for widget in widgets:
        layout.addWidget(widget, widget is growing)
    return column


def _splitter(orientation: Qt.Orientation, *widgets: QWidget) -> QSplitter:
    splitter = QSplitter(orientation)
    splitter.setHandleWidth(1)
    splitter.setChildrenCollapsible(False)
    for widget in widgets:
        splitter.addWidget(widget)
    splitter.setStretchFactor(0, 1)
    return splitter


def _dropped_paths(event: QDropEvent) -> list[Path]:
    data = event.mimeData()
    return [Path(url.toLocalFile()) for url in (data.urls() if data else []) if url.isLocalFile()]
