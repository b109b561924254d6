"""Compiling pixel kernels, and spreading work over the cores."""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from itertools import pairwise
from typing import Any, TypeVar, cast

import numba

from pellucid.processing.heap import keep_freed_frames

Function = TypeVar("Function", bound=Callable[..., Any])
Part = TypeVar("Part")
Outcome = TypeVar("Outcome")

_CORES = min(os.cpu_count() or 1, 8)
_MIN_BAND_ROWS = 64
_pool = ThreadPoolExecutor(_CORES, thread_name_prefix="kernel")
keep_freed_frames()


class _Thread(threading.local):
    is_alone = False


_thread = _Thread()


def kernel(function: Function) -> Function:
    """Compile to cached machine code that runs without the GIL."""
    compile_ = numba.njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
    return cast(Function, compile_(function))


@contextmanager
def one_core() -> Iterator[None]:
    """Within it, this thread spreads nothing."""
    before, _thread.is_alone = _thread.is_alone, True
    try:
        yield
    finally:
        _thread.is_alone = before


def spread(function: Callable[[Part], Outcome], parts: Sequence[Part]) -> list[Outcome]:
    """`function` of each part, on every core. Work within a part stays on its thread.

    numba's own `parallel=True` aborts when two threads launch kernels at once.
    """
    if len(parts) < 2 or _thread.is_alone:
        return [function(part) for part in parts]
    outcomes: dict[int, Outcome] = {}
    # Threads that work side by side in a new array would each clear the same huge page.
    per_core = -(-len(parts) // _CORES)
    waiting = iter(sorted(range(len(parts)), key=lambda index: index % per_core))

    def work() -> None:
        with one_core():
            for index in waiting:
                outcomes[index] = function(parts[index])

    helpers = [_pool.submit(work) for _ in range(min(_CORES, len(parts)) - 1)]
    try:
        work()
    finally:
        list(waiting)  # After an error or Ctrl+C, no further part is begun.
        # A helper that has found no free thread yet would only add delay.
        started = wait([helper for helper in helpers if not helper.cancel()]).done
    for helper in started:
        helper.result()
    return [outcomes[index] for index in range(len(parts))]


def spans(length: int, count: int) -> list[tuple[int, int]]:
    """Starts and stops of `count` even parts of `range(length)`."""
    return list(pairwise(length * index // count for index in range(count + 1)))


def in_bands(function: Callable[..., None], rows: int, *arguments: Any) -> None:
    """Call `function(start, stop, *arguments)` on bands that cover `range(rows)`, in parallel."""
    count = 1 if _thread.is_alone else max(1, min(_CORES, rows // _MIN_BAND_ROWS))
    spread(lambda band: function(*band, *arguments), spans(rows, count))
