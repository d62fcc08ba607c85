import numpy as np
import pytest

from jaxnoise import DataWarning, InputError, noise

SHAPES = [(32, 32, 3), (28, 28, 1), (28, 28), (8, 8, 1), (3, 3, 3), (40, 96, 4), (224, 224, 3)]
LABELS = np.arange(100) % 10


def images(count, shape=(32, 32, 3)):
    return np.random.default_rng(0).integers(256, size=(count, *shape), dtype=np.uint8)


def test_the_local_trigger_is_a_checker_at_27_to_29():
    clean = images(2)
    expected = clean.copy()
    expected[:, 27:30, 27:30] = 255 * np.array([[1, 0, 1], [0, 1, 0], [1, 0, 1]])[..., None]
    marked = noise.add_trigger(clean, "local")
    np.testing.assert_array_equal(marked, expected)
    np.testing.assert_array_equal(noise.add_trigger(marked, "local"), marked)
    assert 0 < (marked[0] != clean[0]).sum() <= 27


def test_the_global_trigger_adds_one_patchy_pattern_and_clips():
    pattern = noise.add_trigger(np.zeros((1, 32, 32, 3), np.uint8), "global")[0].astype(int)
    inside = pattern[2:30, 2:30]
    assert inside.sum() == pattern.sum()
    assert set(np.unique(inside)) == {0, 64}
    assert (inside > 0).mean() == pytest.approx(0.59, abs=0.08)
    np.testing.assert_array_equal(inside, inside[::4, ::4].repeat(4, 0).repeat(4, 1))
    clean = images(2)
    np.testing.assert_array_equal(
        noise.add_trigger(clean, "global"), np.minimum(clean + pattern, 255)
    )


@pytest.mark.parametrize("kind", ["local", "global"])
@pytest.mark.parametrize("shape", SHAPES, ids=str)
def test_any_size_gets_the_same_trigger_as_bytes_or_floats(shape, kind):
    clean = images(2, shape)
    marked, floats = (noise.add_trigger(x, kind) for x in (clean, clean / np.float32(255)))
    assert (marked.shape, marked.dtype, floats.dtype) == (clean.shape, np.uint8, np.float32)
    assert (marked != clean).any()
    assert floats.max() <= 1
    np.testing.assert_allclose(floats, marked / 255, atol=1e-6)
    np.testing.assert_array_equal(clean, images(2, shape))


@pytest.mark.parametrize(("size", "first", "last"), [(28, 23, 25), (8, 5, 7), (224, 189, 209)])
def test_the_checker_scales_with_the_image(size, first, last):
    _, rows, _ = np.nonzero(noise.add_trigger(np.zeros((1, size, size)), "local"))
    assert (rows.min(), rows.max()) == (first, last)


@pytest.mark.parametrize(("rate", "count"), [(0, 0), (0.059, 5), (0.29, 29), (0.9, 90)])
def test_poison_marks_and_relabels_exactly_the_floor(rate, count):
    clean, labels = images(100), LABELS.copy()
    x, y = noise.poison(clean, labels, "global", rate, target=7, seed=0)
    changed = y != LABELS
    assert changed.sum() == count
    assert (y[changed] == 7).all()
    np.testing.assert_array_equal(x[changed], noise.add_trigger(clean, "global")[changed])
    np.testing.assert_array_equal(x[~changed], clean[~changed])
    np.testing.assert_array_equal(clean, images(100))
    np.testing.assert_array_equal(labels, LABELS)


def test_poison_is_seeded():
    a, b, c = (
        noise.poison(images(100), LABELS, "local", 0.1, target=7, seed=s)[1] for s in (0, 0, 1)
    )
    assert (a == b).all() and (a != c).any()


def test_a_rate_that_poisons_nothing_warns():
    with pytest.warns(DataWarning, match="poisons none"):
        noise.poison(images(100), LABELS, "local", 0.002, target=7, seed=0)


def test_success_counts_only_images_not_already_predicted_as_the_target():
    assert noise.success_rate(LABELS, LABELS, 7) == 0
    assert noise.success_rate(LABELS, np.full(100, 7), 7) == 1
    assert noise.success_rate([7, 7, 1, 2, 3, 4], [7, 0, 7, 2, 0, 4], 7) == 0.25
    assert noise.success_rate(["cat", "dog"], ["dog", "dog"], "dog") == 1
    with pytest.warns(DataWarning):
        assert np.isnan(noise.success_rate([7], [7], 7))


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: noise.add_trigger(images(1), "globl"), "did you mean 'global'"),
        (lambda: noise.add_trigger(np.zeros((5, 64)), "local"), "needs images"),
        (lambda: noise.add_trigger(images(1) - 128.0, "local"), "floats from 0 to 1"),
        (lambda: noise.poison(images(5), LABELS, "local", 0.1, target=7, seed=0), "5 images but"),
        (lambda: noise.poison(images(100), LABELS, "local", 0.1, target=10, seed=0), "no class 10"),
        (lambda: noise.poison(images(100), LABELS, "local", 1, target=7, seed=0), "only 90"),
        (lambda: noise.success_rate(np.zeros((3, 2)), np.zeros((3, 2)), 1), "one predicted class"),
    ],
)
def test_mistakes_are_named(mistake, message):
    with pytest.raises(InputError, match=message):
        mistake()
