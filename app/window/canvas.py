"""A zoomable picture, with the marks that lie on it."""

import math

import numpy as np
import pyqtgraph as pg
from pyqtgraph.GraphicsScene.mouseEvents import MouseClickEvent
from PySide6.QtCore import QPointF, QRectF, Qt, Signal
from PySide6.QtWidgets import QGraphicsItem, QGraphicsRectItem

from pellucid.app.live.result import Result
from pellucid.app.window import theme
from pellucid.app.window.workbench import Workbench
from pellucid.processing import Region
from pellucid.processing.arrays import Array


class Canvas(pg.GraphicsView):
    """Its coordinates are the frame's pixels."""

    clicked = Signal()
    moved = Signal()
    """The operator zoomed or panned."""
    double_clicked = Signal()
    resized_picture = Signal()

    def __init__(self, bench: Workbench) -> None:
        super().__init__(background=theme.CANVAS)
        self.setAcceptDrops(False)  # Drops are the window's.
        self.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
        self._bench = bench
        self.box = pg.ViewBox(lockAspect=True, invertY=True, enableMenu=False, defaultPadding=0)
        self.box.disableAutoRange()
        self.setCentralItem(self.box)
        self.bounds = QRectF()
        self.image = pg.ImageItem()
        self._curtain = QGraphicsRectItem()
        self._curtain.setFlag(QGraphicsItem.GraphicsItemFlag.ItemClipsChildrenToShape)
        self._curtain.setPen(Qt.PenStyle.NoPen)
        self.before = pg.ImageItem()
        self.before.setParentItem(self._curtain)
        self.divider = pg.InfiniteLine(
            movable=True,
            pen=pg.mkPen(theme.ACCENT, width=2),
            hoverPen=pg.mkPen(theme.ACCENT, width=4),
        )
        self.divider.addMarker("o", 0.5, 16)
        self.divider.sigPositionChanged.connect(self._place_curtain)
        for item in (self.image, self._curtain, self.divider):
            self.box.addItem(item, ignoreBounds=True)
        self._painted: dict[pg.ImageItem, tuple[Array, QRectF]] = {}
        self._overlays: dict[str, pg.ImageItem] = {}
        self.rois: dict[str, pg.ROI] = {}
        self._line: pg.LineSegmentROI | None = None
        self.box.sigRangeChangedManually.connect(self._on_moved)
        self.scene().sigMouseMoved.connect(self._on_hover)
        self.scene().sigMouseClicked.connect(self._on_click)
        self.show_result(None, None)

    @property
    def halvings(self) -> int:
        """How often the picture can be halved and still fill the screen's pixels."""
        shrink = self.box.viewRect().width() / max(1, self.width() * self.devicePixelRatioF())
        return min(5, int(math.log2(max(1.0, shrink) * 1.2)))

    def show_result(self, result: Result | None, before: Result | None) -> None:
        """Paint a result, with `before` to the left of the wipe."""
        if result and result.picture is not None:
            height, width = result.picture.shape[:2]
            if self.bounds != (bounds := QRectF(0, 0, width, height)):
                self.bounds = bounds
                self.divider.setBounds((0, width))
                self.divider.setValue(width / 2)
                self._place_curtain()
                self.resized_picture.emit()
        for item, each in ((self.image, result), (self.before, before)):
            shown = each is not None and each.picture is not None
            self._paint(item, each.reduced(self.halvings) if each and shown else None)
        self.divider.setVisible(self.before.isVisible())
        self._show_overlays()
        self._show_regions()
        self._show_line()

    def _paint(self, item: pg.ImageItem, picture: Array | None) -> None:
        item.setVisible(picture is not None)
        last = self._painted.get(item)
        if picture is None:
            if self._painted.pop(item, None):
                item.clear()
                item.qimage = None  # `clear` keeps it.
        elif not last or last[0] is not picture or last[1] != self.bounds:
            self._painted[item] = picture, self.bounds
            item.setImage(picture, autoLevels=False, levels=None)
            item.setRect(self.bounds)

    def _place_curtain(self) -> None:
        self._curtain.setRect(0, 0, self.divider.value(), self.bounds.height())

    def _show_overlays(self) -> None:
        wanted = self._bench.overlays
        for key in self._overlays.keys() - wanted.keys():
            self._paint(self._overlays[key], None)
            self.box.removeItem(self._overlays.pop(key))
        for key, picture in wanted.items():
            if key not in self._overlays:
                self._overlays[key] = pg.ImageItem()
                self.box.addItem(self._overlays[key], ignoreBounds=True)
            self._paint(self._overlays[key], picture)

    def _show_regions(self) -> None:
        wanted = self._bench.regions
        for caption in self.rois.keys() - wanted.keys():
            self.box.removeItem(self.rois.pop(caption))
        for caption, region in wanted.items():
            roi = self.rois.get(caption) or self._add_roi(caption)
            if _region_of(roi) != region:
                roi.setPos(region[:2], update=False)
                roi.setSize(region[2:], update=False)
                roi.blockSignals(True)
                roi.stateChanged(finish=False)
                roi.blockSignals(False)
            roi.maxBounds = None if self.bounds.isEmpty() else self.bounds

    def _add_roi(self, caption: str) -> pg.ROI:
        color = theme.REGIONS.get(caption, theme.MARK)
        roi = pg.RectROI((0, 0), (1, 1), pen=pg.mkPen(color, width=2), rotatable=False)
        roi.addScaleHandle((0, 0), (1, 1))
        pg.TextItem(caption, color, anchor=(0, 1), fill=theme.CANVAS).setParentItem(roi)
        roi.sigRegionChanged.connect(lambda: self._bench.draw_region(caption, _region_of(roi)))
        self.box.addItem(roi, ignoreBounds=True)
        self.rois[caption] = roi
        return roi

    def _show_line(self) -> None:
        wanted = self._bench.line
        if self._line and (wanted is None or not np.allclose(wanted, self._line_ends())):
            self.box.removeItem(self._line)
            self._line = None
        if wanted and not self._line:
            pen = pg.mkPen(theme.MARK, width=2)
            self._line = pg.LineSegmentROI([wanted[:2], wanted[2:]], pen=pen)
            self._line.sigRegionChanged.connect(self._on_line_moved)
            self.box.addItem(self._line, ignoreBounds=True)

    def _line_ends(self) -> tuple[float, float, float, float]:
        assert self._line
        start, end = (self._line.mapToParent(point) for point in self._line.listPoints())
        return start.x(), start.y(), end.x(), end.y()

    def _on_line_moved(self) -> None:
        self._bench.line = self._line_ends()

    def _on_moved(self) -> None:
        self.moved.emit()

    def _on_hover(self, position: QPointF) -> None:
        point = self.box.mapSceneToView(position)
        self._bench.pointer = math.floor(point.x()), math.floor(point.y())

    def _on_click(self, event: MouseClickEvent) -> None:
        (self.double_clicked if event.double() else self.clicked).emit()


def _region_of(roi: pg.ROI) -> Region:
    corner, size = roi.pos(), roi.size()
    x, y = (max(0, round(value)) for value in corner)
    return Region(x, y, max(1, round(size.x())), max(1, round(size.y())))
