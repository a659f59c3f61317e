"""Decoding and recognition, within a bound on cores and on memory."""

import threading
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import TypeVar

from irismatch.errors import (
    Busy,
    NoIris,
    PoorQuality,
    RefusedImage,
    TooLarge,
    UnreadableImage,
    refusal,
)
from irismatch.imaging import MAX_PIXELS, Capture, count_pixels, decode
from irismatch.recognition.portable import is_portable

T = TypeVar("T")

# The largest image, and room for ordinary ones to pass beside it.
_ORDINARY_PIXELS = 8_000_000
_DECODED_PIXELS = MAX_PIXELS + _ORDINARY_PIXELS
QUEUED_PIXELS = 4 * MAX_PIXELS


class ImageReader:
    def __init__(self, threads: int, queued_pixels: float) -> None:
        self._threads, self._cores = threads, threading.Semaphore(threads)
        self._most_queued = queued_pixels
        self._changed = threading.Condition()
        self._queued = self._decoded = self._reading = 0

    def read(
        self, files: Sequence[bytes], work: Callable[[Capture], list[T]]
    ) -> tuple[dict[int, list[T]], list[RefusedImage]]:
        """What the work finds in each file, by its index, and the files that were refused.

        Small frames share the idle cores. Large files are decoded in turn, and none is if any is too large.
        """
        sizes: dict[int, int] = {}
        found: dict[int, list[T]] = {}
        refused: list[RefusedImage] = []
        for index, data in enumerate(files):
            with _noting(refused, index):
                if is_portable(data):
                    raise UnreadableImage(
                        "This is a portable template, which proves no presence. It can only be verify's "
                        "reference. Send an image."
                    )
                sizes[index] = min(count_pixels(data), _DECODED_PIXELS)

        def read_one(index: int) -> None:
            with _noting(refused, index), self._room_for(sizes[index]), self._cores:
                found[index] = [each for capture in decode(files[index]) for each in work(capture)]

        if all(image.code != TooLarge.code for image in refused):
            _for_each(read_one, sizes, self._at_once(sizes.values()))
        refused.sort(key=lambda image: image.index)
        if any(image.code == TooLarge.code for image in refused):
            raise refusal(sorted(refused, key=lambda image: image.code != TooLarge.code), len(files))
        return dict(sorted(found.items())), refused

    def read_all(self, files: Sequence[bytes], work: Callable[[Capture], list[T]]) -> dict[int, list[T]]:
        """Like `read`, but raises if any file is refused."""
        found, refused = self.read(files, work)
        if refused:
            raise refusal(refused, len(files))
        return found

    def _at_once(self, sizes: Collection[int]) -> int:
        """On a busy worker, more threads for one request would only take other requests' turns."""
        return min(len(sizes), self._threads - self._reading, _ORDINARY_PIXELS // max([1, *sizes]))

    @contextmanager
    def _room_for(self, pixels: int) -> Iterator[None]:
        with self._changed:
            if self._queued + pixels > self._most_queued:
                raise Busy("Too many large images are waiting. Try again shortly, or send smaller ones.")
            self._queued += pixels
            self._changed.wait_for(lambda: self._decoded + pixels <= _DECODED_PIXELS)
            self._queued -= pixels
            self._decoded += pixels
            self._reading += 1
        try:
            yield
        finally:
            with self._changed:
                self._decoded -= pixels
                self._reading -= 1
                self._changed.notify_all()


def _for_each(work: Callable[[int], None], indexes: Iterable[int], threads: int) -> None:
    if threads < 2:
        list(map(work, indexes))
        return
    with ThreadPoolExecutor(threads, "frame") as pool:
        list(pool.map(work, indexes))


@contextmanager
def _noting(refused: list[RefusedImage], index: int) -> Iterator[None]:
    try:
        yield
    except (NoIris, PoorQuality, TooLarge, UnreadableImage) as error:
        refused.append(error.of_image(index))
