"""The Tools menu: boxes and masks."""

from siamtrack_gui.canvas import Canvas
from siamtrack_gui.commands import Commands
from siamtrack_gui.document import Document
from siamtrack_gui.precise_model import PreciseModel
from siamtrack_gui.tools.brush import BrushSize, BrushTool
from siamtrack_gui.tools.click import ClickTool


class ToolsMenu:
    def __init__(
        self, document: Document, canvas: Canvas, commands: Commands, model: PreciseModel
    ) -> None:
        self._canvas, self._model = canvas, model
        self.size, self.click = BrushSize(), ClickTool(document)
        self.click.failed.connect(commands.failed)
        brush, eraser = (BrushTool(document, self.size, erases) for erases in (False, True))
        menu, add = commands.menu("T&ools"), commands.add_tool
        add("box", "&Box", canvas.box_tool, "R", "open", icon="box", tip="Draw and move boxes")
        tip = "Click on an object for its mask"
        add("select", "&Select", self.click, "S", start=self._select, icon="select", tip=tip)
        add("brush", "B&rush", brush, "W", icon="brush", tip="Paint a mask")
        add("eraser", "&Eraser", eraser, "E", icon="eraser", tip="Erase from a mask")
        menu.addSeparator()
        commands.add("model", "Get the Precise &Model…", model.offer)

    def _select(self) -> None:
        if self._model.ready():
            self._canvas.use(self.click)
            self.click.prepare()
