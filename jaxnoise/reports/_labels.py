"""What the page needs to know of each kind of labels: classes, sets of them, or tags of words."""

from __future__ import annotations

import json
from typing import TYPE_CHECKING, Any

import numpy as np

from jaxnoise.data._internal import in_order
from jaxnoise.reports._previews import shortened

if TYPE_CHECKING:
    from jaxnoise.audit import Findings
    from jaxnoise.data import Dataset
    from jaxnoise.reports._examples import Examples

SMALLEST_SHARE = 0.0005
MAX_WORD_LETTERS = 100


def class_names(classes: tuple[object, ...], data: Dataset) -> list[str]:
    names: dict[object, object] = dict(
        zip(data.classes, data.schema.class_names or data.classes, strict=True)
    )
    return [str(names.get(value, value)) for value in classes]


def labels_for_script(findings: Findings, examples: Examples, rows: np.ndarray) -> dict[str, Any]:
    """``labels`` has each label as a file spells it, and ``classes`` the names to show."""
    data = examples.audited
    used = dict.fromkeys([*examples.given, *examples.suggested])
    values = list(findings.classes)
    own: dict[str, Any]
    if data.schema.kind == "set":
        values += {name for text in used for name in json.loads(text)} - set(values)
        labels = list(used)
        own = {"values": values, "order": list(map(values.index, in_order(values)))}
        own["spelled"] = [json.dumps(value, ensure_ascii=False) for value in values]
    else:
        spelled = dict.fromkeys(map(str, values))
        fixes = [row.label for row in data.decisions if row.decision in ("fix", "guess")]
        values += [text for text in dict.fromkeys([*used, *fixes]) if text not in spelled]
        labels = list(map(str, values))
        own = {} if data.words is None else {"words": _words(examples, rows)}
    return own | {
        "labels": labels,
        "classes": class_names(tuple(values), data),
        "areLabelsText": any(isinstance(value, str) for value in findings.classes),
        "confusion": _confusion(findings.confusion),
    }


def _words(examples: Examples, rows: np.ndarray) -> dict[str, Any]:
    """The rows come sentence by sentence. ``sizes`` says how many each of those has."""
    found: dict[str, list] = {"numbers": [], "sizes": [], "texts": [], "position": []}
    for data, at in examples.parts(rows):
        assert data.words is not None
        sentence = data.words.sentence[at]
        starts = np.flatnonzero(np.diff(sentence, prepend=-1))
        found["numbers"] += sentence[starts].tolist()
        found["sizes"] += np.diff(starts, append=len(at)).tolist()
        found["position"] += data.words.position[at].tolist()
        found["texts"] += [
            [shortened(word, MAX_WORD_LETTERS) for word in data.words.sentences[number]]
            for number in sentence[starts].tolist()
        ]
    return found | {"scheme": examples.audited.schema.scheme}


def _confusion(confusion: np.ndarray) -> list[list[float]]:
    """[true class, given label, share] for the mistakes that don't round to 0.0%.

    For sets, each label has [share left off where it applies, share put on where it does not].
    """
    if confusion.ndim == 3:
        return confusion[:, [1, 0], [0, 1]].astype(float).round(4).tolist()
    return [
        [truth, given, round(float(confusion[truth, given]), 4)]
        for truth, given in np.argwhere(confusion >= SMALLEST_SHARE).tolist()
        if truth != given
    ]
