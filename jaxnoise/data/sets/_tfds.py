"""Classification sets of tensorflow-datasets, read without TensorFlow."""

import contextlib
import dataclasses
import io
import os
import sys
from collections.abc import Iterator
from typing import Any

import numpy as np

from jaxnoise._errors import InputError
from jaxnoise._messages import listed, one_line
from jaxnoise.data._arrays import from_arrays
from jaxnoise.data._source import Examples, Source
from jaxnoise.data.images._stream import ImageFiles
from jaxnoise.data.labels._classes import as_labels
from jaxnoise.data.tables._table import from_records

_SPLITS = {"validation": "val"}


@contextlib.contextmanager
def local_tfds() -> Iterator[Any]:
    """tensorflow-datasets, kept from probing for a cloud machine or reading its cloud index."""
    os.environ.setdefault("NO_GCE_CHECK", "true")
    import tensorflow_datasets as tfds

    visibility = tfds.core.visibility
    with visibility.set_availables_tmp([visibility.DatasetType.TFDS_PUBLIC]):
        yield tfds


def read_tfds(name: str) -> Source:
    """Reads ``NAME[/CONFIG][:VERSION]`` from ``$TFDS_DATA_DIR``, preparing it if need be."""
    with local_tfds() as tfds, contextlib.redirect_stdout(sys.stderr):
        try:
            return _read(tfds, name)
        except tfds.core.registered.DatasetNotFoundError:
            raise InputError(
                f"tensorflow-datasets has no data set {name!r}; see its catalogue for the names, "
                "or set TFDS_DATA_DIR to where yours is prepared"
            ) from None
        except ImportError as error:
            raise InputError(f"tfds:{name} needs {_remedy(error)}") from None
        except InputError:
            raise
        except (ValueError, AssertionError, OSError, tfds.download.DownloadError) as error:
            # A builder's instructions for a manual download take several lines.
            raise InputError(f"tfds:{name}: {' '.join(str(error).split())}") from None


def _remedy(error: ImportError) -> str:
    while isinstance(error.__cause__, ImportError):  # tfds wraps it, and loses the name.
        error = error.__cause__
    module = (error.name or "").partition(".")[0]
    if module == "tensorflow":
        return "TensorFlow to be prepared; run: pip install 'jaxnoise[tensorflow]'"
    return f"a package that is not installed ({one_line(error)}); install it"


def _read(tfds: Any, name: str) -> Source:
    # tfds reads the variable only when it is imported.
    builder = tfds.builder(name, try_gcs=False, data_dir=os.environ.get("TFDS_DATA_DIR"))
    input_key, label_key = _keys(tfds, builder.info, name)
    if not builder.is_prepared():
        builder.download_and_prepare(
            # ArrayRecord, the quicker to read at random, exists only for Linux.
            file_format="array_record" if sys.platform == "linux" else "parquet",
            download_config=tfds.download.DownloadConfig(try_download_gcs=False),
        )
    if "train" not in builder.info.splits:
        raise InputError(
            f"tfds:{name} has no train split, only {listed(list(builder.info.splits))}"
        )
    if builder.info.file_format not in tfds.core.FileFormat.with_random_access():
        raise InputError(
            f"tfds:{name} was prepared as {builder.info.file_format.value}, which cannot be read "
            "in any order; set TFDS_DATA_DIR to another folder to prepare it again"
        )
    splits = {}
    for split in builder.info.splits:
        examples = _read_split(tfds, builder, split, input_key, label_key)
        if examples is not None:
            splits[_SPLITS.get(split, split)] = examples
    if "val" in splits and ("test" not in splits or splits["test"].labels is None):
        splits["test"] = splits.pop("val")
    names = getattr(builder.info.features[label_key], "names", None)
    return Source(splits, class_names=tuple(names) if names else None)


def _keys(tfds: Any, info: Any, name: str) -> tuple[str, str]:
    """The features that are the input and the label."""
    keys = info.supervised_keys or ("image", "label")
    if not all(isinstance(key, str) and key in info.features for key in keys[:2]):
        raise InputError(f"tfds:{name} does not name one input and one label; choose another set")
    inputs, label = info.features[keys[0]], info.features[keys[1]]
    if label.shape != () or isinstance(inputs, tfds.features.Text):
        raise InputError(
            f"tfds:{name} is not a set of images, arrays or table rows with one class each; "
            "turn it into arrays and give those"
        )
    return keys[0], keys[1]


def _read_split(
    tfds: Any, builder: Any, split: str, input_key: str, label_key: str
) -> Examples | None:
    origin = f"tfds:{builder.name} ({split})"
    feature = builder.info.features[input_key]
    are_images = isinstance(feature, tfds.features.Image)
    decoders = {input_key: tfds.decode.SkipDecoding()} if are_images else None
    records = builder.as_data_source(split, decoders=decoders)
    if not len(records):
        return None
    inputs, values = [], []
    for record in records:
        values.append(record[label_key])
        if not are_images:
            inputs.append(record[input_key])
    labels: np.ndarray | None = as_labels(values, origin)
    if isinstance(builder.info.features[label_key], tfds.features.ClassLabel):
        known = [None if value == -1 else value for value in values]  # -1 means withheld.
        labels = as_labels(known, origin) if any(value != -1 for value in values) else None
    ids = np.arange(len(values))
    if are_images:
        files = ImageFiles(ids, lambda row: io.BytesIO(records[int(row)][input_key]))
        if feature.shape[-1] == 1:
            files = dataclasses.replace(files, _image_shape=(*files.shape[1:3], 1))
        return Examples(origin, files, labels, ids)
    if isinstance(feature, tfds.features.FeaturesDict):
        return Examples(origin, from_records(inputs, origin), labels, ids)
    return from_arrays(inputs, labels, origin)
