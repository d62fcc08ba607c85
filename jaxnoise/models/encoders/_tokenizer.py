"""A model's ``tokenizer.json``, read alike by tokenizers 0.x, which Colab has, and by 1.x."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from jaxnoise._errors import InputError
from jaxnoise._messages import one_line

_TEXTS_AT_ONCE = 2048


class Tokens(NamedTuple):
    """One text, with the marks that the model expects at its start and its end."""

    ids: list[int]
    is_cut: bool


class Tokenizer:
    """Gives each text at most ``max_tokens`` tokens, and no padding."""

    def __init__(self, path: Path, max_tokens: int, content: str | None = None) -> None:
        """``content`` takes the place of the file's."""
        self._max_tokens = max_tokens
        self._library = _read(path, content)

    @property
    def vocabulary_size(self) -> int:
        return int(self._library.get_vocab_size())

    def spell(self, ids: Iterable[int]) -> list[str]:
        """The tokens as the vocabulary writes them."""
        return list(map(self._library.id_to_token, ids))

    def encode(self, texts: Sequence[str]) -> list[Tokens]:
        most = self._max_tokens
        return [
            Tokens([*ids[: most - 1], ids[-1]], True) if len(ids) > most else Tokens(ids, False)
            for ids in self.encode_whole(texts)
        ]

    def encode_whole(self, texts: Sequence[str]) -> Iterator[list[int]]:
        """All of each text's tokens, however many they are."""
        for first in range(0, len(texts), _TEXTS_AT_ONCE):
            encodings = self._library.encode_batch(texts[first : first + _TEXTS_AT_ONCE])
            yield from (encoding.ids for encoding in encodings)


def _read(path: Path, content: str | None) -> Any:
    import tokenizers

    library: Any = tokenizers  # Its types differ between versions.
    try:
        tokenizer = library.Tokenizer.from_str(content or path.read_text(encoding="utf-8"))
        if hasattr(tokenizer, "compile"):  # From 1.0, only the compiled tokenizer encodes.
            tokenizer.padding, tokenizer.truncation = None, None
            return tokenizer.compile()
    except Exception as error:  # Before 1.0, the library raises nothing more specific.
        raise InputError(
            f"{path.resolve()} is not a whole tokenizer ({one_line(error)}); "
            "delete it and get it again"
        ) from error
    tokenizer.no_padding()
    tokenizer.no_truncation()
    return tokenizer
