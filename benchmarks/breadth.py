"""Each feature through Python, HTTP and the command line, in a small gallery, a large one and Milvus Lite."""

import os
import time
from collections.abc import Callable, Iterator
from operator import methodcaller
from pathlib import Path
from statistics import median
from typing import NamedTuple
from unittest.mock import patch

import numpy as np
from PIL import Image

from benchmarks.bench import Bench
from benchmarks.jobs import fill_with_noise
from benchmarks.sites import command, serve, site
from benchmarks.timing import duration, print_cells
from irismatch.client import Client
from irismatch.synthetic import generate_eye, generate_photo

_MOST_REPEATS = 3


class Feature(NamedTuple):
    name: str
    call: Callable[[Client], object]
    arguments: list[object]
    """Of the command that does the same."""
    prepare: Callable[[Client], object] | None = None
    """Run before each repeat, and not timed."""


def breadth(bench: Bench) -> None:
    files, small, repeats = (
        _files(bench.folder),
        bench.sizes.gallery // 10,
        min(bench.sizes.repeats, _MOST_REPEATS),
    )
    for size, milvus in ((small, False), (100 * small, False), (small, True)):
        with site(bench) as folder:
            fill_with_noise(size)
            _table(
                f"Among {size:,}{', in Milvus Lite' if milvus else ''}",
                files,
                repeats,
                folder if milvus else None,
            )


def _table(title: str, files: dict[str, Path], repeats: int, milvus_folder: Path | None) -> None:
    def index(name: str) -> dict[str, str]:
        # Milvus Lite's file stays with the first process that opens it, and filling it can be slow.
        lite = {"IRISMATCH_INDEX_URL": f"{milvus_folder}/{name}.db", "IRISMATCH_DATABASE_TIMEOUT": "60"}
        return lite if milvus_folder else {}

    features, columns = [*_recognition(files), *_records(files)], {}
    with patch.dict(os.environ, index("python")), Client() as client:
        _enroll(client, files)
        columns["Python"] = [_through(client, each, repeats) for each in features]
    with serve(**index("server")) as server, Client(server.url) as client:
        columns["HTTP"] = [_through(client, each, repeats) for each in features]
    if not milvus_folder:
        columns["Command"] = list(map(_as_command, features))
    print()
    print_cells([title, *columns], heading=True)
    for feature, *seconds in zip(features, *columns.values(), strict=True):
        print_cells([feature.name, *map(duration, seconds)])


def _recognition(files: dict[str, Path]) -> Iterator[Feature]:
    burst = [files[f"frame-{number}"] for number in range(10)]

    def identify(name: str, subject_id: str | None, *images: Path) -> Feature:
        def call(client: Client) -> None:
            if (found := client.identify(*images).subject_id) != subject_id:
                raise RuntimeError(f"Identifying {name} gave {found}, not {subject_id}.")

        return Feature(f"Identify {name}", call, ["identify", *images])

    probe, card = burst[0], files["card"]
    yield identify("an upright eye", "ada", probe)
    yield identify("one that is turned and mirrored", "ada", files["turned"])
    yield identify("a stranger", None, files["stranger"])
    yield identify("both eyes in one frame", "ada", files["both"])
    yield identify("a small eye in 1920x1080", "ada", files["wide"])
    yield identify("a burst of ten", "ada", *burst)
    yield identify("a colour JPEG", "bo", files["colour"])
    yield identify("one of 12 megapixels", "bo", files["large"])
    for name, reference in (("an image", files["right"]), ("a portable template", card)):
        call = methodcaller("verify", probe, reference=reference)
        yield Feature(f"Verify against {name}", call, ["verify", probe, "--reference", reference])
    call = methodcaller("verify", probe, subject_id="ada")
    yield Feature("Verify a subject", call, ["verify", probe, "--subject", "ada"])
    yield Feature(
        "Inspect, with pictures",
        lambda client: client.inspect(probe, explain=True),
        ["inspect", probe, "--overlay", card.with_name("overlay.png")],
    )


def _records(files: dict[str, Path]) -> Iterator[Feature]:
    def without_visitors(client: Client) -> None:
        for subject in list(client.subjects("visitor")):
            client.erase(subject.subject_id)

    def enroll(client: Client) -> None:
        client.enroll("visitor", files["visitor"])

    def with_visitor(client: Client) -> None:
        without_visitors(client)
        enroll(client)

    def with_twins(client: Client) -> None:
        with_visitor(client)
        client.enroll("visitor-2", files["visitor-2"], allow_duplicate=True)

    yield Feature("Enrol", enroll, ["enroll", files["visitor"], "--subject", "visitor"], without_visitors)
    for verb, ids, prepare in (
        ("rename", ["visitor", "visitor-2"], with_visitor),
        ("merge", ["visitor", "visitor-2"], with_twins),
        ("suspend", ["visitor"], with_visitor),
        ("erase", ["visitor"], with_visitor),
    ):
        yield Feature(verb.capitalize(), methodcaller(verb, *ids), ["subjects", verb, *ids], prepare)
    yield Feature(
        "Search the ids", lambda client: list(client.subjects("ada")), ["subjects", "--search", "ada"]
    )
    yield Feature("List duplicates", lambda client: list(client.duplicates()), ["duplicates"], with_twins)
    yield Feature(
        "A subject's audit entries",
        lambda client: list(client.audit(subject_id="bo")),
        ["audit", "--subject", "bo"],
    )


def _through(client: Client, feature: Feature, repeats: int) -> float:
    def once() -> float:
        if feature.prepare:
            feature.prepare(client)
        return _seconds(lambda: feature.call(client))

    return median(once() for _ in range(repeats))


def _as_command(feature: Feature) -> float:
    if feature.prepare:
        with Client() as client:
            feature.prepare(client)
    return _seconds(lambda: command(*feature.arguments))


def _seconds(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def _enroll(client: Client, files: dict[str, Path]) -> None:
    client.put_gallery(spectrum="mixed")
    client.enroll("ada", files["right"], files["left"], eye=["right", "left"])
    client.enroll("bo", files["colour-enrolled"])
    client.extract(files["right"]).templates[0].save(files["card"])


def _files(folder: Path) -> dict[str, Path]:
    def eye(identity: int, capture: int = 0) -> Image.Image:
        return Image.fromarray(generate_eye(identity, capture).image)

    wide, colour = Image.new("L", (1920, 1080), 128), Image.fromarray(generate_photo(3, 1))
    wide.paste(eye(1, 1).reduce(2), (1100, 300))
    images = {
        **{f"frame-{number}": eye(1, number + 1) for number in range(10)},
        "right": eye(1),
        "left": eye(2),
        "stranger": eye(4),
        "visitor": eye(5),
        "visitor-2": eye(5, 1),
        "turned": eye(1, 1).transpose(Image.Transpose.TRANSPOSE),
        "both": Image.fromarray(np.hstack([eye(1, 1), eye(2, 1)])),
        "wide": wide,
        "colour-enrolled": Image.fromarray(generate_photo(3)),
        "colour": colour,
        "large": colour.resize((4000, 3000)),
    }
    files = {name: folder / f"{name}.jpg" for name in images}
    for name, image in images.items():
        image.save(files[name], quality=90)
    return files | {"card": folder / "card"}
