"""Timing the real window, as an operator meets it."""

import json
import os
import sys
import time
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import pairwise

import psutil
from PySide6.QtCore import QEvent, QEventLoop, QObject, Qt, QTimer

from pellucid.app.live.result import Result
from pellucid.app.window.launch import has_display, open_window
from pellucid.app.window.main import Window
from pellucid.app.window.pane import Pane
from pellucid.drivers import Replay
from pellucid.processing import PellucidError
from pellucid.processing.parameters import Parameters

_LEAD = 1.3


@dataclass(frozen=True)
class Pace:
    fps: dict[str, float]
    """Pictures painted a second, by method."""
    latency_ms: dict[str, float]
    """The mean time from a frame's arrival to its painting."""
    stall_ms: float
    """The longest that the window did not answer."""
    memory_mb: float


def run_until(condition: Callable[[], object], timeout_s: float) -> bool:
    """Run the event loop until the condition holds, and say whether it did."""
    deadline, loop = time.monotonic() + timeout_s, QEventLoop()
    timer = QTimer(timerType=Qt.TimerType.PreciseTimer)
    timer.timeout.connect(
        lambda: loop.quit() if condition() or time.monotonic() > deadline else None
    )
    timer.start(2)
    loop.exec()
    timer.stop()
    return bool(condition())


def wait_for_pictures(window: Window, timeout_s: float = 600) -> None:
    bench = window.bench

    def ready() -> bool:
        results = [bench.engine.results.get(name) for name in bench.methods]
        if error := next((result.error for result in results if result and result.error), None):
            raise PellucidError(error)
        return all(result and result.picture is not None for result in results)

    deadline = time.monotonic() + timeout_s
    while bench.opening or not ready():
        if time.monotonic() > deadline or not (bench.opening or bench.engine.source):
            raise PellucidError("the window showed no picture")
        run_until(lambda: False, 0.005)


class Paints(QObject):
    """Notes each result as it really reaches a pane's screen area."""

    def __init__(self, window: Window) -> None:
        super().__init__()
        window.refresh()
        self._panes: dict[QObject, Pane] = {p.canvas.viewport(): p for p in window.panes.shown}
        self.seen: dict[str, list[tuple[float, float, Parameters]]] = defaultdict(list)
        """By method: when it was painted, when its frame arrived, and its parameters."""
        for viewport in self._panes:
            viewport.installEventFilter(self)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.Paint and (result := self._panes[watched].result):
            # The timer runs once the painting is done.
            QTimer.singleShot(0, self, partial(self._note, self._panes[watched].method, result))
        return False

    def _note(self, method: str, result: Result) -> None:
        seen, shown = self.seen[method], (result.request.shot.arrived_s, result.request.parameters)
        if not seen or seen[-1][1:] != shown:
            seen.append((time.monotonic(), *shown))


def measure_pace(window: Window, seconds: float) -> Pace:
    wait_for_pictures(window)
    paints, beats = Paints(window), [time.monotonic()]
    run_until(lambda: beats.append(time.monotonic()), seconds)
    fps, latency_ms = {}, {}
    for method in window.bench.methods:
        seen = paints.seen[method]
        span_s = seen[-1][0] - seen[0][0] if len(seen) > 1 else 0
        fps[method] = (len(seen) - 1) / span_s if span_s else 0.0
        delays = [painted_s - arrived_s for painted_s, arrived_s, _ in seen]
        latency_ms[method] = 1000 * sum(delays) / max(1, len(delays))
    stall_ms = 1000 * max(later - earlier for earlier, later in pairwise(beats))
    return Pace(fps, latency_ms, stall_ms, psutil.Process().memory_info().rss / 1e6)


def measure_slider_ms(window: Window, name: str, values: list[float]) -> list[float]:
    """For each value of the active method's parameter, the time until it is on the screen."""
    bench, paints, delays = window.bench, Paints(window), []
    method, seen = bench.active_method, paints.seen[bench.active_method]
    for index, value in enumerate(values):
        run_until(lambda: False, 0.05 + 0.007 * (index % 7))  # At every phase of the frames.
        moved_s = time.monotonic()
        bench.tune(method, {name: value})
        run_until(lambda: seen and seen[-1][2] == bench.engine.tuning[method], 10)
        delays.append(1000 * (seen[-1][0] - moved_s))
    return delays


def measure_fastest_ms(window: Window, method: str) -> float:
    """The time between the pictures of a replay that comes a little faster than they do.

    A replay at full speed would take a core from the method, to read frames that are skipped.
    """
    engine, paints = window.bench.engine, Paints(window)
    source, playback, seen = engine.source, engine.playback, paints.seen[method]
    if not playback or not isinstance(source, Replay):
        raise PellucidError("only a replay can be timed")
    playback.kept_bytes, period_s = 0, 0.0
    for seconds in (0.25, 0.25, 0.75):
        playback.set_rate(_LEAD / (period_s * source.frame_rate_hz) if period_s else 100)
        seen[:] = seen[-1:]
        if not run_until(partial(_spans, seen, seconds), 600):
            raise PellucidError("the window showed too few pictures")
        period_s = (seen[-1][0] - seen[0][0]) / (len(seen) - 1)
    return 1000 * period_s


def _spans(seen: list[tuple[float, float, Parameters]], seconds: float) -> bool:
    return bool(seen) and seen[-1][0] - seen[0][0] > seconds


def main() -> None:
    """For `pellucid bench`: print the milliseconds between one pane's pictures of a replay."""
    source, method, options = sys.argv[1:]
    if not has_display():
        os.environ["QT_QPA_PLATFORM"] = "offscreen"
    window = open_window(source, json.loads(options))
    try:
        window.bench.set_methods([method])
        wait_for_pictures(window)
        print(measure_fastest_ms(window, method), flush=True)
    finally:
        window.close()
    os._exit(0)  # As `launch` does: a baseline may still be inside a library.


if __name__ == "__main__":
    main()
