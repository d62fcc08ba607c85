"""Settings that must be in place before JAX or tensorflow-datasets is imported."""

import os

import pytest

os.environ["JAX_PLATFORMS"] = "cpu"
os.environ["JAX_NUM_CPU_DEVICES"] = "8"
os.environ["NO_GCE_CHECK"] = "true"


@pytest.fixture
def as_if_on_a_gpu():
    """Take the accelerator's branches, on the CPU's devices."""
    from jaxnoise import _platform

    with _platform.pretend(_platform.Platform("gpu", "a simulated GPU", has_bfloat16=True)):
        yield
