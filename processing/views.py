"""Views of a frame that restore nothing: the raw image, one angle, S0, DoLP and AoLP."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import ClassVar

import cv2
import numpy as np

from pellucid.processing import stokes
from pellucid.processing.arrays import Array, Linear, Picture, Raw
from pellucid.processing.demosaic.binning import binner, smallest_cell
from pellucid.processing.demosaic.quick import doubled
from pellucid.processing.display import Legend, encode_row
from pellucid.processing.frame import Frame
from pellucid.processing.kernels import in_bands, kernel
from pellucid.processing.method import Method, P
from pellucid.processing.parameters import Number, Parameters, parameter
from pellucid.processing.pieces import in_strips, sparse
from pellucid.processing.shading import Shading
from pellucid.processing.stokes import polarization_row

_STRIP_CELLS = 40_000


class RawView(Method[Parameters]):
    """The sensor's own pixels; of a set of images, the first."""

    title = "Raw"
    kind = "view"

    def restore(self, frame: Frame) -> Linear:
        return _light(frame, _raw(frame))

    def preview(self, frame: Frame) -> Picture:
        raw = _raw(frame)
        white = self.white or self.hold_white(_light(frame, sparse(raw).copy()))
        return _by_rows(_paint_raw, frame, raw, frame.scale / white, np.empty(raw.shape, np.uint8))


def _raw(frame: Frame) -> Raw:
    raw: Raw = frame.raw[0] if frame.layout.arrangement == "stack" else frame.raw
    return raw


def _light(frame: Frame, counts: Raw) -> Linear:
    return _by_rows(_light_rows, frame, counts, frame.scale, np.empty(counts.shape, np.float32))


def _by_rows(
    function: Callable[..., None], frame: Frame, raw: Raw, gain: float, out: Array
) -> Array:
    rows, dark = raw.reshape(len(raw), -1), np.float32(frame.black_level)
    rows.flags.writeable = False  # As a frame's own pixels are, so that one compiled kernel serves.
    in_bands(function, len(raw), rows, dark, np.float32(gain), out.reshape(rows.shape))
    return out


@kernel
def _light_rows(
    start: int, stop: int, raw: Raw, dark: np.float32, gain: np.float32, out: Linear
) -> None:
    for y in range(start, stop):
        row, light = raw[y], out[y]
        for x in range(light.size):
            light[x] = max(np.float32(row[x]) - dark, np.float32(0)) * gain


@kernel
def _paint_raw(
    start: int, stop: int, raw: Raw, dark: np.float32, gain: np.float32, out: Picture
) -> None:
    light = np.empty((1, raw.shape[1]), np.float32)
    for y in range(start, stop):
        _light_rows(0, 1, raw[y : y + 1], dark, gain, light)
        encode_row(light[0], 1.0, out[y])


class _LightView(Method[P]):
    kind = "view"

    def _stokes_mix(self) -> Array:
        return stokes.S0

    def restore(self, frame: Frame) -> Linear:
        return stokes.derive(frame, self._stokes_mix(), lambda planes, _: planes[0].clip(0))

    def preview(self, frame: Frame) -> Picture:
        if self.white is None:
            cell = smallest_cell(frame.layout) * max(1, min(frame.shape) // 512)
            small = stokes.binned_stokes(frame, cell)
            # A polarizer passes half, and every angle shares one scale so that they compare.
            brightest = small[0] + np.hypot(small[1], small[2])
            self.hold_white(small[0] if self._stokes_mix() is stokes.S0 else brightest / 2)
        return Shading.of(frame).paint(frame, self.white or 1.0, self._stokes_mix())


class S0View(_LightView[Parameters]):
    title = "S0"


@dataclass(frozen=True)
class AngleParameters(Parameters):
    angle: float = parameter(
        0.0,
        Number(label="Angle", help="of the polarizer to look through", low=0, high=180, unit="°"),
    )


class AngleView(_LightView[AngleParameters]):
    title = "Angle"
    parameters_type = AngleParameters

    def _stokes_mix(self) -> Array:
        return stokes.polarizer(self.parameters.angle)


def _hue_circle() -> Picture:
    """Red at 0°, through yellow, green and blue, at an even pace to the eye."""
    hue = np.radians(25) + np.linspace(0, 2 * np.pi, 256, endpoint=False)
    lab = np.stack([66 + 12 * np.sin(hue), 52 * np.cos(hue), 52 * np.sin(hue)], -1)
    rgb = cv2.cvtColor(lab[None].astype(np.float32), cv2.COLOR_Lab2RGB)[0]
    colors: Picture = np.rint(255 * rgb).astype(np.uint8)
    return colors


def _viridis() -> Picture:
    bgr = cv2.applyColorMap(np.arange(256, dtype=np.uint8), cv2.COLORMAP_VIRIDIS)
    return np.ascontiguousarray(bgr.reshape(256, 3)[:, ::-1], np.uint8)


@cache
def _packed(legend: Legend) -> Array:
    """Each colour in one word, so that a pixel takes one look-up."""
    return np.pad(legend.colors, ((0, 0), (0, 1))).view("<u4").ravel()


class DolpView(Method[Parameters]):
    """In colour, the result has one value for each channel and the picture shows their sum's."""

    title = "DoLP"
    kind = "view"
    _legend: ClassVar[Legend] = Legend(_viridis(), 0.0, 1.0)
    _of_angle: ClassVar[bool] = False

    def legend(self) -> Legend:
        return self._legend

    def restore(self, frame: Frame) -> Linear:
        formula = stokes.aolp if self._of_angle else stokes.dolp
        return stokes.derive(frame, np.eye(3), lambda planes, _: formula(planes))

    def preview(self, frame: Frame) -> Picture:
        """On super-pixels, which is all that a mosaic knows of polarization, and then enlarged."""
        cell = max(2, frame.layout.period)
        bin_rows = binner(frame, stokes.analyser_matrix(frame.layout.angles), cell)
        small = np.empty((3, *(side // cell for side in frame.shape)), np.uint8)
        packed = _packed(self._legend)

        def paint(rows: slice) -> None:
            planes = bin_rows(rows)
            grey = planes.sum(1) if frame.layout.color else planes[:, 0]
            _paint_polarization(grey, rows.start, self._of_angle, packed, small)

        in_strips(paint, small.shape[1:], _STRIP_CELLS)
        if cell == 4:
            half = frame.shape[0] // 2, frame.shape[1] // 2
            small = np.stack([doubled(plane[None], half) for plane in small])
        return doubled(small, frame.shape)


class AolpView(DolpView):
    title = "AoLP"
    _legend = Legend(_hue_circle(), 0.0, 180.0, "°")
    _of_angle = True


@kernel
def _paint_polarization(
    planes: Linear, top: int, of_angle: bool, colors: Array, out: Picture
) -> None:
    s0, s1, s2 = planes[0], planes[1], planes[2]
    width, steps = out.shape[2], np.float32(256 / 180 if of_angle else 255)
    values, packed = np.empty(width, np.float32), np.empty(width, np.uint32)
    index = np.empty(width, np.uint8)
    for y in range(len(s0)):
        polarization_row(s0[y], s1[y], s2[y], of_angle, values)
        for x in range(width):
            index[x] = np.int32(steps * values[x] + np.float32(0.5)) & 255
        for x in range(width):
            packed[x] = colors[index[x]]
        for channel in range(3):
            target, shift = out[channel, top + y], np.uint32(8 * channel)
            for x in range(width):
                target[x] = (packed[x] >> shift) & 255
