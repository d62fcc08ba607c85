"""What the other packages use of this one. None of it is promised to users."""

from jaxnoise.data._cache import cache_dir
from jaxnoise.data._csv import guard, write_csv
from jaxnoise.data._sampling import balanced_ids
from jaxnoise.data._transform import warn_of_unused_augmentations

__all__ = ["balanced_ids", "cache_dir", "guard", "warn_of_unused_augmentations", "write_csv"]
