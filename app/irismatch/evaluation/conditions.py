"""What cameras and operators do to a picture of an eye. Sizes follow the iris's radius in that picture."""

import io
from collections.abc import Callable, Sequence
from typing import Any

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from PIL import Image

from irismatch.errors import InvalidRequest
from irismatch.imaging import GreyImage, decode
from irismatch.recognition.sampling import resize

Condition = Callable[[GreyImage, float, Generator], NDArray[Any]]
"""From an image and its iris's radius in pixels to the changed image."""

CLEAN = "clean"
GREY = "saved-as-grey"
"""For colour files only, which a calibration adds by itself."""
_JPEG_2000_BYTES = 3000
_WIDE_FRAME = (1440, 1920)


def _shrunk(image: GreyImage, radius: float, wanted: float) -> GreyImage:
    scale = min(wanted / radius, 1)
    return np.asarray(cv2.resize(image, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA), np.uint8)


def _moved(image: GreyImage, radius: float, random: Generator) -> NDArray[Any]:
    """Eyes and hands move mostly sideways."""
    reach, angle = 0.08 * radius, np.radians(random.uniform(-20, 20))
    half = int(reach) + 1
    steps = np.linspace(-reach, reach, 8 * half)
    edges = np.arange(-half - 0.5, half + 1)
    path = np.histogram2d(steps * np.sin(angle), steps * np.cos(angle), [edges, edges])[0]
    return cv2.filter2D(image, -1, path / path.sum())


def _exposed(image: GreyImage, gain: float, noise: float, random: Generator) -> GreyImage:
    levels = gain * image.astype(np.float32) + noise * random.standard_normal(image.shape, np.float32)
    return levels.round().clip(0, 255).astype(np.uint8)


def through_file(image: NDArray[Any], kind: str, **options: Any) -> GreyImage:
    """Saved in that format, and read by the decoder that the service uses."""
    file = io.BytesIO()
    Image.fromarray(image).save(file, kind, **options)
    return decode(file.getvalue())[0].image


def _tilted(image: GreyImage, degrees: float) -> NDArray[Any]:
    side = max(image.shape)
    centre = np.array(image.shape[::-1]) / 2
    turn = cv2.getRotationMatrix2D(centre.tolist(), degrees, 1)
    turn[:, 2] += side / 2 - centre
    return cv2.warpAffine(image, turn, (side, side), borderMode=cv2.BORDER_REPLICATE)


def _in_wide_frame(image: GreyImage, random: Generator) -> NDArray[Any]:
    """Somewhere in a large frame, whose rest continues the image's edges out of focus."""
    room = np.maximum(np.subtract(_WIDE_FRAME, image.shape), 0)
    top, left = before = random.integers(room + 1)
    padded = np.pad(image, np.column_stack([before, room - before]), "edge")
    frame = cv2.resize(cv2.GaussianBlur(resize(padded, 1 / 8)[0], (0, 0), 4), padded.shape[::-1])
    frame[top : top + image.shape[0], left : left + image.shape[1]] = image
    return frame


def _with_hot_pixel(image: GreyImage) -> GreyImage:
    """Ten bits in a 16-bit file, with one pixel stuck at white."""
    deep = image.astype(np.uint16) << 2
    deep[3, 3] = 0xFFFF
    return through_file(deep, "PNG", compress_level=0)


DEGRADED: dict[str, Condition] = {
    "radius-24": lambda image, radius, _: _shrunk(image, radius, 24),
    "defocus": lambda image, radius, _: cv2.GaussianBlur(image, (0, 0), 0.035 * radius),
    "motion": _moved,
    "dark": lambda image, _, random: _exposed(image, 0.2, 2, random),
    "noise": lambda image, _, random: _exposed(image, 1, 8, random),
    "jpeg": lambda image, *_: through_file(image, "JPEG", quality=15),
    "jpeg2000": lambda image, *_: through_file(
        image, "JPEG2000", quality_layers=[image.size / _JPEG_2000_BYTES], irreversible=True
    ),
}
REFRAMED: dict[str, Condition] = {
    "tilt-40": lambda image, _, random: _tilted(image, random.choice([-40.0, 40.0])),
    "sideways": lambda image, _, random: np.rot90(image, random.choice([1, 3])),
    "upside-down": lambda image, *_: np.rot90(image, 2),
    "mirrored": lambda image, *_: np.fliplr(image),
    "wide": lambda image, radius, random: _in_wide_frame(_shrunk(image, radius, 40), random),
    "hot-pixel": lambda image, *_: _with_hot_pixel(image),
}
CHANGES = DEGRADED | REFRAMED
CALIBRATED = [name for name in DEGRADED if name != "jpeg2000"]
"""What a calibration allows for unless told otherwise. Encoding JPEG 2000 takes too long."""


def chosen_conditions(names: Sequence[str] | None) -> list[str]:
    """Those named, or all."""
    known = [CLEAN, *CHANGES]
    if unknown := [name for name in names or () if name not in known]:
        raise InvalidRequest(f"There is no condition {unknown[0]!r}. Choose from {', '.join(known)}.")
    return [name for name in known if not names or name in names]
