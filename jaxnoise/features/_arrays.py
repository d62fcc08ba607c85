"""Plain arrays ``[N, D]``. Only columns with extreme cells or a very long tail are changed.

They keep their own unit, since the spreads of pixels, embeddings and principal components have a
meaning.
"""

import dataclasses
from typing import Any

import numpy as np

from jaxnoise._messages import listed
from jaxnoise.data import Dataset
from jaxnoise.features._number_rule import (
    LEAST_ROWS,
    NINES,
    OUTSIDE,
    RARE_SHARE,
    Number,
    reach,
)
from jaxnoise.features._rule import Cells, Job, Topic

SAMPLE_ROWS = 2000
VERY_LONG_TAIL = 8  # As LONG_TAIL. A log-normal with sigma 1 has 3.6, and with sigma 2 over 30.
LONGEST_BODY = 8  # In standard deviations. Pixels are skewed too, but end sooner than this.
MOST_RANGES = 128  # Wider arrays are nearly always in one unit, and store one range for all.

SHORTENED = Topic("very long tails are shortened by a logarithm in {}", is_caution=False)


def is_plain_array(dataset: Dataset) -> bool:
    inputs = dataset.inputs
    is_matrix = isinstance(inputs, np.ndarray) and inputs.ndim == 2
    return is_matrix and inputs.dtype != np.uint8 and len(inputs) >= LEAST_ROWS


def fit_array(inputs: np.ndarray, job: Job) -> dict[str, Any]:
    """The ordinary range of the columns, and a rule for each column that needs mending."""
    sample = inputs[:: 1 + len(inputs) // SAMPLE_ROWS].astype(np.float32)
    least, most = inputs.min(0).astype(np.float64), inputs.max(0).astype(np.float64)
    low, high = least.copy(), most.copy()
    middle = np.quantile(sample, 0.5, axis=0, method="lower")
    sparse = (sample == middle).mean(0) > 0.5
    rules = []

    if sparse.any():
        # A border pixel or a rare word shows too few values to be judged alone.
        low[sparse], high[sparse] = _shared_range(sample[:, sparse], middle[sparse])
    for i in np.flatnonzero(sparse):
        rule = Number(str(i), float(low[i]), float(middle[i]), float(high[i]))
        ends, (floor, ceiling) = np.array([least[i], most[i]]), reach(rule.low, rule.high)
        if floor < ceiling and (
            rule.is_placeholder(ends).any() or not floor <= least[i] <= most[i] <= ceiling
        ):
            rules.append(rule)

    for i in np.flatnonzero(~sparse & ~_is_compact(sample, middle, least, most)):
        # Sorting whole columns is slow, and the sample with the two ends shows which need it.
        if _mending(str(i), np.append(sample[:, i], (least[i], most[i]))) and (
            mending := _mending(str(i), inputs[:, i].astype(np.float64))
        ):
            rules.append(mending)
            low[i], high[i] = mending.low, mending.high
            if mending.log_from is not None:
                job.note(SHORTENED, f"column {i}")

    if len(low) > MOST_RANGES:
        low, high = low.min(keepdims=True), high.max(keepdims=True)
    rules.sort(key=lambda rule: int(rule.name))
    return {"low": _plain(low), "high": _plain(high), "mended": [rule.to_json() for rule in rules]}


def encode_array(dataset: Dataset, stored: dict[str, Any], job: Job) -> np.ndarray:
    """The inputs with the mended columns replaced, and then the marks of their empty cells."""
    inputs, ids = np.asarray(dataset.inputs), dataset.ids
    rules = {int(rule["name"]): Number.from_json(rule) for rule in stored["mended"]}
    if not job.training:
        floor, ceiling = reach(np.array(stored["low"]), np.array(stored["high"]))
        far = (inputs.min(0) < floor) | (inputs.max(0) > ceiling)
        floor, ceiling = (np.broadcast_to(bound, far.shape) for bound in (floor, ceiling))
        for i in sorted(set(np.flatnonzero(far & (floor < ceiling)).tolist()) - rules.keys()):
            rows = (inputs[:, i] < floor[i]) | (inputs[:, i] > ceiling[i])
            job.note(OUTSIDE, f"column {i} (id {listed(ids[rows], 3)}: {inputs[rows, i][0]:g})")
    if not rules:
        return inputs
    mended, marks = inputs.astype(np.float32), []
    for i, rule in rules.items():
        cells = Cells(rule.name, inputs[:, i], ids, job)
        values = rule.cleaned(cells.numbers(), cells)
        mended[:, i] = rule.median + np.nan_to_num(rule.centred(values))
        if rule.marks_empty:
            marks.append(2 * rule.scale * np.isnan(values))
    return np.column_stack([mended, *marks]).astype(np.float32) if marks else mended


def _is_compact(
    sample: np.ndarray, middle: np.ndarray, least: np.ndarray, most: np.ndarray
) -> np.ndarray:
    """A quick way to clear the columns that have no room for a gap or a tail, as an encoder's."""
    repeats = (np.diff(np.sort(sample, axis=0), axis=0) == 0).mean(0)
    usual = np.median(np.abs(sample - middle), axis=0)
    ends = np.stack([least, most])
    near = np.abs(ends - middle) < VERY_LONG_TAIL * usual
    return (repeats < 0.1) & (near & ~np.isin(np.abs(ends), NINES)).all(0)


def _mending(name: str, values: np.ndarray) -> Number | None:
    rule = Number.describe(name, values, VERY_LONG_TAIL)
    ordinary = values[(rule.low <= values) & (values <= rule.high)]
    if np.abs(ordinary - rule.median).max() <= LONGEST_BODY * ordinary.std():
        rule = dataclasses.replace(rule, log_from=None, log_above=1.0)
    return rule if len(ordinary) < len(values) or rule.log_from is not None else None


def _shared_range(sample: np.ndarray, middle: np.ndarray) -> tuple[float, float]:
    """The range that holds nearly all of the rows that leave their columns' usual values."""
    sample = np.where(np.isin(np.abs(sample), NINES[1:]), middle, sample)  # 99 may be a pixel.
    unusual = sample[(sample != middle).any(1)]
    rows = unusual if len(unusual) else sample
    low = np.quantile(rows.min(1), RARE_SHARE, method="higher")
    high = np.quantile(rows.max(1), 1 - RARE_SHARE, method="lower")
    return min(low, middle.min()), max(high, middle.max())


def _plain(values: np.ndarray) -> list[float]:
    """With no more digits than float32 has."""
    return [float(str(value)) for value in values.astype(np.float32)]
