"""The second pass of segmentation: both boundaries, found along rays through the full-resolution image."""

from dataclasses import dataclass
from functools import cache
from statistics import fmean

import cv2
import numpy as np

from irismatch.imaging import GreyImage
from irismatch.recognition.boundaries import Boundaries, Ellipse, Floats, fit_ellipses
from irismatch.recognition.normalization import strip_directions
from irismatch.recognition.pipeline import Refining
from irismatch.recognition.runtime import Network
from irismatch.recognition.sampling import arcsinh, median, sample_between, shrink, wrap


@dataclass(frozen=True)
class Segmentation:
    boundaries: Boundaries
    usable_area: float
    """The share of the iris that the lids and the frame leave visible."""
    uncertainty: float
    """How unsure the boundaries are, in iris radii."""


def refiner_input(image: GreyImage, circle: Ellipse, settings: Refining) -> Floats:
    """The image by distance and angle from the centre of `circle`, and a ramp that tells the distance."""
    steps, rays = settings.steps, settings.rays
    centre = circle.centre
    ends = centre + settings.ray_length * circle.r * _fine_directions(rays)
    fine = sample_between(image, centre, ends, 2 * steps)
    light = np.sqrt(shrink(fine, (steps, 2 * rays)))
    # The rings that are mostly iris set the scale, so that a faint limbus is not lost beside a black pupil.
    ring = light[steps * 3 // 8 : steps * 7 // 8]
    if settings.upright:
        ring = ring[:, rays // 3 : -rays // 3]
    level = median(ring)
    scale = cv2.norm(ring - level, cv2.NORM_L1) / ring.size + 0.1
    contrast = wrap(arcsinh((light - level) / scale), settings.padding)
    return np.array([contrast, _ramp(*contrast.shape)])


@cache
def _fine_directions(rays: int) -> Floats:
    # Rolled so that each group of samples that is averaged lies around one ray.
    return np.roll(strip_directions(6 * rays), 1, axis=1)


@cache
def _ramp(rows: int, columns: int) -> Floats:
    return np.linspace(-1, 1, rows, dtype=np.float32)[:, None].repeat(columns, axis=1)


def refine(network: Network, image: GreyImage, circle: Ellipse, settings: Refining) -> Segmentation:
    """`circle` is a guess: the pupil's centre with the iris's radius."""
    output = network(refiner_input(image, circle, settings)[None])[0]
    centre, unit = circle.centre, strip_directions(settings.rays)
    step = settings.ray_length * circle.r / settings.steps
    distances = np.arange(0.5, settings.steps) * step

    likelihood = np.exp(output[:2] - output[:2].max(axis=1, keepdims=True))
    sums = np.array([np.ones_like(distances), distances, distances**2]) @ likelihood
    edges, squares = sums[:, 1] / sums[:, 0], sums[:, 2] / sums[:, 0]
    weights = (np.sqrt(np.maximum(squares - edges**2, 0)) + 0.05 * step) ** -2
    stretches = settings.pupil_stretch, settings.iris_stretch
    pupil, iris = fit_ellipses(centre + edges[:, None] * unit, weights, circle, stretches)

    along = distances[:, None]
    inside = (along > edges[0]) & (along < edges[1])
    visible = inside & (output[2] > 0)
    height, width = image.shape
    if min(circle.x, circle.y, width - circle.x, height - circle.y) <= distances[-1]:
        x, y = centre[:, None] + along * unit[:, None]
        visible &= (x >= 0) & (y >= 0) & (x < width) & (y < height)
    return Segmentation(
        Boundaries(pupil, iris),
        usable_area=float((distances @ visible).sum() / ((distances @ inside).sum() + 1e-9)),
        uncertainty=fmean((settings.rays / total) ** 0.5 for total in weights.sum(axis=1).tolist())
        / circle.r,
    )
