"""Templates.

A template is an int8 array of channels by rings by angles. Each cell holds a vector of length at most
one: its direction describes the texture there, and its length says how far that can be trusted. Lids
and glare get short vectors, or ones that hardly change from cell to cell.
"""

from types import ModuleType
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from irismatch.recognition.boundaries import Floats
from irismatch.recognition.sampling import wrap

Template = NDArray[np.int8]
Array = Any
"""NumPy's or torch's, with that module as `xp`. Training thus runs the very code that serves."""


def make_template(features: Floats) -> Template:
    """From an encoder's output for one strip."""
    return quantise(without_ring_means(features))


def without_ring_means(features: Array) -> Array:
    """What is the same all around a ring comes from the camera, or is common to all irises."""
    trust = lengths(features)
    common = (features * trust).sum(-1)[..., None] / ((trust**2).sum(-1)[..., None] + 0.1)
    own = features - trust * common
    return own / lengths(own).clip(min=1)


def lengths(features: Array) -> Array:
    """The length of each cell's vector [..., 1, rings, angles]."""
    return (((features * features).sum(-3) + 1e-12) ** 0.5)[..., None, :, :]


def mirror(templates: Array, xp: ModuleType = np) -> Array:
    """The templates of the mirrored irises. A symmetric encoder's later channels change sign in a mirror."""
    flipped, half = xp.flip(templates, (-1,)), templates.shape[-3] // 2
    return xp.concatenate([flipped[..., :half, :, :], -flipped[..., half:, :, :]], -3)


def quantise(features: Floats) -> Template:
    return np.round(127 * features).astype(np.int8)


def features_of(templates: Template) -> Floats:
    return np.multiply(templates, 1 / 127, dtype=np.float32)


def trust_of(template: Template) -> Floats:
    """How much pattern there is around each cell [rings, angles]."""
    features = features_of(template)
    # On a lid an encoder may give long vectors that hardly change, and the score ignores those.
    detail = features - _around(features, 4)
    trust: Floats = np.sqrt(_around(lengths(detail)[0] ** 2, 2))
    return trust


def _around(values: Floats, reach: int) -> Floats:
    mean: Floats = sliding_window_view(wrap(values, reach), 2 * reach + 1, axis=-1).mean(axis=-1)
    return mean
