"""Files and folders, replayed as a camera would deliver them."""

from pellucid.drivers.replay.folders import (
    find_sources,
    index_file,
    index_folder,
    index_tree,
)
from pellucid.drivers.replay.labels import find_label
from pellucid.drivers.replay.naming import Item
from pellucid.drivers.replay.source import open_items, open_replay, read_item

__all__ = [
    "Item",
    "find_label",
    "find_sources",
    "index_file",
    "index_folder",
    "index_tree",
    "open_items",
    "open_replay",
    "read_item",
]
