"""Finding a frame's clear-water picture by its name."""

import os
from collections import Counter, defaultdict
from collections.abc import Mapping
from functools import cache
from pathlib import Path

from pellucid.drivers.replay import naming
from pellucid.drivers.replay.listing import list_folder, name_of, parent_of

_PLAIN_WORDS = {*naming.LABEL_WORDS, "water", "ground", "image", "img"}


def find_label(path: Path) -> Path | None:
    """The clear-water picture of a frame or of a folder's one scene, such as `clear.png`."""
    return LabelFinder().find(path)


class LabelFinder:
    """`find_label` for many frames. It lists each folder once, and misses later changes."""

    def __init__(self) -> None:
        listed = cache(list_folder)
        self._files = cache(lambda at: _Labels({path: path.stem for path in listed(at).files}))
        self._folders = cache(lambda at: _Labels({path: path.name for path in listed(at).folders}))
        self._by_stem = cache(
            lambda at: {naming.folded(path.stem): path for path in reversed(listed(at).files)}
        )

    def find(self, path: Path) -> Path | None:
        folder, stem = (path, "") if path.is_dir() else (path.parent, path.stem)
        name, parent = name_of(folder), parent_of(folder)
        if found := self._files(folder).best(f"{stem} {name}", path):
            return found
        if stem and os.access(parent, os.R_OK):
            found = self._folders(parent).best(name, parent / name)
        return self._by_stem(found).get(naming.folded(stem)) if found else None


class _Labels:
    """A label's name has a label's word, and no other word that the frame's name lacks."""

    def __init__(self, names: Mapping[Path, str]) -> None:
        named = ((path, set(naming.words(name))) for path, name in names.items())
        labels = [(path, words) for path, words in named if words & {*naming.LABEL_WORDS}]
        uses = Counter(word for _, words in labels for word in words)
        # Under its rarest word, so that a frame meets few labels even where each has its own.
        self._filed = defaultdict[str, list[tuple[int, Path, set[str]]]](list)
        for place, (path, words) in enumerate(labels):
            key = min(words - _PLAIN_WORDS, key=uses.__getitem__, default="")
            self._filed[key].append((place, path, words))

    def best(self, name: str, own: Path) -> Path | None:
        """The one that shares the most words; among equals, the first."""
        allowed = {*naming.words(name), *_PLAIN_WORDS}
        fits = [
            (-len(words), place, path)
            for key in ("", *allowed)
            for place, path, words in self._filed.get(key, ())
            if words <= allowed and path != own
        ]
        return min(fits)[2] if fits else None
