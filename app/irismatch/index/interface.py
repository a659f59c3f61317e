"""The index that proposes candidates. It is a cache of SQL, and never decides anything."""

from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from irismatch.recognition.sweeps import Reach


@dataclass(frozen=True)
class Changes:
    """A part of one gallery's change log, which ends at `revision`."""

    revision: int
    added: list[int]
    """Sample ids, rising."""
    codes: NDArray[np.uint8]
    erased: list[int]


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

    def search(self, gallery: int, queries: NDArray[np.float32], reach: Reach) -> dict[int, float]:
        """Up to `reach.proposals` samples, nearest first, each with its highest inner product.

        `queries` are one probe's [queries, views, size].
        """

    def drop(self, gallery: int) -> None: ...

    def drop_earlier_epochs(self) -> None:
        """Of the same database. They get no more erasures."""

    def close(self) -> None: ...
