"""From a folder's files to the frames that they make, by name and, in doubt, by content."""

import logging
import os
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import islice
from pathlib import Path

from pellucid.drivers.options import SourceOptions
from pellucid.drivers.recording import is_recording
from pellucid.drivers.replay import naming
from pellucid.drivers.replay.formats import peek
from pellucid.drivers.replay.listing import list_folder, name_of, parent_of
from pellucid.drivers.replay.naming import Group, Item, family, find_groups, folded, natural_key
from pellucid.drivers.replay.patterns import bayer_phase, is_plainly_mosaic
from pellucid.processing import PellucidError
from pellucid.processing.sensing import looks_like_mosaic

MAX_DEPTH = 4
MAX_FOLDERS = 10_000
_LARGE_FOLDER = 200
_LOOKS_PER_FOLDER = 8
log = logging.getLogger(__name__)


def index_folder(folder: Path, options: SourceOptions | None = None) -> list[Item]:
    """A folder's frames in natural order; if it has none of its own, those of its subfolders."""
    return _distinct(list(_Indexer(options or SourceOptions()).walk(folder, everything=False)))


def index_tree(folder: Path, options: SourceOptions | None = None) -> list[Item]:
    """The frames of a folder and of all below it. A recording is one item: its folder."""
    return _distinct(list(_Indexer(options or SourceOptions()).walk(folder, everything=True)))


def find_sources(folder: Path, options: SourceOptions | None = None) -> list[Path]:
    """One path for `open_source` for each file, angle set or recording in a tree."""
    return [item.paths[0] for item in index_tree(folder, options)]


def index_file(path: Path, options: SourceOptions) -> Item:
    """The angle set that the file belongs to, or else the file alone."""
    folder, alone = path.parent, Item(path.stem, (path,))
    if not (naming.may_hold_angle(path.stem) or naming.may_hold_angle(name_of(folder))):
        return alone
    try:
        with os.scandir(folder) as entries:
            large = next(islice(entries, _LARGE_FOLDER, None), None)
        if large:
            sets = _remembered_sets(
                folder, options, folder.stat().st_ino, folder.stat().st_mtime_ns
            )
        else:
            sets = _sets_by_member(folder, options, path)
    except (PellucidError, OSError):  # A folder that cannot be listed hides no readable file.
        return alone
    return sets.get(folded(path.name), alone)


@lru_cache(2)
def _remembered_sets(folder: Path, options: SourceOptions, *_state: int) -> dict[str, Item]:
    """A shell's glob opens each file of a folder alone: that must not index it every time."""
    return _sets_by_member(folder, options)


def _sets_by_member(
    folder: Path, options: SourceOptions, only: Path | None = None
) -> dict[str, Item]:
    indexer = _Indexer(options)
    items = indexer.beside(folder) + indexer.sets(list_folder(folder).files, only)
    return {
        folded(path.name): item for item in items for path in item.paths if path.parent == folder
    }


class _Indexer:
    """Each look at content serves every name of the same family, so huge folders open lazily."""

    def __init__(self, options: SourceOptions) -> None:
        self._options = options
        self._verdicts: dict[object, bool] = {}
        self._looks: dict[object, list[bool]] = defaultdict(list)
        self._visited = 0

    def walk(self, folder: Path, everything: bool, depth: int = 0) -> Iterator[Item]:
        self._visited += 1
        files, folders = list_folder(folder)
        parallel = self._parallel(folders)
        own = self.beside(folder) if not depth else []
        items = (own or self._files(files, bool(parallel))) + parallel
        yield from items
        if (items and not everything) or depth == MAX_DEPTH:
            return
        used = {path.parent for item in parallel for path in item.paths}
        for child in folders:
            if self._visited > MAX_FOLDERS:
                raise PellucidError(f"{folder}: over {MAX_FOLDERS} folders: choose one of them")
            if is_recording(child):
                yield Item(child.name, (child,))
            elif child not in used and os.access(child, os.R_OK):
                for item in self.walk(child, True, depth + 1):
                    same = item.name == child.name
                    yield item if same else replace(item, name=f"{child.name}_{item.name}")

    def sets(self, files: Sequence[Path], only: Path | None = None) -> list[Item]:
        items = []
        for group in find_groups([file.stem for file in files], [file.suffix for file in files]):
            paths = tuple(files[place] for place in group.members)
            wanted = only is None or any(folded(only.name) == folded(path.name) for path in paths)
            if wanted and self._are_angles(paths, group):
                items.append(Item(group.name or name_of(paths[0].parent), paths, group.angles))
        return items

    def beside(self, folder: Path) -> list[Item]:
        """The sets that a folder of one angle makes with the folders of the others."""
        if not naming.may_hold_angle(name_of(folder)) or not os.access(parent_of(folder), os.R_OK):
            return []
        siblings = list_folder(parent_of(folder)).folders
        return self._parallel(
            [folder if f.name == name_of(folder) else f for f in siblings], folder
        )

    def _parallel(self, folders: Sequence[Path], only: Path | None = None) -> list[Item]:
        items = []
        groups = [
            group
            for group in find_groups([name_of(folder) for folder in folders])
            if only is None or only in (folders[place] for place in group.members)
        ]
        for group in groups:
            listings = [list_folder(folders[place]).files for place in group.members]
            if self.sets(listings[0][:100]):  # Then the folders' numbers are doses or scenes.
                continue
            scenes = _match(listings, group.angles)
            whole = next((scene for scene in scenes if len(scene) > 1), None)
            if whole and self._are_angles(tuple(whole.values()), group):
                prefix = f"{group.name}_" if len(groups) > 1 and group.name else ""
                for scene in scenes:
                    paths = tuple(scene.values())
                    angles = tuple(scene) if len(scene) > 1 else ()
                    items.append(Item(prefix + paths[0].stem, paths, angles))
        return sorted(items, key=lambda item: natural_key(item.name))

    def _files(self, files: Sequence[Path], beside_sets: bool) -> list[Item]:
        sets = self.sets(files)
        taken = {path for item in sets for path in item.paths}
        singles = [file for file in files if file not in taken]
        among_sets = beside_sets or bool(sets)
        frames = [file for file in singles if not self._is_extra(file, among_sets)]
        if not among_sets:
            frames = frames or singles
            angles = self._options.angles or ()
            if 1 < len(frames) == len(angles) and not self._is_mosaic(frames[0], certain=False):
                return [Item(name_of(frames[0].parent), tuple(frames), angles)]
        items = sets + [Item(file.stem, (file,)) for file in frames]
        return sorted(items, key=lambda item: natural_key(item.name)) if sets else items

    def _is_extra(self, file: Path, among_sets: bool) -> bool:
        if naming.is_derived(file.stem):
            return True
        word = naming.extra_word(file.stem)
        if not (word or among_sets):
            return False
        key = (file.parent, word or family(file.name))
        if key not in self._verdicts:
            self._verdicts[key] = not self._is_mosaic(file, certain=among_sets) or (
                among_sets and word in naming.LABEL_WORDS
            )
        if self._verdicts[key] and not word:
            log.warning("%s: left out: neither a mosaic nor part of a set of angles", file)
        return self._verdicts[key]

    def _are_angles(self, paths: Sequence[Path], group: Group) -> bool:
        """Once several sets of a folder agree, the rest are taken to be like them."""
        key = (paths[0].parent, family(paths[0].name), group.angles)
        looked = self._looks[paths[0].parent, group.angles]
        if key not in self._verdicts and len(looked) >= _LOOKS_PER_FOLDER and len(set(looked)) == 1:
            return looked[0]
        if key not in self._verdicts:
            # Crossed polarizers can leave one image too dark to judge.
            self._verdicts[key] = not any(is_recording(path) for path in paths[:1]) and not any(
                self._is_mosaic(path, group.certain, unreadable=not group.certain)
                for path in paths[:2]
            )
            looked.append(self._verdicts[key])
        return self._verdicts[key]

    def _is_mosaic(self, path: Path, certain: bool, unreadable: bool = True) -> bool:
        """With `certain`, only where there is no doubt of it."""
        image = peek(path, self._options)
        if image is None:
            return unreadable
        if certain or image.ndim == 3:
            return is_plainly_mosaic(image)
        return looks_like_mosaic(image) and not bayer_phase(image)


def _match(listings: Sequence[list[Path]], angles: Sequence[float]) -> list[dict[float, Path]]:
    """Each scene's files by angle. Their names are equal, or differ in the angle alone."""

    def by_name(repeat_angle: bool) -> list[dict[float, Path]]:
        scenes: dict[tuple[str, str], dict[float, Path]] = defaultdict(dict)
        for angle, files in zip(angles, listings, strict=True):
            for file in files:
                stem = naming.without_angle(file.stem, angle) if repeat_angle else file.stem
                scenes[folded(stem), file.suffix.lower()][angle] = file
        return list(scenes.values())

    return min(by_name(False), by_name(True), key=len)


def _distinct(items: list[Item]) -> list[Item]:
    """Outputs are named after items, also on disks that ignore letter case."""
    counts = Counter(item.name.casefold() for item in items)
    for place, item in enumerate(items):
        if counts[item.name.casefold()] > 1:
            name = stem = f"{item.name}_{item.paths[0].suffix[1:]}"
            number = 1
            while name.casefold() in counts:
                number += 1
                name = f"{stem}_{number}"
            counts[name.casefold()] = 1
            items[place] = replace(item, name=name)
    return items
