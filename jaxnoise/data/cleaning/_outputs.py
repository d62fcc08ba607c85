"""A new file or folder, written whole or not at all, and never in the place of another."""

import contextlib
import shutil
import uuid
from collections.abc import Iterator
from pathlib import Path

from jaxnoise._errors import InputError
from jaxnoise._files import replacing


def check_out(out: Path, source: Path | None) -> None:
    """``source`` is None for a named set."""
    if source is not None and not source.exists():
        return  # The reader says so.
    if source is not None and out.resolve().is_relative_to(source.resolve()):
        place = "the data itself" if out.resolve() == source.resolve() else f"inside {source}"
        raise InputError(f"{out} is {place}, which clean never writes to; give another --out")
    is_folder = source is not None and source.is_dir()
    if out.exists() and not (is_folder and out.is_dir() and not any(out.iterdir())):
        raise InputError(f"{out} exists, and clean writes over nothing; delete it, or give another")
    suffix = ".npz" if source is None else _suffix(source)
    if not is_folder and _suffix(out) != suffix:
        raise InputError(f"clean keeps the data's format, so give an --out that ends in {suffix}")


def _suffix(path: Path) -> str:
    return "".join(path.suffixes[-2 if path.suffix.lower() == ".gz" else -1 :]).lower()


@contextlib.contextmanager
def new_file(out: Path) -> Iterator[Path]:
    with _naming(out), replacing(out) as partial:
        yield partial


@contextlib.contextmanager
def new_folder(out: Path) -> Iterator[Path]:
    out = out.resolve()
    partial = out.with_name(f".{out.name[:50]}.{uuid.uuid4().hex[:8]}.partial")
    try:
        with _naming(out):
            partial.mkdir(parents=True)
            yield partial
            if out.exists():
                out.rmdir()
            partial.rename(out)
    finally:
        shutil.rmtree(partial, ignore_errors=True)


@contextlib.contextmanager
def _naming(out: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        cause = error.strerror or str(error)
        raise InputError(f"cannot write {out} ({cause}: {error.filename or out})") from None
