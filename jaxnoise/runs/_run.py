"""A trained run, fresh from ``fit`` or opened from its folder."""

import contextlib
import dataclasses
import functools
import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, Literal

import jax
import jax.numpy as jnp
import numpy as np
import scipy.special
from jax.typing import ArrayLike

from jaxnoise import data, models
from jaxnoise._errors import InputError, lookup
from jaxnoise._placement import Placement
from jaxnoise.data._internal import Chains, DataSource, read_like, values_of
from jaxnoise.estimates._internal import log_shares
from jaxnoise.features._internal import EncoderFunction, encode_like
from jaxnoise.methods import Method
from jaxnoise.models._internal import Model, ModelLike, as_classifier, as_model
from jaxnoise.runs._describe import rebuild_method
from jaxnoise.runs._export._served import Served, is_onnx
from jaxnoise.runs._export._write import export
from jaxnoise.runs._familiar import Familiar
from jaxnoise.runs._folder import RunFolder
from jaxnoise.runs._forward import logits_of
from jaxnoise.runs._identity import refuse_other_encoder
from jaxnoise.runs._one_text import as_source
from jaxnoise.runs._own_transform import OwnTransform, TransformFunction, as_transform
from jaxnoise.runs._state import Record, State, StoredArrays, from_checkpoint, is_finished
from jaxnoise.runs._tracker import TrackerState

Prior = Literal["balanced", "observed"]
_ROWS_AT_ONCE = 8192


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Run:
    """A trained model with its record. Get one from ``fit`` or ``load_run``.

    Attributes:
        config: Every setting, as in ``config.json``.
        result: The final figures, as in ``result.json``. Empty if the run is unfinished.
        workdir: Its folder, if it has one.
        labels: The labels that it trained on, as positions in ``classes``.
    """

    config: dict[str, Any]
    result: dict[str, Any]
    workdir: Path | None
    labels: np.ndarray
    _state: State
    _model: Model | None
    _method: Method | None = None
    _transform: data.Transform | None = None
    _devices: Sequence[jax.Device] | None = None
    _progress: bool = True
    _encoder: EncoderFunction | None = None
    _familiar: Familiar | None = None

    def __repr__(self) -> str:
        where = f" in {self.workdir}" if self.workdir else ""
        accuracy = self.result.get("test_accuracy")
        score = "" if accuracy is None else f", test accuracy {accuracy:.2%}"
        return f"<Run of {len(self.history)} epochs{where}{score}>"

    @property
    def history(self) -> list[Record]:
        """A record for each epoch, as in ``metrics.jsonl``."""
        return list(self._state.history)

    @functools.cached_property
    def schema(self) -> data.Schema:
        """How the inputs were read, for ``data.load_like``."""
        return dataclasses.replace(
            data.Schema.from_json(self.config["schema"]), function=self._encoder
        )

    @property
    def classes(self) -> tuple[Any, ...]:
        """The labels' own values, in the order of the logits."""
        return self.schema.classes

    @property
    def thresholds(self) -> np.ndarray | None:
        """If an example may have several labels, the probability above which each is predicted.

        Each gives its label the best F1 on held-out data. Until the run ends they are all 0.5.
        """
        if self.schema.kind != "set":
            return None
        return np.array(self.result.get("thresholds", [0.5] * len(self.classes)))

    @property
    def tracker(self) -> TrackerState:
        """What the model made of each example during training, for ``audit``."""
        return self._state.tracker

    @property
    def method_state(self) -> Any:
        """The method's last state; from a run that was loaded, a list of its arrays."""
        state = self._state.method_state
        return list(state.values()) if isinstance(state, StoredArrays) else state

    def variables(self, network: int = 0) -> Any:
        """One network's trained linen variables or, for an nnx model, a trained copy of it.

        The network expects inputs that have been normalised with ``config["transform"]``.
        ``apply`` does that for you.
        """
        return self._known_model().export(*self._state.final_weights[network])

    def inputs(self, source: DataSource) -> np.ndarray:
        """Read new data into the array that ``apply`` and an exported model take.

        Args:
            source: A table, texts, photos or an array, in any form that the training set could
                have. It is encoded as the training set was.

        Returns:
            One row for each example. The rows are not yet normalised.
        """
        inputs: Any = self._encoded(source).inputs
        return inputs if isinstance(inputs, np.ndarray) else np.stack(list(inputs))

    def apply(self, inputs: ArrayLike) -> jax.Array:
        """The model as a pure function: the normalisation, then the mean of every network.

        Args:
            inputs: ``[N, ...]``. For a run on arrays these are the arrays; otherwise
                ``run.inputs`` makes them.

        Returns:
            Logits ``[N, K]``.

        Examples:
            >>> logits = jax.jit(run.apply)(run.inputs("new.csv"))  # doctest: +SKIP
        """
        ready, apply = self._known_transform()(inputs), self._known_model().apply
        each = [apply(*weights, ready, train=False)[0] for weights in self._state.final_weights]
        return jnp.mean(jnp.stack(each), axis=0)

    def export(self, path: str | os.PathLike[str], *, prior: Prior | None = None) -> str:
        """Write the model as a file that runs without jaxnoise, for any batch size.

        Args:
            path: A name that ends in ``.onnx`` gives a model for onnxruntime, and needs the extra
                ``onnx``. It holds the encoder, gives what ``predict_proba`` does, and lists the
                ``classes`` in its metadata. For text, ``tokenizer.json`` is written beside it.
                Any other name gives ``apply`` by ``jax.export``, for a CPU, a GPU or a TPU:
                ``jax.export.deserialize(file_bytes).call(inputs)`` gives the logits.
            prior: As for ``predict_proba``.

        Returns:
            What the model takes and gives, in words.

        Examples:
            >>> print(run.export("served/model.onnx"))  # doctest: +SKIP
        """
        shift = np.float32(self._shift(prior))
        if prior is None:
            prior = "balanced" if np.any(self._prior_shifts["observed"]) else "observed"
        served = Served(
            schema=self._checked_schema if is_onnx(path) else self.schema,
            one=self._one_input(),
            logits=lambda inputs: self.apply(inputs) + shift,
            activation=jax.nn.softmax if self.thresholds is None else jax.nn.sigmoid,
            predict=functools.partial(self.predict_proba, prior=prior),
            weights=self._state.final_weights,
            metadata={"prior": prior}
            | ({} if self.thresholds is None else {"thresholds": self.thresholds.tolist()}),
        )
        return export(served, Path(path))

    def logits(self, inputs: DataSource) -> np.ndarray:
        """``[N, K]`` for new inputs, in any form that the training set could have."""
        model, transform = self._known_model(), self._known_transform()
        placement = Placement(self._devices or jax.local_devices())
        networks = placement.replicate(self._state.final_weights)
        each = (
            logits_of(model, networks, transform, placement, self._encoded(part).inputs)
            for part in self._in_parts(inputs)
        )
        return np.concatenate([logits.mean(0) for logits in each])

    def unfamiliar(self, inputs: DataSource) -> np.ndarray:
        """Whether each input is unlike any that the run trained on, so its class is a guess.

        That is an input that is blank, or further from the training set than 99% of that set's
        examples are from each other. So about 1 in 100 ordinary inputs is marked too.
        """
        if self._familiar is None:
            raise InputError(
                "this run keeps no sample of its inputs, as runs do from release 3.0 once they "
                "finish; train it to its end, or again in a new folder"
            )
        parts = self._in_parts(inputs)
        return np.concatenate([self._familiar.lacks(part, self._encoded(part)) for part in parts])

    def predict_proba(self, inputs: DataSource, *, prior: Prior | None = None) -> np.ndarray:
        """The probability of each class.

        Args:
            inputs: New data, in any form that the training set could have. For a run on text, a
                string is one text, unless it names a file. Put strangers' texts in a list.
            prior: How common the classes are taken to be: ``"observed"`` for as common as in
                the training set, or ``"balanced"`` for all alike. By default, whichever the run
                was trained for: the default method is balanced, and a named loss is not.

        Returns:
            ``[N, K]``, with a column for each of ``classes``. If an example may have several
            labels, each has a probability of its own. Tagged words get a row each.
        """
        shift = self._shift(prior)
        logits = self.logits(inputs) + shift
        if self.schema.kind == "set":
            return scipy.special.expit(logits)
        return scipy.special.softmax(logits, axis=-1)

    def predict(self, inputs: DataSource, *, prior: Prior | None = None) -> np.ndarray:
        """The likeliest class of each input, as one of the labels' own values.

        It takes the arguments of ``predict_proba``. If an example may have several labels, each
        gets a frozenset of those above their ``thresholds``. Words get the best valid sequence.
        """
        read = read_like(as_source(inputs, self.schema), self.schema)
        return values_of(self._decided(self.predict_proba(read, prior=prior), read), self.classes)

    def _decided(self, probs: np.ndarray, read: data.Dataset) -> np.ndarray:
        """The predictions in the form of ``Dataset.labels``."""
        if (thresholds := self.thresholds) is not None:
            return (probs > thresholds).astype(np.uint8)
        if read.words is not None:
            return Chains(read.words, self.schema).best(np.log(probs + 1e-30))
        return probs.argmax(-1)

    def _shift(self, prior: Prior | None) -> Any:
        if prior == "balanced" and self.schema.kind == "set":
            raise InputError(
                "a balanced prior needs one class for each example; leave it out, since each "
                "label's threshold already allows for how rare it is"
            )
        return 0 if prior is None else lookup("prior", prior, self._prior_shifts)

    @functools.cached_property
    def _prior_shifts(self) -> dict[str, Any]:
        """What to add to the logits for each prior."""
        method, state = method_with_state(self)
        if (left_out := method.log_prior(state, self.labels, len(self.classes))) is not None:
            return {"observed": left_out, "balanced": 0}
        if self.schema.kind == "set":
            return {"observed": 0}
        shares = log_shares(np.bincount(self.labels, minlength=len(self.classes)))
        if self.config["balanced_examples"]:
            return {"observed": shares, "balanced": 0}
        return {"observed": 0, "balanced": -shares}

    @functools.cached_property
    def _checked_schema(self) -> data.Schema:
        refuse_other_encoder(self.config, self.schema)
        return self.schema

    def _encoded(self, source: DataSource) -> data.Dataset:
        read = data.load_like(as_source(source, self.schema), self.schema)
        return encode_like(read, self._checked_schema, progress=self._progress)

    def _in_parts(self, source: DataSource) -> Iterator[data.Dataset]:
        """Encoded texts are wide, so a long table goes a part at a time."""
        read = read_like(as_source(source, self.schema), self.schema)
        if read.table is None or len(read) <= _ROWS_AT_ONCE:
            yield read
        else:
            for at in range(0, len(read), _ROWS_AT_ONCE):
                yield read.take(slice(at, at + _ROWS_AT_ONCE))

    def _one_input(self) -> jax.ShapeDtypeStruct:
        schema = self.schema
        one = self.config["input"] or {"shape": schema.shape, "dtype": schema.dtype}
        if self.config["input"] is None and schema.backbone:  # Format 1 did not record the width.
            features = self.inputs(np.zeros((1, *schema.shape), schema.dtype))
            one = {"shape": features.shape[1:], "dtype": features.dtype}
        return jax.ShapeDtypeStruct(one["shape"], jax.dtypes.canonicalize_dtype(one["dtype"]))

    def _known_model(self) -> Model:
        if self._model is None:
            raise _own_code(self.config["model"]["name"], "model")
        return self._model

    def _known_transform(self) -> data.Transform:
        stored = self.config["transform"]
        if "function" not in stored:
            return data.Transform(mean=stored["mean"], std=stored["std"])
        if not isinstance(self._transform, OwnTransform):
            raise _own_code(stored["function"], "transform")
        return self._transform


def _own_code(name: str, argument: str) -> InputError:
    return InputError(
        f"this run trained your own {name}, whose code is not stored; open it in Python with "
        f"load_run(workdir, {argument}=...)"
    )


def method_with_state(run: Run) -> tuple[Method, Any]:
    """The run's method and its last state. The base class stands in for code that we lack."""
    if run._method is not None:
        return run._method, run._state.method_state
    with contextlib.suppress(InputError):
        # The loss plays no part in the state, and may be the user's own.
        method = rebuild_method(run.config | {"loss": None})
        fresh = method.init(jnp.asarray(run.labels), len(run.classes))
        return method, run._state.method_state.restored(fresh)
    return Method(), ()


def load_run(
    workdir: str | Path,
    *,
    model: ModelLike | None = None,
    transform: TransformFunction | None = None,
    encoder: EncoderFunction | None = None,
) -> Run:
    """Open a run's folder, finished or not. Nothing in the folder changes.

    Args:
        workdir: The folder that ``fit`` or ``jaxnoise train`` wrote. It may have been moved.
        model: Your own module, if the run trained one. Built-in networks are rebuilt.
        transform: Your own function, if the run had one as its ``transform``.
        encoder: Your own function, if the run had one as its ``encoder``.

    Returns:
        The run, as of its newest whole checkpoint.

    Examples:
        >>> load_run("run").predict("new.csv")  # doctest: +SKIP
    """
    folder = RunFolder(workdir)
    config = folder.config()
    stored = folder.checkpoints.newest()
    result = folder.result() or {}
    state = None if stored is None else from_checkpoint(stored)
    if stored is None or state is None or (result and not is_finished(state.history, config)):
        raise InputError(
            f"{folder.path} has no whole checkpoint of its last epoch; "
            f"run its training command again to resume it"
        )
    if model is None and config["model"].get("built_in", True):
        model = models.build(**config["model"])
    known = None if model is None else as_model(model)
    known = known and as_classifier(known, data.Schema.from_json(config["schema"]))
    own = None if transform is None else as_transform(transform)
    if not (encoder is None or callable(encoder)):
        raise InputError("a run knows its named encoder; give encoder only a function of your own")
    run = Run(config, result, folder.path, stored["labels"], state, known, _transform=own)
    return dataclasses.replace(run, _encoder=encoder, _familiar=folder.familiar())
