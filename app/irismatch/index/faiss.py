"""The index in this process's memory."""

import threading
from concurrent.futures import ThreadPoolExecutor
from itertools import islice, product
from typing import TYPE_CHECKING

import numpy as np
from fasteners import ReaderWriterLock

from irismatch.index.interface import Changes
from irismatch.recognition import Sketcher
from irismatch.recognition.boundaries import Floats
from irismatch.recognition.sweeps import Reach
from irismatch.storage.faiss_threads import on_one_core

if TYPE_CHECKING:
    from irismatch.index.segments import Ids, Segment

_SEGMENT = 2**18
"""FAISS copies its codes when they outgrow their buffer. In segments, that takes little memory and time."""
_COMPARISONS_FOR_A_CORE = 400_000
"""About a millisecond's worth, which repays starting a thread."""
_QUERIES_FOR_A_PART = 16


class FaissIndex:
    local = True

    def __init__(self, sketcher: Sketcher, cores: int = 1) -> None:
        """The searches that run at one time share the `cores`."""
        self._sketcher, self._cores = sketcher, cores
        self._searching: set[int] = set()
        self._galleries: dict[int, _GalleryIndex] = {}
        self._locks: dict[int, threading.Lock] = {}

    def lock(self, gallery: int) -> threading.Lock:
        return self._locks.setdefault(gallery, threading.Lock())

    def revisions(self) -> dict[int, int]:
        return {gallery: held.revision for gallery, held in self._galleries.copy().items()}

    def revision(self, gallery: int) -> int:
        held = self._galleries.get(gallery)
        return held.revision if held else 0

    def apply(self, gallery: int, changes: Changes) -> None:
        if gallery not in self._galleries:
            self._galleries[gallery] = _GalleryIndex(self._sketcher)
        self._galleries[gallery].apply(changes)

    def search(self, gallery: int, queries: Floats, reach: Reach) -> dict[int, float]:
        held = self._galleries.get(gallery)
        if held is None:
            return {}
        self._searching.add(threading.get_ident())
        try:
            return held.search(queries, reach, self._cores // len(self._searching))
        finally:
            self._searching.remove(threading.get_ident())

    def drop(self, gallery: int) -> None:
        self._galleries.pop(gallery, None)
        self._locks.pop(gallery, None)

    def drop_earlier_epochs(self) -> None:
        """They went with the last request that used them."""

    def close(self) -> None:
        self._galleries.clear()


class _GalleryIndex:
    def __init__(self, sketcher: Sketcher) -> None:
        self.revision = 0
        self._sketcher = sketcher
        self._segments: list[Segment] = []
        # FAISS crashes if it is changed during a search.
        self._lock = ReaderWriterLock()

    def apply(self, changes: Changes) -> None:
        from irismatch.index.segments import Segment  # FAISS is slow to import, and verifying needs none.

        with on_one_core(), self._lock.write_lock():
            start = 0
            while start < len(changes.added):
                if not self._segments or len(self._segments[-1]) == _SEGMENT:
                    self._segments.append(Segment(self._sketcher))
                end = start + _SEGMENT - len(self._segments[-1])
                self._segments[-1].add(changes.added[start:end], changes.codes[start:end])
                start = end
            if changes.erased:
                for segment in self._segments:
                    segment.erase(changes.erased)
                self._segments = [segment for segment in self._segments if len(segment)]
            self.revision = changes.revision

    def search(self, queries: Floats, reach: Reach, cores: int) -> dict[int, float]:
        with self._lock.read_lock():
            if not self._segments:
                return {}
            products, slots = self._scan(queries, reach, cores)
            # Only a few are measured whole, since a head is slow to get out of FastScan's layout.
            closest = slots[np.argsort(-products, kind="stable")[: reach.proposals * len(queries)]]
            chosen = list(islice(dict.fromkeys(closest.tolist()), reach.proposals))
            segments, positions = np.divmod(chosen, _SEGMENT)
            measured: dict[int, float] = {}
            for at in set(segments.tolist()):
                measured |= self._segments[at].measure(queries, positions[segments == at])
        return dict(sorted(measured.items(), key=lambda pair: -pair[1]))

    def _scan(self, queries: Floats, reach: Reach, cores: int) -> tuple[Floats, "Ids"]:
        """Rough products, and their codes' slots, which count `_SEGMENT` for each earlier segment."""

        def scan(job: tuple[int, Floats]) -> tuple[Floats, "Ids"]:
            at, part = job
            segment = self._segments[at]
            products, positions = segment.scan(part, reach.depth(len(segment)))
            return products, positions + at * _SEGMENT

        cores = min(cores, len(queries) * sum(map(len, self._segments)) // _COMPARISONS_FOR_A_CORE)
        # Few queries are divided only where the segments cannot keep every core busy. Many always are, so
        # that no core waits for a longer segment.
        needed = cores // max(len(self._segments) - 1, 1)
        parts = min(max(needed, min(cores, len(queries) // _QUERIES_FOR_A_PART), 1), len(queries))
        jobs = list(product(range(len(self._segments)), np.array_split(queries, parts)))
        if cores < 2:
            found = list(map(scan, jobs))
        else:
            # Not by OpenMP, whose threads would spin on cores that other requests need.
            with ThreadPoolExecutor(cores) as pool:
                found = list(pool.map(scan, jobs))
        products, slots = map(np.concatenate, zip(*found, strict=True))
        return products, slots
