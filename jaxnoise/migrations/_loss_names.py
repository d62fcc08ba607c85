"""Release 1.0 made another digest for the name of a user's loss. The same code still fits."""

import types
from typing import Any

from jaxnoise.losses import Loss
from jaxnoise.losses._internal import WRAPPERS, function_name, parts_of, wrapper_name


def format_1_name(loss: Loss) -> str:
    """The name that release 1.0 stored for this loss. Its digest took in docstrings too."""
    program = loss._program
    if program.function in WRAPPERS:
        return wrapper_name(program.function, loss.settings, format_1_name)
    return program.kind if program.built_in else function_name(program.function, _format_1_parts)


def _format_1_parts(value: Any) -> list[Any]:
    if isinstance(value, types.CodeType):
        return [value.co_code, value.co_consts, value.co_names]
    return [format_1_name(value), value.settings] if isinstance(value, Loss) else parts_of(value)


def renamed_loss(stored: Any, loss: Loss) -> Any:
    """A stored description with today's names, as far as it describes this loss."""
    if not isinstance(stored, dict) or stored.get("name") != format_1_name(loss):
        return stored
    inner = {k: v for k, v in loss.settings.items() if isinstance(v, Loss)}
    return (
        stored | {k: renamed_loss(stored.get(k), v) for k, v in inner.items()} | {"name": loss.name}
    )
