import numpy as np
import pytest
import tifffile

from pellucid.drivers import open_source
from pellucid.drivers.options import SourceOptions
from pellucid.drivers.replay import find_label, find_sources, folders, index_file, labels
from pellucid.processing import PellucidError
from support.files import FOUR, bayer, frames, mosaic, only_frame, save, save_set, view


@pytest.mark.parametrize(
    "pattern", ["{}.png", "Ball_{}.TIF", "{}_c.bmp", "gt_{}/61.png", "é {}°.npy"]
)
@pytest.mark.parametrize("color", [False, True])
def test_a_set_opens_by_its_folder_or_by_any_member(tmp_path, caplog, pattern, color):
    paths = save_set(tmp_path, pattern, color=color)
    for name in ("clear.png", "Ball_DoLP.png", "x_imean.png", "._0.png"):
        save(tmp_path / name, view(10))
    for start in (tmp_path, paths[2], paths[1].parent):
        with open_source(start) as source:
            [frame] = source
            assert source.files() == paths
        assert (frame.layout.angles, frame.layout.color) == (FOUR, color)
        assert np.array_equal(frame.raw, [view(angle, color=color) for angle in FOUR])
    assert not caplog.records


def test_relative_paths(tmp_path, monkeypatch):
    save_set(tmp_path / "coin", "{}.png")
    save_set(tmp_path, "in_{0}/a_{0}.png")
    monkeypatch.chdir(tmp_path / "coin")
    assert only_frame("45.png").name == only_frame(".").name == "coin"
    monkeypatch.chdir(tmp_path / "in_45")
    assert only_frame("a_45.png").layout.angles == only_frame(".").layout.angles == FOUR


def test_many_sets_come_in_natural_order(tmp_path):
    for scene in (10, 2, 45):
        save_set(tmp_path, f"s{scene}_{{}}.png", seed=scene)
    save_set(tmp_path, "s3_{}.png", (0, 90))
    found = [(frame.name, len(frame.raw)) for frame in frames(tmp_path)]
    assert found == [("s2", 4), ("s3", 2), ("s10", 4), ("s45", 4)]


def test_a_tree_of_scenes_with_labels(tmp_path):
    for scene in ("low", "high"):
        save_set(tmp_path / scene, "{}_c.bmp", range(0, 180, 15))
        save(tmp_path / scene / "clear.bmp", view(0))
    save_set(tmp_path / "pairs", "in_{}/7.png")
    save_set(tmp_path / "pairs", "gt_{}/7.png")
    assert [frame.name for frame in frames(tmp_path)] == ["high", "low", "pairs_gt_7", "pairs_in_7"]
    labels = [find_label(path) for path in find_sources(tmp_path)]
    expected = ["high/clear.bmp", "low/clear.bmp", None, "pairs/gt_0/7.png"]
    assert labels == [name and tmp_path / name for name in expected]


def test_each_scene_gets_its_own_label(tmp_path):
    for name in ("cup", "cup_clear", "ball", "clear_ball", "coin"):
        save(tmp_path / f"{name}.png", mosaic())
    labels = [find_label(tmp_path / f"{name}.png") for name in ("cup", "ball", "coin")]
    assert labels == [tmp_path / "cup_clear.png", tmp_path / "clear_ball.png", None]


@pytest.mark.parametrize("numbers", [range(137), FOUR, (0, 30, 60, 90)])
@pytest.mark.parametrize("color", [False, True])
def test_numbered_mosaics_are_no_set(tmp_path, numbers, color):
    raw = mosaic((48, 64), color=color)
    for number in numbers:
        save(tmp_path / f"{number}.bmp", raw)
    with open_source(tmp_path) as source:
        assert len(source) == len(numbers)
    assert np.array_equal(only_frame(tmp_path / "90.bmp").raw, raw)


def test_folders_named_by_dose_are_no_set(tmp_path):
    for dose in (0, 45, 90):
        save(tmp_path / "mosaics" / str(dose) / "a.png", mosaic())
        save_set(tmp_path / "sets" / str(dose), "I{}.png", (0, 90))
    assert [frame.name for frame in frames(tmp_path / "mosaics")] == ["0_a", "45_a", "90_a"]
    assert [len(frame.raw) for frame in frames(tmp_path / "sets")] == [2, 2, 2]


def test_dark_noisy_images_are_still_a_set(tmp_path):
    for angle in FOUR:
        save(
            tmp_path / f"{angle}.png",
            np.random.default_rng(angle).poisson(1, (96, 128)).astype("u1"),
        )
    assert str(only_frame(tmp_path).layout) == "mono, 4 angles"


def test_lucids_raw_angles_are_still_bayer(tmp_path):
    truth = [view(angle, (1024, 1224), color=True) for angle in FOUR]
    for angle, image in zip(FOUR, truth, strict=True):
        save(tmp_path / f"x_{angle}°.raw", bayer(image))
    frame = only_frame(tmp_path / "x_45°.raw")
    assert np.abs(frame.raw.astype(int) - truth).mean() < 1
    assert only_frame(tmp_path, sensor="mono").raw.shape == (4, 1024, 1224)


def test_twelve_bits_are_judged_over_the_whole_set(tmp_path):
    save(tmp_path / "0.png", view(0, top=4095) << 4)
    save(tmp_path / "90.png", view(90, top=50) << 4)
    frame = only_frame(tmp_path)
    assert frame.bit_depth == 12
    assert np.array_equal(frame.raw, [view(0, top=4095), view(90, top=50)])


def test_overrides(tmp_path):
    save_set(tmp_path, "{}.png", color=True)
    frame = only_frame(tmp_path, sensor="mono", angles="10,55,100,145")
    assert (frame.raw.shape, frame.layout.angles) == ((4, 96, 128), (10, 55, 100, 145))
    with pytest.raises(PellucidError, match="--angles gives 2 angles for 4 images"):
        frames(tmp_path, angles="0,90")


@pytest.mark.parametrize("angles", [(0, 60, 120), FOUR])
def test_angles_flag_makes_a_set_of_unnamed_images(tmp_path, caplog, angles):
    images = np.array([view(angle) for angle in angles])
    for name, image in zip("abcd", images, strict=False):
        save(tmp_path / "folder" / f"{name}.png", image)
    tifffile.imwrite(tmp_path / "pages.tif", images, photometric="minisblack")
    np.save(tmp_path / "last.npy", np.moveaxis(images, 0, -1))
    for name in ("folder", "pages.tif", "last.npy"):
        assert np.array_equal(only_frame(tmp_path / name, angles=angles).raw, images), name
    frames(tmp_path / "pages.tif")
    assert "give --angles" in caplog.text


def test_shifted_images_are_registered_with_their_polarization(tmp_path):
    truth = np.array([view(angle, (140, 170), top=4095) for angle in FOUR])
    for angle, image, (x, y) in zip(FOUR, truth, [(0, 0), (3, -2), (-4, 1), (0, 4)], strict=True):
        save(tmp_path / f"{angle}.png", image[10 + y : 130 + y, 10 + x : 160 + x])
    assert np.array_equal(only_frame(tmp_path).raw[:, 5:-5, 5:-5], truth[:, 15:125, 15:155])
    assert np.array_equal(only_frame(tmp_path, register=False).raw[1], truth[1, 8:128, 13:163])


@pytest.mark.parametrize(
    ("name", "image", "message"),
    [
        ("90.png", view(90, (96, 120)), r"90\.png: mismatched sizes: .*120x96.* 0\.png .*128x96"),
        ("90.png", view(90, top=4095), r"90\.png: .*16 bits.* 0\.png .*8 bits"),
        ("45.png", view(45), "only the angles 0 and 45"),
    ],
)
def test_bad_sets(tmp_path, name, image, message):
    save(tmp_path / "0.png", view(0))
    save(tmp_path / name, image)
    with pytest.raises(PellucidError, match=message):
        frames(tmp_path)


@pytest.mark.parametrize("member", [0, 2])
def test_a_truncated_member_is_named(tmp_path, member):
    path = save_set(tmp_path, "{}.png")[member]
    path.write_bytes(path.read_bytes()[:300])
    with pytest.raises(PellucidError, match=f"{path.name}: truncated"):
        frames(tmp_path)


def test_real_sets(shared_data):
    [tank] = frames(shared_data / "tank" / "Scene1_LT")
    [loose] = frames(shared_data / "tank" / "Scene1_LT", register=False)
    stray = [np.std(raw[0] + raw[6] - raw[3] - raw[9]) for raw in (tank.raw / 1, loose.raw / 1)]
    assert stray[0] < stray[1]
    assert np.allclose(tank.raw.mean((1, 2)), loose.raw.mean((1, 2)), rtol=0.01)
    glass = shared_data / "angles" / "glassplasticcomp"
    assert np.array_equal(only_frame(glass).raw, only_frame(glass, register=False).raw)


def test_a_large_folder_is_indexed_once_for_all_its_files(tmp_path, monkeypatch):
    data = save(tmp_path / "0_0.bmp", view(0, (16, 16))).read_bytes()
    paths = [tmp_path / f"{scene}_{angle}.bmp" for scene in range(60) for angle in FOUR]
    for path in paths:
        path.write_bytes(data)
    looks, peek = [], folders.peek
    monkeypatch.setattr(folders, "peek", lambda *given: looks.append(given) or peek(*given))
    found = [index_file(path, SourceOptions()).paths for path in paths]
    assert found[-1] == tuple(paths[-4:])
    assert len(set(found)) == 60
    assert len(looks) == 2


def test_labels_of_many_frames_take_one_listing(tmp_path, monkeypatch):
    frames = [tmp_path / f"scene_{number}.png" for number in range(30)]
    own = {frame: frame.with_stem(f"{frame.stem}_clear") for frame in frames[:20]}
    for path in (*frames, *own.values(), tmp_path / "clear.png"):
        path.touch()
    listed, list_folder = [], labels.list_folder
    monkeypatch.setattr(labels, "list_folder", lambda at: listed.append(at) or list_folder(at))
    finder = labels.LabelFinder()
    assert [finder.find(frame) for frame in frames] == [
        own.get(frame, tmp_path / "clear.png") for frame in frames
    ]
    assert listed == [tmp_path]
