"""Whole frames, restored as an operator would see them."""

from collections import defaultdict
from collections.abc import Callable, Mapping

import cv2
import numpy as np

from pellucid.drivers.datasets import Pair
from pellucid.processing import Frame, Region
from pellucid.processing.arrays import Picture
from pellucid.processing.display import displayed
from pellucid.processing.metrics import Label
from pellucid.processing.stokes import intensity
from pellucid.processing.ucrnet.network import Network

_SAMPLE_SIDE_PX = 320


def middle(frame: Frame, side_px: int) -> Frame:
    height, width = frame.shape
    if max(height, width) <= side_px:
        return frame
    x, y = (max(0, side - side_px) // 8 * 4 for side in (width, height))
    return frame.crop(Region(x, y, side_px, side_px))


def score(
    pairs: list[Pair],
    networks: Mapping[str, Network],
    side_px: int,
    report: Callable[[float], object],
) -> dict[str, dict[str, float]]:
    """Mean scores of the unprocessed frames, and of each network's results."""
    found: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for done, pair in enumerate(pairs):
        report(done / len(pairs))
        frame = middle(pair.frame(), side_px)
        s0 = intensity(frame)
        label = Label.fitted(intensity(middle(pair.label(), side_px)), s0)
        for name in ("unprocessed", *networks):
            result = networks[name].restore(frame) if name in networks else s0
            for key, value in label.scores(result).items():
                if value is not None:
                    found[name][key].append(value)
    return {
        name: {key: float(np.mean(values)) for key, values in row.items()}
        for name, row in found.items()
    }


def sample_picture(pair: Pair, network: Network, side_px: int) -> Picture:
    """The frame, its result and its label, each at its own levels."""
    frame, label = middle(pair.frame(), side_px), middle(pair.label(), side_px)
    size = [max(1, round(side * _SAMPLE_SIDE_PX / max(frame.shape))) for side in frame.shape[::-1]]
    images = intensity(frame), network.restore(frame), intensity(label)
    small = (cv2.resize(image, size, interpolation=cv2.INTER_AREA) for image in images)
    return np.hstack([displayed(image) for image in small])
