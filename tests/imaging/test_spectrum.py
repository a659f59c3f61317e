"""A file's colours say whether it was taken in infrared or in visible light."""

import cv2
import numpy as np
import pytest
from PIL import Image, ImageEnhance, ImageOps

from irismatch.imaging import decode, encode_png, load
from irismatch.synthetic import generate_photo

PIGMENTS = {"blue": "#46698c", "green": "#5f7346", "brown": "#5a2d0f"}
TINTS = [(1, 1, 1), (1, 0.6, 1), (1.5, 0.7, 1.6), (1, 0.3, 0.3), (0.4, 1, 0.4), (1, 0.85, 0.65)]


@pytest.fixture(scope="module")
def eye(eyes):
    return eyes.generated(1)


def jpeg(rgb, quality=75):
    levels = np.clip(rgb, 0, 255).astype(np.uint8)
    return cv2.imencode(".jpg", levels[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, quality])[1].tobytes()


def photograph(eye, pigment="brown"):
    """Skin, sclera and iris in their own colours, each of which varies a little from place to place."""

    def painted(colour):
        return np.asarray(ImageOps.colorize(Image.fromarray(eye.image), "black", "white", mid=colour))

    circle = eye.boundaries.iris
    rows, columns = np.indices(eye.image.shape)
    iris = np.hypot(columns - circle.x, rows - circle.y) < circle.r
    inside = np.where(iris[..., None], painted(PIGMENTS[pigment]), painted("#a09b9b"))
    blotches = cv2.resize(np.random.default_rng(0).normal(1, 0.08, (12, 16, 3)), eye.image.shape[::-1])
    photo = np.where(eye.opening[..., None], inside, painted("#c8876e")) * blotches
    return np.clip(0.85 * photo, 0, 255).astype(np.uint8)


def stamped(rgb):
    marked = np.clip(rgb, 0, 255).astype(np.uint8)
    return cv2.putText(
        marked, "2026-03-01 12:00:31", (4, 230), cv2.FONT_HERSHEY_SIMPLEX, 0.8, (255, 200, 0), 2
    )


def overlaid(rgb):
    marked = cv2.circle(stamped(rgb), (160, 120), 70, (0, 255, 0), 2)
    marked[:24] = (30, 60, 200)
    marked[120], marked[:, 160] = (240, 0, 0), (240, 0, 0)
    return marked


@pytest.mark.parametrize("mark", [np.asarray, stamped, overlaid])
@pytest.mark.parametrize("gains", TINTS)
def test_a_grey_or_tinted_frame_is_infrared_whatever_is_drawn_on_it(eye, gains, mark):
    noise = np.random.default_rng(0).normal(0, 5, (*eye.image.shape, 3))
    assert not decode(jpeg(mark(eye.image[..., None] * np.array(gains) + noise), 60))[0].colour


@pytest.mark.parametrize("identity", range(2, 10))
def test_an_overlay_on_a_sepia_frame_does_not_pass_for_the_white_of_an_eye(eyes, identity):
    assert not decode(jpeg(overlaid(eyes.image(identity)[..., None] * np.array(TINTS[-1])), 60))[0].colour


def test_colour_noise_is_not_colour(eye):
    noisy = eye.image[..., None] + np.random.default_rng(0).normal(0, 8, (*eye.image.shape, 3))
    assert not load(np.clip(noisy, 0, 255).astype(np.uint8))[0].colour


def test_a_tint_that_changes_towards_the_corners_is_infrared(eye):
    y, x = np.ogrid[-1:1:240j, -1:1:320j]
    gains = np.array([1.1, 0.85, 1.1]) - (x**2 + y**2)[..., None] * np.array([0.1, 0, 0.03])
    assert not decode(jpeg(eye.image[..., None] * gains))[0].colour


def test_an_infrared_frame_gives_its_luma(eye):
    frame = stamped(eye.image[..., None] * np.array([1, 0.6, 1]))
    for source in frame, encode_png(frame):
        np.testing.assert_array_equal(load(source)[0].image, cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY))


@pytest.mark.parametrize("pigment", PIGMENTS)
@pytest.mark.parametrize("saturation", [1, 0.4])
def test_a_photograph_is_visible_even_when_washed_out(eye, pigment, saturation):
    photo = np.asarray(ImageEnhance.Color(Image.fromarray(photograph(eye, pigment))).enhance(saturation))
    assert decode(jpeg(photo))[0].colour
    assert decode(jpeg(stamped(photo)))[0].colour


@pytest.mark.parametrize("identity", range(1, 9))
def test_a_photograph_that_smooth_skin_fills_is_visible(identity):
    assert decode(jpeg(generate_photo(identity, size=(320, 240))))[0].colour


def test_a_close_up_that_a_brown_iris_fills_is_visible(eye):
    iris = eye.boundaries.iris
    close_up = cv2.getRectSubPix(photograph(eye), (int(1.5 * iris.r),) * 2, (float(iris.x), float(iris.y)))
    assert decode(jpeg(cv2.resize(close_up, (480, 480))))[0].colour


@pytest.mark.parametrize("level", [0, 128, 255])
def test_a_photograph_on_a_plain_background_is_visible(eye, level):
    framed = np.pad(photograph(eye), [(150, 150), (250, 250), (0, 0)], constant_values=level)
    assert decode(jpeg(framed))[0].colour


def test_a_photograph_gives_its_red_channel(eye):
    photo = photograph(eye)
    for source in photo, encode_png(photo):
        np.testing.assert_array_equal(load(source)[0].image, photo[..., 0], strict=True)


def test_a_photograph_whose_red_is_burnt_out_gives_its_green_channel(eye):
    burnt = np.clip(photograph(eye) * np.array([8, 1, 1]), 0, 255).astype(np.uint8)
    (capture,) = load(burnt)
    assert capture.colour
    np.testing.assert_array_equal(capture.image, burnt[..., 1])


@pytest.mark.parametrize("shape", [(1, 1, 3), (2, 500, 3), (64, 64, 3)])
def test_a_blank_frame_is_not_a_photograph(shape):
    assert not load(np.full(shape, (200, 120, 90), np.uint8))[0].colour
