"""Two installations side by side, each with its own Python and data, and timed in turns."""

import os
import resource
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

import httpx

from benchmarks.sites import START, Server, command, serve, site_settings
from irismatch.synthetic import generate_eye

_WORKER = [str(Path(__file__).with_name("worker.py"))]
_IN_A_TURN = 10


class Work(NamedTuple):
    do: Callable[[Any], object]
    process: int | None = None
    """The lasting process that does it. Without one, it runs here or in commands that it waits for."""


class Times(NamedTuple):
    """Seconds for each item: the median by the clock, and the mean of processor time."""

    clock: float
    processor: float

    def each_of(self, count: int) -> "Times":
        return Times(self.clock / count, self.processor / count)


@dataclass(frozen=True)
class Installation:
    python: str
    environment: dict[str, str]

    def with_settings(self, **environment: str) -> "Installation":
        return Installation(self.python, self.environment | environment)

    @contextmanager
    def on_new_data(self, folder: Path) -> Iterator["Installation"]:
        with tempfile.TemporaryDirectory(dir=folder) as data:
            yield self.with_settings(**site_settings(data))

    def fill(self, count: int) -> None:
        self._ask_worker("fill", count)

    def fit_to_enroll(self, images: Sequence[Path]) -> set[Path]:
        return set(map(Path, self._ask_worker("fit", *images).splitlines()))

    def command(self, *arguments: object) -> str:
        return command(*arguments, program=self._program, **self.environment)

    @contextmanager
    def working(self, task: str, images: Sequence[Path]) -> Iterator[Work]:
        """One of the worker's tasks, which takes an image's position."""
        with subprocess.Popen(
            self._worker(task, *images),
            env=os.environ | self.environment,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        ) as worker:

            def do(position: int) -> None:
                print(position, file=worker.stdin, flush=True)
                if not (worker.stdout and worker.stdout.readline()):
                    raise RuntimeError(f"The worker of {self.python} has stopped.")

            do(0)
            yield Work(do, worker.pid)

    @contextmanager
    def serving(self, *options: str) -> Iterator["Api"]:
        key = {"Authorization": f"Bearer {self.environment['IRISMATCH_API_KEY']}"}
        with (
            serve(*options, program=self._program, **self.environment) as server,
            httpx.Client(base_url=server.url, headers=key, timeout=120) as http,
        ):
            # The first request builds what later ones find ready.
            http.post("/identify", files={"image": generate_eye(0).png()}).raise_for_status()
            yield Api(http, server)

    @property
    def _program(self) -> list[str]:
        return [self.python, "-P", *START]

    def _ask_worker(self, *arguments: object) -> str:
        return subprocess.check_output(self._worker(*arguments), env=os.environ | self.environment, text=True)

    def _worker(self, *arguments: object) -> list[str]:
        # -P keeps the script's neighbours from shadowing modules.
        return [self.python, "-P", *_WORKER, *map(str, arguments)]


@dataclass(frozen=True)
class Api:
    """Plain HTTP, which both installations speak."""

    http: httpx.Client
    server: Server

    def enroll(self, image: Path) -> None:
        self._post("/enroll", [image], subject_id=image.stem)

    def identify(self, *images: Path) -> None:
        self._post("/identify", images)

    def work(self, do: Callable[["Api", Any], object]) -> Work:
        return Work(partial(do, self), self.server.process)

    def _post(self, route: str, images: Sequence[Path], **form: str) -> None:
        files = [("image", image.read_bytes()) for image in images]
        self.http.post(route, data=form, files=files).raise_for_status()


def time_each(works: Sequence[Work], items: Sequence[object]) -> list[Times]:
    """For short work, in turns of several items. A median of single ones would hide the slow ones."""
    size = min(_IN_A_TURN, len(items))
    turns = [items[start : start + size] for start in range(0, len(items) - size + 1, size)]
    batched = [work._replace(do=partial(_for_each, work.do)) for work in works]
    times = time_in_turns(batched, turns, size)
    # Later rows count on every image having been enrolled.
    time_in_turns(batched, [items[len(turns) * size :]])
    return times


def _for_each(do: Callable[[Any], object], items: Sequence[object]) -> None:
    for item in items:
        do(item)


def time_in_turns(works: Sequence[Work], items: Sequence[object], count: int = 1) -> list[Times]:
    """Each item, of `count` things, goes to each work in turn, so that a noisy moment hits all alike."""
    clocks: list[list[float]] = [[] for _ in works]
    processors = [0.0] * len(works)
    for item in items:
        for at, work in enumerate(works):
            used, started = _processor_time(work.process), time.perf_counter()
            work.do(item)
            clocks[at].append(time.perf_counter() - started)
            processors[at] += _processor_time(work.process) - used
    return [
        Times(median(clock), used / len(items)).each_of(count)
        for clock, used in zip(clocks, processors, strict=True)
    ]


def _processor_time(process: int | None) -> float:
    if process is None:
        children = resource.getrusage(resource.RUSAGE_CHILDREN)
        return time.process_time() + children.ru_utime + children.ru_stime
    # The id that Linux's clock_getcpuclockid(3) gives. /proc counts only hundredths of a second.
    return time.clock_gettime(~process << 3 | 2)
