"""From templates to sketches: unit vectors whose inner products follow the scores at one pose."""

from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from irismatch.recognition.boundaries import Floats
from irismatch.recognition.scoring import MAX_ROLL, Spectra, without_low_harmonics
from irismatch.recognition.sweeps import Sweep
from irismatch.recognition.templates import Template, features_of

Harmonics = NDArray[np.complex64]

_UPRIGHT_STEP, _QUERIES_IN_A_TURN = 3, 40
"""With 32 in a turn, a scan would save a fifth of its time and miss four times as many mates."""
_VIEWS = (0, -1, 1)
_SHARES_OF_A_MILLION = {"glance": 1 / 8192, "upright": 1 / 1024, "other": 1 / 8192}
_PLACES_IN_A_MILLION = {"glance": 12, "upright": 24, "other": 32}
_FEWEST_PLACES = 6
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
        self._axes, self.scanned = axes, int(scanned)
        self._frequencies, self._columns = np.divmod(kept, axes.shape[2])
        self._phases = cache(self._find_phases)

    def sketch(self, templates: Template) -> Floats:
        rows = harmonics_of(templates).reshape(
            len(templates), self._axes.shape[1], templates.shape[-1] // 2 + 1
        )
        return self._project(rows.transpose(2, 0, 1))

    def queries(self, probe: Spectra, sweep: Sweep) -> Floats:
        phases = self._phases(sweep == "other", probe.angles)
        sketches = self._project(probe.features[:, : len(phases)]).view(np.complex64)
        return np.concatenate(list(map(np.multiply, phases, sketches))).view(np.float32)

    def reach(self, sweep: Sweep, samples: int) -> tuple[float, int]:
        # More strangers outrank a mate in a larger gallery, though its threshold admits only clearer mates.
        # Between the two, what has to be looked at grows with the square root.
        growth = (max(samples, 1) / 1e6) ** 0.5
        places = max(_FEWEST_PLACES, round(_PLACES_IN_A_MILLION[sweep] * growth))
        return _SHARES_OF_A_MILLION[sweep] / min(growth, 1), places

    def _project(self, spectra: Harmonics) -> Floats:
        """From [frequencies, templates, rows]."""
        along = np.ascontiguousarray(spectra[: len(self._axes)]) @ self._axes
        picked = along[self._frequencies, :, self._columns]
        return unit(np.ascontiguousarray(picked.T).view(np.float32))

    def _find_phases(self, other: bool, angles: int) -> list[Harmonics]:
        """What turns a sketch into its queries: as captured and, for the other poses, as mirrored."""
        around = np.linspace(0, angles, _QUERIES_IN_A_TURN, endpoint=False)
        turned = around[np.minimum(around, angles - around) > MAX_ROLL]
        grids = [turned, around] if other else [np.arange(1.0 - MAX_ROLL, MAX_ROLL, _UPRIGHT_STEP)]
        cycles = (np.add.outer(rolls, _VIEWS)[..., None] * self._frequencies / angles for rolls in grids)
        return [np.exp(-2j * np.pi * each).astype(np.complex64) for each in cycles]


class DenseProjection:
    """That of pack format 1: one matrix [half a template's size, d], which each rolled query goes through."""

    def __init__(self, projection: Floats) -> None:
        self._matrix, self.scanned = projection.astype(np.float32), projection.shape[1]

    def sketch(self, templates: Template | Floats) -> Floats:
        halved = np.add(templates[..., ::2], templates[..., 1::2], dtype=np.float32)
        return unit(halved.reshape(len(templates), len(self._matrix)) @ self._matrix)

    def queries(self, probe: Spectra, sweep: Sweep) -> Floats:
        # The score ignores slow waves. In a query they would draw every stranger who shares them.
        views, angles = np.fft.irfft(probe.features.transpose(1, 2, 0), norm="ortho"), probe.angles
        captured, mirrored = np.moveaxis(sliding_window_view(np.tile(views, 2), angles, axis=-1), -2, 1)
        near = np.negative(_DENSE_ROLLS) % angles
        far = angles - np.arange(max(_DENSE_ROLLS) + _DENSE_STEP, angles - max(_DENSE_ROLLS), _DENSE_STEP)
        rolled = [captured[far], mirrored[near], mirrored[far]] if sweep == "other" else [captured[near]]
        return self.sketch(np.concatenate(rolled))[:, None]

    def reach(self, sweep: Sweep, samples: int) -> tuple[float, int]:
        return 0, 64 if sweep == "other" else 32
