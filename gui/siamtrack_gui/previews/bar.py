"""The preview's controls, under the timeline."""

import numpy as np
from PyQt6.QtCore import QPointF, QSizeF, Qt, pyqtSignal
from PyQt6.QtGui import QAction, QColor
from PyQt6.QtWidgets import QComboBox, QHBoxLayout, QPushButton, QSizePolicy, QVBoxLayout, QWidget

from siamtrack.effects.base import Options
from siamtrack.effects.blur import Blur
from siamtrack.effects.crop import Crop
from siamtrack.effects.reframing import Reframing
from siamtrack.effects.registry import EFFECTS
from siamtrack.errors import InputError
from siamtrack.media.sources import Frame
from siamtrack.projects.previewing import Plan
from siamtrack.projects.privacy import Advice, best_keyframe
from siamtrack.projects.target import Target
from siamtrack_gui.canvas import Canvas
from siamtrack_gui.document import Document
from siamtrack_gui.overlay import Overlay
from siamtrack_gui.painting import polygon_of
from siamtrack_gui.previews.blur_lane import BlurLane
from siamtrack_gui.previews.choices import Chosen, CropChoice, StyleChoice
from siamtrack_gui.previews.monitor import BACKGROUNDS, Monitor
from siamtrack_gui.previews.summary import lacking_masks, summary_of
from siamtrack_gui.previews.worker import PreviewWorker, Wish
from siamtrack_gui.timeline import Timeline
from siamtrack_gui.viewport import Viewport
from siamtrack_gui.widgets import label

BLUR, FIRST = "blur", "follow"


class Preview(QWidget):
    """A blur shows on the picture itself, and any other effect in `monitor`, beside it.

    It works only while it is switched on.
    """

    sought = pyqtSignal(int)

    def __init__(
        self, document: Document, canvas: Canvas, timeline: Timeline, switch: QAction, blur: QAction
    ) -> None:
        """`switch` turns it on and off. So does `blur`, which also chooses that effect."""
        super().__init__()
        self._document, self._canvas, self._switch, self._blur = document, canvas, switch, blur
        self._plan: Plan | None = None
        self._advice: Advice | None = None
        self._sharp: int | None = None  # the advised frame, while the user is there to draw
        self._crop: Crop | None = None
        self._refusal = ""  # of the crop that was typed
        self.worker, self.monitor, self.lane = PreviewWorker(self), Monitor(), BlurLane(timeline)
        self.effect, self.background = QComboBox(), QComboBox()
        for kind, effect in EFFECTS.items():
            self.effect.addItem(effect.title, kind)
        self.effect.setCurrentIndex(self.effect.findData(FIRST))
        for name in BACKGROUNDS:
            self.background.addItem(f"Over {name}", name)
        self.looks, self.crop = StyleChoice(), CropChoice()
        self.summary, self.go, self.masks = (
            label("", "faint"),
            QPushButton(),
            QPushButton("Use masks"),
        )
        self._lay_out()
        canvas.picture_of = self._picture
        canvas.painters.append(self._on_canvas_painted)
        for signal in (document.edited, document.tracked, self.looks.changed, switch.toggled):
            signal.connect(self._ask)
        document.moved.connect(self._on_moved)
        blur.triggered.connect(self._switch_blur)
        self.worker.changed.connect(self._show)
        self.effect.currentIndexChanged.connect(self._ask)
        self.background.currentIndexChanged.connect(
            lambda: self.monitor.set_background(self.background.currentData())
        )
        self.crop.activated.connect(self._take_crop)
        if edit := self.crop.lineEdit():
            edit.editingFinished.connect(self._take_crop)
        self.lane.sought.connect(self.sought)
        self.go.clicked.connect(self._go_to_advice)
        self.masks.clicked.connect(self._use_masks)
        self.hide()
        self.monitor.hide()

    @property
    def chosen(self) -> Chosen:
        kind = self.effect.currentData() if self._on else None
        return Chosen(self.looks.chosen, kind, self.crop.currentText())

    @property
    def _on(self) -> bool:
        return self._switch.isChecked() and bool(self._document.project) and not self._document.live

    def _lay_out(self) -> None:
        self.effect.setAccessibleName("Effect")
        self.background.setAccessibleName("Background")
        self.summary.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self.go.setToolTip("A box around the target on this frame should clear the most")
        self.masks.setToolTip("Tracks again with masks, which you can then see and correct")
        self.summary.setContentsMargins(12, 0, 12, 4)
        for control in (self.effect, self.background, self.go, self.masks):
            control.setFocusPolicy(Qt.FocusPolicy.TabFocus)  # Space must go on playing
        for box in self.looks.boxes.values():
            box.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        row = QHBoxLayout()
        row.setContentsMargins(12, 4, 12, 4)
        row.setSpacing(12)
        for widget in (self.effect, self.looks, self.crop, self.background, self.go, self.masks):
            row.addWidget(widget)
        row.addStretch()
        row.addStrut(self.go.sizeHint().height())  # so that the picture stays put as buttons come
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(0)
        layout.addWidget(self.lane)
        layout.addLayout(row)
        layout.addWidget(self.summary)

    def _switch_blur(self, on: bool) -> None:
        self.effect.setCurrentIndex(self.effect.findData(BLUR))
        self._switch.setChecked(on)

    def _take_crop(self) -> None:
        try:
            self._crop, self._refusal = self.crop.chosen, ""
        except InputError as error:
            self._refusal = str(error)
        if self.crop.hasFocus() and not self._refusal:
            self._canvas.setFocus()
        self._ask()

    def _on_moved(self) -> None:
        if self._sharp != self._document.playhead:
            self._sharp = None
        if self._on:
            self._ask()

    def _ask(self) -> None:
        document, kind, on = self._document, self.effect.currentData(), self._on
        effect, wish = EFFECTS[kind], None
        if on and document.project and (targets := [t for t in document.targets if t.keyframes]):
            options = Options(self._crop if effect.crops else None, self.looks.chosen, effect.alpha)
            wish = Wish(document.project.video, kind, targets, options)
        self.worker.ask(wish, document.frame if wish and not effect.hides else None)
        self._blur.setChecked(on and kind == BLUR)
        for widget, shown in (
            (self, on),
            (self.monitor, on and not effect.hides),
            (self.lane, effect.hides),
            (self.looks, effect.hides),
            (self.crop, effect.crops),
            (self.background, effect.alpha),
        ):
            widget.setVisible(shown)
        self._show()

    def _show(self) -> None:
        outcome, kind, document = self.worker.outcome, self.effect.currentData(), self._document
        video = document.project.video if document.project else None
        wish = outcome.wish
        current = self._on and wish and wish.kind == kind and wish.video == video
        if (plan := outcome.plan if current else None) is not self._plan:
            cover = plan.renderer.cover if plan and isinstance(plan.renderer, Blur) else None
            self._plan, self._sharp = plan, None
            self._advice = best_keyframe(cover) if cover else None
            self.lane.show_cover(cover)
            self._canvas.update()
        problem = self._refusal if self._refusal and EFFECTS[kind].crops else outcome.problem
        self.monitor.display(outcome.image if plan else None, "Not tracked yet" if plan else "")
        self.go.setVisible(self._advice is not None)
        self.go.setText(f"Go to {self._advice.frame}" if self._advice else "")
        self.masks.setVisible(bool(plan and lacking_masks(plan)))
        if problem:
            text = problem
        elif plan:
            text = summary_of(plan, outcome.unmeasured, self._sharp is not None)
        else:
            text = "" if any(t.keyframes for t in document.targets) else "Draw a box to begin."
        self.summary.setText(text)

    def _picture(self, frame: Frame) -> np.ndarray:
        """A blur is drawn here, not by the worker, to keep in step with the boxes over it."""
        plan = self._plan
        hidden = plan and EFFECTS[plan.kind].hides and frame.index != self._sharp
        image = plan.draw(frame) if plan and hidden else None
        return frame.image if image is None else image

    def _on_canvas_painted(self, overlay: Overlay) -> None:
        """Outlines a crop. Any other effect zooms and pans with the canvas."""
        renderer, frame = self._plan and self._plan.renderer, self._document.frame
        room, view = QSizeF(self._canvas.size()), overlay.view
        zoom = view.zoom / Viewport.fitting(self._document.size, room).zoom
        middle = view.to_picture(QPointF(room.width(), room.height()) / 2)
        self.monitor.look_at(*(1, QPointF()) if isinstance(renderer, Reframing) else (zoom, middle))
        if isinstance(renderer, Reframing) and frame and frame.index in renderer.clip.frames:
            corners = overlay.view.points(renderer.outline(frame.index)[[0, 1, 2, 3, 0]])
            overlay.outline(polygon_of(corners), QColor("white"), width=1.2)

    def _go_to_advice(self) -> None:
        if self._plan and (advice := self._advice):
            self._document.select(self._plan.targets[advice.track].id)
            self.sought.emit(advice.frame)
            self._sharp = advice.frame
            self._show()
            self._canvas.update()

    def _use_masks(self) -> None:
        ids = {target.id for target in lacking_masks(self._plan)} if self._plan else set()
        lacking = [target for target in self._document.targets if target.id in ids]
        self._document.change("Use Masks", lacking, Target.giving_masks)
