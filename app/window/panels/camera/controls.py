"""The controls of whichever live source is open."""

import logging
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtWidgets import QApplication, QFileDialog, QVBoxLayout, QWidget

from pellucid.app.window.editors import Form
from pellucid.app.window.panel import Panel
from pellucid.app.window.widgets import Fold, button, choose_save_path, row
from pellucid.app.window.workbench import Action, Workbench
from pellucid.drivers import LiveSource
from pellucid.drivers.exposure import auto_expose
from pellucid.drivers.settings import load_settings, save_settings
from pellucid.drivers.storage import user_folder
from pellucid.processing import Frame, Region
from pellucid.processing.frame import MAX_PIXELS

log = logging.getLogger(__name__)

_DRAWN = "Camera region"
_WHOLE_SENSOR = Region(0, 0, MAX_PIXELS, MAX_PIXELS)
_POLL_S = 0.005


class ControlsPanel(Panel):
    """One job runs at a time. Meanwhile each control keeps only its latest value."""

    title = "Controls"
    section = "Source"
    order = 4

    def __init__(self, bench: Workbench) -> None:
        super().__init__(bench)
        self.forms: dict[str, Form] = {}
        self._waiting: dict[str, Any] = {}
        self._writing: dict[str, Any] = {}
        self._busy = False
        holder, advanced = QWidget(), QWidget()
        self._rows = QVBoxLayout(holder), QVBoxLayout(advanced)
        for rows in self._rows:
            rows.setContentsMargins(0, 0, 0, 0)
            rows.setSpacing(6)
        self._more = Fold("More", advanced, folded=True)
        self.crop = button("Read only the rectangle", self._crop, primary=True)
        self._cropping = row(
            self.crop, button("Cancel", lambda: bench.remove_region(_DRAWN)), stretch=self.crop
        )
        self.expose_button = button(
            "Auto exposure (E)",
            self.auto_expose,
            "Once: the longest exposure that does not clip the brightest polarizer channel",
        )
        self.trigger_button = button("Trigger (T)", self.trigger, "Take one frame")
        self.whole_button = button("Whole sensor", lambda: self.write("region", _WHOLE_SENSOR))
        for widget in (
            holder,
            self._more,
            self._cropping,
            row(self.expose_button, self.trigger_button),
            row(
                self.whole_button,
                button("Save…", self._choose_save, "Save these settings to a file"),
                button("Load…", self._choose_load, "Load saved settings"),
            ),
        ):
            self.column.addWidget(widget)
        bench.actions += [
            Action("Source", "Auto exposure", self.auto_expose, "E", starts_group=True),
            Action("Source", "Software trigger", self.trigger, "T"),
        ]
        bench.source_changed.connect(self._source_changed)

    @property
    def source(self) -> LiveSource | None:
        return source if isinstance(source := self.engine.source, LiveSource) else None

    def applies(self) -> bool:
        return self.source is not None

    def refresh(self) -> None:
        controls = self.source.controls() if self.source else {}
        if list(controls) != list(self.forms):
            self._build({name: control.spec.advanced for name, control in controls.items()})
        # A form each, because one control's range follows another's value while that is dragged.
        for name, control in controls.items():
            form = self.forms[name]
            if not form.editors or not form.isAncestorOf(QApplication.focusWidget() or self):
                form.set_specs({name: replace(control.spec, advanced=False)})
            form.show_values({name: (self._writing | self._waiting).get(name, control.value)})
        self.expose_button.setEnabled("exposure_us" in controls and not self._busy)
        software = "trigger" in controls and controls["trigger"].value == "software"
        self.trigger_button.setEnabled(software)
        self.whole_button.setEnabled("region" in controls)
        self._cropping.setVisible(_DRAWN in self.bench.regions)

    def write(self, name: str, value: Any) -> None:
        self._waiting[name] = value
        self._write_next()

    def trigger(self) -> None:
        if source := self.source:
            self.bench.tasks.run(source.trigger)

    def auto_expose(self) -> None:
        def newest(timeout_s: float) -> Frame | None:
            time.sleep(min(timeout_s, _POLL_S))
            return self.engine.newest

        def expose(source: LiveSource) -> None:
            auto_expose(source, newest)
            self.engine.reset_levels()

        self._start(expose)

    def save(self, path: Path) -> None:
        if source := self.source:
            saved = partial(log.info, "Saved the settings to %s", path)
            self.bench.tasks.run(
                partial(save_settings, source, path), lambda _: saved(), vital=True
            )

    def load(self, path: Path) -> None:
        if not self._start(lambda source: load_settings(source, path)):
            log.warning("The camera is busy, so %s was not loaded", path)

    def _start(self, job: Callable[[LiveSource], object]) -> bool:
        if self._busy or not (source := self.source):
            return False
        self._busy = True
        self.bench.tasks.run(partial(job, source), lambda _: self._finish(""), self._finish)
        return True

    def _write_next(self) -> None:
        if self._waiting and not self._busy:
            name = next(iter(self._waiting))
            value = self._waiting.pop(name)
            if self._start(lambda source: source.set_control(name, value)):
                self._writing = {} if value is _WHOLE_SENSOR else {name: value}

    def _finish(self, refusal: str) -> None:
        self._busy, self._writing = False, {}
        if refusal:
            log.error("%s", refusal)
        self._write_next()

    def _build(self, advanced: dict[str, bool]) -> None:
        for form in self.forms.values():
            form.hide()
            form.deleteLater()
        self.forms = {name: Form() for name in advanced}
        self._more.setVisible(any(advanced.values()))
        for name, form in self.forms.items():
            form.changed.connect(self.write)
            form.region_wanted.connect(lambda _: self.bench.draw_region(_DRAWN))
            self._rows[advanced[name]].addWidget(form)

    def _crop(self) -> None:
        drawn, source = self.bench.regions.get(_DRAWN), self.source
        if drawn and source and (control := source.controls().get("region")):
            x, y = control.value[:2]  # The rectangle was drawn on the present region.
            self.write("region", drawn._replace(x=drawn.x + x, y=drawn.y + y))
        self.bench.remove_region(_DRAWN)

    def _source_changed(self) -> None:
        self._waiting.clear()
        self._build({})
        self.bench.remove_region(_DRAWN)

    def _choose_save(self) -> None:
        suggestion = user_folder("cameras") / "settings.json"
        if path := choose_save_path(self, "Save settings", suggestion, {"Settings": ".json"}):
            self.save(path)

    def _choose_load(self) -> None:
        folder, kinds = str(user_folder("cameras")), "Settings (*.json)"
        if path := QFileDialog.getOpenFileName(self, "Load settings", folder, kinds)[0]:
            self.load(Path(path))
