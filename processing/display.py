"""From linear light to what a screen shows, and back."""

from dataclasses import dataclass

import numpy as np

from pellucid.processing.arrays import Array, Linear, Picture
from pellucid.processing.kernels import in_bands, kernel
from pellucid.processing.pieces import sparse

_WHITE_PERCENTILE = 99.5
_HEADROOM = 1.05
_DARKEST_WHITE = 1e-4


@dataclass(frozen=True, eq=False)
class Legend:
    """What a picture's colours mean: `colors` (N, 3) run from `low` to `high`."""

    colors: Picture
    low: float
    high: float
    unit: str = ""


def srgb_encode(linear: Array) -> Array:
    """The sRGB curve, on 0 to 1."""
    linear = np.clip(linear, 0, 1)
    return np.where(linear <= 0.0031308, 12.92 * linear, 1.055 * linear ** (1 / 2.4) - 0.055)


def srgb_decode(encoded: Array) -> Array:
    """The inverse of `srgb_encode`."""
    encoded = np.clip(encoded, 0, 1)
    return np.where(encoded <= 0.04045, encoded / 12.92, ((encoded + 0.055) / 1.055) ** 2.4)


GREY_RAMP = np.repeat(np.rint(255 * srgb_encode(np.linspace(0, 1, 256)))[:, None], 3, 1).astype(
    np.uint8
)


LIGHT_OF_BYTE = srgb_decode(np.arange(256) / 255).astype(np.float32)


def find_white(linear: Linear) -> float | None:
    """The level to show as white, or None for a black picture, which says nothing about it."""
    white = _HEADROOM * float(np.percentile(sparse(linear), _WHITE_PERCENTILE))
    return white if white > _DARKEST_WHITE else None


@kernel
def encode_row(linear: Array, gain: float, out: Array) -> None:
    """`out = sRGB(linear * gain)` within one count, on 1-D arrays. For use inside kernels."""
    f = np.float32
    for x in range(out.size):
        value = min(max(linear[x] * f(gain), f(0)), f(1))
        root = np.sqrt(value)
        # A polynomial in the root vectorises; a power or a table does not. Its halves run abreast.
        upper = f(-64.389) * value + (f(183.376) * root + f(-218.492))
        curve = upper * value + (f(363.410) * root + f(-8.533))
        toe = min(f(12.92 * 255) * value + f(0.5), f(10.8))
        out[x] = min(max(np.int32(max(curve, toe)), np.int32(0)), np.int32(255))  # Packs faster.


@kernel
def _encode_rows(start: int, stop: int, linear: Array, gain: float, out: Array) -> None:
    for y in range(start, stop):
        encode_row(linear[y], gain, out[y])


def encode(linear: Linear, white: float) -> Picture:
    """The sRGB picture of a linear image, with `white` at 255."""
    picture = np.empty(linear.shape, np.uint8)
    rows = np.ascontiguousarray(linear, np.float32).reshape(len(linear), -1)
    in_bands(_encode_rows, len(rows), rows, 1.0 / white, picture.reshape(rows.shape))
    return picture


def displayed(linear: Linear) -> Picture:
    """The picture at its own white, whatever levels a method holds."""
    return encode(linear, find_white(linear) or 1.0)
