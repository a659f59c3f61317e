"""What every part works with: sizes, eyes, and generated templates."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import islice, product
from pathlib import Path
from typing import NamedTuple, TypeVar

import numpy as np
from PIL import Image

from irismatch.datasets.extraction import extract_entries
from irismatch.datasets.parallel import on_all_cores
from irismatch.datasets.sources import Entry, read_source
from irismatch.errors import NoIris, PoorQuality
from irismatch.imaging import count_pixels, decode
from irismatch.recognition import Extraction, Recognizer, Template
from irismatch.settings import Settings
from irismatch.synthetic import generate_eye

T = TypeVar("T")

_SECTORS = 8
_BLOCK = 10_000
_MOST_DONORS = 1500


@dataclass(frozen=True)
class Sizes:
    gallery: int
    """Parts also run at a tenth of this, and at ten times it."""
    million: int
    deduplicated: int
    images: int
    repeats: int
    requests: int
    scanned: int
    """Probes that are compared with every template of the million."""
    steps: int


FULL = Sizes(
    gallery=10_000,
    million=1_000_000,
    deduplicated=100_000,
    images=1000,
    repeats=200,
    requests=20_000,
    scanned=16,
    steps=50,
)
TOY = Sizes(gallery=30, million=300, deduplicated=30, images=12, repeats=2, requests=20, scanned=2, steps=1)


class Pair(NamedTuple):
    """Two images of one iris. The first's name serves as its subject's id."""

    enrolled: Path
    probe: Path


@dataclass(frozen=True)
class Bench:
    folder: Path
    sizes: Sizes
    given_eyes: Path | None
    given_donors: Path | None
    open_iris: Path | None
    released: Path | None
    rows: Sequence[str]
    """Those of `ratios` to run. Empty for all."""

    @cached_property
    def recognizer(self) -> Recognizer:
        settings = Settings.from_environment()
        return Recognizer(settings.model, settings.device)

    @cached_property
    def eyes(self) -> list[Entry]:
        """Labelled images, several of each iris."""
        if self.given_eyes:
            return read_source(self.given_eyes)
        return self._generated("eyes", range(self.sizes.images // 4), captures=4)

    @cached_property
    def strangers(self) -> list[Entry]:
        """One generated 640x480 JPEG of each of many people."""
        return self._generated("strangers", range(10_000, 10_000 + self.sizes.images), captures=1)

    @cached_property
    def photos(self) -> list[bytes]:
        """The files among `eyes` that are 640x480 and fit to enrol."""
        paths = (self.eyes[at].path for at in np.random.default_rng(0).permutation(len(self.eyes)))
        return [path.read_bytes() for path in islice(filter(self._is_fit, paths), self.sizes.repeats)]

    @cached_property
    def pairs(self) -> list[Pair]:
        """Of files that are 640x480 and fit to enrol."""
        count = max(self.sizes.repeats // 2, 3)
        entries = self.eyes if self.given_eyes else self._generated("pairs", range(count), captures=2)
        by_iris: dict[str, list[Path]] = {}
        for entry in entries:
            by_iris.setdefault(entry.iris, []).append(entry.path.absolute())
        fit = (list(islice(filter(self._is_fit, paths), 2)) for paths in by_iris.values())
        pairs = []
        for first, second in islice((paths for paths in fit if len(paths) == 2), count):
            named = self.folder / f"subject-{len(pairs)}{first.suffix}"
            named.symlink_to(first)
            pairs.append(Pair(named, second))
        return pairs

    @cached_property
    def donors(self) -> Template:
        if self.given_donors:
            entries = read_source(self.given_donors)
        else:
            entries = self._generated("donors", range(20_000, 20_000 + self.sizes.images), captures=1)
        return np.stack([each.template for _, each in self.extract(spread(entries, _MOST_DONORS))])

    def extract(self, entries: Sequence[Entry]) -> list[tuple[Entry, Extraction]]:
        """Without the images that a search would refuse."""
        results = zip(entries, extract_entries(self.recognizer, entries), strict=True)
        return [(entry, result) for entry, result in results if isinstance(result, Extraction)]

    def crowd(self, count: int) -> Iterator[Template]:
        """Generated templates in blocks, the same on every call.

        Each sector comes from another donor at the same angle, so lids and lashes stay where real ones are.
        """
        sectors = np.split(self.donors, _SECTORS, axis=-1)
        for start in range(0, count, _BLOCK):
            shape = _SECTORS, min(_BLOCK, count - start)
            picks = np.random.default_rng(start).integers(len(self.donors), size=shape)
            yield np.concatenate([sector[pick] for sector, pick in zip(sectors, picks, strict=True)], axis=-1)

    def _is_fit(self, path: Path) -> bool:
        if count_pixels(data := path.read_bytes()) == 640 * 480:
            with suppress(NoIris, PoorQuality):
                return bool(self.recognizer.accept(decode(data)[0], "enroll"))
        return False

    def _generated(self, name: str, identities: range, captures: int) -> list[Entry]:
        def write(item: tuple[int, int]) -> None:
            identity, capture = item
            folder = self.folder / name / str(identity)
            folder.mkdir(parents=True, exist_ok=True)
            Image.fromarray(generate_eye(identity, capture).image).save(folder / f"{capture}.jpg", quality=90)

        list(on_all_cores(write, list(product(identities, range(captures))), f"Generating {name}"))
        return read_source(self.folder / name)


def spread(items: Sequence[T], count: int) -> list[T]:
    """At most `count` of them, from first to last."""
    return [items[at] for at in np.linspace(0, len(items) - 1, min(count, len(items)), dtype=int)]
