"""The colour bar over a pane."""

from PySide6.QtCore import QRect, Qt
from PySide6.QtGui import QColor, QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget

from pellucid.app.window import theme
from pellucid.app.window.widgets import as_qimage
from pellucid.processing.display import Legend


class LegendBar(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.setFixedSize(180, 20)
        self.legend: Legend | None = None
        self._key: object = None

    def show_legend(self, legend: Legend | None) -> None:
        key = legend and (legend.low, legend.high, legend.unit, legend.colors.tobytes())
        if key != self._key:
            self.legend, self._key = legend, key
            self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        if not (legend := self.legend):
            return
        ramp = as_qimage(legend.colors[None])
        low, high = f"{legend.low:.3g} ", f" {legend.high:.3g}{legend.unit} "
        left, right = (self.fontMetrics().horizontalAdvance(text) for text in (low, high))
        with QPainter(self) as painter:
            painter.setPen(QColor(theme.MUTED))
            middle = Qt.AlignmentFlag.AlignVCenter
            painter.drawText(self.rect(), middle | Qt.AlignmentFlag.AlignLeft, low)
            painter.drawText(self.rect(), middle | Qt.AlignmentFlag.AlignRight, high)
            painter.drawImage(QRect(left, 6, self.width() - left - right, 8), ramp)
