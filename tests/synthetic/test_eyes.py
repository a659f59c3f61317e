import numpy as np
import pytest

from irismatch.recognition.boundaries import directions
from irismatch.recognition.normalization import encoder_input, unwrap
from irismatch.recognition.pipeline import Encoding
from irismatch.synthetic import DECOYS, generate_decoy, generate_eye

SMALL = (320, 240)


def test_the_same_arguments_give_the_same_image():
    assert np.array_equal(generate_eye(7, 2, SMALL).image, generate_eye(7, 2, SMALL).image)
    assert not np.array_equal(generate_eye(7, 2, SMALL).image, generate_eye(7, 3, SMALL).image)


@pytest.mark.parametrize("kind", DECOYS)
def test_decoys_are_seeded(kind):
    assert np.array_equal(generate_decoy(kind, 1), generate_decoy(kind, 1))
    assert not np.array_equal(generate_decoy(kind, 1), generate_decoy(kind, 2))


@pytest.mark.parametrize("identity", range(6))
def test_the_pupil_ends_where_the_boundaries_say(identity):
    eye = generate_eye(identity, gaze_x=0.4, closure=-0.2)

    def level(scale):
        x, y = np.round(eye.boundaries.pupil.points(scale * directions(24))).astype(int)
        return np.median(eye.image[y, x])

    assert level(0.93) < 0.85 * level(1.15)


def test_texture_follows_the_identity_through_dilation():
    def texture(identity, capture, dilation):
        eye = generate_eye(identity, capture, roll=0.0, dilation=dilation)
        return encoder_input(unwrap(eye.image, eye.boundaries, (32, 256)), Encoding())[
            0, 3:16, 90:200
        ].ravel()

    narrow, wide = ([texture(n, capture, size) for n in range(4)] for capture, size in enumerate([0.9, 1.1]))
    alike = np.corrcoef(narrow, wide)[:4, 4:]
    assert alike.diagonal().mean() > np.abs(alike[~np.eye(4, dtype=bool)]).mean() + 0.3


def test_closing_the_eye_narrows_the_opening_to_nothing():
    open_, half, closed = (
        generate_eye(3, size=SMALL, closure=amount).opening.sum() for amount in (0.0, 0.5, 1.0)
    )
    assert open_ > 1.5 * half > 500 * closed


def test_lashes_and_shadows_last_for_a_visit():
    fixed = {
        "x": 160.0,
        "y": 120.0,
        "radius": 60.0,
        "roll": 0.0,
        "gaze_x": 0.0,
        "gaze_y": 0.0,
        "closure": 0.0,
    }
    first, again, later = (
        generate_eye(3, capture, (320, 240), visit=visit, **fixed) for capture, visit in enumerate([0, 0, 1])
    )
    detail = [np.gradient(eye.image.astype(float), axis=1)[~first.opening] for eye in (first, again, later)]
    same, other = np.corrcoef(detail)[0, 1:]
    assert same > other + 0.15
