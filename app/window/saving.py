"""Saving what the window shows."""

import logging
from pathlib import Path

import platformdirs
from PySide6.QtWidgets import QFileDialog, QWidget

from pellucid.app.capture.tap import with_calibration
from pellucid.app.window.widgets import choose_save_path
from pellucid.app.window.workbench import Workbench
from pellucid.drivers import Replay, recording
from pellucid.drivers.export import open_export
from pellucid.drivers.images import TIFF_SUFFIXES, write_image

log = logging.getLogger(__name__)


def _folder(bench: Workbench) -> Path:
    default = platformdirs.user_pictures_path() / "Pellucid"
    return Path(bench.settings.get("snapshot_folder", str(default)))


def choose_folder(bench: Workbench, window: QWidget) -> None:
    if path := QFileDialog.getExistingDirectory(window, "Snapshot folder", str(_folder(bench))):
        bench.settings.set("snapshot_folder", path)


def snapshot(bench: Workbench) -> None:
    """The raw frame with its metadata, and beside it each pane's picture."""
    if not (frame := bench.engine.raw_frame):
        log.warning("There is no frame to save yet.")
        return
    frame = with_calibration(bench.engine, frame)
    folder, results = _folder(bench), bench.engine.results
    processing = recording.describe(bench.pipeline())

    def save() -> None:
        path = recording.snapshot(frame, folder, processing=processing)
        # In a folder of their own, so that the raw frames replay without them.
        pictures = folder / "pictures"
        pictures.mkdir(exist_ok=True)
        for method, result in results.items():
            if result.picture is not None:
                write_image(pictures / f"{path.stem}-{method}.png", result.picture)
        log.info("Saved %s, and its pictures in %s", path, pictures)

    bench.tasks.run(save, vital=True)


def save_result(bench: Workbench, window: QWidget) -> None:
    """The active pane: as displayed, or as linear light at the best quality."""
    method, source = bench.active_method, bench.engine.source
    result = bench.engine.results.get(method)
    if not result or result.picture is None:
        log.warning("There is no picture to save yet.")
        return
    picture, frame = result.picture, result.frame
    kinds = {"As displayed": ".png", "Linear, 32-bit float": ".tif"}
    suggestion = _folder(bench) / f"{frame.name or 'frame'}-{method}"
    if not (path := choose_save_path(window, "Save result", suggestion, kinds)):
        return
    pipeline = bench.pipeline()

    def save() -> None:
        protected = source.files() if isinstance(source, Replay) else ()
        with open_export(path, protected=protected) as output:
            output.write(pipeline.restore(frame) if output.wants_linear else picture, frame.name)
        log.info("Saved %s", path)

    # A network's best result could hold the exit up for minutes.
    bench.tasks.run(save, vital=not (pipeline.method.slow and path.suffix.lower() in TIFF_SUFFIXES))
