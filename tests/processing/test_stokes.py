import numpy as np
import polanalyser
import pytest

from pellucid.app.bench.peers import peer_s0
from pellucid.drivers.images import read_image
from pellucid.processing import Frame, Layout
from pellucid.processing.stokes import (
    angle_image,
    aolp,
    binned_stokes,
    dolp,
    intensity,
    stokes,
)
from support.light import COLOR, LAYOUTS, MONO, capture, polarized, seen, texture

TINTED = np.array([0.5, 1.1, 0.8]) * np.ones((22, 30, 1))


@pytest.mark.parametrize("layout", LAYOUTS, ids=str)
def test_uniform_light_of_any_colour_and_polarization_is_exact(layout):
    light = polarized(TINTED, TINTED * [0.7, 0.2, 0.5], 37)
    frame, truth = capture(light, layout, black=900), np.array([seen(s, layout) for s in light])
    np.testing.assert_allclose(stokes(frame), truth, atol=2e-4)
    for factor in (2, 3, 4, 8, 12, 64):
        small = binned_stokes(frame, factor)
        assert small.shape[1:3] == (max(1, 22 // factor), max(1, 30 // factor))
        np.testing.assert_allclose(small, truth[:, : small.shape[1], : small.shape[2]], atol=2e-4)


@pytest.mark.parametrize("bits", [8, 10, 12, 16])
def test_a_full_scale_pixel_is_one_at_every_depth(bits):
    frame = capture(polarized(np.full((8, 8), 2.0), 0, 0), bits=bits, black=7)
    np.testing.assert_allclose(intensity(frame), 2, atol=1e-4)


@pytest.mark.parametrize("layout", [MONO, COLOR], ids=str)
@pytest.mark.parametrize("factor", [4, 8, 12, 16])
def test_a_ramp_of_brightness_does_not_look_polarized(layout, factor):
    y, x = np.indices((64, 64))
    frame = capture(polarized(0.1 + 0.02 * x + 0.008 * y, 0, 0), layout)
    small = binned_stokes(frame, factor)[:, 1:-1, 1:-1]
    centres = factor * (np.arange(1, 64 // factor - 1) + 0.5) - 0.5
    truth = 0.1 + 0.02 * centres + 0.008 * centres[:, None]
    assert np.abs(small[1:]).max() < 1e-4
    assert np.abs(np.atleast_3d(small[0]) - truth[..., None]).max() < 1e-4


def test_two_crossed_angles_give_s0_and_one_component():
    frame = capture(polarized(np.ones((8, 8)), 0.4, 0), Layout((0, 90), False, "stack"))
    np.testing.assert_allclose(stokes(frame)[:, 3, 3], [1, 0.4, 0], atol=1e-4)


@pytest.mark.parametrize("degrees", [0, 20, 45, 90, 135, 179])
def test_dolp_aolp_and_malus_law(degrees):
    light = polarized(np.ones((4, 4)), 0.6, degrees).astype(np.float32)
    np.testing.assert_allclose(dolp(light), 0.6, atol=1e-6)
    np.testing.assert_allclose(aolp(light), degrees, atol=1e-3)
    np.testing.assert_allclose(angle_image(light, degrees + 60), 0.2 + 0.6 * 0.25, atol=1e-6)


@pytest.mark.parametrize("layout", [MONO, COLOR], ids=str)
def test_layout_agrees_with_polanalyser(layout):
    frame = capture(polarized(TINTED[:20, :28], 0.3, 25), layout)
    code = polanalyser.COLOR_PolarRGB if layout.color else polanalyser.COLOR_PolarMono
    images = polanalyser.demosaicing(frame.raw, code)
    theirs = polanalyser.calcLinearStokes(images, np.radians([0, 45, 90, 135]))[10, 14]
    np.testing.assert_allclose(
        stokes(frame)[:, 10, 14], np.flip(np.atleast_2d(theirs), 0).T.squeeze() / 65535, atol=2e-4
    )


def gain_over_peer_db(frame, truth):
    ours, theirs = (np.mean((f(frame) - truth)[8:-8, 8:-8] ** 2) for f in (intensity, peer_s0))
    return 10 * np.log10(theirs / ours)


@pytest.mark.parametrize("layout", [MONO, COLOR], ids=str)
def test_s0_is_sharper_than_polanalysers(layout):
    scene = texture((120, 120))
    frame = capture(polarized(scene + 0.5, 0.3, 10), layout)
    assert gain_over_peer_db(frame, seen(scene + 0.5, layout)) > 2


@pytest.mark.parametrize("layout", [MONO, COLOR], ids=str)
def test_s0_is_no_worse_on_a_strongly_polarized_real_scene(shared_data, layout):
    folder = shared_data / "angles" / "glassplasticcomp"
    images = [
        seen(read_image(folder / f"{folder.name}_{a:g}.png") * 257.0, layout) for a in layout.angles
    ]
    y, x = np.indices((1024, 1024))
    raw = np.stack(images)[y % 2 * 2 + x % 2, y, x]
    raw = raw[y, x, y // 2 % 2 + x // 2 % 2] if layout.color else raw
    assert (
        gain_over_peer_db(Frame(np.rint(raw).astype(np.uint16), layout), sum(images) / 131070)
        > -0.5
    )


def test_dolp_and_aolp_match_their_definitions_all_around():
    s1, s2 = np.random.default_rng(0).normal(0, 0.2, (2, 100_000))
    light = np.array([np.ones_like(s1), s1, s2])
    np.testing.assert_allclose(dolp(light), np.hypot(s1, s2).clip(0, 1), atol=1e-6)
    miss = (aolp(light) - np.degrees(np.arctan2(s2, s1)) / 2 + 90) % 180 - 90
    assert np.abs(miss).max() < 1e-4
    assert aolp(np.array([[1, 1], [0, 1], [0, -1e-12]])).tolist() == [0, 0]
