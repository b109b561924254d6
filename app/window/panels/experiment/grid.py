"""Thumbnails of scenes against doses."""

from collections.abc import Callable
from typing import Any

from PySide6.QtCore import QAbstractTableModel, QModelIndex, QPersistentModelIndex, QSize, Qt
from PySide6.QtGui import QColor, QPainter, QPen, QPixmap
from PySide6.QtWidgets import QHeaderView, QTableView

from pellucid.app.capture.guide import Guide
from pellucid.app.window import theme
from pellucid.app.window.tasks import Tasks
from pellucid.app.window.widgets import as_qimage, tip
from pellucid.drivers.experiment import Capture, Label
from pellucid.processing.arrays import Picture

Index = QModelIndex | QPersistentModelIndex
Role = Qt.ItemDataRole

_SIZE = QSize(56, 46)
_ROOT = QModelIndex()


class GridModel(QAbstractTableModel):
    """A row for each scene; the label, then a column for each dose. Pictures load as they show."""

    def __init__(self, guide: Guide, tasks: Tasks) -> None:
        super().__init__()
        self._guide, self._tasks = guide, tasks
        self._thumbnails: dict[str, QPixmap | None] = {}
        self._is_loading = False
        self._shape = 0, 0
        self.reload()

    def reload(self) -> None:
        """Steps change the experiment on another thread, so its size is read only here."""
        self.beginResetModel()
        self._shape = len(self._guide.experiment.scenes), 1 + len(self._guide.experiment.doses)
        self.endResetModel()

    def rowCount(self, parent: Index = _ROOT) -> int:
        return self._shape[0]

    def columnCount(self, parent: Index = _ROOT) -> int:
        return self._shape[1]

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = 0) -> Any:
        experiment = self._guide.experiment
        if orientation == Qt.Orientation.Vertical:
            scene = experiment.scenes[section]
            return {
                Role.DisplayRole: scene.name if len(scene.name) < 11 else scene.name[:9] + "…",
                Role.ToolTipRole: tip(f"{scene.name}. {scene.notes}".strip(". ")),
            }.get(Role(role))
        if role != Role.DisplayRole:
            return None
        return f"{experiment.doses[section - 1].concentration_percent:.2g}%" if section else "Label"

    def data(self, index: Index, role: int = 0) -> Any:
        if not (takes := self.takes(index)):
            return None
        take = takes[-1]
        if role == Role.DecorationRole:
            return self._thumbnail(take)
        if role == Role.ToolTipRole:
            kept = f"; earlier takes kept: {len(takes) - 1}" * (len(takes) > 1)
            return tip(". ".join([f"Take {take.take}{kept}", *map(str.capitalize, take.warnings)]))
        return None

    def takes(self, index: Index) -> list[Label] | list[Capture]:
        experiment = self._guide.experiment
        scene, column = experiment.scenes[index.row()], index.column()
        return scene.captures.get(experiment.doses[column - 1], []) if column else scene.labels

    def _thumbnail(self, take: Label | Capture) -> QPixmap | None:
        file = take.file if isinstance(take, Label) else take.files[0]
        if file not in self._thumbnails and not self._is_loading:
            self._is_loading = True
            self._tasks.run(
                lambda: self._guide.watch.thumbnail(file, _SIZE.width(), _SIZE.height()),
                lambda picture: self._loaded(file, picture, theme.WARNING * bool(take.warnings)),
                lambda _: self._loaded(file, None, theme.DANGER),
            )
        return self._thumbnails.get(file)

    def _loaded(self, file: str, picture: Picture | None, border: str) -> None:
        pixmap = QPixmap(_SIZE)
        pixmap.fill(QColor(theme.CANVAS))
        with QPainter(pixmap) as painter:
            if picture is not None:
                height, width = picture.shape[:2]
                corner = (_SIZE.width() - width) // 2, (_SIZE.height() - height) // 2
                painter.drawImage(*corner, as_qimage(picture))
            if border:
                painter.setPen(QPen(QColor(border), 6))
                painter.drawRect(pixmap.rect())
        self._thumbnails[file], self._is_loading = pixmap, False
        self.dataChanged.emit(self.index(0, 0), self.index(self._shape[0] - 1, self._shape[1] - 1))


class Grid(QTableView):
    def __init__(self, choose: Callable[[int], object]) -> None:
        super().__init__()
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setSelectionBehavior(QTableView.SelectionBehavior.SelectRows)
        self.setSelectionMode(QTableView.SelectionMode.SingleSelection)
        self.setIconSize(_SIZE)
        self.setCornerButtonEnabled(False)
        self.setHorizontalScrollMode(QTableView.ScrollMode.ScrollPerPixel)
        for header, side in (
            (self.horizontalHeader(), _SIZE.width() + 7),
            (self.verticalHeader(), _SIZE.height() + 7),
        ):
            header.setSectionResizeMode(QHeaderView.ResizeMode.Fixed)
            header.setDefaultSectionSize(side)
            header.setHighlightSections(False)
        self.clicked.connect(lambda index: choose(index.row()))
        self.verticalHeader().sectionClicked.connect(choose)

    def show_row(self, row: int | None) -> None:
        """Mark the scene in the tank, and bring its newest dose into view."""
        model = self.model()
        rows = min(max(model.rowCount(), 1), 3)
        self.setFixedHeight(rows * self.verticalHeader().defaultSectionSize() + 42)
        if row is not None:
            self.selectRow(row)
            self.scrollTo(model.index(row, model.columnCount() - 1))
