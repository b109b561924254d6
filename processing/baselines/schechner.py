"""The textbook polarimetric method (Schechner and Karpel, 2005), pixel by pixel in linear light."""

from dataclasses import dataclass

import cv2
import numpy as np

from pellucid.processing.arrays import Array, Linear
from pellucid.processing.frame import Frame
from pellucid.processing.ifm.parameters import LOWEST_P_S, WaterParameters, per_channel, plain
from pellucid.processing.kernels import kernel
from pellucid.processing.method import Method
from pellucid.processing.parameters import Number, parameter
from pellucid.processing.stokes import binned_stokes, derive, polarized_part

_ETA = 1.13
_LEAST_TRANSMISSION = 0.1
_SMALL_SIDE = 128
_TINY = 1e-6


@dataclass(frozen=True)
class SchechnerParameters(WaterParameters):
    percentile: float = parameter(
        99.0,
        Number(
            label="Percentile",
            help="of the smoothed DoLP, at which p_S is read as if in open water",
            low=0,
            high=100,
        ),
    )


class Schechner(Method[SchechnerParameters]):
    title = "Schechner"
    kind = "baseline"
    parameters_type = SchechnerParameters

    def restore(self, frame: Frame) -> Linear:
        theta, eta, p_s, s_inf = self._water(frame)
        doubled, gain = 2 * np.radians(theta), 1 / self.parameters.alpha
        mix = np.array([[1, 0, 0], [0, np.cos(doubled), np.sin(doubled)]])
        per_sp, per_veil = (np.asarray(1 / value, np.float32) for value in (eta * p_s, s_inf))
        return derive(frame, mix, lambda planes, _: _invert(planes, per_sp, per_veil, gain))

    def preview(self, frame: Frame) -> Array:
        return self.show(self.restore(frame), 1 / self.parameters.alpha)

    def _water(self, frame: Frame) -> tuple[float, float, Array, Array]:
        given, channels = self.parameters, 3 if frame.layout.color else 1
        factor = 4 * max(1, max(frame.shape) // (4 * _SMALL_SIDE))
        blurred = [cv2.GaussianBlur(plane, (0, 0), 2) for plane in binned_stokes(frame, factor)]
        small = np.reshape(blurred, (3, -1, channels))
        own_theta = float(np.degrees(np.arctan2(small[2].sum(), small[1].sum())) / 2)
        theta = own_theta if given.theta is None else given.theta
        degree = polarized_part(small, own_theta) / np.maximum(small[0], _TINY)
        own_p_s = np.percentile(degree, given.percentile, axis=0).clip(LOWEST_P_S, 1)
        own_s_inf = small[0].max(0).clip(0.001, 10)
        own_eta = min(_ETA, 1 / float(own_p_s.max()))
        self.estimates = {
            "theta": own_theta,
            "eta": own_eta,
            "p_s": plain(own_p_s),
            "s_inf": plain(own_s_inf),
        }
        p_s = own_p_s if given.p_s is None else per_channel(given.p_s, channels)
        s_inf = own_s_inf if given.s_inf is None else per_channel(given.s_inf, channels)
        return theta, given.eta or own_eta, p_s, s_inf


@kernel
def _invert(planes: Array, veil_per_sp: Array, per_veil: Array, gain: float) -> Array:
    """From S0 and Sp as (2, C, h, w), in place."""
    s0, sp = planes[0], planes[1]
    zero, least = np.float32(0), np.float32(_LEAST_TRANSMISSION)
    for channel in range(len(s0)):
        light, polarized = s0[channel].reshape(-1), sp[channel].reshape(-1)
        to_veil, to_loss = veil_per_sp[channel], per_veil[channel]
        for x in range(light.size):
            veil = max(polarized[x] * to_veil, zero)
            transmission = max(np.float32(1) - veil * to_loss, least)
            light[x] = max(light[x] - veil, zero) * np.float32(gain) / transmission
    return np.asarray(s0)
