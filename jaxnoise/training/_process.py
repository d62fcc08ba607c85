"""Process-wide JAX settings. Only the command line applies them; JAX's own variables win."""

import os
import re
from pathlib import Path

import jax
import platformdirs

MOST_CPU_DEVICES = 8  # Past this a batch is cut too fine, and threads serve better.


def _cores() -> int:
    affinity = getattr(os, "sched_getaffinity", None)  # Linux alone has it.
    return len(affinity(0)) if affinity else os.cpu_count() or 1


def use_all_cores() -> None:
    """One XLA device for each core, which speeds convolutions up more than threads do."""
    chosen = "xla_force_host_platform_device_count" in os.environ.get("XLA_FLAGS", "")
    if not chosen and jax.config.values["jax_num_cpu_devices"] < 1:
        count = min(1 << (_cores().bit_length() - 1), MOST_CPU_DEVICES)
        jax.config.update("jax_num_cpu_devices", count)


def share_the_gpu() -> None:
    """Take memory as it is needed. JAX would take 75% at once, and starve a second command."""
    if not {"XLA_PYTHON_CLIENT_MEM_FRACTION", "XLA_CLIENT_MEM_FRACTION"} & set(os.environ):
        os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")


def cache_compilations() -> None:
    if jax.config.values["jax_compilation_cache_dir"] is None:
        folder = platformdirs.user_cache_path("jaxnoise") / "compiled"
        jax.config.update("jax_compilation_cache_dir", str(folder))


def drop_damaged_compilation(warning: str) -> bool:
    """Whether this is JAX's warning of a damaged cache entry, which it would never replace."""
    found = re.match(r"Error reading persistent compilation cache entry for '(\w+)'", warning)
    if found:
        for entry in Path(jax.config.values["jax_compilation_cache_dir"]).glob(f"{found[1]}-*"):
            entry.unlink(missing_ok=True)
    return bool(found)


def join_cluster(coordinator: str | None, rank: tuple[int, int] | None) -> None:
    """Without a coordinator, JAX finds the cluster from Slurm, Open MPI or the TPU runtime."""
    if coordinator is None or rank is None:
        jax.distributed.initialize()
        return
    jax.distributed.initialize(
        coordinator,
        num_processes=rank[1],
        process_id=rank[0],
        coordinator_bind_address=coordinator,
        cluster_detection_method="deactivate",
    )
