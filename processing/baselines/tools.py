"""Steps that several baselines take, on float32 pictures from 0 to 1."""

import cv2
import numpy as np

from pellucid.processing.arrays import Array
from pellucid.processing.display import srgb_decode, srgb_encode
from pellucid.processing.kernels import in_bands, kernel
from pellucid.processing.pieces import in_strips

LEVELS = 1024
TINY = 1e-6

_RAMP = np.linspace(0, 1, LEVELS)
_LUMINANCE = srgb_decode(_RAMP)
_TO_LIGHTNESS = np.where(_LUMINANCE > 0.008856, 116 * np.cbrt(_LUMINANCE) - 16, 903.3 * _LUMINANCE)
_FROM_LIGHTNESS = srgb_encode(np.where(_RAMP > 0.08, ((_RAMP + 0.16) / 1.16) ** 3, _RAMP / 9.033))


def planes(picture: Array) -> list[Array]:
    return list(cv2.split(picture)) if picture.ndim == 3 else [picture]


def merged(channels: list[Array]) -> Array:
    return cv2.merge(channels) if len(channels) > 1 else channels[0]


def means(picture: Array) -> Array:
    """One for each channel."""
    sums = in_strips(lambda rows: cv2.sumElems(picture[rows]), picture.shape)
    return np.array(np.sum(sums, 0) / (picture.shape[0] * picture.shape[1]))[: picture[0, 0].size]


def deviation(picture: Array) -> float:
    """Of the first channel."""
    squares = in_strips(lambda rows: cv2.norm(planes(picture[rows])[0]) ** 2, picture.shape)
    mean_square = sum(squares) / (picture.shape[0] * picture.shape[1])
    return float(np.sqrt(max(mean_square - means(picture)[0] ** 2, 0)))


def brightest_channel(picture: Array) -> Array:
    first, *others = planes(picture)
    return np.maximum(first, np.maximum(*others)) if others else first


def histogram(picture: Array, channel: int = 0, levels: int = LEVELS, top: float = 1.0) -> Array:
    """Counts of the values nearest to each of `levels` even steps from 0 to `top`."""
    half = top / (levels - 1) / 2

    def count(rows: slice) -> Array:
        return cv2.calcHist([picture[rows]], [channel], None, [levels], [-half, top + half])

    return np.ravel(np.sum(in_strips(count, picture.shape), 0, np.float64))


def quantile(counts: Array, share: float) -> float:
    """The level, from 0 to 1, below which `share` of a histogram lies."""
    return int(np.searchsorted(counts.cumsum(), max(share * counts.sum(), 0.5))) / (len(counts) - 1)


def apply_curves(
    picture: Array, curves: Array, top: float = 1.0, out: Array | None = None
) -> Array:
    """Look each value up, between the points of a curve over 0 to `top`: one, or one a channel."""
    table = np.atleast_2d(curves).astype(np.float32)
    picture = np.ascontiguousarray(picture, np.float32)
    out = np.empty_like(picture) if out is None else out
    shape = (len(picture), -1)
    in_bands(_look_up, len(picture), picture.reshape(shape), table, top, out.reshape(shape))
    return out


@kernel
def _look_up(start: int, stop: int, rows: Array, table: Array, top: float, out: Array) -> None:
    channels, last = len(table), np.float32(table.shape[1] - 1)
    scale = np.float32(last / top)
    for y in range(start, stop):
        for channel in range(channels):
            curve, source, target = table[channel], rows[y], out[y]
            for pixel in range(len(source) // channels):
                x = np.uint64(pixel * channels + channel)
                place = min(max(source[x] * scale, np.float32(0)), last)
                below = np.uint32(min(place, last - np.float32(1)))
                low, high = curve[below], curve[below + np.uint32(1)]
                target[x] = low + (place - np.float32(below)) * (high - low)


def scale(picture: Array, gains: Array) -> None:
    """Each channel times its gain, clipped at 1."""
    apply_curves(picture, np.minimum(np.outer(gains, _RAMP), 1), out=picture)


def to_lab(picture: Array) -> Array:
    """L from 0 to 100, and for a colour picture a and b."""
    if picture.ndim == 2:
        return apply_curves(picture, _TO_LIGHTNESS)
    return cv2.cvtColor(picture, cv2.COLOR_RGB2Lab)


def from_lab(lab: list[Array]) -> Array:
    """From the planes of `to_lab`."""
    if len(lab) == 1:
        return apply_curves(lab[0], _FROM_LIGHTNESS, top=100)
    return cv2.cvtColor(cv2.merge(lab), cv2.COLOR_Lab2RGB)


def box(image: Array, radius: int) -> Array:
    return cv2.blur(image, (2 * radius + 1, 2 * radius + 1), borderType=cv2.BORDER_REFLECT)


def guided(image: Array, guide: Array, radius: int, epsilon: float) -> Array:
    """He's guided filter: `image` smoothed, but for the edges of `guide`."""
    guide_mean = box(guide, radius)
    variance = np.maximum(box(guide * guide, radius) - guide_mean * guide_mean, 0)
    if image is guide:
        mean, covariance = guide_mean, variance
    else:
        mean = box(image, radius)
        covariance = box(guide * image, radius) - guide_mean * mean
    slope = covariance / (variance + np.float32(epsilon))
    result: Array = box(slope, radius) * guide + box(mean - slope * guide_mean, radius)
    return result
