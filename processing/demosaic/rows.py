"""Operations on single rows, for use inside kernels.

Strides are spelled out and neighbours come as shifted slices, because only that vectorises.
"""

import numpy as np

from pellucid.processing.arrays import Array
from pellucid.processing.kernels import kernel


@kernel
def add_row(total: Array, row: Array, weight: np.float32) -> None:
    for x in range(total.size):
        total[x] += weight * np.float32(row[x])


@kernel
def split_sites(row: Array, sites: Array, margin: int) -> None:
    """`sites[i, margin + x] = row[P * x + i]`, for P = 2 or 4 rows of `sites`."""
    first, second = sites[0, margin:], sites[1, margin:]
    if len(sites) == 2:
        for x in range(row.size // 2):
            first[x], second[x] = row[2 * x], row[2 * x + 1]
    else:
        third, fourth = sites[2, margin:], sites[3, margin:]
        for x in range(row.size // 4):
            first[x], second[x] = row[4 * x], row[4 * x + 1]
            third[x], fourth[x] = row[4 * x + 2], row[4 * x + 3]


@kernel
def join_sites(sites: Array, row: Array) -> None:
    """The inverse of `split_sites`, to a row of any length."""
    period, first, second = len(sites), sites[0], sites[1]
    if period == 2:
        for x in range(row.size // 2):
            row[2 * x], row[2 * x + 1] = first[x], second[x]
    else:
        third, fourth = sites[2], sites[3]
        for x in range(row.size // 4):
            row[4 * x], row[4 * x + 1] = first[x], second[x]
            row[4 * x + 2], row[4 * x + 3] = third[x], fourth[x]
    for x in range(row.size // period * period, row.size):
        row[x] = sites[x % period, x // period]


@kernel
def add_up(row: Array, side: int, out: Array) -> None:
    """The sums of each `side` neighbours."""
    if side == 1:
        for x in range(out.size):
            out[x] = row[x]
    elif side == 2:
        for x in range(out.size):
            out[x] = row[2 * x] + row[2 * x + 1]
    elif side == 4:
        for x in range(out.size):
            out[x] = row[4 * x] + row[4 * x + 1] + row[4 * x + 2] + row[4 * x + 3]
    else:
        for x in range(out.size):
            total = np.float32(0)
            for step in range(side):
                total += row[side * x + step]
            out[x] = total


@kernel
def double_row(row: Array, out: Array) -> None:
    """Linear interpolation to twice the length. What is left of `out` repeats the last value."""
    right, between = row[1:], out[1:]
    for x in range(row.size - 1):
        quarter = np.float32(0.25) * (right[x] - row[x])
        between[2 * x], between[2 * x + 1] = row[x] + quarter, right[x] - quarter
    out[0] = row[0]
    for x in range(2 * row.size - 1, out.size):
        out[x] = row[-1]


@kernel
def field_rows(fields: Array, cell: int, y: int, cache: Array, held: Array, out: Array) -> None:
    """Row `y` of `fields`, (F, h, w), enlarged `cell` times, which is a power of two.

    `cache`, (3, F, W), keeps widened rows between calls, and `held`, (2,), says which: -1 at first.
    """
    place = min(max((y + 0.5) / cell - 0.5, 0.0), fields.shape[1] - 1.0)
    upper = int(place)
    for row in range(upper, upper + 2):
        if held[row % 2] == row:
            continue
        held[row % 2] = row
        for field in range(len(fields)):
            source = fields[field, min(row, fields.shape[1] - 1)]
            target, spare = cache[row % 2, field], cache[2, field]
            if cell == 1:
                add_up(source, 1, target)
            remaining, start = cell, 0
            while remaining > 2:
                wider = spare[start : start + 2 * source.size]
                double_row(source, wider)
                source, start, remaining = wider, start + wider.size, remaining // 2
            if cell > 1:
                double_row(source, target)
    share = np.float32(place - upper)
    for field in range(len(fields)):
        above, below, blend = cache[upper % 2, field], cache[1 - upper % 2, field], out[field]
        for x in range(blend.size):
            blend[x] = above[x] + share * (below[x] - above[x])


@kernel
def row_buffers(count: int, width: int) -> tuple[Array, Array, Array]:
    """The last three arguments of `field_rows`."""
    held = np.empty(2, np.int64)
    held[0] = held[1] = -1
    return np.empty((3, count, width), np.float32), held, np.empty((count, width), np.float32)


@kernel
def in_step(index: int, size: int) -> int:
    """The nearest index inside `size` that has the same place in a pattern of period 2."""
    return index % 2 if index < 0 else min(index, size - 1 - (size - 1 - index) % 2)
