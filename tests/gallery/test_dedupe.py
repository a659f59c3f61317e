import numpy as np
import pytest

from benchmarks.crowds import store_templates
from irismatch.admin import dedupe
from irismatch.admin.jobs import Admin
from irismatch.errors import ModelChanged
from irismatch.imaging import Capture
from irismatch.index import lookalikes
from irismatch.recognition.invariants import Traits
from irismatch.recognition.templates import mirror
from sites import add_crowd, enroll


def pairs(batches):
    return {link[:2] for batch in batches for link in batch.links}


def enroll_twins(service, eyes):
    enroll(service, "Lovelace", eyes.png(1), eyes.png(2))
    add_crowd(service, 70)
    enroll(service, "Byron", eyes.png(2, 1), allow_duplicate=True)


def names(found):
    return [(pair.first, pair.second) for pair in found]


def test_subjects_that_share_an_iris_are_paired_and_a_run_resumes(service, eyes, monkeypatch):
    monkeypatch.setattr(dedupe, "_BATCH", 32)
    enroll_twins(service, eyes)
    enroll(service, "200", eyes.png(3), eyes.png(3, 1))
    search = Admin(service).deduplicate()
    first, *rest = search.run()
    assert not pairs([first])
    assert len(pairs(rest)) == 1
    assert list(search.run(after=first.cursor)) == rest
    assert search.expected_false_pairs() == pytest.approx(1e-4 * 74 / 2, rel=0.02)


def test_an_early_subjects_later_sample_is_paired_with_a_subject_in_between(service, eyes):
    enroll(service, "Lovelace", eyes.png(1))
    add_crowd(service, 20)
    enroll(service, "Byron", eyes.png(2))
    enroll(service, "Lovelace", eyes.png(2, 1), add_eye=True, allow_duplicate=True)
    assert len(pairs(Admin(service).deduplicate().run())) == 1


def test_the_progress_file_names_nobody_and_brings_nobody_back(service, eyes, tmp_path):
    enroll_twins(service, eyes)
    search, path = Admin(service).deduplicate(), tmp_path / "progress"
    assert names(search.find_pairs(search.journal(path), lambda _: None)) == [("Byron", "Lovelace")]
    assert "Byron" not in path.read_text()
    service.erase("Byron")
    assert search.find_pairs(search.journal(path), lambda _: None) == []


def test_it_goes_on_beside_a_key_rotation(service, eyes, tmp_path):
    enroll_twins(service, eyes)
    search = Admin(service).deduplicate()
    found = search.find_pairs(
        search.journal(tmp_path / "progress"), lambda _: Admin(service).rotate_encryption()
    )
    assert names(found) == [("Byron", "Lovelace")]


def test_it_stops_when_another_model_is_activated(service, eyes):
    enroll(service, "ada", eyes.png(1))
    search = Admin(service).deduplicate()
    Admin(service).activate("ocanet")
    with pytest.raises(ModelChanged):
        list(search.run())


def test_one_iris_under_more_names_than_a_shortlist_holds(service, recognizer, eyes, monkeypatch):
    for module in (dedupe, lookalikes):
        monkeypatch.setattr(module, "FEWEST_OUTLINED", 8)
    add_crowd(service, 10)
    template = recognizer.extract(Capture(eyes.image(1))).template
    count = 19
    store_templates(service, [f"name-{number}" for number in range(count)], np.stack([template] * count))
    assert len(pairs(Admin(service).deduplicate().run())) == count * (count - 1) // 2


def test_every_pose_is_found_among_more_samples_than_are_outlined(service, recognizer, eyes, monkeypatch):
    monkeypatch.setattr(lookalikes, "FEWEST_OUTLINED", 8)
    first, second = (
        np.stack([recognizer.extract(Capture(eyes.image(iris, capture))).template for iris in range(8)])
        for capture in (0, 1)
    )
    posed = [np.roll(mirror(each) if at % 2 else each, 17 * at, axis=-1) for at, each in enumerate(second)]
    store_templates(service, [f"first-{at}" for at in range(8)], first)
    add_crowd(service, 300)
    store_templates(service, [f"second-{at}" for at in range(8)], np.stack(posed))
    assert len(pairs(Admin(service).deduplicate().run())) == 8


def test_a_perfect_match_does_not_overflow_the_scan(monkeypatch):
    monkeypatch.setattr(lookalikes, "FEWEST_OUTLINED", 1)
    random = np.random.default_rng(0)
    traits = Traits.of(random.integers(-40, 41, (40, 4, 8, 128), dtype=np.int8))
    flat = traits._replace(invariants=np.sign(traits.invariants))
    index = lookalikes.Lookalikes(0.2)
    index.add(range(40), range(40), flat)
    assert list(index.find([99] * 40, flat)) == [[at] for at in range(40)]


def test_a_gallery_of_one_or_none_has_no_pairs(service):
    assert not pairs(Admin(service).deduplicate().run())
    add_crowd(service, 1)
    assert not pairs(Admin(service).deduplicate().run())
