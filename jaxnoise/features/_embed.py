"""Images and texts as the features of a frozen pretrained network."""

import contextlib
import dataclasses
import json
import os
from collections.abc import Sequence
from typing import Any

import numpy as np

from jaxnoise._errors import InputError
from jaxnoise._messages import counted
from jaxnoise.data import Dataset, ImageFiles
from jaxnoise.data._internal import Words
from jaxnoise.features._cache import FeatureCache, key_of
from jaxnoise.features._compute import compute, flops_per_second
from jaxnoise.features._own import EncoderFunction, as_array, column_for, features_of, only_column
from jaxnoise.features._progress import showing_progress
from jaxnoise.features._rule import Job
from jaxnoise.features._shares import in_shares
from jaxnoise.features._windows import in_windows
from jaxnoise.models._internal import Encoder, Kind, Readable, WordEncoder, kind_of, load_encoder

# Predicting a few examples must not fill the cache.
FEWEST_CACHED = {"images": 32, "text": 256, "words": 4096}
NOUNS = {"images": "image", "text": "text", "words": "word"}
Backbone = str | os.PathLike[str]
EncoderLike = Backbone | EncoderFunction


def embed(dataset: Dataset, encoder: EncoderLike = "dinov2", *, progress: bool = True) -> Dataset:
    """Replace each input by the features of a frozen pretrained network, or of your own function.

    A network's features are kept on disk, so a second call encodes only what is new or changed.

    Args:
        dataset: For a network, grey or colour images: uint8, or floats from 0 to 1.
        encoder: ``"dinov2"``, ``"resnet18"`` or ``"resnet50"``, which are downloaded once; the
            folder or hub id of a model of those families; the safetensors file of a ResNet; or a
            function from a batch of any inputs to a matrix.
        progress: Whether a long job shows its progress on stderr.

    Returns:
        The same examples with float32 inputs ``[N, features]``. After a network, the schema still
        describes the images, and names it. After a function, it describes a plain array.

    Examples:
        >>> photos = jaxnoise.data.load("photos").train  # doctest: +SKIP
        >>> embed(photos, "dinov2").inputs.shape  # doctest: +SKIP
        (244, 384)
    """
    if not isinstance(dataset, Dataset):
        raise InputError("embed takes a Dataset; make one with jaxnoise.data.load(...).train")
    job = Job(training=True, progress=progress)
    if callable(encoder):
        source = only_column(dataset, column_for(dataset, job))
        return as_array(dataset, features_of(source, encoder, job))
    name = _encoder_of("images", encoder).name
    if not dataset.is_images and dataset.schema.backbone == name:
        return dataset
    schema = dataclasses.replace(dataset.schema, backbone=name)
    return dataclasses.replace(dataset, inputs=embed_images(dataset, name, job), schema=schema)


def embed_images(dataset: Dataset, backbone: Backbone, job: Job) -> np.ndarray:
    return _features(_encoder_of("images", backbone), checked_images(dataset), job)


def embed_texts(
    texts: Sequence[Readable], backbone: Backbone, job: Job | None = None
) -> np.ndarray:
    """A float32 vector of unit length for each text. A long text is cut to ``max_tokens``."""
    job = job or Job(training=False, progress=True)
    return _features(_encoder_of("text", backbone), list(texts), job)


def embed_whole_texts(texts: Sequence[str], backbone: Backbone, job: Job) -> np.ndarray:
    """As ``embed_texts``, except that a long text gets the mean direction of its windows."""
    windows, owners = in_windows(texts, _encoder_of("text", backbone))
    features = embed_texts(windows, backbone, job)
    if len(windows) == len(texts):
        return features
    sums = np.add.reduceat(features, np.searchsorted(owners, np.arange(len(texts))))
    return sums / np.linalg.norm(sums, axis=1, keepdims=True)


def embed_words(words: Words, backbone: Backbone, job: Job) -> np.ndarray:
    """A float32 vector of unit length for each word, as it stands in its sentence."""
    return _features(WordEncoder(_encoder_of("text", backbone)), words, job)


def seconds_to_embed(examples: Dataset | Words | Sequence[str], backbone: Backbone) -> float:
    """About how long encoding will take, given what is already in the cache."""
    encoder: Encoder | WordEncoder
    if isinstance(examples, Dataset):
        encoder, inputs = _encoder_of("images", backbone), checked_images(examples)
    elif isinstance(examples, Words):
        encoder, inputs = WordEncoder(_encoder_of("text", backbone)), examples
    else:
        encoder = _encoder_of("text", backbone)
        inputs = in_windows(examples, encoder)[0]
    keys, first, _ = _distinct(inputs)
    if len(inputs) >= FEWEST_CACHED[encoder.kind]:
        first = first[FeatureCache(encoder.digest, keys).read()]
    return encoder.flops(inputs, first) / flops_per_second() if len(first) else 0.0


def _encoder_of(kind: Kind, backbone: Backbone) -> Encoder:
    if (other := kind_of(backbone)) != kind:
        usual = "dinov2" if kind == "images" else "minilm"
        raise InputError(f"{backbone} is an encoder of {other}, not of {kind}; try {usual}")
    return load_encoder(backbone)


def checked_images(dataset: Dataset) -> Any:
    images: Any = dataset.inputs
    if not dataset.is_images or len(dataset) == 0:
        raise InputError(
            f"the encoder needs images, but the inputs have shape {images.shape}; choose another"
        )
    if images.dtype != np.uint8 and not 0 <= images.min() <= images.max() <= 1:
        raise InputError(
            f"the encoder needs uint8 pixels or floats from 0 to 1, not {images.dtype} from "
            f"{images.min():g} to {images.max():g}; rescale them"
        )
    return images


def _features(encoder: Encoder | WordEncoder, examples: Any, job: Job) -> np.ndarray:
    keys, first, original = _distinct(examples)
    cached = len(examples) >= FEWEST_CACHED[encoder.kind]

    def encode(share: np.ndarray) -> np.ndarray:
        """The features of the examples at these rising positions."""
        features = np.empty((len(share), encoder.width), np.float32)
        cache = FeatureCache(encoder.digest, [keys[number] for number in original[share]])
        missing = share[cache.read(features)] if cached else share
        if not len(missing):
            return features
        title = f"Encoding {counted(len(missing), NOUNS[encoder.kind])}"
        with (
            cache,
            showing_progress(title, len(missing), job.progress) as advance,
            contextlib.closing(compute(encoder, examples, missing)) as batches,
        ):
            for rows, values in batches:
                if not np.isfinite(values).all():
                    raise InputError(
                        f"{encoder.name} gives features that are not finite; check its weights"
                    )
                places = np.searchsorted(share, rows)
                features[places] = values
                if cached:
                    kept = _readable(examples, rows)
                    cache.add(places[kept], values[kept])
                advance(len(rows))
        return features

    features = in_shares(encode, first, job.distributed)
    return features if len(keys) == len(examples) else features[original]


def _readable(examples: Any, rows: np.ndarray) -> np.ndarray:
    """False where a grey image stood in for a file, which the next run should try again."""
    if isinstance(examples, ImageFiles):
        return np.array([str(name) not in examples._reported for name in examples._names[rows]])
    return np.ones(len(rows), bool)


def _distinct(examples: Any) -> tuple[list[bytes], np.ndarray, np.ndarray]:
    """The different examples' keys, where each first occurs, and which of them each example is."""
    numbers: dict[bytes, int] = {}
    original = np.array([numbers.setdefault(key, len(numbers)) for key in _keys(examples)], int)
    return list(numbers), np.unique(original, return_index=True)[1], original


def _keys(examples: Any) -> list[bytes]:
    if isinstance(examples, list):
        return list(map(_text_key, examples))
    if isinstance(examples, Words):
        sentences = [key_of(json.dumps(words).encode()) for words in examples.sentences]
        places = zip(examples.sentence.tolist(), examples.position.tolist(), strict=True)
        return [key_of(sentences[number], b"%d" % position) for number, position in places]
    form = f"{examples.dtype}{examples.shape[1:]}".encode()
    if isinstance(examples, ImageFiles):
        return [key_of(form, identity) for identity in examples._identities()]
    return [key_of(form, np.ascontiguousarray(image).data) for image in examples]


def _text_key(text: Readable) -> bytes:
    if isinstance(text, str):
        return key_of(text.encode(errors="replace"))
    return key_of(b"\xff", np.array(text, "<i4").data)  # No text has that byte.
