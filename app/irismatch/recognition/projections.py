"""From templates to sketches: unit vectors whose inner products follow the scores at one pose."""

from collections.abc import Iterable
from functools import cache
from typing import Literal

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from irismatch.recognition.boundaries import Floats
from irismatch.recognition.scoring import MAX_ROLL, both_ways, without_low_harmonics
from irismatch.recognition.templates import Template, features_of

Poses = Literal["upright", "other"]
"""The others are every further rotation, and every rotation in a mirror. They take most of the scans."""
Harmonics = NDArray[np.complex64]

_UPRIGHT_STEP, _QUERIES_IN_A_TURN = 3, 40
"""With 32 in a turn, a scan would save a fifth of its time and miss four times as many mates."""
_VIEWS = (0, -1, 1)
_PLACES_IN_A_MILLION = {"upright": 12, "other": 32}
_FEWEST_PLACES = 6
_CLEAR_PRODUCT = 0.22
"""Strangers hardly reach it, so each proposal above it is scored, however many names one iris has."""
_DENSE_ROLLS, _DENSE_STEP = (-9, -6, -3, -1, 1, 3, 6, 9), 3


def harmonics_of(templates: Template) -> Harmonics:
    """[templates, channels, rings, frequencies], without the slow waves that the score ignores."""
    return np.fft.rfft(without_low_harmonics(features_of(templates)), norm="ortho").astype(
        np.complex64, copy=False
    )


def unit(vectors: Floats) -> Floats:
    scaled: Floats = vectors / (np.linalg.norm(vectors, axis=-1, keepdims=True) + 1e-9)
    return scaled


class HarmonicProjection:
    """Each pair of numbers belongs to one frequency around the rings, so a rotation only turns its phase."""

    def __init__(self, axes: Harmonics, kept: NDArray[np.int64], scanned: int) -> None:
        """`axes` is [frequencies, a template's rows, axes], and `kept` picks from its first and last
        dimensions, flattened. The index scans the first `scanned` numbers of a sketch."""
        self._axes, self._kept, self.scanned = axes, kept, int(scanned)
        self._frequencies = kept // axes.shape[2]
        self._phases = cache(self._find_phases)

    def sketch(self, templates: Template) -> Floats:
        rows = harmonics_of(templates).reshape(
            len(templates), self._axes.shape[1], templates.shape[-1] // 2 + 1
        )
        along = np.ascontiguousarray(rows[..., : len(self._axes)].transpose(2, 0, 1)) @ self._axes
        picked = along[self._frequencies, :, self._kept % self._axes.shape[2]]
        return unit(np.ascontiguousarray(picked.T).view(np.float32))

    def queries(self, probe: Template, poses: Poses) -> Floats:
        views, angles = both_ways(probe[None])[0], probe.shape[-1]
        sketches = self.sketch(views[:1] if poses == "upright" else views).view(np.complex64)
        phases = self._phases(poses, angles)
        return np.concatenate([turns * sketch for turns, sketch in zip(phases, sketches, strict=True)]).view(
            np.float32
        )

    def places(self, poses: Poses, samples: int, products: Iterable[float]) -> int:
        # More strangers outrank a mate in a larger gallery, though its threshold admits only clearer mates.
        for_strangers = round(_PLACES_IN_A_MILLION[poses] * (samples / 1e6) ** 0.5)
        return max(_FEWEST_PLACES, for_strangers, sum(product > _CLEAR_PRODUCT for product in products))

    def _find_phases(self, poses: Poses, angles: int) -> list[Harmonics]:
        """What turns a sketch into its queries: as captured and, for the other poses, as mirrored."""
        around = np.linspace(0, angles, _QUERIES_IN_A_TURN, endpoint=False)
        grids: dict[Poses, list[NDArray[np.number]]] = {
            "upright": [np.arange(1 - MAX_ROLL, MAX_ROLL, _UPRIGHT_STEP)],
            "other": [around[np.minimum(around, angles - around) > MAX_ROLL], around],
        }
        cycles = (
            np.add.outer(rolls, _VIEWS)[..., None] * self._frequencies / angles for rolls in grids[poses]
        )
        return [np.exp(-2j * np.pi * each).astype(np.complex64) for each in cycles]


class DenseProjection:
    """That of pack format 1: one matrix [half a template's size, d], which each rolled query goes through."""

    def __init__(self, projection: Floats) -> None:
        self._matrix, self.scanned = projection.astype(np.float32), projection.shape[1]

    def sketch(self, templates: Template | Floats) -> Floats:
        halved = np.add(templates[..., ::2], templates[..., 1::2], dtype=np.float32)
        return unit(halved.reshape(len(templates), len(self._matrix)) @ self._matrix)

    def queries(self, probe: Template, poses: Poses) -> Floats:
        # The score ignores slow waves. In a query they would draw every stranger who shares them.
        views, angles = without_low_harmonics(features_of(both_ways(probe[None])[0])), probe.shape[-1]
        captured, mirrored = np.moveaxis(sliding_window_view(np.tile(views, 2), angles, axis=-1), -2, 1)
        near = np.negative(_DENSE_ROLLS) % angles
        far = angles - np.arange(max(_DENSE_ROLLS) + _DENSE_STEP, angles - max(_DENSE_ROLLS), _DENSE_STEP)
        rolled = [captured[near]] if poses == "upright" else [captured[far], mirrored[near], mirrored[far]]
        return self.sketch(np.concatenate(rolled))[:, None]

    def places(self, poses: Poses, samples: int, products: Iterable[float]) -> int:
        return 32 if poses == "upright" else 64
