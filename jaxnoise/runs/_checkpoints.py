"""Orbax checkpoints of host arrays, so that they open on any number of devices."""

import shutil
import threading
import time
import warnings
import zlib
from pathlib import Path
from typing import Any

import jax
import numpy as np

from jaxnoise._errors import DataWarning, TrainingError

KEPT = 2  # The older one stands in if the newer is damaged.
_ORBAX = threading.Lock()  # A sweep's threads take turns, since Orbax keeps global state.


class _Uncopied(np.ndarray):
    """Orbax copies each array in case it changes during a save. Ours cannot, and some are huge."""

    def __deepcopy__(self, memo: object) -> Any:
        return np.asarray(self)


def _checkpointer() -> Any:
    import orbax.checkpoint as ocp

    # Each process holds the whole state, so it reads or writes without the others.
    me = jax.process_index()
    alone = ocp.options.MultiprocessingOptions(
        primary_host=me, active_processes={me}, barrier_sync_key_prefix=f"process{me}"
    )
    # Floats hardly compress, and compressing them holds a second copy in memory.
    handler = ocp.PyTreeCheckpointHandler(multiprocessing_options=alone, use_compression=False)
    return ocp.Checkpointer(handler, multiprocessing_options=alone)


def _checksum(tree: Any) -> int:
    # A sum, since it must not depend on the order in which a tree's keys come back.
    leaves = jax.tree.leaves(tree)
    return sum(zlib.crc32(np.ravel(leaf).view(np.uint8).data) for leaf in leaves) % 2**32


class Checkpoints:
    """A folder with a subfolder for each saved epoch count."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def epochs(self) -> list[int]:
        """Newest first. Orbax gives a folder its plain name only when it is complete."""
        names = [path.name for path in self.folder.glob("*")]
        return sorted((int(name) for name in names if name.isdecimal()), reverse=True)

    def save(self, epochs_done: int, tree: dict[str, Any]) -> float:
        """Write one, drop the old ones, and give the seconds that it took."""
        checkpointer, started = _checkpointer(), time.monotonic()
        state = jax.tree.map(lambda leaf: np.asarray(leaf).view(_Uncopied), tree)
        sealed = {"state": state, "checksum": np.array([_checksum(tree)], np.uint32)}
        try:
            self.folder.mkdir(exist_ok=True)
            self._remove_partial()
            with _ORBAX:
                checkpointer.save(self.folder / str(epochs_done), sealed, force=True)
        except (OSError, ValueError) as error:  # TensorStore reports a full disk as the latter.
            self._remove_partial()
            cause = str(error).split(" [")[0].splitlines()[0]
            raise TrainingError(
                f"could not write a checkpoint in {self.folder} ({cause}). The disk may be full, "
                f"or be a mounted bucket that cannot rename folders; mend that, and run the same "
                f"command to resume"
            ) from error
        # A later one can only be here because it was damaged, and this run has passed it over.
        kept = [epochs for epochs in self.epochs() if epochs <= epochs_done][:KEPT]
        for epochs in set(self.epochs()) - set(kept):
            shutil.rmtree(self.folder / str(epochs))
        return time.monotonic() - started

    def _remove_partial(self) -> None:
        for partial in self.folder.glob("*.orbax-checkpoint-tmp*"):
            shutil.rmtree(partial, ignore_errors=True)

    def newest(self) -> dict[str, Any] | None:
        """The newest one that is whole. Each damaged one is named in a warning."""
        for epochs in self.epochs():
            path = self.folder / str(epochs)
            if (tree := _read(path)) is not None:
                return tree
            warnings.warn(f"checkpoint {path} is damaged, and was passed over", DataWarning, 2)
        return None


def _read(path: Path) -> dict[str, Any] | None:
    checkpointer = _checkpointer()
    try:
        with _ORBAX:
            sealed = checkpointer.restore(path)
        return sealed["state"] if _checksum(sealed["state"]) == sealed["checksum"][0] else None
    except (PermissionError, MemoryError):
        raise
    except Exception:  # Orbax has no one error for damage: it depends on the file that was hit.
        return None
