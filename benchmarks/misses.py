"""The mates that the exact score would match, and that the index does not propose."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, product

import cv2
import numpy as np

from benchmarks.bench import Bench
from benchmarks.timing import report
from irismatch.admin.dedupe import SCORED_AT_ONCE
from irismatch.errors import NoIris, PoorQuality
from irismatch.imaging import Capture, GreyImage
from irismatch.index.faiss import FaissIndex
from irismatch.index.interface import Changes
from irismatch.index.lookalikes import Lookalikes
from irismatch.recognition import DEFAULT_FPIR, Extraction, Sketcher, Template, compare_templates
from irismatch.recognition.boundaries import Floats
from irismatch.recognition.invariants import Traits
from irismatch.recognition.scoring import MAX_ROLL, prepare
from irismatch.recognition.sweeps import Sweep

_CROWD = 0
_FOUND_IN_A_ROW = 100
_REFERENCES = 4

Pair = tuple[Template, Template]
"""A probe and its mate."""


def misses(bench: Bench) -> None:
    sizes, random = bench.sizes, np.random.default_rng(0)
    mated = [
        (found.probe, mate, not found.quality.reasons("enroll")) for found, mate in _mated(bench, random)
    ]
    upright = [(probe, mate) for probe, mate, _ in mated]
    turned = [(_turned(probe, random), mate) for probe, mate in upright]
    for size in (sizes.gallery, 10 * sizes.gallery, sizes.million):
        _search_misses(bench, size, {"glance": upright, "upright": upright, "other": turned})
    _dedupe_misses(bench, [(probe, mate) for probe, mate, fit in mated if fit], random)


def _search_misses(bench: Bench, size: int, mated: dict[Sweep, list[Pair]]) -> None:
    pack = bench.recognizer.pack
    threshold = pack.calibration.threshold(DEFAULT_FPIR, size).value
    index, stored = FaissIndex(pack.sketcher, cv2.getNumberOfCPUs()), 0
    for block in bench.crowd(size):
        ids = list(range(stored + 1, (stored := stored + len(block)) + 1))
        index.apply(_CROWD, Changes(stored, ids, pack.sketcher.codes(block), []))
    for sweep, pairs in mated.items():
        matching = _matching(pairs, threshold)
        missed, scanned = _count_misses(index, pack.sketcher, matching, sweep, size)
        report(
            f"mates missed among {size:,}, {sweep}",
            f"{missed} of {len(matching):,} over {threshold:.3f} (the {scanned} least similar were searched)",
        )


def _matching(pairs: list[Pair], threshold: float) -> list[Pair]:
    return [pair for pair in pairs if compare_templates(pair[0][None], pair[1][None]).item() >= threshold]


def _count_misses(
    index: FaissIndex, sketcher: Sketcher, pairs: list[Pair], sweep: Sweep, size: int
) -> tuple[int, int]:
    """A scan is slow, so they go from the mate with the least similar code until many in a row are found."""

    def similarity(pair: Pair) -> float:
        head = sketcher.decode(sketcher.codes(pair[1][None]))[0, : sketcher.head[:, 0].size]
        return float(
            (sketcher.queries(prepare(pair[0][None]), sweep).mean(axis=1)[:, : len(head)] @ head).max()
        )

    reach = sketcher.reach(sweep, size)
    missed = scanned = in_a_row = 0
    for probe, mate in sorted(pairs, key=similarity):
        key = index.revision(_CROWD) + 1
        index.apply(_CROWD, Changes(key, [key], sketcher.codes(mate[None]), []))
        proposed = index.search(_CROWD, sketcher.queries(prepare(probe[None]), sweep), reach)
        index.apply(_CROWD, Changes(key, [], np.empty((0, 0), np.uint8), [key]))
        lost = key not in list(proposed)[: reach.places_among(proposed.values())]
        missed, scanned, in_a_row = missed + lost, scanned + 1, 0 if lost else in_a_row + 1
        if in_a_row == _FOUND_IN_A_ROW:
            break
    return missed, scanned


def _dedupe_misses(bench: Bench, mated: list[Pair], random: np.random.Generator) -> None:
    size = bench.sizes.deduplicated
    threshold = bench.recognizer.pack.calibration.threshold(DEFAULT_FPIR, size).value
    pairs = _matching(
        [(_turned(one, random) if random.integers(2) else one, other) for one, other in mated], threshold
    )
    index, mates = Lookalikes(threshold), np.stack([mate for _, mate in pairs])
    enrolled, positions = np.unique(mates, axis=0, return_inverse=True)
    for block in chain([enrolled], bench.crowd(size)):
        for part in np.array_split(block, len(block) // 64 + 1):
            ids = range(len(index), len(index) + len(part))
            index.add(ids, ids, Traits.of(part))
    found = index.find([len(index)] * len(pairs), Traits.of(np.stack([probe[0] for probe, _ in pairs])))
    missed = sum(
        mate not in each[:SCORED_AT_ONCE] for mate, each in zip(positions.ravel(), found, strict=True)
    )
    report(
        f"mates missed by dedupe among {size:,}, half of them turned",
        f"{missed} of {len(pairs):,} over {threshold:.3f}",
    )


def _mated(bench: Bench, random: np.random.Generator) -> Iterator[tuple[Extraction, Template]]:
    """Each image, as it is and degraded, with a few earlier ones of its iris that are fit to enrol."""
    enrolled: dict[str, list[Template]] = defaultdict(list)
    for entry, found in bench.extract(bench.eyes):
        probes = [found]
        with suppress(NoIris, PoorQuality):
            probes.append(bench.recognizer.accept(Capture(_degraded(found.crop, random))))
        yield from product(probes, enrolled[entry.iris][:_REFERENCES])
        if not found.quality.reasons("enroll"):
            enrolled[entry.iris].append(found.template)


def _degraded(image: GreyImage, random: np.random.Generator) -> GreyImage:
    blurred = cv2.GaussianBlur(image, (0, 0), random.uniform(1, 3))
    noisy: Floats = blurred + random.normal(0, random.uniform(2, 8), image.shape)
    return noisy.clip(0, 255).astype(np.uint8)


def _turned(probe: Template, random: np.random.Generator) -> Template:
    """Well away from upright, and half of the time in a mirror."""
    roll = random.integers(2 * MAX_ROLL, probe.shape[-1] - 2 * MAX_ROLL)
    turned = np.stack([np.roll(probe[0], roll, axis=-1), np.roll(probe[1], -roll, axis=-1)])
    return turned[::-1] if random.integers(2) else turned
