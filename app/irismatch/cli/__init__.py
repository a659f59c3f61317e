"""The `irismatch` command. Modules import heavy libraries inside their commands, so help comes at once."""

import atexit
import gc
import os
import sys
import traceback
import warnings
from io import TextIOWrapper

import typer

from irismatch.cli import (
    audit,
    duplicates,
    enroll,
    evaluate,
    extract,
    galleries,
    matching,
    operations,
    papers,
    subjects,
    train,
)
from irismatch.cli.output import EXIT_ERROR, complain
from irismatch.errors import IrismatchError

app = typer.Typer(
    help="Enrol, identify and verify irises.",
    no_args_is_help=True,
    add_completion=False,
    # A rich traceback can print local variables, which here are keys and images.
    pretty_exceptions_enable=False,
)
app.command()(enroll.enroll)
app.command()(matching.identify)
app.command()(matching.verify)
app.command()(matching.inspect)
app.add_typer(subjects.app, name="subjects")
app.add_typer(galleries.app, name="galleries")
app.add_typer(duplicates.app, name="duplicates")
app.add_typer(audit.app, name="audit")
app.command()(evaluate.evaluate)
app.command()(evaluate.calibrate)
app.command()(extract.extract)
app.command()(train.train)
operations.register(app)
papers.register(app)


def main() -> None:
    # Work is spread over the cores an image at a time, so the libraries' threads would only compete with it.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    os.environ.setdefault("OPENCV_FOR_THREADS_NUM", "1")
    # Pydantic would search every installed package for plugins, and show them each request.
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "__all__")
    # Python would spend a sixth of a short command on looking for garbage as it exits.
    atexit.register(gc.freeze)
    # Whatever matters about a damaged or oversized image reaches the user as an error.
    warnings.filterwarnings("ignore", module="PIL")
    if isinstance(sys.stdout, TextIOWrapper):
        # A name that the terminal cannot encode must not turn a match into an error.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app()
    except IrismatchError as error:
        complain(f"{error.code}: {error}")
    except OSError as error:
        complain(f"error: {error}")
    except Exception:
        # Left to itself Python would exit with 1, which scripts read as "no match".
        traceback.print_exc()
    sys.exit(EXIT_ERROR)
