"""Columns that tell rows, or the people behind them, apart, and say nothing about them.

Numbers alone do not show whether they count customers or measure something, so the header decides.

One with at most 100 values and ten rows to a value stays as a category, which suits a ``shop_id``.
Postcodes and people's names that differ in most rows are left out too. If a table has nothing but
codes, they are read as text.
"""

import dataclasses
import re

from jaxnoise.data._internal import MISSING
from jaxnoise.features._category_rule import MOST_CATEGORIES, has_too_many_values
from jaxnoise.features._rule import Cells

ROWS_TO_LEARN_FROM = 10  # With this many rows to each, a few numbered shops are categories.

_ID = re.compile(r"(.* )?(id|uuid|guid|uid)|id .*")
_OWNERS = "customer|client|user|patient|account|member|order|ticket|invoice|row"
_OWNER = re.compile(rf"({_OWNERS})(id)?")
_INDIVIDUAL = re.compile(
    rf"({_OWNERS}|subject|participant|person|speaker|student|author|session) ?(id|no|nr|number|#)?"
)
_COUNTER = re.compile(r"unnamed [\d ]+|index level \d+|index|idx|serial|(.* )?(no|nr|number|#)")
_CODE = re.compile(r"(.* )?(code|zip|zipcode|postcode)")
_PERSON = re.compile(r"(first|last|sur|user|customer|client|patient) ?name")
_SHARED_BY_STRANGERS = re.compile(rf"{_CODE.pattern}|(first|last|sur) ?name")
_LETTERED = re.compile(r"^[A-Za-z]+[-_]?\d+$|@|^[\da-f-]{16,}$")  # P0042, an address, or a digest.


def is_named_as_a_code(cells: Cells) -> bool:
    """Whether the header says that the cells stand for something, and measure nothing."""
    header = " ".join(cells.header_words)
    if not any(name.fullmatch(header) for name in (_ID, _OWNER, _COUNTER, _CODE)):
        return False
    # These words have other uses: a ticket may be a text, and an index or an ID a measurement.
    written = [text for text in cells.counts if text not in MISSING]
    if not written or any(re.fullmatch(r"-?\d*[.,]\d*[1-9]\d*|.* .* .*", t) for t in written):
        return False
    if not _ID.fullmatch(header) and not all(re.search(r"\d", text) for text in written):
        return False
    if _COUNTER.fullmatch(header):  # A page number is an amount, and a phone number is not.
        return min(map(len, written)) >= 4 or max(map(cells.counts.__getitem__, written)) == 1
    return True


def is_identifier(cells: Cells) -> bool:
    """Whether the header names an identifier, and the values are too many to be categories."""
    header = " ".join(cells.header_words)
    if _PERSON.fullmatch(header) or (_CODE.fullmatch(header) and is_named_as_a_code(cells)):
        return has_too_many_values(cells)
    if not is_named_as_a_code(cells):
        return False
    return len(cells.counts) > min(MOST_CATEGORIES, cells.counts.total() / ROWS_TO_LEARN_FROM)


def names_individuals(cells: Cells) -> bool:
    """Whether the rows that share a value are about one person or thing."""
    header = " ".join(cells.header_words)
    if cells.raw.ndim > 1 or _SHARED_BY_STRANGERS.fullmatch(header):
        return False
    if is_identifier(cells) or (_INDIVIDUAL.fullmatch(header) and is_named_as_a_code(cells)):
        return True
    # Under another header, codes with letters. A sample spares reading every column twice.
    sample = dataclasses.replace(cells, raw=cells.raw[:: 1 + len(cells.raw) // 200], reader=None)
    lettered = sum(bool(_LETTERED.search(text)) for text in sample.texts)
    return lettered > len(sample.raw) / 2 and holds_codes(sample) and has_too_many_values(cells)


def holds_codes(cells: Cells) -> bool:
    """Whether most cells are like ``6296-DDOOR``, an e-mail address or a path, and not words."""
    sample = list(filter(None, cells.texts))
    sample = sample[:: 1 + len(sample) // 1000]
    return sum(_is_code(text[:200]) for text in sample) > len(sample) / 2


def _is_code(text: str) -> bool:
    # Chinese is written without spaces, so a whole sentence may look like one word with a digit.
    has_words = not text.isascii() or re.search(r"(^| )[A-Za-z]{3,}( |$)", text)
    return not has_words and bool(re.search(r"[\d@/]", text))
