"""Someone at the app, who has only a mouse and a keyboard."""

import time
from contextlib import contextmanager
from functools import partial

from PyQt6.QtCore import QEvent, QMimeData, QPoint, QPointF, QSettings, Qt, QTimer, QUrl
from PyQt6.QtGui import QDragEnterEvent, QDropEvent, QKeySequence, QMouseEvent, QWheelEvent
from PyQt6.QtTest import QTest
from PyQt6.QtWidgets import QAbstractButton, QApplication, QFileDialog, QLineEdit, QMessageBox

from siamtrack.settings import Settings
from siamtrack_gui.tasks import Task
from siamtrack_gui.window import Window

CLIP = 90, (480, 270)
LEFT, NONE = Qt.MouseButton.LeftButton, Qt.KeyboardModifier.NoModifier
SHIFT, CTRL = Qt.KeyboardModifier.ShiftModifier, Qt.KeyboardModifier.ControlModifier
RIGHT = Qt.MouseButton.RightButton
PATIENCE = 15


def mouse(widget, kind, point, button=LEFT, modifiers=NONE):
    """Unlike QTest's, these events can fall between whole pixels, as on a scaled display."""
    held = Qt.MouseButton.NoButton if kind == "Release" else button
    name = "MouseMove" if kind == "Move" else f"MouseButton{kind}"
    event = QMouseEvent(
        QEvent.Type[name], point, widget.mapToGlobal(point), button, held, modifiers
    )
    QApplication.sendEvent(widget, event)


def drag(widget, start, end, **options):
    for kind, point in (
        ("Press", start),
        ("Move", (start + end) / 2),
        ("Move", end),
        ("Release", end),
    ):
        mouse(widget, kind, point, **options)


def wheel(widget, point, notches, modifiers=NONE):
    turn, none = QPoint(0, 120 * notches), Qt.MouseButton.NoButton
    event = QWheelEvent(
        point, point, QPoint(), turn, none, modifiers, Qt.ScrollPhase.NoScrollPhase, False
    )
    QApplication.sendEvent(widget, event)


def press_button(parent, text):
    (button,) = [
        b
        for b in parent.findChildren(QAbstractButton)
        if b.text().replace("&", "") == text and b.isVisible()
    ]
    QTest.mouseClick(button, LEFT)


def type_over(edit, text):
    edit.selectAll()
    QTest.keyClicks(edit, str(text))
    QTest.keyClick(edit, Qt.Key.Key_Return)


class User:
    def __init__(self, qtbot, home, settings=None):
        self.qtbot = qtbot
        preferences = QSettings(str(home / "preferences.ini"), QSettings.Format.IniFormat)
        self.window = Window(settings or Settings(), preferences)
        self.document, self.canvas = self.window.document, self.window.canvas
        self.window.transport.speed.setCurrentText("Fastest")
        self.window.show()

    @property
    def session(self):
        return self.window.files.session

    @property
    def target(self):
        return self.document.selected

    def until(self, condition):
        self.qtbot.waitUntil(lambda: bool(condition()), timeout=1000 * PATIENCE)

    def settle(self):
        document = self.document
        self.until(lambda: self.session and document.frame)
        if not document.live:
            self.until(lambda: not self.session.busy and document.frame.index == document.playhead)

    def press(self, keys, settle=True):
        self.window.activateWindow()
        self.until(self.window.isActiveWindow)
        QTest.keySequence(self.window.focusWidget() or self.window, QKeySequence(keys))
        if settle and self.session:
            self.settle()

    def play(self, keys="Space"):
        self.press(keys)

    def drop(self, *paths, opens=True):
        before, data = self.session, QMimeData()
        data.setUrls([QUrl.fromLocalFile(str(path)) for path in paths])
        details = Qt.DropAction.CopyAction, data, LEFT, NONE
        QApplication.sendEvent(self.window, QDragEnterEvent(QPoint(200, 200), *details))
        QApplication.sendEvent(self.window, QDropEvent(QPointF(200, 200), *details))
        if opens:
            self.until(lambda: self.session not in (None, before))
            self.settle()

    def draw(self, box, **options):
        rect = self.canvas.view.rect(box)
        drag(self.canvas, rect.topLeft(), rect.bottomRight(), **options)
        self.settle()

    def stroke(self, start, end, **options):
        """Between two points of the picture."""
        drag(
            self.canvas, *(self.canvas.view.to_canvas(QPointF(*p)) for p in (start, end)), **options
        )
        self.until(lambda: not self.window.tools.click.waiting)
        self.settle()

    def click(self, point, **options):
        self.stroke(point, point, **options)

    def click_row(self, row, modifiers=NONE):
        targets = self.window.panel.list
        place = targets.visualRect(targets.rows.index(row, 1)).center()
        QTest.mouseClick(targets.viewport(), LEFT, modifiers, place)

    def column(self, number):
        rows = self.window.panel.list.rows
        return [rows.index(row, number).data() for row in range(rows.rowCount())]

    def pick(self, text):
        """From the context menu that is open."""
        menu = QApplication.activePopupWidget()
        (action,) = [a for a in menu.actions() if a.text().replace("&", "") == text]
        assert action.isEnabled()
        QTest.mouseClick(menu, LEFT, pos=menu.actionGeometry(action).center())
        self.settle()

    def on_timeline(self, frame, y=10):
        return QPointF(self.window.timeline.x_of(frame), y)

    def go_to(self, frame):
        drag(self.window.timeline.surface, self.on_timeline(frame), self.on_timeline(frame))
        self.settle()

    def message(self):
        """Reads the dialog that appears, and closes it."""

        def showing():
            return [box for box in self.window.findChildren(QMessageBox) if box.isVisible()]

        self.until(showing)
        box = showing()[0]
        text = box.informativeText()
        press_button(box, "OK")
        return text

    @contextmanager
    def answering(self, *answers):
        """One for each dialog in turn: a button's text, what to type, or a function."""
        left, seen, timer, began = list(answers), [], QTimer(), time.monotonic()

        def look():
            dialog = QApplication.activeModalWidget()
            if dialog is None or isinstance(dialog, Task):
                return
            if time.monotonic() - began > PATIENCE:
                dialog.reject()
            elif left and not any(dialog is other for other in seen):
                seen.append(dialog)
                QTimer.singleShot(0, partial(self._answer, dialog, left.pop(0)))

        timer.timeout.connect(look)
        timer.start(5)
        try:
            yield
            self.until(lambda: not left)
        finally:
            timer.stop()

    def leave(self):
        unread = [b for b in self.window.findChildren(QMessageBox) if b.isVisible()]
        texts = [box.informativeText() for box in unread]
        self.document.saved = self.document.project
        self.window.close()
        self.window.deleteLater()
        assert texts == []

    def _answer(self, dialog, answer):
        if callable(answer):
            answer(dialog)
        elif isinstance(dialog, QMessageBox):
            press_button(dialog, answer)
        else:
            name = "fileNameEdit" if isinstance(dialog, QFileDialog) else ""
            edit = dialog.findChild(QLineEdit, name) if name else dialog.findChild(QLineEdit)
            edit.setText(str(answer))  # typing would open the list of completions
            QTest.keyClick(edit, Qt.Key.Key_Return)
