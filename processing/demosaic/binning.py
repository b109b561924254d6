"""Means over square cells, in one pass over the raw frame."""

from collections.abc import Callable
from functools import lru_cache, partial

import cv2
import numpy as np

from pellucid.processing.arrays import Array, Linear, Raw
from pellucid.processing.demosaic.rows import add_row, add_up, split_sites
from pellucid.processing.demosaic.sites import angle_images, site_map
from pellucid.processing.frame import Frame
from pellucid.processing.kernels import in_bands, kernel
from pellucid.processing.layout import Layout


def smallest_cell(layout: Layout) -> int:
    """The side, in pixels of a result, of the least square that holds every angle and colour."""
    return 2 if layout.arrangement == "quadrants" else layout.period


def binned(frame: Frame, mix: Array, cell: int) -> Linear:
    """(K, C, H // cell, W // cell). `cell` is a multiple of `smallest_cell`, within the frame."""
    return binner(frame, mix, cell)(slice(0, frame.shape[0] // cell))


def binner(frame: Frame, mix: Array, cell: int) -> Callable[[slice], Linear]:
    """Gives any rows of `binned`."""
    layout, width = frame.layout, frame.shape[1] // cell
    channels, side = 3 if layout.color else 1, cell // smallest_cell(layout)
    dark = (-frame.black_level * frame.scale * mix.sum(1)).astype(np.float32)
    if layout.arrangement != "mosaic":
        images, shares = angle_images(frame), (mix * (frame.scale / side)).astype(np.float32)
        return partial(_bin_images, images, side, shares, dark)
    weights = mix[:, None, :] @ _sharing(layout) * np.float32(frame.scale / side**2)
    weights = weights.reshape(len(mix) * channels, -1).astype(np.float32)
    settings = frame.raw, layout.period, side, weights, dark.repeat(channels)

    def bin_mosaic(rows: slice) -> Linear:
        out = np.empty((len(weights), rows.stop - rows.start, width), np.float32)
        in_bands(_bin_mosaic, out.shape[1], rows.start, *settings, out)
        return out.reshape(len(mix), channels, -1, width)

    return bin_mosaic


def _bin_images(images: Raw, side: int, weights: Array, dark: Array, wanted: slice) -> Linear:
    height, width = wanted.stop - wanted.start, images.shape[2] // side
    channels, flat = images[0, 0, 0].size, images.reshape(*images.shape[:2], -1)
    rows = np.empty((len(weights), height, width * side * channels), np.float32)
    in_bands(_bin_rows, height, wanted.start, flat, side, weights, dark, rows)
    cells: Array = rows.reshape(len(weights) * height, -1, channels)
    if side > 1:
        cells = cv2.resize(cells, (width, len(cells)), interpolation=cv2.INTER_AREA)
    return np.ascontiguousarray(cells.reshape(-1, height, width, channels).transpose(0, 3, 1, 2))


@lru_cache(maxsize=32)
def _sharing(layout: Layout) -> Array:
    """(4, C * P * P): each site's share in its angle's and channel's mean."""
    angles, channels = (indices.ravel() for indices in site_map(layout))
    member = (angles == np.arange(4)[:, None, None]) & (
        channels == np.arange(channels.max() + 1)[:, None]
    )
    shares: Array = (member / member.sum(-1, keepdims=True)).reshape(4, -1).astype(np.float32)
    return shares


@kernel
def _bin_rows(
    start: int, stop: int, top: int, images: Raw, side: int, weights: Array, dark: Array, out: Array
) -> None:
    for y in range(start, stop):
        for plane in range(len(out)):
            out[plane, y, :] = dark[plane]
            for image in range(len(images)):
                for row in range((top + y) * side, (top + y + 1) * side):
                    add_row(out[plane, y], images[image, row], weights[plane, image])


@kernel
def _weigh_rows(
    rim: Raw, beyond: Raw, inner: Raw, shift: np.float32, share: np.float32, out: Array
) -> None:
    stay = np.float32(1) - shift
    for x in range(out.size):
        out[x] = (
            stay * np.float32(rim[x]) + shift * np.float32(beyond[x]) + share * np.float32(inner[x])
        )


@kernel
def _bin_mosaic(
    start: int,
    stop: int,
    top: int,
    raw: Raw,
    period: int,
    side: int,
    weights: Array,
    dark: Array,
    out: Array,
) -> None:
    """Each site is first shifted to its pattern's centre, or an edge would look polarized."""
    width, patterns = out.shape[2], len(raw) // period
    count = width * side
    column_sums = np.empty(count * period, np.float32)
    sites = np.empty((period, count + 2), np.float32)
    centred = np.empty(count, np.float32)
    means = np.empty(width, np.float32)
    for y in range(start, stop):
        for plane in range(len(out)):
            out[plane, y, :] = dark[plane]
        first, last = (top + y) * side, (top + y + 1) * side - 1
        for down in range(period):
            shift = np.float32(abs(down + 0.5 - period / 2) / period)
            early = 2 * down < period
            rim = first if early else last
            beyond = min(last + 1, patterns - 1) if early else max(first - 1, 0)
            inner = first + early
            _weigh_rows(
                raw[rim * period + down],
                raw[beyond * period + down],
                raw[min(inner, last) * period + down],
                shift,
                np.float32(side > 1),
                column_sums,
            )
            for row in range(inner + 1, last + early, 2):
                second = row + 1 < last + early
                upper, lower = raw[row * period + down], raw[(row + second) * period + down]
                share = np.float32(second)
                for x in range(column_sums.size):
                    column_sums[x] += np.float32(upper[x]) + share * np.float32(lower[x])
            split_sites(column_sums, sites, 1)
            for across in range(period):
                shift = np.float32(abs(across + 0.5 - period / 2) / period)
                sites[across, 0], sites[across, -1] = sites[across, 1], sites[across, -2]
                towards_centre = 2 if 2 * across < period else 0
                own, other = sites[across, 1:], sites[across, towards_centre:]
                for x in range(count):
                    centred[x] = own[x] + shift * (other[x] - own[x])
                add_up(centred, side, means)
                for plane in range(len(out)):
                    weight = weights[plane, down * period + across]
                    if weight != 0:
                        add_row(out[plane, y], means, weight)
