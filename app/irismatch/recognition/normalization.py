"""Daugman's rubber sheet: the ring between the boundaries as a strip of radius by angle."""

from functools import cache

import cv2
import numpy as np

from irismatch.imaging import GreyImage
from irismatch.recognition.boundaries import Boundaries, Floats, directions
from irismatch.recognition.pipeline import Encoding
from irismatch.recognition.sampling import arcsinh, median, sample_between, shrink, wrap


@cache
def strip_directions(count: int) -> Floats:
    # The strip is cut at twelve o'clock, where the upper lid usually hides the iris anyway.
    return directions(count, start=-np.pi / 2)


def unwrap(image: GreyImage, boundaries: Boundaries, shape: tuple[int, int]) -> Floats:
    """Grey levels from the pupil (first row) to the limbus, clockwise from twelve o'clock."""
    unit = strip_directions(2 * shape[1])
    inner, outer = boundaries.pupil.points(unit), boundaries.iris.points(unit)
    return shrink(sample_between(image, inner, outer, 2 * shape[0]), shape)


def encoder_input(strip: Floats, settings: Encoding) -> Floats:
    """Two channels that ignore exposure and contrast: local texture, and relative brightness."""
    light = np.log(wrap(strip, settings.padding) + settings.black_level)
    detail = light - cv2.blur(light, settings.detail_window[::-1])
    contrast = cv2.blur(np.abs(detail), settings.contrast_window[::-1])
    rows, columns = strip.shape
    # Lids seldom reach the inner rings, so these stand for the iris itself.
    skipped = settings.padding + (columns // 4 if settings.upright else 0)
    core = np.s_[rows // 8 : rows * 5 // 8 : 2, skipped:-skipped:4]
    level, typical = median(light[core]), median(contrast[core]) + settings.least_contrast
    texture = np.clip(detail / (contrast + typical), -3, 3)
    return np.stack([1.5 * texture, arcsinh((light - level) / (4 * typical))])
