"""Applying small smooth fields to a full-size frame, as a result or straight to a picture."""

from dataclasses import dataclass

import cv2
import numpy as np

from pellucid.processing.arrays import Array, Linear, Picture, Raw
from pellucid.processing.demosaic.binning import binned, smallest_cell
from pellucid.processing.demosaic.quick import bayer_row, block_row, column_sums, doubled
from pellucid.processing.demosaic.rows import field_rows, in_step, row_buffers
from pellucid.processing.display import encode, encode_row
from pellucid.processing.frame import Frame
from pellucid.processing.kernels import in_bands, kernel
from pellucid.processing.stokes import S0, analyser_matrix, as_image, derive

_FAINT_DETAIL = 0.25
"""The share that is kept of detail below the noise threshold."""


@dataclass(frozen=True, eq=False)
class Shading:
    """result = max(0, level + gain * (light - base)), with faint `light - base` held back."""

    fields: Linear
    """(3, C, H // cell, W // cell): base, gain and level."""
    cell: int
    """A power of two, and no less than the layout's `smallest_cell`."""
    threshold: float = 0.0
    """Differences from the base below this are mostly noise."""

    @classmethod
    def of(cls, frame: Frame, veil: Array | float = 0.0, gain: Array | float = 1.0) -> "Shading":
        """(light - veil) * gain. Each is a number, or (h, w[, C]) at any size over the frame."""
        rows = max(len(np.atleast_1d(field)) for field in (veil, gain))
        cell = 1 << int(np.log2(max(1, min(frame.shape[0] // rows, *frame.shape))))
        cell = max(cell, smallest_cell(frame.layout))
        height, width = (side // cell for side in frame.shape)
        fields = np.zeros((3, 3 if frame.layout.color else 1, height, width), np.float32)
        for target, field in zip(fields, (veil, gain), strict=False):
            values = cv2.resize(np.atleast_2d(np.asarray(field, np.float32)), (width, height))
            target[:] = np.atleast_3d(values).transpose(2, 0, 1)
        return cls(fields, cell)

    @classmethod
    def showing(cls, planes: Linear, cell: int) -> "Shading":
        """The (C, h, w) planes themselves, enlarged, whatever the frame holds."""
        fields = np.zeros((3, *planes.shape), np.float32)
        fields[2] = planes
        return cls(fields, cell)

    def restore(self, frame: Frame) -> Linear:
        """The result on the best S0."""
        return derive(frame, S0, lambda planes, top: self._shaded(planes[0], self.cell, top))

    def paint(self, frame: Frame, white: float, stokes_mix: Array = S0) -> Picture:
        """The sRGB picture of the result, on quickly demosaiced light."""
        layout, (height, width) = frame.layout, frame.shape
        mix = stokes_mix @ analyser_matrix(layout.angles)
        if layout.arrangement != "mosaic":
            step = smallest_cell(layout)
            result = self._shaded(binned(frame, mix, step)[0], self.cell // step)
            if step == 1:
                return encode(as_image(result), white)
            return doubled(
                encode(result.reshape(-1, width // 2), white).reshape(result.shape), frame.shape
            )
        weights = (mix[0] * frame.scale).astype(np.float32)
        dark = np.float32(-frame.black_level * weights.sum())
        shared = self._flat_fields(), np.float32(self.threshold), 1 / white
        if not layout.color:
            picture = np.empty((height, width), np.uint8)
            in_bands(
                _paint_mono, height, frame.raw, weights, dark, self.cell // 2, *shared, picture
            )
            return picture
        half = np.empty((3, height // 2, width // 2), np.uint8)
        red = divmod(layout.bayer.index("R"), 2)
        arguments = frame.raw, weights, dark, *red, self.cell // 2, *shared, half
        in_bands(_paint_color, height // 2, *arguments)
        return doubled(half, frame.shape)

    def _flat_fields(self) -> Linear:
        return self.fields.reshape(-1, *self.fields.shape[2:])

    def _shaded(self, light: Linear, cell: int, top: int = 0) -> Linear:
        arguments = light, top, cell, self._flat_fields(), np.float32(self.threshold)
        in_bands(_shade_planes, light.shape[1], *arguments)
        return light


@kernel
def _shade(
    light: np.float32, base: np.float32, gain: np.float32, level: np.float32, threshold: np.float32
) -> np.float32:
    detail = light - base
    grain = np.float32(1 - _FAINT_DETAIL) * min(max(detail, -threshold), threshold)
    return level + gain * (detail - grain)


@kernel
def _shade_row(light: Array, fields: Array, channel: int, threshold: np.float32) -> None:
    channels = len(fields) // 3
    base, gain, level = fields[channel], fields[channels + channel], fields[2 * channels + channel]
    for x in range(light.size):
        light[x] = max(_shade(light[x], base[x], gain[x], level[x], threshold), np.float32(0))


@kernel
def _shade_planes(
    start: int, stop: int, light: Linear, top: int, cell: int, fields: Linear, threshold: np.float32
) -> None:
    cache, held, rows = row_buffers(len(fields), light.shape[2])
    for y in range(start, stop):
        field_rows(fields, cell, top + y, cache, held, rows)
        for channel in range(len(light)):
            _shade_row(light[channel, y], rows, channel, threshold)


@kernel
def _paint_mono(
    start: int,
    stop: int,
    raw: Raw,
    weights: Array,
    dark: np.float32,
    cell: int,
    fields: Linear,
    threshold: np.float32,
    gain: float,
    out: Picture,
) -> None:
    """The fields are smooth, so each 2x2 block shares one value of them."""
    width = out.shape[1] // 2
    cache, held, rows = row_buffers(len(fields), width)
    bases, gains, levels = rows[0], rows[1], rows[2]
    sums, light = np.empty((2, width + 1), np.float32), np.empty(out.shape[1], np.float32)
    even, next_even, last_odd, odd = sums[0], sums[0, 1:], sums[1], sums[1, 1:]
    half = np.float32(0.5)
    for y in range(start, stop):
        if y == start or y % 2 == 0:
            field_rows(fields, cell, y // 2, cache, held, rows)
        column_sums(raw, y, weights, sums)
        for x in range(width):
            left, right = (
                even[x] + half * (last_odd[x] + odd[x]),
                odd[x] + half * (even[x] + next_even[x]),
            )
            shading = bases[x] - dark, gains[x], levels[x], threshold
            light[2 * x], light[2 * x + 1] = _shade(left, *shading), _shade(right, *shading)
        light[-1] = light[2 * width - 1]
        encode_row(light, gain, out[y])


@kernel
def _paint_color(
    start: int,
    stop: int,
    raw: Raw,
    weights: Array,
    dark: np.float32,
    red_y: int,
    red_x: int,
    cell: int,
    fields: Linear,
    threshold: np.float32,
    gain: float,
    out: Picture,
) -> None:
    _, height, width = out.shape
    cache, held, rows = row_buffers(len(fields), width)
    recent, light = np.empty((5, width + 4), np.float32), np.empty((3, width), np.float32)
    for y in range(start - 4, stop):
        block_row(raw, in_step(y + 2, height), weights, dark, recent[(y + 2) % 5])
        if y >= start:
            bayer_row(recent, y, red_y, red_x, light)
            field_rows(fields, cell, y, cache, held, rows)
            for channel in range(3):
                _shade_row(light[channel], rows, channel, threshold)
                encode_row(light[channel], gain, out[channel, y])
