"""The same examples as each tool saves them. A writer takes a path and ``(input, label)`` pairs."""

import csv
import gzip
import io
import json
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import openpyxl
import pyarrow as pa
from pyarrow import parquet

CLASSES = ["oak", "-1", 'a "b", c', "élm"]  # Not in their sorted order, as codes seldom are.
NAMES = ["oak", "ash", "élm", "yew"]
TAGS = ["O", "B-PER", "I-PER", "B-LOC", "I-LOC"]


class Format(NamedTuple):
    name: str
    write: Callable
    kind: str = "class"
    options: dict | None = None
    classes: list = CLASSES


def delimited(encoding="utf-8", cell=lambda label: label, top="", **dialect):
    def write(path, pairs):
        writer = csv.writer(text := io.StringIO(), **dialect)
        writer.writerows([["text", "Label", "n"], *([x, cell(y), "1,50"] for x, y in pairs)])
        content = (top + text.getvalue()).encode(encoding)
        path.write_bytes(gzip.compress(content) if path.suffix == ".gz" else content)

    return write


def unquoted_tsv(path, pairs):
    rows = (f'{y}\t"{" ".join(x.split())}\n' for x, y in pairs)
    path.write_bytes(("label\ttext\n" + "".join(rows)).encode())


def spark_csv(path, pairs):
    rows = [("text", "label"), *((f'"{x}" said', y) for x, y in pairs)]
    lines = (",".join('"' + cell.replace('"', '\\"') + '"' for cell in row) for row in rows)
    path.write_bytes("\n".join([*lines, ""]).encode())


def plain(x, y):
    return {"text": x, "label": y}


def json_lines(record=plain, end="\n", **options):
    def write(path, pairs):
        lines = (json.dumps(record(*pair), **options) + end for pair in pairs)
        path.write_bytes("".join(lines).encode())

    return write


def json_array(record=plain, wrap=lambda records: records, **options):
    def write(path, pairs):
        path.write_bytes(json.dumps(wrap([record(*pair) for pair in pairs]), **options).encode())

    return write


def label_studio(x, y):
    choices = y if isinstance(y, list) else [y]
    result = [{"from_name": "tree", "type": "choices", "value": {"choices": choices}}]
    skipped = {"id": 1, "completed_by": 2, "was_cancelled": True, "result": []}
    done = {"id": 2, "completed_by": 1, "was_cancelled": False, "result": result, "lead_time": 1.5}
    return {"annotations": [skipped, done], "data": {"text": x}, "predictions": [], "project": 3}


def prodigy(x, y):
    options = [{"id": name, "text": name} for name in CLASSES]
    return {"text": x, "_input_hash": 7, "options": options, "accept": [y], "answer": "accept"}


def arrow_table(pairs, kind, cell=lambda label: label, feature=None, inputs="text", label="label"):
    columns = {inputs: [x for x, _ in pairs], label: pa.array([cell(y) for _, y in pairs], kind)}
    info = json.dumps({"info": {"features": {label: feature}}})
    return pa.table(columns).replace_schema_metadata({"huggingface": info} if feature else None)


def columnar(*arguments, **options):
    def write(path, pairs):
        table = arrow_table(pairs, *arguments, **options)
        if path.suffix == ".parquet":
            return parquet.write_table(table, path, compression="zstd", row_group_size=5)
        with pa.ipc.new_stream(path, table.schema) as writer:
            writer.write_table(table)

    return write


def class_label(names):
    return {"names": names, "_type": "ClassLabel"}


def codes(names):
    """The arguments of ``arrow_table`` for Hugging Face's lists of classes."""
    feature = {"feature": class_label(names), "_type": "Sequence"}
    return pa.list_(pa.int64()), lambda labels: list(map(names.index, labels)), feature


def workbook(path, pairs):
    book = openpyxl.Workbook()
    for row in (["Trees"], [], ["text", "label", "n"], *([x, y, 1.5] for x, y in pairs)):
        book.active.append(row)
    book.active.auto_filter.ref = f"A3:C{len(pairs) + 3}"
    book.create_sheet("notes").append(["=1+1"])
    book.save(path)


def npz(cell):
    def write(path, pairs):
        inputs = np.array([[int(x.split()[-1])] for x, _ in pairs], np.float32)
        labels = np.array([cell(y) for _, y in pairs])
        np.savez(path, X_train=inputs, y_train=labels, weight=inputs / 2, note=np.arange(3))

    return write


def conll(line, end="\n", top="", above=""):
    def write(path, pairs):
        def block(words, tags):
            rows = enumerate(zip(words, tags, strict=True), 1)
            return above + "".join(line.format(n=n, w=w, t=t) + end for n, (w, t) in rows) + end

        path.write_bytes((top + "".join(block(*pair) for pair in pairs)).encode())

    return write


def flags(labels):
    return [int(number in labels) for number in range(4)]


def tagged(x, y):
    return {"tokens": x, "pos": ["N"] * len(x), "ner_tags": y}


CODED = pa.int64(), CLASSES.index, class_label(CLASSES)
NUMBERS = [0, 1, 2, 3]
JOINED = {"label_separator": "|"}
RAW = {"ensure_ascii": False}
FORMATS = [
    Format("plain.csv", delimited()),
    Format("excel.csv", delimited("utf-8-sig", top="Trees\r\n\r\n", delimiter=";")),
    Format("windows.csv", delimited("cp1252", quoting=csv.QUOTE_ALL)),
    Format("unicode.txt", delimited("utf-16", delimiter="\t")),
    Format("packed.csv.gz", delimited(lineterminator="\n")),
    Format("unquoted.tsv", unquoted_tsv),
    Format("spark.csv", spark_csv),
    Format("plain.jsonl", json_lines(end="\r\n", **RAW)),
    Format("numbers.jsonl", json_lines(separators=(",", ":")), classes=[3, -1, 0, 10]),
    Format("array.json", json_array(indent=2)),
    Format("wrapped.json", json_array(wrap=lambda records: {"version": 1, "data": records})),
    Format("label-studio.json", json_array(label_studio, indent=1)),
    Format("doccano.jsonl", json_lines(lambda x, y: plain(x, [y]) | {"Comments": []}, **RAW)),
    Format("prodigy.jsonl", json_lines(prodigy, separators=(",", ":"))),
    Format("text.parquet", columnar(pa.large_string())),
    Format("categories.parquet", columnar(pa.dictionary(pa.int8(), pa.string()))),
    Format("floats.parquet", columnar(pa.float32()), classes=NUMBERS),
    Format("hugging-face.parquet", columnar(*CODED)),
    Format("hugging-face.arrow", columnar(*CODED)),
    Format("text.xlsx", workbook),
    Format("numbers.xlsx", workbook, classes=NUMBERS),
    Format("text.npz", npz(str)),
    Format("one-hot.npz", npz(lambda y: flags([y])), classes=NUMBERS),
    Format("lists.jsonl", json_lines(), "set"),
    Format("lists.parquet", columnar(pa.list_(pa.string())), "set"),
    Format("codes.parquet", columnar(*codes(CLASSES)), "set"),
    Format("choices.json", json_array(label_studio), "set"),
    Format("json.csv", delimited(cell=json.dumps), "set"),
    Format("pandas.csv", delimited(cell=str), "set"),
    Format("joined.csv", delimited(cell=" | ".join), "set", JOINED, NAMES),
    Format("matrix.csv", delimited(cell=flags), "set", classes=NUMBERS),
    Format("matrix.parquet", columnar(pa.list_(pa.int8()), flags), "set", classes=NUMBERS),
    Format("matrix.npz", npz(lambda y: np.array(flags(y), bool)), "set", classes=NUMBERS),
    Format("spaces.conll", conll("{w} NN {t}", top="-DOCSTART- -X- O\n\n"), "word"),
    Format("numbered.iob2", conll("{n}\t{w}\t{t}\t-\tann", "\r\n", above="# id = 1\r\n"), "word"),
    Format("words.jsonl", json_lines(tagged, **RAW), "word"),
    Format("words.parquet", columnar(*codes(TAGS), inputs="tokens", label="ner_tags"), "word"),
]


def examples(form, rng, count=12):
    """Pairs in which every class occurs."""
    if form.kind == "word":
        words = ["#", "é", '"', "3", "O"]
        sentences = [
            [f"s{n}", *rng.choice(words, rng.integers(1, 5)).tolist()] for n in range(count)
        ]
        return [(s, rng.choice(["O", "B-PER", "B-LOC"], len(s)).tolist()) for s in sentences]
    parts = ["a,b", 'say "hi"', "two\nlines", "é", "x;y", "a\\b", "tab\there", "{[", "oak"]
    texts = [" ".join([*rng.choice(parts, 2), str(n)]) for n in range(count)]
    if form.kind == "class":
        return [(text, form.classes[n % 4]) for n, text in enumerate(texts)]
    return [(text, some_of(form.classes, rng, n < 4)) for n, text in enumerate(texts)]


def some_of(classes, rng, every=False):
    return [name for name in classes if every or rng.random() < 0.4]
