"""The index that proposes candidates. It is a cache of SQL, and never decides anything."""

from collections.abc import Iterable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class Changes:
    """A part of one gallery's change log, which ends at `revision`."""

    revision: int
    added: list[int]
    """Sample ids, rising."""
    codes: NDArray[np.uint8]
    erased: list[int]


def nearest_first(found: Iterable[dict[int, float]]) -> dict[int, float]:
    """The samples of several queries, each with its highest product."""
    merged: dict[int, float] = {}
    for sample, product in sorted(
        (pair for each in found for pair in each.items()), key=lambda pair: -pair[1]
    ):
        merged.setdefault(sample, product)
    return merged


class Index(Protocol):
    """Galleries and samples are known here by their ids only."""

    local: bool
    """It lives in this process, so it may leave out galleries that are quicker to score in full."""

    def lock(self, gallery: int) -> AbstractContextManager[object]:
        """To hold from reading a revision until the changes after it are applied."""

    def revisions(self) -> dict[int, int]:
        """Of every gallery that it holds."""

    def revision(self, gallery: int) -> int:
        """The last change that searches are sure to reflect, or 0."""

    def apply(self, gallery: int, changes: Changes) -> None: ...

    def search(self, gallery: int, queries: NDArray[np.float32], count: int) -> list[dict[int, float]]:
        """The `count` nearest samples to each query with their inner products, nearest first.

        `queries` are [queries, views, size], and a sample counts by about its nearest view.
        """

    def drop(self, gallery: int) -> None: ...

    def drop_earlier_epochs(self) -> None:
        """Of the same database. They get no more erasures."""

    def close(self) -> None: ...
