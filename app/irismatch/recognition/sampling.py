"""Resampling without aliasing, shared by segmentation, normalisation and training."""

import math
from functools import cache
from typing import Any, cast

import cv2
import numpy as np

from irismatch.imaging import GreyImage
from irismatch.recognition.boundaries import Ellipse, Floats

CROP_MARGIN = 1.5
"""A crop reaches this many iris radii from the centre, which is enough to segment it again."""
LARGEST_RADIUS = 128


def resize(image: GreyImage, scale: float) -> tuple[GreyImage, Floats]:
    """The scaled image, and the affine map from the old pixels to the new."""
    height, width = image.shape
    size = max(round(width * scale), 1), max(round(height * scale), 1)
    # Area averaging is several times faster at exactly one half than at any other factor.
    while image.shape[1] >= 2 * size[0] and image.shape[0] >= 2 * size[1]:
        half = image.shape[1] // 2, image.shape[0] // 2
        image = cast(GreyImage, cv2.resize(image, half, interpolation=cv2.INTER_AREA))
    sx, sy = size[0] / width, size[1] / height
    affine = np.array([[sx, 0, (sx - 1) / 2], [0, sy, (sy - 1) / 2]])
    return cast(GreyImage, cv2.resize(image, size)), affine


def halvable(image: GreyImage, scale: float) -> GreyImage:
    """Trimmed by less than a pixel at that scale, so that each halving in `resize` is exact."""
    block = 2 ** int(-math.log2(scale))
    height, width = (side - side % block or side for side in image.shape)
    return image[:height, :width]


def crop_around(image: GreyImage, iris: Ellipse) -> tuple[GreyImage, Floats]:
    """The surroundings of the iris, shrunk only if it is very large, and the affine map into them."""
    reach = CROP_MARGIN * iris.r
    (top, bottom), (left, right) = (
        [int(min(max(edge, 0), size - 1)) for edge in (centre - reach, centre + reach)]
        for centre, size in zip((iris.y, iris.x), image.shape, strict=True)
    )
    around = image[top : bottom + 1, left : right + 1]
    if iris.r <= LARGEST_RADIUS:
        return around.copy(), np.array([[1.0, 0, -left], [0, 1, -top]])
    crop, affine = resize(halvable(around, LARGEST_RADIUS / iris.r), LARGEST_RADIUS / iris.r)
    affine[:, 2] -= affine[:, :2] @ (left, top)
    return crop, affine


def invert(affine: Floats) -> Floats:
    return cast(Floats, cv2.invertAffineTransform(affine))


def sample_between(image: GreyImage, inner: Floats, outer: Floats, rows: int) -> Floats:
    """Sample `rows` times along the lines from `inner` to `outer` points [2, columns]."""
    lines = np.empty((2, 2, outer.shape[1]), np.float32)
    lines[:, 0], lines[:, 1] = inner, outer - inner
    return sample_at(image, _steps(rows) @ lines)


def sample_at(image: GreyImage, places: Floats) -> Floats:
    """`places` holds x and y [2, rows, columns], in single precision."""
    x, y = places
    return cv2.remap(image, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE).astype(np.float32)


@cache
def _steps(rows: int) -> Floats:
    """What each row takes of a line's start and of its length [rows, 2]."""
    return np.column_stack([np.ones(rows), (np.arange(rows) + 0.5) / rows]).astype(np.float32)


def shrink(values: Floats, shape: tuple[int, int]) -> Floats:
    return cast(Floats, cv2.resize(values, shape[::-1], interpolation=cv2.INTER_AREA))


def median(values: Floats) -> np.floating[Any]:
    """NumPy's own takes several times as long on arrays this small."""
    ordered = np.sort(values, axis=None)
    middle: np.floating[Any] = (ordered[ordered.size // 2] + ordered[(ordered.size - 1) // 2]) / 2
    return middle


def arcsinh(values: Floats) -> Floats:
    """NumPy's own takes one value at a time, unless the processor has AVX-512."""
    size = np.abs(values)
    result: Floats = np.copysign(np.log(size + np.sqrt(size * size + 1)), values)
    return result


def wrap(values: Floats, columns: int) -> Floats:
    """Continue the last axis, which is an angle, on both sides."""
    return np.concatenate([values[..., -columns:], values, values[..., :columns]], axis=-1)
