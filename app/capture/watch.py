"""Watching the tank against a scene's label: has the milk settled, and is the target in place?"""

import time
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

import cv2

from pellucid.drivers.experiment import Experiment, Scene
from pellucid.processing import Frame
from pellucid.processing.arrays import Array, Picture
from pellucid.processing.calibration import Conditions
from pellucid.processing.display import displayed
from pellucid.processing.inspection import clipped_cells
from pellucid.processing.procedure.burst import clipping_problem
from pellucid.processing.procedure.placement import SIDE, misplacement
from pellucid.processing.procedure.settling import (
    MAX_CHANGE,
    Settling,
    change,
    coarse,
    small_picture,
)

Water = Literal["watching", "moving", "unchanged", "settled"]

_DOUBTS_EVERY_S = 1.0


@dataclass(frozen=True)
class Sight:
    water: Water = "watching"
    doubts: tuple[str, ...] = ()


class Watch:
    """Its methods read files and take some milliseconds: call them off the window's thread."""

    def __init__(self, experiment: Experiment) -> None:
        self._experiment = experiment
        self.picture = lru_cache(maxsize=4)(self._read_picture)
        """A stored frame's small S0 picture."""
        self.restart()

    def restart(self) -> None:
        """Something was poured into the tank."""
        self._settling = Settling()
        self._doubts: tuple[str, ...] = ()
        self._judged: tuple[object, float] = None, 0.0
        self.has_mixed = False
        """Whether the water has settled since then, whatever has stirred it later."""

    def look(self, frame: Frame, scene: Scene | None) -> Sight:
        settling, now_s = self._settling, time.monotonic()
        picture = small_picture(frame, SIDE)
        settling.add(picture, now_s)
        judged, judged_s = self._judged
        if (label := scene and scene.label) is not judged or now_s - judged_s > _DOUBTS_EVERY_S:
            self._doubts, self._judged = tuple(self.doubts(frame, scene)), (label, now_s)
        water: Water = "watching" if settling.change is None else "moving"
        if settling.is_settled:
            water = "unchanged" if scene and self._is_unchanged(picture, scene) else "settled"
        self.has_mixed |= water == "settled" and settling is self._settling
        return Sight(water, self._doubts)

    def doubts(self, frame: Frame, scene: Scene | None) -> list[str]:
        """How a capture of this frame would be a poor partner for the scene's label."""
        clipping = clipping_problem(float(clipped_cells(frame).mean()))
        doubts = [clipping] if clipping else []
        if scene and (label := scene.label):
            then, now = label.conditions, Conditions.of(frame)
            doubts += then.changes_to(now)
            if (now.origin, now.size, now.layout) != (then.origin, then.size, then.layout):
                doubts.append("the camera's region or layout is not the label's")
            elif moved := misplacement(
                small_picture(frame, SIDE), self.picture(label.file), now.size[0]
            ):
                doubts.append(moved)
        return doubts

    def thumbnail(self, file: str, width: int, height: int) -> Picture:
        picture = small_picture(self._experiment.read(file), width)
        scale = min(width / picture.shape[1], height / picture.shape[0])
        picture = cv2.resize(picture, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        return displayed(picture)

    def _read_picture(self, file: str) -> Array:
        return small_picture(self._experiment.read(file), SIDE)

    def _is_unchanged(self, picture: Array, scene: Scene) -> bool:
        """A dose that was typed but never poured leaves the picture as the last one left it."""
        dose = self._experiment.dose
        if not (dose and dose.millilitres and scene.label):
            return False
        last = scene.capture(dose.fill.doses[-2]) if len(dose.fill.doses) > 1 else None
        before = self.picture(last.files[0] if last else scene.label.file)
        return change(coarse(picture), coarse(before)) < MAX_CHANGE / 2
