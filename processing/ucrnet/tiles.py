"""Running a convolutional network on an image of any size, in bounded memory."""

from collections.abc import Callable, Generator

import torch
from torch import Tensor

from pellucid.processing.pieces import tiles


def in_tiles(
    function: Callable[[Tensor], Tensor],
    image: Tensor,
    reach_px: int,
    side_px: int,
    progress: tuple[float, float] = (0, 1),
) -> Generator[float, None, Tensor]:
    """`function(image)`, which keeps the shape, yielding steps of `progress` after each tile."""
    result, parts = torch.empty_like(image), tiles(image.shape[-2:], reach_px, side_px)
    for done, tile in enumerate(parts, 1):
        result[..., *tile.own] = function(image[..., *tile.seen])[..., *tile.kept]
        yield progress[0] + (progress[1] - progress[0]) * done / len(parts)
    return result
