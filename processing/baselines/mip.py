"""The maximum intensity prior (Carlevaris-Bianco, Mohan and Eustice, 2010)."""

import cv2
import numpy as np

from pellucid.processing.arrays import Array
from pellucid.processing.baselines import tools
from pellucid.processing.baselines.dehazer import Dehazer, DehazerParameters, color_at


class Mip(Dehazer[DehazerParameters]):
    title = "MIP"
    parameters_type = DehazerParameters

    def enhance(self, picture: Array) -> Array:
        if picture.ndim == 3:
            return super().enhance(picture)
        self.notes = ["MIP compares red with green and blue, so it does nothing to a grey picture."]
        return picture

    def estimate(self, picture: Array) -> tuple[Array, Array]:
        lead = self.over_patches(self._lead_of_red, picture)
        veil = color_at(picture, lead.argmin())
        lead += 1 - lead.max()
        return lead, veil

    def _lead_of_red(self, picture: Array) -> Array:
        red, green, blue = tools.planes(picture)
        others = cv2.dilate(np.maximum(green, blue), self.window)
        return cv2.subtract(cv2.dilate(red, self.window), others)
