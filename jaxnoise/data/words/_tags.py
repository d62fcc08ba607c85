"""The schemes by which tags mark spans of words: IOB1, IOB2 and BIOES."""

import itertools
import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple, NoReturn

import numpy as np

from jaxnoise._errors import InputError
from jaxnoise._messages import warn
from jaxnoise.data._schema import Scheme
from jaxnoise.data.tables._places import where
from jaxnoise.data.words._words import Words

OUTSIDE = "O"

_TAG = re.compile(r"([BIESLU])(?:-(.+))?")
_LOOSE_TAG = re.compile(r"o|[BIESLU][-_].+|.+-[BIES]", re.I)
_SAME_AS = {"L": "E", "U": "S"}
_ENDS = ("E", "S", "L", "U")
_FEWEST_SPANS = 5  # Fewer may be mistakes, and tell nothing of a scheme.


class Span(NamedTuple):
    start: int
    stop: int  # One past its last word.
    type: str


def _split(tag: object) -> tuple[str, str]:
    """Its letter, as BIOES has it, and its type."""
    found = _TAG.fullmatch(str(tag))
    return (_SAME_AS.get(found[1], found[1]), found[2] or "") if found else (OUTSIDE, "")


def is_span_tag(tag: object) -> bool:
    return tag == OUTSIDE or bool(_TAG.fullmatch(str(tag)))


def scheme_of(
    tags: Sequence[object], words: Words, origin: str, places: np.ndarray | None
) -> Scheme | None:
    """None for tags that mark no spans, such as parts of speech."""
    distinct = set(map(str, tags))
    marking = set(filter(is_span_tag, distinct))
    has_types = any("-" in tag for tag in marking)

    def refuse(strays: set[str], advice: str) -> NoReturn:
        row, stray = next((r, tag) for r, tag in enumerate(map(str, tags)) if tag in strays)
        place = origin if places is None else where(places, row, origin)
        raise InputError(
            f"{place}: the tag {stray!r} (id {words.ids[row]}) is not written as the "
            f"others are; write {advice}"
        )

    if has_types and len(distinct) / 2 < len(marking) < len(distinct):
        refuse(distinct - marking, "O, or a letter and a type, as in B-PER")
    odd = sorted(tag for tag in distinct - marking if _LOOSE_TAG.fullmatch(tag))
    if len(odd) > 1 and len(odd) + len(marking) == len(distinct):
        warn(
            f"{origin}: tags such as {odd[0]!r} are taken one by one, and not as spans; to have "
            "only valid sequences suggested, write them as O, B-PER and I-PER"
        )
    if marking != distinct or not (has_types or OUTSIDE in marking):
        return None
    scheme = _usual_scheme(tags, words)
    if scheme in ("IOB1", "IOB2") and (ends := {tag for tag in distinct if tag[0] in _ENDS}):
        refuse(ends, f"it with B or I, since most spans here are in {scheme}")
    return scheme


def refuse_other_scheme(tags: Sequence[object], words: Words, scheme: Scheme, origin: str) -> None:
    """Schemes share their tags, so those of another would all pass for mistakes."""
    if len(spans(tags)) >= _FEWEST_SPANS and (own := _usual_scheme(tags, words)) != scheme:
        raise InputError(
            f"{origin} marks its spans in {own}, and the training set in {scheme}; write both in "
            "one scheme"
        )


def _usual_scheme(tags: Sequence[object], words: Words) -> Scheme:
    """The one in which most of the spans are written."""
    ends = [str(tag)[0] for tag in tags if str(tag)[0] in _ENDS and is_span_tag(tag)]
    if len(ends) > len(spans(tags)) / 2:
        return "BILOU" if sum(end in "LU" for end in ends) > len(ends) / 2 else "BIOES"
    kind = {tag: _split(tag)[1] for tag in set(tags)} | {OUTSIDE: None}
    pairs = zip(itertools.pairwise([OUTSIDE, *tags]), words.follows, strict=True)
    openers = [
        str(tag)[0]
        for (before, tag), joined in pairs
        if tag != OUTSIDE and not (joined and kind[before] == kind[tag])
    ]
    # A few spans that open with the other letter are mistakes, which the audit is to find.
    return "IOB1" if openers.count("I") > len(openers) / 2 else "IOB2"


def spans(tags: Sequence[object]) -> list[Span]:
    """As the CoNLL scorer reads them, in any scheme, and whether or not they are valid."""
    found: list[Span] = []
    is_open = False
    for at, (letter, kind) in enumerate(map(_split, tags)):
        if letter in "IE" and is_open and found[-1].type == kind:
            found[-1] = found[-1]._replace(stop=at + 1)
        elif letter != OUTSIDE:
            found.append(Span(at, at + 1, kind))
        is_open = letter in "BI"
    return found


def tags_of(marked: Iterable[Span], length: int, scheme: Scheme) -> list[str]:
    """The tags of a sentence with these spans."""
    tags = [OUTSIDE] * length
    for start, stop, kind in sorted(marked):
        letters = ["I"] * (stop - start)
        before = tags[start - 1] if start else OUTSIDE
        if scheme != "IOB1" or (before != OUTSIDE and before[2:] == kind):
            letters[0] = "B"
        if scheme in ("BIOES", "BILOU"):
            last, single = ("E", "S") if scheme == "BIOES" else ("L", "U")
            letters[-1] = last if stop - start > 1 else single
        tags[start:stop] = [f"{letter}-{kind}" if kind else letter for letter in letters]
    return tags


def every_tag(tags: Iterable[object], scheme: Scheme) -> set[str]:
    """All that spans of these tags' types can need, so that any of them can be suggested."""
    kinds = {kind for letter, kind in map(_split, tags) if letter != OUTSIDE}
    shapes = [[Span(0, 3, kind), Span(3, 4, kind)] for kind in kinds]
    return {tag for shape in shapes for tag in tags_of(shape, 5, scheme)}


def may_follow(tags: Sequence[object], scheme: Scheme | None) -> np.ndarray:
    """bool ``[K + 1, K + 1]``: whether the column's tag may follow the row's.

    The last row is a sentence's start, and the last column is its end.
    """
    letter, kind = np.array([*map(_split, tags), (OUTSIDE, "")]).T
    inside = np.isin(letter, ["B", "I"])[:, None]
    same = inside & (kind[:, None] == kind)
    if scheme is None:
        return np.ones_like(same)
    if scheme in ("IOB1", "IOB2"):
        return same | (letter != ("B" if scheme == "IOB1" else "I"))
    return np.where(np.isin(letter, ["I", "E"]), same, ~inside)
