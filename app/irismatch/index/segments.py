"""A stretch of one gallery's codes in memory, and the cascade that searches it."""

from array import array

import faiss
import numpy as np
from numpy.typing import NDArray

from irismatch.index.scans import add_codes, scanned_index
from irismatch.recognition import Sketcher
from irismatch.recognition.boundaries import Floats
from irismatch.recognition.sketches import Codes, quantizer
from irismatch.storage.faiss_threads import on_one_core

Ids = NDArray[np.int64]

# Removing from FAISS rewrites the whole index, so erased entries are masked and leave in batches.
_MASKED_SHARE = 1 / 16
_MOST_MASKED = 10_000
_REFINED_SHARE = 1 / 4096
"""Of the codes, for each query. Since it is a share, a scan loses no more mates in a larger gallery."""
_REFINED_AT_ONCE = 128


class Segment:
    """A search scans the head of every code, and for the closest adds the tail at its best view."""

    def __init__(self, sketcher: Sketcher) -> None:
        self._sketcher = sketcher
        self._heads = scanned_index(quantizer(sketcher.head))
        self._tails = bytearray()
        self._ids = array("q")
        self._masked: set[int] = set()
        self._mask: faiss.IDSelector | None = None

    def __len__(self) -> int:
        return len(self._ids)

    def add(self, ids: list[int], codes: Codes) -> None:
        heads, tails = np.hsplit(codes, [self._heads.pq.code_size])
        add_codes(self._heads, heads)
        self._tails += tails.tobytes()
        self._ids.extend(ids)

    def erase(self, erased: list[int]) -> None:
        ids = np.frombuffer(self._ids, np.int64)
        positions = np.searchsorted(ids, erased)
        within = positions < len(ids)
        found = positions[within][ids[positions[within]] == np.array(erased)[within]]
        if not len(found):
            return
        self._masked.update(found.tolist())
        masked = np.fromiter(self._masked, np.int64)
        if len(masked) <= min(len(ids) * _MASKED_SHARE, _MOST_MASKED):
            self._mask = faiss.IDSelectorNot(faiss.IDSelectorBatch(masked))
            return
        self._heads.remove_ids(masked)
        self._tails = bytearray(np.delete(self._tail_codes(), masked, axis=0).tobytes())
        self._ids = array("q", np.delete(ids, masked).tobytes())
        self._masked, self._mask = set(), None

    def search(self, queries: Floats, count: int) -> tuple[Floats, Ids]:
        """Products and sample ids [queries, `count` or more], in no order. -inf marks an empty place."""
        heads, tails = queries[..., : self._heads.d].mean(axis=1), queries[..., self._heads.d :]
        depth = max(count, round(len(self) * _REFINED_SHARE)) if tails.size else count
        only = faiss.SearchParameters(sel=self._mask) if self._mask else None
        with on_one_core():
            products, positions = self._heads.search(heads, depth, params=only)
        if tails.size:
            step = max(_REFINED_AT_ONCE // depth, 1)
            for part in (slice(start, start + step) for start in range(0, len(queries), step)):
                decoded = self._sketcher.decode_tails(self._tail_codes().take(positions[part], axis=0))
                products[part] += (tails[part] @ decoded.mT).max(axis=1)
        products[positions < 0] = -np.inf
        return products, np.frombuffer(self._ids, np.int64)[positions]

    def _tail_codes(self) -> Codes:
        return np.frombuffer(self._tails, np.uint8).reshape(len(self), len(self._tails) // len(self))
