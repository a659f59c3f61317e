"""The pupil, iris and sclera."""

import cv2
import numpy as np

from irismatch.recognition.boundaries import Boundaries, Ellipse, Floats
from irismatch.recognition.sampling import invert
from irismatch.synthetic.anatomy import Anatomy
from irismatch.synthetic.conditions import Conditions
from irismatch.synthetic.noise import bump, ramp, smooth_noise


def paint_iris(
    rng: np.random.Generator, sclera: Floats, anatomy: Anatomy, conditions: Conditions
) -> Boundaries:
    """Paint the iris and pupil onto `sclera`, and return where they are."""
    rest = anatomy.pupil
    pupil = Ellipse(
        # The cornea refracts the pupil towards the gaze.
        rest.x + 0.1 * conditions.gaze_x + rng.normal(0, 0.006),
        rest.y + 0.1 * conditions.gaze_y + rng.normal(0, 0.006),
        float(np.clip(rest.r * conditions.dilation, 0.14, 0.72)),
        rest.a,
        rest.b,
    )
    placement = _placement(conditions)
    reach = 1.25 * conditions.radius
    top, left = max(int(conditions.y - reach), 0), max(int(conditions.x - reach), 0)
    patch = sclera[top : max(int(conditions.y + reach), 0), left : max(int(conditions.x + reach), 0)]
    if patch.size:
        rows, columns = np.indices(patch.shape, dtype=np.float32)
        x, y = (a * (columns + left) + b * (rows + top) + c for a, b, c in invert(placement).tolist())
        depth, angle = _rubber_sheet(x, y, pupil)
        turn = np.linspace(0, 2 * np.pi, anatomy.outlines.shape[1])
        inner, outer = (
            np.interp(angle % (2 * np.pi), turn, each).astype(np.float32) for each in anatomy.outlines
        )
        depth -= inner * (1 - depth) / (1 - pupil.r)
        tones, infrared = anatomy.tones[conditions.band], conditions.band == "infrared"
        texture = anatomy.texture if infrared else anatomy.texture * anatomy.pigment
        iris = tones.iris * _stretched(rng, texture, pupil.r - rest.r, depth, angle)
        iris *= 1 + rng.normal(0, 0.05) * x + rng.normal(0.03, 0.04) * y
        iris += (tones.pupil - iris) * ramp(-depth * (1 - pupil.r) * conditions.radius / 1.5)
        distance = np.hypot(x, y) - outer
        patch += (iris - patch) * ramp((1 - distance) / (anatomy.limbus_width * (1 if infrared else 0.6)))
        if rng.random() < 0.08:  # The rim of a contact lens.
            patch *= 1 - 0.1 * bump((distance - 1.15 + rng.normal(0, 0.04) * x) / 0.02)
    return Boundaries(pupil, Ellipse(0, 0, 1)).transformed(placement)


def _placement(conditions: Conditions) -> Floats:
    """The affine map from the unit iris to the image: rolled, then foreshortened along the gaze."""
    gaze = np.array([conditions.gaze_x, conditions.gaze_y])
    foreshortening = np.eye(2) - np.outer(gaze, gaze) / (1 + np.sqrt(1 - gaze @ gaze))
    rotation = cv2.getRotationMatrix2D((0, 0), -conditions.roll, conditions.radius)[:, :2]
    return np.column_stack([foreshortening @ rotation, (conditions.x, conditions.y)])


def _rubber_sheet(x: Floats, y: Floats, pupil: Ellipse) -> tuple[Floats, Floats]:
    """Each point's depth (0 at the pupil, 1 at the limbus) and angle."""
    depth = np.zeros_like(x)
    for _ in range(2):
        pull = 1 - np.clip(depth, 0, 1)
        dx, dy = x - pull * pupil.x, y - pull * pupil.y
        squared = dx * dx + dy * dy + 1e-9
        edge = pupil.r * (1 + (pupil.a * (dx * dx - dy * dy) + pupil.b * 2 * dx * dy) / squared)
        depth = (np.sqrt(squared) - edge) / (1 - edge)
    return depth, np.arctan2(dy, dx)


def _stretched(
    rng: np.random.Generator, texture: Floats, strain: float, depth: Floats, angle: Floats
) -> Floats:
    """The texture as real tissue carries it: not quite linearly, and a little differently each time."""
    rows, columns = texture.shape
    depth = np.clip(depth, 0, 1)
    slack = 0.005 + 0.06 * abs(strain)
    depth = depth + depth * (1 - depth) * (
        rng.uniform(0.2, 1) * strain + 4 * slack * smooth_noise(rng, depth.shape, (5, 5))
    )
    angle = angle + 0.7 * slack * smooth_noise(rng, depth.shape, (5, 5))
    x, y = angle * (columns / (2 * np.pi)), np.clip(depth, 0, 1) * (rows - 1)
    sampled = cv2.remap(texture, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_WRAP)
    return np.asarray(sampled)
