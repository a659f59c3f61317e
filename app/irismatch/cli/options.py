"""Arguments and options that several commands take."""

import gc
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from irismatch.errors import InvalidRequest, NoDatabase
from irismatch.options import GALLERY

if TYPE_CHECKING:
    from irismatch.client import Client
    from irismatch.gallery.service import Service

Source = Annotated[
    Path,
    typer.Argument(
        help="A CSV (path, subject, eye, set), a folder with a subfolder per subject, or a data set."
    ),
]
Url = Annotated[
    str | None,
    typer.Option(
        envvar="IRISMATCH_URL",
        help="A server to ask, with IRISMATCH_API_KEY, in place of the local data folder.",
    ),
]
InGallery = Annotated[str, typer.Option("--gallery", help=GALLERY.description)]
Model = Annotated[str, typer.Option(metavar="PACK", help="A pack's path, or a bundled pack's name.")]


@contextmanager
def _loading() -> Iterator[None]:
    """The libraries make many objects as they load, and hardly any garbage, so none is looked for."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


@_loading()
def connect(url: str | None, gallery: str = GALLERY.default, create: bool = False) -> "Client":
    from irismatch.client import Client

    return Client(url, gallery=gallery, create=create)


@contextmanager
def connect_to_look(url: str | None, gallery: str = GALLERY.default) -> Iterator["Client"]:
    """For a question about images alone. If there is no database, a throwaway one answers it."""
    with _loading():
        from irismatch.client import Client
        from irismatch.settings import Settings

    with ExitStack() as stack:
        try:
            client = connect(url, gallery)
        except NoDatabase:
            if Settings.from_environment().database_url:
                raise
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
            client = Client(
                gallery=gallery, settings=Settings(data_dir=folder, config_dir=folder, index_url=None)
            )
        yield stack.enter_context(client)


@_loading()
def open_service(create: bool = False) -> "Service":
    """Only a command that adds something may `create` a database. For any other, the folder was mistyped."""
    from irismatch.gallery.service import Service

    return Service.open(create=create)


def require_torch() -> None:
    if not find_spec("torch"):
        raise InvalidRequest("Training needs PyTorch. Install irismatch with its `train` extra.")
