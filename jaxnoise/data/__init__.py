"""Data sets: reading arrays, tables and image folders, and preparing batches."""

from jaxnoise.data._dataset import Dataset, Splits
from jaxnoise.data._load import load, load_like
from jaxnoise.data._schema import Schema
from jaxnoise.data.images._stream import ImageFiles
from jaxnoise.data.sets._named import names
from jaxnoise.data.transforms._standardize import standardize
from jaxnoise.data.transforms._transform import Transform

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
