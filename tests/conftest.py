"""Settings that must be in place before JAX or tensorflow-datasets is imported."""

import os
from importlib.metadata import version

import pytest

os.environ["JAX_PLATFORMS"] = "cpu"
os.environ["JAX_NUM_CPU_DEVICES"] = "8"
os.environ["NO_GCE_CHECK"] = "true"

# Most tests compile for far longer than they compute, and plain machine code takes a third of the
# time to make. To test with the compiler as users have it, set XLA_FLAGS to the empty string.
QUICK_COMPILING = [
    "--xla_backend_optimization_level=0",
    "--xla_llvm_disable_expensive_passes=true",
    "--xla_cpu_parallel_codegen_split_count=1",
]
if version("jaxlib").startswith("0.10."):  # Later ones lack the flag, and stop if they meet it.
    QUICK_COMPILING.append("--xla_cpu_use_fusion_emitters=false")
os.environ.setdefault("XLA_FLAGS", " ".join(QUICK_COMPILING))


@pytest.fixture
def as_if_on_a_gpu():
    """Take the accelerator's branches, on the CPU's devices."""
    from jaxnoise import _platform

    with _platform.pretend(_platform.Platform("gpu", "a simulated GPU", has_bfloat16=True)):
        yield
