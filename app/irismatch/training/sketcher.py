"""Fits the projection and codebook of the search index."""

from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional as F

from irismatch.recognition import Template
from irismatch.recognition.projections import HarmonicProjection, harmonics_of
from irismatch.recognition.sketches import CODE_BITS
from irismatch.recognition.templates import mirror

_PART = 4
_SCANNED, _SIZE = 512, 832
"""Numbers of one bit each. With its sample's id, a code takes 112 bytes of a worker's memory."""
_SCANNED_BAND, _WHOLE_BAND = 18, 26
"""Higher frequencies are passed over, since they fade between two queries, or between two of their views."""
_SLOW_WAVES = 3


def fit_sketcher(templates: Template) -> dict[str, NDArray[Any]]:
    """The arguments of a `Sketcher`. Give it generated eyes, so that it holds nothing of any person."""
    both = np.concatenate([templates, mirror(templates)])
    arrays = _projection(both)
    sketches = HarmonicProjection(arrays["axes"], arrays["kept"], _SCANNED).sketch(both)
    return {
        **arrays,
        "scanned": np.array(_SCANNED),
        "codebook": _codebook(torch.from_numpy(sketches)).numpy(),
    }


def _projection(templates: Template) -> dict[str, NDArray[Any]]:
    """The principal axes of each frequency, scaled to one variance since each gets as many bits."""
    harmonics = harmonics_of(templates)
    rows = np.ascontiguousarray(harmonics.reshape(len(templates), -1, harmonics.shape[-1]).transpose(2, 0, 1))
    variances, axes = np.linalg.eigh(rows.conj().mT @ rows / len(templates))
    variances = variances.clip(min=1e-3 * variances.max())
    frequencies = np.arange(len(variances))[:, None]

    kept = np.empty(0, np.int64)
    for size, band in ((_SCANNED, _SCANNED_BAND), (_SIZE, _WHOLE_BAND)):
        worth = (variances * np.exp(-((frequencies / band) ** 2)) * (frequencies >= _SLOW_WAVES)).ravel()
        worth[kept] = -1
        kept = np.concatenate([kept, np.argsort(-worth)[: size // 2 - len(kept)]])
    whitening = (axes / np.sqrt(variances)[:, None]).astype(np.complex64)
    return {"axes": whitening[: kept.max() // axes.shape[2] + 1], "kept": kept}


def _codebook(sketches: Tensor) -> Tensor:
    """k-means in each part. FAISS has its own, but on macOS it can crash in one process with torch."""
    parts = sketches.view(len(sketches), -1, _PART).transpose(0, 1)
    centres = parts[:, :: len(sketches) // 2**CODE_BITS][:, : 2**CODE_BITS]
    for _ in range(25):
        members = F.one_hot(torch.cdist(parts, centres).argmin(dim=2), 2**CODE_BITS).float().transpose(1, 2)
        centres = members @ parts / members.sum(dim=2, keepdim=True).clamp(min=1)
    return centres
