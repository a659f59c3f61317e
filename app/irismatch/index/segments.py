"""A stretch of one gallery's codes in memory, and the cascade that searches it."""

from array import array
from math import ceil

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
_TAILED_SHARE = 1 / 8192
"""Of the codes, for each query. Since it is a share, a scan loses no more mates in a larger gallery."""
_TAILS_AT_ONCE, _TAILED_FOR_A_WHOLE = 128, 16


class Segment:
    """A search has three steps, each for fewer codes: the head against the mean of a query's views, then
    the tail against each view, and then the whole code against each view."""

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
        depth = max(count, round(len(self) * _TAILED_SHARE)) if self._tails else count
        only = faiss.SearchParameters(sel=self._mask) if self._mask else None
        with on_one_core():
            products, positions = self._heads.search(
                queries[..., : self._heads.d].mean(axis=1), depth, params=only
            )
            products[positions < 0] = -np.inf
            if self._tails:
                self._add_tails(queries, products, positions)
                self._measure_best(queries, products, positions)
        return products, np.frombuffer(self._ids, np.int64)[positions]

    def _add_tails(self, queries: Floats, products: Floats, positions: Ids) -> None:
        step = max(_TAILS_AT_ONCE // positions.shape[1], 1)
        for part in (slice(start, start + step) for start in range(0, len(queries), step)):
            products[part] += (
                queries[part, :, self._heads.d :] @ self._decoded_tails(positions[part]).mT
            ).max(axis=1)

    def _measure_best(self, queries: Floats, products: Floats, positions: Ids) -> None:
        """Only a few, since a head is slow to get out of FastScan's layout."""
        best = (
            np.arange(len(queries))[:, None],
            np.argsort(-products)[:, : ceil(products.shape[1] / _TAILED_FOR_A_WHOLE)],
        )
        chosen = positions[best]
        heads = self._heads.reconstruct_batch(chosen.ravel().clip(min=0)).reshape(*chosen.shape, -1)
        whole = (queries @ np.dstack([heads, self._decoded_tails(chosen)]).mT).max(axis=1)
        products[best] = np.where(chosen < 0, -np.inf, whole)

    def _decoded_tails(self, positions: Ids) -> Floats:
        return self._sketcher.decode_tails(self._tail_codes().take(positions, axis=0))

    def _tail_codes(self) -> Codes:
        return np.frombuffer(self._tails, np.uint8).reshape(len(self), len(self._tails) // len(self))
