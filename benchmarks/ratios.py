"""The speed goals, each timed beside its baseline in the same run. Most baselines are release 0.1.0."""

import io
import sys
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import cycle, islice
from pathlib import Path

from PIL import Image

from benchmarks.bench import Bench, Pair
from benchmarks.installations import Api, Installation, Work, time_each, time_in_turns
from benchmarks.jobs import listed
from benchmarks.postgres import local_postgres
from benchmarks.table import MemoryRow, Row, print_rows
from benchmarks.timing import report
from irismatch.imaging import decode
from irismatch.synthetic import generate_eye, generate_photo

_CLIENTS, _ROUNDS, _FRAMES = 4, 5, 10
_MEMORY, _MEMORY_FOR_A_TEMPLATE, _FLAT = 300e6, 120, 1.03


@dataclass(frozen=True)
class Trial:
    bench: Bench
    programs: Sequence[Installation]
    """The release, and this checkout."""
    pairs: Sequence[Pair]

    @property
    def probes(self) -> list[Path]:
        return [pair.probe for pair in self.pairs]

    @contextmanager
    def sites(self, size: int, programs: Sequence[Installation] = ()) -> Iterator[list[Installation]]:
        with ExitStack() as stack:
            sites = [
                stack.enter_context(each.on_new_data(self.bench.folder)) for each in programs or self.programs
            ]
            with ThreadPoolExecutor() as pool:
                list(pool.map(lambda site: site.fill(size), sites))
            yield sites

    def enroll(self, apis: Sequence[Api], name: str) -> Row:
        return Row(
            name, *time_each([api.work(Api.enroll) for api in apis], [pair.enrolled for pair in self.pairs])
        )

    def identify(self, apis: Sequence[Api], name: str) -> Row:
        return Row(name, *time_each([api.work(Api.identify) for api in apis], self.probes * 2))

    def in_workers(self, sites: Sequence[Installation], task: str, name: str) -> Row:
        with ExitStack() as stack:
            works = [stack.enter_context(site.working(task, self.probes)) for site in sites]
            return Row(name, *time_each(works, list(range(len(self.pairs))) * 2))


def template(trial: Trial) -> Iterator[Row]:
    with trial.sites(0) as sites:
        yield trial.in_workers(sites, "template", "Template from a decoded 640x480 image, one core").faster(
            1.35
        )


def requests(trial: Trial) -> Iterator[Row]:
    size, first = trial.bench.sizes.gallery, trial.pairs[0]
    with trial.sites(size) as sites:
        with _serving(sites) as apis:
            yield trial.enroll(apis, f"`/enroll` at {size:,}")
            yield trial.identify(apis, f"`/identify` at {size:,}, one at a time").faster(1.5)
            with sites[-1].serving("--workers", "2") as two_workers:
                yield from _under_load(trial, [*apis, two_workers])
            yield _burst(trial.bench, apis[-1])
        verify = _commands(sites, lambda _: ["verify", first.probe, "--subject", first.enrolled.stem])
        time_in_turns(verify, [None])
        yield Row("A local `irismatch verify`", *time_in_turns(verify, range(_ROUNDS))).faster(1.7)


def _under_load(trial: Trial, apis: Sequence[Api]) -> Iterator[Row]:
    probes = list(islice(cycle(trial.probes), 2 * trial.bench.sizes.repeats))
    theirs, ours, shared = time_in_turns([api.work(_press) for api in apis], [probes] * _ROUNDS, len(probes))
    yield Row(f"The same with {_CLIENTS} clients, for each request", theirs, ours).faster(1.6)
    yield Row("And with `--workers 2`", theirs, shared, "0.1.0, one worker", whole_processor_time=False)


def _burst(bench: Bench, api: Api) -> Row:
    frames = [bench.folder / f"frame-{capture}.jpg" for capture in range(_FRAMES + 1)]
    for capture, frame in enumerate(frames):
        Image.fromarray(generate_eye(10**6, capture).image).save(frame, quality=90)
    api.enroll(frames.pop(0))
    singly = api.work(lambda api, _: [api.identify(frame) for frame in frames])
    alone, together = time_in_turns(
        [singly, api.work(lambda api, _: api.identify(*frames))], range(2 * _ROUNDS)
    )
    return Row(
        f"`/identify` with a burst of {_FRAMES}", alone.each_of(_FRAMES), together, "One frame"
    ).at_most(5)


def photograph(trial: Trial) -> Iterator[Row]:
    file = io.BytesIO()
    Image.fromarray(generate_photo(1)).resize((4000, 3000)).save(file, "JPEG", quality=90)
    works = [
        Work(lambda data: Image.open(io.BytesIO(data)).load()),
        Work(lambda data: trial.bench.recognizer.extract(decode(data)[0])),
    ]
    time_in_turns(works, [file.getvalue()])
    times = time_in_turns(works, [file.getvalue()] * 2 * _ROUNDS)
    yield Row("Template from a 12-megapixel colour JPEG", *times, "Decoding it in full").at_most(1.5)


def postgres(trial: Trial) -> Iterator[Row]:
    size, ours = trial.bench.sizes.gallery, trial.programs[-1]
    with (
        local_postgres() as url,
        trial.sites(size, [ours, ours.with_settings(IRISMATCH_DATABASE_URL=url)]) as sites,
        _serving(sites) as apis,
    ):
        for route, timed in (("enroll", trial.enroll), ("identify", trial.identify)):
            row = timed(apis, f"`/{route}` at {size:,} on a local PostgreSQL")
            yield row._replace(against="SQLite", whole_processor_time=False).at_most(1.3)


def bulk(trial: Trial) -> Iterator[Row]:
    bench = trial.bench
    source, count = listed(bench.strangers, bench.folder), len(bench.strangers)
    with trial.sites(bench.sizes.gallery) as sites:
        # The first command of a run compiles what it imports.
        time_in_turns(_commands(sites, lambda _: ["enroll", trial.probes[0], "--subject", "first"]), [None])
        times = time_in_turns(_commands(sites, lambda _: ["enroll", source]), [None], count)
    yield Row(f"`enroll` of {count:,} subjects with one image each, for each", *times).faster(2)


def million(trial: Trial) -> Iterator[Row | MemoryRow]:
    size = trial.bench.sizes.million
    with trial.sites(size) as sites:
        with _serving(sites) as apis:
            yield trial.enroll(apis, f"`/enroll` at {size:,}, with every pose checked").at_most(2.5)
            yield trial.identify(apis, f"`/identify` at {size:,}")
            theirs, ours = (api.server.resident() for api in apis)
            yield MemoryRow(f"A worker's memory at {size:,}", theirs, ours, _allowed_memory(size))
        name = f"A lone search of {size:,} for an upright, enrolled eye"
        yield trial.in_workers(sites, "search", name).faster(1.7)


def dedupe(trial: Trial) -> Iterator[Row]:
    size, folder = trial.bench.sizes.deduplicated, trial.bench.folder
    with trial.sites(size) as sites:
        works = _commands(sites, lambda at: ["dedupe", "--out", folder / f"duplicates-{at}.csv"])
        yield Row(f"`dedupe` of {size:,}", *time_in_turns(works, [None])).faster(4)


def memory(trial: Trial) -> Iterator[MemoryRow]:
    size, count = trial.bench.sizes.gallery, trial.bench.sizes.requests
    with trial.sites(size, trial.programs[-1:]) as sites, _serving(sites) as [api]:
        for pair in trial.pairs:
            api.enroll(pair.enrolled)
        held = []
        for part in (count // 5, count - count // 5):
            _press(api, list(islice(cycle(trial.probes), part)))
            held.append(api.server.resident())
    early, late = held
    name = f"A worker's memory at {size:,}, after {count:,} requests"
    yield MemoryRow(name, early, late, min(_allowed_memory(size), _FLAT * early), f"After {count // 5:,}")


ROWS = {
    each.__name__: each for each in (template, requests, photograph, postgres, bulk, million, dedupe, memory)
}


def ratios(bench: Bench) -> None:
    if bench.released is None:
        report("skipped", "it needs --released PYTHON")
        return
    # Both start from compiled modules, as installed packages do, and neither's folder is written to.
    compiled = {"PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": str(bench.folder / "compiled")}
    programs = [
        Installation(str(bench.released), compiled | {"IRISMATCH_MODEL": "default"}),
        Installation(sys.executable, compiled | {"PYTHONPATH": str(Path(__file__).parents[1])}),
    ]
    # Each judges quality in its own way, and a refusal is no fair sample of the work.
    fit = programs[0].fit_to_enroll([image for pair in bench.pairs for image in pair])
    trial = Trial(bench, programs, [pair for pair in bench.pairs if fit.issuperset(pair)])
    report("irises, each with one image to enrol and one probe", str(len(trial.pairs)))
    print_rows({name: ROWS[name](trial) for name in bench.rows or ROWS})


def _allowed_memory(templates: int) -> float:
    return _MEMORY + _MEMORY_FOR_A_TEMPLATE * templates


@contextmanager
def _serving(sites: Sequence[Installation]) -> Iterator[list[Api]]:
    with ExitStack() as stack:
        yield [stack.enter_context(site.serving()) for site in sites]


def _commands(sites: Sequence[Installation], arguments: Callable[[int], list[object]]) -> list[Work]:
    def run(at: int, _: object) -> None:
        sites[at].command(*arguments(at))

    return [Work(partial(run, at)) for at in range(len(sites))]


def _press(api: Api, images: list[Path]) -> None:
    with ThreadPoolExecutor(_CLIENTS) as pool:
        list(pool.map(api.identify, images))
