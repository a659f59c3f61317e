"""A stretch of one gallery's codes in memory, and the cascade that searches it."""

from array import array

import faiss
import numpy as np
from numpy.typing import NDArray

from irismatch.index.scans import add_codes, plain_index, scanned_index
from irismatch.recognition import Sketcher
from irismatch.recognition.boundaries import Floats
from irismatch.recognition.sketches import Codes, quantizer
from irismatch.storage.faiss_threads import on_one_core

Ids = NDArray[np.int64]

# Removing from FAISS rewrites the whole index, so erased entries are masked and leave in batches.
_MASKED_SHARE = 1 / 16
_MOST_MASKED = 10_000
_REFINED_SHARE = 1 / 8192
"""Of the codes, for each query. Since it is a share, a scan loses no more mates in a larger gallery."""
_REFINED_AT_ONCE = 128


class Segment:
    """A search scans the head of every code, and then ranks the closest by their whole code in every view."""

    def __init__(self, sketcher: Sketcher) -> None:
        self._heads = scanned_index(quantizer(sketcher.head))
        self._tails = plain_index(quantizer(sketcher.tail)) if len(sketcher.tail) else None
        self._ids = array("q")
        self._masked: set[int] = set()
        self._mask: faiss.IDSelector | None = None

    def __len__(self) -> int:
        return len(self._ids)

    def add(self, ids: list[int], codes: Codes) -> None:
        heads, tails = np.hsplit(codes, [self._heads.pq.code_size])
        add_codes(self._heads, heads)
        if self._tails:
            self._tails.add_sa_codes(tails)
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
        if self._tails:
            self._tails.remove_ids(masked)
        self._ids = array("q", np.delete(ids, masked).tobytes())
        self._masked, self._mask = set(), None

    def search(self, queries: Floats, count: int) -> tuple[Floats, Ids]:
        """Products and sample ids [queries, `count` or more], in no order. -inf marks an empty place."""
        depth = max(count, round(len(self) * _REFINED_SHARE)) if self._tails else count
        only = faiss.SearchParameters(sel=self._mask) if self._mask else None
        with on_one_core():
            products, positions = self._heads.search(
                queries[..., : self._heads.d].mean(axis=1), depth, params=only
            )
            if self._tails:
                step = max(_REFINED_AT_ONCE // depth, 1)
                for start in range(0, len(queries), step):
                    part = slice(start, start + step)
                    products[part] = self._refine(self._tails, queries[part], positions[part].clip(min=0))
        products[positions < 0] = -np.inf
        return products, np.frombuffer(self._ids, np.int64)[positions]

    def _refine(self, tails: faiss.IndexPQ, queries: Floats, positions: Ids) -> Floats:
        head, tail = (
            index.reconstruct_batch(positions.ravel()).reshape(*positions.shape, -1) @ part.mT
            for index, part in zip((self._heads, tails), np.dsplit(queries, [self._heads.d]), strict=True)
        )
        products: Floats = (head + tail).max(axis=2)
        return products
