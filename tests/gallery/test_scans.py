"""The cascade, with a newly fitted sketcher and with that of a format-1 pack."""

import numpy as np
import pytest

from irismatch.imaging import Capture
from irismatch.index import faiss
from irismatch.index.interface import Changes
from irismatch.recognition import Pack, Sketcher
from irismatch.recognition.scoring import prepare
from irismatch.recognition.sweeps import EVERY_POSE, Reach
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


def queries_of(sketcher, template, sweep="upright"):
    return sketcher.queries(prepare(template[None]), sweep)


def filled(sketcher, templates, cores=1):
    index, codes = faiss.FaissIndex(sketcher, cores), sketcher.codes(templates)
    for part in (slice(70), slice(70, None)):
        index.apply(0, Changes(1, IDS[part], codes[part], []))
    return index


@pytest.mark.parametrize("sweep", EVERY_POSE)
@pytest.mark.parametrize("segment", [64, 200, 300])
def test_several_cores_find_what_one_does(sketcher, templates, monkeypatch, sweep, segment):
    monkeypatch.setattr(faiss, "_COMPARISONS_FOR_A_CORE", 1)
    monkeypatch.setattr(faiss, "_SEGMENT", segment)
    queries, reach = queries_of(sketcher, templates[0], sweep), sketcher.reach(sweep, len(templates))
    one, many = (filled(sketcher, templates, cores).search(0, queries, reach) for cores in (1, 9))
    assert one == pytest.approx(many)
    assert len(one) == reach.proposals


@pytest.mark.parametrize("erased", [[], [20, 2000], IDS[30:200], IDS])
def test_segments_hold_each_sample_once_with_its_whole_code(sketcher, templates, monkeypatch, erased):
    monkeypatch.setattr(faiss, "_SEGMENT", 64)
    index, queries = filled(sketcher, templates), queries_of(sketcher, templates[0])
    index.apply(0, Changes(2, [], np.empty((0, 0), np.uint8), erased))
    found = index.search(0, queries, Reach(0, 400, 400))
    assert set(found) == set(IDS) - set(erased)
    products = (queries @ sketcher.decode(sketcher.codes(templates)).T).max(axis=(0, 1))
    assert found == pytest.approx({key: products[IDS.index(key)] for key in found}, abs=1e-5)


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
        queries = np.concatenate(
            [queries_of(sketcher, np.roll(probe, roll, axis=-1), kind) for kind in kinds]
        )
        assert next(iter(index.search(0, queries, Reach(0, 8, 8)))) == IDS[13]


def test_fitted_queries_are_sketches_of_the_posed_template(templates):
    sketcher = Sketcher(**fit_sketcher(templates))
    upright, other = (np.concatenate(queries_of(sketcher, templates[0], sweep)) for sweep in EVERY_POSE)
    for rolls, view, queries, least in (
        (range(-10, 11), templates[0], upright, 0.999),
        (range(11, 118), templates[0], other, 0.7),
        (range(128), mirror(templates[0]), other, 0.7),
    ):
        posed = sketcher.sketch(np.stack([np.roll(view, roll, axis=-1) for roll in rolls]))
        assert (posed @ queries.T).max(axis=1).min() > least


def test_queries_ignore_a_slow_wave_as_the_score_does(sketcher, templates):
    waved = quantise(features_of(templates[0]) + 0.15 * np.cos(np.arange(128) * 2 * np.pi / 128))
    assert (queries_of(sketcher, waved) * queries_of(sketcher, templates[0])).sum(axis=-1).min() > 0.8


def test_the_deeper_sweep_finds_a_mate_whose_head_a_glance_loses_among_strangers(recognizer, templates):
    sketcher, samples = recognizer.pack.sketcher, 64_000
    queries = queries_of(sketcher, templates[0])
    own = sketcher.codes(templates[:1])[0]
    codes = np.random.default_rng(0).integers(256, size=(samples, len(own)), dtype=np.uint8)
    head = sketcher.head[:, 0].size
    # Its tail is the probe's, and its head only the hundredth closest.
    products = sketcher.decode(codes)[:, :head] @ queries[len(queries) // 2].mean(axis=0)[:head]
    mate, tail = np.argsort(-products)[99], slice(len(sketcher.head) // 2, None)
    codes[mate, tail] = own[tail]
    index = faiss.FaissIndex(sketcher)
    index.apply(0, Changes(1, list(range(samples)), codes, []))
    glance, upright = (
        index.search(0, queries, sketcher.reach(sweep, samples)) for sweep in ("glance", "upright")
    )
    assert mate not in glance
    assert next(iter(upright)) == mate
