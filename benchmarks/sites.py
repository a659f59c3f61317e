"""Throwaway installations: a real store, real commands and real server processes."""

import os
import re
import secrets
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import httpx

from benchmarks.bench import Bench
from benchmarks.crowds import store_templates
from irismatch.gallery.service import Service

START = ["-c", "from irismatch.cli import main; main()"]
IRISMATCH = [sys.executable, *START]
_EMPTY_APP = [sys.executable, "-m", "uvicorn", "--no-access-log", "benchmarks.empty_app:app"]


@contextmanager
def site(bench: Bench, templates: int = 0) -> Iterator[Path]:
    """Point this process and its commands at a new installation with a crowd in its default gallery."""
    with tempfile.TemporaryDirectory(dir=bench.folder) as folder:
        os.environ.update(site_settings(folder))
        fill(bench, templates)
        yield Path(folder)


def site_settings(folder: str) -> dict[str, str]:
    return {
        "IRISMATCH_DATA_DIR": f"{folder}/data",
        "IRISMATCH_CONFIG_DIR": f"{folder}/config",
        "IRISMATCH_API_KEY": secrets.token_hex(),
    }


def fill(bench: Bench, templates: int) -> None:
    with Service.open() as service:
        stored = 0
        for block in bench.crowd(templates) if templates else []:
            store_templates(service, [f"crowd-{stored + number}" for number in range(len(block))], block)
            stored += len(block)


def command(*arguments: object, program: Sequence[str] = IRISMATCH, **environment: str) -> str:
    done = subprocess.run(
        [*program, *map(str, arguments)], env=os.environ | environment, capture_output=True, text=True
    )
    # One is an answer: no match, or some files refused.
    if done.returncode not in (0, 1) or "Traceback" in done.stderr:
        raise RuntimeError(done.stderr)
    return done.stdout


@dataclass(frozen=True)
class Server:
    url: str
    process: int
    ready_after: float

    def resident(self, field: str = "VmRSS") -> int:
        """The bytes of memory that it holds."""
        return (
            int(re.findall(rf"{field}:\s*(\d+)", Path(f"/proc/{self.process}/status").read_text())[0]) * 1024
        )

    def memory(self) -> str:
        return f"{self.resident() / 1e6:.0f} MB, peak {self.resident('VmHWM') / 1e6:.0f} MB"


@contextmanager
def serve(
    *options: str, empty: bool = False, program: Sequence[str] = IRISMATCH, **environment: str
) -> Iterator[Server]:
    """`irismatch serve` on the current site, or the `empty` baseline."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    url, program = f"http://127.0.0.1:{port}", _EMPTY_APP if empty else [*program, "serve", *options]
    with tempfile.TemporaryFile() as log, httpx.Client() as http:
        started = time.perf_counter()
        process = subprocess.Popen(
            [*program, "--port", str(port)], env=os.environ | environment, stdout=log, stderr=log
        )
        try:
            while not _answers(http, url):
                if process.poll() is not None:
                    log.seek(0)
                    raise RuntimeError(log.read().decode())
                time.sleep(0.02)
            yield Server(url, process.pid, time.perf_counter() - started)
        finally:
            process.terminate()
            process.wait()


def _answers(http: httpx.Client, url: str) -> bool:
    with suppress(httpx.TransportError):
        return http.get(f"{url}/health").is_success
    return False
