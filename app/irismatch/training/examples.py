"""Images with known boundaries, which is what every network learns from."""

from dataclasses import dataclass, replace
from itertools import chain
from typing import Self, cast

import cv2
import numpy as np

from irismatch.datasets.parallel import on_all_cores
from irismatch.imaging import GreyImage
from irismatch.recognition.boundaries import Boundaries, Floats
from irismatch.synthetic import generate_eye
from irismatch.synthetic.tones import Band

GENERATED = "generated"
"""The sensor of generated eyes."""

_FIRST_IDENTITY = 1_000_000
"""Lower identities are left to tests and demos, so that no pack has seen them."""
_BANDS: list[Band] = [
    "infrared",
    "red",
    "infrared",
    "infrared",
    "green",
    "infrared",
    "infrared",
    "red",
    "infrared",
    "infrared",
]


@dataclass(frozen=True)
class Example:
    image: GreyImage
    boundaries: Boundaries
    subject: str
    identity: str
    """Names the iris."""
    sensor: str = ""
    opening: GreyImage | None = None
    """255 between the lids, if they are known."""
    bare: bool = False
    """Whether it is in visible light and yet mirrors no room, so that a camera should add one."""

    def warped(self, affine: Floats, size: tuple[int, int], border: int = cv2.BORDER_REPLICATE) -> Self:
        def warp(image: GreyImage, scale: float) -> GreyImage:
            if scale < 0.7:
                image = cast(GreyImage, cv2.blur(image, (round(0.5 / scale) * 2 + 1,) * 2))
            return cast(GreyImage, cv2.warpAffine(image, affine, size, borderMode=border))

        return replace(
            self,
            image=warp(self.image, float(np.hypot(*affine[0, :2]))),
            boundaries=self.boundaries.transformed(affine),
            opening=None if self.opening is None else warp(self.opening, 1),
        )


def generated_scenes(identities: range, captures: int) -> list[Example]:
    """Whole frames, with the eye anywhere in them. In some the lids are held out of the way."""
    held_open = len(identities) // 12
    return _generate(identities[held_open:], captures, (320, 240)) + _generate(
        identities[:held_open], captures, (320, 240), closure=-0.7
    )


def generated_close_ups(identities: range, captures: int) -> list[Example]:
    """The iris and little else, sharp and clean, so that any camera can be put in front of it."""
    return _generate(
        identities, captures, (184, 176), x=92.0, y=88.0, radius=76.0, blur=0.0, noise=0.5, room=False
    )


def _generate(identities: range, captures: int, size: tuple[int, int], **conditions: float) -> list[Example]:
    def generate(number: int) -> list[Example]:
        name, band = f"generated-{number}", _BANDS[number % len(_BANDS)]
        bare = band != "infrared" and conditions.get("room") is False
        # Most captures are cooperative ones. The others have to be hard enough to teach something.
        difficulties = np.random.default_rng([5, number]).choice([0.2, 0.4, 1.0], captures).tolist()
        eyes = (
            generate_eye(_FIRST_IDENTITY + number, capture, size, difficulty, band, **conditions)
            for capture, difficulty in enumerate(difficulties)
        )
        return [
            Example(eye.image, eye.boundaries, name, name, GENERATED, eye.opening * np.uint8(255), bare)
            for eye in eyes
        ]

    return list(chain.from_iterable(on_all_cores(generate, identities, "Generating eyes")))
