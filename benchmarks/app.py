"""The desktop app's speed: playing, stalls of the event loop, clicks, and large projects.

    xvfb-run -s "-screen 0 1920x1080x24" python benchmarks/app.py

Runs the real window on generated video. Exits with 1 if a target is missed. Clicks are timed only
if the precise mode's model has been downloaded.
"""

import argparse
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path

import av
import numpy as np
from PyQt6.QtCore import QEvent, QEventLoop, QObject, QPoint, QSettings, Qt, QTimer
from PyQt6.QtTest import QTest

from siamtrack.geometry import Box
from siamtrack.media.demo import write_demo
from siamtrack.precise import model
from siamtrack.projects.calibration import Calibration
from siamtrack.projects.project import Project
from siamtrack.projects.project_file import save_project
from siamtrack.projects.track import (
    BLOCK_FRAMES,
    COLUMN_COUNT,
    SCALE,
    SCORE,
    STATE,
    Block,
    State,
    Track,
)
from siamtrack.settings import Settings
from siamtrack_gui.export_dialog import ExportDialog
from siamtrack_gui.launch import prepare, start_qt
from siamtrack_gui.window import Window

LONG_TARGETS, CROWD = 10, 300
MOST_STALL_MS = 50
CLICKS = 10
# Beside the red ladybird: the orange one and a fallen leaf.
OTHER_BOXES = Box(678, 385, 146, 146), Box(70, 930, 160, 140)


class Bench(QObject):
    def __init__(self, folder: Path) -> None:
        super().__init__()
        self.folder, self.missed = folder, False
        self.window = Window(
            Settings(), QSettings(str(folder / "app.ini"), QSettings.Format.IniFormat)
        )
        self.document = self.window.document
        self.painted: dict[int, float] = {}  # when each frame was first painted
        self.window.canvas.installEventFilter(self)
        self.window.show()

    def eventFilter(self, _: object, event: QEvent) -> bool:
        if event.type() == QEvent.Type.Paint and self.document.frame:
            self.painted.setdefault(self.document.frame.index, time.perf_counter())
        return False

    def report(self, what: str, value: float, least: float = 0, most: float = np.inf) -> None:
        target = f"at least {least:g}" if least else f"at most {most:g}" if most < np.inf else ""
        met = least <= round(value, 1) <= most
        self.missed |= not met
        print(f"| {what} | {value:.4g} | {target}{'' if met else ': missed'} |", flush=True)

    def wait(self, condition: Callable[[], object], every_ms: int = 5) -> None:
        loop, timer = QEventLoop(), QTimer()
        timer.timeout.connect(lambda: condition() and loop.quit())
        timer.start(every_ms)
        loop.exec()

    def settle(self) -> None:
        session, document = self.window.files.session, self.document
        self.wait(
            lambda: (
                not session.busy and document.frame and document.frame.index == document.playhead
            )
        )

    def open(self, path: Path) -> None:
        self.document.saved = self.document.project
        self.painted.clear()
        self.window.files.open(path)
        self.painted.clear()
        self.wait(lambda: 0 in self.painted)

    @contextmanager
    def watching_stalls(self, what: str) -> Iterator[None]:
        """The longest gap between ticks of a 2 ms timer."""
        ticks, timer = [time.perf_counter()], QTimer()
        timer.setTimerType(Qt.TimerType.PreciseTimer)
        timer.timeout.connect(lambda: ticks.append(time.perf_counter()))
        timer.start(2)
        yield
        longest = np.diff([*ticks, time.perf_counter()]).max()
        self.report(f"Longest stall while {what}, ms", 1000 * longest, most=MOST_STALL_MS)

    @contextmanager
    def showing_views(self) -> Iterator[None]:
        """The plots, and the preview of a following crop. Each estimates the camera's motion."""
        switches = self.window.commands["measure"], self.window.commands["preview"]
        for switch in switches:
            switch.trigger()
        yield
        if not all(switch.isChecked() for switch in switches):
            raise SystemExit("the views were not open")
        for switch in switches:
            switch.trigger()

    def play(self, project: Path, speed: str, how: str) -> np.ndarray:
        """The times at which frames were painted, after the first."""
        self.open(project)
        self.window.transport.speed.setCurrentText(speed)
        with self.watching_stalls(f"tracking at speed {speed}{how}"):
            self.window.commands["play"].trigger()
            self.settle()
        return np.array(list(self.painted.values())[1:])

    def play_and_seek(self, project: Path, how: str = "") -> None:
        times = self.play(project, "1x", how)
        what = f"Frames painted a second, 1080p at 30 fps, 3 targets{how}"
        self.report(what, (len(times) - 1) / np.ptp(times), 29.5)
        times = self.play(project, "Fastest", how)
        tracked = (self.document.length - 2) / np.ptp(times)
        self.report(f"Frames tracked a second at full speed{how}", tracked, 30)
        self.scrub(f"seeking in 1080p{how}")

    def click(self, project: Path) -> None:
        """From the button's press to the painting of its mask, on a target that was tracked."""
        if not model.is_downloaded():
            return print("| A click | not measured: the model is not downloaded | |")
        self.open(project)
        canvas, target = self.window.canvas, self.document.targets[0]
        self.window.commands["all"].trigger()
        self.settle()
        self.window.commands["select"].trigger()
        box, seconds = canvas.view.rect(target.keyframes[0]), []

        def click(point: QPoint) -> None:
            began = time.perf_counter()
            QTest.mouseClick(canvas, Qt.MouseButton.LeftButton, pos=point)
            self.wait(lambda: not self.window.tools.click.waiting, 1)
            self.painted.clear()
            canvas.update()
            self.wait(lambda: self.painted, 1)
            seconds.append(time.perf_counter() - began)
            QTest.qWait(300)  # tracking starts again from each new mask

        with self.watching_stalls("selecting by clicks"):
            for share in np.linspace(0, 0.2, 1 + CLICKS):
                click((box.center() + share * (box.topLeft() - box.center())).toPoint())
        if 0 not in self.document.targets[0].masks:
            raise SystemExit("the clicks made no mask")
        self.report("Seconds for the first click, with loading the model", seconds[0])
        self.report("Seconds for the median later click", np.median(seconds[1:]), most=0.2)
        self.report(f"Seconds for the slowest of {CLICKS} later clicks", max(seconds[1:]), most=0.2)
        self.window.commands["stop"].trigger()
        return None

    def import_labels(self, video: Path, targets: int) -> None:
        """A box for each target on every frame."""
        self.open(video)
        labels, length = self.folder / "labels.csv", self.document.length
        write_labels(labels, targets, length)
        what, began = f"{length:,} frames of {targets} targets", time.perf_counter()
        with self.watching_stalls(f"importing {what}"):
            self.window.files.importer.run(labels)
        if len(self.document.targets) != targets:
            raise SystemExit("the import failed")
        self.report(f"Seconds to import {what}", time.perf_counter() - began, most=10)
        self.scrub(f"scrubbing {what}")
        self.window.files.session.seek(length // 2)
        self.settle()
        self.document.select(1, 2)
        began = time.perf_counter()
        self.window.commands["swap"].trigger()
        self.report(f"Seconds to swap two among {what}", time.perf_counter() - began)

    def scrub(self, what: str) -> None:
        """Drags the playhead along the whole timeline and back, 60 moves a second."""
        timeline = self.window.timeline
        ends = timeline.x_of(0), timeline.x_of(self.document.length - 1)
        across = [QPoint(round(x), 10) for x in np.linspace(*ends, 90)]
        points = iter(across + across[::-1])

        def move() -> bool:
            if point := next(points, None):
                QTest.mouseClick(timeline.surface, Qt.MouseButton.LeftButton, pos=point)
            return point is None

        self.painted.clear()
        began = time.perf_counter()
        with self.watching_stalls(what):
            self.wait(move, 16)
            self.settle()
        self.report(
            f"Pictures a second while {what}", len(self.painted) / (time.perf_counter() - began)
        )

    def export(self, kind: str, what: str) -> None:
        dialog = ExportDialog(self.window, self.document, Settings())
        dialog.kind.setCurrentIndex(dialog.kind.findData(kind))
        dialog.show()
        QTest.qWait(200)
        with self.watching_stalls(what):
            dialog.start.click()
        if not Path(dialog.path.text()).exists():
            raise SystemExit("the export failed")


def make_hd_project(folder: Path, frames: int) -> Path:
    box = write_demo(folder / "hd.mp4", frames, (1920, 1080))
    project = Project.create(folder / "hd.mp4")
    for number, each in enumerate([box, *OTHER_BOXES], 1):
        project = project.add_target().with_keyframe(number, 0, each)
    save_project(project, folder / "hd.json")
    return folder / "hd.json"


def write_labels(path: Path, targets: int, length: int) -> None:
    frames, random = np.arange(length), np.random.default_rng(0)
    with path.open("w") as file:
        file.write("frame,target,x,y,w,h\n")
        for number in range(targets):
            x, y = random.uniform((20, 20), (590, 310))
            turn = frames / 40 + number
            rows = np.column_stack([frames, x + 18 * np.sin(turn), y + 18 * np.cos(turn)])
            np.savetxt(file, rows, f"%d,target {number},%.1f,%.1f,12,20")


def make_long_project(folder: Path, length: int) -> Path:
    """One lap of the demo repeated, with made-up results: it is never tracked."""
    lap = 200
    box = write_demo(folder / "lap.mp4", lap, (640, 360))
    with av.open(folder / "lap.mp4") as source, av.open(folder / "long.mp4", "w") as output:
        stream = output.add_stream_from_template(source.streams.video[0])
        packets = [packet for packet in source.demux() if packet.size]
        for index in range(length):
            original = packets[index % lap]
            packet = av.Packet(bytes(original))
            packet.stream, packet.time_base = stream, original.time_base
            packet.pts = packet.dts = index * original.duration
            packet.duration, packet.is_keyframe = original.duration, original.is_keyframe
            output.mux(packet)
    project, random = Project.create(folder / "long.mp4"), np.random.default_rng(0)
    for number in range(1, LONG_TARGETS + 1):
        values = np.zeros((COLUMN_COUNT, length + -length % BLOCK_FRAMES), np.int32)
        wander = random.normal(0, 0.01, (4, length)).cumsum(1)
        values[:4, :length] = SCALE * (np.sin(wander).T * (250, 130, 10, 10) + (300, 160, 40, 40)).T
        values[SCORE, :length] = SCALE * random.beta(12, 2, length)
        lost = np.repeat(random.random(length // 50) < 0.03, 50)
        values[STATE, :length] = np.where(lost, State.LOST, State.TRACKED)
        parts = np.split(values, values.shape[1] // BLOCK_FRAMES, 1)
        track = Track({place: Block(part.copy(), {}) for place, part in enumerate(parts)})
        target = project.add_target().with_keyframe(number, 0, box).target(number)
        project = project.with_target(replace(target, track=track, pending=frozenset()))
    save_project(project, folder / "long.json")
    return folder / "long.json"


def measure(folder: Path, frames: int, long_frames: int) -> bool:
    hd, long = make_hd_project(folder, frames), make_long_project(folder, long_frames)
    bench = Bench(folder)
    prepare(Settings())
    print("| Measure | Result | Target |\n|---|---|---|")
    bench.play_and_seek(hd)
    bench.export("annotate", "exporting 1080p video")
    with bench.showing_views():
        bench.play_and_seek(hd, ", with plots and a preview")
    began = time.perf_counter()
    bench.open(long)
    what = f"Seconds to open {long_frames:,} frames and {LONG_TARGETS} targets"
    bench.report(what, time.perf_counter() - began, most=2)
    bench.scrub("scrubbing the long project")
    bench.export("csv", "exporting the long project")
    # With a fixed camera, the plots show at once.
    bench.document.edit("Calibrate", partial(replace, calibration=Calibration(camera="fixed")))
    with bench.showing_views():
        bench.scrub("scrubbing the long project, with plots and a preview")
    bench.import_labels(folder / "long.mp4", LONG_TARGETS)
    bench.import_labels(folder / "lap.mp4", CROWD)
    bench.click(hd)
    bench.document.saved = bench.document.project
    bench.window.close()
    return bench.missed


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--frames", type=int, default=480, help="the length of the 1080p clip")
    parser.add_argument("--long-frames", type=int, default=100_000, help="that of the long one")
    arguments = parser.parse_args()
    application = start_qt(lambda _: print("no display: use xvfb-run", file=sys.stderr))
    with tempfile.TemporaryDirectory() as temporary:
        sys.exit(measure(Path(temporary), arguments.frames, arguments.long_frames))
