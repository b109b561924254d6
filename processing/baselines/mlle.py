"""Minimal colour loss and locally adaptive contrast enhancement (Zhang and others, 2022)."""

from dataclasses import dataclass

import cv2
import numpy as np

from pellucid.processing.arrays import Array
from pellucid.processing.baselines import tools
from pellucid.processing.baselines.enhancer import Enhancer
from pellucid.processing.parameters import Number, Parameters, parameter
from pellucid.processing.pieces import in_strips, tiled

_ATTENUATION = 1 - np.linspace(0, 1, tools.LEVELS) ** 1.2
_DETAIL_RADIUS = 3
_GUIDE_RADIUS = 10
_GUIDE_EPSILON = 1.0  # In L², so that it takes out noise of about one step of lightness.
_NEUTRAL = 128  # The paper's a and b are bytes.


@dataclass(frozen=True)
class MlleParameters(Parameters):
    gain_limit: float = parameter(
        2.0, Number(label="Gain limit", help="the most gain on local contrast", low=1, high=5)
    )
    block: int = parameter(
        25,
        Number(
            label="Block", help="side of a contrast block", low=3, high=201, whole=True, unit="px"
        ),
    )


class Mlle(Enhancer[MlleParameters]):
    title = "MLLE"
    parameters_type = MlleParameters

    def enhance(self, picture: Array) -> Array:
        lab = _corrected_lab(picture)
        means, overall = tools.means(lab)[1:] + _NEUTRAL, np.float32(tools.deviation(lab) ** 2)

        def enhanced(part: Array) -> Array:
            lightness, *opponents = tools.planes(part)
            if opponents:
                lower = opponents[int(means.argmin())]
                lower += (lower + _NEUTRAL) * np.float32(np.ptp(means) / means.sum())
            return tools.from_lab([self._lift_contrast(lightness, overall), *opponents])

        reach_px = self.parameters.block // 2 + 2 * _GUIDE_RADIUS
        return tiled(enhanced, lab, reach_px=reach_px, out=picture)

    def _lift_contrast(self, lightness: Array, overall_variance: np.float32) -> Array:
        radius = self.parameters.block // 2
        mean = tools.box(lightness, radius)
        variance = np.maximum(tools.box(lightness * lightness, radius) - mean * mean, 1e-3)
        gain = np.minimum(overall_variance / variance, np.float32(self.parameters.gain_limit))
        lifted = mean + gain * (lightness - mean)
        return tools.guided(lifted, lifted, _GUIDE_RADIUS, _GUIDE_EPSILON).clip(0, 100)


def _corrected_lab(picture: Array) -> Array:
    means = tools.means(picture)
    strong, weak = int(means.argmax()), int(means.argmin())
    ends = in_strips(
        lambda rows: cv2.minMaxLoc(tools.planes(picture[rows])[strong])[:2], picture.shape
    )
    low, span = (np.min(ends), np.ptp(ends)) if np.ptp(ends) > tools.TINY else (0, 1)
    target = max((means[strong] - low) / span, tools.TINY)

    def corrected(part: Array) -> Array:
        channels, fused = tools.planes(part), []
        strongest = (channels[strong] - np.float32(low)) * np.float32(1 / span)
        attenuation = tools.apply_curves(channels[weak], _ATTENUATION)
        for place, (channel, mean) in enumerate(zip(channels, means, strict=True)):
            # Adding the strongest channel until the means agree comes to this one step.
            lacking = (target - mean) / target
            change = strongest - channel if place == strong else strongest * np.float32(lacking)
            change *= attenuation
            blurred = cv2.GaussianBlur(channel, (2 * _DETAIL_RADIUS + 1,) * 2, 0)
            change += cv2.addWeighted(channel, 2, blurred, -1, 0)
            fused.append(change.clip(0, 1, out=change))
        return tools.to_lab(tools.merged(fused))

    return tiled(corrected, picture, reach_px=_DETAIL_RADIUS, out=np.empty_like(picture))
