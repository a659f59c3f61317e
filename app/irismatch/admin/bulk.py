"""Enrol a whole list of images, so that an interrupted run can go on where it stopped."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from hashlib import sha256
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, cast

import cv2

from irismatch.admin.bulk_subject import Outcome, SubjectEnrolment
from irismatch.admin.journal import Journal
from irismatch.client import Client
from irismatch.datasets.parallel import on_all_cores
from irismatch.datasets.processes import in_processes
from irismatch.datasets.sources import Entry
from irismatch.errors import Forbidden, InvalidRequest, SubjectNotFound, TryLater
from irismatch.schemas import Enrollment
from irismatch.settings import Settings

if TYPE_CHECKING:
    from irismatch.gallery.service import Service

Batch = list[list[Entry]]
"""The files of each of some subjects."""

LONG_LIST = 300
"""From this many files on, a process for each core repays its start."""
# Each holds its own index, and all share one writer's lock.
_MOST_PROCESSES = 8
# A larger batch holds the write lock longer, and has more pairs to compare.
_FILES_IN_A_BATCH = 16


@dataclass(frozen=True)
class BulkEnrolment:
    url: str | None
    gallery: str
    add_eye: bool
    allow_duplicate: bool

    def run(self, entries: Sequence[Entry], source: Path) -> Outcome:
        """`source` is the list that the entries came from. Another run on it resumes."""
        journal = self._journal(source)
        opener = partial(self._open, journal)
        by_subject = defaultdict(list)
        for entry in entries:
            by_subject[entry.subject].append(entry)
        total, processes = Outcome(), min(cv2.getNumberOfCPUs(), _MOST_PROCESSES)
        long = self.url is None and len(entries) >= LONG_LIST
        batches = list(_batches(by_subject.values(), _FILES_IN_A_BATCH if long else 1))
        with in_processes(processes, opener) if long and processes > 1 else opener() as enroll:
            for outcome in on_all_cores(
                enroll, batches, "Enrolling batches" if long else "Enrolling subjects"
            ):
                total.add(outcome)
        journal.discard()
        return total

    def _journal(self, source: Path) -> Journal:
        job = sha256(repr((source.resolve(), self.url, self.gallery)).encode()).hexdigest()
        data_dir = Settings.from_environment().data_dir
        for folder in (data_dir, data_dir / "unfinished"):
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        return Journal(data_dir / "unfinished" / job, job)

    @contextmanager
    def _open(self, journal: Journal) -> Iterator[Callable[[Batch], Outcome]]:
        earlier = {entry["request"]: set(entry["samples"]) for entry in journal.earlier}

        def enroll(batch: Batch) -> Outcome:
            total, waiting = Outcome(), []
            for entries in batch:
                subject = SubjectEnrolment(client, entries, self.add_eye, self.allow_duplicate)
                # The journal only saves work: a subject is skipped only while the gallery has their samples.
                if subject.digest in earlier and earlier[subject.digest] <= _held(client, entries[0].subject):
                    total.already_enrolled += len(entries)
                else:
                    waiting.append(subject)
            for subject, answer in zip(waiting, client.enroll_together(waiting), strict=True):
                if answer:
                    subject.count(answer, len(subject.entries))
                else:
                    subject.run()
                if not subject.outcome.refusals:
                    journal.add(request=subject.digest, samples=subject.samples)
                total.add(subject.outcome)
            return total

        with _ListClient(self.url, gallery=self.gallery) as client:
            yield enroll


class _ListClient(Client):
    def enroll_together(self, subjects: Sequence[SubjectEnrolment]) -> Iterator[Enrollment | None]:
        """As `Service.enroll_newcomers`. Only a local service is given several subjects."""
        requests = [subject.shared_request() if len(subjects) > 1 else None for subject in subjects]
        # A subject who goes alone divides the batch, so that nobody overtakes them.
        for shared, run in groupby(requests, bool):
            if shared:
                yield from cast("Service", self._service).enroll_newcomers(list(filter(None, run)))
            else:
                yield from (None for _ in run)


def _batches(subjects: Iterable[list[Entry]], files: int) -> Iterator[Batch]:
    batch: Batch = []
    for entries in subjects:
        if batch and sum(map(len, batch)) + len(entries) > files:
            yield batch
            batch = []
        batch.append(entries)
    if batch:
        yield batch


def _held(client: Client, subject_id: str) -> set[str]:
    # Where the samples cannot be read, the files are sent again, which adds nothing.
    with suppress(Forbidden, InvalidRequest, SubjectNotFound, TryLater):
        return {sample.sample_id for sample in client.subject(subject_id).samples}
    return set()
