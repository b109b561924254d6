"""GenICam pixel formats and their decoders, for cameras and .raw files alike."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal, get_args

import numpy as np

from pellucid.processing import PellucidError
from pellucid.processing.arrays import Array, Raw
from pellucid.processing.kernels import kernel
from pellucid.processing.layout import Bayer
from pellucid.processing.pieces import in_strips

Packing = Literal["", "p", "Packed"]
"""Whole bytes; the PFNC's stream of bits, lowest first; GigE Vision's two pixels in three bytes."""

_ANGLES = "PolarizedAngles_0d_45d_90d_135d_"
_STRIP_PIXELS = 700_000
"""Unpacking is so quick that smaller strips would not pay for their calls."""


@dataclass(frozen=True)
class PixelFormat:
    """Widths and heights are the camera's own, which for four interleaved angles are halved."""

    name: str
    code: int
    bit_depth: int
    packing: Packing = ""
    bayer: Bayer | None = None
    """None where the name does not say colour, which leaves it open: see `polarized`."""

    @property
    def polarized(self) -> bool:
        """Whether the name itself promises a polarization sensor."""
        return self.name.startswith("Polarize")

    @property
    def channels(self) -> int:
        return 4 if self.name.startswith(_ANGLES) else 1

    @property
    def bits_per_pixel(self) -> int:
        """On the wire, over all channels."""
        return self.code >> 16 & 0xFF

    @property
    def dtype(self) -> np.dtype[Any]:
        return np.dtype(np.uint8 if self.bit_depth == 8 else np.uint16)

    def shape(self, width: int, height: int) -> tuple[int, int]:
        """Of the decoded mosaic."""
        return (2 * height, 2 * width) if self.channels == 4 else (height, width)

    def row_bytes(self, width: int) -> int:
        return -(-width * self.bits_per_pixel // 8)

    def image_bytes(self, width: int, height: int, padding: int = 0) -> int:
        """`padding` bytes follow each row. Without any, packed rows run on within a byte."""
        if padding:
            return height * (self.row_bytes(width) + padding)
        return self.row_bytes(width * height)

    def decode(
        self, buffer: Any, width: int, height: int, padding: int = 0, out: Raw | None = None
    ) -> Raw:
        """The mosaic, copied out of `buffer`, which may be longer than the image.

        `out` is a C-contiguous array of `shape(width, height)` and `dtype`. Interleaved angles
        come back as the mosaic of Sony's sensor: 90 45 / 135 0.
        """
        data, shape = np.frombuffer(buffer, np.uint8), self.shape(width, height)
        data.flags.writeable = False  # One compiled kernel then serves every kind of buffer.
        needed = self.image_bytes(width, height, padding) - padding
        if min(width, height) < 1 or padding < 0 or data.size < needed:
            raise PellucidError(
                f"{data.size} bytes do not hold {width}x{height} pixels of {self.name}"
            )
        if out is None:
            out = np.empty(shape, self.dtype)
        elif out.shape != shape or out.dtype != self.dtype or not out.flags.c_contiguous:
            raise ValueError(f"out must be a contiguous {self.dtype} array of shape {shape}")
        stride = self.row_bytes(width) + padding
        if not padding and width * self.bits_per_pixel % 8:  # Rows run on within a byte.
            self._unpack(data, 0, out.reshape(1, -1))
            return out

        def fill(rows: slice) -> None:
            source = data[rows.start * stride :]
            if self.channels == 1:
                self._unpack(source, stride, out[rows])
            else:
                angles = np.empty((rows.stop - rows.start, 4 * width), self.dtype)
                self._unpack(source, stride, angles)
                _weave(angles, out[2 * rows.start : 2 * rows.stop])

        in_strips(fill, (height, width * self.channels), _STRIP_PIXELS)
        return out

    def _unpack(self, data: Array, stride: int, out: Raw) -> None:
        if self.packing:
            _unpack_rows(data, stride, self.bit_depth, self.packing == "p", out)
        else:
            strides = (stride, out.itemsize)
            np.copyto(out, np.ndarray(out.shape, out.dtype.newbyteorder("<"), data, 0, strides))


@kernel
def _unpack_rows(data: Array, stride: int, bits: int, stream: bool, out: Array) -> None:
    height, width = out.shape
    for y in range(height):
        source, row, done = data[y * stride :], out[y], width // 2 * 2
        if not stream:
            shift = bits - 8
            mask = (1 << shift) - 1
            for pair in range(width // 2):
                low = source[3 * pair + 1]
                row[2 * pair] = source[3 * pair] << shift | low & mask
                row[2 * pair + 1] = source[3 * pair + 2] << shift | low >> 4 & mask
            if done < width:
                row[done] = source[3 * done // 2] << shift | source[3 * done // 2 + 1] & mask
            continue
        if bits == 12:
            for pair in range(width // 2):
                middle = source[3 * pair + 1]
                row[2 * pair] = source[3 * pair] | (middle & 15) << 8
                row[2 * pair + 1] = middle >> 4 | source[3 * pair + 2] << 4
        elif bits == 10:
            done = width // 4 * 4
            for group in range(width // 4):
                b, c, d = source[5 * group + 1], source[5 * group + 2], source[5 * group + 3]
                row[4 * group] = source[5 * group] | (b & 3) << 8
                row[4 * group + 1] = b >> 2 | (c & 15) << 6
                row[4 * group + 2] = c >> 4 | (d & 63) << 4
                row[4 * group + 3] = d >> 6 | source[5 * group + 4] << 2
        else:
            done = width // 4 * 4
            for group in range(width // 4):
                b, d, f = source[7 * group + 1], source[7 * group + 3], source[7 * group + 5]
                row[4 * group] = source[7 * group] | (b & 63) << 8
                row[4 * group + 1] = b >> 6 | source[7 * group + 2] << 2 | (d & 15) << 10
                row[4 * group + 2] = d >> 4 | source[7 * group + 4] << 4 | (f & 3) << 12
                row[4 * group + 3] = f >> 2 | source[7 * group + 6] << 6
        for x in range(done, width):
            first, last = x * bits // 8, (x * bits + bits - 1) // 8
            word = source[first] | source[first + 1] << 8 | source[last] << 8 * (last - first)
            row[x] = word >> x * bits % 8 & (1 << bits) - 1


@kernel
def _weave(angles: Array, out: Array) -> None:
    for y in range(len(angles)):
        source, upper, lower = angles[y], out[2 * y], out[2 * y + 1]
        for x in range(source.size // 4):
            upper[2 * x], upper[2 * x + 1] = source[4 * x + 2], source[4 * x + 1]
            lower[2 * x], lower[2 * x + 1] = source[4 * x + 3], source[4 * x]


def _formats() -> Iterator[PixelFormat]:
    # The low 16 bits of each code: of Mono, and of BayerRG, GR, GB and BG.
    numbers: dict[tuple[int, Packing], tuple[int, ...]] = {
        (8, ""): (0x01, 0x09, 0x08, 0x0A, 0x0B),
        (10, ""): (0x03, 0x0D, 0x0C, 0x0E, 0x0F),
        (10, "p"): (0x46, 0x58, 0x56, 0x54, 0x52),
        (10, "Packed"): (0x04, 0x27, 0x26, 0x28, 0x29),
        (12, ""): (0x05, 0x11, 0x10, 0x12, 0x13),
        (12, "p"): (0x47, 0x59, 0x57, 0x55, 0x53),
        (12, "Packed"): (0x06, 0x2B, 0x2A, 0x2C, 0x2D),
        (14, ""): (0x25, 0x10A, 0x109, 0x10B, 0x10C),
        (14, "p"): (0x104, 0x106, 0x105, 0x107, 0x108),
        (16, ""): (0x07, 0x2F, 0x2E, 0x30, 0x31),
    }
    for (bits, packing), (mono, *colors) in numbers.items():
        wire_bits = {"": 8 if bits == 8 else 16, "p": bits, "Packed": 12}[packing]
        code, ending = 0x01000000 | wire_bits << 16, f"{bits}{packing}"
        yield PixelFormat(f"Mono{ending}", code | mono, bits, packing)
        for bayer, number in zip(get_args(Bayer), colors, strict=True):
            yield PixelFormat(f"Bayer{bayer[:2]}{ending}", code | number, bits, packing, bayer)
        if bits != 14:
            # Lucid sets the custom bit on Mono's code, except for PolarizeMono12.
            number = 0x08 if ending == "12" else mono
            yield PixelFormat(f"PolarizeMono{ending}", 1 << 31 | code | number, bits, packing)
    yield PixelFormat(f"{_ANGLES}Mono8", 0x8220000F, 8)
    yield PixelFormat(f"{_ANGLES}Mono12p", 0x8230001F, 12, "p")
    yield PixelFormat(f"{_ANGLES}Mono16", 0x8240002F, 16)
    yield PixelFormat(f"{_ANGLES}BayerRG8", 0x8220020F, 8, bayer="RGGB")
    yield PixelFormat(f"{_ANGLES}BayerRG12p", 0x8230021F, 12, "p", "RGGB")


FORMATS = {entry.name: entry for entry in _formats()}
_BY_KEY = {key: entry for entry in FORMATS.values() for key in (entry.name.lower(), entry.code)}


def known_format(key: str | int) -> PixelFormat | None:
    """By code, or by name in any letter case."""
    return _BY_KEY.get(key.strip().lower() if isinstance(key, str) else key)


def find_format(key: str | int) -> PixelFormat:
    if found := known_format(key):
        return found
    raise PellucidError(
        f"pixel format {key if isinstance(key, str) else hex(key)} is no mosaic that Pellucid "
        "decodes: use one such as Mono8, Mono12p, Mono12Packed, Mono16 or BayerRG8"
    )
