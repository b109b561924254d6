"""Small parts that keep the panels alike."""

import html
from collections.abc import Callable, Mapping
from pathlib import Path

import numpy as np
import pyqtgraph as pg
import qtawesome
from PySide6.QtCore import Qt
from PySide6.QtGui import QColor, QFont, QIcon, QImage, QPalette
from PySide6.QtWidgets import (
    QFileDialog,
    QHBoxLayout,
    QLabel,
    QPushButton,
    QSizePolicy,
    QToolButton,
    QVBoxLayout,
    QWidget,
)

from pellucid.app.window import theme
from pellucid.processing.arrays import Array, Picture


def icon(name: str, color: str = theme.TEXT) -> QIcon:
    found: QIcon = qtawesome.icon(name, color=color)
    return found


def as_qimage(picture: Picture) -> QImage:
    """A copy, so that it may outlive the array."""
    pixels = np.ascontiguousarray(picture)
    kind = QImage.Format.Format_RGB888 if pixels.ndim == 3 else QImage.Format.Format_Grayscale8
    return QImage(pixels.data, pixels.shape[1], len(pixels), pixels[0].nbytes, kind).copy()


def tip(text: str) -> str:
    """A tooltip that wraps, and in which markup stays text."""
    return f"<p>{html.escape(text)}</p>" if text else ""


class Text(QLabel):
    """A label that never reads its text as markup. A wrapping one never widens its panel."""

    def __init__(self, text: str = "", color: str = theme.TEXT, wrap: bool = True) -> None:
        super().__init__()
        self.setTextFormat(Qt.TextFormat.PlainText)
        self.setWordWrap(wrap)
        if wrap:
            self.setMinimumWidth(40)
        self.setText(text)
        self.set_color(color)

    def set_color(self, color: str) -> None:
        palette = self.palette()
        palette.setColor(QPalette.ColorRole.WindowText, QColor(color))
        self.setPalette(palette)

    def say(self, text: str, color: str | None = None) -> None:
        """Show the text, or take no room if there is none."""
        self.setText(text)
        self.setHidden(not text)
        if color:
            self.set_color(color)


def button(
    text: str, run: Callable[[], object], tooltip: str = "", primary: bool = False
) -> QPushButton:
    made = QPushButton(text)
    made.setToolTip(tip(tooltip))
    made.setProperty("primary", primary)
    made.setFocusPolicy(Qt.FocusPolicy.TabFocus)  # A clicked button must not swallow Space.
    made.clicked.connect(lambda: run())
    return made


def icon_button(name: str, run: Callable[[], object], tooltip: str) -> QToolButton:
    made = QToolButton()
    made.setIcon(icon(name))
    made.setToolTip(tip(tooltip))
    made.setAccessibleName(tooltip)
    made.clicked.connect(lambda: run())
    return made


def row(*widgets: QWidget, stretch: QWidget | None = None) -> QWidget:
    """Side by side. `stretch` is the one that takes the spare room."""
    holder = QWidget()
    layout = QHBoxLayout(holder)
    layout.setContentsMargins(0, 0, 0, 0)
    layout.setSpacing(6)
    for widget in widgets:
        layout.addWidget(widget, int(widget is stretch))
    return holder


def choose_save_path(
    parent: QWidget, title: str, suggestion: Path, suffixes: Mapping[str, str]
) -> Path | None:
    """`suffixes` are by description. The dialog adds one, so that it can ask to overwrite."""
    filters = {f"{kind} (*{suffix})": suffix for kind, suffix in suffixes.items()}
    dialog = QFileDialog(parent, title, str(suggestion), ";;".join(filters))
    dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
    dialog.setDefaultSuffix(next(iter(filters.values())))
    dialog.filterSelected.connect(lambda chosen: dialog.setDefaultSuffix(filters[chosen]))
    path = Path(dialog.selectedFiles()[0]) if dialog.exec() else None
    dialog.deleteLater()
    return path


def plot(height: int = 110, left_axis: bool = True) -> pg.PlotWidget:
    """A small chart that ignores the mouse."""
    made = pg.PlotWidget(enableMenu=False, background=theme.CANVAS)
    made.setFixedHeight(height)
    made.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
    made.setMouseEnabled(False, False)
    made.hideButtons()
    made.showAxis("left", left_axis)
    small = QFont(made.font())
    small.setPointSizeF(7.5)
    for side in ("left", "bottom"):
        made.getAxis(side).setStyle(tickFont=small)
    return made


class ChannelCurves:
    """One grey curve on a chart, or a red, a green and a blue one."""

    def __init__(self, chart: pg.PlotWidget) -> None:
        self.curves = [chart.plot(pen=color) for color in (*theme.RGB, theme.TEXT)]

    def show(self, x: Array, channels: Array) -> None:
        shown = self.curves[:3] if len(channels) == 3 else self.curves[3:]
        for curve in self.curves:
            curve.setVisible(curve in shown)
        for curve, y in zip(shown, channels, strict=True):
            curve.setData(x, y)


class Fold(QWidget):
    """A heading that shows or hides what is under it."""

    def __init__(self, title: str, content: QWidget, folded: bool = False) -> None:
        super().__init__()
        self.heading = QToolButton()
        self.heading.setText(title.replace("&", "&&"))
        self.heading.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
        self.heading.setStyleSheet(f"padding: 0; font-weight: bold; color: {theme.MUTED};")
        self.heading.clicked.connect(lambda: self.set_folded(not self.folded))
        self._content = content
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(4)
        layout.addWidget(self.heading)
        layout.addWidget(content)
        self.set_folded(folded)

    def set_folded(self, folded: bool) -> None:
        self.folded = folded
        self._content.setHidden(folded)
        self.heading.setIcon(icon(f"mdi6.chevron-{'right' if folded else 'down'}", theme.MUTED))
