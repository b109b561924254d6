"""A sharpness figure that can be read from the lens, and a loupe."""

from PySide6.QtCore import Qt
from PySide6.QtGui import QPixmap
from PySide6.QtWidgets import QLabel, QProgressBar, QVBoxLayout, QWidget

from pellucid.app.window import theme
from pellucid.app.window.panels.aids.meter import Meter
from pellucid.app.window.widgets import Text, as_qimage, button, row
from pellucid.app.window.workbench import Workbench
from pellucid.processing import Frame, Region
from pellucid.processing.inspection import sharpness

_CAPTION = "Focus"
_LOUPE = 124


def _read(frame: Frame, region: Region | None) -> float:
    return sharpness(frame.crop(region) if region else frame)


class FocusPanel(Meter):
    title = "Focus"
    order = 10

    def __init__(self, bench: Workbench) -> None:
        super().__init__(bench)
        self.peak = 0.0
        self.figure = Text("–", wrap=False)
        self.figure.setStyleSheet("font-size: 34pt; font-weight: bold;")
        self.figure.setToolTip("Sharpness: one polarizer channel's RMS gradient, in % of its mean")
        self.bar = QProgressBar(format="")
        self.loupe = QLabel(alignment=Qt.AlignmentFlag.AlignCenter)
        self.loupe.setFixedSize(_LOUPE, _LOUPE)
        self.loupe.setStyleSheet(f"background: {theme.CANVAS};")
        self.loupe.setToolTip("1:1, where the mouse last was on the picture")
        left = QWidget()
        column = QVBoxLayout(left)
        column.setContentsMargins(0, 0, 0, 0)
        column.addWidget(self.figure)
        column.addWidget(self.bar)
        column.addWidget(row(self.region_button(_CAPTION), button("Reset peak", self._reset)))
        self.column.addWidget(row(left, self.loupe, stretch=left))
        bench.source_changed.connect(self._reset)
        bench.region_changed.connect(self._reset)

    def refresh(self) -> None:
        self.take(_read, self._show, self.engine.frame, self.bench.regions.get(_CAPTION))
        result = self.engine.results.get(self.bench.active_method)
        if not result or (picture := result.picture) is None:
            return
        ratio, (height, width) = self.devicePixelRatioF(), picture.shape[:2]
        side, (x, y) = round(_LOUPE * ratio), self.bench.pointer or (width // 2, height // 2)
        left, top = (
            max(0, min(at - side // 2, end - side)) for at, end in ((x, width), (y, height))
        )
        pixmap = QPixmap.fromImage(as_qimage(picture[top : top + side, left : left + side]))
        pixmap.setDevicePixelRatio(ratio)
        self.loupe.setPixmap(pixmap)

    def _show(self, value: float) -> None:
        self.peak = max(self.peak, value)
        self.figure.setText(f"{value:.2f}" if value < 10 else f"{value:.1f}")
        self.bar.setValue(round(100 * value / (self.peak or 1)))
        self.bar.setFormat(f"peak {self.peak:.2f}")

    def _reset(self) -> None:
        self.peak = 0.0
