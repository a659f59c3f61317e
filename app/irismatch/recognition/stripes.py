"""Takes regular stripes out of a crop: flicker, interference or moire.

To an encoder they are a fine pattern, which every iris before that camera would share.
"""

from functools import lru_cache
from typing import cast

import cv2
import numpy as np

from irismatch.imaging import GreyImage
from irismatch.recognition.boundaries import Floats
from irismatch.recognition.sampling import halvable, median, resize

_STRIPED, _CLEARED = 0.15, 0.08
"""A wave's strength against the detail around it. Lashes and lids reached 0.13 in real captures."""
_GLANCE = (128, 128)
_FEWEST_CYCLES = 6
"""Across the crop. Slower waves are lighting."""
_MOST_WAVES = 8
_BLACK_LEVEL = 8


def without_stripes(crop: GreyImage) -> GreyImage:
    """The crop itself, unless it has stripes."""
    scale = min(_GLANCE[0] / min(crop.shape), 1)
    small = cv2.resize(resize(halvable(crop, scale), scale)[0], _GLANCE)
    if _strongest_wave(_detail(_light(small)))[0] < _STRIPED:
        return crop
    light = _light(crop)
    for _ in range(_MOST_WAVES):
        detail = _detail(light)
        strength, cycles = _strongest_wave(detail)
        if strength < _CLEARED:
            break
        light -= _wave_in(detail, cycles)
    return cast(GreyImage, (np.exp(light) - _BLACK_LEVEL).round().clip(0, 255).astype(np.uint8))


def _light(image: cv2.typing.MatLike) -> Floats:
    return cast(Floats, cv2.log(np.add(image, _BLACK_LEVEL, dtype=np.float32)))


def _around(values: Floats, parts: int) -> Floats:
    """The mean over a square that is this many times smaller than the crop."""
    return cast(Floats, cv2.blur(values, (min(values.shape) // parts | 1,) * 2))


def _detail(light: Floats) -> Floats:
    return light - _around(light, 14)


def _strongest_wave(detail: Floats) -> tuple[float, tuple[int, int]]:
    """Its strength, and its cycles across and down."""
    # With each place counting alike, one sharp edge does not outweigh faint stripes everywhere.
    levelled = detail / (_around(np.abs(detail), 14) + 1e-3)
    strengths = np.abs(np.fft.rfft2(levelled, norm="forward")) * _fast_enough(*detail.shape)
    down, across = divmod(int(strengths.argmax()), strengths.shape[1])
    return float(strengths[down, across]), (across, down)


def _wave_in(detail: Floats, cycles: tuple[int, int]) -> Floats:
    """Its depth and phase may drift across the crop."""
    y, x = np.indices(detail.shape, dtype=np.float32)
    phase = 2 * np.pi * (x * (cycles[0] / detail.shape[1]) + y * (cycles[1] / detail.shape[0]))
    limit = 3 * float(median(np.abs(detail)))
    tame = detail.clip(-limit, limit)
    cosine, sine = (2 * part * _around(_around(tame * part, 4), 4) for part in (np.cos(phase), np.sin(phase)))
    return cast(Floats, cosine + sine)


@lru_cache(maxsize=4)
def _fast_enough(rows: int, columns: int) -> Floats:
    cycles = np.hypot(np.fft.fftfreq(rows, 1 / rows)[:, None], np.fft.rfftfreq(columns, 1 / columns))
    return np.asarray(cycles >= _FEWEST_CYCLES, np.float32)
