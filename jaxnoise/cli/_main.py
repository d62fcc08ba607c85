"""The entry point, which turns errors and warnings into single lines."""

import logging
import os
import sys
import warnings
from typing import Any, NoReturn

import click

import jaxnoise
from jaxnoise.cli._audit import audit, report
from jaxnoise.cli._clean import clean
from jaxnoise.cli._demo import demo
from jaxnoise.cli._list import list_names
from jaxnoise.cli._predict import export, predict
from jaxnoise.cli._train import sweep, train


@click.group(
    commands=[demo, train, sweep, audit, clean, predict, export, report, list_names],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(jaxnoise.__version__, prog_name="jaxnoise")
def command_line() -> None:
    """Train on labels you don't trust, and find the wrong ones.

    Try `jaxnoise demo`, or `jaxnoise audit DATA --out audit` on your own table or image folder.
    """


def _stop(message: object, status: int) -> NoReturn:
    click.echo(f"error: {' '.join(str(message).splitlines())}", err=True)
    sys.exit(status)


def _show_warning(message: Warning | str, *_: Any, **__: Any) -> None:
    if "compilation cache" in str(message):
        from jaxnoise.training._internal import process

        if process.drop_damaged_compilation(str(message)):
            return
    click.echo(f"warning: {message}", err=True)


def _show_unraisable(event: Any) -> None:
    # After a failed read or write, which we report, Orbax's other transfers find their loop gone.
    if str(event.exc_value) != "Event loop is closed":
        sys.__unraisablehook__(event)


def main() -> None:
    os.environ.setdefault("NO_GCE_CHECK", "true")
    os.environ.setdefault("HF_HUB_VERBOSITY", "error")  # It logs each try of a failing download.
    warnings.filterwarnings("ignore", ".*EXIF data")  # The image is read all the same.
    warnings.showwarning, sys.unraisablehook = _show_warning, _show_unraisable
    handler = logging.StreamHandler()
    # Orbax logs the errors that it raises, and asyncio logs those of Orbax's other transfers.
    handler.addFilter(lambda record: record.name not in ("absl", "asyncio"))
    logging.addLevelName(logging.WARNING, "warning")
    logging.basicConfig(handlers=[handler], format="%(levelname)s: %(message)s")
    try:
        command_line.main(prog_name="jaxnoise", standalone_mode=False)
    except click.exceptions.NoArgsIsHelpError as error:
        click.echo(error.format_message())
    except click.UsageError as error:
        _stop(error.format_message(), 2)
    except (jaxnoise.InputError, FileNotFoundError, NotADirectoryError, PermissionError) as error:
        _stop(error, 2)
    except (jaxnoise.TrainingError, OSError) as error:
        _stop(error, 1)
    except MemoryError:
        _stop("out of memory; use fewer or smaller examples, as with --set data.limit=N", 1)
    except click.Abort:
        _stop("interrupted; run the same command to resume", 130)
