"""Adaptive gamma correction with a weighting distribution (Huang, Cheng and Chiu, 2013)."""

from dataclasses import dataclass

import cv2
import numpy as np

from pellucid.processing.arrays import Array
from pellucid.processing.baselines import tools
from pellucid.processing.baselines.enhancer import Enhancer
from pellucid.processing.parameters import Number, Parameters, parameter
from pellucid.processing.pieces import in_strips, rewrite

_LEVELS = 256


@dataclass(frozen=True)
class GcParameters(Parameters):
    weighting: float = parameter(
        0.5,
        Number(label="Weighting", help="the power that evens the histogram out", low=0.05, high=2),
    )


class Gc(Enhancer[GcParameters]):
    title = "GC"
    parameters_type = GcParameters

    def enhance(self, picture: Array) -> Array:
        def count(rows: slice) -> Array:
            return tools.histogram(tools.brightest_channel(picture[rows]), levels=_LEVELS)

        counts = np.sum(in_strips(count, picture.shape), 0)
        weights = (counts - counts.min()) ** self.parameters.weighting + tools.TINY
        levels = np.linspace(0, 1, _LEVELS)
        curve = levels ** np.maximum(1 - weights.cumsum() / weights.sum(), tools.TINY)
        if picture.ndim == 2:
            return tools.apply_curves(picture, curve, out=picture)

        def lift(strip: Array) -> Array:
            """One factor for R, G and B changes HSV's V alone."""
            value = tools.brightest_channel(strip)
            factor = tools.apply_curves(value, curve) / (value + np.float32(tools.TINY))
            return cv2.multiply(strip, tools.merged([factor] * 3))

        return rewrite(picture, lift)
