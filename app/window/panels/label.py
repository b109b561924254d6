"""The active method's scores against the scene's label, and fitting its sliders to that."""

import logging
import time
from functools import partial

import numpy as np

from pellucid.app.compare.live import FittedLabel, label_of, shown_light
from pellucid.app.live.result import Result
from pellucid.app.window import theme
from pellucid.app.window.panel import Panel
from pellucid.app.window.widgets import Text, button, row, tip
from pellucid.app.window.workbench import Workbench
from pellucid.drivers import Replay
from pellucid.processing import Frame, PellucidError
from pellucid.processing.metrics import Label
from pellucid.processing.procedure.fitting import Fit, fit_to_label, fittable
from pellucid.processing.registry import method_type

log = logging.getLogger(__name__)

_REST = 3  # Times as long as a reading took, so that a live picture keeps its pace.


class LabelPanel(Panel):
    title = "Against the label"
    section = "Tune"
    order = 8

    def __init__(self, bench: Workbench) -> None:
        super().__init__(bench)
        self.scores = Text(wrap=False)
        self.scores.setToolTip(tip("Of the picture as shown, after one least-squares gain"))
        self.fit = button("Fit", self._fit, "Move the sliders to where the PSNR is highest")
        self.outcome = Text(color=theme.MUTED)
        self.outcome.hide()
        self.column.addWidget(row(self.scores, self.fit, stretch=self.scores))
        self.column.addWidget(self.outcome)
        self._fitted = FittedLabel()
        self._has_file: tuple[object, bool] = None, False
        self._scored: object = None
        self._next_s = 0.0
        self._is_fitting = False

    def applies(self) -> bool:
        source, frame = self.engine.source, self.engine.frame
        if frame and source is not self._has_file[0]:
            self._has_file = source, False
            self.outcome.say("")
            if isinstance(source, Replay):  # Looking through a large folder takes a while.
                self.bench.tasks.run(
                    lambda: label_of(frame, source, None), partial(self._note_file, source)
                )
        return bool(self.bench.label) or self._has_file == (source, True)

    def _note_file(self, source: object, found: object) -> None:
        if source is self._has_file[0]:
            self._has_file = source, bool(found)

    def forget(self) -> None:
        self._fitted, self._scored, self._has_file = FittedLabel(), None, (None, False)

    def refresh(self) -> None:
        method, given = self.bench.active_method, self.bench.label
        self.fit.setText("Fitting…" if self._is_fitting else "Fit")
        self.fit.setEnabled(bool(fittable(method)) and not self._is_fitting)
        result = self.engine.results.get(method)
        if not result or method_type(method).kind == "view":
            self.scores.setText("")
        elif (result, given) != self._scored and time.monotonic() > self._next_s:
            self._scored, self._next_s, started_s = (result, given), np.inf, time.monotonic()

            def show(text: str) -> None:
                self.scores.setText(text)
                self._next_s = time.monotonic() + _REST * (time.monotonic() - started_s)

            self.bench.tasks.run(lambda: self._score(result), show, lambda _: show("No score"))

    def _label(self, frame: Frame) -> Label:
        source = self.engine.source
        if not source or not (clear := label_of(frame, source, self.bench.label)):
            raise PellucidError("this frame has no label")
        return self._fitted.over(frame, clear, self.bench.attempt[1])

    def _score(self, result: Result) -> str:
        if result.picture is None:
            return ""
        scores = self._label(result.frame).scores(shown_light(result))
        return (
            f"PSNR {scores['psnr_matched']:.2f} dB    SSIM {scores['ssim']:.3f}" if scores else ""
        )

    def _fit(self) -> None:
        method, frame = self.bench.active_method, self.engine.frame
        if not frame:
            return
        parameters, self._is_fitting = self.engine.tuning[method], True

        def done(fit: Fit) -> None:
            self._is_fitting = False
            self.bench.tune(method, fit.changes)
            self.engine.reset_levels()
            self.outcome.say(
                f"The full result gains {fit.after_db - fit.before_db:.2f} dB. Ctrl+Z undoes it."
                if fit.changes
                else "No setting was found that beats the present one."
            )

        self.bench.tasks.run(
            lambda: fit_to_label(method, parameters, frame, self._label(frame).linear),
            done,
            self._failed,
        )

    def _failed(self, message: str) -> None:
        self._is_fitting = False
        log.error("No fit: %s", message)
