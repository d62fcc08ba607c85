"""Going on with a stored run: what it decides, and what may not change."""

import contextlib
import json
import logging
import math
from typing import Any

from jaxnoise import losses
from jaxnoise._errors import InputError
from jaxnoise._messages import listed
from jaxnoise.data import Schema
from jaxnoise.data._internal import stored_reading
from jaxnoise.migrations._internal import renamed_loss
from jaxnoise.runs._internal import METHOD_NAMES, SCHEDULES, describe, rebuild, same_inputs
from jaxnoise.training import _parts
from jaxnoise.training._parts import NotStored
from jaxnoise.training._request import NUMBERS, Request, Source, implying_plain
from jaxnoise.training._settings import PARTS, Settings, choice, flattened, merged
from jaxnoise.training._spec import Spec, describe_transform

Config = dict[str, Any]

_COMPARED = ("seed", *PARTS, *NUMBERS, "noise", "backdoor", "start_from")
# These decide the columns and the beliefs, so they are compared before the data is read.
_COMPARED_FIRST = {
    "ignore_columns",
    "keep_columns",
    "group_column",
    "annotator_column",
    "labels_are",
}
_CHANGES_NAMED = 4


def describe_asked(request: Request) -> dict[str, Any]:
    """What the user stated, by path. An object is recorded by its type alone."""
    flat = flattened(request.stated)
    return json.loads(json.dumps(flat, default=lambda value: type(value).__name__))


def _setting(described: Any) -> Any:
    """Schedules stay tables, so that a path such as ``learning_rate.start`` reaches into them."""
    if isinstance(described, dict) and (name := described["name"].lower()) in SCHEDULES:
        return {"schedule": name} | {k: _setting(v) for k, v in described.items() if k != "name"}
    try:
        return rebuild(described)
    except InputError:
        return NotStored(described["name"])


def _table(described: Config, name: str | None) -> Settings:
    """``name`` is how a recipe calls the part; None if it is the user's own."""
    if name is None:
        return {"name": _setting(described)}
    return {key: _setting(value) for key, value in described.items() if key != "name"} | {
        "name": name
    }


def stored_settings(config: Config) -> Settings:
    """A stored run as the settings that would make it again."""
    model, loss, method, optimizer, transform = (config[part] for part in PARTS)
    settings = {name: config[name] for name in (*NUMBERS, "seed")}
    settings |= {name: config[name] for name in ("noise", "backdoor") if config[name]}
    reading = stored_reading(Schema.from_json(config["schema"]))
    settings["data"] = config["reading"]["settings"] | reading
    settings["model"] = {key: value for key, value in model.items() if key != "num_classes"}
    if not model.get("built_in", True):
        settings["model"] = {"name": NotStored(model["name"])}
    if loss is not None:
        settings["loss"] = _table(loss, loss["name"] if loss["name"] in losses.names() else None)
    name = METHOD_NAMES.get(method["name"])
    settings["method"] = _table(method, name) if name else {"name": NotStored(method["name"])}
    settings["optimizer"] = _table(optimizer, None if "probe" in optimizer else optimizer["name"])
    own = transform.get("function")
    settings["transform"] = {"name": NotStored(own)} if own else {"name": None, **transform}
    return settings


def settings_to_resume(request: Request, config: Config) -> Settings:
    """What the user stated, with the stored run's values for all the rest."""
    then, now = config["reading"]["settings"], request.stated.get("data", {})
    for key in now.keys() & _COMPARED_FIRST:
        _refuse(request, _differences(then.get(key), now[key], key))
    if request.stated.get("recipe", config["recipe"]) != config["recipe"]:
        return request.settings  # Another recipe was asked for, so all of it counts as stated.
    stated, stored = implying_plain(request.stated), stored_settings(config)
    if choice(stated, "method") not in (None, choice(stored, "method")):
        stored.pop("loss", None)  # It belongs to the stored method.
    return merged(stored, stated) | {"recipe": config["recipe"]}


def tell_of_kept_options(request: Request, config: Config) -> None:
    """Leaving ``--noise`` out looks like asking for none, so say that the run keeps its own."""
    now = {"seed", "recipe", *describe_asked(request)}
    if kept := [
        f"{k.removesuffix('.name')}={v}" for k, v in config["asked"].items() if k not in now and v
    ]:
        logging.getLogger("jaxnoise").warning(
            "%s holds a run that was started with %s, and it keeps them; for a run without "
            "them, give another folder",
            *(request.workdir, ", ".join(kept)),
        )


def _as_written_today(config: Config) -> Config:
    """The stored parts described afresh, which adds any newer option at its default."""
    settings, today = stored_settings(config), dict(config)
    builders = {
        "model": lambda: _parts.build_model(settings, len(config["schema"]["classes"])).spec,
        "loss": lambda: describe(rebuild(config["loss"])),
        "method": lambda: describe(_parts.build_method({"method": settings["method"]})),
        "optimizer": lambda: describe(_parts.build_optimizer(settings)),
        "transform": lambda: describe_transform(_parts.build_transform(settings)),
    }
    for part, build in builders.items():
        with contextlib.suppress(InputError):  # The user's own code is compared as it was stored.
            if config[part] is not None:
                today[part] = {k: v for k, v in build().items() if k != "loss"} | config[part]
    return today


def _differences(old: Any, new: Any, path: str) -> list[str]:
    if isinstance(old, dict) and isinstance(new, dict):
        if old.get("name") != new.get("name"):
            return [f"{path} was {old.get('name')}, now {new.get('name')}"]
        pairs = [(old.get(key), new.get(key), f"{path}.{key}") for key in old | new]
        return [line for pair in pairs for line in _differences(*pair)]
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        changed = any(_differences(a, b, path) for a, b in zip(old, new, strict=True))
    elif isinstance(old, float) and isinstance(new, float):
        # Statistics of the same data differ in their last bits between machines.
        changed = not math.isclose(old, new, rel_tol=1e-6)
    else:
        changed = old != new
    return [f"{path} was {old!s:.60}, now {new!s:.60}"] if changed else []


def data_changes(config: Config, found: Config, source: Source) -> list[str]:
    """How the training data that was ``found`` differs from the run's, by the files' names."""
    stored, name = config["data"], source.name_of
    if stored["examples"] != found["examples"]:
        then, now = stored["examples"], found["examples"]
        return [f"it trained on {then} examples, and {name('train')} gives {now}"]
    if not same_inputs(config, found):
        return [f"those of {name('train')} are not the inputs that it trained on"]
    if stored["trusted"] != found["trusted"]:
        return [f"it had other trusted labels than {name('trusted')} gives"]
    # Where noise was injected, the source rightly holds other labels than the run.
    if found["labels"] not in (stored["labels"], config["reading"]["labels"]):
        return [f"those of {name('labels')} are not the labels that it trained on"]
    return []


def refuse_changes(stored: Config, config: Config, spec: Spec) -> None:
    """Refuse to go on with a run under other settings or on other data, and name the change."""
    request = spec.request
    today, found, source = _as_written_today(stored), config["data"], request.source
    if isinstance(loss := getattr(spec.rules.method, "loss", None), losses.Loss):
        today["loss"] = renamed_loss(today["loss"], loss)
    changes = [line for key in _COMPARED for line in _differences(today[key], config[key], key)]
    if changes[:1] and changes[0].startswith("seed "):
        changes = [line for line in changes if not line.startswith("noise.seed")]
    if not changes:
        changes = data_changes(stored, found, source)
        if not changes and stored["data"]["labels"] != found["labels"]:
            changes = [f"those of {source.name_of('labels')} are not the labels that it trained on"]
        if stored["data"]["groups"] != found["groups"]:
            changes.append("its examples were grouped in another way")
        if not changes and not same_inputs(stored, found, test=True):
            now = source.name_of("test") if found["test"] else "none"
            changes.append(
                f"test was {'another set' if stored['data']['test'] else 'none'}, now {now}"
            )
        if changes:
            read_then, read_now = (one["reading"]["settings"] for one in (stored, config))
            read_then = read_then | stored_reading(Schema.from_json(stored["schema"]))
            changes = _differences(read_then, read_now, "data") + changes
    _refuse(request, changes)


def _refuse(request: Request, changes: list[str]) -> None:
    if changes:
        raise InputError(
            f"{request.workdir} holds a different run ({listed(changes, _CHANGES_NAMED)}); "
            f"repeat its settings to resume it, or give another folder"
        )
