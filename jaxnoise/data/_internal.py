"""What the other packages use of this one. None of it is promised to users."""

from jaxnoise.data._cache import cache_dir
from jaxnoise.data._dataset import Trusted, Votes, source_digest
from jaxnoise.data._load import load_quietly, warn_of_columns
from jaxnoise.data._source import DataSource, LabelSource, TrustedSource
from jaxnoise.data.images._photos import original_path, whole_picture
from jaxnoise.data.labels._sampling import balanced_ids
from jaxnoise.data.tables._csv import guard, write_csv
from jaxnoise.data.tables._numbers import MISSING, Numbers, is_numeric, strays
from jaxnoise.data.tables._table import Table, fold, texts, user_path
from jaxnoise.data.transforms._transform import warn_of_unused_augmentations

__all__ = [
    "MISSING",
    "DataSource",
    "LabelSource",
    "Numbers",
    "Table",
    "Trusted",
    "TrustedSource",
    "Votes",
    "balanced_ids",
    "cache_dir",
    "fold",
    "guard",
    "is_numeric",
    "load_quietly",
    "original_path",
    "source_digest",
    "strays",
    "texts",
    "user_path",
    "warn_of_columns",
    "warn_of_unused_augmentations",
    "whole_picture",
    "write_csv",
]
