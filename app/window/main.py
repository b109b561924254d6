"""The window: it places the parts, and its timers keep them current."""

from functools import partial

from PySide6.QtCore import Qt, QTimer
from PySide6.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent, QShowEvent
from PySide6.QtWidgets import QGridLayout, QMainWindow, QMenu, QMessageBox, QWidget

from pellucid.app.window import actions, memory, theme
from pellucid.app.window.menus import Menus
from pellucid.app.window.messages import Messages
from pellucid.app.window.panes import Panes
from pellucid.app.window.sidebar import Sidebar
from pellucid.app.window.status import Status
from pellucid.app.window.transport import Transport
from pellucid.app.window.wheel import WheelGuard
from pellucid.app.window.widgets import icon
from pellucid.app.window.workbench import Action, Workbench
from pellucid.processing.heap import release_freed_memory

_PAINT_MS = 5
_REFRESH_MS = 150
_SETTLING_MS = 1500


class Window(QMainWindow):
    def __init__(self) -> None:
        super().__init__()
        self.setWindowIcon(icon("mdi6.waves", theme.ACCENT))
        self.setAcceptDrops(True)
        self.messages = Messages()
        self.bench = bench = Workbench()
        self.panes = Panes(bench)
        self.transport = Transport(bench.engine)
        self.sidebar = Sidebar(bench)
        self.status = Status(bench)
        self.setStatusBar(self.status)
        self.setCentralWidget(QWidget())
        grid = QGridLayout(self.centralWidget())
        grid.setContentsMargins(0, 2, 0, 0)
        grid.setSpacing(0)
        grid.addWidget(self.messages, 0, 0)
        grid.addWidget(self.panes, 1, 0)
        grid.addWidget(self.transport, 2, 0)
        grid.addWidget(self.sidebar, 0, 1, 3, 1)
        grid.setRowStretch(1, 1)
        grid.setColumnStretch(0, 1)

        self.menus = Menus(self, self._actions())
        self._recent = QMenu("Open recent", self)
        self._recent.aboutToShow.connect(self._list_recent)
        file_menu = self.menus.menus["File"]
        file_menu.insertMenu(file_menu.actions()[2], self._recent)
        self._wheel_guard = WheelGuard(self)
        bench.source_wanted.connect(self.messages.dismiss)
        bench.source_changed.connect(self.refresh)
        memory.recall(bench, self, self.sidebar)

        self._painted: object = None
        self._workload: object = None
        self._trim = QTimer(self, singleShot=True, interval=_SETTLING_MS)
        self._trim.timeout.connect(lambda: bench.tasks.run(release_freed_memory))
        self._timers = [QTimer(self, timerType=Qt.TimerType.PreciseTimer), QTimer(self)]
        self._timers[0].timeout.connect(self._paint_if_new)
        self._timers[0].start(_PAINT_MS)
        self._timers[1].timeout.connect(self.refresh)
        self._timers[1].start(_REFRESH_MS)
        self.refresh()

    def _actions(self) -> list[Action]:
        return [
            *actions.file_actions(self.bench, self),
            *actions.edit_actions(self.bench),
            *actions.source_actions(self.bench, self.transport),
            *actions.view_actions(self.bench, self, self.panes),
            *self.bench.actions,
            Action("Help", "Shortcuts", lambda: self.menus.show_shortcuts(), "F1"),
            Action("Help", "Log", self.messages.show_log, "Ctrl+L"),
            Action("Help", "About", partial(actions.show_about, self)),
        ]

    def _paint_if_new(self) -> None:
        bench = self.bench
        bench.tasks.deliver()
        results = bench.engine.results
        state = (results, bench.methods, bench.regions.copy(), bench.line, bench.wipe)
        if state != self._painted:
            self._painted = state
            self.panes.paint()
            if results:
                shots = (result.request.shot for result in results.values())
                self.status.note_painted(max(shots, key=lambda shot: shot.arrived_s))

    def refresh(self) -> None:
        source = self.bench.engine.source
        title = f"{source.name} – Pellucid" if source else "Pellucid"
        self.setWindowTitle(title.replace("[*]", "[*][*]"))
        self.panes.paint()
        self.panes.describe()
        for part in (self.messages, self.transport, self.status, self.menus, self.sidebar):
            part.refresh()
        workload = id(source), self.bench.methods, self.sidebar.section, bool(self._unfinished())
        if workload != self._workload:
            self._workload = workload
            self._trim.start()

    def _unfinished(self) -> list[str]:
        return [text for panel in self.sidebar.panels if (text := panel.unfinished())]

    def _list_recent(self) -> None:
        self._recent.clear()
        for path in map(str, self.bench.settings.get("recent", list[str]())):
            self._recent.addAction(path.replace("&", "&&"), partial(self.bench.open, path))

    def showEvent(self, event: QShowEvent) -> None:
        self.windowHandle().installEventFilter(self._wheel_guard)

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        if any(url.isLocalFile() for url in event.mimeData().urls()):
            event.acceptProposedAction()

    def dropEvent(self, event: QDropEvent) -> None:
        self.bench.open_dropped([url.toLocalFile() for url in event.mimeData().urls()])

    def closeEvent(self, event: QCloseEvent) -> None:
        if not self._timers[0].isActive():
            return
        unfinished = self._unfinished()
        if unfinished and not self._confirm_quit("\n".join(unfinished)):
            event.ignore()
            return
        memory.remember(self.bench, self, self.sidebar)
        for timer in (*self._timers, self._trim):
            timer.stop()
        try:
            for panel in self.sidebar.panels:
                panel.shutdown()
        finally:
            self.bench.close()
            self.messages.detach()

    def _confirm_quit(self, unfinished: str) -> bool:
        answers = QMessageBox.StandardButton
        box = QMessageBox(QMessageBox.Icon.Question, "Quit?", unfinished, parent=self)
        box.setTextFormat(Qt.TextFormat.PlainText)
        box.setInformativeText("Quit all the same?")
        box.setStandardButtons(answers.Yes | answers.Cancel)
        box.setDefaultButton(answers.Cancel)
        return box.exec() == answers.Yes
