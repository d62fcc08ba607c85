"""Writing a file whole or not at all, and never over a file of the user's.

A command calls ``check_output`` before it starts its work, and ``write_output`` at the end.
"""

import contextlib
import os
import re
import shutil
import uuid
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from jaxnoise._errors import InputError

# Far enough into a page to get past its styles.
_BYTES_CHECKED = 2**16
# These stand for a file that the shell opened, even when that is an ordinary one.
_REDIRECTED = ("/dev/stdout", "/dev/stderr", "/dev/fd/")


class Form(NamedTuple):
    """A kind of output: what messages call it, and a pattern for how its files begin."""

    name: str
    start: bytes


def _csv(name: str, header: bytes) -> Form:
    return Form(name, rb"(\xef\xbb\xbf)?%b\r?\n" % header)


def _page(name: str, command: bytes) -> Form:
    # Release 1.0's pages name their command in the heading, and later ones in a meta tag.
    return Form(name, rb'<!doctype html>.*(class="eyebrow">|content=")jaxnoise %b\b' % command)


PREDICTIONS = _csv(
    "a table of predictions",
    rb"id,predicted,confidence(,predicted_\d+,confidence_\d+)*(,unfamiliar)?",
)
ISSUES = _csv(
    "an audit's ranking",
    rb"id,label,suggested,score,flag(,outlier,copy_of,in_test)?(,missing,extra)?(,finding)?",
)
CONSENSUS = _csv("an audit's consensus", rb"id,label,confidence")
ANNOTATORS = _csv("an audit's table of annotators", rb"annotator,votes,accuracy(,low,high)?")
AUDIT_SUMMARY = Form("an audit's summary", rb'\{.*"noise_rate_range":')
AUDIT_PAGE = _page("an audit's page", b"audit")
RUNS_PAGE = _page("a page of runs", b"report")
# A PNG of 1,320 by 432 pixels, drawn by Matplotlib.
DEMO_PLOT = Form("the demo's plot", rb"\x89PNG.{8}IHDR\0\0\x05\x28\0\0\x01\xb0.*Matplotlib")
# ONNX names its producer. jax.export's file has no signature, but the program near its start has.
EXPORTED_MODEL = Form(
    "an exported model", rb"\x08.\x12\x08jaxnoise|.{0,4096}ML\xefR.{1,2}StableHLO"
)
TOKENIZER = Form("an exported tokenizer", rb'\{"padding": \{"strategy": "BatchLongest"')


def check_output(path: str | os.PathLike[str], form: Form) -> None:
    """Refuses a path that cannot be written, or that holds anything but an output of this form."""
    path = Path(path)
    with _writing(path):
        if path.is_dir():
            raise InputError(f"{path} is a folder; give the name of a file")
        if _is_stream(path):
            return
        folder = next(parent for parent in path.resolve().parents if parent.exists())
        if not (folder.is_dir() and os.access(folder, os.W_OK)):
            raise InputError(f"cannot write {path}: {folder} is not a folder that you may write in")
        is_foreign = path.exists() and path.stat().st_size and not has_form(path, form)
    if is_foreign:
        raise InputError(
            f"will not overwrite {path}, which is not {form.name} from jaxnoise; "
            "give another --out, or move that file"
        )


def has_form(path: Path, form: Form) -> bool:
    with path.open("rb") as file:
        return bool(re.match(form.start, file.read(_BYTES_CHECKED), re.DOTALL))


def write_output(path: str | os.PathLike[str], content: bytes) -> None:
    """Writes a file atomically, with any folders that it needs. A pipe or device is written to."""
    path = Path(path)
    with _writing(path):
        if _is_stream(path):
            with path.open("ab") as stream:
                stream.write(content)
        else:
            with replacing(path) as partial:
                partial.write_bytes(content)


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Gives a path to write to, which takes the place of ``path`` if the block succeeds."""
    path = path.resolve()  # Or a link would be replaced, and its target left stale.
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name[:50]}.{uuid.uuid4().hex[:8]}.partial")
    try:
        yield partial
        with partial.open("rb+") as file:
            os.fsync(file.fileno())
        # A private file stays private. There may be no old file, and some disks have no modes.
        with contextlib.suppress(OSError):
            shutil.copymode(path, partial)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def _is_stream(path: Path) -> bool:
    return str(path).startswith(_REDIRECTED) or (path.exists() and not path.is_file())


@contextlib.contextmanager
def _writing(path: Path) -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:  # The reader has had enough, as `head` does. Click ends quietly.
        raise
    except OSError as error:
        raise InputError(f"cannot write {path} ({error.strerror}); choose another file") from error
