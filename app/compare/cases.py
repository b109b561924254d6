"""The frames to compare on, each with its label. Nothing is kept in memory."""

import logging
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np

from pellucid.app.compare.plan import Plan
from pellucid.drivers import LiveSource, open_source
from pellucid.drivers.calibration import calibrated
from pellucid.drivers.datasets import Pair, is_dataset, open_dataset
from pellucid.drivers.images import IMAGE_SUFFIXES, read_image, read_linear
from pellucid.drivers.options import SourceOptions
from pellucid.drivers.recording import is_recording
from pellucid.drivers.replay import Item, index_file, index_tree, open_items
from pellucid.drivers.replay.labels import LabelFinder
from pellucid.drivers.replay.patterns import is_plainly_mosaic, merge_equal_channels
from pellucid.drivers.replay.source import may_hold_several
from pellucid.processing import Frame, PellucidError
from pellucid.processing.arrays import Linear
from pellucid.processing.stokes import intensity

_CAMERA_PATIENCE_S = 10
log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Case:
    name: str
    frame: Callable[[], Frame]
    label: Callable[[Frame], Linear] | None = None
    """The clear S0 of that frame."""
    files: tuple[Path, ...] = ()
    """The frame's first, the label's last."""
    concentration_percent: float | None = None


def find_cases(plan: Plan, output: Path) -> list[Case]:
    path = Path(plan.source).expanduser()
    if not path.exists():
        cases = [_live_case(plan)]
    elif is_dataset(path):
        cases = [_pair_case(pair) for pair in open_dataset(path, plan.options)]
    else:
        cases = list(_file_cases(path, plan, output.resolve()))
    if not cases:
        raise PellucidError(f"{path}: the folder holds no frames")
    if plan.label:
        label = Path(plan.label).expanduser()
        if not label.exists():
            raise PellucidError(f"{label}: no such file, for --label")
        others = [case for case in cases if not (case.files and label.samefile(case.files[0]))]
        cases = [_labelled(case, label, plan.options) for case in others or cases]
    return cases


def evenly(count: int, most: int) -> list[int]:
    """At most `most` places in `range(count)`, from the first to the last."""
    return sorted({round(place) for place in np.linspace(0, count - 1, min(count, most))})


def read_label(path: Path, options: SourceOptions, frame: Frame) -> Linear:
    """A raw frame or an angle set; an image stored as the frame's are; or any other picture."""
    if path.is_dir():
        with open_source(path, **options.values()) as source:
            return intensity(next(iter(source)).corrected())
    item = index_file(path, options)
    if not item.angles and path.suffix.lower() in IMAGE_SUFFIXES and not is_recording(path):
        image = merge_equal_channels(read_image(path))
        stack = frame.layout.arrangement == "stack"
        native = image.dtype == frame.raw.dtype and (stack or image.shape == frame.shape)
        if image.dtype.kind == "f" or not is_plainly_mosaic(image):
            if not native or image.max() > frame.full_scale:
                return read_linear(path)
            # Behind a polarizer, a pixel sees half of unpolarized light.
            light: Linear = (image - np.float32(frame.black_level)) * np.float32(2 * frame.scale)
            return light.clip(0)
    if is_recording(path):  # It knows its own depth, which is rarely the frame's.
        options = replace(options, bit_depth=None, black_level=None)
    return intensity(_read(item, options, 0))


def _labelled(case: Case, label: Path, options: SourceOptions) -> Case:
    return replace(case, label=partial(read_label, label, options), files=(*case.files, label))


def _pair_case(pair: Pair) -> Case:
    def label(_: Frame) -> Linear:
        return intensity(pair.label())

    return Case(pair.name, pair.frame, label, pair.files, pair.concentration_percent)


def _live_case(plan: Plan) -> Case:
    with open_source(plan.source, **plan.options.values()) as source:
        assert isinstance(source, LiveSource)
        frame = source.grab(_CAMERA_PATIENCE_S)
        if frame is None:
            raise PellucidError(f"{source.name}: no frame came in {_CAMERA_PATIENCE_S} s")
        clear = source.clear_picture() if hasattr(source, "clear_picture") else None
    return Case(source.name, frame.corrected, None if clear is None else lambda _: clear)


def _file_cases(path: Path, plan: Plan, output: Path) -> Iterator[Case]:
    options = plan.options
    if is_recording(path):
        items = [Item(path.resolve().stem, (path,))]
    elif not path.is_dir():
        items = [index_file(path, options)]
    elif output == path.resolve():
        raise PellucidError(f"{path}: the report would land among its own inputs: change -o")
    else:
        items = index_tree(path, options)
        if path.resolve() in output.parents:
            items = [item for item in items if output not in item.paths[0].resolve().parents]
    finder = LabelFinder()
    labels = [None if plan.label else finder.find(item.paths[0]) for item in items]
    taken = set(labels)
    for item, label in zip(items, labels, strict=True):
        if item.paths[0] in taken:
            continue
        for name, index in _frames_of(item, plan):
            case = Case(name, partial(_read, item, options, index), files=item.paths)
            yield _labelled(case, label, options) if label else case


def _frames_of(item: Item, plan: Plan) -> list[tuple[str, int]]:
    count = 1
    if may_hold_several(item):
        try:
            with open_items(item.name, [item], plan.options) as replay:
                count = len(replay)
        except PellucidError:
            pass  # It is reported when it is read.
    if count == 1:
        return [(item.name, 0)]
    if count > plan.extent.frames:
        log.info("%s: %d of its %d frames (--frames)", item.name, plan.extent.frames, count)
    return [(f"{item.name}_{index:06}", index) for index in evenly(count, plan.extent.frames)]


def _read(item: Item, options: SourceOptions, index: int) -> Frame:
    with open_items(item.name, [item], options) as replay:
        source = calibrated(replay, options.calibration) if options.calibration else replay
        return source.read(index).corrected()
