"""How far an exposure is from the longest one that clips no polarizer channel.

A mean would not do: under polarized light one channel can be several times the others, and one
clipped channel spoils all the Stokes values.
"""

import numpy as np

from pellucid.processing.arrays import Raw
from pellucid.processing.frame import Frame
from pellucid.processing.inspection import angle_planes
from pellucid.processing.pieces import sparse

TARGET = 0.85
"""Where the brightest channel's peak belongs, as a fraction of full scale."""
_PEAK_PERCENTILE = 99.9
"""Hot pixels and the smallest glints may clip."""
_CLIPPED = 0.98
_SAMPLES = 100_000
_CLIPPED_FACTOR = 0.25
_LARGEST_FACTOR = 16.0


def peak(frame: Frame) -> float:
    """The light near the top of the brightest angle and colour; 1 is full scale."""
    levels = [np.percentile(sparse(each, _SAMPLES), _PEAK_PERCENTILE) for each in _channels(frame)]
    return float((max(levels) - frame.black_level) * frame.scale)


def exposure_factor(frame: Frame) -> float:
    """What to multiply the exposure by. From a clipped or black frame it is only a step."""
    level = peak(frame)
    return _CLIPPED_FACTOR if level >= _CLIPPED else TARGET / max(level, TARGET / _LARGEST_FACTOR)


def _channels(frame: Frame) -> list[Raw]:
    planes = angle_planes(frame)
    if not frame.layout.color:
        return planes
    if frame.layout.arrangement == "mosaic":
        return [plane[y::2, x::2] for plane in planes for y in (0, 1) for x in (0, 1)]
    return [plane[..., color] for plane in planes for color in range(3)]
