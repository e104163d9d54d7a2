"""What every tool can do. The canvas gives its events to the one in use."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

from PyQt6.QtCore import QObject, QPointF, Qt, pyqtSignal

from siamtrack_gui.document import Document
from siamtrack_gui.overlay import Overlay
from siamtrack_gui.viewport import Viewport


class Pointer(NamedTuple):
    point: QPointF  # in the frame's pixels; it may lie outside the frame
    view: Viewport  # for distances on screen
    modifiers: Qt.KeyboardModifier


class Tool(QObject):
    """The canvas repaints after each event. While the button is down, the frame stays the same."""

    changed = pyqtSignal()  # its painting or its hint changed, other than in an event
    finished = pyqtSignal()  # back to the box tool
    edits_masks = False  # the selected target's mask then shows without its boxes

    def __init__(self, document: Document) -> None:
        super().__init__()
        self.document = document
        self.keys: Mapping[int, Callable[[], object]] = {}  # taken before the menus' shortcuts

    def hint(self) -> str:
        """What to do next, said over the picture."""
        return ""

    def advice(self) -> str:
        """What can be done, said in the status bar."""
        return ""

    def cursor(self, pointer: Pointer) -> Qt.CursorShape:
        return Qt.CursorShape.CrossCursor

    def press(self, pointer: Pointer) -> None:
        """The left button went down."""

    def move(self, pointer: Pointer) -> None:
        """With the button down or up."""

    def release(self, pointer: Pointer) -> None:
        """The left button came up."""

    def leave(self) -> None:
        """The mouse has left the canvas."""

    def cancel(self) -> bool:
        """Drops what is half done, and says if there was any. Any command does this first."""
        return False

    def replaces(self, target_id: int) -> bool:
        """Whether it paints this target itself for now."""
        return False

    def paint(self, overlay: Overlay) -> None:
        """Over the picture and its results."""
