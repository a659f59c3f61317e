"""A batch of requests ends as the same requests would one by one."""

from collections import Counter
from contextlib import contextmanager

import numpy as np
import pytest
from sqlalchemy import func, select

from irismatch.errors import IrismatchError, StorageUnavailable
from irismatch.gallery import newcomers
from irismatch.gallery.store import Superseded
from irismatch.imaging import encode_png
from irismatch.schemas import AuditRequest, EnrollRequest, SubjectsRequest
from irismatch.storage import tables
from sites import Site, add_crowd, enroll, identify


def request(subject_id, *images, **fields):
    return EnrollRequest(subject_id=subject_id, image=images, **fields)


def strangers(eyes, *identities):
    return [request(f"person-{identity}", eyes.png(identity)) for identity in identities]


def finish(service, requests, answers):
    """Each request's new samples or error code, where those without an answer are enrolled alone."""
    outcomes = []
    for each, answer in zip(requests, answers, strict=True):
        try:
            outcomes.append((answer or service.enroll(each)).added)
        except IrismatchError as error:
            outcomes.append(error.code)
    return outcomes


def records(service):
    service.audit_log.flush()
    subjects = service.subjects(SubjectsRequest(limit=1000)).subjects
    gallery = service.store.gallery("default")
    return (
        {each.subject_id: [(sample.eye, sample.quality) for sample in each.samples] for each in subjects},
        (gallery.subjects, gallery.samples, gallery.most_samples),
        Counter(
            (entry.outcome, entry.subject_id, entry.model)
            for entry in service.audit(AuditRequest(action="enroll", limit=1000)).entries
        ),
    )


def before_each_write(monkeypatch, service, action):
    write = service.store.write

    def preceded(active):
        action()
        return write(active)

    monkeypatch.setattr(service.store, "write", preceded)


@pytest.mark.parametrize("crowd", [0, 100])
def test_a_batch_ends_as_its_requests_would_one_by_one(tmp_path, eyes, crowd):
    requests, expected = zip(
        (request("ada", eyes.png(1)), 1),
        (request("bob", eyes.png(2), eyes.png(2, 1), eye="left"), 2),
        (request("turned", encode_png(np.rot90(eyes.image(2, 1), 2).copy())), "duplicate_iris"),
        (request("broken", b"not an image"), "unreadable_image"),
        (request("cy", eyes.png(3)), 1),
        (request("cy", eyes.png(4)), "subject_mismatch"),
        (request("dee", eyes.png(4, 1)), 1),
        (request("mirrored", encode_png(np.fliplr(eyes.image(4)).copy())), "duplicate_iris"),
        (request("two lefts", eyes.png(5), eyes.png(6), eye="left"), "subject_mismatch"),
        (request("eve", eyes.png(5, 1)), 1),
        (request("twin", eyes.png(1, 1), allow_duplicate=True), 1),
        (request("ada", eyes.png(1)), 0),
        (request("lost", eyes.png(7), gallery="typo"), "gallery_not_found"),
        (request("pinned", eyes.png(7), model="another"), "model_changed"),
        (request("fay", eyes.png(7)), 1),
        strict=True,
    )
    with Site(tmp_path / "together").open() as together, Site(tmp_path / "alone").open() as alone:
        for service in (together, alone) if crowd else ():
            add_crowd(service, crowd)
        assert finish(alone, requests, [None] * len(requests)) == list(expected)
        assert finish(together, requests, together.enroll_newcomers(requests)) == list(expected)
        assert records(together) == records(alone)
        assert identify(together, eyes.png(7, 1)).subject_id == "fay"
        again = [*strangers(eyes, 8), request("second name", eyes.png(3, 1))]
        assert finish(together, again, together.enroll_newcomers(again)) == [1, "duplicate_iris"]


def test_strangers_share_one_commit_which_precedes_their_answers(site, service, eyes, monkeypatch):
    add_crowd(service, 20)
    writes = []
    before_each_write(monkeypatch, service, lambda: writes.append(None))
    answers = service.enroll_newcomers(strangers(eyes, 1, 2, 3))
    first = next(answers)
    # It could not begin while the batch held the lock.
    with site.sql() as connection:
        assert connection.scalar(select(func.count()).select_from(tables.samples)) == 20 + 3
    assert [each.subject_id for each in (first, *answers)] == ["person-1", "person-2", "person-3"]
    assert len(writes) == 1


@pytest.mark.parametrize(
    ("name", "identity", "outcome"), [("rival", 2, "duplicate_iris"), ("person-2", 4, "subject_mismatch")]
)
def test_an_enrolment_just_before_the_lock_is_seen(site, service, eyes, monkeypatch, name, identity, outcome):
    add_crowd(service, 20)
    requests = strangers(eyes, 1, 2, 3)
    with site.open() as other:
        before_each_write(monkeypatch, service, lambda: enroll(other, name, eyes.png(identity, 1)))
        assert finish(service, requests, service.enroll_newcomers(requests)) == [1, outcome, 1]


def test_no_image_is_read_and_no_index_searched_under_the_lock(site, service, eyes, monkeypatch):
    add_crowd(service, 20)
    steps = []

    def noting(name):
        step = getattr(newcomers.Enroller, name)

        def noted(*arguments):
            with site.sql():
                steps.append(name)
            return step(*arguments)

        monkeypatch.setattr(newcomers.Enroller, name, noted)

    noting("read_images")
    noting("find_suspects")
    assert all(service.enroll_newcomers(strangers(eyes, 1, 2)))
    assert steps == ["read_images"] * 2 + ["find_suspects"] * 2


@pytest.mark.parametrize("failure", [StorageUnavailable("The disk is full."), Superseded()])
def test_a_failed_commit_reports_nobody_and_leaves_nothing(service, eyes, monkeypatch, failure):
    add_crowd(service, 20)
    before, write = records(service), service.store.write

    @contextmanager
    def failing(active):
        with write(active) as connection:
            yield connection
            raise failure

    monkeypatch.setattr(service.store, "write", failing)
    assert list(service.enroll_newcomers(strangers(eyes, 1, 2))) == [None, None]
    assert records(service) == before
