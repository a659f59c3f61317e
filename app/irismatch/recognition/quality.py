"""Whether a capture is good enough and, if not, what the operator should do."""

from dataclasses import dataclass
from typing import Literal

from pydantic import BaseModel, PositiveFloat

from irismatch.errors import Reason
from irismatch.recognition.measures import Measures

Purpose = Literal["search", "enroll"]


class Limits(BaseModel, frozen=True, extra="forbid"):
    """The least that a capture must have."""

    score: int
    usable_area: float
    iris_radius: float


class QualityLimits(BaseModel, frozen=True, extra="forbid"):
    search: Limits = Limits(score=25, usable_area=0.15, iris_radius=30)
    enroll: Limits = Limits(score=36, usable_area=0.35, iris_radius=36)
    full_score: PositiveFloat = 1.0
    """The expected comparison score that stands for a quality of 100."""
    visible_light: bool = False
    """Whether the thresholds hold for colour photographs, in which strangers share a room's reflection."""

    def percent(self, expected_score: float) -> int:
        return min(round(100 * expected_score / self.full_score), 100)


PREDICTED_LIMITS = QualityLimits(
    search=Limits(score=23, usable_area=0.15, iris_radius=18),
    enroll=Limits(score=36, usable_area=0.35, iris_radius=36),
    full_score=0.33,
    visible_light=True,
)
"""For an encoder that predicts quality."""


_VISIBLE_LIGHT = Reason(
    "visible_light",
    "This pack reads no colour photographs. Use a near-infrared camera, or activate a newer pack.",
)
_TOO_SMALL = Reason(
    "iris_too_small", "The iris is too small. Move closer, so that it is 80 pixels across or more."
)
_CUT_OFF = Reason("iris_cut_off", "The iris is partly out of the picture. Centre the eye.")
_COVERED = Reason("iris_covered", "The lids hide too much of the iris. Open the eye wider.")
_DILATED = Reason("pupil_too_wide", "The pupil leaves little iris to see. Make the room brighter.")
_BLURRED = Reason("blurred", "The iris is blurred. Hold still at the camera's focal distance.")
_DARK = Reason(
    "too_dark",
    "The iris is too dark. Add light from the side, or use an infrared camera.",
)
_NOISY = Reason("noisy", "Noise hides the iris's pattern. Add light, or lower the camera's gain.")
_COMPRESSED = Reason(
    "compressed", "Compression has erased the iris's pattern. Save as PNG, or at a higher quality."
)
_NO_TEXTURE = Reason(
    "too_little_texture",
    "Too little of the iris's pattern shows. Come closer, focus, add light and remove glasses.",
)


@dataclass(frozen=True)
class Quality:
    score: int
    """From 0 to 100: it follows the score that a good capture of the same iris would get."""
    measures: Measures
    limits: QualityLimits
    colour: bool = False

    def reasons(self, purpose: Purpose = "search") -> list[Reason]:
        """Why the capture is unfit for `purpose`. Empty if it is fit."""
        limits = self.limits.enroll if purpose == "enroll" else self.limits.search
        measures = self.measures
        faults = {
            _VISIBLE_LIGHT: self.colour and not self.limits.visible_light,
            _TOO_SMALL: measures.iris_radius < limits.iris_radius,
        }
        if self.score < limits.score or measures.usable_area < limits.usable_area:
            # These do not refuse a capture. They explain why too little iris could be read.
            causes = {
                _CUT_OFF: measures.margin < -0.25,
                _COVERED: measures.usable_area < 0.55 and measures.margin >= -0.25,
                _DILATED: measures.dilation > 0.7,
                _BLURRED: measures.sharpness < 0.45,
                _DARK: measures.brightness < 35,
                _NOISY: measures.noise > 0.04,
                _COMPRESSED: measures.blockiness > 1.6,
            }
            faults |= causes | {_NO_TEXTURE: not any(causes.values())}
        return [reason for reason, present in faults.items() if present]
