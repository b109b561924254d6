"""Enhancement by fusion (Ancuti, Ancuti, Haber and Bekaert, 2012)."""

from dataclasses import dataclass

import cv2
import numpy as np

from pellucid.processing.arrays import Array
from pellucid.processing.baselines import tools
from pellucid.processing.baselines.enhancer import Enhancer
from pellucid.processing.kernels import spread
from pellucid.processing.parameters import Number, Parameters, parameter
from pellucid.processing.pieces import Tile, Window, in_strips, tiled, tiles

_LEVELS_PER_L = 2.55


@dataclass(frozen=True)
class FusionParameters(Parameters):
    clahe_limit: float = parameter(
        2.0,
        Number(label="CLAHE limit", help="the second input's most local contrast", low=1, high=20),
    )
    exposedness: float = parameter(
        0.25,
        Number(
            label="Exposedness σ", help="how far from mid-grey is still well lit", low=0.05, high=1
        ),
    )
    pyramid_levels: int = parameter(
        5, Number(label="Levels", help="of the Laplacian blend", low=1, high=10, whole=True)
    )


class Fusion(Enhancer[FusionParameters]):
    title = "Fusion"
    parameters_type = FusionParameters

    def enhance(self, picture: Array) -> Array:
        means = np.maximum(tools.means(picture), tools.TINY)
        tools.scale(picture, means.mean() / means)
        lab, levels = np.empty_like(picture), np.empty(picture.shape[:2], np.uint8)

        def convert(rows: slice) -> None:
            lab[rows] = tools.to_lab(picture[rows])
            cv2.convertScaleAbs(tools.planes(lab[rows])[0], levels[rows], _LEVELS_PER_L)

        def subtract(rows: slice) -> None:
            lightness = equalized[rows] * np.float32(1 / _LEVELS_PER_L)
            contrasted = tools.from_lab([lightness, *tools.planes(lab[rows])[1:]])
            np.subtract(contrasted, picture[rows], out=difference[rows])

        in_strips(convert, picture.shape)
        equalized = cv2.createCLAHE(self.parameters.clahe_limit, (8, 8)).apply(levels)
        # The two weights sum to 1 at every level, so one pyramid of the difference does for both.
        share, difference = self._share(lab, equalized), lab
        in_strips(subtract, picture.shape)
        _blend(difference, share, self.parameters.pyramid_levels, onto=picture)
        return picture

    def _share(self, lab: Array, equalized: Array) -> Array:
        """The second input's, whose lightness is `equalized`."""
        own_mean, *opponent_means = tools.means(lab)
        equalized_mean = tools.means(equalized)[0] / _LEVELS_PER_L

        def share(part: Array, levels: Array) -> Array:
            lightness, *opponents = tools.planes(part)
            color = sum(map(_salience, opponents, opponent_means), np.float32(0))
            first = self._weight(lightness, own_mean, color)
            second = self._weight(levels * np.float32(1 / _LEVELS_PER_L), equalized_mean, color)
            return cv2.divide(second, first + second + np.float32(tools.TINY))

        return tiled(share, lab, equalized, reach_px=2)

    def _weight(self, lightness: Array, mean: float, color_saliency: Array | np.float32) -> Array:
        level = lightness * np.float32(0.01)
        weight: Array = np.abs(cv2.Laplacian(level, cv2.CV_32F))
        weight += cv2.absdiff(level, _binomial(level))
        weight += np.sqrt(_salience(lightness, mean) + color_saliency) * np.float32(0.01)
        level -= np.float32(0.5)
        weight += cv2.exp(level * level * np.float32(-0.5 / self.parameters.exposedness**2))
        return weight


def _binomial(image: Array) -> Array:
    return cv2.GaussianBlur(image, (5, 5), 0)


def _salience(axis: Array, mean: float) -> Array:
    """One Lab axis's part of Achanta's squared distance from the mean colour."""
    away = _binomial(axis)
    away -= np.float32(mean)
    away *= away
    return away


def _blend(image: Array, share: Array, levels: int, onto: Array) -> Array:
    """Add the image's Laplacian pyramid times the share's Gaussian one, collapsed, to `onto`."""
    coarse = below = None
    if levels > 1 and min(share.shape) > 1:
        coarse = cv2.pyrDown(image)
        below = _blend(coarse, cv2.pyrDown(share), levels - 1, np.zeros_like(coarse))

    def add(tile: Tile) -> None:
        detail, total = image[tile.own], onto[tile.own]
        if coarse is not None and below is not None:
            detail = detail - _enlarged(coarse, tile.own)
            total += _enlarged(below, tile.own)
        total += detail * tools.merged([share[tile.own]] * image[0, 0].size)

    spread(add, tiles(share.shape))
    return onto


def _enlarged(coarse: Array, window: Window) -> Array:
    """That window of `cv2.pyrUp(coarse)`."""
    seen = [slice(max(0, span.start // 2 - 1), span.stop // 2 + 2) for span in window]
    kept = [
        slice(span.start - 2 * part.start, span.stop - 2 * part.start)
        for span, part in zip(window, seen, strict=True)
    ]
    return cv2.pyrUp(coarse[*seen])[*kept]
