"""Removal of water scattering (Chao and Wang, 2010)."""

from pellucid.processing.arrays import Array
from pellucid.processing.baselines.dehazer import Dehazer, DehazerParameters, color_at


class Rows(Dehazer[DehazerParameters]):
    """The dark channel prior with A at the largest dark value, and no haze left in."""

    title = "RoWS"
    parameters_type = DehazerParameters

    def estimate(self, picture: Array) -> tuple[Array, Array]:
        dark = self.over_patches(self.dark_channel, picture)
        veil = color_at(picture, dark.argmax())
        return self.transmission(picture, veil, out=dark), veil
