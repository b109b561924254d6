"""Scores against a label. Pictures are floats, (H, W) or (H, W, 3), of one shape."""

import math

import cv2
import numpy as np

from pellucid.processing.arrays import Array
from pellucid.processing.errors import PellucidError
from pellucid.processing.pieces import in_strips

SSIM_WINDOW = 7
_BEST_PSNR_DB = 100.0


def matched_gain(result: Array, label: Array) -> float:
    """The one factor that brings `result` closest to `label`, by least squares."""
    result, label = _alike(result, label)
    energy = cv2.norm(result, cv2.NORM_L2SQR)
    return _dot(result, label) / energy if energy else 1.0


def psnr(result: Array, label: Array, peak: float = 1.0, match_gain: bool = False) -> float:
    """In dB, and at most 100. A matched gain forgives exposure, but no veil and no cast."""
    result, label = _alike(result, label)
    if match_gain:
        result = result * np.float32(matched_gain(result, label))
    error = cv2.norm(result, label, cv2.NORM_L2SQR) / result.size
    return min(_BEST_PSNR_DB, 10 * math.log10(peak**2 / error)) if error else _BEST_PSNR_DB


def ssim(result: Array, label: Array, peak: float = 1.0) -> float:
    """scikit-image's `structural_similarity` at its defaults, fast enough for a live picture."""
    x, y = _alike(result, label)
    if min(x.shape[:2]) < SSIM_WINDOW:
        raise PellucidError(f"SSIM needs at least {SSIM_WINDOW}x{SSIM_WINDOW} pixels")
    reach = SSIM_WINDOW - 1
    whole_windows = x[reach:, reach:]

    def total(rows: slice) -> float:
        seen = slice(rows.start, rows.stop + reach)
        return _ssim_sum(x[seen], y[seen], peak)

    return sum(in_strips(total, whole_windows.shape)) / whole_windows.size


def zncc(result: Array, label: Array) -> float:
    """Pearson's correlation, with each channel's own mean taken out; 0 if either is flat."""
    x, y = (cv2.subtract(image, np.array(cv2.mean(image))) for image in _alike(result, label))
    spread = cv2.norm(x) * cv2.norm(y)
    return _dot(x, y) / spread if spread else 0.0


def _ssim_sum(x: Array, y: Array, peak: float) -> float:
    edge, count = SSIM_WINDOW // 2, SSIM_WINDOW**2

    def mean(image: Array) -> Array:
        return cv2.blur(image, (SSIM_WINDOW, SSIM_WINDOW))[edge:-edge, edge:-edge]

    mean_x, mean_y = mean(x), mean(y)
    product, squares = mean_x * mean_y, mean_x * mean_x + mean_y * mean_y
    c1, c2 = (0.01 * peak) ** 2, (0.03 * peak) ** 2 * (count - 1) / count
    above = (2 * product + c1) * (2 * (mean(x * y) - product) + c2)
    below = (squares + c1) * (mean(x * x + y * y) - squares + c2)
    return float(np.sum(above / below))


def _dot(x: Array, y: Array) -> float:
    return float(
        np.einsum("ij,ij->i", x.reshape(len(x), -1), y.reshape(len(y), -1)).sum(dtype=float)
    )


def _alike(result: Array, label: Array) -> tuple[Array, Array]:
    if result.shape != label.shape:
        raise PellucidError(f"a result of shape {result.shape} has a label of shape {label.shape}")
    return np.ascontiguousarray(result, np.float32), np.ascontiguousarray(label, np.float32)
