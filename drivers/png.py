"""Large PNGs at a camera's rate, which libpng cannot reach: its deflate and inflate are slow."""

import struct

import imagecodecs
import numpy as np
from isal import isal_zlib

from pellucid.processing import PellucidError
from pellucid.processing.arrays import Array
from pellucid.processing.kernels import in_bands, kernel
from pellucid.processing.pieces import in_strips

SIGNATURE = b"\x89PNG\r\n\x1a\n"
_HEADER = struct.Struct(">IIBBBBB")
_GREY, _RGB = 0, 2
_NONE, _SUB, _UP, _AVERAGE, _PAETH = range(5)
_ZLIB_START, _LAST_BLOCK = b"\x78\x01", b"\x03\x00"
_LARGE_PIXELS = 1_000_000


def encode_png(image: Array) -> bytes:
    """From uint8 or uint16, (H, W) or (H, W, 3). Strips are deflated alone, on every core."""
    height, width = image.shape[:2]
    stored = np.ascontiguousarray(image, image.dtype.newbyteorder(">"))
    pixels = stored.reshape(height, -1).view(np.uint8)
    rows = np.empty((height, 1 + pixels.shape[1]), np.uint8)
    rows[0, 1:] = pixels[0]

    def deflate(strip: slice) -> bytes:
        first, stop = max(1, strip.start), strip.stop
        rows[strip, 0] = _UP
        np.subtract(pixels[first:stop], pixels[first - 1 : stop - 1], out=rows[first:stop, 1:])
        packer = isal_zlib.compressobj(1, wbits=-isal_zlib.MAX_WBITS)
        data = packer.compress(rows[strip].data) + packer.flush(isal_zlib.Z_SYNC_FLUSH)
        return _chunk(b"IDAT", data if strip.start else _ZLIB_START + data)

    strips, color_type = in_strips(deflate, image.shape), _RGB if image.ndim == 3 else _GREY
    header = _chunk(b"IHDR", _HEADER.pack(width, height, 8 * image.itemsize, color_type, 0, 0, 0))
    ending = _chunk(b"IDAT", _LAST_BLOCK + isal_zlib.adler32(rows.data).to_bytes(4))
    return b"".join([SIGNATURE, header, *strips, ending, _chunk(b"IEND", b"")])


def _chunk(kind: bytes, data: bytes) -> bytes:
    checksum = isal_zlib.crc32(data, isal_zlib.crc32(kind))
    return b"".join([len(data).to_bytes(4), kind, data, checksum.to_bytes(4)])


def decode_png(data: bytes) -> Array:
    width, height, bits, color_type, _, _, interlaced = _HEADER.unpack_from(data, 16)
    is_plain = color_type in (_GREY, _RGB) and bits in (8, 16) and not interlaced
    if not is_plain or width * height < _LARGE_PIXELS:
        pixels: Array = imagecodecs.png_decode(data)
        return pixels
    shape = (height, width, 3) if color_type == _RGB else (height, width)
    image = np.empty(shape, np.uint8 if bits == 8 else np.uint16)
    rows = np.empty((height, 1 + image[0].nbytes), np.uint8)
    # libdeflate checks the stream's own checksum, which covers every pixel.
    inflated = imagecodecs.deflate_decode(_stream(data), out=rows.reshape(-1).data)
    if len(inflated) != rows.size or rows[:, 0].max() > _PAETH:
        raise PellucidError("truncated or damaged (the rows do not match the header)")
    out = image.reshape(height, -1).view(np.uint8)
    in_bands(_unfilter, height, rows, image[0, 0].nbytes, bits == 16, out)
    return image


def _stream(data: bytes) -> bytes:
    parts, place, view = [], 8, memoryview(data)
    while place + 8 <= len(data):
        length, kind = struct.unpack_from(">I4s", data, place)
        if kind == b"IDAT":
            parts.append(view[place + 8 : place + 8 + length])
        place += length + 12
    return b"".join(parts)


@kernel
def _unfilter(start: int, stop: int, rows: Array, step: int, swap: bool, out: Array) -> None:
    """Undo each row's prediction. With `swap`, 16-bit samples change to little-endian."""
    # A band can begin only at a row that does not look at the one above.
    while 0 < start < len(rows) and rows[start, 0] > _SUB:
        start += 1
    while stop < len(rows) and rows[stop, 0] > _SUB:
        stop += 1
    recent = np.zeros((2, out.shape[1]), np.uint8)
    for y in range(start, stop):
        row, target = recent[y % 2], out[y]
        _unfilter_row(rows[y, 0], rows[y, 1:], recent[1 - y % 2], step, row)
        if swap:
            for x in range(row.size // 2):
                target[2 * x], target[2 * x + 1] = row[2 * x + 1], row[2 * x]
        else:
            for x in range(row.size):
                target[x] = row[x]


@kernel
def _unfilter_row(kind: int, source: Array, above: Array, step: int, row: Array) -> None:
    if kind in (_NONE, _UP):
        mask = np.uint8(255 if kind == _UP else 0)
        for byte in range(row.size):
            row[byte] = source[byte] + (above[byte] & mask)
        return
    for lane in range(step):
        left = corner = np.int64(0)
        for pixel in range(row.size // step):
            x = np.uint64(pixel * step + lane)
            up = np.int64(above[x])
            if kind == _AVERAGE:
                left = (left + up) >> 1
            elif kind == _PAETH:
                # The standard's rule, in a form without branches.
                limit, low, high = 3 * corner - left - up, min(left, up), max(left, up)
                left = high if limit <= low else low if high <= limit else corner
                corner = up
            left = (left + source[x]) & 255
            row[x] = left
