"""Telling a polarization mosaic from an image of one angle, which may still be Bayer."""

from typing import NamedTuple

import cv2
import numpy as np

from pellucid.processing.arrays import Array
from pellucid.processing.layout import Bayer
from pellucid.processing.pieces import sparse

_TILE = 32
_TILES_PER_SIDE = 12
_FAINT, _PLAIN = 0.002, 0.008
_FEATURELESS = 0.01


def is_featureless(raw: Array, full_scale: int) -> bool:
    """Black or saturated: such a frame says nothing about its sensor."""
    return float(sparse(raw).std()) < _FEATURELESS * full_scale


def merge_equal_channels(image: Array, tolerance: int = 0) -> Array:
    """(H, W) for a grey image that was saved in three channels; any other image as it is."""
    if image.ndim == 2 or np.abs(np.diff(sparse(image).astype(np.int32))).mean() > tolerance:
        return image
    red, green, blue = cv2.split(image)
    return (
        green
        if tolerance or (np.array_equal(red, green) and np.array_equal(green, blue))
        else image
    )


def bayer_phase(image: Array) -> Bayer | None:
    """Where an image's two greens lie, if it is Bayer. Red is taken to be in the top row.

    A Bayer cell has two equal pixels on a diagonal. A polarizer cell has two pairs with equal sums.
    """
    cell = _Cell.of(image)
    if not cell.stands_out(_FAINT) or _has_color_blocks(image):
        return None
    across, down, diagonal = map(_size, cell[:3])
    apart: dict[Bayer, float] = {
        "RGGB": _size(cell.across - cell.down),
        "GRBG": _size(cell.across + cell.down),
    }
    phase = min(apart, key=apart.__getitem__)
    limit = min(0.75 * diagonal, max(0.5 * min(across, down), 0.25 * diagonal))
    return phase if diagonal > _FAINT and apart[phase] < limit else None


def is_plainly_mosaic(image: Array) -> bool:
    """Whether an image shows a polarizer's pattern too strongly to be anything else."""
    if image.ndim != 2:
        return False
    return _has_color_blocks(image) or (
        _Cell.of(image).stands_out(_PLAIN) and not bayer_phase(image)
    )


def _has_color_blocks(image: Array) -> bool:
    return _Cell.of(image[::2, ::2]).stands_out(2 * _PLAIN)


class _Cell(NamedTuple):
    """The swings of a 2x2 pattern in tiles all over an image, as shares of its mean."""

    across: Array
    down: Array
    diagonal: Array
    chance: Array
    """The swing at a nearby frequency, which noise and texture give alike."""

    @classmethod
    def of(cls, image: Array) -> "_Cell":
        side = min(_TILE, *image.shape) // 2 * 2
        if side < _TILE // 4:
            return cls(*np.zeros((4, 1)))
        rows, columns = (
            np.unique(np.linspace(0, length - side, _TILES_PER_SIDE).astype(int) // 2 * 2)
            for length in image.shape
        )
        tiles = np.array([image[y : y + side, x : x + side] for y in rows for x in columns])
        # The window keeps a scene's own edges and slopes out of the pattern's frequency.
        window = np.hanning(side + 2)[1:-1]
        waves = np.cos(2 * np.pi * np.outer([0, 0.5, 0.37], np.arange(side))) * window
        swings = waves @ tiles @ waves.T
        swings /= max(float(swings[:, 0, 0].mean()), 1e-9)
        chance = np.hypot(swings[:, 0, 2], swings[:, 2, 0])
        return cls(swings[:, 0, 1], swings[:, 1, 0], swings[:, 1, 1], chance)

    def stands_out(self, least: float) -> bool:
        margin = 1.5 + 8 / np.sqrt(len(self.chance))
        return bool(max(map(_size, self[:3])) > max(least, margin * _size(self.chance)))


def _size(swings: Array) -> float:
    return float(np.median(np.abs(swings)))
