"""Working on an image in pieces: a sample, or strips and tiles that stay in the cache.

Whole-image temporaries must be faulted in and fetched from memory, and so make the time grow
faster than the pixels.
"""

from collections.abc import Callable
from itertools import product
from typing import NamedTuple, TypeVar

import numpy as np

from pellucid.processing.arrays import Array
from pellucid.processing.kernels import spans, spread

Outcome = TypeVar("Outcome")
Window = tuple[slice, slice]

_STRIP_PIXELS = 100_000
_TILE_SIDE = 384
_LEAST_REACHES = 8
"""A tile spans at least this many reaches, or its margins would be most of the work."""


def sparse(image: Array, pixels: int = 20_000) -> Array:
    """A view of about that many pixels. The step is odd, so it meets every site of a mosaic."""
    step = max(1, int(np.sqrt(image.shape[0] * image.shape[1] / pixels))) | 1
    return image[::step, ::step]


def in_strips(
    function: Callable[[slice], Outcome], shape: tuple[int, ...], pixels: int | None = None
) -> list[Outcome]:
    """`function(rows)` for strips that cover an image of `shape`, in parallel."""
    count = min(shape[0], -(-shape[0] * shape[1] // (pixels or _STRIP_PIXELS)))
    return spread(function, [slice(*span) for span in spans(shape[0], count)])


def rewrite(image: Array, function: Callable[[Array], Array]) -> Array:
    """`image[:] = function(image)`, for a function that takes each pixel alone."""
    in_strips(lambda rows: np.copyto(image[rows], function(image[rows])), image.shape)
    return image


class Tile(NamedTuple):
    own: Window
    """Its part of the image."""
    seen: Window
    """That part with all that its pixels depend on, so that there are no seams."""
    kept: Window
    """Where `own` lies within `seen`."""


def tiles(shape: tuple[int, ...], reach_px: int = 0, side_px: int | None = None) -> list[Tile]:
    side = side_px or max(_TILE_SIDE, _LEAST_REACHES * reach_px)

    def along(length: int) -> list[tuple[slice, slice, slice]]:
        found = []
        for start, stop in spans(length, -(-length // side)):
            first = max(0, start - reach_px)
            kept = slice(start - first, stop - first)
            found.append((slice(start, stop), slice(first, stop + reach_px), kept))
        return found

    return [Tile(*zip(*both, strict=True)) for both in product(*map(along, shape[:2]))]


def tiled(
    function: Callable[..., Array], *images: Array, reach_px: int, out: Array | None = None
) -> Array:
    """`function(*images)`, whose pixels depend on those within `reach_px`, in parallel.

    Unless `out` is given, which must be none of `images`, the result is one float32 plane.
    """
    result = np.empty(images[0].shape[:2], np.float32) if out is None else out

    def fill(tile: Tile) -> None:
        result[tile.own] = function(*(image[tile.seen] for image in images))[tile.kept]

    spread(fill, tiles(result.shape, reach_px))
    return result
