"""A stretch of one gallery's codes in memory, and the first steps of the cascade."""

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
_TAILS_AT_ONCE = 128


class Segment:
    """A code's head is laid out for FAISS to scan, and its tail is read only if the head is close."""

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

    def scan(self, queries: Floats, depth: int) -> tuple[Floats, Ids]:
        """Rough products and positions of each query's closest codes, in one row and in no order.

        The head is compared with the mean of a query's views, and the tail with each view.
        """
        only = faiss.SearchParameters(sel=self._mask) if self._mask else None
        heads, tails = queries[..., : self._heads.d], queries[..., self._heads.d :]
        with on_one_core():
            products, positions = self._heads.search(heads.mean(axis=1), depth, params=only)
        step = max(_TAILS_AT_ONCE // depth, 1)
        for start in range(0, len(queries) if self._tails else 0, step):
            part = slice(start, start + step)
            products[part] += (tails[part] @ self._decoded_tails(positions[part]).mT).max(axis=1)
        found = positions >= 0
        return products[found], positions[found]

    def measure(self, queries: Floats, positions: Ids) -> dict[int, float]:
        """These codes' samples, each with its whole product with the nearest view of any query."""
        with on_one_core():
            sketches = self._heads.reconstruct_batch(positions)
        if self._tails:
            sketches = np.concatenate([sketches, self._decoded_tails(positions)], axis=1)
        products = (queries.reshape(-1, sketches.shape[1]) @ sketches.T).max(axis=0)
        return dict(zip((self._ids[at] for at in positions.tolist()), products.tolist(), strict=True))

    def _decoded_tails(self, positions: Ids) -> Floats:
        return self._sketcher.decode_tails(self._tail_codes().take(positions, axis=0))

    def _tail_codes(self) -> Codes:
        return np.frombuffer(self._tails, np.uint8).reshape(len(self), len(self._tails) // len(self))
