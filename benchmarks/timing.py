"""Stopwatches, and how their readings are printed."""

import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import TypeVar

import numpy as np

T = TypeVar("T")


def report(name: str, figure: str) -> None:
    print(f"  {name:58}{figure}", flush=True)


def print_cells(cells: Sequence[str], heading: bool = False) -> None:
    """A row of a table in Markdown."""
    print(f"| {' | '.join(cells)} |" + (f"\n|{'---|' * len(cells)}" if heading else ""), flush=True)


def duration(seconds: float) -> str:
    if seconds >= 1:
        return f"{seconds:.{2 if seconds < 10 else 0}f} s"
    return f"{seconds * 1000:.{1 if seconds < 0.1 else 0}f} ms"


def in_turns(works: Mapping[str, Callable[[T], object]], items: Iterable[T]) -> dict[str, float]:
    """Give each item to each work in turn, so that a noisy moment hits all alike. Returns the medians."""
    times: dict[str, list[float]] = {name: [] for name in works}
    for item in items:
        for name, work in works.items():
            started = time.perf_counter()
            work(item)
            times[name].append(time.perf_counter() - started)
    return {name: report_times(name, seconds) for name, seconds in times.items()}


def report_times(name: str, seconds: list[float]) -> float:
    median, p99 = np.percentile(seconds, [50, 99])
    tail = f", p99 {p99 * 1000:.1f} ms" if len(seconds) >= 100 else ""
    report(name, f"{median * 1000:.2f} ms{tail} (n={len(seconds)})")
    return float(median)


@contextmanager
def timed(name: str, count: int | None = None) -> Iterator[None]:
    """Time one job, which handles `count` things."""
    started = time.perf_counter()
    yield
    seconds = time.perf_counter() - started
    report(name, f"{seconds:.2f} s" + (f", {count / seconds:,.0f} a second" if count else ""))
