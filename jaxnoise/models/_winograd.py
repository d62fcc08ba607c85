"""3x3 convolution with a quarter of the multiplications: F(4x4, 3x3) of Lavin and Gray (2016).

Each 4x4 tile of the output becomes 36 independent products over the channels. The transforms to
and from tiles are banded matrices along whole rows and columns, with the padding built in, so
that every step is a matrix product: the one thing that XLA:CPU runs at the machine's full rate.
"""

import jax
import jax.numpy as jnp
import numpy as np

from jaxnoise.models._chunks import over_chunks

TILE, SPAN = 4, 6
CHUNK_TILES = 64
USUAL_BATCH = 32  # Not the real one: an image's rounding must not depend on the device count.


def _evaluation(terms: int) -> np.ndarray:
    """A polynomial's values at five points and infinity. These round less than 0, ±1, ±2."""
    points = np.array([0, 1, -1, 0.5, -2])
    return np.vstack([points[:, None] ** np.arange(terms), np.eye(terms)[-1]])


INPUT = np.linalg.inv(_evaluation(SPAN)).T
KERNEL = np.kron(_evaluation(3), _evaluation(3)).astype(np.float32)
OUTPUT = _evaluation(TILE)


def pays(x: jax.Array, kernel: jax.Array, stride: int, padding: int) -> bool:
    """Whether it saves enough multiplications to make up for moving more memory."""
    size, _, inputs, outputs = kernel.shape
    _, height, width, _ = x.shape
    if size != 3 or stride != 1:
        return False
    rows, columns = height + 2 * padding - 2, width + 2 * padding - 2
    down, across = SPAN * -(-rows // TILE), SPAN * -(-columns // TILE)
    products = (down * across + KERNEL.size / USUAL_BATCH) * inputs * outputs
    transforms = (inputs + outputs) * down * width * (height + across)
    return products + transforms < 0.7 * 9 * rows * columns * inputs * outputs


def conv(x: jax.Array, kernel: jax.Array, padding: int) -> jax.Array:
    before, after, chunk = _plan(x, padding)
    weights = _transform_kernel(kernel)

    def step(x: jax.Array) -> tuple[None, jax.Array]:
        return None, _from_tiles(after, _to_tiles(before, x) @ weights)

    return over_chunks(step, chunk, x)[1]


def gradients(
    x: jax.Array, kernel: jax.Array, g: jax.Array, padding: int
) -> tuple[jax.Array, jax.Array]:
    before, after, chunk = _plan(x, padding)
    weights = _transform_kernel(kernel)

    def step(x: jax.Array, g: jax.Array) -> tuple[jax.Array, jax.Array]:
        g = _to_tiles(after, g)
        d_weights = jnp.einsum("kti,kto->kio", _to_tiles(before, x), g)
        return d_weights, _from_tiles(before, jnp.einsum("kto,kio->kti", g, weights))

    d_weights, d_x = over_chunks(step, chunk, x, g)
    return d_x, (KERNEL.T @ d_weights.reshape(SPAN**2, -1)).reshape(kernel.shape)


def _plan(x: jax.Array, padding: int) -> tuple[list[np.ndarray], list[np.ndarray], int]:
    """The input's and the output's transforms along each axis, and the images in a chunk."""
    before, after = [], []
    for side in x.shape[1:3]:
        length = side + 2 * padding - 2
        tiles = -(-length // TILE)
        before.append(_banded(INPUT, tiles)[..., padding : padding + side])
        after.append(_banded(OUTPUT, tiles)[..., :length])
    return before, after, CHUNK_TILES // (before[0].shape[1] * before[1].shape[1])


def _banded(block: np.ndarray, tiles: int) -> np.ndarray:
    """``block`` at the place of each tile: ``[SPAN, tiles, pixels]``."""
    matrix = np.zeros((SPAN, tiles, TILE * tiles + 2), np.float32)
    for tile in range(tiles):
        matrix[:, tile, TILE * tile : TILE * tile + block.shape[1]] = block
    return matrix


def _transform_kernel(kernel: jax.Array) -> jax.Array:
    return jnp.matmul(KERNEL, kernel.reshape(9, -1)).reshape(SPAN**2, *kernel.shape[2:])


def _to_tiles(transforms: list[np.ndarray], x: jax.Array) -> jax.Array:
    """``[N, H, W, C]`` to ``[36, tiles * N, C]``."""
    _, height, width, channels = x.shape
    down, across = (matrix.reshape(-1, matrix.shape[-1]) for matrix in transforms)
    x = (down @ x.transpose(1, 2, 0, 3).reshape(height, -1)).reshape(len(down), width, -1)
    x = jnp.broadcast_to(across, (len(down), *across.shape)) @ x
    x = x.reshape(SPAN, len(down) // SPAN, SPAN, -1).swapaxes(1, 2)
    return x.reshape(SPAN**2, -1, channels)


def _from_tiles(transforms: list[np.ndarray], tiles: jax.Array) -> jax.Array:
    """The transpose of ``_to_tiles``."""
    down, across = (matrix.reshape(-1, matrix.shape[-1]) for matrix in transforms)
    x = tiles.reshape(SPAN, SPAN, len(down) // SPAN, -1).swapaxes(1, 2)
    x = jnp.broadcast_to(across.T, (len(down), *across.T.shape)) @ x.reshape(
        len(down), len(across), -1
    )
    x = down.T @ x.reshape(len(down), -1)
    return x.reshape(down.shape[1], across.shape[1], -1, tiles.shape[-1]).transpose(2, 0, 1, 3)
