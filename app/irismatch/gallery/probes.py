"""The frames of an identification or a verification, and a verification's reference."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from irismatch.errors import InvalidRequest, PoorQuality, RefusedImage, UnreadableImage, refusal
from irismatch.gallery.eyes import SeenEye, usable_eyes
from irismatch.gallery.image_reader import ImageReader
from irismatch.gallery.inspection import data_url, describe_eye
from irismatch.imaging import Capture
from irismatch.recognition import Pose, Recognizer, Template, pictures, portable
from irismatch.recognition.bursts import Burst, Likeness, find_bursts
from irismatch.schemas import Explanation, Inspection, Spectrum


@dataclass(frozen=True)
class FrameEye:
    seen: SeenEye
    inspection: Inspection | None
    """If pictures were asked for."""


@dataclass(frozen=True)
class Probes:
    eyes: list[FrameEye]
    """Of all the usable frames, best first."""
    bursts: list[Burst]
    """One for each of one or two irises."""
    skipped: list[RefusedImage]
    files: int
    usable_files: int

    @property
    def tries(self) -> int:
        """How many chances each iris has against a sample."""
        return max(len(burst.tries) for burst in self.bursts)

    @property
    def frames(self) -> int:
        """Of the iris that has the most."""
        return max(len(burst.frames) for burst in self.bursts)

    def closest(self, references: Template) -> tuple[Likeness, int]:
        """The eye that is most like any reference, and that reference's position."""
        return max(
            (likeness, at)
            for burst in self.bursts
            for at, likeness in enumerate(burst.likenesses(references))
        )

    def pose(self, references: Template) -> Pose:
        return Pose.numbered(self.closest(references)[0].pose, references.shape[-1])

    def require_conclusive(self) -> None:
        """For a miss. One frame that is left of several is too little to turn someone away on."""
        if self.skipped and self.usable_files == 1:
            raise refusal(self.skipped, self.files)


@dataclass(frozen=True)
class Reference:
    templates: Template
    """One for each iris."""
    spectrum: Spectrum
    eyes: list[FrameEye]
    """Empty for a portable template."""

    @property
    def tries(self) -> int:
        return len(self.templates) if self.eyes else portable.TRIES

    def explain(self, probes: Probes) -> Explanation:
        likeness, position = probes.closest(self.templates)
        eye, reference = probes.eyes[likeness.frame], self.eyes[position]
        agreement = data_url(pictures.agreement_picture(eye.seen.found, reference.seen.found))
        return Explanation.model_validate(
            {"probe": eye.inspection, "reference": reference.inspection, "agreement": agreement}
        )


@dataclass(frozen=True)
class ProbeReader:
    recognizer: Recognizer
    reader: ImageReader
    explain: bool = False

    def probes(self, files: Sequence[bytes], accepts: Callable[[Spectrum], bool]) -> Probes:
        """Skips the frames that cannot be used, and raises if none can."""
        frames, skipped = self._read(files, accepts)
        if not frames:
            raise refusal(skipped, len(files))
        for index, [first, *_] in frames.items():
            if first.seen.faults_beside:
                skipped.append(RefusedImage(index, PoorQuality.code, first.seen.faults_beside))
        eyes = sorted(
            (eye for frame in frames.values() for eye in frame), key=lambda eye: -eye.seen.found.quality.score
        )
        pack = self.recognizer.pack
        clear = sum(eye.seen.found.quality.score >= pack.manifest.quality_limits.enroll.score for eye in eyes)
        bursts = find_bursts(_stack(eyes), pack.calibration, clear)
        if len(bursts) > 2:
            raise InvalidRequest(
                f"These frames seem to show {len(bursts)} irises. Send frames of one eye, or one of each. "
                "If they are of one person, they are too poor to match each other: capture again."
            )
        return Probes(eyes, bursts, sorted(skipped, key=lambda image: image.index), len(files), len(frames))

    def reference(self, data: bytes, beside: Sequence[bytes]) -> Reference:
        """An image or a portable template. A refusal also lists the unusable files `beside` it."""
        if portable.is_portable(data):
            if self.explain:
                raise InvalidRequest("explain needs a reference image: a portable template has no picture.")
            try:
                found = portable.PortableTemplate.from_bytes(data)
                template = found.template_for(self.recognizer.pack)
                return Reference(template[None], "visible" if found.colour else "infrared", [])
            except UnreadableImage as error:
                refused = [error.of_image(0)]
        else:
            frames, refused = self._read([data])
            if eyes := frames.get(0):
                return Reference(_stack(eyes)[:, 0], eyes[0].seen.spectrum, eyes)
        raise refusal([replace(refused[0], field="reference"), *self._read(beside)[1]], len(beside))

    def _read(
        self, files: Sequence[bytes], accepts: Callable[[Spectrum], bool] = lambda spectrum: True
    ) -> tuple[dict[int, list[FrameEye]], list[RefusedImage]]:
        def read(capture: Capture) -> list[FrameEye]:
            return [
                FrameEye(
                    eye, describe_eye(self.recognizer.pack, capture, eye, True) if self.explain else None
                )
                for eye in usable_eyes(self.recognizer, capture, "search", accepts)
            ]

        return self.reader.read(files, read)


def _stack(eyes: Sequence[FrameEye]) -> Template:
    return np.stack([eye.seen.found.probe for eye in eyes])
