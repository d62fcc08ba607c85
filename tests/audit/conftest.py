import jax
import numpy as np
import pytest

from jaxnoise import audit


@pytest.fixture(scope="session")
def blobs():
    """Three far-apart classes, with 30% of the cats labelled as dogs."""
    rng = np.random.default_rng(0)
    true = np.arange(300) % 3
    inputs = (6 * np.eye(4)[true] + rng.normal(size=(300, 4))).astype(np.float32)
    given = true.copy()
    given[np.flatnonzero(true == 0)[:30]] = 1
    names = np.array(["cat", "dog", "eel"])
    return inputs, names[given], names[true]


@pytest.fixture(scope="session")
def audited(blobs, tmp_path_factory):
    workdir = tmp_path_factory.mktemp("audit") / "run"
    return audit.find_issues(blobs[:2], workdir, devices=jax.devices()[:1], progress=False)
