"""The first pass of segmentation: roughly where each iris in a frame is."""

import math
from dataclasses import dataclass
from functools import cache
from itertools import product

import cv2
import numpy as np

from irismatch.imaging import GreyImage
from irismatch.recognition.boundaries import Ellipse, Floats
from irismatch.recognition.pipeline import Detecting
from irismatch.recognition.runtime import Network
from irismatch.recognition.sampling import invert, resize

APART = 3
"""Two eyes lie at least this many iris radii from each other."""
_ZOOM = 3
_LARGEST_TILE_SCALE = 0.9
"""In a frame so small that tiles would hardly shrink it, `detect` sees every iris that is of any use."""


@dataclass(frozen=True)
class Detection:
    circle: Ellipse
    """The pupil's centre with the iris's radius."""
    confidence: float


def detector_input(image: GreyImage, settings: Detecting) -> tuple[Floats, Floats]:
    """The frame at the detector's size, and the affine map into it."""
    rows, columns = settings.frame_shape
    small, affine = resize(image, min(rows / image.shape[0], columns / image.shape[1]))
    light = np.sqrt(small, dtype=np.float32)
    frame = np.zeros((1, rows, columns), np.float32)
    mean, deviation = (each.item() for each in cv2.meanStdDev(light))
    frame[0, : light.shape[0], : light.shape[1]] = (light - mean) / (deviation + 0.2)
    return frame, affine


@cache
def cell_centres(settings: Detecting) -> Floats:
    """x and y [2, rows, columns] of the detector's cells, in its frame."""
    cells = [side // settings.cell for side in settings.frame_shape]
    return np.indices(cells, dtype=np.float32)[::-1] * settings.cell


def detect(network: Network, image: GreyImage, settings: Detecting) -> list[Detection]:
    """Up to two irises in the whole frame, likeliest first."""
    frame, affine = detector_input(image, settings)
    output = network(frame[None])[0].reshape(4, -1)
    confidence = 1 / (1 + np.exp(-output[0].clip(-30, 30)))
    radius = settings.typical_radius * np.exp(output[3].clip(-2.5, 1.5))
    circles = np.vstack([cell_centres(settings).reshape(2, -1) + settings.cell * output[1:3], radius])

    found: list[Detection] = []
    while len(found) < 2 and confidence[best := confidence.argmax()] >= settings.least_confidence:
        distance = np.hypot(*(circles[:2] - circles[:2, best, None]))
        votes = confidence**2 * (distance < 0.25 * radius[best]) + 1e-30
        circle = Ellipse(*(circles @ votes / votes.sum()).tolist())
        found.append(Detection(circle.transformed(invert(affine)), float(confidence[best])))
        confidence = confidence * (distance > APART * radius[best])
    return found


def detect_small(network: Network, image: GreyImage, settings: Detecting) -> list[Detection]:
    """Irises that are too small for `detect`, likeliest first, from overlapping tiles of the frame."""
    rows, columns = settings.frame_shape
    scale = _ZOOM * min(rows / image.shape[0], columns / image.shape[1])
    if scale > _LARGEST_TILE_SCALE:
        return []
    small, affine = resize(image, scale)
    found = []
    for top, left in product(_starts(small.shape[0], rows), _starts(small.shape[1], columns)):
        into_frame = invert(affine - np.array([[0, 0, left], [0, 0, top]]))
        for each in detect(network, small[top : top + rows, left : left + columns], settings):
            found.append(Detection(each.circle.transformed(into_frame), each.confidence))
    return sorted(found, key=lambda each: -each.confidence)


def _starts(length: int, tile: int) -> list[int]:
    spare = max(length - tile, 0)
    starts: list[int] = np.linspace(0, spare, math.ceil(spare / (0.7 * tile)) + 1).astype(int).tolist()
    return starts
