"""Short codes that let FAISS propose candidates among millions of templates."""

from collections.abc import Iterable
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from irismatch.recognition.boundaries import Floats
from irismatch.recognition.projections import DenseProjection, HarmonicProjection, Poses
from irismatch.recognition.templates import Template

if TYPE_CHECKING:
    import faiss

__all__ = ["CODE_BITS", "Codes", "Poses", "Sketcher", "quantizer"]

CODE_BITS = 4

Codes = NDArray[np.uint8]


def quantizer(codebook: Floats) -> "faiss.ProductQuantizer":
    """`codebook` is [parts, 16, numbers in a part]."""
    import faiss  # Comparing two images needs no index, and FAISS is slow to import.

    made = faiss.ProductQuantizer(len(codebook) * codebook.shape[2], len(codebook), CODE_BITS)
    faiss.copy_array_to_vector(codebook.astype(np.float32).ravel(), made.centroids)
    return made


class Sketcher:
    shortlist = 8
    """How many candidates to take for each query."""

    def __init__(self, codebook: Floats, **arrays: Any) -> None:
        """From the arrays in a pack, which are the codebook and the arguments of a projection."""
        self._projection = (
            DenseProjection(**arrays) if "projection" in arrays else HarmonicProjection(**arrays)
        )
        self._codebook = codebook
        self.size = codebook[:, 0].size
        self.head, self._tail = np.split(codebook, [self._projection.scanned // codebook.shape[2]])
        """The codebooks of the part of a code that a search scans, and of the rest, which may be empty."""

    def sketch(self, templates: Template) -> Floats:
        return self._projection.sketch(templates)

    def codes(self, templates: Template) -> Codes:
        codes: Codes = self._quantizer.compute_codes(self.sketch(templates))
        return codes

    def decode(self, codes: Codes) -> Floats:
        sketches: Floats = self._quantizer.decode(codes)
        return sketches

    def decode_tails(self, tails: Codes) -> Floats:
        """[..., bytes] to [..., numbers]. It goes by whole bytes, which is several times as fast as FAISS."""
        rows = tails + 256 * np.arange(tails.shape[-1])
        return self._tail_bytes.take(rows, axis=0).reshape(*tails.shape[:-1], -1)

    def queries(self, probe: Template, poses: Poses = "upright") -> Floats:
        """Sketches [queries, views, size] of a template or an `Extraction.probe`.

        One of them lies near a mate in any of these poses. A query's views are so alike that one scan, for
        their mean, serves them all.
        """
        return self._projection.queries(probe, poses)

    def places(self, poses: Poses, samples: int, products: Iterable[float] = ()) -> int:
        """How many of a probe's proposals, which have these products, are worth an exact score."""
        return self._projection.places(poses, samples, products)

    @cached_property
    def _quantizer(self) -> "faiss.ProductQuantizer":
        return quantizer(self._codebook)

    @cached_property
    def _tail_bytes(self) -> Floats:
        """What each value of each byte stands for."""
        high, low = np.divmod(np.arange(256), 2**CODE_BITS)
        return np.dstack([self._tail[::2, low], self._tail[1::2, high]]).reshape(-1, 2 * self._tail.shape[2])
