"""Code that scatters, pads or reshapes examples, on a mesh of any kind."""

from collections.abc import Callable
from typing import Any

import jax
from jax.sharding import NamedSharding, PartitionSpec


def on_any_mesh(function: Callable[..., tuple[jax.Array, Any]], rows: jax.Array, *rest: Any) -> Any:
    """``function(rows, *rest)``, which gives a value for each row, and figures about all of them.

    The explicit axes of ``jax.make_mesh`` refuse an operation whose result could be split in
    several ways. Here the compiler chooses, as on an automatic mesh. The values come back split
    as the rows are, and the figures whole.
    """
    meshes = (jax.typeof(leaf).sharding.mesh for leaf in jax.tree.leaves((rows, rest)))
    mesh = next((mesh for mesh in meshes if mesh.explicit_axes), None)
    if mesh is None:
        return function(rows, *rest)
    specs = PartitionSpec(*jax.typeof(rows).sharding.spec[: rows.ndim - 1]), PartitionSpec()
    results = tuple(NamedSharding(mesh, spec) for spec in specs)
    automatic = jax.sharding.auto_axes(function, axes=mesh.explicit_axes, out_sharding=results)
    return jax.jit(automatic)(rows, *rest)  # Outside jit it needs a mesh to have been set.
