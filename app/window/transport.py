"""Play, pause, step, scrub, loop and rate, under the panes."""

from collections.abc import Callable

from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtWidgets import QComboBox, QHBoxLayout, QSlider, QWidget

from pellucid.app.live.engine import Engine
from pellucid.app.live.feeds import Playback
from pellucid.app.window.widgets import Text, icon, icon_button

_RATES = (0.1, 0.25, 0.5, 1.0, 2.0, 4.0, 10.0, 100.0)


class Transport(QWidget):
    def __init__(self, engine: Engine) -> None:
        super().__init__()
        self._engine = engine
        self._icons = icon("mdi6.play"), icon("mdi6.pause")
        self._playing = False
        self.play = icon_button("mdi6.play", self.toggle, "Play or pause (P)")
        self.slider = QSlider(Qt.Orientation.Horizontal)
        self.slider.valueChanged.connect(lambda index: self._steer(lambda p: p.seek(index)))
        self.position = Text(wrap=False)
        self.loop = icon_button("mdi6.repeat", self._toggle_loop, "Loop")
        self.loop.setCheckable(True)
        self.rate = QComboBox()
        self.rate.setToolTip("Playback rate")
        self.rate.addItems([f"{rate:g}×" for rate in _RATES])
        self.rate.activated.connect(lambda i: self._steer(lambda p: p.set_rate(_RATES[i])))
        layout = QHBoxLayout(self)
        layout.setContentsMargins(4, 2, 0, 0)
        for widget in (
            icon_button("mdi6.step-backward", lambda: self.step(-1), "Previous frame (,)"),
            self.play,
            icon_button("mdi6.step-forward", lambda: self.step(1), "Next frame (.)"),
            self.slider,
            self.position,
            self.loop,
            self.rate,
        ):
            layout.addWidget(widget, int(widget is self.slider))
        self.hide()

    def toggle(self) -> None:
        self._steer(lambda playback: playback.play(not playback.playing))

    def step(self, frames: int) -> None:
        self._steer(lambda playback: playback.step(frames))

    def refresh(self) -> None:
        playback = self._engine.playback
        self.setVisible(playback is not None and playback.length > 1)
        if not playback:
            return
        if playback.playing != self._playing:
            self._playing = playback.playing
            self.play.setIcon(self._icons[playback.playing])
        if not self.slider.isSliderDown():
            with QSignalBlocker(self.slider):
                self.slider.setMaximum(playback.length - 1)
                self.slider.setValue(playback.position)
        # Figure spaces keep the slider from jumping as the number grows.
        number = str(playback.position + 1).rjust(len(str(playback.length)), "\N{FIGURE SPACE}")
        self.position.setText(f"{number} / {playback.length}")
        self.loop.setChecked(playback.looping)
        if not self.rate.view().isVisible():
            self.rate.setCurrentText(f"{playback.rate:g}×")

    def _toggle_loop(self) -> None:
        if playback := self._engine.playback:
            playback.looping = not playback.looping

    def _steer(self, command: Callable[[Playback], None]) -> None:
        if playback := self._engine.playback:
            command(playback)
            self._engine.freeze(False)
