"""A gallery of a million generated templates: its speed, and its decisions on real probes."""

import time
from collections.abc import Sequence
from functools import partial
from typing import get_args

import cv2
import faiss
import numpy as np

from benchmarks.bench import Bench
from benchmarks.decisions import decisions
from benchmarks.installations import Work, time_in_turns
from benchmarks.interfaces import over_http
from benchmarks.sites import fill, site
from benchmarks.timing import in_turns, report, timed
from irismatch.gallery import search
from irismatch.gallery.service import Service
from irismatch.imaging import decode
from irismatch.index.faiss import FaissIndex
from irismatch.index.interface import Changes
from irismatch.recognition import Template
from irismatch.recognition.scoring import MAX_ROLL, prepare
from irismatch.recognition.sweeps import FEWEST_FOR_A_QUERY, Sweep
from irismatch.recognition.templates import features_of


def million(bench: Bench) -> None:
    size = bench.sizes.million
    probes = _probes(bench)
    report("donors of the generated templates", f"{len(bench.donors):,} images")
    with site(bench) as folder:
        with timed(f"generate and store {size:,} templates", size):
            fill(bench, size)
        report(
            "database", f"{sum(file.stat().st_size for file in folder.glob('data/*')) / size:,.0f} bytes each"
        )
        over_http(bench, size)
        with Service.open() as service:
            with timed("load the index"):
                service.stay_ready()
            _search(bench, service, probes)
            decisions(bench, service)


def index_alone(bench: Bench) -> None:
    """Random codes, since the time of a scan does not depend on what they say."""
    sketcher, rng = bench.recognizer.pack.sketcher, np.random.default_rng(0)
    probes = _probes(bench)[:20]
    index, step = FaissIndex(sketcher, cv2.getNumberOfCPUs()), bench.sizes.million
    for stored in range(step, 11 * step, step):
        codes = rng.integers(256, size=(step, sketcher.codes(probes[0][None]).size), dtype=np.uint8)
        index.apply(0, Changes(stored, list(range(stored - step, stored)), codes, []))
        if stored in (step, 10 * step):
            for sweep in get_args(Sweep):
                scan = Work(partial(index.search, 0, reach=sketcher.reach(sweep, stored)))
                queries = [sketcher.queries(prepare(probe[None]), sweep) for probe in probes]
                [(clock, processor)] = time_in_turns([scan], queries[:3] if sweep == "other" else queries)
                report(
                    f"index alone at {stored:,}, {sweep}",
                    f"{clock * 1000:.1f} ms, {processor * 1000:.1f} ms of processor time",
                )


def _probes(bench: Bench) -> list[Template]:
    return [bench.recognizer.extract(decode(photo)[0]).template for photo in bench.photos]


def _search(bench: Bench, service: Service, probes: Sequence[Template]) -> None:
    store, gallery = service.store, service.store.gallery("default")

    def find(probe: Template) -> None:
        search.best_subjects(
            probe[None], search.shortlist(store.database, store.active(), gallery, prepare(probe[None]))
        )

    [ours] = in_turns({"search of every pose, with SQL and rescoring": find}, probes).values()
    flat = _flat_scan(bench, probes[0])
    report(
        "exact FAISS flat index, upright rotations", f"{flat * 1000:,.0f} ms, {flat / ours:.0f} times as long"
    )


def _flat_scan(bench: Bench, probe: Template) -> float:
    """The seconds spent searching. A million flat templates take 16 GB, so they pass through in blocks."""
    faiss.omp_set_num_threads(1)
    queries = features_of(
        np.stack([np.roll(probe, roll, axis=-1).ravel() for roll in range(-MAX_ROLL, MAX_ROLL + 1)])
    )
    index, seconds = faiss.IndexFlatIP(probe.size), 0.0
    for block in bench.crowd(bench.sizes.million):
        index.reset()
        index.add(features_of(block.reshape(len(block), -1)))
        started = time.perf_counter()
        index.search(queries, FEWEST_FOR_A_QUERY)
        seconds += time.perf_counter() - started
    return seconds
