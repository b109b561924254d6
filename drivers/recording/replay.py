"""Opening what was recorded."""

import logging
import os
from array import array
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from pellucid.drivers.images import IMAGE_SUFFIXES, reading
from pellucid.drivers.options import SourceOptions
from pellucid.drivers.recording.frame_file import (
    frame_index,
    frame_name,
    is_frame_file,
    read_frame,
    read_metadata,
)
from pellucid.drivers.recording.journal import (
    FORMAT,
    JOURNAL,
    LEDGER,
    Event,
    check_format,
    read_events,
)
from pellucid.drivers.source import Replay
from pellucid.processing import Frame, PellucidError

log = logging.getLogger(__name__)


def is_recording(path: Path) -> bool:
    """Whether it is a take, an experiment, or a frame that was copied out of one."""
    try:
        if not path.is_dir():
            return (path.name in (JOURNAL, LEDGER) and path.is_file()) or is_frame_file(path)
        if (path / JOURNAL).is_file() or (path / LEDGER).is_file():
            return True
        with os.scandir(path) as entries:
            last = ""
            for name in (entry.name for entry in entries if not entry.name.startswith(".")):
                if frame_index(name) is not None:
                    last = name
                elif name.lower().endswith(IMAGE_SUFFIXES):
                    return False
        return is_frame_file(path / last)
    except OSError:
        return False


def open_recording(path: Path, options: SourceOptions | None = None) -> Replay:
    options = options or SourceOptions()
    if path.name in (JOURNAL, LEDGER):
        path = path.parent
    if (path / LEDGER).is_file():
        # Experiments are built on recordings, so this import cannot stand at the top.
        from pellucid.drivers.experiment.replay import ExperimentReplay

        return ExperimentReplay(path, options)
    return (
        Recording(path, options) if path.is_dir() else FrameFiles(path, {path.stem: path}, options)
    )


class FrameFiles(Replay):
    """Recorded frames from anywhere, each under a name of its own."""

    def __init__(self, path: Path, files: dict[str, Path], options: SourceOptions) -> None:
        if not files:
            raise PellucidError(f"{path}: holds no frames")
        self.name = str(path)
        self._files = list(files.items())
        self._options = options

    def __len__(self) -> int:
        return len(self._files)

    def read(self, index: int) -> Frame:
        name, path = self._files[index]
        frame = replace(read_frame(path, self._options), name=name)
        # Frames of separate takes share no clock and no count.
        return replace(frame, time_s=None, frame_id=index) if len(self) > 1 else frame

    def files(self) -> Sequence[Path]:
        root = Path(self.name)
        return sorted(root.rglob("*.*")) if root.is_dir() else [root]


class Recording(Replay):
    """A take. Its files decide what it holds; the journal only says what should be there."""

    def __init__(self, folder: Path, options: SourceOptions) -> None:
        self.name = str(folder)
        self._folder, self._options = folder, options
        self._indices = self._find_indices()
        if (folder / JOURNAL).is_file():
            with reading(folder / JOURNAL):
                self._compare_with_journal()
        if not len(self):
            raise PellucidError(f"{folder}: this recording holds no frames")
        self.frame_rate_hz = options.frame_rate_hz or self._find_rate_hz() or self.frame_rate_hz

    def __len__(self) -> int:
        return len(self._indices)

    def read(self, index: int) -> Frame:
        return read_frame(self._path(index), self._options)

    def files(self) -> Sequence[Path]:
        return [*map(self._path, range(len(self))), self._folder / JOURNAL]

    def _path(self, index: int) -> Path:
        return self._folder / frame_name(self._indices[index])

    def _scan(self) -> Iterator[int]:
        with os.scandir(self._folder) as entries:
            for entry in entries:
                if (index := frame_index(entry.name)) is not None:
                    yield index

    def _find_indices(self) -> Sequence[int]:
        """A range, which takes no memory, unless frames were deleted from the middle."""
        count, first, last = 0, 1 << 62, -1
        for index in self._scan():
            count, first, last = count + 1, min(first, index), max(last, index)
        if not count or count == last - first + 1:
            return range(first, last + 1)
        return array("q", np.sort(np.fromiter(self._scan(), np.int64)).tobytes())

    def _compare_with_journal(self) -> None:
        journal = self._folder / JOURNAL
        start = next(read_events(journal), None) or {}
        if isinstance(start.get("format"), int) and start["format"] > FORMAT:
            check_format(start)
        last: Event = {"event": "start", "saved": 0, "missed": 0}
        # A damaged line must not lock whole frames away, so it counts as a torn one.
        for event in filter(None, read_events(journal, tail=True)):
            has_counts = all(isinstance(event.get(key), int) for key in ("saved", "missed"))
            if has_counts and event["event"] in ("frame", "end"):
                last = event
        doubts = []
        if last["event"] != "end":
            doubts.append("the take was interrupted, or is still being recorded")
        if failure := last.get("failure"):
            doubts.append(f"the take ended early: {failure}")
        if last["missed"]:
            doubts.append(f"frames missed: {last['missed']} (see {JOURNAL})")
        if (absent := last["saved"] - len(self)) > 0:
            doubts.append(f"{absent} of the {last['saved']} saved frames are not in the folder")
        if doubts:
            log.warning("%s: %s", self._folder, "; ".join(doubts))

    def _find_rate_hz(self) -> float | None:
        try:
            first, last = (read_metadata(self._path(index))["time_s"] for index in (0, -1))
            return float((len(self) - 1) / (last - first)) if last > first else None
        except (PellucidError, TypeError, KeyError):  # A bad frame is reported when it is read.
            return None
