"""A short digest of each example's inputs, by which a decision finds it again.

People keep these in their files of decisions, so the same inputs must give the same digest in
every release. A row's digest is the sum of its cells' digests. So the order of the columns does not
matter, and nor does an empty cell. A cell counts by what a spreadsheet keeps of it.
"""

import hashlib
import re
import unicodedata
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from jaxnoise.data._schema import Schema
from jaxnoise.data.images._stream import ImageFiles, threads
from jaxnoise.data.tables._table import Table, fold, texts
from jaxnoise.data.words._words import Words

Content = np.ndarray | Table | ImageFiles | Words

MASK = np.uint64(2**48 - 1)
_ROW_NAMES = ("id", "Unnamed: 0", "__index_level_0__")  # pandas saves its index under the last two.
_DIGITS = 6
_NUMBER = re.compile(r"[+-]?(\d{1,15}([.,]\d*)?|[.,]\d+)(e[+-]?\d{1,2})?", re.I | re.A)
_DATE = re.compile(
    r"(\d{1,4})([-/.])(\d\d?)\2(\d{1,4})(?:[ T](\d\d?):(\d\d)[:.\d]* ?([ap]m)?)?", re.I | re.A
)


def content_of(
    inputs: Content, table: Table | None, words: Words | None, schema: Schema, labels: str | None
) -> Content:
    """What fingerprints are made from. ``labels`` is a further column of labels.

    Ignored columns count, so that a file of decisions serves whatever the options were. Among
    votes they do not, since they may differ from one vote to the next.
    """
    if words is not None:
        return words
    if table is None or isinstance(inputs, ImageFiles):
        return inputs
    about_votes = schema.ignored_columns if schema.annotator_column else ()
    return table.without(*_ROW_NAMES, labels, *schema.label_columns, *about_votes)


def fingerprints(content: Content) -> np.ndarray:
    return as_text(digests(content))


def as_text(values: np.ndarray) -> np.ndarray:
    """The letter in front keeps a spreadsheet from reading ``12e345`` as a number."""
    return np.array([f"f{value:012x}" for value in (values & MASK).tolist()], "U13")


def digests(content: Content) -> np.ndarray:
    """uint64 ``[N]``."""
    if isinstance(content, Table):
        parts = (column_digests(name, cells) for name, cells in content.columns.items())
        return sum(parts, np.zeros(len(content), np.uint64))
    if isinstance(content, Words):
        used, which = np.unique(content.sentence, return_inverse=True)
        lines = ("\n".join(map(_composed, content.sentences[n])) for n in used.tolist())
        whole = np.fromiter((_digest(s.encode(errors="surrogatepass")) for s in lines), np.uint64)
        return _mixed(whole[which] + content.position.astype(np.uint64))
    if isinstance(content, ImageFiles):
        with ThreadPoolExecutor(threads()) as pool:
            read = content._contents
            found = pool.map(lambda row: _digest(read(row)), range(len(content)))
            return np.fromiter(found, np.uint64)
    if content.ndim == 4 and content.shape[1] in (1, 3) and content.shape[3] > 4:
        content = content.transpose(0, 2, 3, 1)  # As images with the channels first are read.
    with np.errstate(over="ignore"):
        return np.fromiter((_digest(np.asarray(r, "<f4").tobytes()) for r in content), np.uint64)


def column_digests(name: str, cells: np.ndarray) -> np.ndarray:
    """What a column adds to each row's digest."""
    if cells.ndim > 1:
        values = np.where(np.isnan(cells).all(1), np.uint64(0), digests(cells))
    elif cells.dtype.kind == "f":
        values = _of_numbers(cells.astype(np.float64))
    else:
        values = _of_texts(texts(cells))
    return np.where(values == 0, values, _mixed(values ^ np.uint64(_of_text(name))))


def _of_texts(cells: list[str]) -> np.ndarray:
    distinct = dict.fromkeys(cells, 0)
    numbers = list(filter(_NUMBER.fullmatch, distinct))
    values = _of_numbers(np.array([float(cell.replace(",", ".")) for cell in numbers]))
    known = dict(zip(numbers, values.tolist(), strict=True))
    known |= {cell: _of_text(cell) for cell in distinct if cell not in known}
    return np.fromiter(map(known.__getitem__, cells), np.uint64, len(cells))


def _of_numbers(values: np.ndarray) -> np.ndarray:
    """Six significant digits count, and all that stand before the point."""
    rounded = [
        x if x % 1 == 0 or abs(x) >= 10**_DIGITS else float(f"{x:.6g}") for x in values.tolist()
    ]
    bits = (np.array(rounded, np.float64) + 0.0).view(np.uint64)
    return np.where(np.isnan(values), np.uint64(0), _mixed(~bits))


def _of_text(cell: str) -> int:
    text = fold(cell)
    if date := _DATE.fullmatch(text):
        # A spreadsheet puts the parts in its own order, and may drop the century and the seconds.
        first, _, second, third, hour, minute, half = date.groups()
        hour = int(hour or 0) % (12 if half else 24) + 12 * (half == "pm")
        text = str(
            [*sorted(int(part) % 100 for part in (first, second, third)), hour, int(minute or 0)]
        )
    return _digest(text.encode(errors="surrogatepass")) if text else 0


def _composed(word: str) -> str:
    """Its letter case stays, since a tag may rest on that."""
    return unicodedata.normalize("NFC", word.strip())


def _digest(content: bytes) -> int:
    return int.from_bytes(hashlib.sha256(content).digest()[:8])


def _mixed(values: np.ndarray) -> np.ndarray:
    """SplitMix64's scrambling, after which sums of different values hardly ever meet."""
    values = (values ^ (values >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    values = (values ^ (values >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return values ^ (values >> np.uint64(31))
