"""Any pose, either spectrum, two eyes in a frame, and bursts."""

from dataclasses import replace

import numpy as np
import pytest

from benchmarks.crowds import store_templates
from frames import BLANK, blurred, noisy, photo, posed, side_by_side
from irismatch.admin.jobs import Admin
from irismatch.errors import DuplicateIris, InvalidRequest, NoIris, PoorQuality, UnreadableImage
from irismatch.gallery import search
from irismatch.imaging import Capture
from irismatch.recognition import Pose, best_pose, compare_templates
from irismatch.recognition.bursts import Burst, combine_frames, find_bursts
from irismatch.recognition.scoring import prepare
from irismatch.schemas import GalleryRequest, InspectRequest, VerifyRequest
from sites import add_crowd, enroll, identify, verify

POSES = [(0, False), (15, False), (70, False), (180, False), (0, True), (-120, True)]


def causes(refusal):
    return [(image.index, reason.code) for image in refusal.value.images for reason in image.reasons]


def sides(service):
    return [sample.eye for sample in service.subject("ada").samples]


@pytest.mark.parametrize(("degrees", "mirrored"), POSES)
def test_a_capture_in_any_pose_matches_and_cannot_enrol_again(service, recognizer, eyes, degrees, mirrored):
    enroll(service, "ada", eyes.png(1))
    add_crowd(service, 300)
    probe = posed(eyes.image(1), degrees, mirrored)
    found, verified = identify(service, probe), verify(service, "ada", probe)
    assert (found.subject_id, found.mirrored, verified.mirrored) == ("ada", mirrored, mirrored)
    assert abs((found.rotation - degrees + 180) % 360 - 180) < 5
    assert verified.rotation == found.rotation
    score = recognizer.compare(probe, eyes.png(1)).score
    assert [found.candidates[0].score, verified.score] == pytest.approx([score, score], abs=1e-5)
    other_capture = posed(eyes.image(1, 1), degrees, mirrored)
    with pytest.raises(DuplicateIris):
        enroll(service, "alias", other_capture)
    assert enroll(service, "ada", other_capture).added == 1


def test_a_miss_has_no_pose(service, eyes):
    enroll(service, "ada", eyes.png(1))
    for answer in (identify(service, eyes.png(2)), verify(service, "ada", eyes.png(2))):
        assert (answer.match, answer.rotation, answer.mirrored) == (False, None, None)


def test_other_poses_are_searched_only_when_a_glance_names_nobody(service, eyes, monkeypatch):
    enroll(service, "ada", eyes.png(1))
    add_crowd(service, 500)
    shortlist, asked = search.shortlist, []

    def noted(*arguments):
        found = shortlist(*arguments)
        asked.append((list(arguments[-1]), len(found)))
        return found

    monkeypatch.setattr(search, "shortlist", noted)
    identify(service, eyes.png(1, 1))
    identify(service, eyes.png(2))
    assert [sweeps for sweeps, _ in asked] == [["glance"], ["glance"], ["upright", "other"]]
    reach = Admin(service).pack().sketcher.reach
    assert all(size <= sum(reach(sweep, 501).places for sweep in sweeps) for sweeps, size in asked)


def test_dedupe_finds_a_turned_mirror_image(service, eyes):
    enroll(service, "ada", eyes.png(1))
    add_crowd(service, 20)
    enroll(service, "alias", posed(eyes.image(1, 1), 45, True), allow_duplicate=True)
    assert len({link[:2] for batch in Admin(service).deduplicate().run() for link in batch.links}) == 1


@pytest.mark.parametrize("colour", [False, True])
def test_a_gallery_keeps_to_the_spectrum_of_its_samples(service, eyes, colour):
    own, other = (photo, eyes.png) if colour else (eyes.png, photo)
    enroll(service, "ada", own(1))
    assert identify(service, own(1, 1)).subject_id == "ada"
    attempts = [
        lambda: enroll(service, "bob", other(2)),
        lambda: identify(service, other(1, 1)),
        lambda: verify(service, "ada", other(1, 1)),
        lambda: service.verify(VerifyRequest(image=other(1, 1), reference=own(1))),
    ]
    for attempt in attempts:
        with pytest.raises(PoorQuality, match="mixed") as refusal:
            attempt()
        assert causes(refusal) == [(0, "other_spectrum")]
    assert service.verify(VerifyRequest(image=other(1, 1), reference=other(1))).match
    service.put_gallery(GalleryRequest(name="default", spectrum="mixed"))
    assert all(attempt().model for attempt in attempts)


def test_an_empty_gallery_takes_either_spectrum_but_not_both(service, eyes):
    with pytest.raises(PoorQuality) as refusal:
        enroll(service, "ada", eyes.png(1), photo(1), photo(1, 1))
    assert causes(refusal) == [(0, "other_spectrum")]
    enroll(service, "ada", photo(1))
    service.erase("ada")
    assert enroll(service, "ada", eyes.png(1)).added == 1
    spectra = [service.inspect(InspectRequest(image=image)).spectrum for image in (eyes.png(1), photo(1))]
    assert spectra == ["infrared", "visible"]


def test_a_frame_with_two_eyes_is_read_as_both(service, eyes):
    frame = side_by_side(eyes.image(1), eyes.image(2))
    inspected = service.inspect(InspectRequest(image=frame))
    assert [eye.eye for eye in sorted(inspected.eyes, key=lambda eye: eye.iris.x)] == ["right", "left"]
    assert service.inspect(InspectRequest(image=eyes.png(1))).eyes is None
    assert [enroll(service, "ada", frame, eye="left").added for _ in range(2)] == [2, 0]
    assert sorted(sides(service)) == ["left", "right"]
    enroll(service, "bob", eyes.png(3))
    assert identify(service, side_by_side(eyes.image(1, 1), eyes.image(2, 1))).subject_id == "ada"
    assert identify(service, side_by_side(eyes.image(1, 1), eyes.image(3, 1))).ambiguous


def test_an_inferred_side_refuses_nothing_and_gives_way_to_a_label(service, eyes):
    enroll(service, "ada", side_by_side(eyes.image(1), eyes.image(2)))
    inferred = sides(service)
    enroll(service, "ada", eyes.png(1, 1), eye="left")
    assert sides(service) == [*inferred[::-1], "left"]
    enroll(service, "ada", side_by_side(eyes.image(1, 2), eyes.image(2, 2)))
    assert sides(service)[:3] == [*inferred[::-1], "left"]
    assert sorted(sides(service)[3:]) == ["left", "right"]


def test_a_burst_skips_and_lists_its_unusable_frames(service, eyes):
    enroll(service, "ada", eyes.png(1), eyes.png(2))
    frames = [BLANK, eyes.png(1, 1), b"text", eyes.png(2, 1), blurred(eyes.image(1), 12), eyes.png(1, 2)]
    for answer in (identify(service, *frames), verify(service, "ada", *frames)):
        assert answer.match
        assert [frame.index for frame in answer.skipped] == [0, 2, 4]
        assert [frame.code for frame in answer.skipped[:2]] == ["no_iris", "unreadable_image"]
    assert answer.threshold > verify(service, "ada", frames[1], frames[3]).threshold
    with pytest.raises(InvalidRequest, match="3 irises"):
        identify(service, *frames, eyes.png(3))


def test_too_little_of_a_burst_is_capture_again(service, eyes):
    enroll(service, "ada", eyes.png(1))
    for ask in (lambda *frames: identify(service, *frames), lambda *frames: verify(service, "ada", *frames)):
        with pytest.raises(UnreadableImage) as refusal:
            ask(b"text", BLANK)
        assert causes(refusal) == [(0, "unreadable_image"), (1, "no_iris")]
        with pytest.raises(NoIris) as refusal:
            ask(eyes.png(2), BLANK)
        assert causes(refusal) == [(1, "no_iris")]
        assert ask(eyes.png(1, 1), BLANK).match
        assert not ask(eyes.png(2), eyes.png(2, 1), BLANK).match


def test_a_burst_outscores_its_best_frame(service, eyes):
    enroll(service, "ada", eyes.png(1))
    frames = [noisy(eyes.image(1, 1), seed, 9) for seed in range(5)]
    assert verify(service, "ada", *frames).score > max(verify(service, "ada", each).score for each in frames)


def test_frames_in_any_pose_are_combined_in_that_of_the_first(recognizer, eyes):
    probe = recognizer.extract(Capture(eyes.image(1))).probe
    turned = np.stack([np.roll(probe[0], 37, axis=-1), np.roll(probe[1], -37, axis=-1)])
    combined = combine_frames(np.stack([probe, turned, turned[::-1]]))
    assert np.abs(combined.astype(int) - probe).max() <= 2


def test_a_burst_remembers_the_scores_and_poses_that_a_plain_comparison_gives(recognizer, eyes):
    probes = np.stack([recognizer.extract(Capture(eyes.image(1, capture))).probe for capture in range(4)])
    references = np.random.default_rng(0).integers(-40, 41, (40, *probes.shape[2:]), dtype=np.int8)
    references[35] = np.roll(probes[2, 1], 37, axis=-1)
    burst = Burst([3, 2, 0], probes)
    burst.scores(references[::3])
    expected = compare_templates(burst.tries, references).max(axis=0)
    np.testing.assert_allclose(burst.scores(references), expected, atol=1e-5)
    likeness = burst.likenesses(references)[35]
    assert likeness.frame == 2
    assert Pose.numbered(likeness.pose, probes.shape[-1]) == best_pose(probes[2], references[35])


def test_frames_too_poor_to_match_anything_are_no_third_iris(recognizer, eyes):
    probes = np.stack([recognizer.extract(Capture(eyes.image(iris))).probe for iris in (1, 2, 3, 4)])
    for clear, irises in ((0, 1), (2, 2), (3, 4)):
        bursts = find_bursts(probes, recognizer.pack.calibration, clear)
        assert len(bursts) == irises
        assert sorted(frame for burst in bursts for frame in burst.frames) == [0, 1, 2, 3]


def test_a_subjects_many_samples_do_not_hide_a_turned_twin(service, recognizer, eyes):
    add_crowd(service, 200)
    own, twin = (recognizer.extract(Capture(eyes.image(1, capture))).template for capture in (0, 1))
    store_templates(service, [f"copy-{number}" for number in range(20)], np.stack([own] * 20))
    store_templates(service, ["twin"], twin[None])
    gallery = replace(service.store.gallery("default"), most_samples=20)
    found = search.shortlist(
        service.store.database, service.store.active(), gallery, prepare(np.roll(own, 50, -1)[None])
    )
    assert "twin" in {each.subject_id for each in found}
