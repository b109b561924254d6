"""One result: its method's chooser, its picture, and what must be said about it."""

import time

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QComboBox, QFrame, QGridLayout, QProgressBar, QVBoxLayout

from pellucid.app.live.renderer import is_heavy
from pellucid.app.live.result import Result
from pellucid.app.window import theme
from pellucid.app.window.canvas import Canvas
from pellucid.app.window.legend import LegendBar
from pellucid.app.window.widgets import Text, row
from pellucid.app.window.workbench import Workbench
from pellucid.drivers.source import Health
from pellucid.processing.registry import UNPROCESSED_VIEW, method_names, method_type


def _tag(background: str, color: str = theme.CANVAS, wrap: bool = True) -> Text:
    """Text that lies on the picture."""
    tag = Text(wrap=wrap)
    tag.setStyleSheet(f"background: {background}; color: {color}; padding: 3px 7px;")
    tag.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)
    tag.hide()
    return tag


class Pane(QFrame):
    chosen = Signal(str)

    def __init__(self, bench: Workbench) -> None:
        super().__init__()
        self._bench = bench
        self.method = ""
        self.result: Result | None = None
        self.chooser = QComboBox(maxVisibleItems=30)
        self.chooser.setToolTip("What this pane shows")
        self.chooser.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        kind = None
        for name in method_names():
            if kind and kind != method_type(name).kind:
                self.chooser.insertSeparator(self.chooser.count())
            kind = method_type(name).kind
            self.chooser.addItem(method_type(name).title, name)
        self.chooser.activated.connect(lambda: self.chosen.emit(self.chooser.currentData()))
        self.age = Text(color=theme.MUTED)
        self.legend = LegendBar()
        self.canvas = Canvas(bench)
        self.simulated = _tag(theme.WARNING, wrap=False)
        self.state = _tag(theme.ACCENT, wrap=False)
        self.alarm = _tag(theme.DANGER)
        self.alarm.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.note = _tag(theme.SURFACE, theme.TEXT)
        self.spinner = QProgressBar(maximum=0, textVisible=False)
        self.spinner.setFixedHeight(4)

        tags = QGridLayout(self.canvas)
        tags.setContentsMargins(4, 4, 4, 4)
        tags.addWidget(self.simulated, 0, 0, Qt.AlignmentFlag.AlignLeft)
        tags.addWidget(self.state, 0, 1, Qt.AlignmentFlag.AlignRight)
        tags.addWidget(self.alarm, 1, 0, 1, 2, Qt.AlignmentFlag.AlignVCenter)
        tags.addWidget(self.note, 2, 0, 1, 2)
        tags.addWidget(self.spinner, 3, 0, 1, 2)
        tags.setRowStretch(1, 1)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(3, 3, 3, 3)
        layout.setSpacing(3)
        layout.addWidget(row(self.chooser, self.age, self.legend, stretch=self.age))
        layout.addWidget(self.canvas, 1)
        self._active: bool | None = None

    def set_method(self, method: str, active: bool) -> None:
        if method != self.method:
            self.method = method
            self.chooser.setCurrentIndex(self.chooser.findData(method))
        if active != self._active:
            self._active = active
            color = "#2c8098" if active else theme.RAISED
            self.setStyleSheet(f"Pane {{ border: 1px solid {color}; border-radius: 4px; }}")

    def paint(self, results: dict[str, Result]) -> None:
        self.result = results.get(self.method)
        wiped = self._bench.wipe and method_type(self.method).kind != "view"
        self.canvas.show_result(self.result, results.get(UNPROCESSED_VIEW) if wiped else None)

    def describe(self, health: Health) -> None:
        result, engine = self.result, self._bench.engine
        frame, network = engine.frame, engine.networks.get(self.method)
        has_picture = result is not None and result.picture is not None
        age_s = time.monotonic() - result.request.shot.arrived_s if result else 0.0
        self.legend.show_legend(result.legend if result else None)
        lags = network or is_heavy(self.method)
        self.age.setText(f"{age_s:.1f} s old" if lags and has_picture and engine.moving else "")
        self.simulated.say("SIMULATED" if frame and frame.simulated else "")

        state = "WAITING FOR A TRIGGER" if health.state == "waiting" else ""
        if network and (network.paused or network.cancelled):
            state = "STOPPED" if network.cancelled else "PAUSED"
        self.state.say("FROZEN" if engine.frozen else state)

        alarm = result.error if result else ""
        if health.state == "stale":
            alarm = f"STALE PICTURE\n{health.message}" if has_picture else health.message
        self.alarm.say(alarm)

        note = " ".join(result.notes) if result else ""
        preparing = frame is not None and not has_picture and not alarm and not state
        if self._bench.opening:
            note = f"Opening {self._bench.opening}…"
        elif preparing:
            note = "Starting the network…" if network else "Preparing… On first use, this compiles."
        elif engine.source is None:
            note = "Drop a file or a folder here, or choose a source."
        elif frame is None and not alarm:
            note = "Waiting for the first frame…"
        self.note.say(note)
        waiting = engine.source is not None and frame is None and not alarm and not state
        self.spinner.setVisible(bool(self._bench.opening) or preparing or waiting)
