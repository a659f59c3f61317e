"""Several frames of one iris, combined into a probe that is clearer than any of them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from irismatch.recognition.boundaries import Floats
from irismatch.recognition.calibration import Calibration
from irismatch.recognition.grouping import group_by_iris
from irismatch.recognition.scoring import compare_posed, compare_templates, prepare, without_low_harmonics
from irismatch.recognition.templates import Template, features_of, lengths, quantise
from irismatch.recognition.turns import in_turn

_STEPS_IN_A_CELL = 8
_REFERENCES_AT_ONCE = 32
_SAME_IRIS_FMR = 1e-3
"""Lax, since two poor frames score lower together than either does with a good reference. Grouping decides
no match: a stranger's frame that slips in is one more try, which the threshold allows for."""


class Likeness(NamedTuple):
    """The single frame that is most like a reference."""

    score: float
    frame: int
    pose: int
    """For `Pose.numbered`."""


class Burst:
    """The frames of one iris. A request meets a reference several times, and it is scored only once."""

    @in_turn()
    def __init__(self, frames: list[int], probes: Template) -> None:
        self.frames = frames
        """Their positions among `probes`."""
        own = probes[frames]
        self.tries: Template = own if len(own) == 1 else np.concatenate([combine_frames(own)[None], own])
        """The probes to compare [tries, 2, ...]. Of several frames, their combination comes first."""
        self._prepared = prepare(self.tries)
        self.clearest = self._prepared.probes()[0]
        """The try to search an index for."""
        self._known: dict[bytes, tuple[float, Likeness]] = {}

    def scores(self, references: Template) -> Floats:
        """For each reference, that of the best try."""
        return np.array([score for score, _ in self._compare(references)], np.float32)

    def likenesses(self, references: Template) -> list[Likeness]:
        return [likeness for _, likeness in self._compare(references)]

    def _compare(self, references: Template) -> list[tuple[float, Likeness]]:
        keys = [each.tobytes() for each in references]
        new = [at for at, key in enumerate(keys) if key not in self._known]
        for start in range(0, len(new), _REFERENCES_AT_ONCE):
            block = new[start : start + _REFERENCES_AT_ONCE]
            with in_turn():
                scores, poses = (each.T.tolist() for each in compare_posed(self._prepared, references[block]))
            for at, theirs, posed in zip(block, scores, poses, strict=True):
                alone = slice(-len(self.frames), None)
                likeness = max(map(Likeness, theirs[alone], self.frames, posed[alone]))
                self._known[keys[at]] = max(theirs), likeness
        return [self._known[key] for key in keys]


def find_bursts(probes: Template, calibration: Calibration, clear: int) -> list[Burst]:
    """One for each iris among these `Extraction.probe`s.

    The best frames come first, and the first `clear` are good enough to be sure to match their own iris.
    """
    if len(probes) == 1:
        return [Burst([0], probes)]
    scores = compare_templates(probes, probes[:, 0])
    groups = group_by_iris(scores, calibration.score_at(_SAME_IRIS_FMR))
    leaders = [frames[0] for frames in groups if frames[0] < max(clear, 1)]
    if len(leaders) <= 2 < len(groups):
        # A frame that is too poor to match any other is no sign of a third iris. It joins the closest.
        order = np.array([*leaders, *(frame for frame in range(len(probes)) if frame not in leaders)])
        groups = [
            order[each].tolist() for each in group_by_iris(scores[np.ix_(order, order)], 0, len(leaders))
        ]
    return [Burst(frames, probes) for frames in groups]


def compare_bursts(bursts: Sequence[Burst], references: Template) -> Floats:
    """Scores [bursts, references]."""
    return np.array([burst.scores(references) for burst in bursts])


def combine_frames(probes: Template) -> Template:
    """From `Extraction.probe`s, one in the pose of the first.

    The iris is the same in every frame and the noise is not, so their mean keeps the one and thins the
    other. Each cell counts as far as it is trusted, so what a lid hides in one frame comes from the rest.
    """
    frames = features_of(probes)
    aligned = np.concatenate([frames[:1], _aligned(frames[1:], frames[0, 0])])
    mean = aligned.mean(axis=0)
    # Averaging shortens the vectors, which the score would take for less trust.
    restored = mean * np.sqrt((aligned**2).mean() / ((mean**2).mean() + 1e-9))
    return quantise(restored / lengths(restored).clip(min=1))


def _aligned(frames: Floats, first: Floats) -> Floats:
    """Mirror and turn each frame's two views [frames, 2, ...] onto the first, to a fraction of a cell."""
    angles, steps = first.shape[-1], first.shape[-1] * _STEPS_IN_A_CELL
    views = np.concatenate([frames.reshape(-1, *first.shape), first[None]])
    # Without a norm, NumPy would work in double precision, at half the speed.
    spectra = np.fft.rfft(without_low_harmonics(views), norm="ortho")
    agreement = np.fft.irfft((spectra[:-1].conj() * spectra[-1]).sum(axis=(1, 2)), steps)
    mirrored, step = np.divmod(agreement.reshape(len(frames), 2 * steps).argmax(axis=1), steps)
    unmirrored = frames[np.arange(len(frames))[:, None], mirrored[:, None] ^ (0, 1)]
    # Seen in a mirror, a turn runs the other way.
    phases = np.outer(step, (-1, 1))[..., None, None, None] * np.arange(angles // 2 + 1) / steps
    turns = np.exp(2j * np.pi * phases).astype(np.complex64)
    return np.fft.irfft(np.fft.rfft(unmirrored, norm="ortho") * turns, norm="ortho")
