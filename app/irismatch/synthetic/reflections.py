"""Reflections on the cornea, and eyeglasses. All paint in place, on real images as well as generated ones."""

from dataclasses import replace

import cv2
import numpy as np

from irismatch.recognition.boundaries import Boundaries, Ellipse, Floats, directions
from irismatch.synthetic.noise import ramp, smooth_noise

_ROOM = 96
_ON_CORNEA = np.indices((_ROOM, _ROOM), dtype=np.float32)[::-1] * (2 / _ROOM) - 1
_CORNEA = ramp((0.92 - np.hypot(*_ON_CORNEA)) / 0.1)
_BULGE = (_ON_CORNEA * (0.65 + 0.4 * (_ON_CORNEA**2).sum(axis=0)) + 1) * (_ROOM / 2)


def add_glints(rng: np.random.Generator, light: Floats, boundaries: Boundaries) -> None:
    """The camera's lamps: a ring, or a few spots."""
    pupil, radius = boundaries.pupil, boundaries.iris.r
    centre = pupil.centre + rng.normal(0, 0.11 * radius, (2, 1))
    if rng.random() < 0.25:
        spots = centre + directions(int(rng.integers(6, 13))) * radius * rng.uniform(0.1, 0.22)
        size = rng.uniform(0.02, 0.04)
    else:
        spots = centre + rng.normal(0, 0.12 * radius, (2, int(rng.integers(1, 5))))
        size = rng.uniform(0.025, 0.09 if rng.random() < 0.85 else 0.2)
    for x, y in spots.T:
        add_glare(light, Ellipse(x, y, size * radius, rng.normal(0, 0.1)), strength=2.0, softness=0.35)
    if rng.random() < 0.25:
        x, y = (pupil.centre + rng.normal(0, 0.5 * radius, (2, 1))).ravel()
        window = Ellipse(x, y, radius * rng.uniform(0.06, 0.3), rng.uniform(-0.4, 0.4))
        add_glare(light, window, strength=rng.uniform(0.05, 0.4), softness=0.6)


def add_room(rng: np.random.Generator, light: Floats, iris: Ellipse, strength: float) -> None:
    """What the cornea mirrors: windows, walls and the face, less the shadows of lashes and the camera."""
    room = np.zeros((_ROOM, _ROOM), np.float32)
    for _ in range(rng.integers(1, 7)):
        tilt = rng.choice([0, rng.uniform(0, 180)])
        centre, size = rng.uniform(0, _ROOM, 2), _ROOM * 0.05 * 14 ** rng.random(2)
        corners = cv2.boxPoints((centre.tolist(), size.tolist(), tilt))
        surface = cv2.fillConvexPoly(np.zeros_like(room), corners.astype(np.int32), (rng.random() ** 2,))
        if rng.random() < 0.25:  # Blinds, or the bars of a window.
            surface *= np.sin(_ON_CORNEA[rng.integers(2)] * rng.uniform(25, 90)) > -0.5
        room += surface * ramp(1 + rng.random() * smooth_noise(rng, room.shape, (4, 4)))
    room += rng.random() * 0.6 * ramp(smooth_noise(rng, room.shape, (3, 3)) / rng.uniform(0.2, 2))
    for _ in range(rng.choice([0, 0, 4, 30])):
        start = rng.uniform((0, 0), (_ROOM, 0.3 * _ROOM))
        end = start + _ROOM * rng.normal((0, 0.3), 0.1)
        cv2.line(room, start.astype(int).tolist(), end.astype(int).tolist(), (0,), 1, cv2.LINE_AA)
    blurred = cv2.GaussianBlur(room, (0, 0), 0.4 * 6 ** rng.random())
    # The cornea is a convex mirror, so the room's edges bend and crowd towards the limbus.
    bulged = cv2.remap(blurred, _BULGE[0], _BULGE[1], cv2.INTER_LINEAR) * _CORNEA
    scale = 2 * iris.r / _ROOM
    placement = np.array([[scale, 0, iris.x - iris.r], [0, scale, iris.y - iris.r]])
    light += strength * rng.uniform(0.2, 1.2) * cv2.warpAffine(bulged, placement, light.shape[::-1])


def add_glasses(rng: np.random.Generator, light: Floats, iris: Ellipse) -> None:
    """A frame, a haze on the lens, and large reflections of the lamps."""
    light += (light.mean() - light) * rng.uniform(0, 0.25)
    unit = directions(48)
    squarish = np.sign(unit) * np.abs(unit) ** rng.uniform(0.4, 0.8)
    half_size = rng.uniform((3.0, 1.5), (4.4, 2.8))[:, None]
    outline = iris.centre + iris.r * (half_size * squarish + rng.normal(0, (0.6, 0.4))[:, None])
    rim = [np.round(outline.T).astype(np.int32)]
    tone = rng.uniform(0.02, 0.2) if rng.random() < 0.7 else rng.uniform(0.4, 1.1)
    cv2.polylines(light, rim, True, (tone,), max(round(iris.r * rng.uniform(0.08, 0.55)), 1))
    cv2.polylines(light, rim, True, (rng.random(),), max(round(iris.r * 0.03), 1))
    for _ in range(rng.integers(1, 5)):
        x, y = (iris.centre + iris.r * rng.normal(0, (1.4, 0.9))[:, None]).ravel()
        glare = Ellipse(x, y, iris.r * rng.uniform(0.06, 0.42), *rng.uniform(-0.35, 0.35, 2).tolist())
        strength, softness = rng.choice([0.2, 1.0, 2.0]), rng.uniform(0.06, 0.6)
        for dx, dy in rng.normal(0, 0.5 * glare.r, (rng.integers(1, 4), 2)).tolist():
            add_glare(light, replace(glare, x=x + dx, y=y + dy), strength, softness)


def add_glare(light: Floats, spot: Ellipse, strength: float, softness: float) -> None:
    reach = 3 * spot.r + 2
    top, left = max(int(spot.y - reach), 0), max(int(spot.x - reach), 0)
    patch = light[top : max(int(spot.y + reach), 0), left : max(int(spot.x + reach), 0)]
    rows, columns = np.indices(patch.shape, dtype=np.float32)
    x, y = columns + float(left - spot.x), rows + float(top - spot.y)
    distance = np.hypot(x * (1 - spot.a) - y * spot.b, y * (1 + spot.a) - x * spot.b) / spot.r
    halo = 0.05 * np.maximum(1 - distance / 2.2, 0) ** 2
    patch += strength * (np.clip((1 - distance) / softness, 0, 1) + 2 * halo)
