import threading

import cv2
import numpy as np
import pytest

from pellucid.processing import Frame, Layout, Pipeline, pieces, views
from pellucid.processing.kernels import spread
from pellucid.processing.registry import method_names, method_type
from support.light import LAYOUTS, capture, polarized

QUICK = [name for name in method_names() if not method_type(name).slow]


def test_spread_keeps_the_order_and_nested_work_on_its_thread():
    def part(number):
        threads = spread(lambda _: threading.get_ident(), range(4))
        return number, set(threads) == {threading.get_ident()}

    assert spread(part, range(20)) == [(number, True) for number in range(20)]


@pytest.mark.parametrize("failing", [0, 1, 7])
def test_spread_raises_whichever_part_fails(failing):
    with pytest.raises(ZeroDivisionError):
        spread(lambda number: 1 / (number - failing), range(8))


@pytest.mark.parametrize("shape", [(1, 1), (3, 500_000), (700, 901)])
def test_strips_and_tiles_cover_each_pixel_once(shape):
    image = np.random.default_rng(0).random(shape, np.float32)
    assert np.array_equal(pieces.rewrite(image.copy(), lambda strip: strip + 1), image + 1)
    window = np.ones((9, 9), np.uint8)
    by_tiles = pieces.tiled(lambda part: cv2.erode(part, window), image, reach_px=4)
    assert np.array_equal(by_tiles, cv2.erode(image, window))


def results_in_pieces(monkeypatch, method, frame):
    for strip_pixels, tile_side in ((10**9, 10**9), (900, 50)):
        monkeypatch.setattr(pieces, "_STRIP_PIXELS", strip_pixels)
        monkeypatch.setattr(pieces, "_TILE_SIDE", tile_side)
        monkeypatch.setattr(pieces, "_LEAST_REACHES", 0)
        yield Pipeline(method).restore(frame)


@pytest.mark.parametrize("method", QUICK)
@pytest.mark.parametrize("color", [False, True])
def test_no_method_shows_a_seam(monkeypatch, method, color):
    light = cv2.resize(np.random.default_rng(0).uniform(20, 200, (12, 15)), (173, 139))
    frame = Frame(np.random.default_rng(0).poisson(light).astype(np.uint8), Layout(color=color))
    whole, in_pieces = results_in_pieces(monkeypatch, method, frame)
    np.testing.assert_allclose(in_pieces, whole, atol=2e-4)


@pytest.mark.parametrize("layout", LAYOUTS, ids=str)
def test_no_layout_shows_a_seam(monkeypatch, layout):
    light = np.random.default_rng(0).uniform(0.2, 1, (64, 72, 3))
    frame = capture(polarized(light, 0.3 * light, 20), layout)
    whole, in_pieces = results_in_pieces(monkeypatch, "dolp", frame)
    np.testing.assert_allclose(in_pieces, whole, atol=1e-5)
    picture = Pipeline("dolp").preview(frame)
    monkeypatch.setattr(views, "_STRIP_CELLS", 50)
    assert np.array_equal(Pipeline("dolp").preview(frame), picture)
