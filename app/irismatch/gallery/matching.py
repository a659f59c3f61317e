"""The rules for identifying and verifying."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
from sqlalchemy import bindparam

from irismatch.errors import Forbidden, ModelChanged
from irismatch.gallery import duplicates, registry, search, thresholds
from irismatch.gallery.audit import Event
from irismatch.gallery.image_reader import ImageReader
from irismatch.gallery.probes import ProbeReader, Probes
from irismatch.gallery.store import Store
from irismatch.gallery.throttle import settle_attempt
from irismatch.index.change_log import is_indexed
from irismatch.index.state import ActiveState
from irismatch.recognition import Threshold, fuse_scores
from irismatch.recognition.boundaries import Floats
from irismatch.recognition.bursts import Burst, compare_bursts
from irismatch.recognition.sweeps import EVERY_POSE, Sweep
from irismatch.schemas import (
    Candidate,
    Identification,
    IdentifyRequest,
    ImageRequest,
    Verification,
    VerifyRequest,
)
from irismatch.storage.samples import (
    BY_NAME,
    StoredTemplate,
    Templates,
    load_templates,
    select_templates,
    stack,
)
from irismatch.storage.tables import samples

# However few candidates are asked for, enough are scored to see that a match is ambiguous.
_FEWEST_SCORED = 5
_EVEN_IF_HELD = select_templates(samples.c.subject == bindparam("subject"), with_held=True)


@dataclass(frozen=True)
class _ScoredSubject:
    samples: list[StoredTemplate]
    score: float
    by_one_eye: float
    """What the better eye would score if it were sent alone."""

    @property
    def record(self) -> StoredTemplate:
        return self.samples[0]


class Matcher:
    """Decides one request."""

    def __init__(
        self, store: Store, active: ActiveState, reader: ImageReader, request: ImageRequest, event: Event
    ) -> None:
        self._database, self._active, self._reader, self._event = store.database, active, reader, event
        self._pack = active.pack
        self._gallery = store.gallery(request.gallery)

    def identify(self, request: IdentifyRequest) -> Identification:
        probes = ProbeReader(self._active.recognizer, self._reader).probes(
            request.image, self._gallery.accepts
        )

        @cache
        def at(fpir: float | None, eyes: int) -> Threshold:
            return thresholds.to_identify(self._pack, self._gallery, fpir, eyes, probes.tries)

        eyes = len(probes.bursts)
        threshold = self._choose(at(None, eyes), at(request.fpir, eyes), request.threshold)
        alone = request.threshold or at(request.fpir, 1).value
        count = max(request.top_k, _FEWEST_SCORED)
        found = [each for burst in probes.bursts for each in self._search(burst, count, alone)]
        ranked = self._score_subjects(probes, self._whole_subjects(found))

        matching = [each for each in ranked if each.score >= threshold.value]
        suspected = [each for each in ranked if each.score >= threshold.value or each.by_one_eye >= alone]
        if barred := next((each.record for each in suspected if each.record.barred), None):
            # Nor may they pass under a second record.
            self._event.subject, self._event.reason = barred.subject, barred.barred
            matching = suspected = []
        ambiguous = len(suspected) > 1
        named = matching[0] if matching and not ambiguous else None
        if ambiguous:
            self._event.subject, self._event.other_subject = (each.record.subject for each in suspected[:2])
        elif named:
            self._event.subject = named.record.subject
        else:
            probes.require_conclusive()
        # They are ranked by score, so those that match come first.
        shown = (ranked if self._event.caller.manages else matching)[: request.top_k]
        return Identification(
            subject_id=named.record.subject_id if named else None,
            ambiguous=ambiguous,
            candidates=[
                Candidate(
                    subject_id=each.record.subject_id, match=place < len(matching), **self._score(each.score)
                )
                for place, each in enumerate(shown)
            ],
            **self._decision(probes, threshold, stack(named.samples) if named else None),
        )

    def verify(self, request: VerifyRequest) -> Verification:
        if request.reference is not None:
            return self._verify_reference(request, request.reference)
        held, self._event.reason = self._enrolled(str(request.subject_id))
        probes = ProbeReader(self._active.recognizer, self._reader).probes(
            request.image, self._gallery.accepts
        )
        threshold = self._to_verify(request, probes, len(held))
        score = self._fuse(probes, compare_bursts(probes.bursts, stack(held)), [each.iris for each in held])
        match = score >= threshold.value and not self._event.reason
        if not self._event.caller.manages:
            settle_attempt(self._database, self._event.caller.name, held[0].subject, match, probes.frames)
        if not match:
            probes.require_conclusive()
        return Verification(
            **self._score(score), **self._decision(probes, threshold, stack(held) if match else None)
        )

    def _verify_reference(self, request: VerifyRequest, data: bytes) -> Verification:
        reader = ProbeReader(self._active.recognizer, self._reader, request.explain)
        reference = reader.reference(data, request.image)
        probes = reader.probes(request.image, lambda sent: self._gallery.mixed or sent == reference.spectrum)
        threshold, templates = self._to_verify(request, probes, reference.tries), reference.templates
        score = self._fuse(probes, compare_bursts(probes.bursts, templates), range(len(templates)))
        if not (match := score >= threshold.value):
            probes.require_conclusive()
        return Verification(
            explanation=reference.explain(probes) if request.explain else None,
            **self._score(score),
            **self._decision(probes, threshold, templates if match else None),
        )

    def _enrolled(self, subject_id: str) -> tuple[list[StoredTemplate], str | None]:
        """The subject's samples, and why they may not match."""
        active, gallery, waiting = self._active, self._gallery, False
        with self._database.read() as connection:
            stored = load_templates(connection, active, gallery, BY_NAME, name=subject_id)
            if not stored:
                subject = registry.require_subject(connection, active, gallery, subject_id)
                stored = load_templates(connection, active, gallery, _EVEN_IF_HELD, subject=subject.id)
                waiting = subject.held
        if not stored:
            raise ModelChanged("The active model cannot read this subject's samples. Enrol them again.")
        self._event.subject = stored[0].subject
        return stored, "held" if waiting else stored[0].barred

    def _search(self, burst: Burst, count: int, threshold: float) -> list[StoredTemplate]:
        """Samples of the subjects that it resembles most.

        Most eyes come upright, so the index is searched in depth and in every pose only if a glance
        names nobody.
        """
        found: list[StoredTemplate] = []
        stages: list[Sequence[Sweep]] = [["glance"], EVERY_POSE]
        for sweeps in stages if is_indexed(self._active, self._gallery) else stages[:1]:
            stored = search.shortlist(
                self._database, self._active, self._gallery, burst.clearest, count, sweeps
            )
            hits = search.rank(burst.scores(stack(stored)), stored, count) if stored else []
            best = {hit.subject for hit in hits}
            found += [each for each in stored if each.subject in best]
            if any(hit.score >= threshold for hit in hits):
                break
        return found

    def _whole_subjects(self, found: Sequence[StoredTemplate]) -> list[list[StoredTemplate]]:
        """Every sample of these samples' subjects."""
        seen: dict[int, list[StoredTemplate]] = {}
        for each in {each.sample: each for each in found}.values():
            seen.setdefault(each.subject, []).append(each)
        partners: set[int] = set()
        if paired := {each.subject for each in found if each.paired}:
            with self._database.read() as connection:
                # A known second record counts in any pose, wherever the search stopped.
                partners = duplicates.partners(connection, paired) - seen.keys()
        if self._gallery.most_samples == 1 and not partners:
            return list(seen.values())
        return search.load_subjects(self._database, self._active, self._gallery, sorted({*seen, *partners}))

    def _score_subjects(self, probes: Probes, subjects: list[list[StoredTemplate]]) -> list[_ScoredSubject]:
        """Exactly as verification scores them. Best first."""
        if not subjects:
            return []
        scores = compare_bursts(probes.bursts, stack([each for held in subjects for each in held]))
        scored = []
        for held in subjects:
            theirs, scores = scores[:, : len(held)], scores[:, len(held) :]
            fused = self._fuse(probes, theirs, [each.iris for each in held])
            scored.append(_ScoredSubject(held, fused, float(theirs.max())))
        return sorted(scored, key=lambda each: -each.score)

    def _fuse(self, probes: Probes, scores: Floats, irises: Sequence[int]) -> float:
        """`irises` says which iris each column of `scores` belongs to."""
        columns = [scores[:, np.equal(irises, iris)] for iris in set(irises)]
        return fuse_scores(columns, self._pack.calibration, probes.tries)

    def _to_verify(self, request: VerifyRequest, probes: Probes, references: int) -> Threshold:
        default, asked = (
            thresholds.to_verify(self._pack, fmr, references * probes.tries, len(probes.bursts))
            for fmr in (self._gallery.fmr, request.fmr or self._gallery.fmr)
        )
        return self._choose(default, asked, request.threshold)

    def _choose(self, default: Threshold, asked: Threshold, raw: float | None) -> Threshold:
        chosen = thresholds.given(self._pack, raw) if raw else asked
        if chosen.value < default.value and not self._event.caller.manages:
            raise Forbidden("Only a key with the manage scope may loosen the gallery's threshold.")
        return chosen

    def _score(self, score: float) -> dict[str, Any]:
        # Scores would let someone improve a forgery step by step.
        if not self._event.caller.manages:
            return {"score": None, "score_fmr": None}
        return {"score": score, "score_fmr": self._pack.calibration.fmr(score)}

    def _decision(self, probes: Probes, threshold: Threshold, matched: Templates | None) -> dict[str, Any]:
        rotation, mirrored = (None, None) if matched is None else probes.pose(matched)
        return {
            "match": matched is not None,
            "rotation": rotation,
            "mirrored": mirrored,
            "skipped": probes.skipped,
            "threshold": threshold.value,
            "threshold_fmr": self._pack.calibration.fmr(threshold.value),
            "extrapolated": threshold.extrapolated,
            "model": self._pack.model,
        }
