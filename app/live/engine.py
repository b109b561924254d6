"""From a source to each pane's newest picture."""

import logging
import threading
import time
from collections.abc import Callable, Iterable
from contextlib import nullcontext
from dataclasses import replace

from pellucid.app.live.feeds import Feed, LiveFeed, Playback
from pellucid.app.live.network import NetworkWorker
from pellucid.app.live.renderer import Renderer
from pellucid.app.live.result import Request, Result, Shot
from pellucid.app.live.tuning import Tuning
from pellucid.drivers import LiveSource, Replay, Source
from pellucid.drivers.source import Health
from pellucid.processing import Frame, PellucidError
from pellucid.processing.averaging import RunningMean
from pellucid.processing.frame import Correction
from pellucid.processing.kernels import one_core
from pellucid.processing.registry import method_type

log = logging.getLogger(__name__)

Tap = Callable[[Frame], object]
Job = tuple[Renderer, Request, Result | None]
"""With the last result, whose picture stays after an error."""


class Engine:
    """Taps get every raw frame; the preview thread takes only the newest, and counts the rest.

    Call `refresh` after changing `tuning`, so that a paused frame is rendered again.
    """

    def __init__(self) -> None:
        self.tuning = Tuning()
        self.source: Source | None = None
        self.results: dict[str, Result] = {}
        """Each shown method's newest result. The dictionary is replaced, never edited."""
        self.networks: dict[str, NetworkWorker] = {}
        self.dropped = 0
        """Frames that the preview skipped. Taps got them all the same."""
        self.halvings = 0
        """How far the panes shrink a picture, so that the workers can do that for them."""
        self.frozen = False
        self.calibration: Correction | None = None
        self._feed: Feed | None = None
        self._taps: tuple[Tap, ...] = ()
        self._renderers: dict[str, Renderer] = {}
        self._average: RunningMean | None = None
        self._newest: Shot | None = None
        self._taken: Shot | None = None
        self._prepared: Shot | None = None
        self._generation = self._levels = 0
        self._changed = threading.Condition()
        self._due = self._closing = self._is_busy_aside = False
        self._aside: threading.Thread | None = None
        self._thread = threading.Thread(target=self._work, name="preview", daemon=True)
        self._thread.start()

    @property
    def newest(self) -> Frame | None:
        """The last raw frame that came, frozen or not."""
        return shot.frame if (shot := self._newest) else None

    @property
    def raw_frame(self) -> Frame | None:
        """The raw frame behind the pictures."""
        return shot.frame if (shot := self._taken) else None

    @property
    def frame(self) -> Frame | None:
        """The frame behind the pictures, calibrated and averaged."""
        return shot.frame if (shot := self._prepared) else None

    @property
    def playback(self) -> Playback | None:
        return feed if isinstance(feed := self._feed, Playback) else None

    @property
    def moving(self) -> bool:
        """Whether the pictures follow a stream of frames."""
        playback = self.playback
        return not self.frozen and (playback.playing if playback else self.source is not None)

    def health(self) -> Health:
        source, feed = self.source, self._feed
        health = source.health() if isinstance(source, LiveSource) else Health()
        return replace(health, state="stale", message=feed.error) if feed and feed.error else health

    def set_source(self, source: Source | None, position: int = 0) -> None:
        """Take a source over, and close the last one, which may take a moment."""
        feed, self._feed = self._feed, None
        if feed:
            feed.stop()
        with self._changed:
            old, self.source = self.source, source
            self._newest = self._taken = self._prepared = self.calibration = None
            self._generation += 1
            self.results, self.dropped, self.frozen = {}, 0, False
            self.set_averaging(self._average.frames if self._average else 1)
        if isinstance(source, Replay):
            self._feed = Playback(source, self._deliver, position)
        elif isinstance(source, LiveSource):
            self._feed = LiveFeed(source, self._deliver)
        if self._feed:
            self._feed.start()
        if old:
            old.close()

    def show(self, methods: Iterable[str]) -> None:
        """Choose the methods and views to render."""
        wanted = {name: method_type(name).slow for name in methods}
        with self._changed:
            for name in self.networks.keys() - wanted.keys():
                self.networks[name].close()
            self.networks = {
                name: self.networks.get(name) or NetworkWorker(name, self._publish)
                for name, slow in wanted.items()
                if slow
            }
            self._renderers = {
                name: self._renderers.get(name) or Renderer(name)
                for name, slow in wanted.items()
                if not slow
            }
            self.results = {name: self.results[name] for name in wanted if name in self.results}
            self.refresh()

    def add_tap(self, tap: Tap) -> None:
        """Have every raw frame passed to `tap`, on the source's thread. It must not block."""
        self._taps = (*self._taps, tap)

    def freeze(self, frozen: bool) -> None:
        """Hold the pictures on the present frame. The source and the taps go on."""
        self.frozen = frozen
        self.refresh()

    def set_calibration(self, calibration: Correction | None) -> None:
        """Use this for the present source's frames that bring none of their own."""
        with self._changed:
            self.calibration, self._prepared = calibration, None
            self.refresh()

    def set_averaging(self, frames: int) -> None:
        with self._changed:
            self._average, self._prepared = RunningMean(frames) if frames > 1 else None, None
            self.refresh()

    def reset_levels(self) -> None:
        self._levels += 1
        self.refresh()

    def refresh(self) -> None:
        with self._changed:
            self._due = True
            self._changed.notify()

    def close(self) -> None:
        self.show([])
        self.set_source(None)
        self._closing = True
        self.refresh()
        # A first compilation cannot be interrupted, and need not finish.
        self._thread.join(0.7)
        if self._aside and self._aside.is_alive():
            self._aside.join(0.7)

    def _deliver(self, frame: Frame) -> None:
        shot = Shot(frame, time.monotonic())
        for tap in self._taps:
            try:
                tap(frame)
            except Exception:  # One tap's fault must not starve the others.
                log.exception("a frame could not be handed on")
        with self._changed:
            self.dropped += not self.frozen and self._newest is not self._taken
            self._newest = shot
            self.refresh()

    def _work(self) -> None:
        while not self._closing:
            with self._changed:
                self._changed.wait_for(lambda: self._due)
                self._due = False
                if self._newest is not self._taken and not (self.frozen and self._taken):
                    self._taken, fresh = self._newest, True
                else:
                    fresh = self._prepared is None
                taken, prepared, generation = self._taken, self._prepared, self._generation
            if taken and fresh:
                prepared = self._prepare(taken)
                with self._changed:
                    if generation == self._generation:
                        self._prepared = prepared
            if prepared:
                self._render_all(prepared, generation)

    def _prepare(self, shot: Shot) -> Shot:
        frame = shot.frame
        try:
            frame = replace(frame, calibration=frame.calibration or self.calibration).corrected()
        except PellucidError as error:
            if self.calibration or not self._prepared:
                log.warning("The calibration is not applied: %s", error)
            frame, self.calibration = replace(frame, calibration=None), None
        if average := self._average:
            frame = average.add(frame)
        return Shot(frame, shot.arrived_s)

    def _render_all(self, shot: Shot, generation: int) -> None:
        def request_for(name: str) -> Request:
            return Request(shot, self.tuning[name], generation, self._levels)

        # In this order, so that nothing is rendered again that has just been finished aside.
        is_busy_aside, renderers, results = self._is_busy_aside, self._renderers, self.results
        quick: list[Job] = []
        heavy: list[Job] = []
        for name, renderer in renderers.items():
            request, last = request_for(name), results.get(name)
            if last is None or last.request != request:
                (heavy if renderer.is_heavy else quick).append((renderer, request, last))
        # Together, so that the panes show the same frame.
        self._publish({each.method: each.render(request, last) for each, request, last in quick})
        if heavy and not is_busy_aside:
            shares = self.moving and not all(each.is_heavy for each in renderers.values())
            self._is_busy_aside = True
            self._aside = threading.Thread(
                target=self._render_aside, args=(heavy, shares), name="baselines", daemon=True
            )
            self._aside.start()
        for name, network in self.networks.items():
            network.submit(request_for(name), self.moving)

    def _render_aside(self, jobs: list[Job], beside_stream: bool) -> None:
        try:
            with one_core() if beside_stream else nullcontext():
                for renderer, request, last in jobs:
                    if renderer.method in self._renderers:
                        self._publish({renderer.method: renderer.render(request, last)})
        finally:
            self._is_busy_aside = False
            self.refresh()

    def _publish(self, results: dict[str, Result]) -> None:
        for result in results.values():
            if result.picture is not None:
                result.reduced(self.halvings)
        with self._changed:
            self.results = self.results | {
                name: result
                for name, result in results.items()
                if result.request.generation == self._generation
                and (name in self._renderers or name in self.networks)
            }
