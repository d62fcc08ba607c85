"""From what the user typed (a name, a path or a hub id) to an encoder."""

import importlib
import os
import pkgutil
import re
from pathlib import Path

from jaxnoise._errors import InputError, unknown
from jaxnoise.models import _hub as hub
from jaxnoise.models import _pretrained as pretrained
from jaxnoise.models.encoders import _families
from jaxnoise.models.encoders._encoder import Encoder, Kind
from jaxnoise.models.encoders._families.resnet import ResNetEncoder
from jaxnoise.models.encoders._model_files import ModelFiles

FAMILIES: list[type[Encoder]] = [
    importlib.import_module(f"{_families.__name__}.{module.name}").ENCODER
    for module in pkgutil.iter_modules(_families.__path__)
]
PUBLISHED = {name: place for family in FAMILIES for name, place in family.published.items()}
HUB_ID = re.compile(r"\w[\w.-]*/\w[\w.-]*(@[\w.-]+)?", re.ASCII)
WeightsUnavailable = hub.WeightsUnavailable

_latest: dict[Kind, Encoder] = {}  # So that its weights and tokenizer are read only once.


def load_encoder(asked: str | os.PathLike[str]) -> Encoder:
    """The encoder, whose files are downloaded unless they were before.

    Raises:
        WeightsUnavailable: If a download fails.
        InputError: If there is no such encoder, or it is of no supported family.
    """
    name, location = _locate(os.fspath(asked))
    files = ModelFiles(location)
    try:
        family = _family(name, files)
        files.absent = family.unpublished.get(name, ())
        encoder = family(name, files)
    except (KeyError, TypeError, AttributeError) as error:
        raise InputError(
            f"the settings of {files} are incomplete ({error}); use the model's own JSON files"
        ) from error
    latest = _latest.get(encoder.kind)
    if latest is None or (latest.name, latest.digest) != (name, encoder.digest):
        _latest[encoder.kind] = encoder
    return _latest[encoder.kind]


def kind_of(asked: str | os.PathLike[str]) -> Kind:
    """What an encoder reads. This downloads no weights."""
    name, location = _locate(os.fspath(asked))
    return _family(name, ModelFiles(location)).kind


def _locate(asked: str) -> tuple[str, Path | str]:
    """The name to store, which holds from any working folder, and where the files are."""
    if asked in PUBLISHED:
        place = PUBLISHED[asked]
        return asked, Path(place) if Path(place).is_absolute() else place
    path = Path(asked).expanduser().absolute()
    if asked and path.exists():
        config = path.with_name("config.json")
        # A ResNet's file stands alone. One that transformers saved needs the rest of its folder.
        if path.name == pretrained.WEIGHTS and config.is_file():
            path = path.parent if b'"model_type"' in config.read_bytes() else path
        return str(path), path
    if not asked or asked.isidentifier():
        raise unknown("encoder", asked, [*PUBLISHED, "FOLDER", "OWNER/MODEL"])
    if path.suffix == ".safetensors" or not HUB_ID.fullmatch(asked) or re.search(r"--|\.\.", asked):
        raise InputError(
            f"there is no file of weights or folder {asked!r}; give one, a hub id, "
            f"or one of {', '.join(PUBLISHED)}"
        )
    for name, place in PUBLISHED.items():
        if asked in (place, place.partition("@")[0]):
            return name, place
    repository, _, revision = asked.partition("@")
    try:
        # The hub's cache keeps each commit's files in a folder named after it.
        commit = hub.fetch(repository, "config.json", revision or "main").parent.name
    except hub.NotOnHub as error:
        raise InputError(
            f"{asked} is neither a folder here nor a model on the Hugging Face hub; check the name"
        ) from error
    except WeightsUnavailable as error:
        raise WeightsUnavailable(f"{asked} is not a folder here, and jaxnoise {error}") from error
    return f"{repository}@{commit}", f"{repository}@{commit}"


def _family(name: str, files: ModelFiles) -> type[Encoder]:
    for family in FAMILIES:
        if name in family.published:
            return family
    if isinstance(files.location, Path) and files.location.is_file():
        return ResNetEncoder  # The other families need more than their weights.
    config = files.json("config.json")
    for family in FAMILIES:
        if family.accepts(config):
            return family
    found = config.get("model_type") or config.get("architecture") or "unknown"
    raise InputError(
        f"{files} is a model of type {found}, which is not supported; choose one of these "
        f"families: {'; '.join(family.family for family in FAMILIES)}"
    )
