"""The OCaNet paper's segmenter: the pupil by a threshold, the limbus by Canny's edges and Hough's votes."""

from collections.abc import Iterator
from itertools import product
from typing import cast

import cv2
import numpy as np

from irismatch.errors import NoIris
from irismatch.imaging import GreyImage
from irismatch.recognition.boundaries import Boundaries, Ellipse, Floats, directions, fit_ellipses
from irismatch.recognition.refinement import Segmentation
from irismatch.recognition.sampling import invert, resize, sample_between
from irismatch.recognition.segmentation import NO_IRIS, encloses_pupil

_WORKING_SIDE = 320
"""Larger images are shrunk to this longer side, and the sizes below are in those pixels."""
_SMALLEST_PUPIL, _LARGEST_PUPIL = 6, 90
_LARGEST_IRIS = 150
_DILATIONS = 0.18, 0.75
_GLINT, _LASH = 11, 5
_LEVELS = np.linspace(0.15, 0.95, 14) ** 2
"""The thresholds to try, from the darkest grey (0) to the median (1)."""
_LEAST_PUPIL_MERIT = 0.05
_LEAST_VOTES = 0.1
"""For each pixel of the limbus's radius."""
_SHIFTS = np.array(list(product(range(-9, 10), range(-6, 7))), dtype=np.float32)
"""Where the iris's centre may lie from the pupil's."""

_AROUND = directions(48)


class HoughSegmenter:
    """It needs no network, and knows nothing of lids or of a second eye."""

    def locate(self, image: GreyImage) -> list[Segmentation]:
        small, affine = resize(image, min(_WORKING_SIDE / max(image.shape), 1))
        clean = _without_glints_and_lashes(small)
        # Noise has dark blobs too, but they are no deeper than its own grain.
        if np.median(clean) - clean.min() <= 2 * np.median(cv2.absdiff(small, clean)):
            raise NoIris(NO_IRIS)
        pupil = _find_pupil(clean)
        iris = _find_limbus(clean, pupil)
        boundaries = Boundaries(pupil, iris)
        if not encloses_pupil(boundaries):
            raise NoIris(NO_IRIS)
        found = Segmentation(
            boundaries.transformed(invert(affine)),
            usable_area=_share_in_frame(small, boundaries),
            uncertainty=1 / iris.r,  # The accumulator's step. Votes tell no more than that.
        )
        return [found]


def _without_glints_and_lashes(image: GreyImage) -> GreyImage:
    for operation, size in ((cv2.MORPH_CLOSE, _LASH), (cv2.MORPH_OPEN, _GLINT)):
        disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (size, size))
        image = cast(GreyImage, cv2.morphologyEx(image, operation, disc))
    return image


def _find_pupil(image: GreyImage) -> Ellipse:
    """No one threshold suits every sensor, so the roundest, sharpest blob of several thresholds wins."""
    merit, pupil = max(_dark_blobs(image), key=lambda blob: blob[0], default=(0, None))
    if pupil is None or merit < _LEAST_PUPIL_MERIT:
        raise NoIris(NO_IRIS)
    return pupil


def _dark_blobs(image: GreyImage) -> Iterator[tuple[float, Ellipse]]:
    image = image - image.min()
    median = float(np.median(image))
    for level in _LEVELS * median:
        outlines, _ = cv2.findContours((image <= level).view(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)
        for outline in outlines:
            (x, y), r = cv2.minEnclosingCircle(outline)
            if _SMALLEST_PUPIL < r < _LARGEST_PUPIL and cv2.contourArea(outline) > 0.3 * np.pi * r * r:
                points = outline[:, 0].T.astype(np.float32)
                [fitted] = fit_ellipses(points[None], np.ones((1, len(outline))), Ellipse(x, y, r), [1e-4])
                # The outline runs through the centres of the last dark pixels.
                circle = Ellipse(fitted.x, fitted.y, fitted.r + 0.5)
                yield _merit(image, circle, median), circle


def _merit(image: GreyImage, circle: Ellipse, median: float) -> float:
    """The contrast across the circle's weakest two thirds. Size counts, as lashes make small blobs."""
    inner, outer = (circle.centre + (circle.r + step) * _AROUND for step in (-4, 4))
    inside, outside = sample_between(image, inner, outer, rows=2)
    contrast = np.sort((outside - inside) / (outside + inside + 0.3 * median + 8))
    return float(contrast[: len(contrast) * 2 // 3].mean() * np.sqrt(circle.r / 20))


def _find_limbus(image: GreyImage, pupil: Ellipse) -> Ellipse:
    """Each edge votes for the circles through it that are nearly concentric with the pupil."""
    x, y = _outward_edges(image, pupil)
    radii = np.arange(int(pupil.r / _DILATIONS[1]), min(int(pupil.r / _DILATIONS[0]), _LARGEST_IRIS) + 1)
    distances = np.hypot(x - _SHIFTS[:, :1], y - _SHIFTS[:, 1:]).round().astype(int)
    counts = np.array(
        [np.bincount(row, minlength=_LARGEST_IRIS + 2)[: _LARGEST_IRIS + 2] for row in distances]
    )
    votes = counts[:, radii] + 0.7 * (counts[:, radii - 1] + counts[:, radii + 1])
    # Edges at the sides say little about the centre's height, so a shift up or down costs more.
    eccentricity = (_SHIFTS**2 * (1, 3)).sum(axis=1, keepdims=True) / radii**2
    shift, radius = np.unravel_index((votes / np.sqrt(radii) * (1 - 28 * eccentricity)).argmax(), votes.shape)
    if votes[shift, radius] < _LEAST_VOTES * radii[radius]:
        raise NoIris(NO_IRIS)
    dx, dy = _SHIFTS[shift].tolist()
    return Ellipse(pupil.x + dx, pupil.y + dy, float(radii[radius]))


def _outward_edges(image: GreyImage, pupil: Ellipse) -> Floats:
    """Edges beyond the pupil that brighten away from it, as x and y [2, n] from its centre."""
    smooth = cv2.GaussianBlur(image.astype(np.float32), (0, 0), 1.4)
    dx, dy = cv2.Scharr(smooth, -1, 1, 0), cv2.Scharr(smooth, -1, 0, 1)
    slope = np.hypot(dx, dy)
    usual = float(np.quantile(slope[::4, ::4], 0.6))
    edges = np.nonzero(cv2.Canny(dx.astype(np.int16), dy.astype(np.int16), usual / 2, usual, L2gradient=True))
    x, y = edges[1] - pupil.x, edges[0] - pupil.y
    distance = np.hypot(x, y)
    outward = x * dx[edges] + y * dy[edges] > 0.88 * distance * slope[edges]
    between_lids = (y > -0.4 * distance) & (y < 0.8 * distance)
    return np.array([x, y], dtype=np.float32)[:, outward & between_lids & (distance > pupil.r + 7)]


def _share_in_frame(image: GreyImage, boundaries: Boundaries) -> float:
    inner, outer = boundaries.pupil.points(_AROUND), boundaries.iris.points(_AROUND)
    points = np.linspace(inner, outer, 8).swapaxes(1, 2)
    return float(((points >= 0) & (points < image.shape[::-1])).all(axis=2).mean())
