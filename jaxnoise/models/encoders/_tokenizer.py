"""A model's ``tokenizer.json``, read alike by tokenizers 0.x, which Colab has, and by 1.x."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from jaxnoise._errors import InputError
from jaxnoise._messages import one_line


class Tokens(NamedTuple):
    """One text, with the marks that the model expects at its start and its end."""

    ids: list[int]
    is_cut: bool


class Tokenizer:
    """Gives each text at most ``max_tokens`` tokens, and no padding."""

    def __init__(self, path: Path, max_tokens: int) -> None:
        self._max_tokens = max_tokens
        # With room for one token more, a text that is too long differs from one that just fits.
        self._library = _read(path, max_tokens + 1)

    @property
    def vocabulary_size(self) -> int:
        return int(self._library.get_vocab_size())

    def spell(self, ids: Iterable[int]) -> list[str]:
        """The tokens as the vocabulary writes them."""
        return list(map(self._library.id_to_token, ids))

    def encode(self, texts: Sequence[str]) -> list[Tokens]:
        found = []
        for encoding in self._library.encode_batch(texts):
            ids = encoding.ids
            if is_cut := len(ids) > self._max_tokens:
                del ids[-2]  # The end mark stays.
            found.append(Tokens(ids, is_cut))
        return found


def _read(path: Path, max_tokens: int) -> Any:
    import tokenizers

    library: Any = tokenizers  # Its types differ between versions.
    try:
        tokenizer = library.Tokenizer.from_file(str(path))
        if hasattr(tokenizer, "compile"):  # From 1.0, only the compiled tokenizer encodes.
            tokenizer.padding, tokenizer.truncation = None, library.Truncation(max_tokens)
            return tokenizer.compile()
    except Exception as error:  # Before 1.0, the library raises nothing more specific.
        raise InputError(
            f"{path.resolve()} is not a whole tokenizer ({one_line(error)}); "
            "delete it and get it again"
        ) from error
    tokenizer.no_padding()
    tokenizer.enable_truncation(max_tokens)
    return tokenizer
