"""A data set in memory or streamed from disk, ready to train on."""

import dataclasses
import hashlib
import json
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from jaxnoise._errors import InputError
from jaxnoise.data._fingerprints import Content, content_of, fingerprints
from jaxnoise.data._schema import Label, Schema
from jaxnoise.data.images._stream import ImageFiles
from jaxnoise.data.tables._table import Table, texts
from jaxnoise.data.words._words import Words

if TYPE_CHECKING:
    from PIL import Image

_FEATURES_SHOWN = 12


class Votes(NamedTuple):
    """Several people's labels for the same examples. Each array has an entry for each vote."""

    example: np.ndarray  # A position in the data set.
    annotator: np.ndarray  # Who voted, as the table names them.
    label: np.ndarray  # A position in the classes.

    def take(self, index: np.ndarray, examples: int) -> "Votes":
        position = np.full(examples, -1)
        position[index] = np.arange(len(index))
        kept = position[self.example] >= 0
        return Votes(position[self.example[kept]], self.annotator[kept], self.label[kept])


class Trusted(NamedTuple):
    """Which labels are known to be right. Each array has an entry for each example."""

    known: np.ndarray  # Whether the example's label is a trusted one.
    spot_check: np.ndarray  # Whether it is trusted and was drawn at random.
    given: np.ndarray  # The labels before the trusted ones replaced them.

    def take(self, index: np.ndarray, axis: int = 0) -> "Trusted":
        return Trusted(*(part.take(index, axis) for part in self))


class Decision(NamedTuple):
    """One row of a file of labels, as text."""

    id: str
    label: str
    decision: str  # "fix", "keep", "remove" or "guess"; empty if it changed without a review.
    spot_check: bool  # Whether the example was drawn at random.
    fingerprint: str = ""  # As ``Dataset.fingerprints`` gave it, if the file says.

    @property
    def is_checked(self) -> bool:
        """Whether it is a person's answer. A guess is a suggestion that was used in bulk."""
        return self.decision in ("fix", "keep", "remove")


class Unreviewed(NamedTuple):
    """What files of labels replaced."""

    labels: dict[str, Any]  # The source's own label for each id that they name, or None.
    removed: Any  # The ``Examples`` that they removed, or None.


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Dataset:
    """Inputs and their labels. ``load`` makes one.

    Attributes:
        inputs: An array ``[N, ...]``, or ``ImageFiles`` if the images are streamed.
        labels: int32 positions in ``classes``, ``[N]``, or None if there are no labels. If
            an example may have several, a uint8 matrix ``[N, K]`` of 0 and 1.
        schema: The class map and how the inputs were read.
        ids: What the user knows each example by: row number, ``id`` cell or relative path.
        true_labels: The clean labels, if ``labels`` are a noisy version of them.
        name: The named set or published layout that this is, if any.
        table: For a table, the cells of every column that could be a feature, text included.
        groups: A number for each example, equal for those with one value in the group column.
        votes: Every annotator's labels, if there are several. ``labels`` are then the majority's.
        trusted: Which of the labels are known to be right, if any are.
        decisions: What the files of labels decided, also about the examples that they removed.
        labels_from: The column or key that was given as ``labels``, if one was.
        words: If each example is a word, its sentence and its place there.
    """

    inputs: np.ndarray | ImageFiles
    labels: np.ndarray | None
    schema: Schema
    ids: np.ndarray
    true_labels: np.ndarray | None = None
    name: str | None = None
    table: Table | None = None
    groups: np.ndarray | None = None
    votes: Votes | None = None
    trusted: Trusted | None = None
    decisions: tuple[Decision, ...] = ()
    labels_from: str | None = None
    words: Words | None = None
    _files: ImageFiles | None = None  # The image files that ``inputs`` came from.
    _shown: Table | None = None  # Every column but the id and the labels.
    _unreviewed: Unreviewed | None = None

    @property
    def classes(self) -> tuple[Label, ...]:
        return self.schema.classes

    @property
    def num_classes(self) -> int:
        return len(self.schema.classes)

    @property
    def strata(self) -> np.ndarray:
        """A number for each example, equal for those that are labelled alike.

        Of several labels it is the rarest, and one past the last class if there is none.
        """
        labels = np.asarray(self.labels)
        if labels.ndim == 1:
            return labels
        by_rarity = np.argsort(labels.sum(0), kind="stable")
        rarest = by_rarity[labels[:, by_rarity].argmax(1)]
        return np.where(labels.any(1), rarest, self.num_classes).astype(np.int32)

    @property
    def is_images(self) -> bool:
        """Whether the inputs are ``[N, H, W, C]`` with at most four channels."""
        return len(self.inputs.shape) == 4 and self.inputs.shape[-1] <= 4

    def __len__(self) -> int:
        return len(self.inputs)

    def __repr__(self) -> str:
        inputs = f"{self.inputs.dtype}{list(self.inputs.shape)}"
        return f"Dataset(inputs={inputs}, num_classes={self.num_classes}, name={self.name!r})"

    def take(self, rows: ArrayLike | slice) -> "Dataset":
        """The examples at these positions (or under this mask), with their ids and schema."""
        index = np.arange(len(self))[rows if isinstance(rows, slice) else np.asarray(rows)]
        return taken(self, index)

    def fingerprint(self) -> str:
        """A digest of the inputs and labels that does not depend on where the files lie."""
        described = [self.inputs.shape, str(self.inputs.dtype), self.classes]
        digest = hashlib.sha256(json.dumps(described).encode())
        digest.update(_content(self.inputs))
        if self.labels is not None:
            digest.update(np.ascontiguousarray(self.labels, np.int32).data)
        return digest.hexdigest()[:16]

    def fingerprints(self) -> np.ndarray:
        """A short text for each example, by which a decision finds it wherever it has moved.

        It is made from the example's cells, array or image file, or from a word's sentence and
        its place there, and never from a label, id or row number.

        Every image file is read, so ``take`` the examples that you need first.
        """
        return fingerprints(content(self))

    def picture(self, row: int, size: int) -> "Image.Image":
        """The image at a position, with ``size`` pixels on its longer side."""
        from PIL import Image, ImageOps

        if not self.is_images:
            raise InputError("these inputs are not images; show them with cells()")
        pixels = self.inputs[row]
        if pixels.dtype != np.uint8:
            low, high = float(pixels.min()), float(pixels.max())
            pixels = ((pixels - low) * (255 / (high - low or 1))).round().astype(np.uint8)
        image = Image.fromarray(pixels[..., :3] if pixels.shape[-1] >= 3 else pixels[..., 0])
        enlarged = size > max(image.size)
        resample = Image.Resampling.NEAREST if enlarged else Image.Resampling.LANCZOS
        return ImageOps.contain(image, (size, size), resample)

    def cells(self, rows: ArrayLike) -> tuple[list[str], list[list[str]]]:
        """Column names and the text of these rows: a table's cells, or the first features."""
        index = np.asarray(rows, np.int64)
        if (table := self._shown or self.table) is not None:
            columns = {name: texts(cells[index]) for name, cells in table.columns.items()}
            return list(columns), [list(row) for row in zip(*columns.values(), strict=True)]
        width = min(int(np.prod(self.inputs.shape[1:])), _FEATURES_SHOWN)
        form = ".4g" if self.inputs.dtype.kind == "f" else "d"
        values = [np.ravel(self.inputs[row])[:width].tolist() for row in index]
        return [f"x{i}" for i in range(width)], [[format(x, form) for x in row] for row in values]


def taken(examples: Any, index: np.ndarray) -> Any:
    """A ``Dataset`` or ``Examples``, with each of its parts at these positions."""
    parts = {name: part for name, part in vars(examples).items() if hasattr(part, "take")}
    votes, count = parts.pop("votes", None), len(examples.ids)
    parts = {name: part.take(index, axis=0) for name, part in parts.items()}
    return dataclasses.replace(examples, **parts, votes=votes and votes.take(index, count))


def content(dataset: Dataset) -> Content:
    """What the examples' fingerprints are made from."""
    inputs = dataset.inputs if dataset._files is None else dataset._files
    table = dataset.table if dataset._shown is None else dataset._shown
    return content_of(inputs, table, dataset.words, dataset.schema, dataset.labels_from)


def source_digest(dataset: Dataset) -> str:
    """Identifies the inputs as they were read, without the labels. Call it before any encoder."""
    digest = hashlib.sha256()
    parts = {"": dataset.inputs} if dataset.table is None else dataset.table.columns
    if dataset.words is not None:
        parts = parts | {"#": dataset.words.position}
    for name, part in parts.items():
        is_text = part.dtype == object
        described = [name, part.shape, str(part.dtype), part.tolist() if is_text else None]  # type: ignore[union-attr]
        digest.update(json.dumps(described).encode())
        if not is_text:
            digest.update(part._source_digest() if isinstance(part, ImageFiles) else _content(part))
    return digest.hexdigest()[:16]


def _content(inputs: np.ndarray | ImageFiles) -> bytes | memoryview:
    if isinstance(inputs, ImageFiles):
        return inputs._digest()
    return np.ascontiguousarray(inputs).reshape(-1).view(np.uint8).data


@dataclasses.dataclass(frozen=True)
class Splits:
    """What ``load`` gives. All splits share the training set's schema.

    Attributes:
        train: The training set.
        test: The test set, if there is one.
        others: Further sets to evaluate on, by name, such as ``"val"`` or ``"ilsvrc12"``.
    """

    train: Dataset
    test: Dataset | None = None
    others: dict[str, Dataset] = dataclasses.field(default_factory=dict)
