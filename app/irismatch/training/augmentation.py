"""Random changes that make one sensor's images stand for every sensor's."""

from typing import cast

import cv2
import numpy as np

from irismatch.imaging import GreyImage
from irismatch.recognition.boundaries import Boundaries, Ellipse, Floats, directions
from irismatch.synthetic.camera import digitise
from irismatch.synthetic.noise import smooth_noise
from irismatch.synthetic.reflections import add_glasses, add_glints
from irismatch.training.cameras import spoil
from irismatch.training.examples import Example


def reframe(
    rng: np.random.Generator,
    example: Example,
    size: tuple[int, int],
    radius: float,
    centre: tuple[float, float],
) -> Example:
    """Put the iris at `centre` with `radius`, turned, perhaps mirrored, and a little foreshortened."""
    iris = example.boundaries.iris
    degrees = rng.normal(0, 10) if rng.random() < 0.45 else rng.uniform(0, 360)
    turn = cv2.getRotationMatrix2D((0, 0), degrees, radius / iris.r)[:, :2]
    squash = Ellipse(0, 0, 1, *(rng.normal(0, 0.04, 2) * (rng.random() < 0.3)).tolist()).shape
    linear = squash @ turn @ np.diag([rng.choice([-1, 1]), 1])
    border = cv2.BORDER_CONSTANT if rng.random() < 0.1 else cv2.BORDER_REPLICATE
    return example.warped(np.column_stack([linear, centre - linear @ (iris.x, iris.y)]), size, border)


def disturb(rng: np.random.Generator, example: Example, harshness: float) -> GreyImage:
    """The example's image under other lamps, behind glasses, and through another camera."""
    light: Floats = example.image.astype(np.float32) / 255
    if rng.random() < 0.25:
        _repaint_pupil(rng, light, example)
    if rng.random() < 0.3:
        add_glints(rng, light, example.boundaries)
    if rng.random() < 0.15:
        add_glasses(rng, light, example.boundaries.iris)
    light *= np.exp(rng.uniform(0, 0.2) * smooth_noise(rng, light.shape, (3, 4)))
    if rng.random() < 0.07:  # An eyepiece, or the round field of an optometrist's camera.
        iris = example.boundaries.iris
        dx, dy = rng.normal(0, 0.05 * iris.r, 2).tolist()
        light[~disc(light.shape, Ellipse(iris.x + dx, iris.y + dy, iris.r), rng.uniform(1.05, 1.7))] = 0.02
    if rng.random() < 0.6:
        image = spoil(rng, rng, light, example.boundaries, harshness)
    else:
        image = digitise(rng, retone(rng, light), noise=5 * rng.random() ** 3)
    if example.opening is not None and rng.random() < 0.06:
        inside = disc(light.shape, example.boundaries.iris, rng.uniform(1, 1.1))
        image = np.where(example.opening < 128, 128, np.where(inside, image, 200))
    return image


def retone(rng: np.random.Generator, light: Floats) -> Floats:
    """Dark, washed out, or so harsh that the ends of the range clip."""
    light = light.clip(0, 1) ** float(np.exp(rng.normal(0, 0.3)))
    if rng.random() < 0.3:
        low, high = np.quantile(light[::4, ::4], [rng.uniform(0, 0.08), rng.uniform(0.6, 1)]).tolist()
        light = (light - low) / max(high - low, 0.1)
    else:
        floor = rng.uniform(0, 0.5) * (rng.random() < 0.2)
        light = floor + (1 - floor) * light * float(np.exp(rng.uniform(-0.9, 0.25)))
    return cast(Floats, light.clip(0, 1))


def jitter(rng: np.random.Generator, boundaries: Boundaries, amount: float) -> Boundaries:
    """The boundaries as a segmenter might misplace them, by about `amount` iris radii."""

    def shake(outline: Ellipse, x: float, y: float, r: float, stretch: float) -> Ellipse:
        dx, dy, dr = (rng.normal(0, (x, y, r)) * amount * boundaries.iris.r).tolist()
        da, db = rng.normal(0, stretch * amount, 2).tolist()
        return Ellipse(outline.x + dx, outline.y + dy, outline.r + dr, outline.a + da, outline.b + db)

    return Boundaries(shake(boundaries.pupil, 0.4, 0.5, 0.5, 0.5), shake(boundaries.iris, 0.9, 1.5, 1.2, 0.4))


def _repaint_pupil(rng: np.random.Generator, light: Floats, example: Example) -> None:
    inside = disc(light.shape, example.boundaries.pupil, 0.93)
    if example.opening is not None and inside.any():
        light[inside & (example.opening > 128)] = np.median(light[inside]) * rng.uniform(0.2, 1.3)


def disc(shape: tuple[int, ...], outline: Ellipse, scale: float) -> np.typing.NDArray[np.bool_]:
    canvas = np.zeros(shape, np.uint8)
    cv2.fillConvexPoly(canvas, np.round(outline.points(scale * directions(40)).T).astype(np.int32), (1,))
    return canvas > 0
