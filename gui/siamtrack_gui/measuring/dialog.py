"""The numbers and choices of a calibration."""

from dataclasses import replace

from PyQt6.QtWidgets import (
    QCheckBox,
    QComboBox,
    QDialog,
    QDialogButtonBox,
    QFormLayout,
    QLineEdit,
    QVBoxLayout,
    QWidget,
)

from siamtrack.errors import InputError
from siamtrack.measuring.units import format_length, parse_length, parse_number
from siamtrack.projects.calibration import AUTO, BOTTOM, CENTRE, FIXED, METRES, MOVING, Calibration
from siamtrack_gui.theme import colours
from siamtrack_gui.widgets import label

CAMERAS = {AUTO: "Decide from the background", FIXED: "Fixed", MOVING: "Moving"}
ANCHORS = {CENTRE: "Centre of the box", BOTTOM: "Bottom of the box, on the ground"}


class CalibrationDialog(QDialog):
    """Once accepted, `calibration` is the user's."""

    def __init__(self, parent: QWidget, calibration: Calibration, fps: float, new: bool) -> None:
        """A `new` scale has yet to be given its lengths."""
        super().__init__(parent)
        self.setWindowTitle("Calibration")
        self.setMinimumWidth(420)
        self.calibration, c = calibration, calibration
        self._texts = ["" if new else format_length(metres, c.unit) for metres in c.lengths]
        self.lengths = [_field(text, "such as 1.5 m or 6 ft") for text in self._texts]
        self.unit = _choice({unit: unit for unit in METRES}, c.unit)
        self.rate = _field(_text(c.capture_fps), f"{fps:.4g} a second, as the video plays")
        self.rate.setToolTip("For slow motion or time-lapse: the frames filmed in a real second")
        self.camera, self.anchor = _choice(CAMERAS, c.camera), _choice(ANCHORS, c.anchor)
        self.tilt = _field(_text(c.tilt or None), "0 degrees, anticlockwise")
        self.smoothing = _field(_text(c.window), "about a quarter of a second")
        self.smoothing.setToolTip("An odd number of frames, for each speed and acceleration")
        self.doubtful = QCheckBox("Measure doubtful frames too")
        self.doubtful.setChecked(c.keep_doubtful)
        self.fault = label()
        self.fault.setWordWrap(True)
        self.fault.setStyleSheet(f"color: {colours().alarm}")
        self.fault.hide()

        form = QFormLayout()
        names = ["Length"] if len(self.lengths) == 1 else ["First side", "Second side"]
        for name, field in zip(names, self.lengths, strict=False):
            form.addRow(name, field)
        if self.lengths:
            form.addRow("Results in", self.unit)
        form.addRow("Capture rate", self.rate)
        form.addRow("Camera", self.camera)
        form.addRow("Point", self.anchor)
        form.addRow("Tilt of the axes", self.tilt)
        form.addRow("Frames to smooth", self.smoothing)
        form.addRow("", self.doubtful)
        standard = QDialogButtonBox.StandardButton
        buttons = QDialogButtonBox(standard.Ok | standard.Cancel)
        buttons.accepted.connect(self.accept)
        buttons.rejected.connect(self.reject)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(20, 20, 20, 16)
        layout.setSpacing(10)
        layout.addLayout(form)
        layout.addWidget(self.fault)
        layout.addWidget(buttons)
        (self.lengths or [self.rate])[0].setFocus()

    def accept(self) -> None:
        try:
            self.calibration = self._read()
        except InputError as error:
            self.fault.setText(f"{str(error)[:1].upper()}{str(error)[1:]}.")
            self.fault.show()
        else:
            super().accept()

    def _read(self) -> Calibration:
        before = zip(self.lengths, self._texts, self.calibration.lengths, strict=True)
        window = _number(self.smoothing, "the frames to smooth")
        if window is not None and not window.is_integer():
            raise InputError(f"the frames to smooth must be a whole number, not {window:g}")
        return replace(
            self.calibration,
            # What is shown is rounded, so a length that was left alone is not read back.
            lengths=tuple(
                metres if text and field.text() == text else parse_length(field.text())
                for field, text, metres in before
            ),
            unit=self.unit.currentData(),
            capture_fps=_number(self.rate, "the capture rate"),
            camera=self.camera.currentData(),
            anchor=self.anchor.currentData(),
            tilt=_number(self.tilt, "the tilt") or 0.0,
            window=None if window is None else int(window),
            keep_doubtful=self.doubtful.isChecked(),
        )


def _field(text: str, placeholder: str) -> QLineEdit:
    field = QLineEdit(text)
    field.setPlaceholderText(placeholder)
    return field


def _choice(titles: dict[str, str], chosen: str) -> QComboBox:
    box = QComboBox()
    for value, title in titles.items():
        box.addItem(title, value)
    box.setCurrentIndex(box.findData(chosen))
    return box


def _text(value: float | None) -> str:
    return "" if value is None else f"{value:.12g}"


def _number(field: QLineEdit, what: str) -> float | None:
    return parse_number(field.text(), what) if field.text().strip() else None
