import struct

import cv2
import imagecodecs
import numpy as np
import pytest
import tifffile
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from pellucid.drivers.images import encode_image, read_image, read_linear, write_image
from pellucid.processing import PellucidError


def noise(shape, dtype=np.uint8):
    top = 1 if dtype == np.float32 else np.iinfo(dtype).max
    return (np.random.default_rng(0).random(shape) * top).astype(dtype)


@pytest.mark.parametrize("shape", [(9, 14), (9, 14, 3)])
@pytest.mark.parametrize(
    ("suffix", "dtype"),
    [
        (".png", np.uint8),
        (".PNG", np.uint16),
        (".bmp", np.uint8),
        (".tif", np.uint16),
        (".tiff", np.float32),
    ],
)
def test_round_trip_agrees_with_opencv(tmp_path, shape, suffix, dtype):
    image, path = noise(shape, dtype), tmp_path / f"水槽 ü{suffix}"
    write_image(path, image)
    assert list(tmp_path.iterdir()) == [path]
    assert read_image(path).dtype == dtype
    assert np.array_equal(read_image(path), image)
    theirs = cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_UNCHANGED)
    assert np.array_equal(theirs[..., ::-1] if image.ndim == 3 else theirs, image)


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
@pytest.mark.parametrize("row_filter", ["NONE", "SUB", "UP", "AVG", "PAETH"])
@pytest.mark.parametrize("shape", [(1000, 1001), (1000, 1001, 3)])
def test_large_pngs(tmp_path, dtype, row_filter, shape):
    image, path = (
        noise(shape, dtype) & dtype(np.iinfo(dtype).max // 255 * 0x87),
        tmp_path / "a",
    )
    data = imagecodecs.png_encode(image, level=0, filter=imagecodecs.PNG.FILTER[row_filter])
    path.write_bytes(data)
    assert np.array_equal(read_image(path), image)
    for damaged in (data[:-100], data[:5000] + bytes([data[5000] ^ 1]) + data[5001:]):
        path.write_bytes(damaged)
        with pytest.raises(PellucidError, match="truncated or damaged"):
            read_image(path)


@pytest.mark.parametrize("shape", [(1, 1), (1000, 1003), (400, 301, 3)])
@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
def test_libpng_reads_our_pngs(shape, dtype):
    image = (noise(shape, dtype) // 16)[:, ::-1]
    assert np.array_equal(imagecodecs.png_decode(encode_image(image, ".png")), image)


@pytest.mark.parametrize("shape", [(5,), (0, 5), (5, 5, 1), (5, 5, 4)])
def test_what_is_no_picture_is_not_written(shape):
    with pytest.raises(PellucidError, match="does not fit"):
        encode_image(noise(shape), ".png")


def test_a_png_whose_rows_change_their_filter(tmp_path):
    image = noise((1000, 1001)) // 8
    image[100:700:3] = image[99:699:3]
    Image.fromarray(image).save(tmp_path / "a.png", compress_level=1)
    assert np.array_equal(read_image(tmp_path / "a.png"), image)


def test_jpeg_keeps_its_colours(tmp_path):
    write_image(tmp_path / "a.jpg", np.full((16, 16, 3), (200, 90, 20), np.uint8))
    assert np.allclose(read_image(tmp_path / "a.jpg"), (200, 90, 20), atol=2)


@pytest.mark.parametrize("suffix", [".png", ".tif", ".bmp"])
@pytest.mark.parametrize("mode", ["RGBA", "P"])
def test_alpha_and_palettes(tmp_path, suffix, mode):
    image = Image.fromarray(noise((9, 14, 3))).convert(mode)
    image.save(tmp_path / f"a{suffix}")
    assert np.array_equal(read_image(tmp_path / f"a{suffix}"), image.convert("RGB"))


@pytest.mark.parametrize(
    "how", [{"byteorder": ">"}, {"compression": "lzw"}, {"bigtiff": True}, {"tile": (16, 16)}]
)
def test_kinds_of_tiff(tmp_path, how):
    image = noise((9, 14, 3), np.uint16)
    planes = np.moveaxis(image, -1, 0)
    tifffile.imwrite(tmp_path / "a.tif", planes, photometric="rgb", planarconfig="separate", **how)
    assert np.array_equal(read_image(tmp_path / "a.tif"), image)


def test_sixteen_bit_pgm_and_a_wrong_suffix(tmp_path):
    image = noise((9, 14), np.uint16)
    (tmp_path / "a.png").write_bytes(cv2.imencode(".pgm", image)[1].tobytes())
    assert np.array_equal(read_image(tmp_path / "a.png"), image)


def test_eight_bits_are_srgb_and_sixteen_linear(tmp_path):
    write_image(tmp_path / "8.png", np.full((4, 4), 188, np.uint8))
    write_image(tmp_path / "16.png", np.full((4, 4), 32768, np.uint16))
    assert np.allclose([read_linear(tmp_path / n) for n in ("8.png", "16.png")], 0.5, atol=0.004)


@pytest.mark.parametrize("suffix", [".png", ".jpg", ".bmp", ".tif"])
@pytest.mark.parametrize("kept", [0, 0.004, 0.1, 0.8])
def test_truncated_files_give_one_quiet_message(tmp_path, capfd, suffix, kept):
    path = tmp_path / f"cut{suffix}"
    write_image(path, noise((64, 64)))
    path.write_bytes(path.read_bytes()[: int(kept * path.stat().st_size)])
    with pytest.raises(PellucidError, match=rf"cut\{suffix}: .*(truncated|empty)"):
        read_image(path)
    assert capfd.readouterr() == ("", "")


@given(st.sampled_from([".png", ".jpg", ".bmp"]), st.integers(0, 200), st.binary(max_size=4))
def test_damage_never_escapes_as_another_error(tmp_path_factory, suffix, place, damage):
    data = bytearray(encode_image(noise((16, 16)), suffix))
    data[place : place + len(damage)] = damage
    path = tmp_path_factory.getbasetemp() / "damaged"
    path.write_bytes(data)
    try:
        assert read_image(path).ndim in (2, 3)
    except PellucidError as error:
        assert str(path) in str(error)


def test_huge_images_are_refused_from_their_headers(tmp_path):
    for suffix, place, layout in ((".png", 16, ">II"), (".bmp", 18, "<II")):
        data = bytearray(encode_image(noise((8, 8)), suffix))
        struct.pack_into(layout, data, place, 20_000, 10_000)
        (tmp_path / f"huge{suffix}").write_bytes(data)
    tifffile.imwrite(tmp_path / "huge.tif", noise((8, 8)))
    with tifffile.TiffFile(tmp_path / "huge.tif", mode="r+") as tiff:
        tiff.pages[0].tags["ImageWidth"].overwrite(20_000)
        tiff.pages[0].tags["ImageLength"].overwrite(10_000)
    for path in tmp_path.iterdir():
        with pytest.raises(PellucidError, match=r"20000x10000 .* 100 megapixels"):
            read_image(path)


def test_a_failed_write_keeps_the_old_file(tmp_path):
    path = tmp_path / "a.png"
    path.write_bytes(b"old")
    with pytest.raises(PellucidError, match="cannot hold float32"):
        write_image(path, noise((4, 4), np.float32))
    assert [entry.read_bytes() for entry in tmp_path.iterdir()] == [b"old"]
    with pytest.raises(PellucidError, match=r"b\.png: cannot be written"):
        write_image(tmp_path / "missing" / "b.png", noise((4, 4)))
