"""A table's rows from records, in which an annotation tool may have wrapped inputs and answers.

Each row remembers where in its record the label stands, so that it can be written back.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from jaxnoise._errors import InputError
from jaxnoise._messages import listed

Record = Mapping[str, Any]
Way = tuple[str | int, ...]  # The keys that lead from a record to a value in it.
Answer = tuple[str, Record, Any, Way | None]  # The question, the annotation, a label and its place.

VERDICT = "answer"  # Prodigy's, on the label that it showed.
_VERDICTS = ("accept", "reject", "ignore")
_CHOSEN = "accept"
_ABOUT_THE_TASK = (VERDICT, _CHOSEN, "options", "config", "meta", "score", "priority", "flagged")
_ANSWERS = ("choices", "rating")
_NO_ANSWER: Answer = ("", {}, None, None)


class Row(NamedTuple):
    record: int
    cells: Record
    way: Way | None = ()  # To the label, if it is not under its column's name. None if it has none.
    is_judged: bool = False  # Whether the label counts only while the verdict accepts it.


def rows_of(records: Sequence[Record], label: str, origin: str) -> list[Row]:
    if records and all(map(_is_task, records)):
        return list(_from_tasks(records, label, origin))
    are_judged = sum(_verdict(record) in _VERDICTS for record in records) > len(records) / 2
    rows = [
        _judged(number, record, label) if are_judged else Row(number, _uncommented(record))
        for number, record in enumerate(records)
    ]
    if any(_are_spans(row.cells.get(label, row.cells.get("spans"))) for row in rows):
        raise _spans(origin)
    cells = (row.cells.get(label) for row in rows)
    if nested := next((c for c in cells if isinstance(c, dict) and c and "choices" not in c), None):
        raise InputError(
            f"{origin} has objects such as {nested!s:.60} under {label!r}; give each example a "
            "class there, or a list of the classes that apply"
        )
    return rows


def _verdict(record: Record) -> str:
    return str(record.get(VERDICT)).strip().lower()


def _uncommented(record: Record) -> Record:
    """doccano adds what its annotators remarked."""
    if not isinstance(record.get("Comments"), list):
        return record
    return {name: cell for name, cell in record.items() if name != "Comments"}


def _judged(number: int, record: Record, label: str) -> Row:
    cells = {
        name: cell
        for name, cell in record.items()
        if name == label or not (name.startswith("_") or name in _ABOUT_THE_TASK)
    }
    if label == VERDICT:
        return Row(number, cells | {label: None} if _verdict(record) == "ignore" else cells)
    key = _CHOSEN if _CHOSEN in record and label == "label" else label
    if key in record:
        cells[label] = record[key] if _verdict(record) == "accept" else None
    return Row(number, cells, (key,), is_judged=True)


def _is_task(record: Record) -> bool:
    """Label Studio keeps the inputs under ``data``, beside each person's annotation."""
    annotations = record.get("annotations", [] if "predictions" in record else None)
    return isinstance(record.get("data"), dict) and isinstance(annotations, list)


def _from_tasks(tasks: Sequence[Record], label: str, origin: str) -> Iterator[Row]:
    """A row for each annotation, with the columns of the tool's own CSV."""
    answers = [list(_answers(task, origin)) for task in tasks]
    questions = list(dict.fromkeys(name for found in answers for name, *_ in found))
    if label not in questions and len(questions) > 1:
        raise InputError(
            f"{origin} has answers to {listed(list(map(repr, questions)))}; name one with "
            "--label-column"
        )
    for number, (task, found) in enumerate(zip(tasks, answers, strict=True)):
        inputs = task["data"] | ({"id": task["id"]} if "id" in task else {})
        if not questions:
            yield Row(number, inputs, ("data", label))
            continue
        found = [answer for answer in found if answer[0] == label or label not in questions]
        for _, annotation, value, way in found or [_NO_ANSWER]:
            who = annotation.get("completed_by", 0)
            who = who.get("email", who.get("id")) if isinstance(who, dict) else who
            kept = {"annotator": who, "annotation_id": annotation.get("id")}
            yield Row(number, inputs | {label: value} | kept, way)


def _answers(task: Record, origin: str) -> Iterator[Answer]:
    for a, annotation in _objects(task.get("annotations")):
        for r, result in (
            () if annotation.get("was_cancelled") else _objects(annotation.get("result"))
        ):
            value = result["value"] if isinstance(result.get("value"), dict) else {}
            if "start" in value:
                raise _spans(origin)
            for key in filter(value.__contains__, _ANSWERS):
                way = ("annotations", a, "result", r, "value", key)
                yield str(result.get("from_name", key)), annotation, value[key], way


def _objects(items: Any) -> list[tuple[int, Record]]:
    numbered = enumerate(items if isinstance(items, list) else ())
    return [(number, item) for number, item in numbered if isinstance(item, dict)]


def _are_spans(cell: Any) -> bool:
    first = cell[0] if isinstance(cell, list) and cell else None
    if isinstance(first, dict):
        return not {"start", "start_offset"}.isdisjoint(first)
    return isinstance(first, list) and list(map(type, first)) == [int, int, str]


def _spans(origin: str) -> InputError:
    return InputError(
        f"{origin} marks spans by where they start and end, and jaxnoise needs a tag for each "
        "word; export it as CoNLL, or as lists of tokens and tags"
    )
