"""From whatever numbers a file holds to a sensor's counts and their bit depth."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from pellucid.processing import PellucidError
from pellucid.processing.arrays import Array, Raw
from pellucid.processing.pieces import sparse

_TOP_12, _TOP_14 = 4095, 16383
_NOISY_LEVELS = 5
_SHAPES_WITH_14_BITS = ((2056, 2464),)


class Levels(NamedTuple):
    """What an image shows of how its counts were stored."""

    top: int
    spare_bits: int
    """Low bits that are zero in every pixel."""
    varied: bool
    """Whether it has too many values for those bits to be zero by chance."""
    clips: bool
    """Whether several pixels share the top value."""

    @classmethod
    def of(cls, counts: Raw) -> "Levels":
        used, top = int(np.bitwise_or.reduce(counts, axis=None)), int(counts.max())
        spare = (used & -used).bit_length() - 1 if used else 16
        varied = spare < 4 or len(np.unique(sparse(counts))) >= _NOISY_LEVELS
        clips = top in (255, 1023, _TOP_14) and np.count_nonzero(counts == top) > 8
        return cls(top, spare, varied, bool(clips))

    @property
    def is_high(self) -> bool:
        return self.spare_bits >= 4 and self.top > _TOP_12


class Depth(NamedTuple):
    bits: int
    shift: int = 0
    """How far up the counts lie in their 16 bits."""
    doubt: str | None = None


def as_counts(image: Array) -> tuple[Raw, int | None]:
    """uint8 or uint16, with the bit depth where the conversion has fixed it."""
    if image.dtype.kind not in "uif":
        raise PellucidError(f"it holds {image.dtype} values, which are no light levels")
    if image.dtype.kind == "u" and image.itemsize <= 2:
        return np.ascontiguousarray(image, image.dtype.newbyteorder("=")), None
    low, top = float(image.min()), float(image.max())
    if not np.isfinite([low, top]).all():
        raise PellucidError("it holds NaN or infinite values")
    if top > 65535 or low < -0.1 * top:
        raise PellucidError(f"its values, {low:g} to {top:g}, lie outside a sensor's 0 to 65535")
    if image.dtype.kind != "f" or (top > 1 and not np.any(sparse(image) % 1)):
        return np.rint(image.clip(0)).astype(np.uint8 if top < 256 else np.uint16), None
    full_scale = next(limit for limit in (1, 2, 255, _TOP_12, 65535) if top <= limit)
    return np.rint(image.clip(0) * np.float32(65535 / full_scale)).astype(np.uint16), 16


def given_depth(counts: Raw, bits: int) -> Depth:
    """Counts of a known depth, in whichever end of their container they lie."""
    if counts.dtype == np.uint8:
        if bits > 8:
            raise PellucidError(f"it holds 8 bits a pixel, not the {bits} of --bit-depth")
        return Depth(8)
    levels = Levels.of(counts)
    if levels.top < 1 << bits:
        return Depth(bits)
    if levels.spare_bits >= 16 - bits or levels.top > _TOP_14:
        return Depth(bits, 16 - bits)
    raise PellucidError(
        f"it holds values up to {levels.top}, too high for {bits} bits: check --bit-depth"
    )


def find_depth(counts: Raw, others: Callable[[], Sequence[Levels]]) -> Depth:
    """The depth of a 16-bit image. Where it is too dark to tell, `others` of its sequence do.

    12 bits are the usual case, so fewer or 14 are believed only of an image that clips there.
    """
    own = Levels.of(counts)
    if own.is_high:
        shift = min(own.spare_bits, 8) // 2 * 2 if own.varied else 4
        return Depth(16 - shift, shift)
    if own.top > _TOP_14:
        return Depth(16)
    everyone = [own, *others()]
    if own.spare_bits >= 4 and any(levels.is_high for levels in everyone):
        return Depth(12, 4)
    low = [levels for levels in everyone if not levels.is_high]
    top = max(levels.top for levels in low)
    if all(levels.spare_bits >= 4 for levels in low) and any(levels.varied for levels in low):
        # Noise leaves no low bit unused: these are dark frames, or 8 bits that were widened.
        if top >= 0.9 * _TOP_12:
            return Depth(12)
        doubt = "read as 12 dark bits in the high end of 16; for the low end, give --bit-depth 12"
        return Depth(12, 4, doubt)
    if any(levels.clips and levels.top == top for levels in low):
        return Depth(top.bit_length())
    if top <= _TOP_12:
        return Depth(12)
    return Depth(14 if top <= _TOP_14 and counts.shape in _SHAPES_WITH_14_BITS else 16)
