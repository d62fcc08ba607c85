"""Settings that a method's authors change with the injected noise."""

from typing import Any

from jaxnoise._errors import InputError


def for_noise(preset: dict[str, Any], noise: dict[str, Any]) -> dict[str, Any]:
    """A method's preset, with its list ``by_noise`` replaced by the first entry that fits.

    An entry fits if its ``kind`` is the noise's, and the rate is at most its ``up_to``. It may
    leave out either. Without injected noise none fits, since the real rate is unknown.
    """
    settings = dict(preset)
    entries = settings.pop("by_noise", [])
    if not isinstance(entries, list) or not all(
        isinstance(entry, dict) and isinstance(entry.get("up_to", 1), int | float)
        for entry in entries
    ):
        raise InputError("by_noise is a list of tables, such as [{ up_to = 0.2, alpha = 1.0 }]")
    kind, rate = noise.get("kind"), noise.get("rate")
    for entry in map(dict, entries if kind and isinstance(rate, int | float) else []):
        if entry.pop("kind", kind) == kind and rate <= entry.pop("up_to", 1):
            return settings | entry
    return settings
