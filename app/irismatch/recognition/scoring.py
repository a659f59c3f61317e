"""The score of two templates, at every pose."""

from functools import cache
from types import ModuleType
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from irismatch.recognition.boundaries import Floats
from irismatch.recognition.templates import Array, Template, features_of, mirror

STEPS_IN_A_CELL = 2
"""Half a cell out of step, mates lose a tenth of their score."""
MAX_ROLL = 10
"""Up to here a capture counts as upright. In cells, which are 1/128 of a turn, so 28 degrees each way."""
UPRIGHT = list(range(-MAX_ROLL * STEPS_IN_A_CELL, MAX_ROLL * STEPS_IN_A_CELL + 1))
"""Those rolls, in the steps of `roll_scores`."""
POSE_CHARGE = 0.02
"""What any other pose costs. There are eleven times as many of them, and this makes each about a hundred
times harder for a stranger, so that together they hardly move the false-match rate."""
OVERLAP_FLOOR = 0.15
"""Keeps two faint templates from scoring as if they were clear."""

_STEP_DISCOUNT = 0.97
"""Takes back what strangers gain from the steps between cells, so that a format-1 calibration holds."""
_SHARED_HARMONICS = 2
_USUAL_SMOOTHNESS, _SMOOTHNESS_COST = 0.45, 1.4
_PROBES_AT_ONCE, _REFERENCES_FOR_A_PROBE = 16, 32


class Pose(NamedTuple):
    """The probe is the reference, first mirrored and then turned."""

    rotation: float
    """Degrees clockwise, from -180 to 180."""
    mirrored: bool

    @classmethod
    def numbered(cls, number: int, angles: int) -> Self:
        """From `compare_posed`, for templates with this many angles."""
        roll, mirrored = divmod(int(number), 2)
        # Seen in a mirror, a turn runs the other way.
        degrees = 360 * roll / (STEPS_IN_A_CELL * angles) * (-1 if mirrored else 1)
        return cls(180 - (180 - degrees) % 360, bool(mirrored))


class Spectra(NamedTuple):
    """Templates, ready to be compared. Around a ring, one product of spectra gives every rotation."""

    features: Array
    energy: Array
    """Both are [frequencies, templates, rows]."""
    smoothness: Array
    """How far each template's neighbouring cells repeat each other."""

    @classmethod
    def of(cls, features: Array, xp: ModuleType = np) -> Self:
        # What is removed still counts here, so the more of a template it was, the less that template scores.
        energy = _energy(features, xp)
        own = _without_waves(features, energy, xp).reshape(len(features), -1, features.shape[-1])
        repeated = xp.einsum("nra,nra->n", own[..., 1:], own[..., :-1])
        smoothness = repeated / (xp.einsum("nra,nra->n", own, own) + 1e-9)
        return cls(_spectrum(own, xp), _spectrum(energy, xp), smoothness.clip(min=1e-3))

    @property
    def angles(self) -> int:
        return 2 * (len(self.energy) - 1)

    def probes(self) -> list[Self]:
        """Each of those that `prepare` was given."""
        both = (slice(start, start + 2) for start in range(0, len(self.smoothness), 2))
        return [type(self)(self.features[:, at], self.energy[:, at], self.smoothness[at]) for at in both]


def without_low_harmonics(features: Array, xp: ModuleType = np) -> Array:
    """Blur, lighting and reflections leave the same slow waves around the rings of every iris that they
    touch. Left in, those would make strangers agree."""
    return _without_waves(features, _energy(features, xp), xp)


def _without_waves(features: Array, energy: Array, xp: ModuleType) -> Array:
    waves, products, ridge = (xp.asarray(each, device=features.device) for each in _waves(features.shape[-1]))
    energy = energy + 1e-12
    gram = (energy @ products).reshape(len(features), -1, *ridge.shape)
    rings, trusted = features.swapaxes(1, 2), xp.sqrt(energy)[:, :, None] * waves
    shared = xp.linalg.solve(gram + ridge, trusted @ rings.mT).mT @ trusted
    return features - shared.swapaxes(1, 2)


def roll_scores(probes: Spectra, references: Spectra, xp: ModuleType = np) -> Array:
    """Scores [rolls, probes, references], for a probe that is turned clockwise by 0, 1, 2... steps.

    Where cells are either trusted or not, this is the cosine over the cells that both trust, times the
    square root of their share. As in Daugman's rescaling, strangers' scores then spread equally widely
    however little two captures share. Two blurred irises hold fewer independent cells, and would agree more
    often by chance, so their score is discounted.
    """
    rolls, rings = probes.angles * STEPS_IN_A_CELL, probes.energy.shape[-1]
    agreement, overlap = (
        xp.fft.irfft((ours.conj() @ theirs.mT).conj() * (STEPS_IN_A_CELL / rings), rolls, 0)
        for ours, theirs in ((probes.features, references.features), (probes.energy, references.energy))
    )
    smoothness = (probes.smoothness[:, None] * references.smoothness) ** 0.5
    discount = _STEP_DISCOUNT * (1 + _SMOOTHNESS_COST * (smoothness - _USUAL_SMOOTHNESS).clip(min=0)) ** -2
    return agreement * discount / xp.sqrt(overlap + OVERLAP_FLOOR**2)


def both_ways(probes: Template) -> Template:
    """Probes [count, 2, ...] as captured and as mirrored. Takes templates, or `Extraction.probe`s."""
    return probes if probes.ndim == 5 else np.stack([probes, mirror(probes)], axis=1)


def compare_templates(probes: Template, references: Template) -> Floats:
    """Scores [probes, references], each at its best pose."""
    scores = np.empty((len(probes), len(references)), np.float32)
    if not scores.size:
        return scores
    height = min(len(probes), _PROBES_AT_ONCE)
    # A few probes are soonest done with blocks that stay in the processor's cache.
    width = _REFERENCES_FOR_A_PROBE * min(height, 4)
    blocks = [(row, prepare(probes[row : row + height])) for row in range(0, len(probes), height)]
    for column in range(0, len(references), width):
        theirs = Spectra.of(features_of(references[column : column + width]))
        for row, ours in blocks:
            scores[row : row + height, column : column + width] = _pose_scores(ours, theirs).max(axis=(0, 2))
    return scores


def compare_posed(probes: Spectra, references: Template) -> tuple[Floats, NDArray[np.intp]]:
    """For a few probes from `prepare`: scores [probes, references], and the number of each one's pose."""
    scores = _pose_scores(probes, Spectra.of(features_of(references)))
    by_pose = scores.transpose(1, 3, 0, 2).reshape(scores.shape[1], len(references), -1)
    return by_pose.max(axis=2), by_pose.argmax(axis=2)


def best_pose(probe: Template, reference: Template) -> Pose:
    """The pose at which one probe scores highest against one reference."""
    return Pose.numbered(compare_posed(prepare(probe[None]), reference[None])[1].item(), probe.shape[-1])


def self_score(template: Template) -> float:
    """The score of a template against itself."""
    spectra = Spectra.of(features_of(template[None]))
    return float(roll_scores(spectra, spectra)[0, 0, 0])


def prepare(probes: Template) -> Spectra:
    views = both_ways(probes)
    return Spectra.of(features_of(views.reshape(-1, *views.shape[2:])))


def _pose_scores(probes: Spectra, references: Spectra) -> Floats:
    """[rolls, probes, as captured or mirrored, references]"""
    rolled = roll_scores(probes, references)
    scores: Floats = rolled.reshape(len(rolled), -1, 2, rolled.shape[2])
    scores[UPRIGHT[-1] + 1 : UPRIGHT[0], :, 0] -= POSE_CHARGE
    scores[:, :, 1] -= POSE_CHARGE
    return scores


def _energy(features: Array, xp: ModuleType) -> Array:
    """The squared length of each cell's vector [templates, rings, angles]."""
    return xp.einsum("ncra,ncra->nra", features, features)


def _spectrum(rows: Array, xp: ModuleType) -> Array:
    # Without a norm, NumPy would work in double precision, at half the speed.
    spectrum = xp.fft.rfft(rows, norm="ortho").mT.swapaxes(0, 1)
    # Flattening copies it into the order in which matrices multiply fast.
    return spectrum.reshape(-1).reshape(spectrum.shape)


@cache
def _waves(angles: int) -> tuple[Floats, Floats, Floats]:
    """The slow waves [count, angles], each pair's product [angles, count * count], and the fit's ridge."""
    phases = np.arange(1, _SHARED_HARMONICS + 1)[:, None] * np.arange(angles) * (2 * np.pi / angles)
    waves = np.vstack([np.ones(angles), np.cos(phases), np.sin(phases)], dtype=np.float32)
    return waves, (waves[:, None] * waves).reshape(-1, angles).T, 0.1 * np.eye(len(waves), dtype=np.float32)
