"""Scoring the pictures that the panes show."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from pellucid.app.compare.cases import read_label
from pellucid.app.compare.plan import Plan
from pellucid.app.live.result import Result
from pellucid.drivers import Source
from pellucid.drivers.images import write_image
from pellucid.drivers.options import SourceOptions
from pellucid.drivers.recording import snapshot
from pellucid.drivers.replay import find_label
from pellucid.drivers.replay.source import FileReplay
from pellucid.processing import Frame, Region
from pellucid.processing.arrays import Linear
from pellucid.processing.display import LIGHT_OF_BYTE
from pellucid.processing.metrics import Label, Scores, picture_scores
from pellucid.processing.registry import UNPROCESSED_VIEW, method_type
from pellucid.processing.stokes import intensity

Clear = Path | Frame | Callable[[], Linear]
"""A label: a file, a raw frame of clear water, or the simulated tank's own knowledge."""


def label_of(frame: Frame, source: Source, given: Path | Frame | None) -> Clear | None:
    if given is None and isinstance(source, FileReplay):
        return find_label(source.path_of(frame))
    return given or getattr(source, "clear_picture", None)


def label_name(clear: Clear) -> str:
    if isinstance(clear, Path):
        return clear.name
    return "this scene in clear water" if isinstance(clear, Frame) else "the tank without milk"


class FittedLabel:
    """Keeps a label laid over the frames for as long as it stays the same."""

    def __init__(self) -> None:
        self._last: tuple[object, Label] | None = None

    def over(self, frame: Frame, clear: Clear, options: SourceOptions) -> Label:
        key = (clear, frame.shape, frame.layout, frame.name, options)
        if callable(clear) or not self._last or self._last[0] != key:
            self._last = key, Label.fitted(_read(clear, frame, options), intensity(frame))
        return self._last[1]


def store_frame(
    plan: Plan, frame: Frame, clear: Clear | None, options: SourceOptions, output: Path
) -> Plan:
    """The plan for a frame that exists in memory only, which is saved with its label first."""
    light = _read(clear, frame, options) if clear else None
    saved = snapshot(frame, output / "frame")
    if light is not None:
        write_image(output / "label.tif", light)
    return replace(plan, source=str(saved), label=str(output / "label.tif") if clear else None)


def _read(clear: Clear, frame: Frame, options: SourceOptions) -> Linear:
    if isinstance(clear, Path):
        return read_label(clear, options, frame)
    return intensity(clear.corrected()) if isinstance(clear, Frame) else clear()


def shown_light(result: Result) -> Linear:
    """Read back from the picture, so highlights are clipped."""
    assert result.picture is not None
    white = np.float32(result.legend.high if result.legend else 1)
    return cv2.LUT(result.picture, LIGHT_OF_BYTE * white)


def pane_scores(
    results: Mapping[str, Result], label: Label | None, region: Region | None
) -> dict[str, Scores]:
    scores: dict[str, Scores] = {}
    for method, result in results.items():
        if (picture := result.picture) is None:
            continue
        x, y, width, height = region or Region(0, 0, picture.shape[1], picture.shape[0])
        within = slice(y, y + height), slice(x, x + width)
        if not picture[within].size:
            continue
        scores[method] = picture_scores(picture[within]) | {"time_ms": result.time_ms}
        shows_scene = method == UNPROCESSED_VIEW or method_type(method).kind != "view"
        if label and shows_scene and label.linear.shape[:2] == picture.shape[:2]:
            scores[method] |= label.scores(shown_light(result), within)
    return scores
