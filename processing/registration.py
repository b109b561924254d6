"""Finding and undoing the shift between two pictures of one scene."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from pellucid.processing.arrays import Array
from pellucid.processing.demosaic.sites import analyser_rows

_REACH = 20
_COARSE_SIDE = 640
_TILE = 64
_TILES = 24
_MIN_SIDE = 32
_MIN_AGREEMENT = 0.02  # Unrelated tiles reach a mean squared correlation of about 0.015.
_ALIGNED_PX = 0.3  # Polarized edges alone move the estimate by less than this.
_SET_ALIGNED_PX = 0.65  # The four angles of one mosaic lie half a pixel apart.
_WHOLE_PX = 0.12


class Shift(NamedTuple):
    """How far right and down a picture's content lies from the reference's, in pixels."""

    x: float = 0.0
    y: float = 0.0


def grey(image: Array) -> Array:
    """float32 (H, W): the mean of the channels."""
    image = np.asarray(image, np.float32)
    return cv2.transform(image, np.full((1, 3), 1 / 3)) if image.ndim == 3 else image


def find_shift(image: Array, reference: Array) -> Shift:
    """The shift of `image`, or none where the pictures do not show it.

    It reaches 20 pixels, times the factor by which the longer side exceeds 640. Veil, lighting
    and polarization change contrast from place to place, even in sign, so each tile's
    correlation is normalised and squared before the tiles vote.
    """
    return _Reference(reference).locate(image)


def shifted(image: Array, shift: Shift) -> Array:
    """`image` moved back by `shift`, with its edge repeated. Whole pixels are moved exactly."""
    whole = all(float(part).is_integer() for part in shift)
    return cv2.warpAffine(
        image,
        np.array([[1, 0, shift[0]], [0, 1, shift[1]]], np.float64),
        image.shape[1::-1],
        flags=(cv2.INTER_NEAREST if whole else cv2.INTER_LANCZOS4) | cv2.WARP_INVERSE_MAP,
        borderMode=cv2.BORDER_REPLICATE,
    )


def register_angles(images: Sequence[Array], angles: Sequence[float]) -> Sequence[Array]:
    """One image per polarizer angle, moved onto each other. Their values are never rescaled."""
    shifts = _find_shifts(images)
    if np.abs(shifts).max() < _SET_ALIGNED_PX:
        return images
    moved = [
        shifted(image, shift) if any(shift) else image
        for image, shift in zip(images, shifts, strict=True)
    ]
    if len(images) > 3 and _malus_error(moved, angles) > _malus_error(images, angles):
        return images
    return moved


def _malus_error(images: Sequence[Array], angles: Sequence[float]) -> float:
    """How far the pixels stray from a sinusoid in the angle, which any light in place follows."""
    model = analyser_rows(tuple(angles)).astype(np.float32)
    bands = np.array([_band(_shrunk(image)[0]).ravel() for image in images])
    return float(np.abs(bands - model @ (np.linalg.pinv(model) @ bands)).mean())


def _find_shifts(images: Sequence[Array]) -> list[Shift]:
    """Each image's shift from the place where most of them lie, or else the first."""
    clearest = int(np.argmax([_texture(image) for image in images]))
    reference = _Reference(images[clearest])
    places = np.array(
        [Shift() if n == clearest else reference.locate(image) for n, image in enumerate(images)]
    )
    together = np.abs(places[:, None] - places).max(-1) < _ALIGNED_PX
    anchor = int(together.sum(1).argmax())
    return [
        Shift() if aligned else _snapped(place - places[anchor])
        for place, aligned in zip(places, together[anchor], strict=True)
    ]


def register_label(label: Array, image: Array) -> tuple[Array, Array]:
    """The label moved onto `image`, and `image`, both cut to what they have in common."""
    shift = label_shift(label, image)
    inside = overlap(image.shape, shift)
    return shifted(label, shift)[inside], image[inside]


def label_shift(label: Array, image: Array) -> Shift:
    shift = find_shift(label, image)
    return _snapped(np.array(shift)) if max(map(abs, shift)) >= _ALIGNED_PX else Shift()


def overlap(shape: Sequence[int], shift: Shift) -> tuple[slice, slice]:
    """The rows and columns that `shifted` fills with real pixels."""
    rows, columns = (
        slice(max(0, int(np.ceil(-part))), side - max(0, int(np.ceil(part))))
        for side, part in zip(shape[:2], (shift.y, shift.x), strict=True)
    )
    return rows, columns


def _snapped(shift: Array) -> Shift:
    near = np.abs(shift - np.rint(shift)) < _WHOLE_PX
    return Shift(*map(float, np.where(near, np.rint(shift), shift)))


def _shrunk(image: Array) -> tuple[Array, int]:
    height, width = image.shape[:2]
    factor = max(1, min(-(-max(height, width) // _COARSE_SIDE), min(height, width) // _TILE))
    whole = image[: height // factor * factor, : width // factor * factor]
    size = (width // factor, height // factor)
    return grey(cv2.resize(whole, size, interpolation=cv2.INTER_AREA)), factor


def _band(image: Array) -> Array:
    """Edges and relief, without noise, veil or lighting."""
    fine = cv2.GaussianBlur(grey(image), (0, 0), 1.2)
    band: Array = fine - cv2.blur(cv2.blur(fine, (9, 9)), (9, 9))
    return band


def _texture(image: Array) -> float:
    small, _ = _shrunk(image)
    return float(np.abs(_band(small)).mean() / np.sqrt(max(float(small.mean()), 1e-9)))


class _Reference:
    """A picture's most textured tiles, to be found in others."""

    def __init__(self, image: Array) -> None:
        self._image = image
        small, self._factor = _shrunk(image)
        self._band = _band(small)
        self._reach = min(_REACH, min(small.shape) // 6)
        self._tile = min(_TILE, (min(small.shape) - 2 * self._reach) // 2)
        self._corners: list[tuple[int, int]] = []
        if min(small.shape) >= _MIN_SIDE:
            rows, columns = (
                range(self._reach, side - self._reach - self._tile + 1, self._tile)
                for side in small.shape
            )
            spread = {(y, x): self._cut(self._band, y, x).std() for y in rows for x in columns}
            textured = [corner for corner in spread if spread[corner] > 1e-5 * small.max()]
            self._corners = sorted(textured, key=spread.__getitem__)[-_TILES:]

    def locate(self, image: Array) -> Shift:
        band = _band(_shrunk(image)[0])
        pairs = [
            (self._cut(band, *corner, self._reach), self._cut(self._band, *corner))
            for corner in self._corners
        ]
        if (coarse := _vote(pairs)) is None:
            return Shift()
        if self._factor > 1 and (fine := self._refine(image, coarse * self._factor)) is not None:
            return Shift(*map(float, fine))
        return Shift(*map(float, coarse * self._factor))

    def _refine(self, image: Array, guess: Array) -> Array | None:
        x_step, y_step = (round(part) for part in guess)
        reach, pairs = 6, []
        for row, column in self._corners:
            y, x = (
                start * self._factor + (self._factor - 1) * self._tile // 2
                for start in (row, column)
            )
            moved = _band(self._cut(image, y + y_step, x + x_step, 2 * reach))
            fixed = _band(self._cut(self._image, y, x, 2 * reach))
            if moved.shape == fixed.shape == (self._tile + 4 * reach,) * 2:
                pairs.append(
                    (moved[reach:-reach, reach:-reach], self._cut(fixed, *[2 * reach] * 2))
                )
        found = _vote(pairs)
        if found is None or np.abs(found).max() > self._factor:
            return None
        return np.asarray(found + np.array([x_step, y_step]))

    def _cut(self, image: Array, y: int, x: int, margin: int = 0) -> Array:
        end = self._tile + margin
        return image[max(0, y - margin) : y + end, max(0, x - margin) : x + end]


def _vote(pairs: Sequence[tuple[Array, Array]]) -> Array | None:
    """Where each tile lies in its surroundings, from their middle; None without agreement."""
    if not pairs:
        return None
    fits = np.array([cv2.matchTemplate(*pair, cv2.TM_CCOEFF_NORMED) for pair in pairs]) ** 2
    votes = fits.mean(0)
    reach = len(votes) // 2
    # A chequerboard fits at every period and a stripe all along itself: the nearest fit wins.
    distance = np.hypot(*np.ogrid[-reach : reach + 1, -reach : reach + 1])
    y, x = np.unravel_index(np.argmax(votes * (1 - 0.004 * distance)), votes.shape)
    if max(abs(y - reach), abs(x - reach)) == reach:
        return None
    if votes[y, x] < _MIN_AGREEMENT + (1 + 8 / np.sqrt(len(pairs))) * np.median(votes):
        return None
    # Glass moves its edges with the polarizer, each its own way: that is no shift of the picture.
    sure = fits[fits.max((1, 2)) > 0.25]
    at_odds = len(sure) > 5 and sure[:, y, x].sum() < 0.9 * sure.max((1, 2)).sum()
    if at_odds and votes[reach, reach] > 0.8 * votes[y, x]:
        return None
    # Newton's step to the top of the peak, along the directions in which it has one.
    near = np.log(votes[y - 1 : y + 2, x - 1 : x + 2].astype(np.float64) + 1e-9)
    slope = np.array([near[1, 2] - near[1, 0], near[2, 1] - near[0, 1]]) / 2
    twist = (near[0, 0] + near[2, 2] - near[0, 2] - near[2, 0]) / 4
    curvature = [[np.diff(near[1], 2)[0], twist], [twist, np.diff(near[:, 1], 2)[0]]]
    step = -np.linalg.pinv(curvature, rcond=0.05) @ slope
    found: Array = np.array([x - reach, y - reach]) + np.clip(step, -1, 1)
    return found
