"""What `dynavid` and `dynavid-train` share: commands from a package, progress bars, one-line errors."""

import importlib
import logging
import os
import pkgutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from types import ModuleType

import typer
from tqdm import tqdm

from ..errors import DynaVidError
from ..progress import Progress

BAD_INPUT = 2


def run(name: str, summary: str, commands: ModuleType) -> None:
    """Run the command line whose commands are the modules of `commands`, each defining `command`."""
    app = typer.Typer(name=name, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
    app.callback(help=summary)(lambda: None)
    for module in pkgutil.iter_modules(commands.__path__):
        command = importlib.import_module(f".{module.name}", commands.__name__).command
        if isinstance(command, typer.Typer):
            app.add_typer(command, name=module.name)
        else:
            app.command(module.name)(command)
    # diffusers comments on unrelated packages as it is imported.
    os.environ.setdefault("DIFFUSERS_VERBOSITY", "error")
    logging.basicConfig(format="%(message)s")
    try:
        sys.exit(app(args=sys.argv[1:] or ["--help"], prog_name=name, standalone_mode=False))
    except (DynaVidError, OSError) as error:
        message = str(error)
    except Exception as error:
        # typer has changed which library its usage errors come from; all of them have this method.
        if not hasattr(error, "format_message"):
            raise
        message = f"{error.format_message()} See {name} --help."
    typer.echo(f"{name}: {' '.join(message.split())}", err=True)
    sys.exit(BAD_INPUT)


@contextmanager
def progress_bar(label: str) -> Iterator[Progress]:
    """A bar on a terminal, and silence in a pipe."""
    with tqdm(desc=label, disable=None, leave=False) as bar:

        def report(done: int, total: int) -> None:
            bar.total = total
            bar.update(done - bar.n)

        yield report
