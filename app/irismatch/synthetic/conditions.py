"""What changes between captures of one eye."""

from dataclasses import dataclass

import numpy as np

from irismatch.synthetic.tones import Band


@dataclass(frozen=True)
class Conditions:
    x: float
    y: float
    radius: float
    """Where the iris is and how large, in pixels."""
    roll: float
    """Head tilt in degrees, clockwise."""
    gaze_x: float
    gaze_y: float
    """Sines of the angles off the camera's axis."""
    dilation: float
    """The pupil's size against its size at rest."""
    closure: float
    """0 for an eye as open as it usually is, 1 for a closed one."""
    blur: float
    """In iris radii."""
    noise: float
    """In grey levels."""
    exposure: float
    glasses: bool
    room: bool
    """Whether the cornea mirrors the room."""
    band: Band
    visit: int
    """Captures of one visit have the same lashes and shadows."""


def draw_conditions(
    rng: np.random.Generator, size: tuple[int, int], difficulty: float, band: Band
) -> Conditions:
    """A cooperative capture at difficulty 0, and anything that still shows an iris at 1."""
    width, height = size
    radius = min(width, height * 4 / 3) * rng.uniform(0.2 - 0.08 * difficulty, 0.24 + 0.06 * difficulty)
    wander = 0.03 + 0.08 * difficulty
    return Conditions(
        x=width * rng.normal(0.5, wander),
        y=height * rng.normal(0.52, wander),
        radius=radius,
        roll=rng.normal(0, 3 + 5 * difficulty),
        gaze_x=float(np.clip(rng.normal(0, 0.025 + 0.2 * difficulty * rng.random()), -0.55, 0.55)),
        gaze_y=float(np.clip(rng.normal(0, 0.02 + 0.12 * difficulty * rng.random()), -0.35, 0.35)),
        dilation=float(np.exp(rng.normal(0, 0.06 + 0.22 * difficulty * rng.random() ** 2)))
        * (1 if band == "infrared" else rng.uniform(0.6, 0.9)),
        closure=rng.uniform(-0.1, 0.03) + 0.5 * difficulty * rng.random() ** 2,
        blur=rng.uniform(0.004, 0.008) + 0.02 * difficulty * rng.random() ** 3,
        noise=rng.uniform(0.8, 1.8) + 3 * difficulty * rng.random() ** 2,
        exposure=float(np.exp(rng.normal(0, 0.08 + 0.2 * difficulty))),
        glasses=rng.random() < 0.2 * difficulty,
        room=rng.random() < (0.15 if band == "infrared" else 0.85),
        band=band,
        visit=int(rng.integers(1, 1000)) if rng.random() < 0.35 * difficulty else 0,
    )
