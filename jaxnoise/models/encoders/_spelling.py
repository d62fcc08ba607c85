"""A text as its tokens spell it, so that an exported model finds its wording in the token ids."""

import functools
import json
import re
import unicodedata
from collections.abc import Iterator, Sequence
from typing import Any

from jaxnoise.models.encoders._text_encoder import UNKNOWN_TOKENS, TextEncoder
from jaxnoise.models.encoders._tokenizer import Tokenizer

_UNKNOWN_PENALTY = 10  # What tokenizers takes from the lowest score, for a letter that it lacks.
_SPACE = re.compile(r"[\s▁]")


class Spelling:
    """An encoder's tokenizer, with a further token for each of some ``letters`` that it lacks.

    Those are emoji and other scripts. They come last, so every other token keeps its number, and
    they stand only where the encoder's own tokenizer gives its unknown token.

    Attributes:
        known: How many tokens the encoder has itself.
        unknown: The number of its unknown token, if it has one.
        prefix: What marks the later pieces of a word, in a tokenizer that does so.
    """

    def __init__(self, encoder: TextEncoder, letters: str) -> None:
        self._encoder, self.known = encoder, encoder.tokenizer.vocabulary_size
        self._file: dict[str, Any] = json.loads(encoder.tokenizer_path.read_bytes())
        model = self._file["model"]
        self._tokens = encoder.tokenizer.spell(range(self.known))
        self.unknown = next((i for i, t in enumerate(self._tokens) if t in UNKNOWN_TOKENS), None)
        self.prefix: str = model.get("continuing_subword_prefix") or ""
        forms = dict.fromkeys(start + letter for letter in letters for start in ("", self.prefix))
        present = set(self._tokens)
        self._tokens += [form for form in forms if form not in present]
        later = self._tokens[len(model["vocab"]) :] if letters else []
        if isinstance(model["vocab"], dict):
            model["vocab"] |= {token: i for i, token in enumerate(later, len(model["vocab"]))}
        else:
            lowest = min(score for _, score in model["vocab"]) - _UNKNOWN_PENALTY
            model["vocab"] += [[token, lowest] for token in later]
        self._tokenizer = encoder.tokenizer
        if later:
            content = json.dumps(self._file)
            self._tokenizer = Tokenizer(encoder.tokenizer_path, encoder.max_tokens, content)

    @functools.cached_property
    def pieces(self) -> list[str]:
        """What each token adds to the text: in lower case, after a space if it starts a word."""
        if self.prefix:
            spelt = [
                token.removeprefix(self.prefix) if token.startswith(self.prefix) else f" {token}"
                for token in self._tokens
            ]
        else:  # RoBERTa writes a space as Ġ.
            spelt = [token.replace("Ġ", " ") for token in self._tokens]
        folded = (unicodedata.normalize("NFKC", token).casefold() for token in spelt)
        return [_SPACE.sub(" ", piece) for piece in folded]

    def tokens(self, texts: Sequence[str]) -> Iterator[list[int]]:
        return self._tokenizer.encode_whole(self._encoder.prepared(texts))

    def of(self, texts: Sequence[str]) -> list[str]:
        return ["".join(self.pieces[token] for token in ids[1:-1]) for ids in self.tokens(texts)]

    def tokenizer_file(self, of_words: bool = False) -> bytes:
        """A ``tokenizer.json`` that takes raw text, cuts none, and pads a batch to its longest."""
        steps: list[dict[str, Any]] = [{"type": "Strip", "strip_left": True, "strip_right": True}]
        steps += [{"type": "Lowercase"}] * self._encoder.lower_case
        if of_words:  # As WordEncoder gives them to the tokenizer.
            steps = [{"type": "Prepend", "prepend": " "}]
        steps += filter(None, [self._file.get("normalizer")])
        padding = {"strategy": "BatchLongest", "direction": "Right", "pad_to_multiple_of": None}
        changes = {
            "padding": padding | {"pad_id": 0, "pad_type_id": 0, "pad_token": self._tokens[0]},
            "normalizer": {"type": "Sequence", "normalizers": steps},
            "truncation": None,
        }
        # The changes come first, by which an export knows a file that it may replace.
        return json.dumps(changes | self._file | changes, ensure_ascii=False).encode()


spelling = functools.lru_cache(maxsize=2)(Spelling)


def missing_letters(encoder: TextEncoder, texts: Sequence[str]) -> str:
    """The letters of these texts that the encoder reads as unknown, in each of their forms."""
    seen = " ".join(set().union(*encoder.prepared(texts)))
    forms = (unicodedata.normalize(form, seen) for form in ("NFD", "NFKC"))
    letters = sorted(set(seen).union(*(form + form.lower() for form in forms)) - {" "})
    # A vocabulary may have a letter as a word's start, and not as its later piece.
    tried = encoder.tokenizer.encode_whole([f"{letter} a{letter}" for letter in letters])
    return "".join(
        letter
        for letter, ids in zip(letters, tried, strict=True)
        if any(token in UNKNOWN_TOKENS for token in encoder.tokenizer.spell(ids))
    )
