"""What lies over each pixel of a raw frame."""

from functools import lru_cache

import numpy as np

from pellucid.processing.arrays import Array, Raw
from pellucid.processing.frame import Frame
from pellucid.processing.layout import Layout


def analyser_rows(angles: tuple[float, ...]) -> Array:
    """(N, 3): the light behind each angle, from S0, S1 and S2."""
    doubled = 2 * np.radians(angles)
    rows: Array = 0.5 * np.stack([np.ones_like(doubled), np.cos(doubled), np.sin(doubled)], 1)
    return rows


@lru_cache(maxsize=32)
def site_map(layout: Layout) -> tuple[Array, Array]:
    """For each pixel of a mosaic's (P, P) pattern: its index in `angles`, and its channel."""
    y, x = np.indices((layout.period, layout.period))
    channels = np.array(["RGB".index(name) * layout.color for name in layout.bayer])
    return y % 2 * 2 + x % 2, channels[y // 2 * 2 + x // 2]


def angle_images(frame: Frame) -> Raw:
    """(N, h, w[, 3]): the images of a stack, or the four quadrants."""
    if frame.layout.arrangement == "stack":
        return frame.raw
    height, width = (side // 2 for side in frame.shape)
    corners = [(y, x) for y in (0, height) for x in (0, width)]
    images = np.stack([frame.raw[y : y + height, x : x + width] for y, x in corners])
    images.flags.writeable = False  # As a stack is, so that both share one compiled kernel.
    return images
