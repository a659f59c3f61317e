"""Tells a photograph in visible light from an infrared frame that was saved in colour.

Infrared has one band, so however a camera tints it, a patch's colour follows from its brightness. In a
photograph, skin, sclera and iris differ in colour at the same brightness, nearly everywhere in the frame.
An overlay or a time stamp differs too, but in only a small part of it.
"""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]

_GRID = 32
SAMPLE_SIZE = (6 * _GRID, 6 * _GRID)
"""How many of a frame's pixels, evenly spread, these functions need."""

_TO_YCRCB = np.array([[0.299, 0.587, 0.114], [0.5, -0.419, -0.081], [-0.169, -0.331, 0.5]], np.float32)
_BLACK, _CLIPPED = 16, 250
_FEWEST_PATCHES, _FEWEST_SCLERA_PATCHES = 40, 5
_EVEN = 20
_CURVE_KNOTS = 7
# In levels of chroma. Compression moves a frame off its tint by more, the stronger the tint is.
_STRAY_OF_GREY, _STRAY_PER_LEVEL = 0.4, 0.035
# A close-up of a brown iris is nearly one tint, and infrared cameras' tints are seldom brown.
_STRAY_PER_LEVEL_OF_BROWN = 0.015


def is_visible_light(sample: NDArray[np.uint8]) -> bool:
    if all(np.array_equal(sample[..., 0], sample[..., channel]) for channel in (1, 2)):
        return False
    if pattern_channel(sample) == "G":
        sample = sample[..., [1, 1, 2]]
    patches = _patches(sample) @ _TO_YCRCB.T
    luma, chroma = patches[..., 0] / 255, patches[..., 1:]
    kept = _telling_patches(sample)
    # A patch that mixes black and white averages to grey under any tint, as does a blue banner's edge.
    even = kept & (_variance(sample).max(axis=2) < _EVEN**2)
    if kept.sum() < _FEWEST_PATCHES:
        return False

    # Overlays are left out, first by a plain tint, since a banner would bend a curve towards itself.
    plain_tint = luma[kept, None] * np.median(chroma[kept] / luma[kept, None], axis=0)
    kept[kept] = _is_usual(chroma[kept] - plain_tint)
    terms = _tint_terms(luma)
    kept[kept] = _is_usual(chroma[kept] - terms[kept] @ _best_tint(terms[kept], chroma[kept]))

    tint = terms @ _best_tint(terms[kept], chroma[kept])
    strays = ((chroma - tint) * kept[..., None]).astype(np.float32)
    # Noise cancels among neighbours, and real colours do not.
    shared = cv2.blur(strays, (3, 3))[kept] / cv2.blur(kept.astype(np.float32), (3, 3))[kept, None]
    stray, strength = (np.median(np.linalg.norm(each, axis=1)) for each in (shared, chroma[kept]))
    redness, blueness = np.median(chroma[kept], axis=0)
    if 0 < redness < -4 * blueness and _shows_sclera(
        luma[even], chroma[even], tint[even], float(np.median(luma[kept]))
    ):
        return True
    per_level = _STRAY_PER_LEVEL_OF_BROWN if 0 < redness < -2 * blueness else _STRAY_PER_LEVEL
    return bool(stray > _STRAY_OF_GREY + per_level * strength)


def pattern_channel(sample: NDArray[np.uint8]) -> str:
    """Melanin is clearest to red light, so red shows most of an iris, unless it is burnt out."""
    red, green = sample[..., 0], sample[..., 1]
    # Bright skin often clips and does no harm. The iris is among the darker parts.
    median = np.searchsorted(np.bincount(green.ravel()).cumsum(), green.size / 2)
    darker = green <= median
    return "G" if np.mean(red[darker] >= _CLIPPED) > 0.5 else "R"


def _shows_sclera(luma: Floats, chroma: Floats, tint: Floats, usual_luma: float) -> bool:
    """Smooth skin is nearly one tint too. It is told by the white of the eye, which no tint leaves grey."""
    found = np.linalg.norm(chroma, axis=1)
    expected = np.linalg.norm(tint, axis=1)
    # Near white, a sepia tint fades too.
    grey = (found < 0.45 * expected) & (expected > 8) & (luma > 0.6 * usual_luma) & (luma < 0.75)
    return bool(grey.sum() > _FEWEST_SCLERA_PATCHES)


def _patches(pixels: NDArray[Any]) -> Floats:
    return np.asarray(cv2.resize(pixels.astype(np.float32), (_GRID, _GRID), interpolation=cv2.INTER_AREA))


def _variance(levels: NDArray[Any]) -> Floats:
    return _patches(levels.astype(np.float32) ** 2) - _patches(levels) ** 2


def _telling_patches(sample: NDArray[np.uint8]) -> NDArray[np.bool_]:
    """Not black, nor a plain border, nor clipped, where any tint bends towards white."""
    brightest = np.maximum.reduce(cv2.split(sample)).astype(np.float32)
    return (
        (_patches(brightest) > _BLACK)
        & (_variance(brightest) > 0.5)
        & (_patches(brightest >= _CLIPPED) < 0.1)
    )


def _is_usual(strays: Floats) -> NDArray[np.bool_]:
    distance = np.linalg.norm(strays, axis=1)
    usual: NDArray[np.bool_] = distance <= 3 * np.median(distance) + 1
    return usual


def _tint_terms(luma: Floats) -> Floats:
    """A tint is any curve over brightness, and a cheap lens shifts it towards the corners."""
    curve = np.maximum(0, 1 - np.abs(luma[..., None] * (_CURVE_KNOTS - 1) - np.arange(_CURVE_KNOTS)))
    x, y = np.meshgrid(*[np.linspace(-1, 1, _GRID)] * 2)
    return np.dstack([curve, luma * (x**2 + y**2)])


def _best_tint(terms: Floats, chroma: Floats) -> Floats:
    """A fit by least distances, which what is left of an overlay hardly pulls."""
    weights, ridge = np.ones(len(terms)), 1e-6 * np.eye(terms.shape[1])
    for _ in range(5):
        weighted = terms.T * weights
        fit: Floats = np.linalg.solve(weighted @ terms + ridge, weighted @ chroma)
        weights = 1 / (np.linalg.norm(chroma - terms @ fit, axis=1) + 0.2)
    return fit
