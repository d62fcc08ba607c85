"""Data sets: reading arrays, tables and image folders, writing them back, and preparing batches."""

import importlib
from typing import TYPE_CHECKING, Any

from jaxnoise.data._dataset import Dataset, Splits
from jaxnoise.data._schema import Schema
from jaxnoise.data.cleaning._clean import Cleaned, clean
from jaxnoise.data.images._stream import ImageFiles
from jaxnoise.data.sets._named import names
from jaxnoise.data.transforms._standardize import standardize
from jaxnoise.data.transforms._transform import Transform

if TYPE_CHECKING:
    from jaxnoise.features._internal import load, load_like

__all__ = [
    "Cleaned",
    "Dataset",
    "ImageFiles",
    "Schema",
    "Splits",
    "Transform",
    "clean",
    "load",
    "load_like",
    "names",
    "standardize",
]


def __getattr__(name: str) -> Any:
    # These two give a table's columns as numbers, so they live with the encoder of columns.
    if name in ("load", "load_like"):
        return getattr(importlib.import_module("jaxnoise.features._internal"), name)
    raise AttributeError(f"module 'jaxnoise.data' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
