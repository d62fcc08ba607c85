"""Which devices train, and how arrays lie on them: batches are split, the rest is copied."""

import contextlib
import functools
import logging
import pickle
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

import jax
import jax.numpy as jnp
import numpy as np
from jax.sharding import Mesh, NamedSharding
from jax.sharding import PartitionSpec as P

from jaxnoise import _platform
from jaxnoise._errors import InputError
from jaxnoise._messages import one_line

T = TypeVar("T")
AXIS = "batch"
_BYTES_AT_ONCE = 2**20  # One shape, so one compilation.


def default_devices(convolutions: bool) -> Sequence[Any]:
    """All of them, except that one machine's CPU devices speed up convolutions alone."""
    devices = jax.devices()
    one_cpu = _platform.of(devices).on_cpu and jax.process_count() == 1
    return devices[:1] if one_cpu and not convolutions else devices


class Placement:
    def __init__(self, devices: Sequence[Any]) -> None:
        self.devices = sorted(devices, key=lambda device: (device.process_index, device.id))
        self.mesh = Mesh(np.array(self.devices), (AXIS,))
        self.on_cpu = _platform.of(self.devices).on_cpu
        self.hosts = len({device.process_index for device in self.devices})
        self.leads = jax.process_index() == self.devices[0].process_index

    @classmethod
    def for_batch(cls, batch_size: int, devices: Sequence[Any]) -> "Placement":
        """As many of the devices as divide the batch."""
        offered = cls(devices)
        count = len(offered.devices)
        if batch_size % count == 0:
            return offered
        below = batch_size - batch_size % count
        sizes = f"{below} or {below + count}" if below else str(count)
        if offered.hosts > 1:
            raise InputError(f"{count} devices don't divide a batch of {batch_size}; use {sizes}")
        used = max(n for n in range(1, count) if batch_size % n == 0)
        if not offered.on_cpu:
            logging.getLogger("jaxnoise").warning(
                "a batch of %d trains on %d of %d devices; %s would use all",
                *(batch_size, used, count, sizes),
            )
        return cls(offered.devices[:used])

    def columns(self, width: int) -> slice:
        """This process's share of a batch."""
        if self.hosts == 1 or width % len(self.devices):
            return slice(None)
        mine = [i for i, d in enumerate(self.devices) if d.process_index == jax.process_index()]
        each = width // len(self.devices)
        return slice(mine[0] * each, (mine[-1] + 1) * each)

    def split(self, share: np.ndarray, width: int, axis: int = 0) -> jax.Array:
        """Make one array from each process's ``columns(width)`` along an axis."""
        spec = P() if width % len(self.devices) else P(*[None] * axis, AXIS)
        shape = (*share.shape[:axis], width, *share.shape[axis + 1 :])
        return jax.make_array_from_process_local_data(NamedSharding(self.mesh, spec), share, shape)

    def replicate(self, tree: T) -> T:
        """Copy to every device, with the strong dtypes that keep a step from recompiling."""
        sharding = NamedSharding(self.mesh, P())

        def put(leaf: Any) -> jax.Array:
            if isinstance(leaf, jax.Array) and leaf.sharding == sharding and not leaf.weak_type:
                return leaf
            array = np.asarray(leaf)
            array = array.astype(jax.dtypes.canonicalize_dtype(array.dtype), copy=False)
            return jax.make_array_from_process_local_data(sharding, array, array.shape)

        return jax.tree.map(put, tree)

    def copy(self, tree: T) -> T:
        """New buffers, which a step may then consume."""
        with jax.set_mesh(self.mesh):
            return _copy(self.replicate(tree))

    def wait_for_hosts(self, name: str) -> None:
        if self.hosts > 1:
            from jax.experimental import multihost_utils

            multihost_utils.sync_global_devices(name)

    @contextlib.contextmanager
    def failing_together(self) -> Iterator[None]:
        """If one process refuses to go on, the others stop too, and do not wait for it."""
        try:
            yield
        except (InputError, OSError):
            self.hosts_agree(1)
            raise
        if not self.hosts_agree(0):
            raise InputError("another process refused the run's folder; its message says why")

    def hosts_agree(self, number: int) -> bool:
        if self.hosts == 1:
            return True
        from jax.experimental import multihost_utils

        return bool((multihost_utils.process_allgather(np.int32(number)) == number).all())


def from_first_process(work: Callable[[], T], devices: Sequence[Any] | None = None) -> T:
    """The first process does the work, and each of the others gets its result or its error."""
    if len({device.process_index for device in devices or jax.devices()}) == 1:
        return work()
    from jax.experimental.multihost_utils import process_allgather

    def shared(value: Any) -> Any:
        content = np.frombuffer(pickle.dumps(value), np.uint8)
        size = int(process_allgather(np.int32(len(content)))[0])
        # Gathered, because JAX's broadcast can hang between CPU processes.
        parts = np.resize(content, (-(-size // _BYTES_AT_ONCE), _BYTES_AT_ONCE))
        return b"".join(process_allgather(part)[0].tobytes() for part in parts)[:size]

    if jax.process_index():
        failure, result = pickle.loads(shared(None))
        if failure:
            raise InputError(f"the first process failed: {failure}")
        return result
    try:
        result = work()
    except Exception as error:
        shared((one_line(error), None))
        raise
    shared((None, result))
    return result


@jax.jit
def _copy(tree: T) -> T:
    return replicated(jax.tree.map(jnp.copy, tree))


def _mesh_size() -> int:
    return jax.sharding.get_abstract_mesh().shape.get(AXIS, 1)


def replicated(tree: T) -> T:
    """Inside ``jit``: keep whole on every device."""
    constrain = functools.partial(jax.lax.with_sharding_constraint, shardings=P())
    return jax.tree.map(constrain, tree) if _mesh_size() > 1 else tree


def split_rows(array: jax.Array) -> jax.Array:
    """Inside ``jit``: divide the rows among the devices, if they go evenly."""
    if _mesh_size() > 1 and len(array) % _mesh_size() == 0:
        return jax.lax.with_sharding_constraint(array, P(AXIS))
    return array
