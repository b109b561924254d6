"""Everything that `pellucid bench` times, on frames from the simulated tank."""

import itertools
import shutil
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from importlib.util import find_spec
from pathlib import Path

import numpy as np

from pellucid.app.bench.peers import PEERS, peer_read, peer_write
from pellucid.drivers import Replay, open_source
from pellucid.drivers.export import VIDEO_CODECS, open_export
from pellucid.drivers.images import write_image
from pellucid.drivers.pixel_formats import FORMATS, PixelFormat
from pellucid.drivers.recording import Plan, Recorder
from pellucid.drivers.storage import replacing
from pellucid.processing import Frame, Pipeline
from pellucid.processing.inspection import angle_planes
from pellucid.processing.registry import method_names, method_type

Work = Callable[[], object]
_FRAMES = 3
_PLAINEST = "raw"
"""The view that adds least to the time of a reader."""


@dataclass(frozen=True)
class Case:
    """What is None has no meaning for this case."""

    api: Work
    peer: Work | None = None
    command: list[object] | None = None
    window: tuple[Path, str, dict[str, object]] | None = None
    frames: int = 1
    """How many `api` handles in one call."""


@dataclass
class Cases:
    """The cases of one size and sensor. Each is made only when it is called."""

    size: tuple[int, int]
    sensor: str
    folder: Path

    def all(self) -> dict[str, Callable[[], Case]]:
        found: dict[str, Callable[[], Case]] = {
            "machine copy": self._copy,
            "machine write": self._write_plainly,
        }
        for name in method_names():
            if not (kind := method_type(name)).requires:
                found[f"{kind.kind} {name} preview"] = partial(self._preview, name)
                found[f"{kind.kind} {name} restore"] = partial(self._restore, name)
        # Formats that differ in name alone share a decoder.
        shapes = {(f.bit_depth, f.packing, f.channels): f for f in reversed(FORMATS.values())}
        for each in reversed(shapes.values()):
            found[f"decoder {each.name}"] = partial(self._decode, each)
        for suffix in ("png", "tif", "bmp", "jpg", "npy", "mkv", "angles", "recording"):
            found[f"reader {suffix}"] = partial(self._read, suffix)
        for suffix in (".png", ".jpg", ".tif", *VIDEO_CODECS):
            found[f"writer {suffix[1:]}"] = partial(self._write, suffix)
        return found | {"writer recording": self._record}

    @cached_property
    def frames(self) -> list[Frame]:
        with open_source(f"sim:{self.sensor}", size=self.size) as source:
            return list(itertools.islice(source, _FRAMES))

    def _stored(self, kind: str) -> Path:
        """The frames as files of one kind."""
        path = self.folder / kind
        if path.exists():
            return path
        if kind == "recording":
            self._record_into(path)
            return path
        path.mkdir()
        if f".{kind}" in VIDEO_CODECS:
            with open_export(path / f"video.{kind}") as video:
                for frame in self.frames:
                    video.write(frame.raw)
            return path
        for letter, frame in zip("abcdef", self.frames, strict=False):
            if kind == "npy":
                np.save(path / letter, frame.raw)
            elif kind == "angles":
                for angle, plane in zip(frame.layout.angles, angle_planes(frame), strict=True):
                    write_image(path / f"{letter}_{angle:.0f}.png", np.ascontiguousarray(plane))
            else:
                write_image(path / f"{letter}.{kind}", frame.raw)
        return path

    def _process(self, source: Path, method: str, suffix: str, *flags: object) -> list[object]:
        words = ["process", source, "--frames", 1, "--method", method, *flags]
        return [*words, "--sensor", self.sensor, "-o", self.folder / f"out{suffix}"]

    def _copy(self) -> Case:
        """With `_write_plainly`, the limit of whatever only moves a frame's bytes."""
        return Case(self.frames[0].raw.copy)

    def _write_plainly(self) -> Case:
        image, path = Pipeline("s0").restore(self.frames[0]), self.folder / "plain"

        def write() -> None:
            with replacing(path) as hidden:
                image.tofile(hidden)

        return Case(write)

    def _preview(self, method: str) -> Case:
        pipeline, stream = Pipeline(method), itertools.cycle(self.frames)
        has_peer = method in PEERS and find_spec("polanalyser")
        return Case(
            lambda: pipeline.preview(next(stream)),
            (lambda: PEERS[method](next(stream))) if has_peer else None,
            self._process(self._stored("tif"), method, ".png"),
            (self._stored("tif"), method, {"sensor": self.sensor}),
        )

    def _restore(self, method: str) -> Case:
        frame = self.frames[0]
        command = self._process(self._stored("tif"), method, ".tif")
        return Case(lambda: Pipeline(method).restore(frame), command=command)

    def _decode(self, pixel_format: PixelFormat) -> Case:
        from harvesters.util.pfnc import Dictionary

        width, height = (side // (2 if pixel_format.channels > 1 else 1) for side in self.size)
        length = pixel_format.image_bytes(width, height)
        data = np.random.default_rng(0).integers(0, 256, length, np.uint8)
        proxy = Dictionary.get_proxy(pixel_format.name) if pixel_format.packing else None
        return Case(
            partial(pixel_format.decode, data, width, height),
            partial(proxy.expand, data) if proxy else None,
        )

    def _read(self, kind: str) -> Case:
        path = self._stored(kind)
        source, indices = open_source(path, sensor=self.sensor), itertools.cycle(range(_FRAMES))
        assert isinstance(source, Replay)

        def read() -> None:
            for _ in range(_FRAMES):
                source.read(next(indices))
            source.close()

        return Case(
            read,
            None if kind in ("angles", "recording") else partial(peer_read, path),
            self._process(path, _PLAINEST, ".tif"),
            (path, _PLAINEST, {"sensor": self.sensor}),
            _FRAMES,
        )

    def _write(self, suffix: str) -> Case:
        pipeline, path = Pipeline(), self.folder / f"out{suffix}"
        image = (pipeline.restore if suffix == ".tif" else pipeline.preview)(self.frames[0])
        count = _FRAMES if suffix in VIDEO_CODECS else 1

        def write() -> None:
            with open_export(path) as output:
                for _ in range(count):
                    output.write(image)

        command = self._process(self._stored("tif"), pipeline.name, suffix)
        return Case(write, partial(peer_write, path, image, count), command, frames=count)

    def _record(self) -> Case:
        def record() -> None:
            self._record_into(path := self.folder / "take")
            shutil.rmtree(path)

        size = "x".join(map(str, self.size))
        command = ["record", f"sim:{self.sensor}", "--size", size, "--frames", 1]
        return Case(record, command=[*command, "-o", self.folder / "typed"], frames=_FRAMES)

    def _record_into(self, path: Path) -> None:
        with Recorder(path, Plan()) as recorder:
            for frame in self.frames:
                recorder.offer(frame, wait=True)
