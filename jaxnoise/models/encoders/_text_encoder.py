"""From strings to batches of tokens, by a sentence encoder's own settings."""

import abc
import functools
import itertools
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from jaxnoise import _platform
from jaxnoise.models.encoders._encoder import FILLER, Batch, Encoder
from jaxnoise.models.encoders._model_files import ModelFiles
from jaxnoise.models.encoders._packing import TEXTS_IN_A_ROW, USUAL_ROWS, pack
from jaxnoise.models.encoders._tokenizer import Tokenizer, Tokens

CPU_TOKENS, ACCELERATOR_TOKENS = 512, 16384  # In a batch, for each device.
TEXTS_AT_ONCE = 16384
FEW_TOKENS = 4096
LONGEST_TOKEN = 128  # In characters. It spares tokenizing a whole book to keep its first page.
UNKNOWN_TOKENS = ("[UNK]", "<unk>")

Readable = str | tuple[int, ...]  # A text, or the tokens of one window of it, with the two marks.


class TextCounts(NamedTuple):
    """How well an encoder can read some texts."""

    cut: int  # Texts longer than ``max_tokens``.
    unreadable_share: float  # Of the texts with words: half of them are not in the vocabulary.


class TextEncoder(Encoder):
    """An encoder of strings, whose network takes several texts in each row of a batch.

    The network's inputs are ``[rows, length]``: the tokens as ``lookup`` gives them, each one's
    position in its text, and its text's slot in the row (FILLER for padding). It returns
    ``[rows, TEXTS_IN_A_ROW, width]``.
    """

    kind = "text"
    tuning_rate = 1e-4

    def read_settings(self, files: ModelFiles, positions: int) -> None:
        settings = files.json("sentence_bert_config.json", {})
        longest = settings.get("max_seq_length") or files.json("tokenizer_config.json", {}).get(
            "model_max_length", positions
        )
        self.max_tokens = int(min(longest, positions))
        self.lower_case = settings.get("do_lower_case", False)
        self.tokenizer_path = files.path("tokenizer.json")

    @abc.abstractmethod
    def lookup(self, tokens: np.ndarray) -> np.ndarray:
        """The network's input for these token numbers."""

    @functools.cached_property
    def tokenizer(self) -> Tokenizer:
        return Tokenizer(self.tokenizer_path, self.max_tokens)

    def prepared(self, texts: Iterable[str]) -> list[str]:
        """The texts as the tokenizer is given them."""
        # Half of a surrogate pair, as a cut emoji leaves in JSON, is not text to the tokenizer.
        valid = [text.strip().encode(errors="replace").decode() for text in texts]
        return [text.lower() for text in valid] if self.lower_case else valid

    def tokens(self, texts: Sequence[Readable]) -> Iterator[Tokens]:
        longest = LONGEST_TOKEN * self.max_tokens
        for first in range(0, len(texts), TEXTS_AT_ONCE):
            some = texts[first : first + TEXTS_AT_ONCE]
            starts = (text.strip()[:longest] for text in some if isinstance(text, str))
            read = iter(self.tokenizer.encode(self.prepared(starts)))
            yield from (next(read) if isinstance(t, str) else Tokens(list(t), False) for t in some)

    def whole_tokens(self, texts: Sequence[str]) -> Iterator[list[int]]:
        return self.tokenizer.encode_whole(self.prepared(texts))

    def count(self, texts: Sequence[str]) -> TextCounts:
        """Tokenizes the texts, without running the network."""
        cut = worded = unreadable = 0
        for ids, is_cut in self.tokens(texts):
            pieces = self.tokenizer.spell(ids[1:])  # The last is the end mark.
            missing = sum(piece in UNKNOWN_TOKENS for piece in pieces)
            # A word that the vocabulary lacks is split, and "##" marks its later pieces.
            split = [
                following.startswith("##")
                for piece, following in itertools.pairwise(pieces)
                if piece.lstrip("▁Ġ").isalpha()
            ]
            cut += is_cut
            if words := missing + len(split):
                worded += 1
                unreadable += missing + sum(split) >= words / 2
        return TextCounts(cut, unreadable / max(worded, 1))

    def mean_length(self, texts: Sequence[str], rows: np.ndarray) -> float:
        sample = [texts[row] for row in rows[:: max(len(rows) // 256, 1)]]
        return float(np.mean([len(tokens.ids) for tokens in self.tokens(sample)]))

    def padded(self, texts: Sequence[str], length: int) -> tuple[np.ndarray, int]:
        """The ``trainable`` network's inputs ``[N, length]``, and how many texts were cut."""
        rows, cut = np.full((len(texts), length), FILLER, np.int32), 0
        for row, (ids, is_cut) in zip(rows, self.tokens(texts), strict=True):
            kept = [*ids[:-1][: length - 1], *ids[-1:]]  # The end mark stays.
            row[: len(kept)] = kept
            cut += is_cut or len(ids) > length
        return rows, cut

    def batches(self, examples: Sequence[str], rows: np.ndarray, devices: int) -> Iterator[Batch]:
        budget = CPU_TOKENS if _platform.current().on_cpu else ACCELERATOR_TOKENS
        for start in range(0, len(rows), TEXTS_AT_ONCE):
            chunk = rows[start : start + TEXTS_AT_ONCE]
            ids = [tokens.ids for tokens in self.tokens([examples[row] for row in chunk])]
            lengths = list(map(len, ids))
            # A few texts get single rows of full length, so that no new length has to be compiled.
            few = len(rows) <= TEXTS_AT_ONCE and sum(lengths) <= FEW_TOKENS
            packed = pack(lengths, min(self.max_tokens, USUAL_ROWS[-1]) if few else None)
            for length, group in itertools.groupby(packed, lambda row: row[0]):
                members = [texts for _, texts in group]
                size = devices * max(budget // length, 1)
                if few or (len(members) <= devices and len(rows) <= TEXTS_AT_ONCE):
                    size = devices
                for first in range(0, len(members), size):
                    yield self._batch(members[first : first + size], ids, chunk, (size, length))

    def _batch(
        self,
        members: list[list[int]],
        ids: list[list[int]],
        rows: np.ndarray,
        shape: tuple[int, int],
    ) -> Batch:
        tokens, positions = np.zeros((2, *shape), np.int32)
        slots = np.full(shape, FILLER, np.int32)
        examples = np.full((shape[0], TEXTS_IN_A_ROW), FILLER)
        for row, texts in enumerate(members):
            examples[row, : len(texts)] = rows[texts]
            end = 0
            for slot, text in enumerate(texts):
                start, end = end, end + len(ids[text])
                tokens[row, start:end] = ids[text]
                positions[row, start:end] = np.arange(end - start)
                slots[row, start:end] = slot
        return Batch((self.lookup(tokens), positions, slots), examples)
