"""Data sets: reading arrays, tables and image folders, and preparing batches."""

from jaxnoise.data._dataset import Dataset, Splits
from jaxnoise.data._load import load, load_like
from jaxnoise.data._named import names
from jaxnoise.data._schema import Schema
from jaxnoise.data._standardize import standardize
from jaxnoise.data._stream import ImageFiles
from jaxnoise.data._transform import Transform

__all__ = [
    "Dataset",
    "ImageFiles",
    "Schema",
    "Splits",
    "Transform",
    "load",
    "load_like",
    "names",
    "standardize",
]
