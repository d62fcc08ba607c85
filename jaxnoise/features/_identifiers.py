"""Columns that tell rows, or the people behind them, apart, and say nothing about them.

Numbers alone do not show whether they count customers or measure something, so the header decides.
"""

import re

from jaxnoise.data._internal import MISSING
from jaxnoise.features._category_rule import MOST_CATEGORIES, has_too_many_values
from jaxnoise.features._rule import Cells

ROWS_TO_LEARN_FROM = 10  # With this many rows to each, a few numbered shops are categories.

_ID = re.compile(r"(.* )?(id|uuid|guid|uid)|id .*")
_OWNER = re.compile(r"(customer|client|user|patient|account|member|order|ticket|invoice|row)(id)?")
_COUNTER = re.compile(r"unnamed [\d ]+|index level \d+|index|idx|serial|(.* )?(no|nr|number|#)")
_CODE = re.compile(r"(.* )?(code|zip|zipcode|postcode)")
_PERSON = re.compile(r"(first|last|sur|user|customer|client|patient) ?name")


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


def holds_codes(cells: Cells) -> bool:
    """Whether most cells are like ``6296-DDOOR``, an e-mail address or a path, and not words."""
    sample = list(filter(None, cells.texts))
    sample = sample[:: 1 + len(sample) // 1000]
    return sum(_is_code(text[:200]) for text in sample) > len(sample) / 2


def _is_code(text: str) -> bool:
    # Chinese is written without spaces, so a whole sentence may look like one word with a digit.
    has_words = not text.isascii() or re.search(r"(^| )[A-Za-z]{3,}( |$)", text)
    return not has_words and bool(re.search(r"[\d@/]", text))
