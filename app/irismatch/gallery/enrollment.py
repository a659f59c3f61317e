"""The rules for adding samples to a subject."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from math import comb

import numpy as np
from sqlalchemy import Connection, RowMapping, bindparam, select

from irismatch.errors import (
    DuplicateIris,
    Forbidden,
    InvalidRequest,
    IrismatchError,
    PoorQuality,
    Reason,
    RefusedImage,
    SubjectMismatch,
    TooLarge,
    refusal,
)
from irismatch.gallery import duplicates, search, thresholds
from irismatch.gallery.audit import Event
from irismatch.gallery.eyes import SeenEye, usable_eyes
from irismatch.gallery.image_reader import ImageReader
from irismatch.gallery.irises import NEW_IRIS, Claim, Iris, gather, judge, stored_irises
from irismatch.gallery.receipts import Receipt
from irismatch.gallery.spectra import other_spectrum
from irismatch.gallery.store import Store
from irismatch.imaging import Capture, encode_png
from irismatch.index.state import ActiveState
from irismatch.recognition.scoring import prepare
from irismatch.schemas import Enrollment, EnrollRequest, Sample
from irismatch.storage.galleries import GalleryRow, find_gallery
from irismatch.storage.samples import (
    BY_ID,
    BY_SUBJECT,
    NEWER,
    AssignedSample,
    NewSample,
    StoredTemplate,
    add_samples,
    describe,
    label_iris,
    load_templates,
    remove_samples,
)
from irismatch.storage.subjects import SubjectRow, add_subjects, find_subject
from irismatch.storage.tables import samples

MAX_SAMPLES = 100

_SAMPLES_OF = select(samples).where(samples.c.subject == bindparam("subject")).order_by(samples.c.id)

_BOTH_SIDES = Reason("both_sides", "One image is labelled both left and right, by eye or by its own record.")
_HELD = Reason("held_import", "An imported record with this id is held. Review it first.")
_UNREADABLE_SAMPLES = Reason(
    "unreadable_samples",
    "The active model cannot read the subject's samples, so nothing shows that this iris is theirs. Send the "
    "images that were enrolled, or set replace and add_eye.",
)


def _already_enrolled(subject_id: str | None) -> Reason:
    return Reason(
        "already_enrolled",
        f"This iris is already enrolled as {repr(subject_id) if subject_id else 'another subject'}. "
        "Look at that subject first: it may be this person, or a wrong id. "
        "If you set allow_duplicate, the iris identifies neither.",
    )


@dataclass(frozen=True)
class SentEye:
    sample: NewSample
    claim: Claim
    files: list[int]
    """The indexes of the files that hold it."""


@dataclass(frozen=True)
class Plan:
    """What a request that passed the rules will change."""

    subject_id: str
    found: SubjectRow | None
    irises: list[Iris]
    added: list[tuple[NewSample, Iris]]
    kept: int
    erased: int
    """Both count the subject's earlier samples."""
    twins: list[search.Hit]

    @property
    def held(self) -> int:
        return self.kept + len(self.added)

    def assigned_to(self, subject: int) -> list[AssignedSample]:
        return [
            AssignedSample(
                replace(sample, eye=iris.eye, provisional=iris.provisional),
                subject,
                self.subject_id,
                iris.number or 0,
            )
            for sample, iris in self.added
        ]

    def answer(self, described: list[Sample], active: ActiveState) -> Enrollment:
        return Enrollment(
            subject_id=self.subject_id, samples=described, added=len(self.added), model=active.pack.model
        )


class Enroller:
    """Enrols the images of one request."""

    def __init__(
        self, store: Store, active: ActiveState, gallery: GalleryRow, request: EnrollRequest, event: Event
    ) -> None:
        self._store, self._active, self._request, self._event = store, active, request, event
        self._gallery = gallery

    def run(self, reader: ImageReader, idempotency_key: str | None) -> Enrollment:
        request, caller = self._request, self._event.caller
        receipt = Receipt.of(self._active, caller, request, idempotency_key) if idempotency_key else None
        sent = self.read_images(reader)
        # The slow search runs outside the write lock. Inside it, only what has changed since is looked at.
        suspects = self.find_suspects(sent)
        with self._store.write(self._active) as connection:
            if receipt and (earlier := receipt.recall(connection)):
                return earlier
            subject, answer = self._store_samples(connection, sent, suspects)
            if receipt:
                receipt.keep(connection, subject, answer)
            self._event.write(connection)
        return answer

    def read_images(self, reader: ImageReader) -> list[SentEye]:
        """Each distinct eye once."""
        distinct: dict[bytes | None, SentEye] = {}
        for index, eyes in reader.read_all(self._request.image, self._extract).items():
            label = self._request.eye[index % len(self._request.eye)]
            for eye, sample in eyes:
                earlier = distinct.get(sample.digest)
                # One label cannot say which of a frame's two eyes it means.
                stated = (
                    label if eye.place is None else None,
                    eye.recorded,
                    earlier and earlier.claim.stated,
                )
                sides = {side for side in stated if side}
                claim = Claim(eye.found.probe, min(sides, default=None), eye.found.side, paired=len(eyes) > 1)
                distinct[sample.digest] = SentEye(sample, claim, [*(earlier.files if earlier else []), index])
                if len(sides) > 1:
                    raise self._refusal(InvalidRequest, [distinct[sample.digest]], {0: _BOTH_SIDES})
        return list(distinct.values())

    def _extract(self, capture: Capture) -> list[tuple[SeenEye, NewSample]]:
        eyes = usable_eyes(self._active.recognizer, capture, "enroll", self._gallery.accepts)
        return [(eye, self._sample(capture, eye)) for eye in eyes]

    def _sample(self, capture: Capture, eye: SeenEye) -> NewSample:
        place = [] if eye.place is None else [bytes([eye.place])]
        return NewSample(
            eye.found.template,
            quality=eye.found.quality.score,
            crop=encode_png(eye.found.crop) if self._store.settings.keep_crops else None,
            digest=self._active.digest(self._request.gallery.encode(), capture.image.tobytes(), *place),
            spectrum=eye.spectrum,
        )

    def find_suspects(self, sent: Sequence[SentEye]) -> list[int]:
        """The samples of other subjects that the eyes may be duplicates of."""
        probes = prepare(np.stack([eye.claim.probe for eye in sent]))
        stored = search.shortlist(self._store.database, self._active, self._gallery, probes)
        subjects = {hit.subject for hits in self._other_subjects(sent, stored) for hit in hits}
        return [each.sample for each in stored if each.subject in subjects]

    def _other_subjects(
        self, sent: Sequence[SentEye], stored: Sequence[StoredTemplate]
    ) -> list[list[search.Hit]]:
        """Whom else each eye would be identified as, likeliest first."""
        others = [each for each in stored if each.subject_id != self._request.subject_id]
        threshold = thresholds.to_identify(self._active.pack, self._gallery).value
        rankings = search.best_subjects(np.stack([eye.claim.probe for eye in sent]), others)
        return [[hit for hit in ranking if hit.score >= threshold] for ranking in rankings]

    def plan(
        self,
        connection: Connection,
        gallery: GalleryRow,
        sent: Sequence[SentEye],
        rivals: Sequence[StoredTemplate],
    ) -> Plan:
        """Applies every rule, under the write lock, and changes nothing. Raises if the request is refused.

        `rivals` are all the samples that the eyes may be duplicates of.
        """
        request, active = self._request, self._active
        found = find_subject(connection, active, gallery, request.subject_id)
        self._event.subject = found.id if found else None
        if found and found.held:
            raise self._refusal(SubjectMismatch, sent, dict.fromkeys(range(len(sent)), _HELD))
        self._require_one_spectrum(gallery, sent)
        rows = connection.execute(_SAMPLES_OF, {"subject": found.id}).mappings().all() if found else []
        stored = load_templates(connection, active, gallery, BY_SUBJECT, ids=[found.id]) if found else []

        # An image whose sample the active model cannot read is stored anew. The old sample stays, since it
        # counts again after a switch back.
        readable = {each.sample for each in stored}
        known = {row["digest"] for row in rows if row["id"] in readable}
        erasing = request.replace and (
            len(readable) < len(rows) or known != {eye.sample.digest for eye in sent}
        )
        irises = self._judge(sent, rows, stored, erasing)
        fresh = {
            at: iris
            for iris in irises
            for at in iris.claims
            if erasing or sent[at].sample.digest not in known
        }
        kept = 0 if erasing else len(rows)
        if kept + len(fresh) > MAX_SAMPLES:
            raise TooLarge(f"A subject holds at most {MAX_SAMPLES} samples. Erase some, or set replace.")
        twins = self._find_duplicates(sent, fresh, rivals)
        added = [(sent[at].sample, iris) for at, iris in sorted(fresh.items())]
        return Plan(request.subject_id, found, irises, added, kept, len(rows) - kept, twins)

    def _rivals(
        self, connection: Connection, gallery: GalleryRow, suspects: list[int]
    ) -> list[StoredTemplate]:
        stored = load_templates(connection, self._active, gallery, BY_ID, ids=suspects) if suspects else []
        if gallery.revision != self._gallery.revision:
            stored += load_templates(
                connection, self._active, gallery, NEWER, revision=self._gallery.revision
            )
        return stored

    def _store_samples(
        self, connection: Connection, sent: list[SentEye], suspects: list[int]
    ) -> tuple[int, Enrollment]:
        active, gallery = self._active, find_gallery(connection, self._request.gallery)
        plan = self.plan(connection, gallery, sent, self._rivals(connection, gallery, suspects))
        subject = (
            plan.found.id if plan.found else add_subjects(connection, active, gallery, [plan.subject_id])[0]
        )
        if plan.erased:
            remove_samples(connection, gallery, samples.c.subject == subject)
        assigned = plan.assigned_to(subject)
        described = add_samples(connection, active, gallery, assigned, plan.held) if assigned else []
        if plan.kept:
            described = self._relabel(connection, subject, plan.irises, sent)
        duplicates.add_pairs(
            connection, gallery, [(subject, hit.subject, hit.score) for hit in plan.twins], "enrollment"
        )
        self._event.subject = subject
        return subject, plan.answer(described, active)

    def _relabel(
        self, connection: Connection, subject: int, irises: Sequence[Iris], sent: Sequence[SentEye]
    ) -> list[Sample]:
        """Give the subject's earlier samples their iris's side. Returns each sent eye's sample."""
        for iris in irises:
            if iris.eye:
                label_iris(connection, subject, iris.number or 0, iris.eye, iris.provisional)
        newest = {
            row["digest"]: row for row in connection.execute(_SAMPLES_OF, {"subject": subject}).mappings()
        }
        return [describe(newest[eye.sample.digest]) for eye in sent]

    def _require_one_spectrum(self, gallery: GalleryRow, sent: Sequence[SentEye]) -> None:
        """The gallery may have got its first sample since the images were read, or get it now."""
        spectra = [eye.sample.spectrum for eye in sent]
        wanted = gallery.spectrum or ("visible" if 2 * spectra.count("visible") > len(sent) else "infrared")
        others = {
            at: other_spectrum(each) for at, each in enumerate(spectra) if wanted not in ("mixed", each)
        }
        if others:
            raise self._refusal(PoorQuality, sent, others)

    def _judge(
        self,
        sent: Sequence[SentEye],
        rows: Sequence[RowMapping],
        stored: Sequence[StoredTemplate],
        erasing: bool,
    ) -> list[Iris]:
        """The irises that the subject has afterwards."""
        numbers = {row["digest"]: row["iris"] for row in rows}
        claims = [replace(eye.claim, stored_as=numbers.get(eye.sample.digest)) for eye in sent]
        before = stored_irises(rows, stored)
        pairs = len(stored) * len(sent) + comb(len(sent), 2)
        irises = gather(
            claims, before, thresholds.to_verify(self._active.pack, self._gallery.fmr, pairs).value
        )
        if self._request.replace:
            irises = [iris for iris in irises if iris.claims]
            if erasing or any(claim.stated for claim in claims):
                for iris in irises:
                    iris.eye, iris.provisional = None if erasing else iris.eye, True
        if refused := judge(irises, claims, bool(rows), self._request.add_eye):
            if rows and not stored:
                refused = {at: _UNREADABLE_SAMPLES if why == NEW_IRIS else why for at, why in refused.items()}
            raise self._refusal(SubjectMismatch, sent, refused)
        if not self._event.caller.manages and any(iris not in irises for iris in before):
            raise Forbidden(
                "replace would erase an iris that none of these images shows. Send an image of each of the "
                "subject's irises, or use a key with the manage scope."
            )
        return irises

    def _find_duplicates(
        self, sent: Sequence[SentEye], fresh: Mapping[int, Iris], rivals: Sequence[StoredTemplate]
    ) -> list[search.Hit]:
        """Raises unless they are allowed."""
        rankings = self._other_subjects(sent, rivals)
        hits = sorted(
            ((hit, iris) for at, iris in fresh.items() for hit in rankings[at]),
            key=lambda pair: pair[0].score,
        )
        if hits:
            self._event.other_subject = hits[-1][0].subject
        if hits and not self._request.allow_duplicate:
            # All of an iris's images, or the poorer ones would pass when sent again without the rest.
            raise self._duplicate(sent, {at: hit.subject_id for hit, iris in hits for at in iris.claims})
        return [hit for hit, _ in hits]

    def _duplicate(self, sent: Sequence[SentEye], owners: Mapping[int, str]) -> IrismatchError:
        """`owners` are by position in `sent`."""
        named = {at: owner if self._event.caller.manages else None for at, owner in owners.items()}
        error = self._refusal(
            DuplicateIris, sent, {at: _already_enrolled(name) for at, name in named.items()}
        )
        by_file = {index: name for at, name in named.items() for index in sent[at].files}
        error.images = [replace(image, enrolled_as=by_file[image.index]) for image in error.images]
        return error

    def _refusal(
        self, kind: type[IrismatchError], sent: Sequence[SentEye], reasons: Mapping[int, Reason]
    ) -> IrismatchError:
        """`reasons` are by position in `sent`."""
        files: dict[int, dict[Reason, None]] = {}
        for position, reason in reasons.items():
            for index in sent[position].files:
                files.setdefault(index, {})[reason] = None
        images = [RefusedImage(index, kind.code, list(files[index])) for index in sorted(files)]
        return refusal(images, len(self._request.image))
