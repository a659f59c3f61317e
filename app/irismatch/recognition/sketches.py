"""Short codes that let FAISS propose candidates among millions of templates."""

from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from irismatch.recognition.boundaries import Floats
from irismatch.recognition.projections import DenseProjection, HarmonicProjection
from irismatch.recognition.scoring import Spectra
from irismatch.recognition.sweeps import FEWEST_FOR_A_QUERY, Reach, Sweep
from irismatch.recognition.templates import Template
from irismatch.recognition.turns import in_turn

if TYPE_CHECKING:
    import faiss

CODE_BITS = 4

Codes = NDArray[np.uint8]


def quantizer(codebook: Floats) -> "faiss.ProductQuantizer":
    """`codebook` is [parts, 16, numbers in a part]."""
    import faiss  # Comparing two images needs no index, and FAISS is slow to import.

    made = faiss.ProductQuantizer(len(codebook) * codebook.shape[2], len(codebook), CODE_BITS)
    faiss.copy_array_to_vector(codebook.astype(np.float32).ravel(), made.centroids)
    return made


class Sketcher:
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

    @in_turn()
    def queries(self, probe: Spectra, sweep: Sweep) -> Floats:
        """Sketches [queries, views, size] of one probe from `prepare`.

        One of them lies near a mate in any of the sweep's poses. A query's views are so alike that one scan,
        for their mean, serves them all.
        """
        return self._projection.queries(probe, sweep)

    def reach(self, sweep: Sweep, samples: int, subjects: int = 1, most_samples: int = 1) -> Reach:
        """To find the best `subjects` among `samples`, of which one subject has up to `most_samples`."""
        share, places = self._projection.reach(sweep, samples)
        return Reach(share, max(FEWEST_FOR_A_QUERY, subjects) + most_samples - 1, max(places, subjects))

    @cached_property
    def _quantizer(self) -> "faiss.ProductQuantizer":
        return quantizer(self._codebook)

    @cached_property
    def _tail_bytes(self) -> Floats:
        """What each value of each byte stands for."""
        high, low = np.divmod(np.arange(256), 2**CODE_BITS)
        return np.dstack([self._tail[::2, low], self._tail[1::2, high]]).reshape(-1, 2 * self._tail.shape[2])
