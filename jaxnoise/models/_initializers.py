"""How each protocol draws its first weights.

Ahead of batch norm the scale of a kernel sets its effective learning rate, so these matter.
"""

from typing import NamedTuple

import jax
from jax.nn.initializers import Initializer, variance_scaling, zeros


class Scheme(NamedTuple):
    conv: Initializer
    dense: Initializer
    random_bias: bool = True

    def bias(self, fan_in: int) -> Initializer:
        def uniform(key: jax.Array, shape: tuple[int, ...]) -> jax.Array:
            return jax.random.uniform(key, shape, "float32", -(fan_in**-0.5), fan_in**-0.5)

        return uniform if self.random_bias else zeros  # type: ignore[return-value]


_PYTORCH = variance_scaling(1 / 3, "fan_in", "uniform")
_LECUN = variance_scaling(1, "fan_in", "truncated_normal")

SCHEMES = {
    "pytorch": Scheme(_PYTORCH, _PYTORCH),
    "apl": Scheme(
        variance_scaling(2, "fan_in", "uniform"), variance_scaling(1, "fan_avg", "uniform")
    ),
    "torchvision": Scheme(variance_scaling(2, "fan_out", "normal"), _PYTORCH),
    "lecun": Scheme(_LECUN, _LECUN, random_bias=False),
}
