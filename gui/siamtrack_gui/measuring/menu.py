"""The Measure menu, which ties the tools and the view to the window."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from PyQt6.QtCore import QObject, Qt, pyqtSignal
from PyQt6.QtWidgets import QWidget

from siamtrack.errors import InputError
from siamtrack.measuring.figure import SUFFIXES, check_figure_name
from siamtrack.measuring.kinematics import Kinematics
from siamtrack.measuring.quantities import PLOTS
from siamtrack.measuring.report import Report
from siamtrack.projects.calibration import Calibration
from siamtrack.projects.outputs import check_places
from siamtrack.projects.progress import CancelledError
from siamtrack.projects.project import Project
from siamtrack_gui import dialogs
from siamtrack_gui.canvas import Canvas
from siamtrack_gui.commands import Commands
from siamtrack_gui.files import Files
from siamtrack_gui.measuring.dialog import CalibrationDialog
from siamtrack_gui.measuring.marks import paint_calibration
from siamtrack_gui.measuring.measurer import Measurer, groups
from siamtrack_gui.measuring.tools import OriginTool, ScaleTool, calibrate
from siamtrack_gui.measuring.view import MeasureView
from siamtrack_gui.overlay import Overlay
from siamtrack_gui.sessions.video import VideoSession
from siamtrack_gui.tasks import Task


class MeasureMenu(QObject):
    """The window places `view`."""

    said = pyqtSignal(str)
    sought = pyqtSignal(int)

    def __init__(self, window: QWidget, files: Files, canvas: Canvas, commands: Commands) -> None:
        super().__init__(window)
        self._window, self._files, self._canvas, self._commands = window, files, canvas, commands
        self._document = document = canvas.document
        self.measurer = Measurer(self, document, self._is_busy)
        self.view = MeasureView(document, self.measurer)
        self._line, self._plane = (ScaleTool(document, self.measurer, count) for count in (2, 4))
        self._origin = OriginTool(document, self.measurer)
        self._add_commands()
        canvas.carry = self.measurer.carry
        canvas.painters.append(self._paint)
        for tool in (self._line, self._plane):  # queued, so that the mouse is let go first
            tool.drawn.connect(
                partial(self._ask_for_lengths, tool), Qt.ConnectionType.QueuedConnection
            )
        canvas.tool_changed.connect(self._on_tool_changed)
        commands["measure"].toggled.connect(self._on_toggled)
        self.measurer.changed.connect(canvas.update)
        self.view.chart.sought.connect(self.sought)
        files.session_changed.connect(self._on_session_changed)

    def _add_commands(self) -> None:
        commands, view = self._commands, self.view
        menu, add, add_tool = commands.menu("&Measure"), commands.add, commands.add_tool
        tip = "Plot position, speed and acceleration"
        commands.add_view("measure", "&Plots", view, "M", icon="measure", tip=tip)
        menu.addSeparator()
        add_tool("line", "Scale by a &Line", self._line, "L", tip="Draw a line of known length")
        tip = "Mark a rectangle of known size, on a plane that is seen at a slant"
        add_tool("plane", "Scale by a &Rectangle", self._plane, "Shift+L", tip=tip)
        add_tool("origin", "&Origin", self._origin, "Shift+O", tip="Place the origin and the axes")
        tip = "Lengths, units, capture rate, camera and smoothing"
        add("calibration", "&Calibration…", self._edit_calibration, needs="video", tip=tip)
        add("uncalibrate", "Remo&ve Scale and Origin", self._remove_marks, needs="video")
        menu.addSeparator()
        exports: dict[str, tuple[str, Callable[[], None]]] = {
            "table": ("Export &Table…", self._export_table),
            "plot": ("Export This Plot…", partial(self._export_plots, False)),
            "plots": ("Export &All Plots…", partial(self._export_plots, True)),
        }
        for name, (text, run) in exports.items():
            add(name, text, run, needs="video boxes")
        tools = {
            "line": "Line",
            "plane": "Rectangle",
            "origin": "Origin",
            "calibration": "Settings",
        }
        view.add_actions(
            {commands[name]: title for name, title in tools.items()},
            [commands[name] for name in exports],
        )

    @property
    def _project(self) -> Project:
        assert self._document.project is not None
        return self._document.project

    @property
    def _calibrating(self) -> bool:
        return self._canvas.tool in (self._line, self._plane, self._origin)

    def _is_busy(self) -> bool:
        session = self._files.session
        return isinstance(session, VideoSession) and session.busy

    def _on_tool_changed(self) -> None:
        if self._calibrating:
            self._commands["measure"].setChecked(True)

    def _on_toggled(self, shown: bool) -> None:
        self.measurer.watch(shown)
        if self._calibrating and not shown:
            self._canvas.use()
        self._canvas.update()

    def _on_session_changed(self) -> None:
        if self._document.live:
            self._commands["measure"].setChecked(False)

    def _paint(self, overlay: Overlay) -> None:
        frame, tool = self._document.frame, self._canvas.tool
        calibration = self._project.calibration
        if frame and calibration.frames and not self.view.isHidden():
            redrawn = isinstance(tool, ScaleTool) and bool(tool.points)
            if coordinates := self.measurer.coordinates(frame.index):
                paint_calibration(overlay, calibration, coordinates, frame.index, not redrawn)

    def _ask_for_lengths(self, tool: ScaleTool) -> None:
        if not (points := tuple(tool.points)):
            return
        scale = {"points": points, "lengths": (1.0,) * (len(points) // 2), "frame": tool.frame}
        try:
            drawn = replace(self._project.calibration, **scale)  # type: ignore[arg-type]
        except InputError as error:
            self._canvas.cancel()
            self._commands.failed.emit(str(error))
            return
        self._ask("Set Scale", drawn, new=True)
        self._canvas.use()

    def _edit_calibration(self) -> None:
        self._ask("Calibrate", self._project.calibration, new=False)

    def _ask(self, title: str, calibration: Calibration, new: bool) -> None:
        dialog = CalibrationDialog(self._window, calibration, self._project.video.fps, new)
        if dialog.exec():
            calibrate(self._document, title, **vars(dialog.calibration))
        dialog.deleteLater()

    def _remove_marks(self) -> None:
        names = "points", "lengths", "frame", "origin", "origin_frame", "tilt"
        calibrate(self._document, "Remove Scale", **{n: getattr(Calibration(), n) for n in names})

    def _export_table(self) -> None:
        if path := self._choose_path("measurements.csv", "CSV (*.csv)"):
            self._export(path, True, lambda report, task: report.write_table(path, task.progress))

    def _export_plots(self, every: bool) -> None:
        plots = list(PLOTS) if every else [self.view.plot.currentData()]
        kinds = f"Pictures ({' '.join('*' + suffix for suffix in SUFFIXES)})"
        if path := self._choose_path(f"{'plots' if every else plots[0]}.png", kinds):
            check_figure_name(path)
            self._export(path, False, lambda report, _: report.write_figure(path, plots))

    def _choose_path(self, name: str, kinds: str) -> Path | None:
        video, saved = self._project.video.path, self._document.path
        suggested = (saved or video).with_name(f"{(saved or video).stem} {name}")
        path = dialogs.choose_new_file(self._window, "Export", suggested, kinds)
        if path is None:
            return None
        if f"*{Path(path.stem).suffix.lower()} " in kinds.replace(")", " "):
            path = path.with_suffix("")  # another of the kinds was typed
        check_places([(path, False)], [video, saved], force=True)
        return path if dialogs.agree_to_replace(self._window, [path]) else None

    def _export(self, path: Path, every: bool, write: Callable[[Report, Task], None]) -> None:
        """With `every` target, or else with those that are plotted."""
        project, frames, chosen = self._project, self._document.range, self._document.chosen
        targets = project.targets if every else chosen or project.targets
        task = Task(self._window, "Measuring", cancellable=True)

        def work() -> Report:
            report = Report(
                Kinematics(project, frames, task.progress, cache), targets, groups(chosen)
            )
            report.check()
            write(report, task)
            return report

        with self.measurer.lending() as cache, suppress(CancelledError):
            notes = task.run(work).notes
            self.said.emit(f"Wrote {path.name}")
            if notes:
                dialogs.tell(self._window, f"Wrote {path.name}", "\n\n".join(notes))
