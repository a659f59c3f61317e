"""Common image files, told apart by their content and never by their name."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from io import BytesIO
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, ImageFile, TiffImagePlugin, UnidentifiedImageError

from irismatch.errors import IrismatchError, UnreadableImage
from irismatch.imaging.capture import Capture, GreyImage
from irismatch.imaging.pixels import check_size, from_array, from_rgb, too_many_pixels

# Pillow reads dozens more, some through outside programs; uploads reach only these decoders.
_FORMATS = ("JPEG", "PNG", "BMP", "PPM", "TIFF", "WEBP", "JPEG2000", "AVIF")
_HEIF_BRANDS = (b"ftypheic", b"ftypheix", b"ftyphevc", b"ftypmif1", b"ftypmsf1")
_ADVICE = "Use JPEG, PNG, HEIC, AVIF, BMP, TIFF, PGM, WebP, JPEG 2000 or an ISO/IEC 19794-6 record."
_GREY_MODES = ("L", "I", "F", "I;16", "I;16B", "I;16L")
# For each EXIF orientation: whether to swap rows and columns, and then the steps down and across.
_TO_UPRIGHT = {
    2: (False, 1, -1),
    3: (False, -1, -1),
    4: (False, -1, 1),
    5: (True, 1, 1),
    6: (True, 1, -1),
    7: (True, -1, -1),
    8: (True, -1, 1),
}
_JPEG2000_SIZE_SEGMENT, _JPEG2000_DEPTH_OFFSET = b"\xff\x4f\xff\x51", 42


def read_size(data: bytes) -> tuple[int, int]:
    """The width and height that decoding would allocate."""
    with _open(data) as image:
        return _allocated_size(image)


def decode(data: bytes) -> Capture:
    with _open(data) as image:
        if _is_deep_colour(image, data):
            return from_array(_deep_colour_pixels(data))
        # Loading turns a TIFF or a HEIC upright, and clears its orientation.
        image.load()
        if image.mode in _GREY_MODES:
            stored = from_array(np.asarray(image))
        else:
            stored = from_rgb(image if image.mode == "RGB" else image.convert("RGB"))
        return replace(
            stored, image=_upright(stored.image, image.getexif().get(ExifTags.Base.Orientation, 1))
        )


def saved_as_grey(data: bytes) -> GreyImage:
    """What a photo editor makes of a colour file. It shows less of the iris than `decode` does."""
    with _open(data) as image:
        return np.asarray(image.convert("L"))


def encode_png(image: NDArray[np.uint8]) -> bytes:
    """Store grey or RGB pixels without loss and without metadata."""
    # On sensor noise, OpenCV takes half of Pillow's time and gives smaller files.
    return cv2.imencode(".png", image[..., ::-1] if image.ndim == 3 else image)[1].tobytes()


@contextmanager
def _open(data: bytes) -> Iterator[ImageFile.ImageFile]:
    """Read the header only, and name the cause of whatever fails while the image is open."""
    try:
        with _read_header(data) as image:
            check_size(*_allocated_size(image))
            yield image
    except IrismatchError:
        raise
    except Image.DecompressionBombError:
        raise too_many_pixels("far too many pixels") from None
    except Exception as error:
        # Decoders answer damaged input with a dozen kinds of exception, whose text may quote the image.
        raise UnreadableImage(_cause(data, error)) from None


def _read_header(data: bytes) -> ImageFile.ImageFile:
    try:
        return Image.open(BytesIO(data), formats=_FORMATS)
    except UnidentifiedImageError:
        if data[4:12] not in _HEIF_BRANDS:
            raise
    # Not registered with Pillow, which would change what the rest of a host program opens.
    from pillow_heif.as_plugin import HeifImageFile

    return HeifImageFile(BytesIO(data))  # type: ignore[no-untyped-call]


def _allocated_size(image: Image.Image) -> tuple[int, int]:
    if not isinstance(image, TiffImagePlugin.TiffImageFile):
        return image.size
    # A TIFF is decoded a tile at a time, and a tiny image may declare a huge tile.
    width, height = (
        image.tag_v2.get(tag, 0) for tag in (TiffImagePlugin.TILEWIDTH, TiffImagePlugin.TILELENGTH)
    )
    return max(image.width, width), max(image.height, height)


def _cause(data: bytes, error: Exception) -> str:
    if not data:
        return "The file is empty. Send the image's bytes."
    if (
        data[:256]
        .decode(errors="replace")
        .translate({9: None, 10: None, 13: None, 0xFEFF: None})
        .isprintable()
    ):
        return f"The file is text, not an image. {_ADVICE}"
    Image.init()
    name = next((name for name in _FORMATS if (accepts := Image.OPEN[name][1]) and accepts(data[:16])), None)
    if data[4:12] in _HEIF_BRANDS:
        name = "HEIF"
    if name is None:
        return f"The file is not an image of a known format. {_ADVICE}"
    if isinstance(error, UnidentifiedImageError):
        return f"The {name} file's header is truncated, damaged or of a rare kind. Save the image as PNG."
    return f"The {name} file is truncated or damaged. Copy or capture it again."


def _upright(stored: GreyImage, orientation: int) -> GreyImage:
    """Turning one channel is several times faster than having Pillow turn all three."""
    swap, down, across = _TO_UPRIGHT.get(orientation, (False, 1, 1))
    return np.ascontiguousarray((cv2.transpose(stored) if swap else stored)[::down, ::across], np.uint8)


def _is_deep_colour(image: ImageFile.ImageFile, data: bytes) -> bool:
    if image.mode not in ("RGB", "RGBA") or not image.tile:
        return False
    if image.format == "JPEG2000":
        # Pillow does not tell the depth. The codestream gives it less one, under a sign bit.
        return data[data.index(_JPEG2000_SIZE_SEGMENT) + _JPEG2000_DEPTH_OFFSET] & 0x7F >= 8
    layout = image.tile[0].args
    if image.format == "PPM" and isinstance(layout, tuple):
        return bool(layout[-1] > 255)
    return ";16" in str(layout)


def _deep_colour_pixels(data: bytes) -> NDArray[Any]:
    # Pillow keeps only the high byte of colour channels, which is almost black for 10 and 12 bits.
    pixels = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_ANYDEPTH | cv2.IMREAD_COLOR)
    if pixels is None:
        raise ValueError("undecodable")
    return pixels[..., ::-1]
