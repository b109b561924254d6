import cv2
import numpy as np
import pytest
from scipy import ndimage
from skimage import color, exposure

from pellucid.processing import Frame, Layout, Pipeline
from pellucid.processing.baselines import fusion, tools
from pellucid.processing.metrics import contrast
from support.files import mosaic, texture

NAMES = ["he", "gc", "dcp", "mip", "rghs", "rows", "fusion", "mlle", "schechner"]


def enhanced(name, picture, **parameters):
    return Pipeline(name, **parameters).method.enhance(picture.astype(np.float32))


def scene():
    return np.dstack([texture(seed=seed) for seed in range(3)])


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("is_color", [False, True])
def test_any_frame_gives_a_finite_picture_of_its_size(name, is_color):
    raws = [mosaic(color=is_color)[:45, :67], mosaic()[:4, :4]]
    for raw in raws + [np.full((16, 16), level, np.uint8) for level in (0, 255)]:
        pipeline, frame = Pipeline(name), Frame(raw, Layout(color=is_color))
        result = pipeline.restore(frame)
        assert (result.shape, result.dtype) == (raw.shape + (3,) * is_color, np.float32)
        assert 0 <= result.min() <= result.max() < 25
        assert pipeline.preview(frame).shape == result.shape


@pytest.mark.parametrize("name", NAMES)
def test_every_slider_acts(name):
    views = [150 * scene() ** 2 + veil * texture(seed=9)[..., None] for veil in (100, 60, 20)]
    colorful = Frame(np.uint8(views), Layout((0, 60, 120), True, "stack"))
    for slider, spec in Pipeline(name).parameters.specs().items():
        frame = Frame(mosaic()) if slider == "grey_sigma" else colorful
        pipeline = Pipeline(name)
        before, changes = pipeline.preview(frame), []
        for value in (spec.low, spec.high):
            pipeline.update(**{slider: value})
            changes.append(np.abs(pipeline.preview(frame).astype(int) - before).max())
        assert max(changes) > 1, slider


def test_he_agrees_with_scikit_image():
    picture = 0.3 + 0.4 * scene()
    theirs = np.dstack([exposure.equalize_hist(picture[..., c], 1024) for c in range(3)])
    assert np.abs(enhanced("he", picture) - theirs).max() < 0.01


def test_gc_by_hand():
    # Weights of 3 and 1 give c = 0.75 at the lower level, and 1 at the upper.
    picture = np.array([[51 / 255] * 9 + [153 / 255]])
    assert enhanced("gc", picture)[0, -2:] == pytest.approx([0.2**0.25, 1], abs=1e-3)
    tinted = enhanced("gc", picture[..., None] * (1, 0.5, 0.25))
    assert tinted[0, 0] == pytest.approx(0.2**0.25 * np.array([1, 0.5, 0.25]), abs=1e-3)


@pytest.mark.parametrize(("name", "kept"), [("dcp", 0.05), ("rows", 0)])
def test_dark_channels_undo_a_haze_that_obeys_them(name, kept):
    clear, veil = 0.6 * scene(), np.array([0.7, 0.9, 0.8])
    clear[::4, ::4] = 0
    hazy = 0.4 * clear + 0.6 * veil
    hazy[:20] = veil
    expected = (hazy - veil) / (0.4 + 0.6 * kept) + veil
    assert np.abs(enhanced(name, hazy, guide_radius=4) - expected)[40:].max() < 0.01


def test_dcp_on_grey_takes_zhus_dark_channel():
    picture = 0.4 + 0.4 * texture()
    smooth = ndimage.gaussian_filter(picture, 2, mode="mirror")
    dark = ndimage.minimum_filter(smooth - smooth.std(), 15)
    transmission, veil = Pipeline("dcp").method.estimate(picture)
    assert np.allclose(transmission, 1 - 0.95 * dark / veil, atol=1e-3)


def test_mip_by_hand_and_on_grey():
    near, far = (0.5, 0.4, 0.3), (0.1, 0.5, 0.6)
    picture = np.array([[near] * 60 + [far] * 60] * 20, np.float32)
    transmission, veil = Pipeline("mip").method.estimate(picture)
    assert (*transmission[0, [0, -1]], *veil) == pytest.approx((1, 0.4, *far))
    pipeline, frame = Pipeline("mip"), Frame(mosaic())
    assert np.allclose(pipeline.restore(frame), Pipeline("s0").restore(frame), rtol=2e-3)
    assert "does nothing" in pipeline.notes[0]


def test_rghs_stretches_lightness_between_its_percentiles():
    lightness = color.rgb2lab(enhanced("rghs", np.dstack([0.4 + 0.2 * texture()] * 3)))[..., 0]
    assert np.percentile(lightness, [0.9, 99.1]) == pytest.approx([0, 100], abs=4)
    assert np.percentile(lightness, 5) > 5


def test_one_pyramid_blends_as_two_do():
    first, second, share = texture(seed=1), texture(seed=2), texture(seed=3)

    def collapse(image, weight, levels):
        if levels == 1:
            return image * weight
        coarse = cv2.pyrDown(image)
        below = collapse(coarse, cv2.pyrDown(weight), levels - 1)
        return (image - cv2.pyrUp(coarse)) * weight + cv2.pyrUp(below)

    expected = collapse(first, 1 - share, 5) + collapse(second, share, 5)
    assert np.allclose(fusion._blend(second - first, share, 5, onto=first), expected, atol=1e-5)


@pytest.mark.parametrize(("name", "cast_left"), [("fusion", 0.1), ("mlle", 0.35)])
def test_casts_go_and_contrast_rises(name, cast_left):
    murky = (0.4 + 0.2 * scene()) * (0.4, 1, 0.8)
    result = enhanced(name, murky)
    assert np.ptp(result.mean((0, 1))) < cast_left * np.ptp(murky.mean((0, 1)))
    assert contrast(result) > 1.2 * contrast(murky)


def test_guided_filter_against_its_definition():
    guide, image = texture((12, 12), 1), texture((12, 12), 2)
    windows = [np.s_[y - 1 : y + 2, x - 1 : x + 2] for y in (4, 5, 6) for x in (4, 5, 6)]
    slopes = [
        np.cov(guide[w].ravel(), image[w].ravel(), bias=True)[0, 1] / (guide[w].var() + 0.01)
        for w in windows
    ]
    fits = [
        image[w].mean() + slope * (guide[5, 5] - guide[w].mean())
        for slope, w in zip(slopes, windows, strict=True)
    ]
    assert tools.guided(image, guide, 1, 0.01)[5, 5] == pytest.approx(np.mean(fits), abs=1e-5)


def test_grey_lightness_is_cielabs():
    lightness = tools.to_lab(texture())
    assert np.allclose(lightness, color.rgb2lab(np.dstack([texture()] * 3))[..., 0], atol=0.05)
    assert np.allclose(tools.from_lab([lightness]), texture(), atol=1e-3)


@pytest.mark.parametrize("theta", [0, 45, 110])
def test_schechner_inverts_the_model(theta):
    clear, veil = 0.8 * texture(), np.linspace(0.1, 0.6, 128)
    angles = np.array([0, 60, 120])
    polarized = 0.5 * np.cos(np.radians(2 * (angles - theta)))[:, None, None]
    light = (clear * (1 - veil / 0.9) + veil * (1 + polarized)) / 2
    frame = Frame(np.rint(light * 65535).astype(np.uint16), Layout(tuple(angles), False, "stack"))
    pipeline = Pipeline("schechner", alpha=1, eta=1, p_s=0.5, s_inf=0.9)
    assert np.allclose(pipeline.restore(frame), clear, atol=1e-3)
    assert (pipeline.estimates["theta"] - theta + 90) % 180 == pytest.approx(90, abs=0.1)
