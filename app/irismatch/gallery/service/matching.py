"""The operations that take images."""

from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

from irismatch import schemas
from irismatch.errors import ModelChanged
from irismatch.gallery.access import LOCAL, Caller
from irismatch.gallery.audit import Event
from irismatch.gallery.enrollment import Enroller
from irismatch.gallery.inspection import inspect_file
from irismatch.gallery.matching import Matcher
from irismatch.gallery.newcomers import enroll_newcomers
from irismatch.gallery.portable import extract_templates
from irismatch.gallery.service.base import BaseService
from irismatch.index.state import ActiveState

T = TypeVar("T")
D = TypeVar("D", bound=schemas.Decision)


class MatchingService(BaseService):
    def enroll(
        self, request: schemas.EnrollRequest, idempotency_key: str | None = None, caller: Caller = LOCAL
    ) -> schemas.Enrollment:
        def enroll(active: ActiveState) -> schemas.Enrollment:
            enroller = Enroller(self.store, active, self.store.gallery(request.gallery), request, event)
            return enroller.run(self._reader, idempotency_key)

        with self._doing("enroll", caller, "enroll", request.gallery) as event:
            answer = self._with_model(request.model, event, enroll)
        if request.replace:
            self.scrubber.after_erasure()
        return answer

    def enroll_newcomers(
        self, requests: Sequence[schemas.EnrollRequest]
    ) -> Iterator[schemas.Enrollment | None]:
        """For a local list: the answer to each of a few requests on one gallery, in order and once committed.

        None means that nothing was done or logged. Give that request to `enroll` before taking the next
        answer, and all end as they would one by one.
        """
        return enroll_newcomers(self.store, self._reader, requests)

    def identify(self, request: schemas.IdentifyRequest, caller: Caller = LOCAL) -> schemas.Identification:
        return self._decide("identify", request, caller, lambda matcher: matcher.identify(request))

    def verify(self, request: schemas.VerifyRequest, caller: Caller = LOCAL) -> schemas.Verification:
        return self._decide("verify", request, caller, lambda matcher: matcher.verify(request))

    def inspect(self, request: schemas.InspectRequest, caller: Caller = LOCAL) -> schemas.Inspection:
        """It touches no gallery, so any key will do but one that only reads the log."""
        with self.audit_log.record(caller, "inspect") as event:
            caller.require_any("enroll", "match", "manage")
            return self._with_model(
                request.model, event, lambda active: inspect_file(active.recognizer, self._reader, request)
            )

    def extract(self, request: schemas.ExtractRequest, caller: Caller = LOCAL) -> schemas.ExtractedTemplates:
        with self._doing("extract", caller, "enroll", request.gallery) as event:
            gallery = self.store.gallery(request.gallery)
            return self._with_model(
                request.model,
                event,
                lambda active: extract_templates(active.recognizer, self._reader, gallery, request),
            )

    def _decide(
        self, action: str, request: schemas.ImageRequest, caller: Caller, decide: Callable[[Matcher], D]
    ) -> D:
        with self._doing(action, caller, "match", request.gallery) as event:
            decision = self._with_model(
                request.model,
                event,
                lambda active: decide(Matcher(self.store, active, self._reader, request, event)),
            )
            event.outcome = decision.outcome
            return decision

    def _with_model(self, expected: str | None, event: Event, work: Callable[[ActiveState], T]) -> T:
        def checked(active: ActiveState) -> T:
            event.model = active.pack.model
            if expected not in (None, active.pack.model):
                raise ModelChanged(
                    f"The active model is {active.pack.model}. Check any raw threshold against it."
                )
            return work(active)

        return self.store.run(checked)
