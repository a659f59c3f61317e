"""Running the application under uvicorn."""

import gc
import multiprocessing
import os
import signal
import socket
import sys
import tempfile
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import uvicorn

from irismatch.api import logs
from irismatch.api.app import App
from irismatch.api.protocol import BoundedHttp
from irismatch.errors import InvalidSettings
from irismatch.gallery.service import Service
from irismatch.settings import Settings

_OPTIONS: dict[str, Any] = {
    "lifespan": "on",
    "http": BoundedHttp,
    "ws": "none",
    # Its access log would print paths, which name subjects.
    "access_log": False,
    "server_header": False,
    "proxy_headers": False,
    "timeout_graceful_shutdown": 30,
    # Longer than clients keep an idle connection, so that neither side writes to one that the other closed.
    "timeout_keep_alive": 75,
}


def serve(
    settings: Settings, host: str, port: int, workers: int, announce: Callable[[Service, str], None]
) -> None:
    """Until SIGTERM or Ctrl-C, which let the requests under way finish."""
    with _listen(host, port) as probe:
        port = probe.getsockname()[1]
    # Opened here first, so that a wrong key or setting is one message and not one for each worker.
    app = App(settings)
    shown = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    announce(app.service, f"http://[{shown}]:{port}" if ":" in shown else f"http://{shown}:{port}")
    # uvicorn raises the signal again once it has stopped, which by default would read as a failure.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    options = {"host": host, "port": port, "log_config": logs.CONFIG, **_OPTIONS}
    if workers == 1:
        _keep_what_is_loaded()
        uvicorn.run(app, workers=1, **options)
        return
    app.service.close()
    os.environ["IRISMATCH_THREADS"] = str(settings.threads or max(1, app.service.threads // workers))
    with tempfile.TemporaryDirectory(prefix="irismatch-metrics-") as folder:
        os.environ["PROMETHEUS_MULTIPROC_DIR"] = folder
        uvicorn.run(
            f"{__name__}:worker", factory=True, workers=workers, timeout_worker_healthcheck=60, **options
        )


def worker() -> App:
    """One of several processes. It stops with its parent, which when killed cannot tell it to."""

    def follow_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            signal.raise_signal(signal.SIGTERM)

    threading.Thread(target=follow_parent, name="follow the parent", daemon=True).start()
    app = App()
    _keep_what_is_loaded()
    return app


def _keep_what_is_loaded() -> None:
    """A full search for garbage would stop every request while it goes through the libraries' objects."""
    gc.collect()
    gc.freeze()


@contextmanager
def serve_in_background(settings: Settings) -> Iterator[str]:
    """A quiet server on a free loopback port, in a thread. Yields its address."""
    server = uvicorn.Server(uvicorn.Config(App(settings), log_config=None, **_OPTIONS))
    with _listen("127.0.0.1", 0) as listener:
        address = f"http://127.0.0.1:{listener.getsockname()[1]}"
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        thread.start()
        try:
            yield address
        finally:
            server.should_exit = True
            thread.join()


def _listen(host: str, port: int) -> socket.socket:
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else "no such address"
        raise InvalidSettings(
            f"Cannot listen on {host}:{port}: {cause}. Choose another --host or --port."
        ) from None
