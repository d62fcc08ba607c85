"""Settings addressed by dotted paths, such as ``loss.q_end``."""

import dataclasses
from collections.abc import Mapping
from typing import Any

from jaxnoise import losses
from jaxnoise._errors import InputError, unknown


def nested(flat: Mapping[str, Any]) -> dict[str, Any]:
    """``{"a.b": 1}`` becomes ``{"a": {"b": 1}}``."""
    tree: dict[str, Any] = {}
    for path, value in flat.items():
        *parents, last = path.split(".")
        table = tree
        for parent in parents:
            table = table.setdefault(parent, {})
            if not isinstance(table, dict):
                raise InputError(f"{path} and {parent} are both set; give one of them")
        table[last] = value
    return tree


def changed(target: Any, changes: Mapping[str, Any], path: str) -> Any:
    """A loss, method, optimizer, transform or schedule with some settings replaced."""
    if not changes:
        return target
    if isinstance(target, losses.Loss):
        return losses.bind(target, **changes)
    if not dataclasses.is_dataclass(target) or isinstance(target, type):
        raise InputError(f"{path} has no setting {next(iter(changes))!r}; set {path} as a whole")
    fields = [field.name for field in dataclasses.fields(target)]
    values = {}
    for name, value in changes.items():
        if name not in fields:
            raise unknown(f"{path} setting", name, fields)
        if isinstance(value, dict):
            value = changed(getattr(target, name), value, f"{path}.{name}")
        values[name] = value
    return dataclasses.replace(target, **values)
