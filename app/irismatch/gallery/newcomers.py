"""New subjects whom no rule stops, enrolled several to a transaction.

Nothing is refused here. Whoever is enrolled already, resembles somebody or breaks a rule is passed on to
the ordinary enrolment, and so is everyone when anything fails.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice, takewhile

import numpy as np
from sqlalchemy import Connection

from irismatch.errors import IrismatchError
from irismatch.gallery import thresholds
from irismatch.gallery.access import LOCAL
from irismatch.gallery.audit import Event, write_events
from irismatch.gallery.enrollment import Enroller, Plan, SentEye
from irismatch.gallery.image_reader import ImageReader
from irismatch.gallery.store import Store, Superseded
from irismatch.recognition import Template, compare_templates
from irismatch.schemas import Enrollment, EnrollRequest
from irismatch.storage.galleries import GalleryRow, find_gallery
from irismatch.storage.samples import NEWER, add_samples, load_templates, stack
from irismatch.storage.subjects import add_subjects, find_subject


@dataclass(eq=False)
class _Newcomer:
    request: EnrollRequest
    event: Event
    sent: list[SentEye]
    """Empty once they are to be passed on."""


def enroll_newcomers(
    store: Store, reader: ImageReader, requests: Sequence[EnrollRequest]
) -> Iterator[Enrollment | None]:
    answered = 0
    with suppress(IrismatchError, Superseded):
        for answer in _Batch(store, requests).run(reader) if requests else []:
            answered += 1
            yield answer
    yield from (None for _ in requests[answered:])


class _Batch:
    """Each step is done for all before the next, which keeps its code and data in the processor's cache."""

    def __init__(self, store: Store, requests: Sequence[EnrollRequest]) -> None:
        self._store, self._active = store, store.active()
        self._gallery = store.gallery(requests[0].gallery)
        """Everyone who waits has been compared with the samples up to its revision."""
        self._waiting = [
            _Newcomer(request, Event(LOCAL, "enroll", request.gallery, model=self._active.pack.model), [])
            for request in requests
        ]

    def run(self, reader: ImageReader) -> Iterator[Enrollment | None]:
        for each in self._unknown():
            with suppress(IrismatchError):
                each.sent = self._enroller(each).read_images(reader)
        self._gallery = self._store.gallery(self._gallery.name)
        # It rises with the gallery, so it is no higher than any that they would meet one by one.
        self._threshold = thresholds.to_identify(self._active.pack, self._gallery).value
        for each in self._waiting:
            if each.sent and self._enroller(each).find_suspects(each.sent):
                each.sent = []
        self._compare_with_each_other()
        while self._waiting:
            if self._waiting[0].sent and (answers := self._commit()):
                del self._waiting[: len(answers)]
                yield from answers
            else:
                del self._waiting[0]
                yield None

    def _enroller(self, newcomer: _Newcomer) -> Enroller:
        return Enroller(self._store, self._active, self._gallery, newcomer.request, newcomer.event)

    def _unknown(self) -> list[_Newcomer]:
        """The first request for each new id. The others' images would be read in vain."""
        first = {each.request.subject_id: each for each in reversed(self._waiting)}
        with self._store.database.read() as connection:
            return [
                each
                for subject_id, each in first.items()
                if each.request.gallery == self._gallery.name
                and each.request.model in (None, self._active.pack.model)
                and not find_subject(connection, self._active, self._gallery, subject_id)
            ]

    def _eyes(self) -> tuple[Template, list[int]]:
        """The probes of those who wait, and the position of each one's owner."""
        eyes = [(eye.claim.probe, at) for at, each in enumerate(self._waiting) for eye in each.sent]
        return np.array([probe for probe, _ in eyes], np.int8), [at for _, at in eyes]

    def _compare_with_each_other(self) -> None:
        probes, owners = self._eyes()
        if owners:
            alike = compare_templates(probes, probes[:, 0]) >= self._threshold
            for row in np.flatnonzero((alike & np.greater.outer(owners, owners)).any(axis=1)):
                self._waiting[owners[row]].sent = []

    def _compare_with_newer(self, connection: Connection) -> None:
        searched, self._gallery = self._gallery, find_gallery(connection, self._gallery.name)
        probes, owners = self._eyes()
        if newer := load_templates(
            connection, self._active, self._gallery, NEWER, revision=searched.revision
        ):
            for row in np.flatnonzero(compare_templates(probes, stack(newer)).max(axis=1) >= self._threshold):
                self._waiting[owners[row]].sent = []

    def _commit(self) -> list[Enrollment]:
        """Enrols those who wait, up to the first who has to be passed on."""
        # Most of what others added meanwhile is compared before the lock is taken.
        with self._store.database.read() as connection:
            self._compare_with_newer(connection)
        with self._store.write(self._active) as connection:
            self._compare_with_newer(connection)
            plans: list[Plan] = []
            for each in takewhile(lambda each: each.sent, self._waiting):
                if not (plan := self._plan(connection, each)):
                    each.sent = []
                    break
                plans.append(plan)
            return self._write(connection, self._gallery, plans) if plans else []

    def _plan(self, connection: Connection, newcomer: _Newcomer) -> Plan | None:
        # A gallery's first sample decides the spectrum of the next.
        if self._gallery.samples:
            with suppress(IrismatchError):
                plan = self._enroller(newcomer).plan(connection, self._gallery, newcomer.sent, rivals=[])
                return None if plan.found else plan
        return None

    def _write(self, connection: Connection, gallery: GalleryRow, plans: list[Plan]) -> list[Enrollment]:
        active, events = self._active, [each.event for each in self._waiting[: len(plans)]]
        assigned = []
        subjects = add_subjects(connection, active, gallery, [plan.subject_id for plan in plans])
        for subject, plan, event in zip(subjects, plans, events, strict=True):
            assigned += plan.assigned_to(subject)
            event.subject = subject
        described = iter(add_samples(connection, active, gallery, assigned, max(plan.held for plan in plans)))
        write_events(connection, events)
        return [plan.answer(list(islice(described, len(plan.added))), active) for plan in plans]
