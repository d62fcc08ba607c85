"""From a recipe and the user's choices to one table of settings."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from jaxnoise.data._internal import DataSource, LabelSource
from jaxnoise.methods._internal import DGCE_LOSS, DGCE_METHOD
from jaxnoise.recipes._files import BUILT_IN, PRESETS, check_layout, read
from jaxnoise.training._internal import NUMBERS, Settings, check, merged, nested

_SHARED_BY_PRESETS = ("optimizer", "transform", "model", "loss", *NUMBERS)


def _with_preset(recipe: dict[str, Any], table: str, preset: dict[str, Any]) -> dict[str, Any]:
    shared = {key: value for key, value in preset.items() if key in _SHARED_BY_PRESETS}
    own = {key: value for key, value in preset.items() if key not in (*shared, "dgce")}
    return merged(recipe, shared | {table: own})


def _with_presets(
    recipe: Settings, loss: Any, method: Any, *, appendix: bool = True
) -> dict[str, Any]:
    """Apply what the recipe holds for the chosen loss and method, under its own two tables."""
    presets = {key: recipe.get(key, {}) for key in PRESETS}
    own = {
        table: recipe[table]
        for table, name in (("loss", loss), ("method", method))
        if table in recipe and recipe[table].get("name") == name
    }
    left_out = (*PRESETS, "description", "loss", "method")
    result = {key: value for key, value in recipe.items() if key not in left_out}
    dgce_form = loss == "dgce" and isinstance(method, str) and method in DGCE_LOSS
    if isinstance(loss, str):
        preset = presets["losses"].get(loss, {})
        if dgce_form:
            preset = DGCE_LOSS[method] if appendix else {}
        result = _with_preset(result, "loss", {"name": loss, **preset})
    if isinstance(method, str):
        preset = presets["methods"].get(method, {})
        result = _with_preset(result, "method", {"name": method, **preset})
        if dgce_form:
            result = _with_preset(result, "method", DGCE_METHOD.get(method, {}) if appendix else {})
            result = _with_preset(result, "method", preset.get("dgce", {}))
    return merged(result, own)


def _restricted(settings: Settings, keys: Settings) -> Settings:
    """The settings at the paths that ``keys`` has."""
    return {
        key: _restricted(value, keys[key])
        if isinstance(value, dict) and isinstance(keys[key], dict)
        else value
        for key, value in settings.items()
        if key in keys
    }


def resolve_choices(
    dataset: str | None,
    recipe: str | Path | None,
    options: Mapping[str, Any],
    settings: Mapping[str, Any],
) -> tuple[Settings, Settings]:
    """What the user stated, and the same laid over the recipe."""
    chosen = nested({**{k: v for k, v in options.items() if v is not None}, **settings})
    seed = {"seed": chosen.pop("seed")} if "seed" in options and "seed" in chosen else {}
    check_layout(chosen)

    asked = {} if recipe is None else {"recipe": str(recipe)}
    loss, method = (chosen.get(table, {}).get("name") for table in ("loss", "method"))
    official = f"{method}-{dataset}".replace("tiny_imagenet", "tiny-imagenet")
    for name in (f"{official}-{chosen.get('noise', {}).get('kind')}", official):
        if recipe is None and name in BUILT_IN:
            recipe = name
    base, own = {}, {}
    if recipe is not None:
        noise = merged(read(recipe), chosen).get("noise")
        base, own = read(recipe, noise=noise), read(recipe, noise=noise, own_only=True)
    if method in (None, recipes_method := base.get("method", {}).get("name")):
        loss, method = loss or base.get("loss", {}).get("name"), recipes_method
    resolved = merged(_with_presets(base, loss, method), chosen)
    for table in {"noise", "backdoor"} & resolved.keys():
        resolved[table] = {k: v for k, v in resolved[table].items() if v is not None}
    check(resolved)
    stated = _restricted(resolved, merged(_with_presets(own, loss, method, appendix=False), chosen))
    return stated | asked | seed, resolved | {"recipe": recipe and str(recipe)} | seed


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
    labels: LabelSource | None = None,
    test: DataSource | None = None,
    seed: int = 0,
) -> dict[str, Any]:
    """Work out and check what ``train`` would run, without reading any data.

    It takes ``train``'s arguments, with the name of the ``dataset`` in place of the data.

    Returns:
        Nested settings in a recipe's layout. What is missing will be chosen from the data.

    Examples:
        >>> resolve(recipe="dgce-cifar10", epochs=10)["epochs"]
        10
    """
    named = {"model": model, "loss": loss, "method": method, "noise": noise, "backdoor": backdoor}
    numbers = {"epochs": epochs, "batch_size": batch_size, "seed": seed}
    return resolve_choices(dataset, recipe, named | numbers, settings or {})[1]
