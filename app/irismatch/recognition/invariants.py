"""What stays the same in a template however its iris is turned or mirrored.

A rotation turns every channel's harmonic of one frequency by the same phase, so the product of one with the
conjugate of another does not change. The mirror conjugates that product, and leaves its real part.
"""

from functools import cache
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from irismatch.recognition.boundaries import Floats
from irismatch.recognition.projections import Harmonics, harmonics_of, unit
from irismatch.recognition.templates import Template

_FREQUENCIES = np.arange(3, 43)
_OUTLINED, _ROLLS = 24, 96


class Traits(NamedTuple):
    """Of some templates. They need no fitting, so they serve every pack."""

    invariants: Floats
    """[templates, size]. Their inner product follows the square of the score, in whichever pose."""
    outlines: NDArray[np.int8]
    """[templates, frequencies, real and imaginary parts]: a sixth of the template, for `best_cosines`."""

    @classmethod
    def of(cls, templates: Template) -> Self:
        harmonics = harmonics_of(templates)[..., _FREQUENCIES]
        # These channels change sign in a mirror. After a quarter turn, it conjugates them like the rest.
        harmonics[:, harmonics.shape[1] // 2 :] *= 1j
        return cls(_invariants(harmonics), _outlines(harmonics))


def best_cosines(outline: NDArray[np.int8], others: NDArray[np.int8]) -> Floats:
    """Of one outline with each of the others, at the best rotation, mirrored or not."""
    ours = outline.astype(np.float32).view(np.complex64)
    views = np.stack([ours, ours.conj(), 1j * ours, 1j * ours.conj()], axis=1).view(np.float32)
    products = views @ others.astype(np.float32).transpose(1, 2, 0)
    rolled = _waves() @ products.reshape(2 * _OUTLINED, 2 * len(others))
    cosines: Floats = rolled.reshape(2 * _ROLLS, len(others)).max(axis=0) / (_OUTLINED * 127**2)
    return cosines


def _invariants(harmonics: Harmonics) -> Floats:
    """Only channels of the same ring are paired, since lids hide them together."""
    real, imaginary = (np.ascontiguousarray(part) for part in (harmonics.real, harmonics.imag))
    first, second = np.triu_indices(harmonics.shape[1])
    products = real[:, first] * real[:, second] + imaginary[:, first] * imaginary[:, second]
    products /= products[:, first == second].sum(axis=(1, 2), keepdims=True) + 1e-9
    products[:, first == second] *= 0.5**0.5
    # What is the same at every frequency tells of the encoder and the lids, and strangers share it.
    products -= products.mean(axis=-1, keepdims=True)
    return unit(products.reshape(len(harmonics), -1))


def _outlines(harmonics: Harmonics) -> NDArray[np.int8]:
    rows = harmonics[:, :, 1::2, :_OUTLINED].reshape(len(harmonics), -1, _OUTLINED)
    return np.round(127 * unit(np.ascontiguousarray(rows.mT).view(np.float32))).astype(np.int8)


@cache
def _waves() -> Floats:
    phases = np.outer(np.arange(_ROLLS), _FREQUENCIES[:_OUTLINED]) * (2 * np.pi / _ROLLS)
    return np.exp(1j * phases).astype(np.complex64).view(np.float32)
