"""A vector for each word in its sentence, from the middle layers of a network like BERT."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np

from jaxnoise import _platform
from jaxnoise.data._internal import Words
from jaxnoise.models.encoders._encoder import FILLER, Batch, Encoder, unit_length
from jaxnoise.models.encoders._families.bert import BertEncoder, Layer
from jaxnoise.models.encoders._packing import pack, usual_row
from jaxnoise.models.encoders._text_encoder import ACCELERATOR_TOKENS, CPU_TOKENS, TEXTS_AT_ONCE
from jaxnoise.models.encoders._transformer import Sizes

MOST_PIECES = 16  # Of one word. The rest of a web address tells nothing more.
LONGEST_WINDOW = 256  # In pieces.


class BertWords(nn.Module):
    """The mean of each word's pieces, over layers 4 to 10 of 12.

    The last layers serve the task of pretraining, and tell tags apart less well.
    """

    sizes: Sizes
    max_tokens: int

    @nn.compact
    def __call__(
        self, pieces: jax.Array, positions: jax.Array, slots: jax.Array, words: jax.Array
    ) -> jax.Array:
        x = pieces + nn.Embed(self.max_tokens, self.sizes.width, name="positions")(positions)
        x = nn.LayerNorm(self.sizes.epsilon, name="norm")(x)
        same_window, total = slots[:, :, None] == slots[:, None, :], jnp.zeros_like(x)
        for i in range(_layers_used(self.sizes)):
            x = Layer(self.sizes, name=f"layer{i}")(x, same_window)
            if i + 1 >= self.sizes.layers / 3:
                total += x
        member = words[:, None, :] == jnp.arange(words.shape[1])[:, None]
        return unit_length(member.astype(x.dtype) @ total)


def _layers_used(sizes: Sizes) -> int:
    return -(-sizes.layers * 5 // 6)


class _Window(NamedTuple):
    pieces: list[int]
    examples: list[int]  # For each piece, the example that it is part of, or FILLER.


class WordEncoder:
    """Offers what ``Encoder`` does for a frozen network, with ``Words`` as the examples."""

    kind = "words"

    def __init__(self, reader: Encoder) -> None:
        assert isinstance(reader, BertEncoder)  # The one family that reads text.
        self._reader = reader
        self.name, self.width, self.digest = reader.name, reader.width, f"{reader.digest}-words"
        self.network = BertWords(reader.network.sizes, reader.max_tokens)
        self.room = min(reader.max_tokens, LONGEST_WINDOW) - 2
        self.most_pieces = max(min(MOST_PIECES, self.room // 4), 1)

    @property
    def marks(self) -> tuple[int, int]:
        """The tokens that start and end a window."""
        ((ids, _),) = self._reader.tokenizer.encode([""])
        return ids[0], ids[-1]

    @property
    def word_vectors(self) -> np.ndarray:
        return self._reader.trainable_params()["words"]["embedding"]

    @property
    def variables(self) -> dict[str, Any]:
        return self._reader.variables

    def flops(self, examples: Words, rows: np.ndarray) -> float:
        sizes, pieces = self.network.sizes, self._reader.mean_length(examples.texts, rows) - 2
        return len(rows) * pieces * sizes.flops(usual_row(32)) * _layers_used(sizes) / sizes.layers

    def batches(self, examples: Words, rows: np.ndarray, devices: int) -> Iterator[Batch]:
        budget = CPU_TOKENS if _platform.current().on_cpu else ACCELERATOR_TOKENS
        every = self._windows(examples, rows)
        while windows := list(itertools.islice(every, TEXTS_AT_ONCE)):
            packed = pack([len(window.pieces) for window in windows])
            for length, group in itertools.groupby(packed, lambda row: row[0]):
                members = [[windows[at] for at in positions] for _, positions in group]
                size = devices * (max(budget // length, 1) if len(members) > devices else 1)
                for first in range(0, len(members), size):
                    yield self._batch(members[first : first + size], (size, length))

    def _windows(self, words: Words, rows: np.ndarray) -> Iterator[_Window]:
        wanted: dict[int, dict[int, int]] = {}
        for row in rows.tolist():
            wanted.setdefault(int(words.sentence[row]), {})[int(words.position[row])] = row
        distinct = list({word for number in wanted for word in words.sentences[number]})
        # RoBERTa's vocabulary tells a word's start by the space before it.
        spaced = [f" {word[:200]}".encode(errors="replace").decode() for word in distinct]
        spelt = [tokens.ids for tokens in self._reader.tokenizer.encode(spaced)]
        most, marks = self.most_pieces, self.marks
        # A word with no pieces, such as a space, is read as the end mark.
        pieces = {w: ids[1:-1][:most] or ids[-1:] for w, ids in zip(distinct, spelt, strict=True)}
        for number, examples in wanted.items():
            sentence = [pieces[word] for word in words.sentences[number]]
            yield from _cut(sentence, examples, marks, self.room)

    def _batch(self, members: Sequence[Sequence[_Window]], shape: tuple[int, int]) -> Batch:
        pieces, positions = np.zeros((2, *shape), np.int32)
        slots, words, examples = np.full((3, *shape), FILLER, np.int32)
        for row, windows in enumerate(members):
            owners = np.concatenate([window.examples for window in windows])
            lengths, used = [len(window.pieces) for window in windows], slice(len(owners))
            pieces[row, used] = np.concatenate([window.pieces for window in windows])
            positions[row, used] = np.concatenate(list(map(np.arange, lengths)))
            slots[row, used] = np.repeat(np.arange(len(windows)), lengths)
            distinct, words[row, used] = np.unique(owners, return_inverse=True)
            examples[row, : len(distinct)] = distinct
        return Batch((self._reader.lookup(pieces), positions, slots, words), examples)


def _cut(
    sentence: Sequence[list[int]], examples: Mapping[int, int], marks: tuple[int, int], room: int
) -> Iterator[_Window]:
    """A long sentence is read in windows that overlap, so that every word has its context.

    An exported model repeats these cuts.
    """
    pieces = list(itertools.chain.from_iterable(sentence))
    lengths = np.array(list(map(len, sentence)))
    word = np.repeat(np.arange(len(sentence)), lengths)
    example = np.array([examples.get(position, FILLER) for position in range(len(sentence))])[word]
    step = room if len(pieces) <= room else room // 2
    part = ((lengths.cumsum() - lengths) // step)[word]
    for number in np.unique(part[example != FILLER]).tolist():
        start = max(min(number * step - room // 4, len(pieces) - room), 0)
        seen = slice(start, start + room)
        owners = np.where(part[seen] == number, example[seen], FILLER).tolist()
        yield _Window([marks[0], *pieces[seen], marks[1]], [FILLER, *owners, FILLER])
