"""Work inside an installation, which is this one or release 0.1.0. `installations` runs it as a script."""

import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from irismatch.errors import NoIris, PoorQuality
from irismatch.gallery import search
from irismatch.gallery.service import Service
from irismatch.imaging import decode
from irismatch.recognition import Recognizer

_BLOCK = 1000
_RELEASED = hasattr(Service, "load_templates")


def fill(service: Any, count: int, seed: int = 0) -> None:
    """Random templates, since each pack has its own and the time of a search does not depend on them."""
    if _RELEASED:
        store = service.load_templates
    else:
        from benchmarks.crowds import store_templates

        store = partial(store_templates, service)
    shape, random = service.store.active().pack.template_shape, np.random.default_rng(seed)
    for start in range(0, count, _BLOCK):
        names = [f"noise-{seed}-{number}" for number in range(start, min(count, start + _BLOCK))]
        store(names, random.integers(-40, 41, (len(names), *shape), dtype=np.int8))


def print_fit(paths: Sequence[str]) -> None:
    recognizer = Recognizer()
    for path in paths:
        with suppress(NoIris, PoorQuality):
            recognizer.accept(decode(Path(path).read_bytes())[0], "enroll")
            print(path)


def template(service: Service, path: str) -> Callable[[], object]:
    return partial(service.store.active().recognizer.extract, decode(Path(path).read_bytes())[0])


def upright_search(service: Service, path: str) -> Callable[[], object]:
    store, active = service.store, service.store.active()
    probe = active.recognizer.extract(decode(Path(path).read_bytes())[0]).template[None]
    shortlist = partial(search.shortlist, store.database, active, store.gallery("default"))
    if _RELEASED:
        return lambda: search.best_subjects(probe, shortlist(probe))
    from irismatch.recognition.scoring import prepare

    return lambda: search.best_subjects(probe, shortlist(prepare(probe), sweeps=["glance"]))


def main(task: str, *arguments: str) -> None:
    """`fill COUNT`, `fit IMAGE...`, or a task and its images, to do for each position that comes in."""
    cv2.setNumThreads(1)
    if task == "fit":
        print_fit(arguments)
        return
    with Service.open() as service:
        if task == "fill":
            fill(service, int(arguments[0]))
            return
        works = [{"template": template, "search": upright_search}[task](service, path) for path in arguments]
        for line in sys.stdin:
            works[int(line)]()
            print(flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
