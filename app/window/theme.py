"""Colours, and the dark look."""

import pyqtgraph as pg
from PySide6.QtGui import QColor, QPalette
from PySide6.QtWidgets import QApplication

CANVAS = "#101317"
SURFACE = "#1b2027"
RAISED = "#29313b"
BORDER = "#3a4552"
TEXT = "#dde3ea"
MUTED = "#93a0ae"
ACCENT = "#3fb6d3"
GOOD = "#5cc98a"
WARNING = "#f0b84d"
DANGER = "#f26d6d"
RGB = ("#f26d6d", "#5cc98a", "#5c9df2")
SERIES = (ACCENT, WARNING, GOOD, "#d98ae6", DANGER, TEXT)
MARK = "#ff5a4d"
"""For what is drawn on a picture: it shows on milk and on black alike."""
REGIONS = dict(zip("ABCD", SERIES, strict=False))
"""The colours of the measured regions, on the picture and in their plot."""

_STYLE = f"""
QToolTip {{ color: {TEXT}; background: {RAISED}; border: 1px solid {BORDER}; padding: 4px; }}
QToolBar {{ border: 0; spacing: 2px; padding: 2px; }}
QToolBar::separator {{ background: {BORDER}; width: 1px; margin: 5px 6px; }}
QToolButton {{ border: 1px solid transparent; border-radius: 4px; padding: 3px 5px; }}
QToolButton:hover {{ background: {RAISED}; }}
QToolButton:checked {{ background: #1f4653; border-color: #2c7084; }}
QPushButton {{ background: {RAISED}; border: 1px solid {BORDER}; border-radius: 4px;
    padding: 4px 10px; }}
QPushButton:hover {{ border-color: {ACCENT}; }}
QPushButton:checked, QPushButton[primary="true"] {{ background: #1f5666; border-color: #2c8098; }}
QPushButton:disabled {{ background: {SURFACE}; color: #5d6875; border-color: {RAISED}; }}
QLineEdit {{ background: {CANVAS}; border: 1px solid {BORDER}; border-radius: 3px; padding: 2px; }}
QLineEdit:focus {{ border-color: {ACCENT}; }}
QProgressBar {{ background: {CANVAS}; border: 0; border-radius: 3px; text-align: center; }}
QProgressBar::chunk {{ background: #2c8098; border-radius: 3px; }}
QSlider {{ min-height: 16px; }}
QSlider::groove:horizontal {{ background: {BORDER}; height: 4px; border-radius: 2px; }}
QSlider::sub-page:horizontal {{ background: #2c8098; border-radius: 2px; }}
QSlider::handle:horizontal {{ background: {TEXT}; width: 14px; margin: -5px 0;
    border-radius: 7px; }}
QSlider::handle:horizontal:focus {{ background: {ACCENT}; }}
QStatusBar::item {{ border: 0; }}
QScrollArea {{ border: 0; }}
"""


def apply_theme(application: QApplication) -> None:
    if application.styleSheet() == _STYLE:
        return
    role = QPalette.ColorRole
    palette = QPalette(QColor(RAISED), QColor(SURFACE))
    for roles, color in [
        ((role.WindowText, role.Text, role.ButtonText, role.HighlightedText), TEXT),
        ((role.Base,), CANVAS),
        ((role.AlternateBase,), SURFACE),
        ((role.PlaceholderText,), MUTED),
        ((role.Highlight, role.Accent), "#2c8098"),
        ((role.Link,), ACCENT),
    ]:
        for each in roles:
            palette.setColor(each, QColor(color))
    for each in (role.WindowText, role.Text, role.ButtonText):
        palette.setColor(QPalette.ColorGroup.Disabled, each, QColor("#5d6875"))
    application.setStyle("Fusion")
    application.setPalette(palette)
    application.setStyleSheet(_STYLE)
    pg.setConfigOptions(imageAxisOrder="row-major", background=CANVAS, foreground=MUTED)
