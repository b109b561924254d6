"""The dark channel prior (He, Sun and Tang, 2011), with Zhu's form of it for grey pictures."""

from dataclasses import dataclass
from functools import partial

import cv2
import numpy as np

from pellucid.processing.arrays import Array
from pellucid.processing.baselines import tools
from pellucid.processing.baselines.dehazer import Dehazer, DehazerParameters, color_at
from pellucid.processing.metrics.blind import luma
from pellucid.processing.parameters import Number, parameter
from pellucid.processing.pieces import rewrite, tiled

_HAZIEST_SHARE = 0.001


@dataclass(frozen=True)
class DcpParameters(DehazerParameters):
    omega: float = parameter(
        0.95, Number(label="ω", help="the share of the haze to remove", low=0, high=1)
    )
    grey_sigma: float = parameter(
        2.0,
        Number(
            label="Grey blur",
            help="the Gaussian of Zhu's Eq. 18, on mono frames",
            low=0.1,
            high=20,
            unit="px",
            advanced=True,
        ),
    )


class Dcp(Dehazer[DcpParameters]):
    title = "DCP"
    parameters_type = DcpParameters

    def estimate(self, picture: Array) -> tuple[Array, Array]:
        source = picture
        if picture.ndim == 2:
            sigma = self.parameters.grey_sigma
            blur = partial(cv2.GaussianBlur, ksize=(0, 0), sigmaX=sigma)
            source = tiled(blur, picture, reach_px=round(4 * sigma) + 1)
            deviation = np.float32(tools.deviation(source))
            rewrite(source, lambda strip: np.maximum(strip - deviation, 0))
        dark = self.over_patches(self.dark_channel, source)
        least = tools.quantile(tools.histogram(dark), 1 - _HAZIEST_SHARE) - 0.5 / (tools.LEVELS - 1)
        haziest = color_at(picture, np.flatnonzero(dark >= min(least, dark.max())))
        veil = haziest[luma(haziest[None] if picture.ndim == 3 else haziest).argmax()]
        return self.transmission(source, veil, self.parameters.omega, out=dark), veil
