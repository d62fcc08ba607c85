"""A model as a file that JAX alone can run."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import jax

from jaxnoise import _platform
from jaxnoise._files import write_output

# Our CPU kernels loop over a fixed number of chunks, which a batch of any size does not have.
# XLA's own operations serve every platform.
_PORTABLE = _platform.Platform("any", "any", has_bfloat16=False)


def export(apply: Callable[[Any], jax.Array], shape: Sequence[int], dtype: Any, path: Path) -> None:
    (batch,) = jax.export.symbolic_shape("batch")
    inputs = jax.ShapeDtypeStruct((batch, *shape), jax.dtypes.canonicalize_dtype(dtype))
    with _platform.pretend(_PORTABLE):
        exported = jax.export.export(jax.jit(apply), platforms=("cpu", "cuda", "tpu"))(inputs)
    write_output(path, bytes(exported.serialize()))
