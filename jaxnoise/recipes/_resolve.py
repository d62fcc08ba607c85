"""From a recipe and the user's choices to one table of settings."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from jaxnoise._errors import InputError
from jaxnoise.methods._internal import DGCE_LOSS, DGCE_METHOD
from jaxnoise.recipes import _objects
from jaxnoise.recipes._files import BUILT_IN, NUMBERS, PRESETS, check_layout, merged, read
from jaxnoise.training._changes import nested

_SHARED_BY_PRESETS = ("optimizer", "transform", "model", "loss", *NUMBERS)


def _spelled_out(key: str, value: Any) -> dict[str, Any]:
    """``loss="gce"`` and ``noise="symmetric:0.4"`` as dotted settings."""
    if key in ("model", "loss", "method", "optimizer") and isinstance(value, str):
        return {f"{key}.name": value}
    if key in ("noise", "backdoor") and value is None:
        return {f"{key}.kind": None, f"{key}.rate": None}
    if key in ("noise", "backdoor") and isinstance(value, str):
        kind, _, rate = value.partition(":")
        try:
            return {f"{key}.kind": kind, f"{key}.rate": float(rate)}
        except ValueError:
            example = "symmetric:0.4" if key == "noise" else "local:0.002"
            raise InputError(
                f"{key} {value!r} must be KIND:RATE with a fraction, such as {example}"
            ) from None
    return {key: value}


def _with_preset(recipe: dict[str, Any], table: str, preset: dict[str, Any]) -> dict[str, Any]:
    shared = {key: value for key, value in preset.items() if key in _SHARED_BY_PRESETS}
    own = {key: value for key, value in preset.items() if key not in (*shared, "dgce")}
    return merged(recipe, shared | {table: own})


def _with_presets(recipe: dict[str, Any], loss: str | None, method: str | None) -> dict[str, Any]:
    """Apply what the recipe holds for the chosen loss and method, under its own two tables."""
    presets = {key: recipe.get(key, {}) for key in PRESETS}
    own = {
        table: recipe[table]
        for table, name in (("loss", loss), ("method", method))
        if table in recipe and recipe[table].get("name") == name
    }
    left_out = (*PRESETS, "description", "loss", "method")
    result = {key: value for key, value in recipe.items() if key not in left_out}
    dgce_form = loss == "dgce" and method in DGCE_LOSS
    if loss is not None:
        preset = DGCE_LOSS[str(method)] if dgce_form else presets["losses"].get(loss, {})
        result = _with_preset(result, "loss", {"name": loss, **preset})
    if method is not None:
        preset = presets["methods"].get(method, {})
        result = _with_preset(result, "method", {"name": method, **preset})
        if dgce_form:
            result = _with_preset(result, "method", DGCE_METHOD.get(method, {}))
            result = _with_preset(result, "method", preset.get("dgce", {}))
    return merged(result, own)


def resolve(
    *,
    dataset: str | None = None,
    recipe: str | Path | None = None,
    model: str | None = None,
    loss: str | None = None,
    method: str | None = None,
    noise: str | None = None,
    backdoor: str | None = None,
    epochs: int | None = None,
    batch_size: int | None = None,
    settings: Mapping[str, Any] | None = None,
    labels: Any = None,
    test: Any = None,
    seed: int = 0,
) -> dict[str, Any]:
    """Work out and check what ``train`` would run, without reading any data.

    It takes ``train``'s arguments, with the name of the ``dataset`` in place of the data.

    Returns:
        Nested settings in a recipe's layout. What is missing will be chosen from the data.
    """
    named = {"model": model, "loss": loss, "method": method, "noise": noise, "backdoor": backdoor}
    named_numbers = {"epochs": epochs, "batch_size": batch_size}
    flat: dict[str, Any] = {}
    for key, value in {**named, **named_numbers, **(settings or {})}.items():
        if value is not None or key in (settings or {}):
            flat |= _spelled_out(key, value)
    chosen = nested(flat)
    check_layout(chosen)

    loss, method = (chosen.get(table, {}).get("name") for table in ("loss", "method"))
    official = f"{method}-{dataset}".replace("tiny_imagenet", "tiny-imagenet")
    for name in (f"{official}-{chosen.get('noise', {}).get('kind')}", official):
        if recipe is None and name in BUILT_IN:
            recipe = name
    base = {} if recipe is None else read(recipe)
    if method in (None, recipes_method := base.get("method", {}).get("name")):
        loss, method = loss or base.get("loss", {}).get("name"), recipes_method
    resolved = merged(_with_presets(base, loss, method), chosen)
    for table in {"noise", "backdoor"} & resolved.keys():
        resolved[table] = {k: v for k, v in resolved[table].items() if v is not None}
    _objects.check(resolved)
    return resolved | {"recipe": recipe and str(recipe), "seed": seed}
