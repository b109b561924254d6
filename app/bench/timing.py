"""Timing one piece of work three ways: through the API, the command line and the window."""

import json
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path

from pellucid.processing import PellucidError

_BUDGET_S = 0.3
_LONG_S = 3.0
_LEAST_CALLS = 3


def time_call_ms(work: Callable[[], object]) -> float:
    """The median of as many calls as fit a short time. The first may compile, and is left out."""
    times: list[float] = []
    while len(times) <= _LEAST_CALLS or sum(times[1:]) < _BUDGET_S:
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
        if len(times) > 1 and times[-1] > _LONG_S:
            break
    return 1000 * statistics.median(times[1:])


def time_command_ms(words: Sequence[object], home: Path) -> float:
    """One whole `pellucid` command, the interpreter's start included."""
    start = time.perf_counter()
    _python("pellucid.app", words, home)
    return 1000 * (time.perf_counter() - start)


def time_window_ms(source: Path, method: str, options: dict[str, object], home: Path) -> float:
    """The time between painted pictures, with one pane on a replay that keeps ahead."""
    return float(_python("pellucid.app.window.timing", [source, method, json.dumps(options)], home))


def _python(module: str, words: Sequence[object], home: Path) -> str:
    done = subprocess.run(
        [sys.executable, "-m", module, *map(str, words)],
        env=os.environ | {"PELLUCID_HOME": str(home), "PYTHONIOENCODING": "utf-8"},
        capture_output=True,
        encoding="utf-8",
    )
    if done.returncode:
        raise PellucidError(done.stderr.strip().rpartition("\n")[2] or f"exit {done.returncode}")
    return done.stdout
