"""Writing results: one image, a folder of images, or a video."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import cv2
import numpy as np

from pellucid.drivers.images import TIFF_SUFFIXES, WRITTEN_SUFFIXES, write_image
from pellucid.drivers.recording.frame_file import is_frame_file
from pellucid.drivers.storage import replacing
from pellucid.processing import PellucidError
from pellucid.processing.arrays import Array

VIDEO_CODECS = {".mp4": "mp4v", ".avi": "MJPG", ".mkv": "HFYU"}
"""What OpenCV's own FFmpeg can encode everywhere. HuffYUV is lossless, as FFV1 is, in a
sixth of its time."""
_VIDEO_RATES_HZ = 1.0, 240.0


def is_video(path: Path) -> bool:
    return path.suffix.lower() in VIDEO_CODECS


def is_image(path: Path) -> bool:
    return path.suffix.lower() in WRITTEN_SUFFIXES


class Export(ABC):
    wants_linear = False
    """Whether to write what `restore` gives, and not the picture."""

    def __init__(self, protected: Iterable[Path]) -> None:
        self.count = 0
        self._protected = list(protected)
        self._identities: set[tuple[int, int]] | None = None

    @abstractmethod
    def write(self, image: Array, name: str = "") -> Path:
        """Add one result, and return the file that holds it."""

    def check(self, path: Path) -> None:
        """Refuse a path that leads to an input, by any name or link, or to a recorded frame."""
        if not path.exists():
            return
        if self._identities is None:
            self._identities = {_identity(file) for file in self._protected if file.exists()}
        if _identity(path) in self._identities:
            raise PellucidError(f"{path}: is an input, which no output overwrites")
        if is_frame_file(path):
            raise PellucidError(f"{path}: is a recorded frame, which no output overwrites")


def _identity(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_dev, status.st_ino


class _Images(Export):
    def __init__(self, path: Path, suffix: str | None, protected: Iterable[Path]) -> None:
        """With a `suffix`, `path` is a folder."""
        super().__init__(protected)
        self._path, self._suffix = path, suffix
        self._names: set[str] = set()
        self.wants_linear = (suffix or path.suffix).lower() in TIFF_SUFFIXES

    def write(self, image: Array, name: str = "") -> Path:
        if self._suffix:
            path = self._path / (self._unused(name) + self._suffix)
        elif self.count:
            raise PellucidError(f"{self._path}: holds one image; for several, name a folder")
        else:
            path = self._path
        self.check(path)
        path.parent.mkdir(parents=True, exist_ok=True)
        write_image(path, image)
        self.count += 1
        return path

    def _unused(self, name: str) -> str:
        stem = name = name.replace("/", "_").replace("\\", "_") or f"{self.count:06d}"
        number = self.count
        while name.casefold() in self._names:  # Windows takes A and a for one file.
            name, number = f"{stem}_{number}", number + 1
        self._names.add(name.casefold())
        return name


class _Video(Export):
    def __init__(self, path: Path, partial: Path, rate_hz: float, protected: Iterable[Path]):
        super().__init__(protected)
        self._path, self._partial = path, partial
        self._rate_hz = round(float(np.clip(rate_hz, *_VIDEO_RATES_HZ)), 2)
        self._writer: cv2.VideoWriter | None = None
        self._shape: tuple[int, ...] = ()
        self._bgr: Array | None = None

    def write(self, image: Array, name: str = "") -> Path:
        if self._writer is None:
            self._shape = image.shape[:2]
        elif image.shape[:2] != self._shape:
            raise PellucidError(
                f"{self._path}: {name or 'a frame'} is {image.shape[1]}x{image.shape[0]}, "
                f"but the video is {self._shape[1]}x{self._shape[0]}"
            )
        picture = self._bgr = _even_bgr(image, self._bgr)
        if self._writer is None:
            self._path.parent.mkdir(parents=True, exist_ok=True)
            codec = cv2.VideoWriter.fourcc(*VIDEO_CODECS[self._path.suffix.lower()])
            self._writer = cv2.VideoWriter(
                str(self._partial.absolute()),
                cv2.CAP_FFMPEG,
                codec,
                self._rate_hz,
                picture.shape[1::-1],
            )
            if not self._writer.isOpened():
                raise PellucidError(f"{self._path}: a video cannot be written here, or this large")
        self._writer.write(picture)
        self.count += 1
        return self._path

    def release(self) -> None:
        if self._writer:
            self._writer.release()

    def verify(self) -> None:
        """OpenCV's writer says nothing of a full disk, so the frames are counted, undecoded."""
        if not self.count:
            raise PellucidError(f"{self._path}: there is no frame to put into the video")
        video = cv2.VideoCapture(
            str(self._partial.absolute()), cv2.CAP_FFMPEG, [cv2.CAP_PROP_FORMAT, -1]
        )
        packets = sum(1 for _ in iter(video.grab, False))
        video.release()
        if packets != self.count:
            raise PellucidError(
                f"{self._path}: {packets} of {self.count} frames were written: is the disk full?"
            )


def _even_bgr(picture: Array, reused: Array | None) -> Array:
    """The encoders drop an odd last row or column, so one is added."""
    height, width = picture.shape[:2]
    if height % 2 or width % 2:
        picture = cv2.copyMakeBorder(picture, 0, height % 2, 0, width % 2, cv2.BORDER_REPLICATE)
    code = cv2.COLOR_RGB2BGR if picture.ndim == 3 else cv2.COLOR_GRAY2BGR
    return cv2.cvtColor(picture, code, reused)


@contextmanager
def open_export(
    path: Path,
    *,
    frame_rate_hz: float = 24.0,
    image_suffix: str = ".png",
    protected: Iterable[Path] = (),
) -> Iterator[Export]:
    """A video or one image, by the suffix; otherwise a folder of images.

    Each file appears whole or not at all, and never in place of one of `protected`.
    """
    if path.is_dir() or not is_video(path):
        is_folder = path.is_dir() or not is_image(path)
        if is_folder and path.is_file():
            raise PellucidError(f"{path}: is a file, not a folder")
        images = _Images(path, image_suffix if is_folder else None, protected)
        if not is_folder:
            images.check(path)
        yield images
        return
    with replacing(path) as partial:
        video = _Video(path, partial, frame_rate_hz, protected)
        video.check(path)
        try:
            yield video
        finally:
            video.release()
        video.verify()
