import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from irismatch.errors import InvalidRequest, NoIris, PoorQuality
from irismatch.imaging import Capture
from irismatch.recognition import DEFAULT_FPIR, best_pose, compare_templates
from irismatch.recognition.pictures import agreement_picture, overlay, strip_picture
from irismatch.recognition.scoring import self_score
from irismatch.synthetic import DECOYS, generate_decoy, generate_eye
from irismatch.synthetic.anatomy import clear_identity

SMALL = (320, 240)

CONDITIONS = {
    "tilted 25 degrees": {"roll": 25.0},
    "tilted the other way": {"roll": -25.0},
    "looking aside": {"gaze_x": 0.4},
    "dilated": {"dilation": 1.3},
    "half closed": {"closure": 0.3},
    "dark": {"exposure": 0.4},
    "partly out of frame": {"x": 50.0, "radius": 70.0},
    "40 pixels in a wide frame": {"size": (640, 480), "radius": 41.0, "x": 450.0, "y": 150.0},
    "filling the frame": {"size": (320, 300), "radius": 144.0, "x": 160.0, "y": 150.0},
}
CAMERAS = {
    "washed out": lambda image: image // 3 + 150,
    "interlaced": lambda image: np.where(
        np.arange(len(image))[:, None] % 2, image, np.roll(image, 2, axis=1)
    ),
    "enlarged": lambda image: cv2.resize(image, None, fx=8, fy=8, interpolation=cv2.INTER_CUBIC),
    "portrait": lambda image: np.pad(image, ((100, 100), (0, 0)), mode="edge"),
}


def score(recognizer, *images):
    probe, reference = (recognizer.accept(Capture(image)).template[None] for image in images)
    return compare_templates(probe, reference)[0, 0]


@pytest.fixture(scope="module")
def strict(recognizer):
    """The threshold of a search among a million irises."""
    return recognizer.pack.calibration.threshold(DEFAULT_FPIR, 1_000_000).value


def test_mates_and_strangers_lie_well_apart(recognizer, eyes, strict):
    first, second = (
        np.stack([recognizer.accept(Capture(eyes.image(n, capture)), "enroll").template for n in range(20)])
        for capture in (0, 1)
    )
    scores = compare_templates(first, second)
    assert scores.diagonal().min() > strict
    assert scores[~np.eye(20, dtype=bool)].max() < recognizer.pack.calibration.score_at(1e-6)


@pytest.mark.parametrize("conditions", CONDITIONS.values(), ids=CONDITIONS)
def test_a_hard_capture_is_located_and_matched(recognizer, conditions, strict):
    reference = generate_eye(5, 0, SMALL, roll=0.0)
    probe = generate_eye(5, 1, **{"size": SMALL} | conditions)
    found, true = recognizer.extract(Capture(probe.image)).boundaries, probe.boundaries
    for ours, theirs in ((found.pupil, true.pupil), (found.iris, true.iris)):
        assert (ours.x, ours.y, ours.r) == pytest.approx(
            (theirs.x, theirs.y, theirs.r), abs=0.06 * true.iris.r
        )
    assert score(recognizer, probe.image, reference.image) > strict


@pytest.mark.parametrize("camera", CAMERAS.values(), ids=CAMERAS)
def test_another_camera_gives_the_same_iris(recognizer, eyes, camera, strict):
    assert score(recognizer, camera(eyes.image(5, 1)), eyes.image(5)) > strict


def test_the_kind_of_eye_that_is_offered_as_a_sample_matches_well(recognizer, strict):
    for identity in map(clear_identity, range(10**9, 10**10, 10**9)):
        assert score(recognizer, *(generate_eye(identity, capture).image for capture in (0, 1))) > strict


def test_most_eyes_match_through_glasses(recognizer, eyes):
    def matches(identity):
        try:
            return recognizer.compare(
                generate_eye(identity, 1, SMALL, glasses=True).image, eyes.image(identity)
            ).match
        except (NoIris, PoorQuality):
            return False

    assert sum(map(matches, range(20))) >= 18


def test_a_cropped_and_masked_image_matches(recognizer, eyes, strict):
    eye = eyes.generated(5, 1)
    iris, (y, x) = eye.boundaries.iris, np.indices(eye.image.shape)
    masked = np.where(eye.opening, np.where(np.hypot(x - iris.x, y - iris.y) < iris.r, eye.image, 200), 128)
    cropped = cv2.getRectSubPix(
        masked.astype(np.uint8), (int(3.2 * iris.r), int(2.4 * iris.r)), (iris.x, iris.y)
    )
    assert score(recognizer, cropped, eyes.image(5)) > strict


def test_the_kept_crop_gives_the_template_again(recognizer, eyes):
    extraction = recognizer.extract(Capture(eyes.image(4)))
    assert score(recognizer, extraction.crop, eyes.image(4)) > 0.9 * self_score(extraction.template)


@pytest.mark.parametrize("kind", DECOYS)
def test_what_is_not_an_iris_is_refused(recognizer, kind):
    # A few wheels and lenses are searched for, and match nobody. None is stored.
    purpose = "enroll" if kind == "round thing" else "search"
    for seed in range(25):
        with pytest.raises((NoIris, PoorQuality)):
            recognizer.accept(Capture(generate_decoy(kind, seed)), purpose)


@settings(max_examples=40)
@given(st.integers(1, 400), st.integers(1, 400), st.integers(0, 255))
def test_noise_of_any_shape_holds_no_iris(recognizer, height, width, brightest):
    image = np.random.default_rng(0).integers(0, brightest + 1, (height, width), np.uint8)
    with pytest.raises(NoIris):
        recognizer.extract(Capture(image))


def test_an_eye_with_its_texture_painted_out_is_refused(recognizer, eyes):
    eye = eyes.generated(5)
    pupil, iris, (y, x) = eye.boundaries.pupil, eye.boundaries.iris, np.indices(eye.image.shape)
    ring = (
        (np.hypot(x - iris.x, y - iris.y) < iris.r)
        & (np.hypot(x - pupil.x, y - pupil.y) > pupil.r)
        & eye.opening
    )
    with pytest.raises(PoorQuality):
        recognizer.accept(Capture(np.where(ring, np.median(eye.image[ring]), eye.image).astype(np.uint8)))


@pytest.mark.parametrize(
    ("capture", "code"),
    [
        (lambda: Capture(generate_eye(1, size=SMALL, radius=24.0).image), "iris_too_small"),
        (lambda: Capture(generate_eye(6, size=SMALL, closure=0.5).image), "iris_covered"),
        (lambda: Capture(generate_eye(5, size=SMALL, blur=0.07, noise=0.5).image), "blurred"),
    ],
)
def test_a_refusal_names_its_cause(recognizer, capture, code):
    assert code in [reason.code for reason in recognizer.extract(capture()).quality.reasons("enroll")]


def test_a_frame_with_two_eyes_gives_both_with_their_sides(recognizer, eyes, strict):
    frame = np.hstack([generate_eye(n, 1, size=(400, 300), radius=55.0).image for n in (1, 2)])
    found = {each.side: each for each in recognizer.extract_all(Capture(frame))}
    references = np.stack([recognizer.extract(Capture(eyes.image(n))).template for n in (1, 2)])
    scores = compare_templates(np.stack([found["right"].probe, found["left"].probe]), references)
    assert (scores > strict).tolist() == [[True, False], [False, True]]
    assert recognizer.extract(Capture(frame, "left")).boundaries == found["left"].boundaries


@pytest.mark.parametrize("corner", [(0, 0), (700, 1300), (1200, 400)])
def test_a_small_iris_is_found_in_a_large_frame(recognizer, eyes, corner, strict):
    eye = generate_eye(5, 1, SMALL, radius=42.0).image
    frame = np.pad(eye, [(corner[0], 1200 - corner[0]), (corner[1], 1600 - corner[1])], mode="edge")
    assert score(recognizer, frame, eyes.image(5)) > strict


@pytest.mark.parametrize(("turns", "mirrored"), [(0, True), (1, False), (2, False), (3, True)])
def test_a_turned_or_mirrored_capture_matches_and_tells_its_pose(recognizer, turns, mirrored, strict):
    reference, probe = (generate_eye(5, capture, SMALL, roll=0.0).image for capture in (0, 1))
    probe = np.ascontiguousarray(np.rot90(probe[:, ::-1] if mirrored else probe, -turns))
    ours, theirs = (recognizer.accept(Capture(image)) for image in (probe, reference))
    assert compare_templates(ours.probe[None], theirs.template[None]) > strict
    pose = best_pose(ours.probe, theirs.template)
    assert pose.mirrored == mirrored
    assert abs((pose.rotation - 90 * turns + 180) % 360 - 180) < 7


def test_quality_falls_as_the_eye_closes(recognizer):
    open_, narrow = (
        recognizer.extract(Capture(generate_eye(6, size=SMALL, closure=closure).image)).quality
        for closure in (0, 0.45)
    )
    assert open_.score > narrow.score + 5
    assert open_.measures.usable_area > narrow.measures.usable_area + 0.15


def test_measures_agree_with_the_known_geometry(recognizer):
    eye = generate_eye(5, size=SMALL, x=100.0, y=120.0, radius=60.0)
    measures = recognizer.extract(Capture(eye.image)).quality.measures
    assert measures.iris_radius == pytest.approx(60, abs=2)
    assert measures.dilation == pytest.approx(eye.boundaries.pupil.r / 60, abs=0.02)
    assert measures.margin == pytest.approx(40 / 60, abs=0.06)
    assert measures.iris_pupil_contrast > 0.1


@pytest.mark.parametrize("fmr", [0, 1, -1, float("nan")])
def test_an_impossible_rate_is_refused(recognizer, eyes, fmr):
    with pytest.raises(InvalidRequest):
        recognizer.compare(eyes.png(1), eyes.png(1), fmr)


def test_pictures_show_boundaries_and_agreement(recognizer, eyes):
    reference, mate, stranger = (
        recognizer.extract(Capture(eyes.image(*eye))) for eye in [(1, 0), (1, 1), (2, 0)]
    )

    def blueness(picture):
        return picture[..., 2].mean() - picture[..., 0].mean()

    assert (
        blueness(agreement_picture(mate, reference)) > blueness(agreement_picture(stranger, reference)) + 10
    )
    assert blueness(overlay(eyes.image(1), reference)) > 0 == blueness(strip_picture(reference))
