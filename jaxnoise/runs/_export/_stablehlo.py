"""A model as a file that JAX alone can run."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import jax

from jaxnoise import _platform
from jaxnoise._files import write_output


def write_stablehlo(
    apply: Callable[[Any], jax.Array], one: jax.ShapeDtypeStruct, path: Path
) -> None:
    """``one`` describes a single example."""

    def named(inputs: jax.Array) -> jax.Array:
        return apply(inputs)

    # Only JAX of about the same age reads the file, which has no other place to say so.
    named.__name__ = f"written_by_jax_{jax.__version__}"
    inputs = jax.ShapeDtypeStruct((*jax.export.symbolic_shape("batch"), *one.shape), one.dtype)
    with _platform.pretend(_platform.PORTABLE):
        exported = jax.export.export(jax.jit(named), platforms=("cpu", "cuda", "tpu"))(inputs)
    write_output(path, bytes(exported.serialize()))
