"""Figures beside their baselines, as a table in Markdown."""

import time
from collections.abc import Iterable, Mapping
from typing import NamedTuple, Self

from benchmarks.installations import Times
from benchmarks.timing import duration, print_cells


class Row(NamedTuple):
    work: str
    baseline: Times
    now: Times
    against: str = "0.1.0"
    whole_processor_time: bool = True
    """Whether all the processes that did the work were counted."""
    missed: str | None = None
    """The goal, if it was not met."""

    def faster(self, times: float) -> Self:
        met = self.baseline.clock >= times * self.now.clock
        return self if met else self._replace(missed=f"{times} times as fast")

    def at_most(self, times: float) -> Self:
        met = self.now.clock <= times * self.baseline.clock
        return self if met else self._replace(missed=f"at most {times} times as long")

    def cells(self) -> list[str]:
        now, baseline = self.now, self.baseline
        return [
            self.work,
            duration(now.clock),
            f"{self.against}: {duration(baseline.clock)}",
            _ratio(baseline.clock / now.clock),
            _ratio(baseline.processor / now.processor) if self.whole_processor_time else "",
        ]


class MemoryRow(NamedTuple):
    work: str
    baseline: int
    now: int
    allowed: float
    """All three are bytes."""
    against: str = "0.1.0"

    @property
    def missed(self) -> str | None:
        return f"at most {_megabytes(self.allowed)}" if self.now > self.allowed else None

    def cells(self) -> list[str]:
        return [self.work, _megabytes(self.now), f"{self.against}: {_megabytes(self.baseline)}", "", ""]


def print_rows(groups: Mapping[str, Iterable[Row | MemoryRow]]) -> None:
    """Each row as soon as it is measured, and then the goals that were missed."""
    print()
    print_cells(["Work", "Now", "Baseline", "By the clock", "By processor time"], heading=True)
    missed, spent = [], []
    for name, rows in groups.items():
        started = time.perf_counter()
        for row in rows:
            print_cells(row.cells())
            missed += [f"{row.work}: {row.missed}"] if row.missed else []
        spent.append(f"{name} {time.perf_counter() - started:.0f} s")
    print("\n  Goals missed:" if missed else "\n  Every goal was met.", *missed, sep="\n    ")
    print(f"  The rows took: {', '.join(spent)}")


def _megabytes(size: float) -> str:
    return f"{size / 1e6:.0f} MB"


def _ratio(speed: float) -> str:
    return f"{speed:.2f} times as fast" if speed >= 1 else f"{1 / speed:.2f} times as long"
