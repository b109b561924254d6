"""Histogram equalization."""

from dataclasses import dataclass

import numpy as np

from pellucid.processing.arrays import Array
from pellucid.processing.baselines.enhancer import Enhancer
from pellucid.processing.baselines.tools import LEVELS, apply_curves, histogram
from pellucid.processing.parameters import Number, Parameters, parameter


@dataclass(frozen=True)
class HeParameters(Parameters):
    equalization: float = parameter(
        1.0,
        Number(label="Strength", help="how far the histogram is made flat", low=0, high=1),
    )


class He(Enhancer[HeParameters]):
    """Each channel's cumulative histogram is its tone curve."""

    title = "HE"
    parameters_type = HeParameters

    def enhance(self, picture: Array) -> Array:
        counts = np.array([histogram(picture, channel) for channel in range(picture[0, 0].size)])
        flat = (counts.cumsum(1) - counts / 2) / counts.sum(1, keepdims=True)
        share = self.parameters.equalization
        curves = share * flat + (1 - share) * np.linspace(0, 1, LEVELS)
        return apply_curves(picture, curves, out=picture)
