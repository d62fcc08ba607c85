"""Augmentation and normalisation of a batch, on the device."""

from numbers import Real
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.typing import ArrayLike

from jaxnoise._errors import InputError
from jaxnoise._messages import warn
from jaxnoise._pytree import pytree
from jaxnoise._ranges import NON_NEGATIVE, whole
from jaxnoise._shapes import require_shape
from jaxnoise.data.transforms._lookups import pixels_at
from jaxnoise.data.transforms._rand_augment import rand_augment, square

WHILE_DECODING = ("resized_crop", "random_crop", "color_jitter")


@pytree
class Transform:
    """What happens to a batch between the data set and the network.

    ``transform(x, key)`` divides uint8 images by 255, augments each example on its own if
    there is a key, and normalises. ``Transform()`` leaves any other array as it is.

    Attributes:
        mean: Subtracted; one value, or one per channel or feature.
        std: Divided by.
        crop_padding: Pad by this many black pixels, and crop back at a random place.
        flip: Mirror half of the images.
        rotate: Turn by up to this many degrees either way (nearest pixel, black corners).
        rand_augment: First apply one of RandAugment's 16 operations, at magnitude 3 of 30.
        cutout: After normalising, zero a square with this side.
        noise: After normalising, add Gaussian noise with this standard deviation.
        resized_crop: Streamed images only: a random resized crop, made while decoding.
        random_crop: Streamed images only: a random crop in place of the central one.
        color_jitter: Streamed images only: vary brightness, contrast, saturation and hue.
    """

    mean: Any = None
    std: Any = None
    crop_padding: int = 0
    flip: bool = False
    rotate: ArrayLike | None = None
    rand_augment: bool = False
    cutout: int = 0
    noise: ArrayLike | None = None
    resized_crop: bool = False
    random_crop: bool = False
    color_jitter: bool = False

    def __post_init__(self) -> None:
        for name in ("mean", "std"):
            object.__setattr__(self, name, _statistic(name, getattr(self, name)))
        for name in ("crop_padding", "cutout"):
            value = getattr(self, name)
            value = int(value) if isinstance(value, bool) else value  # False turns it off.
            object.__setattr__(self, name, whole(f"transform.{name}", value, NON_NEGATIVE))
        for name in ("flip", "rand_augment", *WHILE_DECODING):
            if getattr(self, name) not in (True, False):
                raise InputError(f"transform.{name} is {getattr(self, name)!r}; give true or false")
        for name in ("rotate", "noise"):
            value = getattr(self, name)
            if value is None or isinstance(value, jax.Array | np.ndarray):
                continue
            if not isinstance(value, Real) or not 0 <= float(value) < np.inf:
                raise InputError(f"transform.{name} is {value!r}; give a number, from 0")
            # None keeps the work out of the compiled step, where a traced 0 would not.
            object.__setattr__(self, name, float(value) or None)

    def __call__(self, x: ArrayLike, key: jax.Array | None = None) -> jax.Array:
        x = jnp.asarray(x)
        self._check(x)
        if key is not None:
            operation_key, move_key, cutout_key, noise_key = jax.random.split(key, 4)
            if self.rand_augment:
                x = rand_augment(x, operation_key)
            if self.crop_padding or self.flip or self.rotate is not None:
                x = self._move(x, move_key)
        if x.ndim == 4 and x.dtype == jnp.uint8:
            x = x.astype(jnp.float32) / 255
        if self.mean is not None:
            x = x.astype(jnp.float32) - self.mean
        if self.std is not None:
            x = x.astype(jnp.float32) / self.std
        if key is not None and self.cutout:
            centres = jax.random.uniform(cutout_key, (len(x), 2)) * np.array(x.shape[1:3])
            x = jnp.where(square(x, centres.astype(int) - self.cutout // 2, self.cutout), 0, x)
        if key is not None and self.noise is not None:
            x = x + self.noise * jax.random.normal(noise_key, x.shape)
        return x

    def _move(self, x: jax.Array, key: jax.Array) -> jax.Array:
        """Crop, flip and rotate in one gather, by tracing each output pixel back."""
        _, height, width, _ = x.shape
        top, left, mirror, turn = jax.random.uniform(key, (4, len(x), 1, 1))
        rows, columns = jnp.arange(height)[:, None], jnp.arange(width)[None, :]
        if self.rotate is not None:
            angle = jnp.deg2rad((2 * turn - 1) * self.rotate)
            sin, cos = jax.lax.optimization_barrier((jnp.sin(angle), jnp.cos(angle)))
            down, right = rows + (1 - height) / 2, columns + (1 - width) / 2
            rows = jnp.floor(height / 2 + sin * right + cos * down).astype(int)
            columns = jnp.floor(width / 2 + cos * right - sin * down).astype(int)
            inside = (rows >= 0) & (rows < height) & (columns >= 0) & (columns < width)
            rows = jnp.where(inside, rows, -1 - self.crop_padding)  # No crop brings it back in.
        if self.flip:
            columns = jnp.where(mirror < 0.5, width - 1 - columns, columns)
        places = 2 * self.crop_padding + 1
        rows = rows + (top * places).astype(int) - self.crop_padding
        columns = columns + (left * places).astype(int) - self.crop_padding
        return pixels_at(x, rows, columns)

    def _check(self, x: jax.Array) -> None:
        spatial = {
            "crop_padding": self.crop_padding,
            "flip": self.flip,
            "rotate": self.rotate is not None,
            "rand_augment": self.rand_augment,
            "cutout": self.cutout,
        }
        for name, wanted in spatial.items():
            if wanted:
                require_shape(
                    x,
                    (None,) * 4,
                    f"transform.{name} needs images [height, width, channels], but an example "
                    f"has shape {x.shape[1:]}; turn it off, or choose a recipe for this data",
                )
        if self.rand_augment and (x.dtype != jnp.uint8 or x.shape[-1] not in (1, 3)):
            raise InputError(
                f"transform.rand_augment needs grey or RGB uint8 images, not {x.dtype} with "
                f"{x.shape[-1]} channels; convert them, or turn it off"
            )
        for name in ("mean", "std"):
            shape = np.shape(getattr(self, name))
            fits = all(a in (1, b) for a, b in zip(shape[::-1], x.shape[::-1], strict=False))
            if not fits or len(shape) > x.ndim:
                raise InputError(
                    f"transform.{name} has shape {shape}, but an example has shape {x.shape[1:]}; "
                    "give one value per channel or feature, or choose a recipe for this data"
                )
        floating = jnp.issubdtype(x.dtype, jnp.floating) or (x.ndim == 4 and x.dtype == jnp.uint8)
        if self.noise is not None and not floating and self.mean is None and self.std is None:
            raise InputError(f"transform.noise needs real inputs, not {x.dtype}; turn it off")


def warn_of_unused_augmentations(transform: Transform, inputs: object) -> None:
    """Call it when training starts: images in memory are never decoded, so some are skipped."""
    unused = [name for name in WHILE_DECODING if getattr(transform, name)]
    if unused and isinstance(inputs, np.ndarray):
        warn(
            f"these inputs are in memory, so the transform's {' and '.join(unused)} will be "
            "skipped; stream the image files (data.stream = true), or use crop_padding and flip"
        )


def _statistic(name: str, value: Any) -> Any:
    if value is None or isinstance(value, jax.core.Tracer):
        return value
    array = np.asarray(value)
    valid = array.dtype.kind in "fiu" and np.isfinite(array).all()
    if not valid or (name == "std" and (array <= 0).any()):
        kind = "positive" if name == "std" else "finite"
        raise InputError(f"transform.{name} must be {kind} numbers, one per channel or feature")
    return array.astype(np.float32)
