"""Where the live network starts: the IFM's water, after a few steps of the untrained priors.

They weigh steps in depth, dark places and the lamp against each other, which a small network
would take very long to learn.
"""

from typing import NamedTuple

import numpy as np
import torch
from torch.nn import functional

from pellucid.processing.arrays import Linear
from pellucid.processing.frame import Frame
from pellucid.processing.ifm.parameters import IfmParameters
from pellucid.processing.ifm.survey import TINY
from pellucid.processing.ifm.water import Estimator, Water
from pellucid.processing.networks.evidence import Evidence, blur, gather, resized
from pellucid.processing.untrained.adam import Adam
from pellucid.processing.untrained.objective import Objective
from pellucid.processing.untrained.water_model import WaterModel

_FIRST_RATES = np.minimum(np.linspace(0.08, 0.01, 14), 0.055)
_FOLLOWING_RATE = 0.003
_SMOOTH_CELLS = 3
_BROAD_CELLS, _NEWS = 8, 0.1
_LEAST_TRANSMISSION = 0.1
_IN_OPEN_WATER = 0.04
"""The share of the gain that is left there, so that the network can still find a dark wall."""


class Start(NamedTuple):
    """The picture is about (S0 - veil) * gain. Both are (C, h, w), on the water's own cells."""

    veil: Linear
    gain: Linear


class Starter:
    """For one stream of frames. It fits each new scene, and then follows it."""

    def __init__(self) -> None:
        self._estimator = Estimator()
        self._model: WaterModel | None = None
        self._is_due = True
        self._broad: torch.Tensor | None = None

    def water(self, frame: Frame) -> Water:
        water = self._estimator.water(frame, IfmParameters())
        self._is_due |= self._estimator.change != "none"
        if self._estimator.change == "whole":
            self._model = self._broad = None
        return water

    def steadied(self, maps: torch.Tensor) -> torch.Tensor:
        """(1, C, h, w) corrections whose broad shape is averaged over the scene's frames.

        Noise sways a network's idea of the whole scene, which would flicker. The fine scales
        belong to things that move, and are left alone.
        """
        broad = functional.adaptive_avg_pool2d(maps, _BROAD_CELLS)
        self._broad = broad if self._broad is None else self._broad.to(broad).lerp(broad, _NEWS)
        return maps + functional.interpolate(self._broad - broad, maps.shape[2:], mode="bilinear")

    def start(self, water: Water) -> Start:
        """For the frame that `water` was last asked about."""
        veil, trust = np.moveaxis(water.veil, -1, 0), water.strength * (1 - water.gloss)
        if self._is_due:
            evidence = gather(water.survey, water.theta)
            self._open_water = resized(evidence.open_water, veil.shape[1:])
            if trust:
                self._fit(water, evidence)
            self._is_due = False
        s_inf = water.s_inf[:, None, None] * water.lamp
        if trust:
            veil = veil * (1 + trust * (self._veil_factor - 1))
            s_inf += trust * (self._s_inf - s_inf)
        gain = 1 / np.sqrt(np.maximum(1 - veil / s_inf, 0) ** 2 + _LEAST_TRANSMISSION**2)
        return Start(veil, gain * (1 - (1 - _IN_OPEN_WATER) * self._open_water))

    def _fit(self, water: Water, evidence: Evidence) -> None:
        objective, rates = Objective(evidence, torch.device("cpu")), [_FOLLOWING_RATE]
        if self._model is None:
            self._model = WaterModel(evidence, water.eta * water.p_s, water.s_inf, False, False)
            self._optimizer, rates = Adam(self._model.parameters()), _FIRST_RATES.tolist()
        model, signal = self._model, objective.blurred_signal()
        model.object_dolp = evidence.object_dolp
        with torch.enable_grad():
            for rate in rates:
                self._optimizer.descend(objective.water_loss(signal, model), rate)
        with torch.no_grad():
            dolp, limit = model(objective.prior_basis)
        ifm_veil = np.moveaxis(water.veil, -1, 0)
        fitted, before = (
            blur(resized(veil, dolp.shape[1:]), _SMOOTH_CELLS) + TINY
            for veil in ((signal / dolp).numpy(), ifm_veil)
        )
        self._veil_factor, self._s_inf = (
            resized(field, ifm_veil.shape[1:])
            for field in (np.clip(fitted / before, 0.5, 2), (limit / dolp).numpy())
        )
