"""From light to grey levels: lighting, optics and sensor."""

from typing import cast

import cv2
import numpy as np

from irismatch.imaging import GreyImage
from irismatch.recognition.boundaries import Floats
from irismatch.synthetic.conditions import Conditions
from irismatch.synthetic.noise import ramp, smooth_noise


def photograph(rng: np.random.Generator, light: Floats, conditions: Conditions) -> GreyImage:
    height, width = light.shape
    # Light falls off across a face, and a close-up shows only a part of that.
    reach = min(width / (4.5 * conditions.radius), 1)
    x = np.linspace(-reach, reach, width, dtype=np.float32) + rng.normal(0, 0.25)
    y = np.linspace(-reach, reach, height, dtype=np.float32)[:, None]
    nose_shadow = ramp((x * rng.choice([-1, 1]) - 0.85) / 0.5) * rng.uniform(-0.8, 0.8)
    vignette = (1 - nose_shadow.clip(0)) * np.exp(-(rng.uniform(0, 0.75) ** 2) * (x * x + 0.5 * y * y))
    lit = light * vignette * (1 + 0.04 * smooth_noise(rng, light.shape, (3, 3))) * conditions.exposure
    focused = cv2.GaussianBlur(lit, (0, 0), max(conditions.blur * conditions.radius, 0.5))
    return digitise(rng, np.asarray(focused), conditions.noise)


def digitise(rng: np.random.Generator, light: Floats, noise: float) -> GreyImage:
    levels = 255 * light + noise * rng.standard_normal(light.shape, dtype=np.float32)
    return cast(GreyImage, np.clip(levels + 0.5, 0, 255).astype(np.uint8))
