"""Starting the app."""

import gc
import logging
import signal
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import onnxruntime  # noqa: F401  # before Qt, whose own C++ runtime on Windows may be too old for it
from PyQt6.QtCore import (
    QLibraryInfo,
    QObject,
    QSettings,
    QStandardPaths,
    QTimer,
    QtMsgType,
    pyqtSignal,
    qInstallMessageHandler,
)
from PyQt6.QtWidgets import QApplication

from siamtrack.errors import SiamtrackError
from siamtrack.jobs.warm_up import warm_up
from siamtrack.projects import migration
from siamtrack.settings import Settings
from siamtrack_gui.dialogs import describe, tell
from siamtrack_gui.window import Window

SWITCH_SECONDS = 0.001  # how long busy Python on another thread may keep the window waiting


class Warnings(QObject):
    """Carries the library's warnings from any thread to the status bar."""

    raised = pyqtSignal(str)

    def write(self, text: str) -> None:
        self.raised.emit(text.strip())


def start_qt(on_failure: Callable[[Path], None]) -> QApplication:
    """Qt aborts if it cannot open a display. Just before, `on_failure` gets its X11 plugin."""
    plugins = Path(QLibraryInfo.path(QLibraryInfo.LibraryPath.PluginsPath))

    def listen(kind: QtMsgType, *_: object) -> None:
        if kind == QtMsgType.QtFatalMsg:
            on_failure(plugins / "platforms" / "libqxcb.so")

    qInstallMessageHandler(listen)
    application = QApplication(["siamtrack"])
    qInstallMessageHandler(None)
    application.setApplicationName("siamtrack")
    application.setStyle("Fusion")
    sys.setswitchinterval(SWITCH_SECONDS)
    return application


def prepare(settings: Settings) -> None:
    """Loads the network and kernels while the user picks a video."""
    with suppress(SiamtrackError):  # tracking reports it, in a dialog
        warm_up(settings)
    gc.freeze()  # a full collection over the libraries' objects would stall the window


def run(spec: str | None, settings: Settings, on_failure: Callable[[Path], None]) -> int:
    application = start_qt(on_failure)
    home = QStandardPaths.writableLocation(QStandardPaths.StandardLocation.AppDataLocation)
    window = Window(settings, QSettings(f"{home}/preferences.ini", QSettings.Format.IniFormat))
    sys.excepthook = lambda _, error, __: window.complain(describe(error))
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # like any kill, it leaves the autosave
    warnings = Warnings()
    warnings.raised.connect(window.status.say)
    logging.getLogger("siamtrack").addHandler(logging.StreamHandler(warnings))
    changes = Warnings()  # these ask something of the user, so they must not fade
    changes.raised.connect(lambda text: tell(window, "This project was updated", text))
    migration.log.addHandler(logging.StreamHandler(changes))

    def begin() -> None:
        if not window.attempt(window.files.offer_recovery) and spec:
            window.open(spec)

    window.show()
    warming = threading.Thread(target=prepare, args=(window.document.settings,), name="warm-up")
    warming.start()
    QTimer.singleShot(0, begin)
    return application.exec()
