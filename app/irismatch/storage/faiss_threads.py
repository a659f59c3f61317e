"""FAISS's threads, which belong to the program that irismatch runs in."""

from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def on_one_core() -> Iterator[None]:
    """Each request has one core. OpenMP keeps its count for each thread, so no other thread notices."""
    import faiss  # It is slow to import, and most commands need no index.

    before = faiss.omp_get_max_threads()
    faiss.omp_set_num_threads(1)
    try:
        yield
    finally:
        faiss.omp_set_num_threads(before)
