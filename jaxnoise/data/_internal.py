"""What the other packages use of this one. None of it is promised to users."""

from jaxnoise.data._assemble import as_read, removed_from
from jaxnoise.data._cache import cache_dir
from jaxnoise.data._dataset import Trusted, Votes, source_digest
from jaxnoise.data._labelled_arrays import labelled_arrays
from jaxnoise.data._read import read_like, read_splits, stored_reading
from jaxnoise.data._source import DataSource, LabelSource, TrustedSource
from jaxnoise.data._trees import unpack
from jaxnoise.data.images._photos import original_path, whole_picture
from jaxnoise.data.labels._classes import spelling
from jaxnoise.data.labels._label_set import LabelSet, in_order
from jaxnoise.data.labels._sampling import balanced_ids
from jaxnoise.data.labels._sets import refuse_joined, values_of
from jaxnoise.data.tables._csv import guard, write_csv
from jaxnoise.data.tables._files import SUFFIXES as TABLE_SUFFIXES
from jaxnoise.data.tables._numbers import MISSING, Numbers, is_number, is_numeric, strays
from jaxnoise.data.tables._roles import numbered
from jaxnoise.data.tables._table import Table, fold, texts, user_path
from jaxnoise.data.tables._unnamed import not_a_table
from jaxnoise.data.transforms._transform import warn_of_unused_augmentations
from jaxnoise.data.words._chains import Chains
from jaxnoise.data.words._tags import may_follow, spans, tags_of
from jaxnoise.data.words._words import Words
