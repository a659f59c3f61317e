"""The cascade, with a newly fitted sketcher and with that of a format-1 pack."""

import numpy as np
import pytest

from irismatch.gallery.search import propose
from irismatch.imaging import Capture
from irismatch.index import faiss
from irismatch.index.interface import Changes
from irismatch.recognition import Pack, Sketcher
from irismatch.recognition.templates import features_of, mirror, quantise
from irismatch.training.sketcher import fit_sketcher
from sites import TINY_PACK

IDS = list(range(10, 3010, 10))


@pytest.fixture(scope="module")
def templates():
    return np.random.default_rng(0).integers(-40, 41, (300, 4, 8, 128), dtype=np.int8)


@pytest.fixture(scope="module", params=["fitted", "format 1"])
def sketcher(request, templates):
    return Sketcher(**fit_sketcher(templates)) if request.param == "fitted" else Pack.load(TINY_PACK).sketcher


def filled(sketcher, templates, cores=1):
    index, codes = faiss.FaissIndex(sketcher, cores), sketcher.codes(templates)
    for part in (slice(70), slice(70, None)):
        index.apply(0, Changes(1, IDS[part], codes[part], []))
    return index


@pytest.mark.parametrize("poses", ["upright", "other"])
@pytest.mark.parametrize("segment", [64, 200, 300])
def test_several_cores_find_what_one_does(sketcher, templates, monkeypatch, poses, segment):
    monkeypatch.setattr(faiss, "_COMPARISONS_FOR_A_CORE", 1)
    monkeypatch.setattr(faiss, "_SEGMENT", segment)
    queries = sketcher.queries(templates[0], poses)
    one, many = (filled(sketcher, templates, cores).search(0, queries, 8) for cores in (1, 9))
    assert one == [pytest.approx(found) for found in many]
    assert [len(found) for found in one] == [8] * len(queries)


@pytest.mark.parametrize("erased", [[], [20, 2000], IDS[30:200], IDS])
def test_segments_hold_each_sample_once_with_its_whole_code(sketcher, templates, monkeypatch, erased):
    monkeypatch.setattr(faiss, "_SEGMENT", 64)
    index, queries = filled(sketcher, templates), sketcher.queries(templates[0])
    index.apply(0, Changes(2, [], np.empty((0, 0), np.uint8), erased))
    found = next(iter(index.search(0, queries, 400)), {})
    assert set(found) == set(IDS) - set(erased)
    products = (queries[0] @ sketcher.decode(sketcher.codes(templates)).T).max(axis=0)
    for key in list(found)[:3]:
        assert found[key] == pytest.approx(products[IDS.index(key)], abs=0.02)


@pytest.mark.parametrize("mirrored", [False, True])
def test_a_mate_is_proposed_at_every_roll(recognizer, eyes, templates, mirrored):
    sketcher = recognizer.pack.sketcher
    mates = [recognizer.extract(Capture(eyes.image(iris))).template for iris in range(20)]
    index = filled(sketcher, np.concatenate([mates, templates[20:]]))
    probe = recognizer.extract(Capture(eyes.image(13, 1))).probe[int(mirrored)]
    for roll in range(-64, 64):
        # The two captures are tilted against each other too, so near the border either search may find it.
        kinds = (
            ["other"]
            if mirrored or abs(roll) > 16
            else ["upright"]
            if abs(roll) < 5
            else ["upright", "other"]
        )
        queries = np.concatenate([sketcher.queries(np.roll(probe, roll, axis=-1), kind) for kind in kinds])
        assert next(iter(propose(index, 0, queries, 8))) == IDS[13]


def test_fitted_queries_are_sketches_of_the_posed_template(templates):
    sketcher = Sketcher(**fit_sketcher(templates))
    upright, other = (np.concatenate(sketcher.queries(templates[0], poses)) for poses in ("upright", "other"))
    for rolls, view, queries, least in (
        (range(-10, 11), templates[0], upright, 0.999),
        (range(11, 118), templates[0], other, 0.7),
        (range(128), mirror(templates[0]), other, 0.7),
    ):
        posed = sketcher.sketch(np.stack([np.roll(view, roll, axis=-1) for roll in rolls]))
        assert (posed @ queries.T).max(axis=1).min() > least


def test_queries_ignore_a_slow_wave_as_the_score_does(sketcher, templates):
    waved = quantise(features_of(templates[0]) + 0.15 * np.cos(np.arange(128) * 2 * np.pi / 128))
    assert (sketcher.queries(waved) * sketcher.queries(templates[0])).sum(axis=-1).min() > 0.8
