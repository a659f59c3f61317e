"""Reading an export into the galleries, a batch in each transaction.

A sample's origin is stored with it, so an import that is repeated or resumed passes over what is done.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from itertools import groupby

import numpy as np
from sqlalchemy import Connection, select

from irismatch.admin.activation import Progress
from irismatch.admin.transfer.arrivals import Arrival, ReadSample, Receiver, Refusal, Tally
from irismatch.admin.transfer.file import ExportFile, Record, SentGallery, SentSample
from irismatch.admin.transfer.origins import unseen
from irismatch.errors import IrismatchError, Reason
from irismatch.gallery import registry, search, thresholds
from irismatch.gallery.store import Store
from irismatch.imaging import decode
from irismatch.index.state import ActiveState
from irismatch.recognition import DEFAULT_FMR, DEFAULT_FPIR
from irismatch.recognition.scoring import both_ways, prepare
from irismatch.schemas import GalleryRequest
from irismatch.storage.galleries import GalleryRow
from irismatch.storage.samples import NEWER, StoredTemplate, load_templates
from irismatch.storage.tables import galleries

_SAMPLES_AT_ONCE = 64

_NO_CROP = Reason(
    "other_model",
    "It was made by another model and has no crop. Activate the sender's pack here, or enrol it again.",
)


class Importer:
    def __init__(self, store: Store, file: ExportFile, threads: int, into: str | None) -> None:
        """Records go `into` that gallery, or else into the one with the name that they had."""
        self._store, self._file, self._threads, self._into = store, file, threads, into
        self.sender = file.sender
        # The revision at which the gallery holds nothing but this file's records, if there is one.
        self._unmixed: int | None = None

    def run(self, refused: Callable[[Refusal], None], progress: Progress) -> Tally:
        tally: Tally = Counter()
        done = 0
        with ThreadPoolExecutor(self._threads) as pool:
            for records in _in_batches(self._file):
                receiver = self._store.run(partial(self._take, pool, records))
                tally += receiver.tally
                for refusal in receiver.refusals:
                    refused(refusal)
                done += sum(len(record.samples) for record in records)
                progress(done, self._file.samples)
        return tally

    def _take(self, pool: Executor, records: list[Record], active: ActiveState) -> Receiver:
        sent, name = records[0].gallery, self._into or records[0].gallery.name
        with self._store.database.read() as connection:
            before = _gallery_if_any(connection, name)
            new = unseen(connection, active, [each.origin for record in records for each in record.samples])
        # The sender has searched its own records for each other, and sends the pairs that it found.
        searched = before if before and before.samples and before.revision != self._unmixed else None
        # The slow work runs outside the write lock. Inside it, only what has changed since is looked at.
        arrivals = list(pool.map(partial(self._prepare, active, searched, new), records))
        with self._store.write(active) as connection:
            gallery = _gallery_if_any(connection, name)
            unchanged = gallery == before
            if gallery and not unchanged:
                revision = before.revision if before else 0
                newer = load_templates(connection, active, gallery, NEWER, revision=revision)
                arrivals = [_with_hits(active, gallery, arrival, newer) for arrival in arrivals]
            if gallery is None and any(arrival.samples for arrival in arrivals):
                _create_gallery(connection, name, sent)
            receiver = Receiver(connection, active, self._file, name, self._store.settings.keep_crops)
            receiver.receive(arrivals)
            after = _gallery_if_any(connection, name)
        self._unmixed = after.revision if after and unchanged and not searched else None
        return receiver

    def _prepare(
        self, active: ActiveState, searched: GalleryRow | None, new: set[bytes], record: Record
    ) -> Arrival:
        results = [_read(active, each, bool(searched)) for each in record.samples if each.origin in new]
        arrival = Arrival(
            record,
            [result for result in results if isinstance(result, ReadSample)],
            [result for result in results if isinstance(result, Reason)],
        )
        if not (searched and arrival.samples):
            return arrival
        stored = search.shortlist(self._store.database, active, searched, prepare(arrival.probes()))
        return _with_hits(active, searched, arrival, stored)


def _read(active: ActiveState, sample: SentSample, to_search: bool) -> ReadSample | Reason:
    """By its template if it has one of this model's, and else by its crop."""
    pack = active.pack
    template, probe = sample.templates.get(pack.template_hash, b""), None
    if len(template) == np.prod(pack.template_shape):
        probe = both_ways(np.frombuffer(template, np.int8).reshape(1, *pack.template_shape))[0]
    # Unless the encoder is symmetric, only the crop gives the mirror image.
    if sample.crop and (probe is None or (to_search and not pack.pipeline.encoding.symmetric)):
        try:
            found = active.recognizer.extract(decode(sample.crop)[0]).probe
            probe = found if probe is None else np.stack([probe[0], found[1]])
        except IrismatchError as error:
            if probe is None:
                return Reason(error.code, f"The model here cannot read its crop: {error}")
    return _NO_CROP if probe is None else ReadSample(sample, probe)


def _with_hits(
    active: ActiveState, gallery: GalleryRow, arrival: Arrival, stored: Sequence[StoredTemplate]
) -> Arrival:
    if not arrival.samples:
        return arrival
    threshold = thresholds.to_identify(active.pack, gallery).value
    rankings = search.best_subjects(arrival.probes(), stored)
    hits = [hit for ranking in rankings for hit in ranking if hit.score >= threshold]
    return replace(arrival, hits=[*arrival.hits, *hits])


def _in_batches(records: Iterable[Record]) -> Iterator[list[Record]]:
    """Each is of one gallery."""
    for _, same_gallery in groupby(records, lambda record: record.gallery.name):
        batch, samples = [], 0
        for record in same_gallery:
            batch.append(record)
            samples += len(record.samples)
            if samples >= _SAMPLES_AT_ONCE:
                yield batch
                batch, samples = [], 0
        if batch:
            yield batch


def _gallery_if_any(connection: Connection, name: str) -> GalleryRow | None:
    row = connection.execute(select(galleries).filter_by(name=name)).first()
    return GalleryRow(*row) if row else None


def _create_gallery(connection: Connection, name: str, sent: SentGallery) -> None:
    """A sender may make it stricter than the default, and never laxer."""
    request = GalleryRequest(
        name=name,
        fmr=min(sent.fmr, DEFAULT_FMR),
        fpir=min(sent.fpir, DEFAULT_FPIR),
        spectrum="mixed" if sent.mixed else None,
    )
    registry.put_gallery(connection, request)
