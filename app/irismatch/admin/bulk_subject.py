"""Enrols the listed files of one subject, so that their order makes no difference."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from hashlib import sha256
from itertools import zip_longest
from typing import TypeVar, cast

from tenacity import Retrying, retry_if_exception_type, stop_after_attempt, wait_exception

from irismatch.client import Client
from irismatch.datasets.refusals import FAULTS_OF_A_FILE, Refusal
from irismatch.datasets.sources import Entry
from irismatch.errors import DuplicateIris, IrismatchError, SubjectMismatch, TooLarge, TryLater, refusal
from irismatch.gallery.irises import Claim, gather, judge
from irismatch.imaging import read_file
from irismatch.recognition.portable import PortableTemplate
from irismatch.recognition.scoring import both_ways
from irismatch.schemas import MAX_IMAGES, MAX_REQUEST_BYTES, Enrollment, EnrollRequest

T = TypeVar("T")

_ATTEMPTS = 6
# A form's own lines need some of a request's room.
_MOST_BYTES = MAX_REQUEST_BYTES - 2**16
# A batch holds its files in memory, and reads a subject's again if any is refused.
_MOST_FILES_TO_SHARE, _MOST_BYTES_TO_SHARE = 2, 4_000_000


@dataclass
class Outcome:
    enrolled: int = 0
    already_enrolled: int = 0
    refusals: list[Refusal] = field(default_factory=list)

    def add(self, other: "Outcome") -> None:
        self.enrolled += other.enrolled
        self.already_enrolled += other.already_enrolled
        self.refusals += other.refusals


class SubjectEnrolment:
    """The service judges the images of a request together, so all go in one where they fit.

    Where they do not, they are grouped here by their portable templates. The irises that win go first, and
    the service then refuses whatever does not match those.
    """

    def __init__(
        self, client: Client, entries: Sequence[Entry], add_eye: bool, allow_duplicate: bool
    ) -> None:
        self._client, self.entries = client, entries
        self._add_eye, self._allow_duplicate = add_eye, allow_duplicate
        self.outcome = Outcome()
        self.samples: list[str] = []
        self._sizes: dict[int, int] = {}
        self._irises: list[list[int]] = []
        self._refused: dict[int, IrismatchError] = {}
        """By position in `entries`, like the two above."""
        contents = sha256()
        for position, entry in enumerate(entries):
            try:
                image = read_file(entry.path)
            except FAULTS_OF_A_FILE as error:
                self._refused[position] = error
            else:
                self._sizes[position] = len(image)
                contents.update(repr((entry.iris, sha256(image).digest())).encode())
        self.digest = contents.hexdigest() if not self._refused else None
        """Of the subject's id, labels and files, if all could be read."""

    def shared_request(self) -> EnrollRequest | None:
        """The request for all the files, if they gain from a batch with other subjects' files."""
        if self._refused or len(self._sizes) > _MOST_FILES_TO_SHARE:
            return None
        if sum(self._sizes.values()) <= _MOST_BYTES_TO_SHARE:
            # `run` says what is wrong.
            with suppress(*FAULTS_OF_A_FILE):
                return EnrollRequest(
                    subject_id=self.entries[0].subject,
                    image=[read_file(entry.path) for entry in self.entries],
                    eye=[entry.eye for entry in self.entries],
                    add_eye=self._add_eye,
                    gallery=self._client.gallery,
                )
        return None

    def count(self, answer: Enrollment, files: int) -> None:
        # A file with both eyes gives two samples.
        added = min(answer.added, files)
        self.outcome.enrolled += added
        self.outcome.already_enrolled += files - added
        self.samples += [sample.sample_id for sample in answer.samples]

    def run(self) -> Outcome:
        waiting = list(self._sizes)
        doubted: dict[int, IrismatchError] = {}
        if len(list(self._batches(waiting))) > 1:
            waiting, doubted = self._rank(waiting)
        for batch in self._batches(waiting):
            self._enroll(batch)
        if not self.samples and any(isinstance(error, DuplicateIris) for error in self._refused.values()):
            # A misfiled image must not found the subject in place of those.
            self._refused |= doubted
        for batch in self._batches(list(doubted)):
            self._enroll(batch)
        self.outcome.refusals = [
            Refusal.of(self.entries[at], self._refused[at]) for at in sorted(self._refused)
        ]
        return self.outcome

    def _batches(self, positions: Sequence[int]) -> Iterator[list[int]]:
        batch: list[int] = []
        for position in positions:
            size = sum(self._sizes[each] for each in (*batch, position))
            if batch and (len(batch) == MAX_IMAGES or size > _MOST_BYTES):
                yield batch
                batch = []
            batch.append(position)
        if batch:
            yield batch

    def _rank(self, positions: Sequence[int]) -> tuple[list[int], dict[int, IrismatchError]]:
        """The winning irises' files, the best of each in turn, and why the others lost."""
        eyes, threshold = [], 1.0
        for position in positions:
            entry = self.entries[position]
            try:
                found = _patiently(self._client.extract, entry.path)
            except FAULTS_OF_A_FILE as error:
                self._refused[position] = error
                continue
            threshold, paired = found.threshold, len(found.templates) > 1
            for each in found.templates:
                probe = both_ways(PortableTemplate.from_bytes(each.template).template[None])[0]
                eyes.append(
                    (each.quality, position, Claim(probe, None if paired else entry.eye, paired=paired))
                )
        if not eyes:
            return [], {}
        _, files, claims = zip(*sorted(eyes, key=lambda eye: -eye[0]), strict=True)
        irises = gather(claims, [], threshold)
        lost = {files[at]: why for at, why in judge(irises, claims, add_eye=self._add_eye).items()}
        self._irises = [[files[at] for at in iris.claims if files[at] not in lost] for iris in irises]
        in_turn = dict.fromkeys(at for turn in zip_longest(*self._irises) for at in turn if at is not None)
        return list(in_turn), {at: SubjectMismatch.because([why]) for at, why in lost.items()}

    def _enroll(self, batch: Sequence[int]) -> None:
        """Sends it again without the files that are refused."""
        while batch := [position for position in batch if position not in self._refused]:
            entries = [self.entries[position] for position in batch]
            try:
                answer = _patiently(
                    self._client.enroll,
                    entries[0].subject,
                    *(entry.path for entry in entries),
                    eye=[entry.eye for entry in entries],
                    add_eye=self._add_eye,
                    allow_duplicate=self._allow_duplicate,
                )
            except (*FAULTS_OF_A_FILE, DuplicateIris, SubjectMismatch) as error:
                for image in error.images:
                    self._refuse(batch[image.index], refusal([image], among=1))
                if error.images:
                    continue
                if len(batch) == 1 or not isinstance(error, TooLarge):
                    self._refused |= dict.fromkeys(batch, error)
                    return
                # The subject may still have room for some.
                for position in batch:
                    self._enroll([position])
                return
            else:
                self.count(answer, len(batch))
                self._irises = [[at for at in iris if at not in batch] for iris in self._irises]
                return

    def _refuse(self, position: int, error: IrismatchError) -> None:
        self._refused[position] = error
        for iris in self._irises:
            if isinstance(error, DuplicateIris) and position in iris:
                self._refused |= dict.fromkeys(iris, error)


def _patiently(call: Callable[..., T], *arguments: object, **options: object) -> T:
    retrying = Retrying(
        retry=retry_if_exception_type(TryLater),
        wait=wait_exception(lambda error: cast(TryLater, error).retry_after),
        stop=stop_after_attempt(_ATTEMPTS),
        reraise=True,
    )
    return retrying(call, *arguments, **options)
