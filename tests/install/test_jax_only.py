"""The README's small install: the newest JAX, and jaxnoise without its other requirements."""

import pytest

from tests.install.environments import ROOT, Environment

SCRIPT = """
import doctest, pkgutil, jax, jax.numpy as jnp, numpy as np, jaxnoise
from jaxnoise import losses, noise, schedules

files = [schedules] + [
    pkgutil.resolve_name(found.name)
    for package in (losses, noise)
    for found in pkgutil.iter_modules(package.__path__, package.__name__ + ".")
]
names = dict(jax=jax, jnp=jnp, np=np, jaxnoise=jaxnoise, losses=losses, schedules=schedules)
results = [doctest.testmod(file, extraglobs=names) for file in files]
assert sum(r.failed for r in results) == 0 and sum(r.attempted for r in results) > 50

q = schedules.cosine(0.0, 1.0, epochs=2, steps_per_epoch=1)
slope = jax.jit(jax.grad(lambda z, step: losses.gce(z, jnp.array(0), q=q(step))))
np.testing.assert_allclose(slope(jnp.zeros(2), 0), [-0.5, 0.5])  # Equation 7
np.testing.assert_allclose(slope(jnp.zeros(2), 2), [-0.25, 0.25])  # Equation 8
"""


@pytest.mark.slow
def test_the_losses_schedules_and_noise_need_only_jax(tmp_path):
    environment = Environment(tmp_path)
    environment.install("jax")
    environment.install("--no-deps", ROOT)
    environment.run("python", "-c", SCRIPT)
