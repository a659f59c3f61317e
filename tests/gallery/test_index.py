"""One contract for FAISS and for Milvus, which runs as Milvus Lite in a process of its own."""

import os
import signal
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pymilvus import MilvusClient

from benchmarks.crowds import store_templates
from irismatch.admin import activation
from irismatch.admin.backup import restore
from irismatch.admin.jobs import Admin
from irismatch.admin.transfer.exporting import Selection
from irismatch.errors import StorageUnavailable
from irismatch.gallery import search
from irismatch.imaging import Capture
from irismatch.index import change_log
from irismatch.index.faiss import FaissIndex
from irismatch.index.interface import Changes
from irismatch.index.milvus import keyed_rotation
from irismatch.index.state import open_index
from irismatch.recognition.scoring import prepare
from irismatch.recognition.sweeps import EVERY_POSE, Reach
from irismatch.schemas import GalleryRequest, SubjectsRequest
from irismatch.storage.samples import remove_samples
from irismatch.storage.tables import samples
from sites import TINY_PACK, Site, add_crowd, enroll, identify, wait_until

FIRST_ID = 2**50


class Milvus:
    def __init__(self, folder):
        self._folder = folder
        with socket.create_server(("127.0.0.1", 0)) as free:
            self._port = free.getsockname()[1]
        self.url = f"http://127.0.0.1:{self._port}"
        self.start()

    def start(self):
        options = ["--data-dir", self._folder, "--host", "127.0.0.1", "--port", str(self._port)]
        self._process = subprocess.Popen([sys.executable, "-m", "milvus_lite", "server", *options])
        wait_until(self._listens, 60)

    def stop(self):
        self._process.kill()
        self._process.wait()

    @contextmanager
    def frozen(self):
        """Its connections stay open, and nothing answers on them."""
        self._process.send_signal(signal.SIGSTOP)
        # Its other threads go on answering until one of them has taken the signal.
        os.waitpid(self._process.pid, os.WUNTRACED)
        try:
            yield
        finally:
            self._process.send_signal(signal.SIGCONT)

    def rows(self):
        with closing(MilvusClient(self.url)) as client:
            return {
                name: {
                    row["id"]: row["vector"]
                    for row in client.query(name, "gallery > 0", ["vector"], limit=10_000)
                }
                for name in client.list_collections()
            }

    def wipe(self):
        with closing(MilvusClient(self.url)) as client:
            for name in client.list_collections():
                client.drop_collection(name)

    def _listens(self):
        assert self._process.poll() is None
        with suppress(OSError), socket.create_connection(("127.0.0.1", self._port)):
            return True


@pytest.fixture(scope="module")
def running_milvus(tmp_path_factory):
    server = Milvus(tmp_path_factory.mktemp("milvus"))
    yield server
    server.stop()


@pytest.fixture
def milvus(running_milvus):
    running_milvus.wipe()
    return running_milvus


@pytest.fixture(params=["faiss", "milvus"])
def site(request, tmp_path):
    return Site(
        tmp_path,
        **({"index_url": request.getfixturevalue("milvus").url} if request.param == "milvus" else {}),
    )


@pytest.fixture
def index(site, recognizer):
    with closing(open_index(site.settings(), recognizer.pack, b"secret", 1)) as index:
        yield index


class Crowd:
    """Sample `FIRST_ID + n` has the nth code, and the nth query is nearest to it."""

    def __init__(self, pack, count=200):
        templates = np.random.default_rng(0).integers(-40, 41, (count, *pack.template_shape), dtype=np.int8)
        self._codes, self.queries = pack.sketcher.codes(templates), pack.sketcher.sketch(templates)[:, None]

    def changes(self, revision, added=(), erased=()):
        return Changes(
            revision, [FIRST_ID + n for n in added], self._codes[list(added)], [FIRST_ID + n for n in erased]
        )

    def nearest(self, index, gallery, numbers, count=1):
        found = (index.search(gallery, self.queries[[number]], Reach(0, count, count)) for number in numbers)
        return {key - FIRST_ID for keys in found for key in list(keys)[:count]}


@pytest.fixture(scope="module")
def crowd(recognizer):
    return Crowd(recognizer.pack)


def test_an_index_proposes_the_nearest_of_one_gallery(index, crowd):
    assert (index.revision(1), index.revisions(), crowd.nearest(index, 1, [0])) == (0, {}, set())
    index.apply(1, crowd.changes(10, range(100)))
    index.apply(2, crowd.changes(20, range(100, 103)))
    index.apply(1, crowd.changes(30, range(150, 155)))
    assert (index.revision(1), index.revisions()) == (30, {1: 30, 2: 20})
    assert crowd.nearest(index, 1, [0, 99, 154]) == {0, 99, 154}
    assert crowd.nearest(index, 2, [0], count=50) == {100, 101, 102}


def test_proposals_come_with_their_inner_products_nearest_first(index, crowd):
    index.apply(1, crowd.changes(10, range(100)))
    found = index.search(1, crowd.queries[:1], Reach(0, 5, 5))
    first, *rest = found.values()
    assert (next(iter(found)), rest) == (FIRST_ID, sorted(rest, reverse=True))
    assert 1.1 > first > 0.5 > rest[0] > 0


@pytest.mark.parametrize("erased", [[5], range(5, 60)])
def test_erased_entries_leave_and_the_rest_keep_their_ids(index, crowd, erased):
    index.apply(1, crowd.changes(10, range(100)))
    index.apply(1, crowd.changes(20, [100], [*erased, 199]))
    index.apply(1, crowd.changes(30, [101]))
    kept = set(range(102)) - set(erased)
    assert crowd.nearest(index, 1, erased, count=200) == kept
    assert all(crowd.nearest(index, 1, [number]) == {number} for number in (4, 60, 100, 101))


def test_a_dropped_gallery_is_gone(index, crowd):
    index.apply(1, crowd.changes(10, range(5)))
    index.apply(2, crowd.changes(20, [5]))
    index.drop(1)
    assert (index.revisions(), crowd.nearest(index, 1, [0]), crowd.nearest(index, 2, [0])) == (
        {2: 20},
        set(),
        {5},
    )


def test_a_service_follows_another_ones_changes_and_a_rebuild(site, service, eyes):
    add_crowd(service, 100)
    with site.open() as other:
        enroll(other, "ada", eyes.png(1))
        assert identify(service, eyes.png(1, 1)).subject_id == "ada"
        Admin(other).rebuild_index()
        assert identify(service, eyes.png(1, 1)).subject_id == "ada"
        other.erase("ada")
        assert not identify(service, eyes.png(1, 1)).match


def test_a_sample_enrolled_just_before_a_model_switch_reaches_the_new_index(service, eyes, monkeypatch):
    def enrol_late_and_fill(*arguments):
        enroll(service, "late", eyes.png(2))
        fill(*arguments)

    fill = activation.fill_shared_index
    monkeypatch.setattr(activation, "fill_shared_index", enrol_late_and_fill)
    enroll(service, "ada", eyes.png(1))
    assert Admin(service).activate(str(TINY_PACK)).encoded == 2
    add_crowd(service, 100)
    assert [identify(service, eyes.png(iris)).subject_id for iris in (1, 2)] == ["ada", "late"]


def test_a_restore_under_a_running_service_leaves_no_stale_index(site, service, eyes):
    add_crowd(service, 20)
    enroll(service, "ada", eyes.png(1))
    Admin(service).back_up(site.folder / "backup")
    for subject in service.subjects(SubjectsRequest()).subjects[::-1]:
        service.erase(subject.subject_id)
    service.stay_ready()
    restore(site.settings(), site.folder / "backup")
    assert identify(service, eyes.png(1, 1)).subject_id == "ada"


def test_a_sample_that_is_replaced_during_a_search_is_scored_from_sql(service, eyes, recognizer):
    add_crowd(service, 100)
    enroll(service, "ada", eyes.png(1))
    before, active = service.store.gallery("default"), service.store.active()
    change_log.catch_up(service.store.database, active, before)
    with service.store.write(active) as connection:
        remove_samples(connection, before, samples.c.id == before.revision)
    probe = recognizer.extract(Capture(eyes.image(1, 1))).template[None]
    store_templates(service, ["lovelace"], probe)
    shortlist = search.shortlist(service.store.database, active, before, prepare(probe))
    assert active.index.revision(before.id) == before.revision
    assert {"ada", "lovelace"} & {each.subject_id for each in shortlist} == {"lovelace"}


@given(st.lists(st.tuples(st.integers(0, 40), st.sets(st.integers(0, 199), max_size=6)), max_size=5))
@settings(max_examples=40)
def test_faiss_holds_what_its_log_says(recognizer, crowd, log):
    index, held, count = FaissIndex(recognizer.pack.sketcher), set(), 0
    for revision, (more, erased) in enumerate(log, 1):
        added, count = range(count, count + more), count + more
        index.apply(1, crowd.changes(revision, added, erased))
        held = (held | set(added)) - erased
        assert crowd.nearest(index, 1, [0], count=200) == held
        assert all(crowd.nearest(index, 1, [number]) == {number} for number in sorted(held)[::7])


def test_faiss_can_be_searched_while_it_changes(recognizer, crowd):
    index = FaissIndex(recognizer.pack.sketcher)
    index.apply(1, crowd.changes(1, [0]))
    with ThreadPoolExecutor(3) as pool:
        searches = [pool.submit(crowd.nearest, index, 1, [0]) for _ in range(600)]
        for number in range(2, 200):
            index.apply(1, crowd.changes(number, [number], [number - 1]))
    assert all(search.result() == {0} for search in searches)


def test_a_long_change_log_is_loaded_in_batches(tmp_path, monkeypatch):
    monkeypatch.setattr(change_log, "_BATCH", 20)
    with Site(tmp_path).open() as service:
        templates = add_crowd(service, 100)
        service.erase("crowd-0-30")
        service.stay_ready()
        active, gallery = service.store.active(), service.store.gallery("default")
        assert active.index.revisions() == {gallery.id: gallery.revision}
        queries = active.pack.sketcher.queries(prepare(templates[:1]), "upright")
        assert len(active.index.search(gallery.id, queries, Reach(0, 200, 200))) == 99


def test_one_subjects_many_samples_do_not_lengthen_the_shortlist_for_another(service):
    probe = add_crowd(service, 300)[:1]
    active, gallery = service.store.active(), replace(service.store.gallery("default"), most_samples=100)
    shortlist = search.shortlist(service.store.database, active, gallery, prepare(probe))
    assert "crowd-0-0" in {each.subject_id for each in shortlist}
    assert len(shortlist) <= sum(active.pack.sketcher.reach(sweep, 300).places for sweep in EVERY_POSE)


def test_the_rotation_keeps_cosines_and_depends_on_the_key():
    rotation = keyed_rotation(b"one", 64)
    assert rotation @ rotation.T == pytest.approx(np.eye(64), abs=1e-5)
    assert np.array_equal(rotation, keyed_rotation(b"one", 64))
    assert np.abs(rotation @ keyed_rotation(b"two", 64).T).max() < 0.7


def test_milvus_gets_no_plain_vector_and_every_erasure(tmp_path, milvus):
    with Site(tmp_path, index_url=milvus.url).open() as service:
        service.put_gallery(GalleryRequest(name="visitors"))
        sketches = Admin(service).pack().sketcher.sketch(add_crowd(service, 3))
        add_crowd(service, 2, "visitors", seed=1)
        Admin(service).rebuild_index()
        Admin(service).rebuild_index()
        [rows] = milvus.rows().values()
        assert len(rows) == 5
        assert np.abs(np.array(list(rows.values())) @ sketches.T).max() < 0.35
        service.erase("crowd-0-1")
        service.erase_gallery("visitors")
        [rows] = milvus.rows().values()
        assert set(rows) == {int(service.subject(f"crowd-0-{n}").samples[0].sample_id) for n in (0, 2)}


def test_milvus_down_or_emptied_is_an_error_and_never_no_match(tmp_path, milvus, eyes):
    def recovered():
        with suppress(StorageUnavailable):
            assert identify(service, eyes.png(1, 1)).subject_id == "ada"
            return True

    with Site(tmp_path, index_url=milvus.url, database_timeout=1).open() as service:
        enroll(service, "ada", eyes.png(1))
        enroll(service, "bob", eyes.png(2))
        assert recovered()
        milvus.stop()
        try:
            with pytest.raises(StorageUnavailable, match="Milvus"):
                identify(service, eyes.png(1, 1))
            service.erase("bob")
        finally:
            milvus.start()
        wait_until(recovered, 60)
        assert [len(rows) for rows in milvus.rows().values()] == [1]
        milvus.wipe()
        wait_until(recovered)


def test_a_collection_whose_making_was_interrupted_is_finished(tmp_path, milvus, crowd, recognizer):
    def killed(*_, **__):
        raise KeyboardInterrupt

    options = Site(tmp_path, index_url=milvus.url).settings(), recognizer.pack, b"secret", 1
    with (
        pytest.MonkeyPatch.context() as patch,
        closing(open_index(*options)) as first,
        suppress(KeyboardInterrupt),
    ):
        patch.setattr(MilvusClient, "create_index", killed)
        first.revision(1)
    with closing(open_index(*options)) as index, closing(MilvusClient(milvus.url)) as client:
        index.apply(1, crowd.changes(10, range(3)))
        assert crowd.nearest(index, 1, [2]) == {2}
        # Milvus Lite searches a collection that has no index. A cluster refuses to load one.
        assert [len(client.list_indexes(name)) for name in client.list_collections()] == [1]


@pytest.mark.parametrize("connected", [False, True])
def test_requests_to_a_silent_milvus_time_out_together(tmp_path, milvus, recognizer, connected):
    settings = Site(tmp_path, index_url=milvus.url, database_timeout=1).settings()
    with (
        closing(open_index(settings, recognizer.pack, b"secret", 1)) as index,
        ThreadPoolExecutor(13) as pool,
    ):

        def catching_up():
            with index.lock(1):
                index.revision(1)

        if connected:
            index.revisions()
        with milvus.frozen():
            deadline = time.monotonic() + 5
            calls = [
                pool.submit(call) for call in [index.revisions, *[catching_up, lambda: index.revision(1)] * 6]
            ]
            for call in calls:
                assert isinstance(call.exception(deadline - time.monotonic()), StorageUnavailable)
        assert index.revisions() == {}


def test_more_galleries_than_one_query_returns_are_all_listed(
    tmp_path, milvus, crowd, recognizer, monkeypatch
):
    monkeypatch.setattr("irismatch.index.milvus._MOST_RESULTS", 3)
    revisions = {2**40 * number: number for number in range(1, 8)}
    settings = Site(tmp_path, index_url=milvus.url).settings()
    with closing(open_index(settings, recognizer.pack, b"secret", 1)) as index:
        for gallery, revision in revisions.items():
            index.apply(gallery, crowd.changes(revision))
        assert index.revisions() == revisions


def test_an_import_is_searched_for_and_found_in_milvus(tmp_path, milvus, eyes):
    with Site(tmp_path / "laptop").open() as laptop, Site(tmp_path, index_url=milvus.url).open() as office:
        enroll(office, "lovelace", eyes.png(1, 1))
        enroll(laptop, "ada", eyes.png(1))
        enroll(laptop, "bob", eyes.png(2))
        Admin(laptop).export(tmp_path / "file", Admin(office).public_key(), Selection())
        with Admin(office).importing(tmp_path / "file") as importer:
            assert importer.run(pytest.fail, lambda done, total: None) == {"added": 1, "held": 1}
        assert [identify(office, eyes.png(iris, 2)).subject_id for iris in (1, 2)] == ["lovelace", "bob"]
