"""Recipe files: finding them, and following ``extends``."""

import tomllib
from pathlib import Path
from typing import Any

from jaxnoise import losses, methods
from jaxnoise._errors import InputError, unknown
from jaxnoise.migrations._internal import migrate_recipe
from jaxnoise.recipes._by_noise import for_noise
from jaxnoise.training._internal import NUMBERS, merged

BUILT_IN = {path.stem: path for path in sorted(Path(__file__).parent.glob("*.toml"))}
TABLES = ("data", "model", "optimizer", "transform", "noise", "backdoor", "loss", "method")
PRESETS = ("losses", "methods")


def names() -> dict[str, str]:
    """Every built-in recipe, with a line about it."""
    return {name: read(name).get("description", "") for name in BUILT_IN}


def check_layout(recipe: dict[str, Any], others: tuple[str, ...] = ()) -> None:
    for key, value in recipe.items():
        if key not in (*TABLES, *NUMBERS, *others):
            raise unknown("setting", key, (*TABLES, *NUMBERS, *others))
        if key in (*TABLES, *PRESETS) and not isinstance(value, dict):
            raise InputError(f'{key} is a table of settings, such as [{key}] with name = "..."')
        if key in TABLES and isinstance(value.get("name"), int | float | list | dict):
            raise InputError(f"{key}.name must be a name, not {value['name']!r}")
        if key in PRESETS:
            _check_presets(key, value)


def _check_presets(key: str, presets: dict[str, Any]) -> None:
    kind, known = ("loss", losses.names()) if key == "losses" else ("method", methods.names())
    for name, settings in presets.items():
        if name not in known:
            raise unknown(kind, name, known)
        if not isinstance(settings, dict):
            raise InputError(f"{key}.{name} is a table of settings; write [{key}.{name}]")


def read(
    recipe: str | Path,
    folder: Path = Path(),
    seen: tuple[Path, ...] = (),
    *,
    own_only: bool = False,
    noise: dict[str, Any] | None = None,
) -> dict[str, Any]:
    """A recipe by name or path, merged over what it extends, or over the user's files only."""
    if own_only and str(recipe) in BUILT_IN:
        return {}
    path = BUILT_IN.get(str(recipe)) or folder / Path(recipe).expanduser()
    if not path.is_file():
        if path.suffix == ".toml":
            raise InputError(f"the recipe file {path} does not exist")
        raise unknown("recipe", str(recipe), BUILT_IN)
    if path.resolve() in seen:
        raise InputError(f"the recipe {path} extends itself")
    try:
        own = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except ValueError as error:
        raise InputError(f"the recipe {path} is not valid UTF-8 TOML: {error}") from None
    check_layout(own, ("description", "extends", *PRESETS))
    own = migrate_recipe(own)
    # File by file, so that a value in the user's file wins over the list of the one it extends.
    for name, preset in own.get("methods", {}).items():
        own["methods"][name] = for_noise(preset, noise or {})
    if "extends" not in own:
        return own
    seen = (*seen, path.resolve())
    base = read(str(own.pop("extends")), path.parent, seen, own_only=own_only, noise=noise)
    if "method" in own and own["method"].get("name") != base.get("method", {}).get("name"):
        base.pop("loss", None)  # A method is its published form unless given a loss.
    return merged(base, own)
