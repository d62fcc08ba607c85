"""In every format, the cleaned file is what its tool would have saved of the mended data."""

import csv
import gzip
import itertools
import json

import numpy as np
import openpyxl
import pyarrow as pa
import pytest
from pyarrow import parquet

from jaxnoise import data
from jaxnoise.data._internal import read_splits, values_of
from tests.data.formats import FORMATS, examples, some_of

pytestmark = pytest.mark.filterwarnings("ignore::jaxnoise.DataWarning")


def content(path):
    """The bytes of a text file, and all that another holds."""
    if path.suffix in (".parquet", ".arrow"):
        is_arrow = path.suffix == ".arrow"
        table = pa.ipc.open_stream(path).read_all() if is_arrow else parquet.read_table(path)
        codec = is_arrow or parquet.read_metadata(path).row_group(0).column(0).compression
        return table.schema, table.schema.metadata, table.to_pylist(), codec
    if path.suffix == ".xlsx":
        return [(s.title, s.auto_filter.ref, list(s.values)) for s in openpyxl.load_workbook(path)]
    if path.suffix == ".npz":
        with np.load(path) as arrays:
            return {key: (a.dtype.kind, a.tolist()) for key, a in arrays.items()}
    return gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()


def review(form, pairs, rng):
    """Random decisions as rows of id, label and decision, and the pairs as they then should be."""
    rows, mended = [], pairs[:4]
    for number, (inputs, old) in enumerate(pairs[4:], 4):
        decision, id_ = rng.choice(["fix", "fix", "keep", "remove", ""]), number
        if form.kind == "word":
            at = int(rng.integers(len(inputs)))
            said = str(rng.choice(["O", "B-PER", "B-LOC"])) if decision == "fix" else old[at]
            id_, new = f"{number}#{at}", [*old[:at], said, *old[at + 1 :]]
        elif form.kind == "set":
            # Those that stay keep their order, and one that is added comes last.
            added = [name for name in some_of(form.classes, rng) if name not in old][:1]
            new = some_of(old, rng) + added if decision == "fix" else old
            said = json.dumps(new)
        else:
            said = new = form.classes[rng.integers(4)] if decision == "fix" else old
        rows += [(id_, said, decision)] * bool(decision)
        mended += [(inputs, new)] * (decision != "remove")
    return rows, mended


def seen(path, form):
    """The labels as an audit reads them."""
    train = read_splits(path, **(form.options or {})).train
    labels = [train.classes[y] for y in train.labels] if form.kind != "set" else None
    return labels or list(map(set, values_of(train.labels, train.classes)))


@pytest.mark.parametrize("form", FORMATS, ids=lambda form: form.name)
def test_only_the_decisions_change(form, tmp_path):
    for seed in range(3):
        rng, folder = np.random.default_rng(seed), tmp_path / str(seed)
        folder.mkdir()
        given, out, wanted = (folder / f"{role}-{form.name}" for role in ("given", "out", "wanted"))
        form.write(given, pairs := examples(form, rng))
        original = given.read_bytes()
        rows, mended = review(form, pairs, rng) if seed else ([], pairs)
        with (folder / "fixed.csv").open("w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerows([("id", "label", "decision"), *rows])

        data.clean(given, folder / "fixed.csv", out, **(form.options or {}))

        form.write(wanted, mended)
        assert content(out) == content(wanted)
        assert given.read_bytes() == original and (seed or out.read_bytes() == original)
        labels = [label for _, label in mended]
        shaped = {
            "class": iter,
            "set": lambda x: map(set, x),
            "word": itertools.chain.from_iterable,
        }
        assert seen(out, form) == list(shaped[form.kind](labels))
