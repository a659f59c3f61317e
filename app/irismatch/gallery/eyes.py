"""The usable eyes in a capture."""

from collections.abc import Callable
from dataclasses import dataclass

from irismatch.errors import Reason
from irismatch.gallery.spectra import other_spectrum, spectrum_of
from irismatch.imaging import Capture, Eye
from irismatch.recognition import Extraction, Purpose, Recognizer
from irismatch.recognition.recognizer import fit_eyes
from irismatch.schemas import Spectrum


@dataclass(frozen=True)
class SeenEye:
    found: Extraction
    spectrum: Spectrum
    recorded: Eye | None
    """The side that its file states."""
    place: int | None
    """In a frame with two eyes, 0 for the one nearer the top left corner and 1 for the other."""
    faults_beside: list[Reason]
    """Why the frame's other eye cannot be used."""

    @property
    def eye(self) -> Eye | None:
        return self.recorded or self.found.side


def all_eyes(recognizer: Recognizer, capture: Capture, purpose: Purpose = "search") -> list[SeenEye]:
    """Whatever their quality, likeliest first. Raises NoIris."""
    found, spectrum = recognizer.extract_all(capture), spectrum_of(capture)
    if len(found) == 1:
        return [SeenEye(found[0], spectrum, capture.eye, None, [])]
    # One label cannot say which of two eyes it means.
    return [
        SeenEye(one, spectrum, None, int(_reach(one) > _reach(other)), other.quality.reasons(purpose))
        for one, other in (found, found[::-1])
    ]


def usable_eyes(
    recognizer: Recognizer,
    capture: Capture,
    purpose: Purpose,
    accepts: Callable[[Spectrum], bool] = lambda spectrum: True,
) -> list[SeenEye]:
    """Raises NoIris or PoorQuality if there is none."""
    eyes, spectrum = all_eyes(recognizer, capture, purpose), spectrum_of(capture)
    fit = fit_eyes(
        [eye.found for eye in eyes], purpose, [] if accepts(spectrum) else [other_spectrum(spectrum)]
    )
    return [eye for eye in eyes if eye.found in fit]


def _reach(eye: Extraction) -> float:
    return eye.boundaries.iris.x + eye.boundaries.iris.y
