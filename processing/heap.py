"""How much freed memory glibc keeps. Too little costs time, and too much looks like a leak."""

import ctypes
import platform

import numpy as np

_IS_GLIBC = platform.libc_ver()[0] == "glibc"
_TRIM_THRESHOLD, _MMAP_THRESHOLD, _ARENA_MAX = -1, -3, -8
_LARGEST_KEPT = 32 << 20


def keep_freed_frames() -> None:
    """Faulting a frame's buffers in again would take twice as long as painting it.

    glibc keeps twice the largest block that it has seen freed, so this changes no setting.
    """
    np.empty(_LARGEST_KEPT - (1 << 20), np.uint8)


def keep_freed_tensors() -> None:
    """A network frees far more between frames."""
    _set(_TRIM_THRESHOLD, 512 << 20)
    _set(_MMAP_THRESHOLD, _LARGEST_KEPT)


def share_one_heap() -> None:
    """Before threads start. Otherwise each gets a heap of its own, which never shrinks."""
    _set(_ARENA_MAX, 1)


def release_freed_memory() -> None:
    if _IS_GLIBC:
        ctypes.CDLL(None).malloc_trim(0)


def _set(option: int, value: int) -> None:
    if _IS_GLIBC:
        ctypes.CDLL(None).mallopt(option, value)
