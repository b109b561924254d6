import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pellucid.drivers.pixel_formats import FORMATS, find_format, known_format
from pellucid.processing import PellucidError
from support.packing import pack


def noise(pixel_format, width, height):
    shape = pixel_format.shape(width, height)
    return np.random.default_rng(0).integers(0, 2**pixel_format.bit_depth, shape, np.uint16)


@pytest.mark.parametrize("padding", [0, 3])
def test_every_format_is_bit_exact(padding):
    for entry in FORMATS.values():
        mosaic = noise(entry, 20, 130)
        decoded = entry.decode(pack(mosaic, entry, padding), 20, 130, padding)
        assert decoded.dtype == entry.dtype
        assert np.array_equal(decoded, mosaic), entry.name


@given(
    st.sampled_from(list(FORMATS.values())),
    st.integers(1, 13),
    st.integers(1, 5),
    st.integers(0, 5),
)
def test_any_size_and_padding(entry, width, height, padding):
    mosaic = noise(entry, width, height)
    data = pack(mosaic, entry, padding)
    assert len(data) == entry.image_bytes(width, height, padding)
    needed = data[: len(data) - padding]
    assert np.array_equal(entry.decode(needed, width, height, padding), mosaic)
    with pytest.raises(PellucidError, match="do not hold"):
        entry.decode(needed[:-1], width, height, padding)


@pytest.mark.parametrize(
    ("name", "data", "pixels"),
    [
        ("Mono12p", "bcfade", [0xABC, 0xDEF]),
        ("Mono12Packed", "abfcde", [0xABC, 0xDEF]),
        ("Mono10Packed", "ff1280", [0x3FE, 0x201]),
        ("Mono10p", "0108300001", [1, 2, 3, 4]),
        ("Mono16", "3412", [0x1234]),
    ],
)
def test_bytes_worked_out_by_hand(name, data, pixels):
    assert find_format(name).decode(bytes.fromhex(data), len(pixels), 1).tolist() == [pixels]


def test_interleaved_angles_become_sonys_mosaic():
    entry = find_format(0x8220000F)
    assert entry.decode(bytes([0, 45, 90, 135]), 1, 1).tolist() == [[90, 45], [135, 0]]


def test_result_is_a_copy_in_the_given_array():
    buffer, out = bytearray(range(16)), np.zeros((4, 4), np.uint8)
    assert find_format("mono8").decode(buffer, 4, 4, out=out) is out
    buffer[5] = 0
    assert out[1, 1] == 5
    with pytest.raises(ValueError, match="contiguous"):
        find_format("Mono12p").decode(bytes(24), 4, 4, out=out)


@pytest.mark.filterwarnings("ignore")
def test_codes_agree_with_the_standard_and_with_lucid():
    from harvesters.util.pfnc import dict_by_names

    standard = {name: entry.code for name, entry in FORMATS.items() if name in dict_by_names}
    assert len(standard) > 40
    assert standard == {name: dict_by_names[name] for name in standard}
    lucid = {"8": 0x81080001, "12p": 0x810C0047, "16": 0x81100007, "12": 0x81100008}
    for ending, code in (lucid | {"12Packed": 0x810C0006}).items():
        assert find_format(code).name == f"PolarizeMono{ending}"


def test_other_formats_are_refused():
    assert known_format("RGB8") is None
    with pytest.raises(PellucidError, match="PolarizedDolp_Mono8 is no mosaic"):
        find_format("PolarizedDolp_Mono8")


@pytest.mark.parametrize("padding", [0, 3])
def test_strips_meet_exactly(monkeypatch, padding):
    monkeypatch.setattr("pellucid.drivers.pixel_formats._STRIP_PIXELS", 150)
    for entry in FORMATS.values():
        mosaic = noise(entry, 20, 31)
        assert np.array_equal(entry.decode(pack(mosaic, entry, padding), 20, 31, padding), mosaic)
