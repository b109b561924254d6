"""Starting, resuming and closing an experiment."""

import logging
from pathlib import Path

from PySide6.QtWidgets import QFileDialog

from pellucid.app.capture.guide import Guide
from pellucid.app.capture.tap import Collector, default_folder
from pellucid.app.window import theme
from pellucid.app.window.panel import Panel
from pellucid.app.window.panels.experiment.steps import Steps
from pellucid.app.window.widgets import Text, button, icon_button, row, tip
from pellucid.app.window.workbench import Action, Workbench
from pellucid.drivers.experiment import Experiment
from pellucid.drivers.experiment.replay import ExperimentReplay
from pellucid.drivers.experiment.table import write_table
from pellucid.drivers.recording import read_frame, unused_path
from pellucid.processing import Frame, PellucidError

log = logging.getLogger(__name__)

_INTRODUCTION = (
    "Label each scene in clear water, then capture it at rising doses of milk. The folder trains "
    "UCRNet as it is. Rehearse on the simulated tank, which pours the milk by itself."
)


class ExperimentPanel(Panel):
    title = "Experiment"
    section = "Experiment"
    order = 10

    def __init__(self, bench: Workbench) -> None:
        super().__init__(bench)
        self.steps: Steps | None = None
        self._label_path: Path | None = None
        self._collector = Collector(self.engine)
        self.resume = button("Resume the last experiment", self._resume, primary=True)
        self.name = Text(color=theme.MUTED)
        table = icon_button("mdi6.table-arrow-right", self._write_table, "Write pairs.csv")
        close = icon_button("mdi6.close", self.close_experiment, "Close; it can be resumed")
        self._heading = row(self.name, table, close, stretch=self.name)
        self._start = [
            Text(_INTRODUCTION, theme.MUTED),
            row(button("New…", self._choose_new), button("Open…", self._choose_old)),
        ]
        for widget in (*self._start, self.resume, self._heading):
            self.column.addWidget(widget)
        bench.source_changed.connect(lambda: setattr(self, "_label_path", None))
        bench.actions += [
            Action(
                "Record", "Capture for the experiment", self._capture, "Space", starts_group=True
            ),
            Action(
                "Record",
                "Ghost of the label",
                self._toggle_ghost,
                "G",
                checked=lambda: bool(self.steps and self.steps.ghost.isChecked()),
            ),
        ]

    def open_experiment(self, folder: Path, *, is_new: bool = False) -> None:
        try:
            experiment = Experiment.create(folder) if is_new else Experiment(folder)
        except PellucidError as error:
            log.error("%s", error)
            return
        self.close_experiment()
        self.bench.settings.set("experiment", str(experiment.folder))
        self.steps = Steps(self.bench, Guide(experiment, self.engine, self._collector))
        self.name.setText(experiment.folder.name)
        self.name.setToolTip(tip(str(experiment.folder)))
        self.column.addWidget(self.steps)
        self.refresh()

    def close_experiment(self) -> None:
        self._label_path = None
        if steps := self.steps:
            self.steps = None
            steps.finish()
            steps.hide()
            steps.deleteLater()

    def tick(self) -> None:
        if self.steps:
            self.steps.tick()
        elif isinstance(source := self.engine.source, ExperimentReplay):
            self._follow_label(source)

    def refresh(self) -> None:
        for widget in self._start:
            widget.setVisible(not self.steps)
        last = self.bench.settings.get("experiment", "")
        self.resume.setVisible(bool(last) and not self.steps)
        self.resume.setToolTip(tip(last))
        self._heading.setVisible(bool(self.steps))
        if self.steps:
            self.steps.refresh()

    def objection(self) -> str | None:
        return "Wait for the capture." if self.steps and self.steps.is_busy else None

    def shutdown(self) -> None:
        self.close_experiment()

    def _follow_label(self, source: ExperimentReplay) -> None:
        """A replayed experiment is tuned against the label of the frame on show."""

        def loaded(label: Frame) -> None:
            if self._label_path == path:
                self.bench.label = label

        frame = self.engine.frame
        path = source.labels.get(frame.name) if frame and not self.bench.opening else None
        if path != self._label_path:
            self._label_path, self.bench.label = path, None
            if path:
                self.bench.tasks.run(lambda: read_frame(path).corrected(), loaded)

    def _toggle_ghost(self) -> None:
        if self.steps:
            self.steps.ghost.toggle()

    def _capture(self) -> None:
        if self.steps:
            self.steps.capture()
        else:
            self.bench.section_wanted.emit(self.section)

    def _resume(self) -> None:
        self.open_experiment(Path(self.bench.settings.get("experiment", "")))

    def _ask_folder(self, title: str) -> Path | None:
        last = self.bench.settings.get("experiment", "")
        start = Path(last).parent if last else default_folder()
        chosen = QFileDialog.getExistingDirectory(self, title, str(start))
        return Path(chosen) if chosen else None

    def _choose_new(self) -> None:
        if folder := self._ask_folder("An empty folder, or one to make the experiment in"):
            is_empty = not any(folder.iterdir())
            self.open_experiment(
                folder if is_empty else unused_path(folder, "experiment"), is_new=True
            )

    def _choose_old(self) -> None:
        if folder := self._ask_folder("Open an experiment"):
            self.open_experiment(folder)

    def _write_table(self) -> None:
        if self.steps:
            experiment = self.steps.guide.experiment
            self.bench.tasks.run(lambda: log.info("Saved %s", write_table(experiment)), vital=True)
