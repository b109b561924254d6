"""Regions with live statistics, plotted over time."""

import time
from collections import deque
from collections.abc import Callable

import numpy as np
from PySide6.QtWidgets import QComboBox, QTreeWidget, QTreeWidgetItem

from pellucid.app.window import theme
from pellucid.app.window.panels.aids.meter import Meter
from pellucid.app.window.widgets import button, plot, row
from pellucid.app.window.workbench import Workbench
from pellucid.processing import Frame, Region
from pellucid.processing.inspection import Light, measure

_CAPTIONS = list(theme.REGIONS)
_POINTS = 2000
_QUANTITIES: dict[str, Callable[[Light], float]] = {
    "S0": lambda light: sum(light.s0) / len(light.s0),
    "DoLP": lambda light: light.dolp,
    "AoLP": lambda light: light.aolp_deg,
    "Contrast": lambda light: light.contrast,
}


def _read(frame: Frame, regions: dict[str, Region]) -> dict[str, Light]:
    return {caption: measure(frame, region) for caption, region in regions.items()}


class RegionsPanel(Meter):
    title = "Regions"
    order = 40
    folded = True

    def __init__(self, bench: Workbench) -> None:
        super().__init__(bench)
        self.history: dict[str, deque[list[float]]] = {}
        """For each region: the time, then every quantity."""
        self.add = button("Add", self._add)
        self.remove = button("Remove", self._remove)
        self.quantity = QComboBox()
        self.quantity.setToolTip("What is plotted")
        self.quantity.addItems(list(_QUANTITIES))
        self.table = QTreeWidget()
        self.table.setRootIsDecorated(False)
        self.table.setHeaderLabels(["", *_QUANTITIES])
        self.table.setFixedHeight(96)
        for column in range(1 + len(_QUANTITIES)):
            self.table.setColumnWidth(column, 64 if column else 28)
        self.chart = plot(120)
        self.chart.setLabel("bottom", "seconds")
        self.chart.addLegend(offset=(1, 1), labelTextSize="8pt", colCount=4)
        for widget in (row(self.add, self.remove, self.quantity), self.table, self.chart):
            self.column.addWidget(widget)

    def tick(self) -> None:
        if self.history:
            regions = {caption: self.bench.regions[caption] for caption in self.history}
            self.take(_read, self._note, self.engine.frame, regions)

    def refresh(self) -> None:
        self.add.setEnabled(len(self.history) < len(_CAPTIONS))
        for widget in (self.table, self.chart, self.remove, self.quantity):
            widget.setVisible(bool(self.history))
        curves = self.chart.listDataItems()
        for index, points in enumerate(self.history.values()):
            if points and (item := self.table.topLevelItem(index)):
                series = np.array(points).T
                for column in range(1, len(series)):
                    item.setText(column, f"{series[column, -1]:.3g}")
                plotted = series[1 + self.quantity.currentIndex()]
                curves[index].setData(series[0] - series[0, -1], plotted)

    def _note(self, lights: dict[str, Light]) -> None:
        for caption in lights.keys() & self.history.keys():
            values = [quantity(lights[caption]) for quantity in _QUANTITIES.values()]
            self.history[caption].append([time.monotonic(), *values])

    def _add(self) -> None:
        if len(self.history) < len(_CAPTIONS):
            caption = _CAPTIONS[len(self.history)]
            self.chart.plot(name=caption, pen=theme.REGIONS[caption])
            self.table.addTopLevelItem(QTreeWidgetItem([caption]))
            self.history[caption] = deque(maxlen=_POINTS)
            self.bench.draw_region(caption)

    def _remove(self) -> None:
        if self.history:
            self.bench.remove_region(self.history.popitem()[0])
            self.table.takeTopLevelItem(len(self.history))
            self.chart.removeItem(self.chart.listDataItems()[-1])
