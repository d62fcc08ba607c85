"""The one function that turns a request into a spec. Defaults are decided here alone."""

import dataclasses
import functools
import hashlib
import numbers
from typing import Any

import jax
import numpy as np

from jaxnoise import data
from jaxnoise._clock import traceable
from jaxnoise._errors import InputError, unknown
from jaxnoise._ranges import Range, whole
from jaxnoise.data._internal import refuse_joined
from jaxnoise.features._internal import encode, encode_for_tuning, encode_plainly, grouped
from jaxnoise.losses import Loss
from jaxnoise.losses._internal import is_binary
from jaxnoise.models._internal import TunedModel, as_classifier, pretrained
from jaxnoise.runs._internal import Prepared, Run, RunFolder, digest, identify, load_run
from jaxnoise.training import _damage, _kinds, _parts, _resume
from jaxnoise.training._defaults import defaults_for, defaults_for_tuning
from jaxnoise.training._inputs import encoded_as, stored_schema
from jaxnoise.training._memory import refuse_too_many_classes
from jaxnoise.training._request import Request, encoder_of, implying_plain, reading_of
from jaxnoise.training._settings import Settings, choice, merged
from jaxnoise.training._spec import Rules, Spec

SEARCH_HOLDOUT = 0.1
_LENGTH = ("epochs", "batch_size")
_LARGEST = 2**31 - 1
_COUNT = Range(1, _LARGEST)


def complete(request: Request) -> Spec:
    """Read the data, and decide all that the user left open.

    If the request's folder holds a run, that run decides. Otherwise the run to start from decides
    the network and its inputs, and defaults that fit the data decide the rest.
    """
    stored = None if request.workdir is None else RunFolder(request.workdir).config_to_resume()
    origin = request.start_from
    origin = origin if origin is None or isinstance(origin, Run) else load_run(origin)
    settings = request.settings
    if stored:
        settings = _resume.settings_to_resume(request, stored)
    elif origin:
        settings = merged(_inherited(origin), settings)
    if not stored and _trains_on_crops(settings):
        settings = merged({"data": {"crop": True}}, settings)
    settings = implying_plain({"seed": 0} | settings)
    seed = whole("seed", settings["seed"], Range(0, _LARGEST))

    yes_or_no = isinstance(loss := choice(settings, "loss"), Loss) and is_binary(loss)
    read = request.source.read(reading_of(settings) | {"yes_or_no": yes_or_no or None})
    if read.train.labels is None:
        raise InputError("the training set has no labels; pass (inputs, labels)")
    if not (stored or origin):
        refuse_joined(read.train)
    _kinds.refuse_for_sets(settings, read.train)
    noise, backdoor = (
        _damage.noise_table(settings, read.train),
        _damage.backdoor_table(settings, read),
    )
    train = _damage.with_noise(read.train, noise) if noise else read.train
    train = _damage.with_backdoor(train, backdoor, seed) if backdoor else train
    refuse_too_many_classes(train)
    _check_forms(settings, train, yes_or_no)
    encoder = encoder_of(settings)
    if encoder is None and origin:
        encoder = origin.schema.function
    if config := stored or (origin.config if origin else None):
        train = encoded_as(train, stored_schema(config, encoder), request)
    else:
        train = _encoded(grouped(train), settings, request)
    if request.is_trial or read.test is None or read.test.labels is None:
        read = data.Splits(read.train, None, {} if request.is_trial else read.others)
    test = None if read.test is None else encoded_as(read.test, train.schema, request)

    settings = _with_defaults(settings, train)
    method = _kinds.for_kind(_parts.build_method(settings), train)
    method = _parts.with_class_counts(method, train)
    rules = Rules(method, _parts.build_optimizer(settings), _parts.build_transform(settings))
    least_holdout = _kinds.least_holdout(method, train) or SEARCH_HOLDOUT * request.is_trial
    module, tested = choice(settings, "model"), None if test is None else Prepared(read.test, test)  # type: ignore[arg-type]
    return Spec(
        request=request,
        read=read,
        train=train,
        test=test,
        model=as_classifier(_parts.build_model(settings, train.num_classes), train.schema),
        rules=traceable(rules),
        seed=seed,
        start=origin._state.final_weights if origin else (),
        provenance={
            "own_model": getattr(module, "__name__", type(module).__name__),
            "asked": stored["asked"]
            if stored and stored["asked"]
            else _resume.describe_asked(request),
            "recipe": settings.get("recipe"),
            "copies_share_folds": stored["copies_share_folds"] if stored else True,
            "noise": noise,
            "backdoor": backdoor,
            "start_from": _weights_digest(origin) if origin else stored and stored["start_from"],
            "reading": {"settings": reading_of(settings), "labels": digest(read.train.labels)},
            "data": identify(Prepared(read.train, train), tested),
        },
        **_checked_numbers(settings, train.num_classes, least_holdout),
    )


def _trains_on_crops(settings: Settings) -> bool:
    """Such a network never sees padding, so it is tested on crops too."""
    table, crops = settings.get("transform", {}), ("resized_crop", "random_crop")
    return any(table.get(crop, getattr(table.get("name"), crop, False)) for crop in crops)


def _check_forms(settings: Settings, train: data.Dataset, yes_or_no: bool) -> None:
    if yes_or_no and train.num_classes != 2 and train.schema.kind != "set":
        raise InputError(
            f"a binary loss needs two classes, and the labels have {train.num_classes}; leave "
            "losses.binary out, or give each example a list of its labels"
        )
    if train.schema.parts is None:
        return
    if choice(settings, "model") is None or _parts.build_model(settings, train.num_classes).spec:
        raise InputError("the built-in networks take one array; for several, give your own model")
    if _parts.build_transform(settings) != data.Transform() or encoder_of(settings):
        raise InputError(
            "a transform or an encoder takes one array; prepare several inside your model"
        )


def _inherited(origin: Run) -> Settings:
    """What a run takes over from the one whose weights it starts with."""
    stored = _resume.stored_settings(origin.config)
    inherited = {"model": stored["model"], "transform": stored["transform"]}
    if origin._model is not None and origin._model.spec is None:
        inherited["model"] = {"name": origin._model}
    reading = {"label_column": origin.schema.label_column}
    if separator := origin.schema.label_separator:
        reading["label_separator"] = separator
    return inherited | {"data": reading}


def _weights_digest(run: Run) -> str:
    arrays = (np.asarray(leaf).tobytes() for leaf in jax.tree.leaves(run._state.final_weights))
    return hashlib.sha256(b"".join(arrays)).hexdigest()[:16]


def _tuned_model(settings: Settings, train: data.Dataset) -> TunedModel | None:
    """The chosen model, if it is an encoder to fine-tune."""
    if choice(settings, "model") is None:
        return None
    model = _parts.build_model(settings, train.num_classes)
    return model if isinstance(model, TunedModel) else None


def _encoded(train: data.Dataset, settings: Settings, request: Request) -> data.Dataset:
    encoder = encoder_of(settings)
    if tuned := _tuned_model(settings, train):
        if train.words is not None:
            raise InputError(
                f"--model {tuned.module.source} learns a class for a whole text, and cannot tag "
                f"words; give --encoder {tuned.module.source}, which reads each in its sentence"
            )
        if encoder not in (None, "none"):
            raise InputError(
                f"--model {tuned.module.source} trains an encoder, and --encoder keeps one frozen; "
                "give one of them"
            )
        return encode_for_tuning(train, tuned)
    # The user's own model gets the inputs that data.load gives, unless there are none.
    as_read = choice(settings, "model") is not None and encoder in (None, "none")
    if as_read and 0 not in (plain := encode_plainly(train)).inputs.shape:
        return plain
    pixels_wanted = bool(settings.get("transform") or settings.get("backdoor", {}).get("kind"))
    return encode(train, encoder, pixels_wanted=pixels_wanted, **request.encoding)


def _with_defaults(settings: Settings, train: data.Dataset) -> Settings:
    """The settings with a choice for every part, and a length and a batch size."""
    # A loss's settings, and those that only CrossFit has, can only be meant for CrossFit.
    fits_judged = not settings.get("loss") and settings.get("method", {}).keys() <= {"jitter"}
    left_to_us = choice(settings, "model") is None and fits_judged
    judged = left_to_us or choice(settings, "method") == "judged"
    all_ours = not any(map(settings.get, ("model", "method", "loss", "optimizer", *_LENGTH)))
    tuned = _tuned_model(settings, train)
    defaults = functools.cache(
        lambda: (
            defaults_for_tuning(train, tuned) if tuned else defaults_for(train, judged, all_ours)
        )
    )
    settings = dict(settings)
    for name in _LENGTH:
        if settings.get(name) is None:
            settings[name] = getattr(defaults(), name)
    named_by_recipe = settings.get("recipe") and choice(settings, "model") is not None
    for part in ("model", "method", "optimizer"):
        if choice(settings, part) is None:
            settings[part] = settings.get(part, {}) | {"name": getattr(defaults(), part)}
    if "name" not in (table := settings.get("transform", {})):
        model = _parts.build_model(settings, train.num_classes)
        if tuned or model.spec is None or (named_by_recipe and {"mean", "std"} & table.keys()):
            start = data.Transform()  # The data's own statistics are not what these expect.
        else:
            # A recipe that names its model augments only as it says.
            start = data.standardize(train) if named_by_recipe else defaults().transform
        if expected := pretrained.normalisation(getattr(model, "module", None)):
            grey = train.inputs.shape[-1] == 1
            mean, std = (np.mean(values, keepdims=True) if grey else values for values in expected)
            start = dataclasses.replace(start, mean=mean, std=std)
        settings["transform"] = table | {"name": start}
    return settings


def _checked_numbers(settings: Settings, num_classes: int, least_holdout: float) -> dict[str, Any]:
    holdout, keep = settings.get("holdout", 0.0), settings.get("keep") or "last"
    if not (isinstance(holdout, numbers.Real) and 0 <= float(holdout) < 1):
        raise InputError(f"holdout is a share of the training set, in [0, 1), not {holdout!r}")
    if keep not in ("last", "best"):
        raise unknown("value of keep", keep, ("last", "best"))
    ranges = dict.fromkeys(("epochs", "batch_size", "patience"), _COUNT)
    ranges["balanced_examples"] = Range(num_classes, _LARGEST)
    counts = {
        name: None if settings.get(name) is None else whole(name, settings[name], allowed)
        for name, allowed in ranges.items()
    }
    holdout = float(holdout or least_holdout)
    if not holdout and (keep == "best" or counts["patience"]):
        raise InputError(
            "keep='best' and patience compare epochs on held-out training labels; "
            "add a holdout, such as holdout=0.1"
        )
    return counts | {"holdout": holdout, "keep": keep}
