"""The choices that go with an effect, which the preview and the export dialog both offer."""

from typing import NamedTuple

from PyQt6.QtCore import pyqtSignal
from PyQt6.QtWidgets import QCheckBox, QComboBox, QHBoxLayout, QWidget

from siamtrack.effects.crop import PRESETS, Crop, check_crop, parse_crop
from siamtrack.effects.style import LOOKS, PLAIN, Style

AUTOMATIC = "Automatic"
SHAPES = {f"{shape} {name}": shape for name, shape in PRESETS.items()}


class Chosen(NamedTuple):
    """What the export dialog starts with."""

    style: Style
    kind: str | None  # None while the preview is off
    crop: str


class StyleChoice(QWidget):
    changed = pyqtSignal()

    def __init__(self, style: Style = PLAIN) -> None:
        super().__init__()
        layout = QHBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        self.boxes = {name: QCheckBox(name.title()) for name in LOOKS}
        for name, box in self.boxes.items():
            box.setChecked(getattr(style, name))
            box.setToolTip(LOOKS[name])
            box.toggled.connect(self.changed)
            layout.addWidget(box)
        layout.addStretch()

    @property
    def chosen(self) -> Style:
        return Style(**{name: box.isChecked() for name, box in self.boxes.items()})


class CropChoice(QComboBox):
    def __init__(self, text: str = AUTOMATIC) -> None:
        super().__init__()
        self.addItems([AUTOMATIC, *SHAPES])
        self.setEditable(True)
        self.setCompleter(None)  # it would make 1:1 of one who is typing 1:2
        self.setInsertPolicy(QComboBox.InsertPolicy.NoInsert)
        self.setCurrentIndex(self.findText(text))
        self.setCurrentText(text)
        self.setAccessibleName("Crop")
        self.setToolTip("Pick a shape, or type one such as 3:2, or a size such as 1080x1920")

    @property
    def chosen(self) -> Crop | None:
        """Refuses text that is no crop."""
        text = self.currentText().strip()
        if text.lower() in ("", AUTOMATIC.lower()):
            return None
        check_crop(crop := parse_crop(SHAPES.get(text, text)))
        return crop
