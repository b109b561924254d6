"""What DCP, RoWS and MIP share: a transmission from patches, refined, and then divided out."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import reduce
from typing import TypeVar

import cv2
import numpy as np

from pellucid.processing.arrays import Array
from pellucid.processing.baselines import tools
from pellucid.processing.baselines.enhancer import Enhancer
from pellucid.processing.kernels import in_bands, kernel
from pellucid.processing.metrics.blind import luma
from pellucid.processing.parameters import Number, Parameters, parameter
from pellucid.processing.pieces import tiled


@dataclass(frozen=True)
class DehazerParameters(Parameters):
    patch: int = parameter(
        15,
        Number(
            label="Patch", help="side of the prior's patch", low=1, high=101, whole=True, unit="px"
        ),
    )
    t_min: float = parameter(
        0.1, Number(label="Least t", help="floor of the transmission", low=0.01, high=1)
    )
    guide_radius: int = parameter(
        20,
        Number(
            label="Guide radius",
            help="of the guided filter that refines the transmission",
            low=0,
            high=200,
            whole=True,
            unit="px",
        ),
    )
    guide_epsilon: float = parameter(
        1e-3,
        Number(
            label="Guide ε",
            help="the guided filter smooths edges of less than this variance",
            low=1e-5,
            high=1,
            logarithmic=True,
            advanced=True,
        ),
    )


D = TypeVar("D", bound=DehazerParameters)


class Dehazer(Enhancer[D]):
    @abstractmethod
    def estimate(self, picture: Array) -> tuple[Array, Array]:
        """The coarse transmission, and the veil's colour A."""

    def enhance(self, picture: Array) -> Array:
        chosen = self.parameters
        coarse, veil = self.estimate(picture)

        def refined(part: Array, guide: Array) -> Array:
            return tools.guided(part, luma(guide), chosen.guide_radius, chosen.guide_epsilon)

        fine = tiled(refined, coarse, picture, reach_px=2 * chosen.guide_radius)
        pixels = picture.reshape(*fine.shape, -1)
        in_bands(_recover, len(fine), pixels, fine, veil.astype(np.float32), chosen.t_min)
        return picture

    @property
    def window(self) -> Array:
        return np.ones((self.parameters.patch,) * 2, np.uint8)

    def over_patches(
        self, prior: Callable[[Array], Array], picture: Array, out: Array | None = None
    ) -> Array:
        """A prior of the picture, which looks no further than `window`."""
        return tiled(prior, picture, reach_px=self.parameters.patch // 2, out=out)

    def dark_channel(self, picture: Array, veil: Array | None = None) -> Array:
        channels = tools.planes(picture)
        if veil is not None:
            gains = (1 / np.maximum(veil, 1e-3)).astype(np.float32)
            channels = [channel * gain for channel, gain in zip(channels, gains, strict=True)]
        return cv2.erode(reduce(np.minimum, channels), self.window)

    def transmission(self, picture: Array, veil: Array, omega: float = 1, *, out: Array) -> Array:
        """By the dark channel prior, with the share `omega` of the haze to be removed."""
        share = np.float32(omega)
        return self.over_patches(
            lambda part: 1 - share * self.dark_channel(part, veil), picture, out
        )


def color_at(picture: Array, place: np.integer | Array) -> Array:
    """The channels of the pixel at a flat index, or of several."""
    color: Array = picture.reshape(picture.shape[0] * picture.shape[1], -1)[place].copy()
    return color


@kernel
def _recover(
    start: int, stop: int, pixels: Array, transmission: Array, veil: Array, least: float
) -> None:
    for y in range(start, stop):
        for x in range(pixels.shape[1]):
            gain = np.float32(1) / min(max(transmission[y, x], np.float32(least)), np.float32(1))
            for channel in range(len(veil)):
                level = veil[channel]
                pixels[y, x, channel] = (pixels[y, x, channel] - level) * gain + level
