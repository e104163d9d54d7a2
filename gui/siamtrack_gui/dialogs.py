"""Questions, messages and file choosers."""

import logging
from collections.abc import Sequence
from pathlib import Path

from PyQt6.QtCore import Qt
from PyQt6.QtWidgets import QFileDialog, QMessageBox, QWidget

from siamtrack.errors import SiamtrackError
from siamtrack.files import is_taken

CANCEL = "Cancel"
LONGEST = 800  # characters; the rest goes behind a button

log = logging.getLogger(__name__)


def describe(error: BaseException) -> str:
    if isinstance(error, SiamtrackError):
        return str(error)
    if isinstance(error, MemoryError):
        return "ran out of memory: close other programs, or use a smaller video"
    log.error("unexpected error", exc_info=error)
    return f"something went wrong ({type(error).__name__}: {error})"


def tell(parent: QWidget, title: str, text: str, failure: bool = False) -> None:
    """Returns at once. The same message is not shown twice at a time."""
    shown = parent.findChildren(QMessageBox)
    if any(box.isVisible() and box.informativeText() == text for box in shown):
        return
    icon = QMessageBox.Icon.Warning if failure else QMessageBox.Icon.Information
    box = _box(parent, icon, title, text)
    box.addButton(QMessageBox.StandardButton.Ok)
    box.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    box.open()


def ask(parent: QWidget, title: str, text: str, answers: Sequence[str]) -> str:
    """The first answer is the default; the last is also what Escape means."""
    box = _box(parent, QMessageBox.Icon.Question, title, text)
    roles = QMessageBox.ButtonRole
    kinds = [roles.AcceptRole, *[roles.DestructiveRole] * (len(answers) - 2), roles.RejectRole]
    buttons = [box.addButton(answer, kind) for answer, kind in zip(answers, kinds, strict=True)]
    box.setDefaultButton(buttons[0])
    box.setEscapeButton(buttons[-1])
    box.exec()
    box.deleteLater()
    clicked = [
        a for a, button in zip(answers, buttons, strict=True) if button is box.clickedButton()
    ]
    return clicked[0] if clicked else answers[-1]


def agree_to_replace(parent: QWidget, paths: Sequence[Path]) -> bool:
    taken = list(filter(is_taken, paths))
    if not taken:
        return True
    title, answer, text = "Replace what is already there?", "Replace", "\n".join(map(str, taken))
    if all(path.is_dir() for path in taken):
        title, answer = "Export into a folder that has files?", "Export"
        text += "\n\nOnly an earlier export of this video is replaced."
    return ask(parent, title, text, [answer, CANCEL]) != CANCEL


def choose_file(parent: QWidget, title: str, start: Path, kinds: str) -> Path | None:
    name, _ = QFileDialog.getOpenFileName(parent, title, str(start), kinds)
    return Path(name) if name else None


def choose_folder(parent: QWidget, title: str, start: Path) -> Path | None:
    name = QFileDialog.getExistingDirectory(parent, title, str(start))
    return Path(name) if name else None


def choose_new_file(parent: QWidget, title: str, suggested: Path, kinds: str) -> Path | None:
    """Gives the name the suggested ending. The caller asks before replacing a file."""
    options = QFileDialog.Option.DontConfirmOverwrite
    name, _ = QFileDialog.getSaveFileName(parent, title, str(suggested), kinds, options=options)
    if not name:
        return None
    return Path(name if name.lower().endswith(suggested.suffix) else name + suggested.suffix)


def _box(parent: QWidget, icon: QMessageBox.Icon, title: str, text: str) -> QMessageBox:
    box = QMessageBox(icon, "siamtrack", title, QMessageBox.StandardButton.NoButton, parent)
    box.setTextFormat(Qt.TextFormat.PlainText)
    box.setInformativeText(text if len(text) <= LONGEST else text[:LONGEST] + "…")
    if len(text) > LONGEST:
        box.setDetailedText(text)
    return box
