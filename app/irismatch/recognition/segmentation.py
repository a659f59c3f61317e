"""From an image to its iris's boundaries."""

import math
from dataclasses import replace
from typing import Protocol

import numpy as np

from irismatch.errors import NoIris
from irismatch.imaging import GreyImage
from irismatch.recognition.boundaries import Boundaries, Ellipse
from irismatch.recognition.detection import APART, Detection, detect, detect_small
from irismatch.recognition.pipeline import Pipeline
from irismatch.recognition.refinement import Segmentation, refine
from irismatch.recognition.runtime import Network
from irismatch.recognition.sampling import crop_around, invert
from irismatch.recognition.turns import in_turn

NO_IRIS = "No iris was found. Send a close picture of an open eye."

_SMALL = 0.045
"""Of the frame's longer side. In the whole frame, the detector overlooks irises whose radius is less."""
_MOST_TRIES = 8


class Segmenter(Protocol):
    def locate(self, image: GreyImage) -> list[Segmentation]:
        """One iris or two, likeliest first. Raises NoIris."""


class LearnedSegmenter:
    def __init__(self, detector: Network, refiner: Network, pipeline: Pipeline) -> None:
        self._detector, self._refiner = detector, refiner
        self._detecting, self._refining = pipeline.detecting, pipeline.refining

    @in_turn()
    def locate(self, image: GreyImage) -> list[Segmentation]:
        coarse = detect(self._detector, image, self._detecting)
        large = any(each.circle.r >= _SMALL * max(image.shape) for each in coarse)
        found = self._confirmed(image, coarse) if large else []
        if not found:
            # Tiles place a small iris better than the whole frame does, so theirs come first.
            tiled = detect_small(self._detector, image, self._detecting)
            found = self._confirmed(image, tiled if large else tiled + coarse)
        if not found:
            raise NoIris(NO_IRIS)
        return found

    def _confirmed(self, image: GreyImage, detections: list[Detection]) -> list[Segmentation]:
        """The first detections that prove to be irises, up to a pair of eyes."""
        found: list[Segmentation] = []
        for circle in (detection.circle for detection in detections[:_MOST_TRIES]):
            if len(found) < 2 and all(_could_pair(circle, each.boundaries.iris) for each in found):
                refined = self._surest(image, circle)
                if self._is_iris(refined):
                    found.append(refined)
        return found

    def _surest(self, image: GreyImage, circle: Ellipse) -> Segmentation:
        found = self._settle(image, circle)
        if found.uncertainty < self._refining.sure:
            return found
        # At the detector's resolution a very dark iris passes for the pupil of a larger one.
        smaller = self._settle(image, replace(circle, r=0.6 * circle.r))
        return smaller if self._is_iris(smaller) and smaller.uncertainty < 0.9 * found.uncertainty else found

    def _settle(self, image: GreyImage, circle: Ellipse) -> Segmentation:
        crop, affine = crop_around(image, circle)
        guess = circle.transformed(affine)
        for _ in range(self._refining.passes):
            found = refine(self._refiner, crop, guess, self._refining)
            pupil, iris = found.boundaries.pupil, found.boundaries.iris
            moved = math.hypot(pupil.x - guess.x, pupil.y - guess.y, iris.r - guess.r) / guess.r
            guess = Ellipse(pupil.x, pupil.y, iris.r)
            if moved < self._refining.settled:
                break
        return replace(found, boundaries=found.boundaries.transformed(invert(affine)))

    def _is_iris(self, found: Segmentation) -> bool:
        return found.uncertainty < self._refining.most_uncertainty and encloses_pupil(found.boundaries)


def _could_pair(first: Ellipse, second: Ellipse) -> bool:
    return bool(
        0.6 < first.r / second.r < 1.6 and np.hypot(first.x - second.x, first.y - second.y) > APART * second.r
    )


def encloses_pupil(boundaries: Boundaries) -> bool:
    pupil, iris = boundaries.pupil, boundaries.iris
    return bool(np.hypot(pupil.x - iris.x, pupil.y - iris.y) + pupil.r < 0.95 * iris.r)
