"""What a folder holds that may be frames, in natural order."""

import os
from pathlib import Path
from typing import NamedTuple

from pellucid.drivers.images import reading
from pellucid.drivers.replay.formats import SUFFIXES
from pellucid.drivers.replay.naming import natural_key


class Listing(NamedTuple):
    files: list[Path]
    folders: list[Path]


def list_folder(folder: Path) -> Listing:
    with reading(folder), os.scandir(folder) as entries:
        visible = {
            entry.name: entry.is_dir()
            for entry in entries
            if not entry.name.startswith((".", "__MACOSX"))
        }
    listing = Listing([], [])
    for name in sorted(visible, key=natural_key):
        if visible[name]:
            listing.folders.append(folder / name)
        elif name[name.rfind(".") :].lower() in SUFFIXES:
            listing.files.append(folder / name)
    return listing


def name_of(folder: Path) -> str:
    return folder.name if folder.name not in ("", "..") else folder.resolve().name


def parent_of(folder: Path) -> Path:
    return folder.parent if folder.name not in ("", "..") else folder.resolve().parent
