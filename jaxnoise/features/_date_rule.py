"""Columns of dates and times: the trend, the weekday, the season and the time of day.

It reads 2024-03-31, 20240331, 31/03/2024, 03/31/24, 31.03.2024, 31-Mar-24, March 31, 2024 and
2024-03, each with or without a time, and a time alone. Months are named in English, times are taken
as written, and seconds since 1970 are plain numbers. If no cell shows the order, the day comes
first with dots, and otherwise the month. The season counts only if the training dates span half a
year, and a later date gets the trend of the last of them.
"""

import dataclasses
import datetime
import re
from typing import Self

import numpy as np

from jaxnoise.data._internal import MISSING, fold, texts
from jaxnoise.features._number_rule import Number
from jaxnoise.features._rule import READABLE_SHARE, Cells, Topic

DAYS_IN_A_YEAR = 365.2425
_SAMPLED = 200
_FIRST_DAY = datetime.date(1970, 1, 1)
_CYCLE_WIDTHS = {"weekday": 7, "season": 4, "hour": 4}

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH = rf"(?P<month>{'|'.join(_MONTHS)})[a-z]{{0,6}}\.?"
_DAY = r"(?P<day>\d\d?)(st|nd|rd|th|\.)?"
_YEAR = r"(?P<year>\d{4}|\d\d)"
_DATES = [
    re.compile(pattern)
    for pattern in (
        r"(?P<year>\d{4})([-/.])(?P<month>\d\d?)\2(?P<day>\d\d?)",
        r"(?P<year>(19|20)\d\d)(?P<month>\d\d)(?P<day>\d\d)",
        r"(?P<year>(19|20)\d\d)[-/](?P<month>\d\d)",
        rf"(?P<first>\d\d?)([-/])(?P<second>\d\d?)\2{_YEAR}",
        r"(?P<first>\d\d?)\. ?(?P<second>\d\d?)\. ?(?P<year>\d{4})",
        r"(?P<first>\d\d)\.(?P<second>\d\d)\.(?P<year>\d\d)",  # 1.2.10 is a version.
        rf"{_DAY}[- /]?{_MONTH}[-, /]*{_YEAR}",
        rf"{_MONTH}[- ]{_DAY}[-, ]+{_YEAR}",
        rf"{_MONTH}[- ](?P<year>\d{{4}})",
    )
]
_WEEKDAY = re.compile(r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]{0,6}[., ]+")
_TIME = re.compile(
    r"(^|[ t,]+)(?P<hour>[01]?\d|2[0-3]):(?P<minute>[0-5]\d)(:(?P<second>\d\d)([.,]\d+)?)?"
    r" ?((?P<half>[ap])\.?m\.?)? ?(z|utc|gmt)?([+-]\d\d:?(\d\d)?)?$"
)

AMBIGUOUS = Topic(
    "day and month could be in either order in {}; write such dates as 2024-03-31 to be sure"
)
OTHER_ORDER = Topic("day and month are read in another order than in the training set in {}")


@dataclasses.dataclass(frozen=True)
class Date(Number):
    """The days since 1970 as a number, then the place in each cycle.

    Attributes:
        cycles: Those of ``"weekday"``, ``"season"`` and ``"hour"`` that the training set shows.
        day_first: Whether 03/04/2024 is in April. None if the training set had no such dates.
    """

    kind = "date"
    cycles: tuple[str, ...] = ()
    day_first: bool | None = None

    @classmethod
    def fit(cls, cells: Cells) -> Self | None:
        filled = cells.raw[cells.raw != ""] if cells.raw.dtype == object else cells.raw
        written = map(fold, texts(filled[:: 1 + len(filled) // _SAMPLED]))
        sample = [text for text in written if text not in MISSING]
        readable = sum(not np.isnan(_days(text)).all() for text in sample)
        if not sample or readable < READABLE_SHARE * len(sample):
            return None
        days, day_first = _read(cells, None)
        rule = cls.describe(cells.name, days)
        shown = {
            "weekday": len(np.unique(np.floor(days[~np.isnan(days)]) % 7)) > 1,
            # Over a few months, the season could not be told from the trend.
            "season": rule.high - rule.low > DAYS_IN_A_YEAR / 2,
            "hour": len(np.unique(np.round(days[~np.isnan(days)] % 1, 5))) > 1,
        }
        cycles = tuple(cycle for cycle in _CYCLE_WIDTHS if shown[cycle])
        return dataclasses.replace(rule, cycles=cycles, day_first=day_first)

    @property
    def width(self) -> int:
        return super().width + sum(_CYCLE_WIDTHS[cycle] for cycle in self.cycles)

    def apply(self, cells: Cells) -> np.ndarray:
        days, _ = _read(cells, self.day_first)
        # New dates are usually later ones, and nothing says that a trend goes on.
        trend = self.scaled(np.clip(self.cleaned(days, cells), self.low, self.high))
        days = np.where(self.is_placeholder(days), np.nan, days)[:, None]
        cycles = {
            "weekday": np.floor(days) % 7 == np.arange(7),
            "season": _waves(days / DAYS_IN_A_YEAR),
            "hour": _waves(days),
        }
        return np.concatenate([trend, *(cycles[cycle] for cycle in self.cycles)], axis=1)


def _waves(turns: np.ndarray) -> np.ndarray:
    """A place on a circle, so that December is next to January, and on one twice as fast."""
    angles = 2 * np.pi * turns * [1, 2]
    return np.nan_to_num(np.concatenate([np.sin(angles), np.cos(angles)], axis=1)) * np.sqrt(0.5)


def _read(cells: Cells, usual_order: bool | None) -> tuple[np.ndarray, bool | None]:
    """Days since 1970, NaN where there is no date, and whether the day was taken to come first."""
    both_ways = {text: _days(text) for text in set(cells.folded)}
    month_first, day_first = np.array([both_ways[text] for text in cells.folded]).reshape(-1, 2).T
    if np.array_equal(month_first, day_first, equal_nan=True):
        return day_first, usual_order
    lead = int(np.isnan(month_first).sum() - np.isnan(day_first).sum())
    order = lead > 0 if lead else usual_order
    if usual_order not in (None, order):
        cells.note(OTHER_ORDER, "day first" if order else "month first")
    if order is None:
        disputed = cells.texts[np.argmax(np.nan_to_num(month_first) != np.nan_to_num(day_first))]
        order = "." in disputed[:3]  # Those who write dots put the day first.
        cells.note(AMBIGUOUS, f"{disputed} is read with the {'day' if order else 'month'} first")
    return day_first if order else month_first, order


def _days(text: str) -> tuple[float, float]:
    """A folded text as days since 1970 by its own clock: with the month first, and the day."""
    part_of_day = 0.0
    if time := _TIME.search(text[:60]):
        hour = int(time["hour"])
        if time["half"]:
            hour = hour % 12 + 12 * (time["half"] == "p")
        part_of_day = (3600 * hour + 60 * int(time["minute"]) + int(time["second"] or 0)) / 86400
        if not (text := text[: time.start()]):
            return part_of_day, part_of_day
    text = _WEEKDAY.sub("", text)
    date = next(filter(None, (pattern.fullmatch(text) for pattern in _DATES)), None)
    if date is None:
        return np.nan, np.nan
    parts = date.groupdict()
    if "first" not in parts:
        days = _day_number(parts["year"], parts["month"], parts.get("day", "1")) + part_of_day
        return days, days
    year, first, second = parts["year"], parts["first"], parts["second"]
    return (
        _day_number(year, first, second) + part_of_day,
        _day_number(year, second, first) + part_of_day,
    )


def _day_number(year: str, month: str, day: str) -> float:
    century = 0 if len(year) == 4 else 1900 if int(year) >= 69 else 2000  # As in POSIX.
    month_number = _MONTHS.index(month) + 1 if month in _MONTHS else int(month)
    try:
        return (datetime.date(century + int(year), month_number, int(day)) - _FIRST_DAY).days
    except ValueError:
        return np.nan
