"""The whole scene in front of the camera: eyeball, lids, skin and hair."""

from dataclasses import replace

import cv2
import numpy as np

from irismatch.recognition.boundaries import Boundaries, Floats
from irismatch.recognition.sampling import invert
from irismatch.synthetic.anatomy import Anatomy
from irismatch.synthetic.conditions import Conditions
from irismatch.synthetic.eyeball import paint_iris
from irismatch.synthetic.hair import hair_cover
from irismatch.synthetic.noise import bump, ramp, smooth_noise
from irismatch.synthetic.reflections import add_glints, add_room


def paint_face(
    rng: np.random.Generator, size: tuple[int, int], anatomy: Anatomy, conditions: Conditions
) -> tuple[Floats, Boundaries, Floats]:
    """The light from 0 to about 1, the boundaries, and the opening between the lids."""
    shape = size[::-1]
    visit = np.random.default_rng([3, anatomy.identity, conditions.visit])
    lids = anatomy.lids
    gap = (lids.bottom - lids.top) * conditions.closure
    lids = replace(lids, top=lids.top + 0.8 * gap, bottom=lids.bottom - 0.2 * gap)

    to_image = np.asarray(cv2.getRotationMatrix2D((0, 0), -conditions.roll, conditions.radius), np.float64)
    looking = (2 * conditions.gaze_x, 0.7 * conditions.gaze_y)
    to_image[:, 2] = (conditions.x, conditions.y) - to_image[:, :2] @ looking
    rows, columns = np.indices(shape, dtype=np.float32)
    x, y = (a * columns + b * rows + c for a, b, c in invert(to_image).tolist())
    upper, lower = lids.margins(x)
    below_upper, above_lower = y - upper + 0.012 * smooth_noise(visit, shape, (6, 24)), lower - y
    inside = np.minimum(below_upper, above_lower)
    along = x / lids.half_width

    tones, infrared = anatomy.tones[conditions.band], conditions.band == "infrared"
    eye = tones.sclera * (1 - visit.uniform(0.1, 0.45) * np.minimum(along * along, 1))
    eye *= 1 + 0.025 * smooth_noise(rng, shape, (16, 16))
    if not infrared:
        eye *= 1 - _vessels(rng, shape) * (0.1 if conditions.band == "red" else 0.3)
    boundaries = paint_iris(rng, eye, anatomy, conditions)
    eye *= 1 - visit.uniform(0.1, 0.55) * bump(below_upper / visit.uniform(0.12, 0.5))
    if conditions.room:
        add_room(rng, eye, boundaries.iris, tones.iris * 0.3 if infrared else 0.16)
    if infrared or rng.random() < 0.7:
        add_glints(rng, eye, boundaries)
    wet_rim = bump((above_lower - 0.05) / 0.02) * ramp(2 * smooth_noise(rng, shape, (12, 40)) - 1.6)
    eye += rng.uniform(0, 0.7) * wet_rim - visit.uniform(0, 0.22) * eye * bump(above_lower / 0.06)

    skin = tones.skin * _skin(visit, anatomy, along, y, below_upper, above_lower)
    opening = ramp(inside / visit.uniform(0.03, 0.1) - 0.5)
    light = skin + (eye - skin) * opening
    light *= 1 - visit.uniform(0.5, 0.92) * hair_cover(visit, shape, to_image, anatomy, lids)
    return light, boundaries, opening


def _vessels(rng: np.random.Generator, shape: tuple[int, ...]) -> Floats:
    return bump(smooth_noise(rng, shape, (22, 14)) / 0.12) * ramp(smooth_noise(rng, shape, (6, 6)))


def _skin(
    rng: np.random.Generator,
    anatomy: Anatomy,
    along: Floats,
    y: Floats,
    below_upper: Floats,
    above_lower: Floats,
) -> Floats:
    shape = y.shape
    over_eye = ramp((1.05 - np.abs(along)) / 0.25)
    inside = np.minimum(below_upper, above_lower)
    shading = 1 + 0.06 * smooth_noise(rng, shape, (4, 5))
    shading -= rng.uniform(0, 0.25) * bump(inside / 0.7)
    fold = (below_upper + anatomy.crease) / rng.uniform(0.04, 0.12)
    shading -= rng.uniform(0, 0.3) * bump(fold) * bump(along / 1.1)
    shading -= rng.uniform(0, 0.1) * bump((above_lower + 0.75) / 0.2) * over_eye
    shading += rng.uniform(-0.04, 0.14) * bump((above_lower + 0.07) / 0.09) * over_eye
    shading *= 1 - rng.uniform(0.1, 0.6) * bump((y + anatomy.brow_height + 0.4 - 0.35 * along**2) / 0.4)

    shine = ramp(smooth_noise(rng, shape, (4, 5)) - 0.6)
    pores = smooth_noise(rng, shape, (shape[0] // 2, shape[1] // 4))
    shading *= 1 + pores * (0.012 + rng.uniform(0, 0.08) * shine) + 0.1 * shine

    lash_line = rng.uniform(0.25, 0.75) * bump((below_upper + 0.04) / rng.uniform(0.06, 0.16))
    if anatomy.liner:
        above = bump(((below_upper + anatomy.liner / 2) / (0.7 * anatomy.liner)) ** 2)
        below = bump((above_lower + 0.18) / (0.5 * anatomy.liner))
        lash_line = np.maximum(lash_line, 0.88 * np.maximum(above, rng.uniform(0, 1) * below))
    skin: Floats = shading * (1 - lash_line * over_eye)
    return skin
