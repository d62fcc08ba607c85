"""A user's function in the place of a ``data.Transform``."""

import dataclasses
import inspect
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from jax.typing import ArrayLike

from jaxnoise._errors import InputError
from jaxnoise._pytree import pytree
from jaxnoise._shapes import require_shape
from jaxnoise.data import Transform

TransformFunction = Callable[..., ArrayLike]


@jax.tree_util.register_static
@dataclasses.dataclass(frozen=True)
class _Code:
    """Carries a function through ``jit``."""

    function: TransformFunction
    name: str


@pytree
class OwnTransform(Transform):
    """Calls ``function(x)``, or ``function(x, key)`` with None for a key when evaluating."""

    function: Any = None

    def __call__(self, x: ArrayLike, key: jax.Array | None = None) -> jax.Array:
        function, name = self.function.function, self.function.name
        keys = [key] if len(inspect.signature(function).parameters) > 1 else []
        try:
            made = jnp.asarray(function(jnp.asarray(x), *keys))
        except (TypeError, ValueError, AttributeError) as error:
            cause = str(error).partition("\n")[0]
            raise InputError(
                f"the transform {name} failed ({cause}); write it with jax.numpy, as f(batch) or "
                f"f(batch, key), and let it skip the augmentation when the key is None"
            ) from error
        message = f"the transform {name} must return one row for each example"
        require_shape(made, (*jnp.shape(x)[:1], ...), message)
        return super().__call__(made, key)


def as_transform(transform: Transform | TransformFunction) -> Transform:
    if isinstance(transform, Transform):
        return transform
    if not callable(transform) or isinstance(transform, type):
        raise InputError(
            f"transform must be a data.Transform(...) or a function of a batch, not {transform!r}"
        )
    name = getattr(transform, "__name__", type(transform).__name__)
    return OwnTransform(function=_Code(transform, name))
