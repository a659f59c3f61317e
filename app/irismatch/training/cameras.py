"""Cameras that spoil every eye in their own way.

The encoder sees several irises through each. It then pays whenever an artefact makes strangers agree.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import cast

import cv2
import numpy as np

from irismatch.evaluation.conditions import through_file
from irismatch.imaging import GreyImage
from irismatch.recognition.boundaries import Boundaries, Floats
from irismatch.recognition.sampling import resize
from irismatch.synthetic.camera import digitise
from irismatch.synthetic.noise import smooth_noise
from irismatch.synthetic.reflections import add_glints, add_room
from irismatch.training.examples import Example

Optics = Callable[[np.random.Generator, np.random.Generator, Floats, Boundaries], Floats]
"""Takes the camera's random numbers, which are the same for every eye, and then the capture's own."""
Codec = Callable[[np.random.Generator, GreyImage], GreyImage]


def photograph(rng: np.random.Generator, example: Example, camera: int, harshness: float) -> Example:
    """The example through camera number `camera`. With `harshness` 1, that has about one serious fault."""
    fixed = np.random.default_rng([4, camera])
    if fixed.random() < 0.14 * harshness:
        radius = fixed.uniform(18, 36)
    else:
        radius = fixed.choice([fixed.uniform(42, 60), 200], p=[0.42, 0.58])
    image, affine = resize(_antialiased(example, radius), min(radius / example.boundaries.iris.r, 1))
    boundaries = example.boundaries.transformed(affine)
    light: Floats = image.astype(np.float32) / 255
    if fixed.random() < (0.85 if example.bare else 0.12):
        light = _room(fixed, rng, light, boundaries)
    spoilt = spoil(fixed, rng, light, boundaries, harshness)
    return replace(example, image=spoilt, boundaries=boundaries, opening=None)


def spoil(
    fixed: np.random.Generator,
    rng: np.random.Generator,
    light: Floats,
    boundaries: Boundaries,
    harshness: float,
) -> GreyImage:
    def has(chance: float) -> bool:
        return fixed.random() < chance * harshness

    for fault, chance in _OPTICS.items():
        if has(chance):
            light = fault(fixed, rng, light, boundaries)
    if fixed.random() < 0.3:
        light = _blur(light, fixed.uniform(0.4, 1.1))
    light = _retone(fixed, light)
    noise = 0.7 + 2.5 * fixed.random() ** 2
    if has(0.14):
        light *= fixed.uniform(0.13, 0.45)
        noise = fixed.uniform(0.7, 2.8)
    elif has(0.16):
        noise = fixed.uniform(3, 11)
    if fixed.random() < 0.25:  # Demosaicing and denoising leave a grain that is coarser than a pixel.
        light = light + _blur(rng.standard_normal(light.shape, np.float32), fixed.uniform(0.6, 1.3)) * (
            noise / 150
        )
        noise /= 2
    image = digitise(rng, light, noise)
    for codec, chance in _CODECS.items():
        if has(chance):
            image = codec(fixed, image)
    return image


def _antialiased(example: Example, radius: float) -> GreyImage:
    factor = example.boundaries.iris.r / radius
    return example.image if factor < 1.2 else cast(GreyImage, cv2.GaussianBlur(example.image, (3, 3), 0.6))


def _blur(light: Floats, sigma: float) -> Floats:
    return cast(Floats, cv2.GaussianBlur(light, (0, 0), sigma))


def _retone(fixed: np.random.Generator, light: Floats) -> Floats:
    curved = light.clip(1e-3, 1) ** float(np.exp(fixed.normal(0, 0.22)))
    floor = fixed.uniform(-0.1, 0.45) * (fixed.random() < 0.15)
    exposed = curved * float(fixed.uniform(0.3, 0.62) / curved.mean())
    return cast(Floats, floor + (1 - floor) * exposed)


def _defocus(fixed: np.random.Generator, _: np.random.Generator, light: Floats, eye: Boundaries) -> Floats:
    sigma = eye.iris.r * fixed.uniform(0.015, 0.046)
    if fixed.random() < 0.7:
        return _blur(light, sigma)
    aperture = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (round(2 * sigma) * 2 + 1,) * 2)
    return cast(Floats, cv2.filter2D(light, -1, aperture / aperture.sum()))


def _motion(fixed: np.random.Generator, rng: np.random.Generator, light: Floats, eye: Boundaries) -> Floats:
    length = eye.iris.r * fixed.uniform(0.06, 0.21)
    heading = fixed.choice([0, fixed.uniform(0, np.pi)]) + rng.normal(0, fixed.uniform(0, 0.25))
    size = int(length) + 2 | 1
    x, y = np.indices((size, size))[::-1] - size // 2
    along, across = x * np.cos(heading) + y * np.sin(heading), y * np.cos(heading) - x * np.sin(heading)
    path = (1 - np.abs(across)).clip(0) * (length / 2 + 0.5 - np.abs(along)).clip(0, 1)
    return cast(Floats, cv2.filter2D(light, -1, path / path.sum()))


def _room(fixed: np.random.Generator, rng: np.random.Generator, light: Floats, eye: Boundaries) -> Floats:
    dx, dy = rng.normal(0, 0.02 * eye.iris.r, 2)
    add_room(
        fixed, light, replace(eye.iris, x=eye.iris.x + dx, y=eye.iris.y + dy), 0.05 * 5 ** fixed.random()
    )
    return light


def _lamps(fixed: np.random.Generator, _: np.random.Generator, light: Floats, eye: Boundaries) -> Floats:
    dx, dy = fixed.normal(0, 0.3 * eye.iris.r, 2)
    add_glints(fixed, light, replace(eye, pupil=replace(eye.pupil, x=eye.iris.x + dx, y=eye.iris.y + dy)))
    return light


def _shading(fixed: np.random.Generator, _: np.random.Generator, light: Floats, eye: Boundaries) -> Floats:
    cells = int(fixed.integers(3, 8))
    return cast(
        Floats,
        light * np.exp(fixed.uniform(0.1, 0.6) / cells * smooth_noise(fixed, light.shape, (cells, cells))),
    )


def _bands(fixed: np.random.Generator, rng: np.random.Generator, light: Floats, eye: Boundaries) -> Floats:
    """Flicker, interference, moire, or rows and columns of unequal gain."""
    heading = fixed.choice([0, np.pi / 2, fixed.uniform(0, np.pi)])
    y, x = np.indices(light.shape, dtype=np.float32)
    across = y * float(np.cos(heading)) + x * float(np.sin(heading))
    if fixed.random() < 0.6:
        period = max(eye.iris.r * np.exp(fixed.uniform(np.log(0.04), np.log(0.5))), 2.5)
        wave = np.sin(across * float(2 * np.pi / period) + rng.uniform(0, 7))
    else:
        wave = fixed.standard_normal(1024, np.float32)[across.astype(int) % 1024]
    return cast(Floats, light * (1 + fixed.uniform(0.01, 0.08) * wave))


def _combing(fixed: np.random.Generator, _: np.random.Generator, light: Floats, eye: Boundaries) -> Floats:
    light[::2] = np.roll(light[::2], round(eye.iris.r * fixed.uniform(-0.07, 0.07)), axis=1)
    return light


def _sharpened(fixed: np.random.Generator, image: GreyImage) -> GreyImage:
    amount, blurred = fixed.uniform(0.5, 3), cv2.GaussianBlur(image, (0, 0), fixed.uniform(0.7, 2.5))
    return cast(GreyImage, cv2.addWeighted(image, 1 + amount, blurred, -amount, 0))


def _denoised(fixed: np.random.Generator, image: GreyImage) -> GreyImage:
    return cast(GreyImage, cv2.medianBlur(image, int(fixed.choice([3, 5]))))


def _few_levels(fixed: np.random.Generator, image: GreyImage) -> GreyImage:
    step = int(fixed.choice([4, 8, 16]))
    return image // step * step


def _jpeg(fixed: np.random.Generator, image: GreyImage) -> GreyImage:
    return through_file(image, "JPEG", quality=int(10 * 5 ** fixed.random()))


def _jpeg2000(fixed: np.random.Generator, image: GreyImage) -> GreyImage:
    ratio = max(image.size / fixed.uniform(450, 1600), 8)
    return through_file(image, "JPEG2000", quality_mode="rates", quality_layers=[ratio], irreversible=True)


_OPTICS: dict[Optics, float] = {
    _room: 0.07,
    _lamps: 0.1,
    _shading: 0.1,
    _defocus: 0.15,
    _motion: 0.22,
    _bands: 0.07,
    _combing: 0.03,
}
_CODECS: dict[Codec, float] = {
    _sharpened: 0.05,
    _denoised: 0.03,
    _few_levels: 0.03,
    _jpeg: 0.17,
    _jpeg2000: 0.1,
}
