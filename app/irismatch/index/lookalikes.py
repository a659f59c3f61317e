"""An index for comparing a whole gallery with itself.

One scan of invariants stands for a scan in each pose. It needs eleven times the memory of a worker's index.
"""

from array import array
from bisect import bisect_left
from collections.abc import Iterator, Sequence

import faiss
import numpy as np

from irismatch.index.scans import add_codes, scanned_index
from irismatch.recognition.boundaries import Floats
from irismatch.recognition.invariants import Traits, best_cosines
from irismatch.recognition.sketches import CODE_BITS, quantizer
from irismatch.storage.faiss_threads import on_one_core

_OUTLINED_SHARE, FEWEST_OUTLINED = 1 / 128, 256
"""How many of the scanned samples have their outlines compared with a probe's."""
_CLEAR_COSINE, _COSINE_FOR_A_SCORE = 0.23, 1.3
"""Few strangers' outlines reach the first. A mate's cosine exceeds its score, which lids and blur lower."""
_OUTLINES_AT_ONCE = 256
_SIGNS = 2.0 * (np.arange(2**CODE_BITS)[:, None] >> np.arange(CODE_BITS) & 1) - 1
_BALLAST = 2 * CODE_BITS


class Lookalikes:
    """Searches may overlap each other, but not `add`."""

    def __init__(self, threshold: float) -> None:
        self._least_cosine = min(_CLEAR_COSINE, _COSINE_FOR_A_SCORE * threshold)
        self._signs: faiss.IndexPQFastScan | None = None
        self._outlines = bytearray()
        self._samples, self._subjects = array("q"), array("q")

    def __len__(self) -> int:
        return len(self._samples)

    def add(self, samples: Sequence[int], subjects: Sequence[int], traits: Traits) -> None:
        """Subjects come in rising order."""
        signs = np.pad(traits.invariants > 0, [(0, 0), (0, _BALLAST)])
        if self._signs is None:
            self._signs = scanned_index(quantizer(np.tile(_SIGNS, (signs.shape[1] // CODE_BITS, 1, 1))))
        with on_one_core():
            add_codes(self._signs, np.packbits(signs, axis=1, bitorder="little"))
        self._outlines += traits.outlines.tobytes()
        self._samples.extend(samples)
        self._subjects.extend(subjects)

    def find(self, subjects: Sequence[int], traits: Traits, at_least: int = 0) -> Iterator[list[int]]:
        """For each probe, the samples of subjects below its own that are worth an exact score, best first.

        It looks at `at_least` so many.
        """
        assert self._signs is not None
        before = bisect_left(self._subjects, max(subjects))
        depth = max(round(before * _OUTLINED_SHARE), FEWEST_OUTLINED, at_least)
        only = faiss.SearchParameters(sel=faiss.IDSelectorRange(0, before))
        with on_one_core():
            _, nearest = self._signs.search(
                _with_ballast(traits.invariants), min(depth, before + 1), params=only
            )
        outlines = np.frombuffer(self._outlines, np.int8).reshape(-1, *traits.outlines.shape[1:])
        samples, owners = (np.frombuffer(ids, np.int64) for ids in (self._samples, self._subjects))
        for subject, outline, found in zip(subjects, traits.outlines, nearest, strict=True):
            earlier = found[(found >= 0) & (owners[found] < subject)]
            parts = np.split(earlier, range(_OUTLINES_AT_ONCE, len(earlier), _OUTLINES_AT_ONCE))
            cosines = np.concatenate([best_cosines(outline, outlines.take(part, axis=0)) for part in parts])
            close = np.flatnonzero(cosines >= self._least_cosine)
            yield samples[earlier[close[np.argsort(-cosines[close])]]].tolist()


def _with_ballast(queries: Floats) -> Floats:
    """FastScan scales the widest part of a query to 8 bits and sums in 16, so the best match of a long code
    could overflow. A further part, which is alike in every code, keeps the scale low enough."""
    padded = np.pad(queries, [(0, 0), (0, _BALLAST)])
    padded[:, -1] = np.abs(queries).sum(axis=1) / 250
    return padded
