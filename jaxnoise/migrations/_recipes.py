"""A user's recipe file."""

from typing import Any


def migrate_recipe(recipe: dict[str, Any]) -> dict[str, Any]:
    """Releases 1.0 and 2.0 took ``data.backbone`` for ``data.encoder``."""
    table = dict(recipe.get("data", {}))
    if "backbone" not in table:
        return recipe
    return recipe | {"data": {"encoder": table.pop("backbone")} | table}
