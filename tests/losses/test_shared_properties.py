"""What every loss promises, whether named, combined or a user's."""

import functools

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from jaxnoise import InputError, losses
from tests.losses.helpers import EVERY, for_every_loss, quick_jit, values_and_gradient

every_loss = pytest.mark.parametrize("name", EVERY)
assert_close = functools.partial(np.testing.assert_allclose, rtol=1e-4, atol=1e-5)

K = 4
rng = np.random.default_rng(0)
LOGITS = rng.normal(0, 2, (2, 3, K)).astype(np.float32)
LABELS = rng.integers(K, size=(2, 3))
SOFT = rng.dirichlet(np.ones(K), (2, 3)).astype(np.float32)
ALL = np.ones((2, 3), bool)
KEPT = np.array([[True, False, False], [False, True, False]])


@functools.cache
def extremes(dtype, num_classes):
    """Right, wrong, one class ruled out, and all equal, at each gap."""
    first = np.eye(num_classes)[0]
    rows = [sign * gap * first for gap in (0, 1, 20, 90, 1e3, 1e4) for sign in (1, -1)]
    rows += [np.full(num_classes, 1e4), np.linspace(-5e3, 5e3, num_classes)]
    logits = jnp.asarray(np.repeat(rows, 2, 0), dtype)
    labels = np.tile([0, 1], len(rows))
    return for_every_loss(lambda loss: values_and_gradient(loss, logits, labels))


@pytest.mark.parametrize(
    ("dtype", "num_classes"),
    [
        pytest.param("float16", 2, marks=pytest.mark.slow),
        ("bfloat16", 1000),
        pytest.param("float16", 1000, marks=pytest.mark.slow),
        pytest.param("bfloat16", 2, marks=pytest.mark.slow),
        pytest.param("float32", 2, marks=pytest.mark.slow),
        pytest.param("float32", 1000, marks=pytest.mark.slow),
    ],
)
@every_loss
def test_value_and_gradient_are_finite_at_any_gap(name, dtype, num_classes):
    values, gradient = extremes(dtype, num_classes)[name]
    assert values.dtype == np.float32
    assert gradient.dtype == jnp.dtype(dtype)
    assert np.isfinite(values).all()
    assert np.isfinite(gradient.astype(np.float32)).all()


@functools.cache
def integer_cases():
    """Scenarios of one shape, so that they share a program: (logits, labels, where)."""
    junk = np.array([[0, np.nan, np.inf], [-np.inf, 0, 1e30]], np.float32)[..., None]
    scenarios = {
        "plain": (LOGITS, LABELS, ALL),
        "masked": (
            np.where(KEPT[..., None], LOGITS, junk),
            np.where(KEPT, LABELS, [[0, -1, -100], [255, 0, 1]]),
            KEPT,
        ),
        "outside": (LOGITS, np.where(KEPT, LABELS, [[0, -1, K], [-K, 0, 255]]), ALL),
        "ruled out": (np.where(np.arange(K) == K - 1, -np.inf, LOGITS), LABELS % (K - 1), ALL),
        "one left": (np.where(np.arange(K) == LABELS[..., None], LOGITS, -np.inf), LABELS, ALL),
        **{k: (LOGITS, np.full((2, 3), k), ALL) for k in range(K)},
    }
    stacked = [np.stack(part) for part in zip(*scenarios.values(), strict=True)]

    def measure(loss):
        return jax.vmap(lambda z, y, w: values_and_gradient(loss, z, y, where=w))(*stacked)

    return {
        name: dict(zip(scenarios, zip(*results, strict=True), strict=True))
        for name, results in for_every_loss(measure).items()
    }


@functools.cache
def soft_cases():
    """Soft labels, on a class axis in the middle, with NaN in the masked row."""
    kept = ALL.copy()
    kept[1, 2] = False
    logits, labels = (np.where(kept[..., None], a, np.nan).swapaxes(1, 2) for a in (LOGITS, SOFT))
    return kept, for_every_loss(
        lambda f: values_and_gradient(f, logits, labels, axis=1, where=kept)
    )


@every_loss
def test_a_masked_row_gives_exactly_zero_whatever_it_holds(name):
    cases = integer_cases()[name]
    for masked, plain in zip(cases["masked"], cases["plain"], strict=True):
        assert (masked[~KEPT] == 0).all()
        assert_close(masked[KEPT], plain[KEPT])


@every_loss
def test_a_label_outside_the_classes_gives_nan_in_its_own_row(name):
    (values, _), (plain, _) = (integer_cases()[name][case] for case in ("outside", "plain"))
    assert np.isnan(values[~KEPT]).all()
    assert_close(values[KEPT], plain[KEPT])


@every_loss
def test_soft_labels_on_any_axis_give_the_expected_loss(name):
    kept, results = soft_cases()
    weights = SOFT * kept[..., None]
    by_class = [integer_cases()[name][k] for k in range(K)]
    values, gradient = results[name]
    assert_close(values, sum(weights[..., k] * by_class[k][0] for k in range(K)))
    expected = sum(weights[..., k, None] * by_class[k][1] for k in range(K))
    assert_close(gradient.swapaxes(1, 2), expected)


@pytest.mark.parametrize("batch", [(), (0,), (2, 1, 3)])
def test_any_batch_shape_gives_one_value_per_example(batch):
    logits, labels, key = np.zeros((K, *batch), np.float16), np.zeros(batch, int), jax.random.key(0)
    shapes = jax.eval_shape(lambda: [f(logits, labels, key=key, axis=0) for f in EVERY.values()])
    assert {(out.shape, out.dtype.name) for out in shapes} == {(batch, "float32")}


@pytest.mark.parametrize("name", ["gce", "nce", "own", "logit_clip"])
def test_integer_labels_with_the_class_axis_first(name):
    values = quick_jit(lambda loss: loss(np.moveaxis(LOGITS, -1, 0), LABELS, axis=0))(EVERY[name])
    assert_close(values, integer_cases()[name]["plain"][0])


@pytest.mark.slow
def test_every_real_setting_has_a_finite_gradient():
    logits, labels = np.array([[1e4, 0, 0], [0, 1e4, 0], [0, 0, 0]], np.float32), np.zeros(3, int)
    total = jax.grad(lambda loss: loss(logits, labels, key=jax.random.key(0)).sum())
    for name, gradient in for_every_loss(total).items():
        assert np.isfinite(jax.tree.leaves(gradient)).all(), name


def test_narrow_labels_reach_every_class():
    logits = np.linspace(0, 5, 1000, dtype=np.float32)
    assert_close(
        jax.jit(losses.ce)(logits, np.uint8(255)), np.log(np.exp(logits).sum()) - logits[255]
    )


@every_loss
@pytest.mark.parametrize("case", ["ruled out", "one left"])
def test_a_class_at_minus_infinity_leaves_values_and_gradients_finite(name, case):
    assert all(np.isfinite(part).all() for part in integer_cases()[name][case])


@pytest.mark.slow
def test_a_class_at_minus_infinity_is_as_good_as_absent():
    def without_and_with(loss):
        wider = [np.pad(a, [(0, 0), (0, 0), (0, 1)], constant_values=v) for a, v in ends]
        return values_and_gradient(loss, LOGITS, SOFT), values_and_gradient(loss, *wider)

    ends = (LOGITS, -np.inf), (SOFT, 0)
    has_k_in_its_formula = ("nmae", "nrce", "amse", "jal", "dal", "nlnl", "anl_ent", "weighted")
    for name, (absent, (values, gradient)) in for_every_loss(without_and_with).items():
        assert np.isfinite(values).all() and np.isfinite(gradient).all(), name
        if not name.startswith(has_k_in_its_formula):
            assert_close(values, absent[0], err_msg=name)
            assert_close(gradient[..., :K], absent[1], err_msg=name)


def test_the_batch_term_ignores_masked_rows():
    term = jax.jit(
        lambda z, y, w: values_and_gradient(losses.bind("anl_entropy_reg"), z, y, where=w)
    )
    values, gradient = term(np.where(KEPT[..., None], LOGITS, np.nan), LABELS, KEPT)
    mean = np.asarray(jax.nn.softmax(LOGITS[KEPT])).mean(0)
    assert_close(values, KEPT * (np.log(K) + (mean * np.log(mean)).sum()))
    assert (np.asarray(gradient)[~KEPT] == 0).all()
    assert not any(np.any(part) for part in term(LOGITS, LABELS, ~ALL))


@pytest.mark.parametrize(
    ("logits", "labels", "options", "message"),
    [
        (np.zeros((3, 4)), np.zeros(2, int), {}, r"integers of shape \(3,\)"),
        (np.zeros((3, 4)), np.zeros((3, 1), int), {}, "do not fit"),
        (np.zeros((3, 4)), np.zeros(3), {}, "float32 labels"),
        (np.zeros((3, 1)), np.zeros(3, int), {}, "fewer than 2 classes"),
        (np.zeros((3, 4)), np.zeros(3, int), {"axis": 2}, "no axis 2"),
        (np.zeros((3, 4)), np.zeros(3, int), {"where": np.ones((3, 4))}, "masks examples"),
        (np.zeros((3, 4)), np.zeros(3, int), {"q": np.ones(3)}, "must be scalars"),
    ],
)
def test_wrong_shapes_are_named(logits, labels, options, message):
    with pytest.raises(InputError, match=message):
        jax.eval_shape(lambda: losses.gce(logits, labels, **options))
