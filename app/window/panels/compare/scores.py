"""Each pane's scores, live."""

import time
from collections.abc import Mapping
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFileDialog, QGridLayout, QWidget

from pellucid.app.compare.live import FittedLabel, label_name, label_of, pane_scores
from pellucid.app.compare.results import title_of
from pellucid.app.live.result import Result
from pellucid.app.window import theme
from pellucid.app.window.panels.aids.meter import Meter
from pellucid.app.window.panes import MAX_PANES
from pellucid.app.window.widgets import Text, button, row, tip
from pellucid.app.window.workbench import Workbench
from pellucid.drivers import Source
from pellucid.processing import Frame, PellucidError, Region
from pellucid.processing.metrics import METRICS, Scores

_CAPTION = "Scores"
_ELIDE = Qt.TextElideMode.ElideRight
_REST = 2  # Times as long as a reading took, so that a live picture keeps its pace.
_NO_LABEL = "No label, so no PSNR, SSIM or ZNCC."


class ScoresPanel(Meter):
    title = "Scores"
    section = "Compare"
    order = 10

    def __init__(self, bench: Workbench) -> None:
        super().__init__(bench)
        self.label_file: Path | None = None
        self.scores: dict[str, Scores] = {}
        self._fitted = FittedLabel()
        self._next_s = 0.0
        table = QWidget()
        self._grid = QGridLayout(table)
        self._grid.setContentsMargins(0, 0, 0, 0)
        self._grid.setSpacing(3)
        for line, metric in enumerate(METRICS, 1):
            name = Text(metric.title, theme.MUTED, wrap=False)
            better = "higher" if metric.higher_is_better else "lower"
            name.setToolTip(tip(f"{metric.help}; {better} is better"))
            self._grid.addWidget(name, line, 0)
        self.cells = [
            [self._cell(line, pane) for line in range(len(METRICS) + 1)]
            for pane in range(MAX_PANES)
        ]
        self.status = Text(_NO_LABEL, theme.MUTED)
        self.choose = button("Label…", self._choose, "A picture of this scene in clear water")
        for widget in (table, self.status, row(self.region_button(_CAPTION), self.choose)):
            self.column.addWidget(widget)
        bench.source_changed.connect(lambda: self.set_label(None))

    def set_label(self, path: Path | None) -> None:
        self.label_file, self._next_s = path, 0.0
        self.choose.setText("Drop the label" if path else "Label…")

    def forget(self) -> None:
        super().forget()
        self._fitted = FittedLabel()

    def refresh(self) -> None:
        engine, bench = self.engine, self.bench
        results = {name: engine.results[name] for name in bench.methods if name in engine.results}
        if results and (time.monotonic() > self._next_s or not engine.moving):
            given, region = self.label_file or bench.label, bench.regions.get(_CAPTION)
            self.take(self._read, self._show, engine.source, results, given, region)

    def _read(
        self,
        source: Source,
        results: Mapping[str, Result],
        given: Path | Frame | None,
        region: Region | None,
    ) -> tuple[dict[str, Scores], str]:
        started, frame = time.monotonic(), next(iter(results.values())).frame
        try:
            clear = label_of(frame, source, given)
            label = self._fitted.over(frame, clear, self.bench.attempt[1]) if clear else None
            status = f"Label: {label_name(clear)}" if clear else _NO_LABEL
        except PellucidError as error:
            label, status = None, str(error)
        scores = pane_scores(results, label, region)
        self._next_s = time.monotonic() + _REST * (time.monotonic() - started)
        return scores, status

    def _show(self, reading: tuple[dict[str, Scores], str]) -> None:
        self.scores, status = reading
        self.status.setText(status)
        room = (self.width() - self._grid.cellRect(1, 0).width()) // max(1, len(self.scores)) - 4
        for pane, cells in enumerate(self.cells):
            self._grid.setColumnStretch(pane + 1, int(pane < len(self.scores)))
            for cell in cells:
                cell.setVisible(pane < len(self.scores))
        for (method, scores), (head, *cells) in zip(self.scores.items(), self.cells, strict=False):
            head.setText(head.fontMetrics().elidedText(title_of(method), _ELIDE, room))
            head.setToolTip(tip(title_of(method)))
            for metric, cell in zip(METRICS, cells, strict=True):
                cell.setText(metric.text(scores.get(metric.key)))

    def _cell(self, line: int, pane: int) -> Text:
        cell = Text(color=theme.TEXT if line else theme.ACCENT)
        cell.setAlignment(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignBottom)
        self._grid.addWidget(cell, line, pane + 1)
        return cell

    def _choose(self) -> None:
        chosen = "" if self.label_file else QFileDialog.getOpenFileName(self, "Label")[0]
        self.set_label(Path(chosen) if chosen else None)
