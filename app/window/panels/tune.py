"""The active method's parameters and presets."""

import logging
from functools import partial
from pathlib import Path

from PySide6.QtWidgets import QFileDialog, QMenu, QPushButton

from pellucid.app.window.editors import Form
from pellucid.app.window.panel import Panel
from pellucid.app.window.widgets import Text, button, choose_save_path, row
from pellucid.app.window.workbench import Workbench
from pellucid.drivers.storage import user_folder, write_text
from pellucid.processing.parameters import Area
from pellucid.processing.presets import Preset, shipped_presets
from pellucid.processing.registry import method_type, tuning_name

log = logging.getLogger(__name__)


class TunePanel(Panel):
    title = "Parameters"
    section = "Tune"
    order = 10

    def __init__(self, bench: Workbench) -> None:
        super().__init__(bench)
        self.name = Text()
        self.name.setStyleSheet("font-weight: bold;")
        self.presets = QMenu(self)
        self.presets.aboutToShow.connect(self._list_presets)
        presets = QPushButton("Presets")
        presets.setMenu(self.presets)
        self.reset = button("Reset", partial(self._load, None), "Back to the defaults, and to Auto")
        self.form = Form()
        self.form.changed.connect(self._changed)
        self.form.region_wanted.connect(self._draw)
        self.column.addWidget(row(self.name, presets, self.reset, stretch=self.name))
        self.column.addWidget(self.form)
        self._drawn: dict[str, str] = {}
        """Parameter names, by the caption of their rectangle."""
        bench.region_changed.connect(self._region_moved)

    @property
    def method(self) -> str:
        """The active pane's; if that has no parameters, the last pane's that has."""
        candidates = [self.bench.active_method, *reversed(self.bench.methods)]
        tunable = (name for name in candidates if method_type(name).parameters_type.specs())
        return next(tunable, self.bench.active_method)

    def applies(self) -> bool:
        return bool(method_type(self.method).parameters_type.specs())

    def tick(self) -> None:
        parameters = self.engine.tuning[self.method]
        values = parameters.values()
        areas = {
            spec.label: name
            for name, spec in parameters.specs().items()
            if isinstance(spec, Area) and values[name]
        }
        gone, self._drawn = self._drawn.keys() - areas.keys(), areas
        for caption in gone:
            self.bench.remove_region(caption)
        for caption, name in areas.items():
            self.bench.draw_region(caption, values[name])

    def refresh(self) -> None:
        kind, result = method_type(self.method), self.engine.results.get(self.method)
        self.name.setText(method_type(tuning_name(self.method)).title)
        self.form.set_specs(kind.parameters_type.specs(), kind.parameters_type().values())
        estimates = result.estimates if result else None
        self.form.show_values(self.engine.tuning[self.method].values(), estimates)

    def _changed(self, name: str, value: object) -> None:
        self.bench.tune(self.method, {name: value})
        self.refresh()

    def _draw(self, name: str) -> None:
        caption = self.form.editors[name].spec.label
        self._drawn[caption] = name
        self.bench.draw_region(caption)

    def _region_moved(self, caption: str) -> None:
        if caption in self._drawn:
            self.bench.tune(self.method, {self._drawn[caption]: self.bench.regions.get(caption)})

    def _folder(self) -> Path:
        return user_folder(f"presets/{tuning_name(self.method)}")

    def _list_presets(self) -> None:
        self.presets.clear()
        for path in [
            *shipped_presets(self.method).values(),
            *sorted(self._folder().glob("*.json")),
        ]:
            self.presets.addAction(path.stem.replace("&", "&&"), partial(self._load, str(path)))
        self.presets.addSeparator()
        self.presets.addAction("Load…", self._choose)
        self.presets.addAction("Save as…", self._save_as)

    def _load(self, path: str | None) -> None:
        self.bench.load_preset(path, self.method)

    def _choose(self) -> None:
        if path := QFileDialog.getOpenFileName(self, "Load", str(self._folder()), "*.json")[0]:
            self.bench.load_preset(path, None)

    def _save_as(self) -> None:
        if path := choose_save_path(self, "Save preset", self._folder(), {"Preset": ".json"}):
            self.save(path)

    def save(self, path: Path) -> None:
        text = Preset(tuning_name(self.method), self.engine.tuning[self.method]).to_json()
        self.bench.tasks.run(
            lambda: write_text(path, text), lambda _: log.info("Saved %s", path), vital=True
        )
