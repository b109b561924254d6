"""Readings from a frame, for the probe and the set-up aids."""

from dataclasses import dataclass

import cv2
import numpy as np

from pellucid.processing.arrays import Array, Linear
from pellucid.processing.frame import Frame, Region
from pellucid.processing.pieces import sparse
from pellucid.processing.stokes import aolp, binned_stokes, dolp

_SAMPLES = 250_000


@dataclass(frozen=True)
class Light:
    """The mean light of some pixels. Stokes values are averaged, never angles."""

    s0: tuple[float, ...]
    """By channel."""
    dolp: float
    aolp_deg: float
    contrast: float
    """The standard deviation of S0 over its mean."""


def _cells(frame: Frame) -> Linear:
    """(3, h, w, C) Stokes values, of whole super-pixels and at a bounded cost."""
    height, width = frame.shape
    step = max(frame.layout.period, 2 * (frame.layout.arrangement == "quadrants"))
    stokes = binned_stokes(frame, step * max(1, int(np.sqrt(height * width / _SAMPLES) / step)))
    return stokes.reshape(*stokes.shape[:3], -1)


def measure(frame: Frame, region: Region | None = None) -> Light:
    stokes = _cells(frame.crop(region) if region else frame)
    mean = stokes.mean(axis=(1, 2, 3), dtype=np.float64).reshape(3, 1, 1).astype(np.float32)
    grey = stokes[0].mean(-1)
    return Light(
        tuple(float(value) for value in stokes[0].mean(axis=(0, 1), dtype=np.float64)),
        dolp(mean).item(),
        aolp(mean).item(),
        float(grey.std() / max(grey.mean(), 1e-6)),
    )


def probe(frame: Frame, x: int, y: int) -> Light | None:
    """The light around one pixel, or None outside the frame."""
    height, width = frame.shape
    return measure(frame, Region(x, y, 1, 1)) if 0 <= x < width and 0 <= y < height else None


def angle_planes(frame: Frame) -> list[Array]:
    """The counts behind each of the layout's angles, as views. In colour, still under a mosaic."""
    raw, (height, width) = frame.raw, (side // 2 for side in frame.shape)
    if frame.layout.arrangement == "stack":
        return list(raw)
    corners = [(0, 0), (0, 1), (1, 0), (1, 1)]
    if frame.layout.arrangement == "mosaic":
        return [raw[y::2, x::2][:height, :width] for y, x in corners]
    return [raw[y * height :, x * width :][:height, :width] for y, x in corners]


def sharpness(frame: Frame) -> float:
    """The RMS gradient of one polarizer channel, in percent of its mean.

    The mosaic itself would count as detail, and so would the colour filters.
    """
    plane = angle_planes(frame)[0]
    if plane.ndim == 3:
        plane = plane[..., 1]
    elif frame.layout.color:
        plane = plane[::2, frame.layout.bayer.index("G") :: 2]
    light = plane.astype(np.float32) - np.float32(frame.black_level)
    if min(light.shape) < 3:
        return 0.0
    smooth = cv2.GaussianBlur(light, (3, 3), 0)  # Shot noise is no detail either.
    energy = sum(np.square(np.diff(smooth, axis=axis)).mean() for axis in (0, 1))
    return float(100 * np.sqrt(energy) / max(light.mean(), 1.0))


def angle_histograms(frame: Frame, bins: int = 128) -> Array:
    """(angles, bins): each angle's share of pixels, from 0 to full scale."""
    samples = [sparse(plane, 50_000).ravel().astype(np.int64) for plane in angle_planes(frame)]
    indices = [np.minimum(sample * bins >> frame.bit_depth, bins - 1) for sample in samples]
    return np.array([np.bincount(index, minlength=bins) / index.size for index in indices])


def clipped_cells(frame: Frame) -> Array:
    """Which super-pixels of the whole frame have a saturated pixel, which spoils their Stokes."""
    if frame.layout.arrangement != "mosaic":
        peak = np.maximum.reduce(angle_planes(frame))
        peak = peak.max(-1) if peak.ndim == 3 else peak
    else:
        step = frame.layout.period
        height, width = (side // step * step for side in frame.shape)
        rows = frame.raw[:height, :width].reshape(-1, step, width).max(1)
        peak = np.maximum.reduce([rows[:, x::step] for x in range(step)])
    # Sensors that fill a wider format's high bits stop just short of its full scale.
    clipped: Array = peak >= frame.full_scale - (frame.full_scale >> 8)
    return clipped


def line_profile(image: Array, line: tuple[float, float, float, float]) -> Array:
    """(N, C): the image along a line (x, y, x, y), one sample a pixel."""
    count = max(2, round(np.hypot(line[2] - line[0], line[3] - line[1])))
    x = np.linspace(line[0], line[2], count).astype(int).clip(0, image.shape[1] - 1)
    y = np.linspace(line[1], line[3], count).astype(int).clip(0, image.shape[0] - 1)
    samples: Array = image[y, x].reshape(count, -1)
    return samples
