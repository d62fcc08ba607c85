"""Columns without names: a table that lacks its header, and arrays that stand for tables."""

from collections.abc import Sequence

import numpy as np

from jaxnoise._errors import InputError
from jaxnoise._messages import listed
from jaxnoise.data.tables._numbers import Numbers, is_number
from jaxnoise.data.tables._table import Table


def refuse_data_as_header(table: Table) -> None:
    """Numbers in the header are a row of data, unless they count the columns, as in pandas."""
    numbers = [header for header in table.columns if is_number(header)]
    counts = numbers == [str(position) for position in range(len(numbers))]
    if table.separator and numbers and not counts:
        raise InputError(
            f"{table.origin} seems to have no header: its first row is "
            f"{listed(list(table.columns), 5)}; add a first row of names that are not numbers"
        )


def as_table(array: np.ndarray, names: Sequence[str], origin: str) -> Table:
    """Gives an array's columns the names of the training table's."""
    if array.shape[1:] != (len(names),):
        raise not_a_table(origin, names)
    return Table(dict(zip(names, array.T, strict=True)), origin, from_array=True)


def not_a_table(origin: str, names: Sequence[str]) -> InputError:
    return InputError(
        f"{origin} is not a table; give a table or DataFrame with the columns "
        f"{listed(list(map(repr, names)))}"
    )


def as_array(table: Table, origin: str) -> np.ndarray:
    """The columns in their order, for a training set that was an array and so had no names."""
    if not table.columns:
        raise InputError(f"{origin} has no feature columns")
    if all(map(is_number, table.columns)):
        refuse_data_as_header(table)
    numbers = Numbers(table)
    return np.stack([numbers.read(name) for name in table.columns], axis=1)
