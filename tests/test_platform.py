from types import SimpleNamespace

import jax
import numpy as np
import pytest
from jax.sharding import Mesh

from jaxnoise import _platform, models


def device(platform, kind, process_index=0, **more):
    return SimpleNamespace(platform=platform, device_kind=kind, process_index=process_index, **more)


@pytest.mark.parametrize(
    ("one", "dtype"),
    [
        (device("cpu", "cpu"), "float32"),
        (device("gpu", "Tesla T4", compute_capability="7.5"), "float32"),
        (device("gpu", "NVIDIA A100", compute_capability="8.0"), "bfloat16"),
        (device("gpu", "NVIDIA B200", compute_capability="10.0"), "bfloat16"),
        (device("gpu", "AMD Instinct MI250", compute_capability="gfx90a"), "bfloat16"),
        (device("tpu", "TPU v5 lite"), "bfloat16"),
    ],
)
def test_bfloat16_is_the_default_only_where_the_hardware_has_it(one, dtype):
    assert _platform.of([one]).dtype() == dtype


def test_cpu_devices_on_a_gpu_machine_get_the_cpu_kernels(monkeypatch):
    cpus, gpus = jax.devices(), [device("gpu", "NVIDIA H100", compute_capability="9.0")]
    monkeypatch.setattr(jax, "local_devices", lambda backend: cpus if backend == "cpu" else gpus)

    assert _platform.current().name == "gpu"
    with jax.set_mesh(Mesh(cpus[:1], ("batch",))):
        assert _platform.current().on_cpu
    with jax.default_device(cpus[0]):
        assert _platform.current().on_cpu


def test_float32_on_an_accelerator_multiplies_in_float32_in_both_directions(as_if_on_a_gpu):
    network, x = models.cnn4(3, dtype="float32"), np.ones((2, 4, 4, 1), np.float32)
    variables = jax.eval_shape(network.init, jax.random.key(0), x)

    text = jax.jit(jax.grad(lambda v: network.apply(v, x).sum())).lower(variables).as_text()

    products = [line for line in text.splitlines() if "convolution" in line or "dot_gen" in line]
    assert len(products) > 8 and all("HIGHEST" in line for line in products)


def test_the_phrase_names_devices_hosts_and_precision():
    gpus = [device("gpu", "NVIDIA H100", i // 2, compute_capability="9.0") for i in range(4)]
    assert _platform.describe(gpus, {"dtype": None}) == "4 x NVIDIA H100 of 2 hosts in bfloat16"
    assert _platform.describe(gpus[:1], {"dtype": "float32"}) == "1 x NVIDIA H100 in float32"
    assert _platform.describe(jax.devices()[:1], {"dtype": None}) == "the CPU in float32"
