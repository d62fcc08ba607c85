"""The one place that asks which hardware is in use, and what precision suits it."""

import contextlib
from collections.abc import Sequence
from typing import Any, NamedTuple

import jax

# Tests write `with pretend(Platform("gpu", "H100", True)):` to take the accelerator's branches on
# a CPU. JAX traces functions again inside it. It holds for the calling thread only.
pretend = jax.make_user_context(None)


class Platform(NamedTuple):
    name: str  # "cpu", "gpu" or "tpu".
    kind: str  # Such as "NVIDIA H100".
    has_bfloat16: bool

    @property
    def on_cpu(self) -> bool:
        return self.name == "cpu"

    def dtype(self, asked: str | None = None, network: str | None = None) -> str:
        """What a built-in network trains in, given its ``dtype`` option.

        An MLP is too small to gain speed, and bfloat16 would round a table's cells to 3 digits.
        """
        return asked or ("bfloat16" if self.has_bfloat16 and network != "mlp" else "float32")


# For an export. Our CPU kernels loop over a fixed number of chunks, which a batch of any size does
# not have. XLA's own operations serve every platform.
PORTABLE = Platform("any", "any", has_bfloat16=False)


def of(devices: Sequence[Any]) -> Platform:
    """The platform of a run's devices."""
    device = devices[0]
    # NVIDIA has bfloat16 from compute capability 8, so a T4 or V100 lacks it. AMD writes "gfx90a".
    major = str(getattr(device, "compute_capability", "")).partition(".")[0]
    has_bfloat16 = device.platform != "cpu" and not (major.isdigit() and int(major) < 8)
    return pretend.value or Platform(device.platform, device.device_kind, has_bfloat16)


def current() -> Platform:
    """The platform of the mesh or ``pmap`` in force, or else of JAX's default device."""
    used = jax.sharding.get_abstract_mesh().abstract_device or jax.default_device.value
    devices = jax.local_devices(backend=getattr(used, "platform", used))
    return of([d for d in devices if d.device_kind == getattr(used, "device_kind", 0)] or devices)


def true_float32() -> contextlib.AbstractContextManager[Any]:
    """Products traced inside keep all of float32's digits, unless the user set a precision.

    Left alone, a GPU rounds float32 factors to TF32, and a TPU rounds them to bfloat16.
    """
    if current().on_cpu or jax.default_matmul_precision.value:
        return contextlib.nullcontext()
    return jax.default_matmul_precision("highest")


def describe(devices: Sequence[Any], spec: dict[str, Any] | None) -> str:
    """Such as "8 x NVIDIA H100 in bfloat16". ``spec`` is the model's; a user's model has none."""
    platform, count = of(devices), len(devices)
    words = f"{count} x {platform.kind}"
    if platform.on_cpu:
        words = "the CPU" if count == 1 else f"{count} CPU devices"
    hosts = len({device.process_index for device in devices})
    words += f" of {hosts} hosts" if hosts > 1 else ""
    if spec is None:
        return f"{words} in the precision of your model"
    return f"{words} in {platform.dtype(spec['dtype'], spec.get('name'))}"
