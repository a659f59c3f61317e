"""The pupil's and the iris's outlines, in pixels, with pixel centres at whole numbers."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import cv2
import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]

_IDENTITY = np.eye(5)


def directions(count: int, start: float = 0.0) -> Floats:
    """Evenly spaced unit vectors [2, count], clockwise on screen from three o'clock plus `start`."""
    angles = start + np.arange(count) * (2 * np.pi / count)
    return np.array([np.cos(angles), np.sin(angles)], dtype=np.float32)


@dataclass(frozen=True)
class Ellipse:
    """A circle of radius `r`, stretched by `a` along the x axis and by `b` along the diagonal."""

    x: float
    y: float
    r: float
    a: float = 0.0
    b: float = 0.0

    @property
    def centre(self) -> Floats:
        return np.array([[self.x], [self.y]], dtype=np.float32)

    @property
    def shape(self) -> Floats:
        """The symmetric matrix that takes the unit circle to this outline."""
        return np.array([[1 + self.a, self.b], [self.b, 1 - self.a]], dtype=np.float32) * float(self.r)

    def points(self, unit: Floats) -> Floats:
        return self.centre + self.shape @ unit

    def transformed(self, affine: Floats) -> Self:
        wide, tall, skew = self.r * (1 + self.a), self.r * (1 - self.a), self.r * self.b
        (a, b, x), (c, d, y) = (affine @ ((wide, skew, self.x), (skew, tall, self.y), (0, 0, 1))).tolist()
        # The symmetric matrix that draws the same outline is the root of this one times its transpose.
        area = abs(a * d - b * c)
        xx, xy, yy = a * a + b * b + area, a * c + b * d, c * c + d * d + area
        mean = (xx + yy) / 2
        return type(self)(x, y, math.sqrt(mean / 2), xx / mean - 1, xy / mean)

    def reach(self, origin: Floats, unit: Floats) -> Floats:
        """How far rays from an `origin` inside the outline travel before they cross it."""
        inverse = np.linalg.inv(self.shape)
        start, step = inverse @ (origin - self.centre), inverse @ unit
        a, b, c = (step**2).sum(0), (start * step).sum(0), (start**2).sum() - 1
        distances: Floats = (np.sqrt(np.maximum(b * b - a * c, 0)) - b) / a
        return distances


@dataclass(frozen=True)
class Boundaries:
    pupil: Ellipse
    iris: Ellipse

    def transformed(self, affine: Floats) -> Self:
        return type(self)(self.pupil.transformed(affine), self.iris.transformed(affine))


def fit_ellipses(
    points: Floats, weights: Floats, guess: Ellipse, stretches: Sequence[float]
) -> list[Ellipse]:
    """Fit each outline's `points` [outlines, 2, n], ignoring outliers. Two cost hardly more than one.

    A point's weight is one over its variance in pixels. An outline's stretch is how far from round it is
    expected to be, which decides the shape where lids hide the evidence.
    """
    places = points[:, 0] + 1j * points[:, 1]
    centres = np.full((len(places), 1), complex(guess.x, guess.y))
    priors = np.array([[1e-6] * 3 + [(each * guess.r) ** -2] * 2 for each in stretches])[:, None] * _IDENTITY
    # For each point, the five terms of the outline and then the distance that they should add up to.
    terms, trusted = np.ones((len(places), 6, places.shape[1])), weights
    for last in (False, False, True):
        offset = places - centres
        terms[:, 5] = distance = np.abs(offset) + 1e-6
        once = offset / distance
        twice = once * once
        terms[:, 1], terms[:, 2], terms[:, 3], terms[:, 4] = once.real, once.imag, twice.real, twice.imag
        sums = (terms[:, :5] * trusted[:, None]) @ terms.mT
        # For five unknowns, NumPy's solver spends most of its time on checks.
        solved = np.array([each[1] for each in map(cv2.solve, sums[..., :5] + priors, sums[..., 5:])])
        centres += solved[:, 1] + 1j * solved[:, 2]
        if not last:
            trusted = weights / (1 + (distance - (solved.mT @ terms[:, :5])[:, 0]) ** 2 * weights / 4)
    return [_ellipse(*each) for each in zip(centres[:, 0].tolist(), solved[..., 0].tolist(), strict=True)]


def _ellipse(centre: complex, solution: list[float]) -> Ellipse:
    r = max(solution[0], 1.0)
    return Ellipse(centre.real, centre.imag, r, *(min(max(each / r, -0.25), 0.25) for each in solution[3:]))
