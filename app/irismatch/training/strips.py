"""Strips as the encoder meets them in the field: misplaced, stretched and spoilt, or showing no iris."""

from typing import cast

import cv2
import numpy as np

from irismatch.recognition.boundaries import Boundaries, Ellipse, Floats
from irismatch.recognition.normalization import unwrap
from irismatch.synthetic import DECOYS, generate_decoy
from irismatch.synthetic.camera import digitise
from irismatch.synthetic.noise import ring_noise
from irismatch.training.augmentation import disc, jitter
from irismatch.training.cameras import photograph
from irismatch.training.examples import Example
from irismatch.training.networks.encoder import STRIP_SHAPE

_ROWS, _COLUMNS = np.indices(STRIP_SHAPE, dtype=np.float32)


def varied_strip(rng: np.random.Generator, example: Example, camera: int, harshness: float) -> Floats:
    seen = photograph(rng, example, camera, harshness)
    # A segmenter errs by more of an iris that is small or spoilt.
    error = (0.008 + 0.008 * harshness + 0.2 / seen.boundaries.iris.r) * rng.random()
    return _stretch(rng, unwrap(seen.image, jitter(rng, seen.boundaries, error), STRIP_SHAPE))


def decoy_strips(count: int) -> list[Floats]:
    """What a mistaken segmenter would hand the encoder."""
    # Noise of the right grain cannot be told from an iris by its strip alone.
    kinds = [kind for kind in DECOYS if kind != "noise"]
    middle = Boundaries(Ellipse(100, 80, 24), Ellipse(100, 80, 60))
    return [
        unwrap(generate_decoy(kinds[n % len(kinds)], 2_000_000 + n, (200, 160)), middle, STRIP_SHAPE)
        for n in range(count)
    ]


def blank_strip(rng: np.random.Generator, example: Example) -> Floats:
    """The example's strip with its pattern lost: far out of focus, or painted over."""
    iris, light = example.boundaries.iris, example.image.astype(np.float32) / 255
    if rng.random() < 0.4:
        blur = iris.r * rng.uniform(0.08, 0.15)
    else:
        ring = disc(light.shape, iris, 1) & ~disc(light.shape, example.boundaries.pupil, 1)
        if rng.random() < 0.5:
            light[ring | ~disc(light.shape, iris, 1)] = rng.uniform(0.6, 1)
        light[ring], blur = rng.uniform(0.2, 0.6), rng.uniform(0.1, 1.5)
    image = digitise(rng, cast(Floats, cv2.GaussianBlur(light, (0, 0), blur)), noise=8 * rng.random() ** 3)
    return unwrap(image, jitter(rng, example.boundaries, 0.02 * rng.random()), STRIP_SHAPE)


def _stretch(rng: np.random.Generator, strip: Floats) -> Floats:
    depth = _ROWS / (STRIP_SHAPE[0] - 1)
    down = 4 * depth * (1 - depth) * (rng.normal(0, 0.3) + 0.15 * ring_noise(rng, STRIP_SHAPE, (2, 6)))
    around = int(rng.integers(-2, 3)) + 0.2 * ring_noise(rng, STRIP_SHAPE, (2, 5))
    # Cubic, since any smoothing here would be missing in service.
    return cast(
        Floats,
        cv2.remap(strip, _COLUMNS + around, _ROWS + down, cv2.INTER_CUBIC, borderMode=cv2.BORDER_WRAP),
    ).clip(0)
