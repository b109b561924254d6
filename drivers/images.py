"""Reading and writing one image. Arrays are (H, W), or (H, W, 3) in RGB order."""

import io
import logging
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, cast

import cv2
import numpy as np
import tifffile
from PIL import BmpImagePlugin, ImageFile, JpegImagePlugin, PpmImagePlugin

from pellucid.drivers.png import SIGNATURE, decode_png, encode_png
from pellucid.drivers.storage import replacing
from pellucid.processing import PellucidError
from pellucid.processing.arrays import Array, Linear
from pellucid.processing.display import LIGHT_OF_BYTE
from pellucid.processing.frame import MAX_PIXELS

TIFF_SUFFIXES = (".tif", ".tiff")
IMAGE_SUFFIXES = (".png", ".jpg", ".jpeg", ".bmp", ".pgm", ".ppm", ".pnm", *TIFF_SUFFIXES)
WRITTEN_SUFFIXES = (".png", ".jpg", ".jpeg", ".bmp", *TIFF_SUFFIXES)

_TIFF = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
_PILLOW: dict[bytes, Callable[[io.BytesIO], ImageFile.ImageFile]] = {
    b"\xff\xd8": JpegImagePlugin.JpegImageFile,
    b"BM": BmpImagePlugin.BmpImageFile,
    b"P5": PpmImagePlugin.PpmImageFile,
    b"P6": PpmImagePlugin.PpmImageFile,
}
_PLAIN_BYTES = b"\x08\0\0\0\0\0"
"""In a BMP's header: 8 bits a pixel, and no compression."""
_MAX_FILE_BYTES = 10 * MAX_PIXELS

# Each failure is reported once, with the file's name; the decoders would say it again without.
for _decoder in ("tifffile", "imagecodecs"):
    logging.getLogger(_decoder).addHandler(logging.NullHandler())
os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")  # Read once, with the first video.


@contextmanager
def reading(name: Path | str) -> Iterator[None]:
    """Turn whatever a decoder raises into one message that names the file."""
    try:
        yield
    except PellucidError as error:
        raise PellucidError(f"{name}: {error}") from None
    except MemoryError:
        raise PellucidError(f"{name}: not enough memory to read it") from None
    except Exception as error:  # Decoders raise all kinds of errors on damaged data.
        cause = error.strerror if isinstance(error, OSError) else None
        raise PellucidError(f"{name}: {cause or f'truncated or damaged ({error})'}") from None


def check_size(width: int, height: int) -> None:
    if width * height > MAX_PIXELS:
        raise PellucidError(
            f"{width}x{height} pixels is past the limit of {MAX_PIXELS // 10**6} megapixels"
        )


def is_tiff(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(4) in _TIFF


def read_image(path: Path) -> Array:
    """The pixels as stored, without alpha; of a TIFF, the first page. The content tells the format.

    No EXIF rotation is applied: it would turn the polarizer's angles with the picture.
    """
    with reading(path):
        return decode_image(path)


def decode_image(path: Path) -> Array:
    """`read_image`, for callers that are already `reading`."""
    if is_tiff(path):
        with tifffile.TiffFile(path) as tiff:
            return decode_page(first_page(tiff))
    if path.stat().st_size > _MAX_FILE_BYTES:
        raise PellucidError(f"too large for an image of {MAX_PIXELS // 10**6} megapixels")
    return _decode(path.read_bytes())


def first_page(tiff: tifffile.TiffFile) -> tifffile.TiffPage:
    if not tiff.pages:
        raise PellucidError("truncated or damaged (the TIFF has no pages)")
    return tiff.pages.first


def read_linear(path: Path) -> Linear:
    """A picture as light from 0 to 1: 8 bits are taken as sRGB; 16 bits and floats as linear."""
    image = read_image(path)
    if image.dtype == np.uint8:
        return cv2.LUT(image, LIGHT_OF_BYTE)
    scale = np.iinfo(image.dtype).max if image.dtype.kind in "iu" else 1
    light: Linear = image.astype(np.float32) / np.float32(scale)
    return np.nan_to_num(light, posinf=0, neginf=0)


def decode_page(page: tifffile.TiffPage) -> Array:
    check_size(page.imagewidth, page.imagelength)
    if page.samplesperpixel > 4 or page.imagedepth > 1:
        raise PellucidError(f"a page of shape {page.shape} is neither grey nor RGB")
    pixels = page.asarray()
    if page.photometric == tifffile.PHOTOMETRIC.PALETTE and page.colormap is not None:
        return np.asarray((page.colormap.T >> 8).astype(np.uint8)[pixels])
    if page.photometric == tifffile.PHOTOMETRIC.MINISWHITE and pixels.dtype.kind == "u":
        pixels = (1 << page.bitspersample) - 1 - pixels
    return _without_alpha(np.moveaxis(pixels, 0, -1) if page.axes == "SYX" else pixels)


def _decode(data: bytes) -> Array:
    if not data:
        raise PellucidError("the file is empty")
    if data.startswith(SIGNATURE) and data[12:16] == b"IHDR":
        check_size(int.from_bytes(data[16:20]), int.from_bytes(data[20:24]))
        return _without_alpha(decode_png(data))
    if data[:2] not in _PILLOW:
        raise PellucidError("not a PNG, TIFF, BMP, JPEG or PGM image")
    with _PILLOW[data[:2]](io.BytesIO(data)) as image:
        check_size(*image.size)
        if image.format == "BMP" and image.mode == "L" and data[28:34] == _PLAIN_BYTES:
            return _grey_bmp(data, image)
        if image.mode == "I":  # A PGM of more than 8 bits, which Pillow scales to 16.
            return np.asarray(image).astype(np.uint16)
        return np.asarray(image if image.mode in ("L", "RGB") else image.convert("RGB"))


def _grey_bmp(data: bytes, image: ImageFile.ImageFile) -> Array:
    """What cameras' own viewers save. Pillow would copy its pixels three times."""
    _, _, offset, (_, stride, direction) = cast(tuple[Any, ...], image.tile[0])
    rows = np.ndarray((image.height, image.width), np.uint8, data, offset, (stride, 1))
    return rows[::direction].copy()


def _without_alpha(pixels: Array) -> Array:
    if pixels.ndim == 2:
        return pixels
    return pixels[..., :3] if pixels.shape[2] >= 3 else pixels[..., 0]


def write_image(path: Path, image: Array, description: str | None = None) -> None:
    """Write the file whole or not at all, in the format of its suffix.

    TIFF holds any type, and `description`; PNG uint8 and uint16; JPEG and BMP uint8.
    """
    suffix = path.suffix.lower()
    if suffix not in WRITTEN_SUFFIXES:
        raise PellucidError(f"{path}: the name must end in one of {', '.join(WRITTEN_SUFFIXES)}")
    try:
        with replacing(path) as partial:
            if suffix in TIFF_SUFFIXES:
                photometric = "rgb" if image.ndim == 3 else "minisblack"
                text = description.encode() if description else None
                tifffile.imwrite(
                    partial, image, photometric=photometric, description=text, metadata=None
                )
            else:
                partial.write_bytes(encode_image(image, suffix))
    except OSError as error:
        raise PellucidError(f"{path}: cannot be written: {error.strerror or error}") from None


def encode_image(image: Array, suffix: str) -> bytes:
    """The bytes of a .png, .jpg or .bmp file."""
    if image.dtype != np.uint8 and not (image.dtype == np.uint16 and suffix == ".png"):
        raise PellucidError(f"a {suffix} file cannot hold {image.dtype} pixels: use .tif")
    misfit = PellucidError(f"an image of shape {image.shape} does not fit a {suffix} file")
    if image.ndim < 2 or image.shape[2:] not in ((), (3,)) or not image.size:
        raise misfit
    if suffix == ".png":
        return encode_png(image)
    ordered = cv2.cvtColor(image, cv2.COLOR_RGB2BGR) if image.ndim == 3 else image
    written, data = cv2.imencode(suffix, ordered)
    if not written:
        raise misfit
    return data.tobytes()
