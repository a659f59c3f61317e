"""The pattern of one iris.

The ranges follow strips of real irises: their power by ring and by frequency, and their kinds of feature.
"""

from typing import cast

import cv2
import numpy as np

from irismatch.recognition.boundaries import Floats
from irismatch.synthetic.noise import bump, ramp, ring_noise

SHAPE = (64, 512)
_ROWS, _COLUMNS = np.indices(SHAPE, dtype=np.float32)
_RADIUS = np.linspace(0, 1, SHAPE[0], dtype=np.float32)[:, None]


def iris_texture(rng: np.random.Generator) -> Floats:
    """Relative near-infrared reflectance by radius (pupil first) and angle."""

    def noise(down: float, around: float) -> Floats:
        return ring_noise(rng, SHAPE, (max(round(down), 2), round(around * rng.uniform(0.8, 1.25))))

    def rarely(chance: float, most: float) -> float:
        return rng.uniform(0.3, 1) * most * (1 if rng.random() < chance else 0.15)

    collarette = _RADIUS - rng.uniform(0.18, 0.45) - 0.035 * noise(2, 36) - 0.03 * noise(2, 9)
    inner = ramp(-collarette / rng.uniform(0.08, 0.3))
    # In most irises the fine detail fades outwards, and in some hardly any is left there.
    detail = inner + (1 - inner) * (rng.uniform(0.1, 0.9) + 0.2 * (1 - _RADIUS))

    # From cloudy to grainy, and from blotches that lie along the rings to ones that lie across them.
    grain, aspect = rng.uniform(0.65, 1.35), np.exp(rng.normal(0, 0.25))
    clouds = 0.55 * noise(3, 12) + 0.5 * noise(5 * aspect, 26) + 0.45 * grain * noise(9 * aspect, 52)
    stroma = 0.5 * grain**2 * noise(15 * aspect, 100) + 0.55 * grain**3 * noise(26 * aspect, 190)
    fibres = rarely(0.5, 0.9) * (noise(4, 190) + 0.8 * noise(4, 80))
    spokes = rarely(0.3, 1.0) * (noise(2, 44) + noise(2, 90))
    slant = rng.uniform(0.6, 1.8) * _ROWS
    lattice = sum(_warp(np.abs(noise(7, 110)), side * slant) for side in (-1, 1))
    hollows = noise(rng.uniform(5, 18), rng.uniform(40, 110)) + 0.4 * noise(24, 170)
    crypts = ramp((hollows - rng.uniform(2.2, 3.4) + 1.6 * bump(collarette / rng.uniform(0.15, 0.4))) / 0.7)
    rims = cv2.blur(crypts, (7, 7)) * (1 - crypts)
    furrows = bump((np.sin((_RADIUS + 0.025 * noise(3, 10)) * rng.uniform(14, 26))) / 0.3)
    furrows *= ramp((_RADIUS - 0.55) / 0.1) * ramp(noise(5, 12))
    freckles = ramp((noise(9, 60) - rng.uniform(2, 2.8)) / 0.8)

    pattern = (
        clouds * (0.6 + 0.4 * detail)
        + (stroma + fibres) * detail
        + spokes * (1 - inner)
        + rng.uniform(0, 1.5) * noise(30, 150) * inner
        - rarely(0.4, 1.8) * (lattice - 1.3) * inner
        + rng.uniform(1.0, 4.0) * (rng.uniform(0, 1.2) * rims - crypts)
        + rng.uniform(-1.5, 0.8) * furrows
        + rng.uniform(-2.5, 1.5) * freckles
        + rng.uniform(0, 1.2) * bump(collarette / rng.uniform(0.04, 0.12))
        + rng.uniform(-1.5, 1.2) * inner
    )
    ruff = rng.uniform(0.05, 0.6) * bump(
        _RADIUS / (0.035 + 0.008 * noise(2, 90) + 0.008 * noise(2, 14)).clip(0.01)
    )
    limbal_ring = rng.uniform(-0.03, 0.25) * bump((1 - _RADIUS) / rng.uniform(0.1, 0.4))
    reflectance = np.exp(rng.triangular(0.025, 0.045, 0.12) * pattern - ruff - limbal_ring)
    # A gentle swirl keeps the fibres from being perfectly radial.
    return _warp(reflectance, 1.5 * noise(5, 30))


def pigment_pattern(rng: np.random.Generator) -> Floats:
    """Patches of melanin, which near-infrared light passes and visible light does not."""
    spots = ramp((ring_noise(rng, SHAPE, (9, 50)) - rng.uniform(1.8, 3)) / 0.7)
    halo = ramp((rng.uniform(0.1, 0.5) - _RADIUS + 0.06 * ring_noise(rng, SHAPE, (3, 40))) / 0.25)
    mottle = ring_noise(rng, SHAPE, (8, 45)) * rng.random() + ring_noise(rng, SHAPE, (2, 64)) * rng.random()
    pattern: Floats = np.exp(0.06 * mottle - 0.8 * rng.random() ** 2 * halo - 0.35 * spots)
    return pattern


def uneven_outlines(rng: np.random.Generator) -> Floats:
    """In iris radii, for the pupil and the limbus [2, angles]."""
    waves = [ring_noise(rng, (2, SHAPE[1]), (2, cells))[0] for cells in (12, 30, 10, 24)]
    pupil, limbus = rng.uniform(0.001, 0.007), rng.uniform(0.003, 0.016)
    return np.stack([pupil * (waves[0] + 0.6 * waves[1]), limbus * (waves[2] + 0.6 * waves[3])])


def _warp(values: Floats, around: Floats) -> Floats:
    return cast(
        Floats, cv2.remap(values, _COLUMNS + around, _ROWS, cv2.INTER_LINEAR, borderMode=cv2.BORDER_WRAP)
    )
