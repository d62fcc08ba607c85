import jax
import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageEnhance, ImageOps

from jaxnoise import _platform, data
from jaxnoise._errors import DataWarning, InputError
from jaxnoise.data import Transform
from jaxnoise.data.transforms import _standardize
from jaxnoise.data.transforms._rand_augment import OPERATIONS, operate
from jaxnoise.data.transforms._transform import warn_of_unused_augmentations

KEY = jax.random.key(0)
call = jax.jit(lambda transform, x, key=None: transform(x, key))


def pixels(*shape, low=1, high=256):
    return np.random.default_rng(0).integers(low, high, shape, np.uint8)


def levels(x):
    return np.round(np.asarray(x) * 255).astype(np.uint8)


def copies(image, count):
    return np.repeat(image[None], count, 0)


def test_without_a_key_images_are_only_normalised():
    x = pixels(2, 5, 4, 3)
    mean, std = [0.1, 0.2, 0.3], [0.5, 1, 2]
    transform = Transform(mean, std, 4, True, 20, True, 2, 0.5)
    np.testing.assert_allclose(call(transform, x), (x / 255 - mean) / std, atol=1e-6)


@pytest.mark.parametrize("x", [np.int32([[5, 70000]]), np.float32([[[[1.5]]]]), np.uint8([[1, 9]])])
def test_the_default_leaves_other_arrays_alone(x):
    np.testing.assert_array_equal(call(Transform(), x, KEY), x, strict=True)


def test_crops_and_flips_are_uniform_and_padded_with_black():
    image = pixels(5, 4, 3)
    padded = np.pad(image, ((1, 1), (1, 1), (0, 0)))
    crops = [
        padded[i : i + 5, j : j + 4][:, ::d] for i in range(3) for j in range(3) for d in (1, -1)
    ]

    got = call(Transform(mean=0.5, crop_padding=1, flip=True), copies(image, 1800), KEY)

    counts = (levels(got + 0.5)[:, None] == np.stack(crops)).all((2, 3, 4)).sum(0)
    assert counts.sum() == 1800 and 65 < counts.min() < counts.max() < 135


def test_rotation_is_pillows_by_an_angle_within_the_limit():
    image = pixels(15, 12, 3)
    angles = np.arange(-30, 30, 0.1)
    turned = np.stack([Image.fromarray(image).rotate(angle) for angle in angles])

    got = levels(call(Transform(rotate=20), copies(image, 60), KEY))

    agreement = (got[:, None] == turned).mean((2, 3, 4))
    found = angles[agreement.argmax(1)]
    assert agreement.max(1).min() > 0.97
    assert -20.5 < found.min() < -15 and 15 < found.max() < 20.5


def test_cutout_zeroes_a_square_after_normalising_and_is_cut_at_the_border():
    got = call(Transform(mean=-1.0, cutout=4), pixels(400, 8, 8, 1), KEY)
    zero = np.asarray(got)[..., 0] == 0
    heights, widths = zero.any(2).sum(1), zero.any(1).sum(1)
    np.testing.assert_array_equal(zero.sum((1, 2)), heights * widths)
    assert set(heights) == set(widths) == {2, 3, 4}


def test_noise_is_added_after_normalising():
    got = call(Transform(std=10.0, noise=0.3), np.full((500, 20), 10, np.float32), KEY)
    assert (np.mean(got), np.std(got)) == pytest.approx((1, 0.3), abs=0.01)


def pillow(name, image, sign):
    def affine(*matrix):
        return image.transform(image.size, Image.Transform.AFFINE, matrix)

    def square():
        drawn = image.copy()
        ImageDraw.Draw(drawn).rectangle(
            (0, 7, 3, 10), (125, 123, 114) if image.mode == "RGB" else 125
        )
        return drawn

    return {
        "autocontrast": lambda: ImageOps.autocontrast(image),
        "equalize": lambda: ImageOps.equalize(image),
        "invert": lambda: ImageOps.invert(image),
        "posterize": lambda: ImageOps.posterize(image, 1),
        "solarize": lambda: ImageOps.solarize(image, 25.6),
        "solarize_add": lambda: ImageOps.solarize(image.point(lambda v: min(v + 11, 255)), 128),
        "color": lambda: ImageEnhance.Color(image).enhance(0.28),
        "contrast": lambda: ImageEnhance.Contrast(image).enhance(0.28),
        "brightness": lambda: ImageEnhance.Brightness(image).enhance(0.28),
        "sharpness": lambda: ImageEnhance.Sharpness(image).enhance(0.28),
        "rotate": lambda: image.rotate(3 * sign),
        "shear_x": lambda: affine(1, 0.03 * sign, 0, 0, 1, 0),
        "shear_y": lambda: affine(1, 0, 0, 0.03 * sign, 1, 0),
        "translate_x": lambda: affine(1, 0, 10 * sign, 0, 1, 0),
        "translate_y": lambda: affine(1, 0, 0, 0, 1, 10 * sign),
        "square": square,
    }[name]()


@pytest.mark.parametrize("channels", [3, 1])
@pytest.mark.parametrize(("low", "high", "sign"), [(0, 256, 1), (20, 140, -1), (90, 91, 1)])
def test_each_rand_augment_operation_is_pillows(channels, low, high, sign):
    image = pixels(32, 30, channels, low=low, high=high)
    settings = np.arange(16), np.full(16, float(sign)), np.tile([9, 1], (16, 1))

    got = jax.jit(operate)(copies(image, 16), *settings)

    for name, result in zip(OPERATIONS, np.asarray(got, int), strict=True):
        wanted = np.asarray(pillow(name, Image.fromarray(image.squeeze()), sign))
        error = np.abs(result.squeeze() - wanted)
        assert error.max() <= 1 and error.mean() < 0.05, name


def test_rand_augment_draws_for_each_example():
    image = pixels(8, 8, 3)
    got = levels(call(Transform(rand_augment=True), copies(image, 1600), KEY))
    for wanted in (255 - image, image & 128):
        assert 65 < (got == wanted).all((1, 2, 3)).sum() < 135


def dataset(x):
    return data.load((x, np.arange(len(x)) % 2)).train


def test_standardize_measures_each_channel_over_all_chunks(monkeypatch):
    monkeypatch.setattr(_standardize, "CHUNK_VALUES", 200)
    x = pixels(11, 5, 4, 3) // np.uint8([1, 2, 4])
    transform = data.standardize(dataset(x))
    np.testing.assert_allclose(transform.mean, x.mean((0, 1, 2)) / 255, rtol=1e-6)
    np.testing.assert_allclose(transform.std, x.std((0, 1, 2)) / 255, rtol=1e-6)


def test_standardize_copes_with_constant_tiny_and_offset_features():
    x = np.float32(np.random.default_rng(0).normal(size=(50, 3)) * [0, 1e-9, 1] + [0.1, 0, 1e5])
    got = np.asarray(call(data.standardize(dataset(x)), x))
    np.testing.assert_allclose(got.mean(0), 0, atol=0.01)
    np.testing.assert_allclose(got.std(0), [0, 1, 1], atol=1e-4)


def test_standardize_reads_a_streamed_set(tmp_path):
    for i, image in enumerate(pixels(20, 6, 6, 3)):
        (tmp_path / "ab"[i % 2]).mkdir(exist_ok=True)
        Image.fromarray(image).save(tmp_path / "ab"[i % 2] / f"{i}.png")
    resident, streamed = (
        data.standardize(data.load(tmp_path, stream=stream).train) for stream in (False, True)
    )
    np.testing.assert_allclose([streamed.mean, streamed.std], [resident.mean, resident.std], 0.05)


@pytest.mark.parametrize(
    ("settings", "x", "message"),
    [
        ({"crop_padding": -1}, pixels(1, 4, 4, 3), "at least 0"),
        ({"rotate": "a lot"}, pixels(1, 4, 4, 3), "give a number"),
        ({"flip": "no"}, pixels(1, 4, 4, 3), "true or false"),
        ({"std": [1, 0, 1]}, pixels(1, 4, 4, 3), "positive"),
        ({"mean": [0.5] * 3}, pixels(1, 4, 4, 1), "one value per channel"),
        ({"flip": True}, np.ones((1, 4)), "needs images"),
        ({"rand_augment": True}, np.ones((1, 4, 4, 3)), "uint8"),
        ({"noise": 0.1}, np.ones((1, 4), np.int32), "real inputs"),
    ],
)
def test_mistakes_are_named(settings, x, message):
    with pytest.raises(InputError, match=message):
        Transform(**settings)(x, KEY)


def test_augmentations_that_images_in_memory_cannot_get_are_named():
    with pytest.warns(DataWarning, match="resized_crop and color_jitter will be skipped"):
        warn_of_unused_augmentations(
            Transform(resized_crop=True, color_jitter=True), pixels(1, 4, 4, 3)
        )


@pytest.mark.parametrize(
    "settings", [{"crop_padding": 2, "flip": True}, {"rotate": 40.0, "rand_augment": True}]
)
def test_a_tpu_gets_the_same_pixels_without_gathers_or_scatters(settings):
    x, augment = pixels(64, 24, 20, 3), jax.jit(Transform(**settings).__call__)
    with _platform.pretend(_platform.Platform("tpu", "a simulated TPU", has_bfloat16=True)):
        on_tpu, program = augment(x, KEY), augment.lower(x, KEY).as_text()

    assert "gather" not in program and "scatter" not in program
    np.testing.assert_array_equal(on_tpu, augment(x, KEY))
