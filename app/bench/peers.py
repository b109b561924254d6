"""What a user of OpenCV and of polanalyser, the usual library for these sensors, would write."""

from pathlib import Path

import cv2
import numpy as np

from pellucid.drivers.export import VIDEO_CODECS, is_video
from pellucid.processing import Frame
from pellucid.processing.arrays import Array, Linear, Picture

_ANGLES = np.deg2rad([0, 45, 90, 135])


def peer_stokes(frame: Frame) -> Array:
    """(H, W[, 3], 3) in counts, from a mosaic in Sony's layout. Colour is in BGR order."""
    import polanalyser

    code = polanalyser.COLOR_PolarRGB if frame.layout.color else polanalyser.COLOR_PolarMono
    stokes: Array = polanalyser.calcLinearStokes(polanalyser.demosaicing(frame.raw, code), _ANGLES)
    return stokes


def peer_s0(frame: Frame) -> Linear:
    """S0 as `Pipeline("s0").restore` gives it."""
    s0 = peer_stokes(frame)[..., 0] * frame.scale
    return (s0[..., ::-1] if frame.layout.color else s0).astype(np.float32)


def peer_ifm(frame: Frame) -> Picture:
    """Eq. 5 in NumPy to 8 bits, with fixed parameters: no estimation, smoothing or gamma."""
    stokes = peer_stokes(frame)
    alpha, eta, p_s, s_inf, theta = 0.99, 1.13, 0.6, 2.0 * frame.full_scale, np.deg2rad(28)
    veil = (stokes[..., 1] * np.cos(2 * theta) + stokes[..., 2] * np.sin(2 * theta)) / (eta * p_s)
    restored = (stokes[..., 0] - veil) / (alpha * np.maximum(1 - veil / s_inf, 0.05))
    picture: Picture = np.clip(restored * (255 / s_inf), 0, 255).astype(np.uint8)
    return picture


def peer_dolp(frame: Frame) -> Picture:
    import polanalyser

    with np.errstate(divide="ignore", invalid="ignore"):
        degree = np.nan_to_num(polanalyser.cvtStokesToDoLP(_one_channel(frame)))
    picture: Picture = polanalyser.applyColorToDoP(degree)
    return picture


def peer_aolp(frame: Frame) -> Picture:
    import polanalyser

    angle = polanalyser.cvtStokesToAoLP(_one_channel(frame))
    picture: Picture = polanalyser.applyColorToAoLP(angle)
    return picture


def _one_channel(frame: Frame) -> Array:
    stokes = peer_stokes(frame)
    return stokes[:, :, 1] if frame.layout.color else stokes


PEERS = {"ifm": peer_ifm, "dolp": peer_dolp, "aolp": peer_aolp}
"""By the name of the method whose preview each matches. They need polanalyser installed."""


def peer_read(folder: Path) -> None:
    for file in folder.glob("*.*"):
        if is_video(file):
            video = cv2.VideoCapture(str(file), cv2.CAP_FFMPEG)
            while video.read()[0]:
                pass
            video.release()
        elif file.suffix == ".npy":
            np.load(file)
        else:
            cv2.imdecode(np.fromfile(file, np.uint8), cv2.IMREAD_UNCHANGED)


def peer_write(path: Path, image: Array, frames: int) -> None:
    if not is_video(path):
        cv2.imencode(path.suffix, image)[1].tofile(path)
        return
    codec, size = cv2.VideoWriter.fourcc(*VIDEO_CODECS[path.suffix]), image.shape[1::-1]
    video = cv2.VideoWriter(str(path), cv2.CAP_FFMPEG, codec, 24, size, image.ndim == 3)
    for _ in range(frames):
        video.write(image)
    video.release()
