"""What jaxnoise raises and warns of. Each message is one line: the cause, then the fix."""

import difflib
from collections.abc import Iterable, Mapping
from typing import TypeVar

T = TypeVar("T")


class InputError(ValueError):
    """A mistake in the data or the settings, which the user can mend."""


class TrainingError(RuntimeError):
    """Training cannot go on, as when the loss turns NaN. The last checkpoint is kept."""


class DataWarning(UserWarning):
    """Something was skipped, imputed or looks wrong; the work goes on."""


def unknown(kind: str, name: object, known: Iterable[str]) -> InputError:
    """The error for a wrong name, with the nearest right one."""
    names = sorted(known)
    close = difflib.get_close_matches(str(name).lower(), names, n=1)
    hint = f"did you mean {close[0]!r}? Choose" if close else "choose"
    choices = f"{hint} from: {', '.join(names)}" if names else "there are none"
    return InputError(f"unknown {kind} {name!r}; {choices}")


def lookup(kind: str, name: str, table: Mapping[str, T]) -> T:
    if name not in table:
        raise unknown(kind, name, table)
    return table[name]
