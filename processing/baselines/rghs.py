"""Relative global histogram stretching (Huang, Wang, Song, Sequeira and Mavromatis, 2018)."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from pellucid.processing.arrays import Array
from pellucid.processing.baselines import tools
from pellucid.processing.baselines.enhancer import Enhancer
from pellucid.processing.parameters import Number, Parameters, parameter
from pellucid.processing.pieces import rewrite

_SPREAD = 0.655  # A Rayleigh distribution's deviation, in modes.
_RESIDUAL_ENERGY = (0.83, 0.95, 0.97)  # Of R, G and B after a metre of water.
_KAPPA = (1.1, 0.9, 0.9)
_DISTANCE_M = 3
_MODE_LEVELS = 256


@dataclass(frozen=True)
class RghsParameters(Parameters):
    tails: float = parameter(
        0.5,
        Number(label="Tails", help="cut off each side of the mode", low=0, high=10, unit="%"),
    )
    chroma: float = parameter(
        1.3, Number(label="Chroma", help="the gain on faint colours", low=1, high=2)
    )


class Rghs(Enhancer[RghsParameters]):
    """A grey picture is treated as a green channel."""

    title = "RGHS"
    parameters_type = RghsParameters

    def enhance(self, picture: Array) -> Array:
        colors = (0, 1, 2) if picture.ndim == 3 else (1,)
        gains = np.where(colors, 0.5 / np.maximum(tools.means(picture), tools.TINY), 1)
        tools.scale(picture, gains)
        curves = np.array([self._stretch(picture, *pair) for pair in enumerate(colors)])
        lab = rewrite(picture, lambda strip: tools.to_lab(tools.apply_curves(strip, curves)))
        counts = tools.histogram(lab, top=100)
        ramp = 100 * _ramp(tools.quantile(counts, 0.01), tools.quantile(counts, 0.99), 0, 1)
        log_gain = np.float32(math.log(self.parameters.chroma))

        def stretched(strip: Array) -> Array:
            lightness, *opponents = tools.planes(strip)
            axes = [
                axis * cv2.exp(log_gain - np.abs(axis) * (log_gain / 128)) for axis in opponents
            ]
            return tools.from_lab([tools.apply_curves(lightness, ramp, top=100), *axes])

        return rewrite(lab, stretched)

    def _stretch(self, picture: Array, channel: int, color: int) -> Array:
        counts, tail = tools.histogram(picture, channel), self.parameters.tails / 100
        # The end bins hold all that was clipped, which is no mode of the scene.
        coarse = np.pad(counts[1:-1], 1).reshape(_MODE_LEVELS, -1).sum(1)
        mode = (int(coarse.argmax()) + 0.5) / _MODE_LEVELS
        below = counts[: round(mode * tools.LEVELS)].sum() / counts.sum()
        low = tools.quantile(counts, tail * below)
        high = tools.quantile(counts, 1 - tail * (1 - below))
        # The top is (mode + μ σ) / (κ t), at the mean of the whole μ that put it from `high` to 1.
        sigma, kept = _SPREAD * mode, _KAPPA[color] * _RESIDUAL_ENERGY[color] ** _DISTANCE_M
        first, last = math.ceil((kept * high - mode) / sigma), math.floor((kept - mode) / sigma)
        top = (mode + sigma * (first + last) / 2) / kept if first <= last else 1.0
        return _ramp(low, high, mode - sigma, top)


def _ramp(low: float, high: float, bottom: float, top: float) -> Array:
    """The curve that takes `low` to `bottom` and `high` to `top`; a flat picture stays as it is."""
    levels = np.linspace(0, 1, tools.LEVELS)
    if high <= low:
        return levels
    return np.clip(bottom + (levels - low) * (top - bottom) / (high - low), 0, 1)
