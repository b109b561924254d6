"""From a raw frame of any layout to Stokes images, and from those to angles, DoLP and AoLP."""

from collections.abc import Callable
from functools import lru_cache

import cv2
import numpy as np

from pellucid.processing.arrays import Array, Linear
from pellucid.processing.demosaic.binning import binned, binner, smallest_cell
from pellucid.processing.demosaic.kriging import interpolator
from pellucid.processing.demosaic.sites import analyser_rows
from pellucid.processing.frame import Frame
from pellucid.processing.kernels import kernel
from pellucid.processing.pieces import in_strips

S0 = np.array([[1.0, 0.0, 0.0]])
"""A `stokes_mix`, (K, 3), makes K planes from S0, S1 and S2. This one takes S0 alone."""
_ARCTANGENT = 0.190746, -0.948396, 2.263179, -3.780348, 5.671392, -9.544332, 28.647764
"""atan(x) / 2x in degrees, as a polynomial in x² that was fitted from 0 to 1."""


@lru_cache(maxsize=32)
def analyser_matrix(angles: tuple[float, ...]) -> Array:
    """(3, N): the least-squares map from the light behind each angle to S0, S1 and S2.

    Two angles leave a choice, and the least polarized light that fits them is taken.
    """
    favour = np.array([1e3, 1.0, 1.0])
    inverse = favour[:, None] * np.linalg.pinv(analyser_rows(angles) * favour, rcond=1e-9)
    matrix: Array = inverse.round(9).astype(np.float32)
    matrix.flags.writeable = False
    return matrix


def polarizer(degrees: float) -> Array:
    """The `stokes_mix` of an ideal polarizer."""
    return analyser_rows((degrees,))


def _demosaicer(frame: Frame, stokes_mix: Array) -> Callable[[slice], Linear]:
    """Gives any rows as (K, C, rows, W), with C = 1 or 3, at the best quality."""
    if frame.layout.arrangement == "mosaic":
        return interpolator(frame, stokes_mix)
    mix = stokes_mix @ analyser_matrix(frame.layout.angles)
    if frame.layout.arrangement == "stack":
        return binner(frame, mix, 1)
    whole = _resized(binned(frame, mix, smallest_cell(frame.layout)), frame.shape, cv2.INTER_CUBIC)
    return lambda rows: np.ascontiguousarray(whole[:, :, rows])


def derive(frame: Frame, stokes_mix: Array, formula: Callable[[Linear, int], Linear]) -> Linear:
    """An (H, W[, 3]) image, made strip by strip from the best planes.

    `formula(planes, top)` takes the (K, C, rows, W) planes from row `top`, which it may spoil,
    and gives (C, rows, W).
    """
    demosaic, image = _demosaicer(frame, stokes_mix), np.empty(_image_shape(frame), np.float32)
    in_strips(lambda rows: _merge(formula(demosaic(rows), rows.start), image[rows]), frame.shape)
    return image


def _image_shape(frame: Frame) -> tuple[int, ...]:
    return (*frame.shape, 3) if frame.layout.color else frame.shape


def _merge(channels: Linear, image: Linear) -> None:
    if len(channels) == 1:
        image[:] = channels[0]
    else:
        cv2.merge(list(channels), image)


def _resized(planes: Linear, shape: tuple[int, int], interpolation: int) -> Linear:
    if planes.shape[2:] == shape:
        return np.ascontiguousarray(planes)
    out = np.empty((*planes.shape[:2], *shape), np.float32)
    for index in np.ndindex(planes.shape[:2]):
        cv2.resize(planes[index], shape[::-1], out[index], interpolation=interpolation)
    return out


def as_image(channels: Array) -> Array:
    """(H, W) or (H, W, 3) from (C, H, W)."""
    image: Array = channels[0] if len(channels) == 1 else cv2.merge(list(channels))
    return image


def _as_images(planes: Linear) -> Linear:
    if planes.shape[1] == 1:
        return planes[:, 0]
    out = np.empty((len(planes), *planes.shape[2:], 3), np.float32)
    for channels, image in zip(planes, out, strict=True):
        _merge(channels, image)
    return out


def stokes(frame: Frame) -> Linear:
    """(3, H, W[, 3]): S0, S1 and S2 at the frame's size, at the best quality."""
    demosaic = _demosaicer(frame, np.eye(3))
    images = np.empty((3, *_image_shape(frame)), np.float32)

    def fill(rows: slice) -> None:
        for channels, image in zip(demosaic(rows), images, strict=True):
            _merge(channels, image[rows])

    in_strips(fill, frame.shape)
    return images


def intensity(frame: Frame) -> Linear:
    """(H, W[, 3]): S0 alone, at the best quality."""
    return derive(frame, S0, lambda planes, top: planes[0])


def binned_planes(frame: Frame, factor: int) -> Linear:
    """(3, C, H // factor, W // factor): S0, S1 and S2 averaged over blocks, at least 1x1."""
    step, (height, width) = smallest_cell(frame.layout), frame.shape
    if factor % step == 0 and factor <= min(height, width):
        return binned(frame, analyser_matrix(frame.layout.angles), factor)
    if factor < step:
        finer = np.moveaxis(stokes(frame).reshape(3, height, width, -1), -1, 1)
    else:
        finer = binned_planes(frame, step)
    return _resized(finer, (max(1, height // factor), max(1, width // factor)), cv2.INTER_AREA)


def binned_stokes(frame: Frame, factor: int) -> Linear:
    """`binned_planes` as (3, h, w[, 3]). It is fastest at multiples of the layout's period."""
    return _as_images(binned_planes(frame, factor))


def polarized_part(stokes: Linear, degrees: float) -> Linear:
    """The light polarized along `degrees`, less that polarized across it."""
    doubled = 2 * np.radians(degrees)
    part: Linear = stokes[1] * np.float32(np.cos(doubled)) + stokes[2] * np.float32(np.sin(doubled))
    return part


def angle_image(stokes: Linear, degrees: float) -> Linear:
    """What an ideal polarizer at `degrees` would pass."""
    image: Linear = 0.5 * (stokes[0] + polarized_part(stokes, degrees))
    return image


def dolp(stokes: Linear) -> Linear:
    """The degree of linear polarization, 0 to 1; 0 where there is no light."""
    return _by_pixel(stokes, False)


def aolp(stokes: Linear) -> Linear:
    """The angle of linear polarization, in degrees from 0 to below 180."""
    return _by_pixel(stokes, True)


def _by_pixel(stokes: Linear, of_angle: bool) -> Linear:
    s0, s1, s2 = np.require(stokes, np.float32, ["C", "W"])[:3].reshape(3, -1)
    out = np.empty(s0.size, np.float32)
    polarization_row(s0, s1, s2, of_angle, out)
    return out.reshape(np.shape(stokes)[1:])


@kernel
def polarization_row(s0: Array, s1: Array, s2: Array, of_angle: bool, out: Array) -> None:
    """`aolp` or `dolp` on 1-D arrays."""
    f = np.float32
    if of_angle:
        for x in range(out.size):
            out[x] = _half_angle(s1[x], s2[x])
    else:
        for x in range(out.size):
            degree = np.sqrt(s1[x] * s1[x] + s2[x] * s2[x]) / max(s0[x], f(1e-6))
            out[x] = min(degree, f(1)) if s0[x] > f(1e-6) else f(0)


@kernel
def _half_angle(s1: np.float32, s2: np.float32) -> np.float32:
    """atan2(s2, s1) / 2 in degrees, to float32's precision, in a form that vectorises."""
    f = np.float32
    ratio = min(abs(s1), abs(s2)) / max(abs(s1), abs(s2), f(1e-30))
    square, series = ratio * ratio, f(0)
    for term in _ARCTANGENT:
        series = series * square + f(term)
    degrees = f(45) - ratio * series if abs(s2) > abs(s1) else ratio * series
    degrees = f(90) - degrees if s1 < 0 else degrees
    degrees = f(180) - degrees if s2 < 0 else degrees
    return degrees if degrees < f(180) else f(0)
