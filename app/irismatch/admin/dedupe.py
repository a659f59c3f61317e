"""Finding subjects that share an iris."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

from sqlalchemy import select

from irismatch.admin.crops import open_crop
from irismatch.admin.journal import Journal
from irismatch.errors import ModelChanged, NoIris
from irismatch.gallery import duplicates, thresholds
from irismatch.gallery.store import Store
from irismatch.index.lookalikes import FEWEST_OUTLINED, Lookalikes
from irismatch.index.state import ActiveState
from irismatch.recognition import compare_templates
from irismatch.recognition.invariants import Traits
from irismatch.recognition.scoring import both_ways
from irismatch.storage.database import Query, batches
from irismatch.storage.samples import (
    BY_ID,
    BY_SUBJECT,
    StoredTemplate,
    Templates,
    load_templates,
    select_owners,
    stack,
)
from irismatch.storage.subjects import read_subjects
from irismatch.storage.tables import crops, samples, subjects

_BATCH, _PART = 256, 16
"""Subjects in a batch, and samples in each of its parts, which the threads share."""
SCORED_AT_ONCE = 16
_CROWDED = 4

Link = tuple[int, int, float]
"""The lower and the higher of two subjects' row ids, which name nobody, and their score."""


class Pair(NamedTuple):
    first: str
    second: str
    score: float


class SearchedBatch(NamedTuple):
    """What some subjects' searches found. A pair may be there once for each of its samples."""

    links: list[Link]
    subjects: int
    cursor: int
    """Pass it as `after` to go on from here."""


class Deduplication:
    """Searches a gallery for each of its own samples, in every pose, and lists the pairs for review."""

    def __init__(self, store: Store, gallery: str, threads: int, fpir: float | None = None) -> None:
        self._store, self._threads = store, threads
        self._pack = store.active().pack
        self.gallery = store.gallery(gallery)
        self._job = {"gallery": self.gallery.id, "model": self._pack.model, "fpir": fpir or self.gallery.fpir}
        self.threshold = thresholds.to_identify(self._pack, self.gallery, fpir).value

    def expected_false_pairs(self) -> float:
        comparisons = self.gallery.samples * (self.gallery.samples - 1) / 2
        return comparisons * self._pack.calibration.fmr(self.threshold)

    def journal(self, path: Path) -> Journal:
        return Journal(path, self._job)

    def find_pairs(self, journal: Journal, progress: Callable[[int], None]) -> list[Pair]:
        """Each pair once, best first, going on from the journal. `progress` is told of subjects searched."""
        links, after = [], 0
        for entry in journal.earlier:
            self.threshold, after = entry["threshold"], entry["cursor"]
            links += entry["links"]
            progress(entry["subjects"])
        for batch in self.run(after):
            journal.add(threshold=self.threshold, **batch._asdict())
            links += batch.links
            progress(batch.subjects)
        return self._store.run(partial(self._name, links))

    def run(self, after: int = 0) -> Iterator[SearchedBatch]:
        """Each subject is compared with those before it, so each pair once."""
        query = select(subjects.c.id).where(subjects.c.gallery == self.gallery.id).order_by(subjects.c.id)
        earlier = Lookalikes(self.threshold)
        with ThreadPoolExecutor(self._threads) as pool:
            for rows in batches(self._store.database.read, query, _BATCH):
                # Each step under the key that is then in force, since a rotation may run beside this.
                stored = self._store.run(partial(self._templates, BY_SUBJECT, [row.id for row in rows]))
                stored.sort(key=lambda each: (each.subject, each.sample))
                parts = [stored[start : start + _PART] for start in range(0, len(stored), _PART)]
                traits = list(pool.map(lambda part: Traits.of(stack(part)), parts))
                for part, theirs in zip(parts, traits, strict=True):
                    earlier.add([each.sample for each in part], [each.subject for each in part], theirs)
                if rows[-1].id <= after:
                    continue
                found = pool.map(partial(self._search, earlier), parts, traits)
                links = [link for each in found for link in each if link[1] > after]
                if links:
                    with self._store.database.write() as connection:
                        duplicates.add_pairs(connection, self.gallery, links, "dedupe")
                yield SearchedBatch(links, sum(row.id > after for row in rows), rows[-1].id)

    def _templates(self, statement: Query, ids: list[int], active: ActiveState) -> list[StoredTemplate]:
        if active.pack.template_hash != self._pack.template_hash:
            raise ModelChanged(f"{active.pack.model} was activated during the search. Run it again.")
        with self._store.database.read() as connection:
            return load_templates(connection, active, self.gallery, statement, ids=ids)

    def _search(
        self, earlier: Lookalikes, held: list[StoredTemplate], traits: Traits, depth: int = 0
    ) -> list[Link]:
        probes, owners = self._store.run(partial(self._probes, held)), [each.subject for each in held]
        views = [traits] if self._pack.pipeline.encoding.symmetric else [traits, Traits.of(probes[:, 1])]
        links = []
        for at, proposed in enumerate(
            zip(*(earlier.find(owners, view, depth) for view in views), strict=True)
        ):
            matches = [match for ids in proposed for match in self._matches(probes[at], ids)]
            if max(depth, FEWEST_OUTLINED) < min(_CROWDED * len(matches), len(earlier)):
                # One iris under very many names fills the shortlist, which then has to grow.
                alone = slice(at, at + 1)
                links += self._search(
                    earlier,
                    held[alone],
                    Traits.of(stack(held[alone])),
                    2 * _CROWDED * len(matches),
                )
            else:
                links += [(other, owners[at], score) for other, score in matches if other < owners[at]]
        return links

    def _matches(self, probe: Templates, proposed: list[int]) -> Iterator[tuple[int, float]]:
        """Each matching sample's subject and score, down the proposals for as long as some match."""
        for start in range(0, len(proposed), SCORED_AT_ONCE):
            stored = self._store.run(
                partial(self._templates, BY_ID, proposed[start : start + SCORED_AT_ONCE])
            )
            [scores] = compare_templates(probe[None], stack(stored)).tolist() if stored else [[]]
            yield from (
                (each.subject, score)
                for each, score in zip(stored, scores, strict=True)
                if score >= self.threshold
            )
            if scores and max(scores) < self.threshold:
                return

    def _probes(self, held: list[StoredTemplate], active: ActiveState) -> Templates:
        """Unless the encoder is symmetric, only a kept crop gives a sample's mirror image."""
        probes = both_ways(stack(held))
        if active.pack.pipeline.encoding.symmetric:
            return probes
        places = {each.sample: place for place, each in enumerate(held)}
        query = select_owners().add_columns(crops.c.data).join(crops, crops.c.sample == samples.c.id)
        with self._store.database.read() as connection:
            rows = connection.execute(query.where(samples.c.id.in_(places))).all()
        for row in rows:
            with suppress(NoIris):
                probes[places[row.id], 1] = active.recognizer.extract(open_crop(active.cipher, row)).probe[1]
        return probes

    def _name(self, links: Sequence[Link], active: ActiveState) -> list[Pair]:
        """Leaves out the pairs that were dismissed, or that lost a subject since they were found."""
        best = {(low, high): score for low, high, score in sorted(links, key=lambda link: link[2])}
        pairs = []
        with self._store.database.read() as connection:
            for ids in best.keys() - duplicates.dismissed(connection, self.gallery):
                names = sorted(
                    each.subject_id for each in read_subjects(connection, active.cipher, ids).values()
                )
                if len(names) == 2:
                    pairs.append(Pair(names[0], names[1], best[ids]))
        return sorted(pairs, key=lambda pair: (-pair.score, pair))
