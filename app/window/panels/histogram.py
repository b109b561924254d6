"""The histogram of the active pane's picture."""

import weakref
from collections.abc import Callable

import numpy as np

from pellucid.app.window.panel import Panel
from pellucid.app.window.widgets import ChannelCurves, plot
from pellucid.app.window.workbench import Workbench
from pellucid.processing.pieces import sparse

_BINS = 64


class HistogramPanel(Panel):
    title = "Histogram"
    section = "Tune"
    order = 80

    def __init__(self, bench: Workbench) -> None:
        super().__init__(bench)
        self.chart = plot(96, left_axis=False)
        self.chart.setToolTip("The active pane's picture, as displayed, from 0 to 255")
        self.chart.setRange(xRange=(0, 255), yRange=(0, 1), padding=0.02)
        self.curves = ChannelCurves(self.chart)
        self.column.addWidget(self.chart)
        self._shown: Callable[[], object] = lambda: None

    def refresh(self) -> None:
        result = self.engine.results.get(self.bench.active_method)
        if not result or result.picture is None or result.picture is self._shown():
            return
        self._shown = weakref.ref(result.picture)
        sample = np.atleast_3d(sparse(result.picture)) // (256 // _BINS)
        counts = [np.bincount(plane.ravel(), minlength=_BINS) for plane in sample.T]
        # Black water and highlights pile up at the ends, and would flatten the rest.
        peak = np.array(counts)[:, 1:-1].max(initial=1)
        self.curves.show(np.linspace(0, 255, _BINS), np.minimum(np.array(counts) / peak, 1))
