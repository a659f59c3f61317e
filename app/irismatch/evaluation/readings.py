"""What is kept of each extracted image, and the scores between them."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from irismatch.datasets.extraction import extract_entries, load_entry
from irismatch.datasets.parallel import on_all_cores
from irismatch.datasets.refusals import FAULTS_OF_A_FILE, Refusal
from irismatch.datasets.sources import Entry
from irismatch.errors import TooLarge
from irismatch.evaluation.conditions import CHANGES, GREY
from irismatch.evaluation.protocol import Scores
from irismatch.evaluation.tally import Indices, Values
from irismatch.imaging import read_file
from irismatch.imaging.raster import saved_as_grey
from irismatch.recognition import Boundaries, Extraction, Recognizer, Template, compare_templates

# The scores between this many images take 3.6 GB.
MAX_IMAGES = 30_000
# Each block prepares every reference again, which costs as much as some tens of comparisons.
_PROBES_AT_A_TIME = 256


@dataclass(frozen=True)
class Readings:
    """Every array has a row for each entry."""

    recognizer: Recognizer
    entries: Sequence[Entry]
    probes: Template
    """Each is an `Extraction.probe`."""
    quality: Values
    """NaN for a refused image."""
    enrollable: NDArray[np.bool_]
    colour: NDArray[np.bool_]
    boundaries: list[Boundaries | None]
    refusals: list[Refusal]

    @classmethod
    def extract(cls, recognizer: Recognizer, entries: Sequence[Entry]) -> Self:
        if len(entries) > MAX_IMAGES:
            raise TooLarge(
                f"Every pair is compared, so list at most {MAX_IMAGES:,} images, not {len(entries):,}."
            )
        return cls._collect(recognizer, entries, extract_entries(recognizer, entries))

    def under(self, condition: str, images: Indices) -> Self:
        """Some of the images, changed and read again. One that was refused as it stood stays refused."""
        results = on_all_cores(lambda image: self._changed(image, condition), images.tolist(), condition)
        return self._collect(self.recognizer, [self.entries[image] for image in images], results)

    @property
    def templates(self) -> Template:
        return self.probes[:, 0]

    @property
    def refused(self) -> NDArray[np.bool_]:
        return np.asarray(np.isnan(self.quality))

    def scores(self, probes: Indices, references: Indices) -> Scores:
        """Each probe against each reference. NaN where either was refused."""
        scores = np.empty((len(probes), len(references)), np.float32)
        blocks, templates = _blocks(len(probes)), self.templates[references]
        found = on_all_cores(
            lambda rows: compare_templates(self.probes[probes[rows]], templates), blocks, "Comparing"
        )
        for rows, block in zip(blocks, found, strict=True):
            scores[rows] = block
        scores[self.refused[probes]] = scores[:, self.refused[references]] = np.nan
        return scores

    def strangers(self, images: Indices) -> Iterator[tuple[Scores, Indices, Indices]]:
        """Each pair of different subjects' accepted images once, a block at a time: the scores, the probes
        and the references."""
        images = images[~self.refused[images]]
        _, subject = np.unique([self.entries[image].subject for image in images], return_inverse=True)

        def compare(rows: slice) -> tuple[Scores, Indices, Indices]:
            scores = compare_templates(self.probes[images[rows]], self.templates[images[: rows.stop]])
            later, earlier = np.nonzero(np.tril(subject[rows, None] != subject[: rows.stop], rows.start - 1))
            return scores[later, earlier], images[rows][later], images[earlier]

        return on_all_cores(compare, _blocks(len(images)), "Comparing")

    def _changed(self, image: int, condition: str) -> Extraction | Refusal | None:
        if (found := self.boundaries[image]) is None:
            return None
        entry = self.entries[image]
        try:
            capture = load_entry(entry)
            if condition == GREY:
                pixels = saved_as_grey(read_file(entry.path))
            else:
                pixels = CHANGES[condition](capture.image, found.iris.r, np.random.default_rng(image))
            eyes = self.recognizer.extract_all(replace(capture, image=np.ascontiguousarray(pixels)))
        except FAULTS_OF_A_FILE as error:
            return Refusal.of(entry, error)
        if len(eyes) > 1:
            # Turning or mirroring a frame swaps its sides, so the listed eye is known by its pattern.
            alike = compare_templates(np.stack([eye.probe for eye in eyes]), self.templates[[image]])
            eyes = [eyes[alike.argmax()]]
        return None if eyes[0].quality.reasons("search") else eyes[0]

    @classmethod
    def _collect(
        cls, recognizer: Recognizer, entries: Sequence[Entry], results: Iterable[Extraction | Refusal | None]
    ) -> Self:
        count = len(entries)
        probes = np.zeros((count, 2, *recognizer.pack.template_shape), np.int8)
        quality, (enrollable, colour) = np.full(count, np.nan), np.zeros((2, count), bool)
        readings = cls(recognizer, entries, probes, quality, enrollable, colour, [None] * count, [])
        for index, result in enumerate(results):
            if isinstance(result, Refusal):
                readings.refusals.append(result)
            elif result:
                probes[index] = result.probe
                quality[index] = result.quality.score
                enrollable[index] = not result.quality.reasons("enroll")
                colour[index] = result.quality.colour
                readings.boundaries[index] = result.boundaries
        return readings


def split_sets(entries: Sequence[Entry]) -> dict[str, Indices]:
    names, member = np.unique([entry.set for entry in entries], return_inverse=True)
    return {str(name): np.flatnonzero(member == number) for number, name in enumerate(names)}


def _blocks(count: int) -> list[slice]:
    return [slice(start, start + _PROBES_AT_A_TIME) for start in range(0, count, _PROBES_AT_A_TIME)]
