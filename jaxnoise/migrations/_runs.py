"""A run's config and checkpoints.

A folder's ``config.json`` and each of its checkpoints say their own format. When training goes
on in an old folder, the new config replaces the old one in a single rename, and the old
checkpoints stay readable until newer ones have taken their place.
"""

from typing import Any

from jaxnoise._messages import warn

FORMAT = 3


def migrate_config(config: dict[str, Any]) -> dict[str, Any]:
    """The config with every key of today's format. ``format`` still says what wrote it."""
    if config["format"] == 1:
        reading = {"settings": {}, "labels": config["data"]["labels"]}
        absent = dict.fromkeys(("recipe", "noise", "backdoor", "patience", "start_from", "input"))
        config = absent | {"asked": {}, "keep": "last", "reading": reading} | config
        config["copies_share_folds"] = False
        identity = dict.fromkeys(("source", "test_source", "encoder", "groups", "trusted"))
        config["data"] = identity | config["data"]
    if "data.backbone" in (asked := config["asked"]):
        asked.setdefault("data.encoder", asked.pop("data.backbone"))
    return config


def images_were_not_recorded(config: dict[str, Any]) -> bool:
    """Format 1 has only a digest of their features, which differ from machine to machine."""
    if config["format"] == 1:
        warn(
            "this run is from release 1.0, which did not record its images; they are taken to be "
            "the same if their number and labels are"
        )
    return bool(config["format"] == 1)


def migrate_checkpoint(stored: dict[str, Any]) -> dict[str, Any]:
    """Format 1 kept the optimizers' and the method's arrays in lists, with no names."""
    if "format" not in stored:
        stored["optimizers"] = [_by_position(arrays) for arrays in stored["optimizers"]]
        stored["method"] = _by_position(stored["method"])
    return stored


def _by_position(arrays: list[Any]) -> dict[str, Any]:
    return {"arrays": dict(enumerate(arrays)), "names": None}
