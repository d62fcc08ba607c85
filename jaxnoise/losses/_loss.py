"""A loss function together with its settings."""

import dataclasses
from collections.abc import Callable, Iterator
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.typing import ArrayLike

from jaxnoise._clock import is_scheduled
from jaxnoise._errors import InputError
from jaxnoise._pytree import pytree
from jaxnoise.losses._inputs import LossInputs
from jaxnoise.losses._negative import nlnl


@jax.tree_util.register_static
@dataclasses.dataclass(frozen=True)
class Program:
    """The part of a loss that is compiled in."""

    kind: str  # The name that the loss has unless the user gives it one.
    function: Callable[..., jax.Array]
    fixed: tuple[tuple[str, Any], ...]
    takes_key: bool
    # Our functions handle soft labels, masks and the class axis; a user's need not.
    built_in: bool


@pytree
class Loss:
    """A loss function with its settings, made by ``bind``.

    It is a pytree whose leaves are the real-valued settings. Pass it to a jitted function and
    they can be changed, scheduled, vmapped and differentiated without recompiling.

    Attributes:
        name: The loss's name. For your own function it ends in a digest of the code, unless
            you gave ``bind`` a name.

    Examples:
        >>> from jaxnoise.losses import bind
        >>> run = jax.jit(lambda loss: loss(jnp.zeros((1, 4)), jnp.array([2])))
        >>> print(run(bind("gce", q=0.5)), run(bind("gce", q=1.0)))  # compiled once
        [1.] [0.75]
    """

    name: str
    _program: Program
    _traced: dict[str, Any]

    @property
    def settings(self) -> dict[str, Any]:
        """Every setting by name: numbers, arrays, switches, schedules and inner losses."""
        return dict(sorted({**dict(self._program.fixed), **self._traced}.items()))

    def __call__(
        self,
        logits: ArrayLike,
        labels: ArrayLike,
        *,
        step: ArrayLike | None = None,
        key: jax.Array | None = None,
        axis: int = -1,
        where: ArrayLike | None = None,
    ) -> jax.Array:
        """One loss per example.

        Args:
            logits: Class scores, ``[..., K]``.
            labels: Integers ``[...]``, or probabilities ``[..., K]`` to average the loss over.
            step: The training step, from 0. Needed if a setting is a schedule.
            key: Needed by losses that draw at random (``nlnl``).
            axis: The class axis.
            where: Examples to keep, ``[...]``; the rest give 0.
        """

        def read(node: Any) -> Any:
            if not is_scheduled(node):
                return node
            if step is None:
                raise InputError(f"{self.name} follows a schedule; call it with step=")
            return node(step)

        program = self._program
        settings = dict(program.fixed) | jax.tree.map(read, self._traced, is_leaf=is_scheduled)
        if program.takes_key:
            settings["key"] = key
        if program.built_in:
            return program.function(logits, labels, axis=axis, where=where, **settings)

        examples = LossInputs(logits, labels, axis, where)

        def own(classes: jax.Array) -> jax.Array:
            values = jnp.asarray(program.function(examples.logits, classes, **settings))
            if values.shape != examples.shape:
                raise InputError(
                    f"{self.name} returned shape {values.shape}; a loss gives one value per "
                    f"example, {examples.shape}, and leaves the mean to its caller"
                )
            return values.astype(jnp.promote_types(values.dtype, examples.logits.dtype))

        if examples.soft:
            return examples.finish(for_each_class(own, examples))
        return examples.finish(own(examples.labels[..., 0])[..., None])

    def for_labels(self, class_counts: ArrayLike) -> "Loss":
        """This loss with whatever it needs from the training labels: ``nlnl``'s class weights.

        Args:
            class_counts: How many examples carry each label, ``[K]``.
        """
        filled: dict[str, Any] = {
            name: new
            for name, inner in self._traced.items()
            if isinstance(inner, Loss) and (new := inner.for_labels(class_counts)) is not inner
        }
        if self._program.function is nlnl and "class_counts" not in self._traced:
            filled["class_counts"] = jnp.asarray(class_counts, float)
        return dataclasses.replace(self, _traced=self._traced | filled) if filled else self

    def _parts(self) -> Iterator["Loss"]:
        """This loss, and all that it is made of."""
        yield self
        for inner in self._traced.values():
            if isinstance(inner, Loss):
                yield from inner._parts()

    def __repr__(self) -> str:
        settings = "".join(f", {name}={value!r}" for name, value in self.settings.items())
        return f"Loss({self.name!r}{settings})"

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Loss):
            return NotImplemented
        (ours, our_shape), (theirs, their_shape) = jax.tree.flatten(self), jax.tree.flatten(other)
        return our_shape == their_shape and all(map(_same, ours, theirs))  # type: ignore[operator]

    def __hash__(self) -> int:
        return hash(self.name)


def for_each_class(loss: Callable[[jax.Array], jax.Array], examples: LossInputs) -> jax.Array:
    """``[..., K]``: what ``loss`` gives if every example is labelled 0, then 1, and so on."""
    classes = jnp.arange(examples.num_classes)
    return jax.vmap(lambda k: loss(jnp.full(examples.shape, k)), out_axes=-1)(classes)


def _same(a: Any, b: Any) -> bool:
    if isinstance(a, jax.core.Tracer) or isinstance(b, jax.core.Tracer):
        return a is b
    return np.array_equal(a, b)
