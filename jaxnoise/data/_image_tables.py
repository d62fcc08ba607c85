"""Tables whose rows are images: which column names them, and where their files lie."""

import dataclasses
from pathlib import Path

import numpy as np

from jaxnoise.data import _images
from jaxnoise.data._source import Examples
from jaxnoise.data._stream import ImageFiles
from jaxnoise.data._table import Table, fold, texts

_SAMPLED = 50
_LABEL_STUDIO = ("annotation_id", "lead_time")
_BOOKKEEPING = (*_LABEL_STUDIO, "annotator", "created_at", "updated_at")


def bookkeeping(table: Table) -> list[str]:
    """The columns that Label Studio adds to an export, if the table is one."""
    if not any(table.find(name) for name in _LABEL_STUDIO) or not table.find("annotator"):
        return []
    return [name for name in table.columns if fold(name) in _BOOKKEEPING]


def with_images(examples: Examples, label: str | None, folder: Path) -> Examples:
    """The examples, with the images that their table names as inputs, if it names any."""
    assert examples.table is not None
    assert isinstance(examples.inputs, Table)
    for name, cells in examples.table.without(label).columns.items():
        sample = list(filter(None, texts(cells[:: max(1, len(cells) // _SAMPLED)])))
        if sum(cell.lower().endswith(_images.SUFFIXES) for cell in sample) <= len(sample) / 2:
            continue
        paths = np.array([cell.replace("\\", "/") for cell in cells])
        found = (
            root
            for root in (folder, folder / "images")
            if any((root / cell.replace("\\", "/")).is_file() for cell in sample)
        )
        if root := next(found, folder if len(examples.inputs.columns) <= 1 else None):
            return dataclasses.replace(
                examples, inputs=ImageFiles(paths, root.absolute().joinpath), image_column=name
            )
    return examples
