"""What stays the same between captures of one eye. Lengths are in iris radii, with y down."""

from dataclasses import dataclass
from functools import lru_cache
from itertools import count

import numpy as np

from irismatch.recognition.boundaries import Ellipse, Floats
from irismatch.synthetic.texture import iris_texture, pigment_pattern, uneven_outlines
from irismatch.synthetic.tones import Band, Tones, draw_tones


@dataclass(frozen=True)
class Lids:
    half_width: float
    top: float
    bottom: float
    slant: float
    skew: float

    def margins(self, x: Floats) -> tuple[Floats, Floats]:
        """The heights of the upper and lower margin, which cross at the corners."""
        along = np.clip(x / self.half_width, -1.6, 1.6)
        arch = 1 - along * along
        corners = 0.3 + self.slant * along
        upper = corners + (self.top - 0.3) * arch * (1 + self.skew * along)
        lower = corners + (self.bottom - 0.3) * arch * (1 - self.skew * along)
        return upper, lower


@dataclass(frozen=True)
class Anatomy:
    identity: int
    texture: Floats
    pigment: Floats
    pupil: Ellipse
    """At rest, on an iris that is the unit circle."""
    outlines: Floats
    """By angle, how far the pupil's edge and the limbus stray from their ellipses."""
    lids: Lids
    tones: dict[Band, Tones]
    limbus_width: float
    lash_length: float
    lash_droop: float
    lash_count: int
    liner: float
    crease: float
    brow_height: float


@lru_cache(maxsize=64)
def anatomy_of(identity: int) -> Anatomy:
    rng = np.random.default_rng([1, identity])
    return Anatomy(
        identity=identity,
        texture=iris_texture(rng),
        pigment=pigment_pattern(rng),
        pupil=Ellipse(
            rng.normal(0, 0.035),
            rng.normal(-0.02, 0.025),
            rng.triangular(0.24, 0.36, 0.6),
            *rng.normal(0, 0.015, 2).tolist(),
        ),
        lids=Lids(
            half_width=rng.uniform(1.7, 2.7),
            top=rng.uniform(-1.15, -0.45),
            bottom=rng.uniform(0.62, 1.18),
            slant=rng.normal(0, 0.12),
            skew=rng.uniform(-0.3, 0.3),
        ),
        tones=draw_tones(rng),
        limbus_width=rng.uniform(0.06, 0.26),
        lash_length=rng.uniform(0.3, 1.0),
        lash_droop=rng.uniform(0, 1),
        lash_count=int(rng.integers(60, 260)),
        liner=rng.uniform(0.1, 0.35) if rng.random() < 0.25 else 0.0,
        crease=rng.uniform(0.25, 0.75),
        brow_height=rng.uniform(2.0, 3.4),
        outlines=uneven_outlines(rng),
    )


def clear_identity(start: int) -> int:
    """The first identity from `start` on whose eye is wide open, with a light iris around a dark pupil."""

    def is_clear(eye: Anatomy) -> bool:
        tones = eye.tones["infrared"]
        contrast = tones.pupil < 0.3 * tones.iris and 0.5 < tones.iris / tones.sclera < 0.82
        return contrast and eye.lids.top < -0.7 and eye.pupil.r < 0.48

    return next(identity for identity in count(start) if is_clear(anatomy_of(identity)))
