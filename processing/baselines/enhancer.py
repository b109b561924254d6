"""What the baselines without polarization share: they take a picture and give a picture."""

from abc import abstractmethod

import numpy as np

from pellucid.processing.arrays import Array, Linear
from pellucid.processing.baselines.tools import LEVELS, TINY, apply_curves, means
from pellucid.processing.display import find_white, srgb_decode, srgb_encode
from pellucid.processing.frame import Frame
from pellucid.processing.method import Method, P
from pellucid.processing.pieces import sparse
from pellucid.processing.stokes import intensity

_MID_GREY = 0.21
_FINE = np.linspace(0, 1, 16 * LEVELS)
_ENCODE, _DECODE = srgb_encode(_FINE), srgb_decode(_FINE)


class Enhancer(Method[P]):
    """Its input is S0 as an ordinary camera would give it: sRGB, and exposed for mid-grey.

    It stays unrounded, since 8 bits would starve a method in dense water.
    """

    kind = "baseline"

    @abstractmethod
    def enhance(self, picture: Array) -> Array:
        """From float32 sRGB in 0 to 1, (H, W) or (H, W, 3), to the same, which may overshoot.

        It may work in place.
        """

    def restore(self, frame: Frame) -> Linear:
        s0, self.notes = intensity(frame), []
        if (white := find_white(s0)) is None:
            return np.zeros_like(s0)
        exposed = max(white, float(means(s0).mean()) / _MID_GREY)
        picture = self.enhance(apply_curves(s0, _ENCODE, top=exposed, out=s0))
        # A stretch to the ends of the picture's range must not take the light past the frame's.
        gain = min(exposed, white / (find_white(apply_curves(sparse(picture), _DECODE)) or TINY))
        return apply_curves(picture, gain * _DECODE, out=picture)
