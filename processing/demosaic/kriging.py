"""The best linear demosaicing filters for a mosaic, derived from a model of natural light.

Brightness, colour and polarization are taken as rough random fields, whose roughness is
measured on the frame. The filters are those of least expected error that are exact on uniform
light of any colour and polarization, and on a ramp of brightness. So they suit every angle order
and Bayer phase.
"""

from collections.abc import Callable
from functools import lru_cache
from itertools import product
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from pellucid.processing.arrays import Array, Linear
from pellucid.processing.demosaic.rows import join_sites, split_sites
from pellucid.processing.demosaic.sites import analyser_rows, site_map
from pellucid.processing.frame import Frame
from pellucid.processing.kernels import kernel
from pellucid.processing.layout import Layout


class _Scene(NamedTuple):
    """Variances are relative to that of brightness."""

    blur_px: float
    polarization: float
    noise: float


_SCENES = [_Scene(*values) for values in product((1.0, 3.0), (0.01, 0.06, 0.4), (0.002, 0.02))]
_COLOR_VARIANCE = 0.05
_PATCHES = 4000
_TAPS_A_PASS = 9


def _reach(layout: Layout) -> int:
    return 4 if layout.color else 2


def _equations(layout: Layout, scene: _Scene, y: int, x: int) -> tuple[Array, Array]:
    """The kriging system for the pixels around site (y, x), and its right sides for (3, C)."""
    period, reach, channels = layout.period, _reach(layout), 3 if layout.color else 1
    dy, dx = (offsets.ravel() - reach for offsets in np.indices((2 * reach + 1,) * 2))
    angle, channel = (of[(y + dy) % period, (x + dx) % period] for of in site_map(layout))
    analysers = analyser_rows(layout.angles)
    # Real polarizers disagree a little with any Stokes vector. That is a fourth, faint field.
    analysers = np.column_stack([analysers, np.linalg.svd(analysers)[0][:, 3]])
    seen = analysers[angle, :, None] * np.eye(channels)[channel, None]
    seen = seen.reshape(len(dy), -1)
    prior = np.kron(
        np.diag([1, scene.polarization, scene.polarization, scene.polarization / 10]),
        1 + _COLOR_VARIANCE * np.eye(channels),
    )

    def likeness(down: Array, across: Array) -> Array:
        covariance: Array = -np.sqrt(down * down + across * across + scene.blur_px**2)
        return covariance

    covariance = seen @ prior @ seen.T * likeness(dy[:, None] - dy, dx[:, None] - dx)
    exact = np.column_stack([seen, dy, dx])
    count = exact.shape[1]
    system = np.block(
        [[covariance + scene.noise * np.eye(len(dy)), exact], [exact.T, np.zeros((count, count))]]
    )
    wanted = np.vstack([seen @ prior * likeness(dy, dx)[:, None], np.eye(count, 4 * channels)])
    # A pixel's own noise is part of its angle's image, so that this is no denoiser.
    centre = len(dy) // 2
    share = np.linalg.inv(analysers)[:, angle[centre]]
    wanted[centre, channel[centre] :: channels] += scene.noise * share
    return system, wanted[:, : 3 * channels]


@lru_cache(maxsize=32)
def _filters(layout: Layout, scene: _Scene) -> Array:
    """(3, C, P, P, D, D): for each Stokes component, channel and site, the weights around it."""
    period, side = layout.period, 2 * _reach(layout) + 1
    solved = [
        np.linalg.solve(*_equations(layout, scene, *site)) for site in np.ndindex(period, period)
    ]
    weights = np.array(solved)[:, : side * side].transpose(2, 0, 1)
    return weights.reshape(3, -1, period, period, side, side)


@lru_cache(maxsize=8)
def _precisions(layout: Layout) -> tuple[Array, Array, int]:
    """For each scene, a patch's precision and log-determinant; and the degrees of freedom."""
    reach = _reach(layout)
    systems = np.array([_equations(layout, scene, reach, reach)[0] for scene in _SCENES])
    pixels = (2 * reach + 1) ** 2
    inverses = np.linalg.inv(systems)[:, :pixels, :pixels]
    return inverses, np.linalg.slogdet(systems)[1], 2 * pixels - systems.shape[1]


def _likeliest_scene(frame: Frame) -> _Scene:
    """A filter that is sharp on matte objects would ring on finely polarized ones."""
    layout, side = frame.layout, 2 * _reach(frame.layout) + 1
    if min(frame.shape) < side:
        return _SCENES[-1]
    step = layout.period * max(1, round(np.sqrt(frame.raw.size / _PATCHES) / layout.period))
    patches = sliding_window_view(frame.raw, (side, side))[::step, ::step].reshape(-1, side * side)
    patches = patches - np.float64(frame.black_level)
    inverses, log_determinants, freedom = _precisions(layout)
    # A few at a time: one large product would start OpenBLAS's threads, which then spin.
    scatter = sum(part.T @ part for part in np.array_split(patches, -(-len(patches) // 32)))
    energy = np.einsum("sij,ij->s", inverses, scatter) / len(patches)
    # The floor is the rounding of counts, below which all scenes are alike.
    return _SCENES[np.argmin(freedom * np.log(np.maximum(energy, 0.01)) + log_determinants)]


def interpolator(frame: Frame, stokes_mix: Array) -> Callable[[slice], Linear]:
    """Gives any rows of a mosaic as (K, C, rows, W). `stokes_mix`, (K, 3), combines S0, S1, S2."""
    layout, (height, width) = frame.layout, frame.shape
    filters = np.tensordot(stokes_mix, _filters(layout, _likeliest_scene(frame)), 1) * frame.scale
    period, reach = layout.period, _reach(layout)
    taps = filters.reshape(-1, period, period, (2 * reach + 1) ** 2).astype(np.float32)
    taps = np.pad(taps, [(0, 0)] * 3 + [(0, -taps.shape[3] % _TAPS_A_PASS)])

    def extended(size: int) -> Array:
        """Indices that continue the pattern beyond the frame, to a whole number of periods."""
        index = np.arange(-reach, -(-size // period) * period + reach)
        last = (size - 1 - index) // period * period + index
        return np.where(index < 0, index % period, np.minimum(index, last))

    settings = frame.raw, extended(height), extended(width), np.float32(frame.black_level), taps

    def interpolate(rows: slice) -> Linear:
        out = np.empty((len(taps), rows.stop - rows.start, width), np.float32)
        _filter_rows(rows.start, reach, *settings, out)
        return out.reshape(len(stokes_mix), -1, *out.shape[1:])

    return interpolate


@kernel
def _add_taps(total: Array, values: Array, starts: Array, weights: Array) -> None:
    """`total` += each weight times `values` from its start. One tap a pass waits on memory."""
    a, b, c, d, e = starts[0], starts[1], starts[2], starts[3], starts[4]
    f, g, h, i = starts[5], starts[6], starts[7], starts[8]
    wa, wb, wc, wd, we = weights[0], weights[1], weights[2], weights[3], weights[4]
    wf, wg, wh, wi = weights[5], weights[6], weights[7], weights[8]
    for x in range(np.uint64(total.size)):
        total[x] += (
            (wa * values[a + x] + wb * values[b + x] + wc * values[c + x])
            + (wd * values[d + x] + we * values[e + x] + wf * values[f + x])
            + (wg * values[g + x] + wh * values[h + x] + wi * values[i + x])
        )


@kernel
def _filter_rows(
    start: int,
    reach: int,
    raw: Array,
    rows: Array,
    columns: Array,
    dark: np.float32,
    taps: Array,
    out: Array,
) -> None:
    planes, period, _, tap_count = taps.shape
    width, side = out.shape[2], 2 * reach + 1
    count = columns.size // period
    # Each row is kept split by site, so that one weight serves a whole run of pixels.
    recent = np.empty((side, period, count), np.float32)
    values, starts = recent.reshape(-1), np.zeros((period, tap_count), np.uint64)
    row = np.empty(columns.size, np.float32)
    sums = np.empty((period, count - 2 * reach // period), np.float32)
    for y in range(start - side + 1, start + out.shape[1]):
        source, inside = raw[rows[y + side - 1]], row[reach:]
        for x in range(width):
            inside[x] = np.float32(source[x]) - dark
        for x in range(reach):
            row[x] = inside[columns[x]]
        for x in range(reach + width, columns.size):
            row[x] = inside[columns[x]]
        split_sites(row, recent[(y + side - 1) % side], 0)
        if y < start:
            continue
        for down in range(side):
            held = (y + down) % side * period
            for across in range(side + period - 1):
                place = (held + (across & period - 1)) * count + across // period
                for site in range(max(0, across - side + 1), min(period, across + 1)):
                    starts[site, down * side + across - site] = place
        for plane in range(planes):
            sums[:] = 0
            for site in range(period):
                for first in range(0, tap_count, _TAPS_A_PASS):
                    weights = taps[plane, y % period, site, first:]
                    _add_taps(sums[site], values, starts[site, first:], weights)
            join_sites(sums, out[plane, y - start])
