import threading
from dataclasses import replace

import numpy as np
import pytest

from pellucid.app.live.engine import Engine
from pellucid.processing import PellucidError, Pipeline
from pellucid.processing.baselines.he import He
from pellucid.processing.views import S0View
from support.frames import FedSource, ListReplay, veiled_frame
from support.window import PATIENCE_MS


@pytest.fixture
def engine():
    made = Engine()
    yield made
    made.close()


@pytest.fixture
def until(qtbot):
    return lambda condition: qtbot.waitUntil(lambda: bool(condition()), timeout=PATIENCE_MS)


def numbered(count):
    frame = veiled_frame()
    return [replace(frame, frame_id=index) for index in range(count)]


def shown_id(engine, method="s0"):
    return result.frame.frame_id if (result := engine.results.get(method)) else None


def hold_preview(monkeypatch, kind):
    entered, release, preview = threading.Event(), threading.Event(), kind.preview

    def stuck(self, frame):
        entered.set()
        release.wait()
        return preview(self, frame)

    monkeypatch.setattr(kind, "preview", stuck)
    return entered, release


def test_a_still_gives_the_apis_picture_and_is_rendered_again_when_tuned(engine, until):
    frame = veiled_frame()
    engine.show(["ifm"])
    engine.set_source(ListReplay([frame]))
    until(lambda: "ifm" in engine.results)
    pipeline = Pipeline("ifm")
    assert np.array_equal(engine.results["ifm"].picture, pipeline.preview(frame))

    engine.tuning.set("ifm", {"alpha": 0.5})
    engine.refresh()
    until(lambda: engine.results["ifm"].request.parameters.alpha == 0.5)
    pipeline.update(alpha=0.5)
    assert np.array_equal(engine.results["ifm"].picture, pipeline.preview(frame))


def test_a_slow_baseline_holds_no_pane_back_and_ends_on_the_newest_frame(
    engine, until, monkeypatch
):
    entered, release = hold_preview(monkeypatch, He)
    engine.show(["he", "s0"])
    engine.set_source(source := FedSource())
    for frame in numbered(4):
        source.queue.put(frame)
        until(lambda frame=frame: entered.is_set() and shown_id(engine) == frame.frame_id)
    assert shown_id(engine, "he") is None
    release.set()
    until(lambda: shown_id(engine, "he") == 3)


def test_taps_get_every_frame_while_a_stuck_preview_drops_and_counts(engine, until, monkeypatch):
    entered, release = hold_preview(monkeypatch, S0View)
    source, tapped = FedSource(), []
    engine.add_tap(lambda frame: 1 / 0)
    engine.add_tap(lambda frame: tapped.append(frame.frame_id))
    engine.show(["s0"])
    engine.set_source(source)
    first, *others = numbered(10)
    source.queue.put(first)
    until(entered.is_set)
    for frame in others:
        source.queue.put(frame)
    until(lambda: engine.newest.frame_id == 9)
    release.set()
    until(lambda: shown_id(engine) == 9)
    assert tapped == list(range(10))
    assert engine.dropped == 8


def test_freezing_holds_the_picture_but_not_the_source(engine, until):
    source, frames = FedSource(), numbered(2)
    engine.show(["s0"])
    engine.set_source(source)
    source.queue.put(frames[0])
    until(lambda: shown_id(engine) == 0)
    engine.freeze(True)
    source.queue.put(frames[1])
    until(lambda: engine.newest.frame_id == 1)
    engine.show(["s0", "dolp"])
    until(lambda: "dolp" in engine.results)
    assert shown_id(engine, "dolp") == shown_id(engine) == 0
    engine.freeze(False)
    until(lambda: shown_id(engine) == 1)


def test_a_new_source_closes_the_old_and_shows_nothing_of_it(engine, until):
    old = FedSource()
    engine.show(["s0"])
    engine.set_source(old)
    old.queue.put(veiled_frame())
    until(lambda: engine.results)
    engine.set_source(FedSource())
    assert old.closed
    assert not engine.results and engine.frame is None


def test_a_failing_method_keeps_its_last_picture_and_says_why(engine, until, monkeypatch):
    def refuse(self, frame):
        raise PellucidError("no light")

    source, frames = FedSource(), numbered(2)
    engine.show(["s0"])
    engine.set_source(source)
    source.queue.put(frames[0])
    until(lambda: engine.results)
    picture = engine.results["s0"].picture
    monkeypatch.setattr(S0View, "preview", refuse)
    source.queue.put(frames[1])
    until(lambda: engine.results["s0"].error == "no light")
    assert engine.results["s0"].picture is picture


def test_playback_loops_past_a_bad_frame_and_stops_at_the_end_unless_looping(engine, until, caplog):
    frames, seen = numbered(4), []
    frames[2] = None
    engine.add_tap(lambda frame: seen.append(frame.frame_id))
    engine.set_source(ListReplay(frames))
    until(lambda: len(seen) >= 6)
    assert seen[:6] == [0, 1, 3, 0, 1, 3]
    assert "frame 2 is damaged" in caplog.text
    engine.playback.looping = False
    until(lambda: not engine.playback.playing)
    assert engine.playback.position == 3


def test_playback_keeps_recorded_time_and_can_be_stepped_and_scrubbed(engine, until):
    frames = [replace(frame, time_s=1000.0 * frame.frame_id) for frame in numbered(5)]
    engine.show(["s0"])
    engine.set_source(ListReplay(frames))
    playback = engine.playback
    until(lambda: shown_id(engine) == 0)
    assert playback.playing and playback.position == 0
    playback.step(-1)
    until(lambda: shown_id(engine) == 4)
    assert not playback.playing
    playback.seek(2)
    until(lambda: shown_id(engine) == 2)
    playback.looping = False
    playback.set_rate(1e6)
    playback.play()
    until(lambda: shown_id(engine) == 4)


def test_a_short_loop_is_read_only_once(engine, until):
    replay, reads, seen = ListReplay(numbered(3)), [], []
    read = replay.read
    replay.read = lambda index: reads.append(index) or read(index)
    engine.add_tap(seen.append)
    engine.set_source(replay)
    until(lambda: len(seen) > 6)
    assert reads == [0, 1, 2]
