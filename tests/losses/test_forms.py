"""``binary``, ``gce_from_ce`` and ``chunked``, and the input that no loss may take silently."""

import functools

import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest

from jaxnoise import InputError, losses, schedules

assert_close = functools.partial(np.testing.assert_allclose, rtol=1e-4, atol=1e-6)
plain_ce = optax.softmax_cross_entropy_with_integer_labels

K = 5
rng = np.random.default_rng(0)
HIDDEN = rng.normal(size=(2, 7, 3)).astype(np.float32)
KERNEL = rng.normal(size=(3, K)).astype(np.float32)
LABELS = rng.integers(K, size=(2, 7))
YES = rng.integers(2, size=(2, 7, K))
LOGITS = HIDDEN @ KERNEL


def of_the_label(hidden, kernel):
    return jnp.take_along_axis(jax.nn.softmax(hidden @ kernel), LABELS[..., None], -1)[..., 0]


def of_the_answer(hidden, kernel):
    return jax.nn.sigmoid((2 * YES - 1) * (hidden @ kernel))


FORMS = {
    "binary": (lambda h, w, q: losses.binary(losses.gce)(h @ w, YES, q=q), of_the_answer),
    "soft binary": (lambda h, w, q: losses.binary("gce")(h @ w, 1.0 * YES, q=q), of_the_answer),
    "from ce": (lambda h, w, q: losses.gce_from_ce(plain_ce(h @ w, LABELS), q), of_the_label),
    "chunked": (lambda h, w, q: losses.chunked("gce", rows=4)(h, w, LABELS, q=q), of_the_label),
}


@pytest.mark.parametrize("form", FORMS)
def test_the_gradient_is_that_of_dgce_equations_7_to_9(form):
    loss, probability = FORMS[form]
    gradient = jax.jit(jax.grad(lambda h, w, q: loss(h, w, q).sum(), (0, 1)))
    p_y, along = jax.vjp(probability, HIDDEN, KERNEL)
    factors = {0.0: -1 / p_y, 1.0: -jnp.ones_like(p_y), 0.7: -(p_y**-0.3), 1.5: -(p_y**0.5)}
    for q, factor in factors.items():
        jax.tree.map(assert_close, gradient(HIDDEN, KERNEL, q), along(factor))


def test_gce_at_1_has_the_gradient_of_dynamic_fine_tuning():
    def dynamic_fine_tuning(kernel):
        p_y = of_the_label(HIDDEN, kernel)
        return -(jax.lax.stop_gradient(p_y) * jnp.log(p_y)).sum()

    ours = jax.grad(lambda kernel: losses.gce_from_ce(plain_ce(HIDDEN @ kernel, LABELS), 1).sum())
    assert_close(jax.jit(ours)(KERNEL), jax.jit(jax.grad(dynamic_fine_tuning))(KERNEL))


def test_binary_cross_entropy_is_the_logistic_loss():
    logits, logistic = np.array([-30, -9, 0, 0.5, 12], np.float32), losses.binary("ce")
    for labels in (1, False, 0.9, np.array([0, 1, 1, 0, 1])):
        wanted = np.logaddexp(0, -logits) * labels + np.logaddexp(0, logits) * (1 - labels)
        np.testing.assert_allclose(jax.jit(logistic)(logits, labels), wanted, rtol=1e-5)
    assert jax.grad(logistic)(0.0, 1) == -0.5
    assert logistic(-np.inf, 0) == 0


def test_every_loss_has_both_forms():
    def both(name):
        loss, key = losses.bind(name, epochs=2, epoch=1), jax.random.key(0)
        chunked = losses.chunked(loss, rows=4)(HIDDEN, KERNEL, LABELS, key=key)
        return losses.binary(loss)(LOGITS, YES, key=key).shape, chunked.shape

    shapes = set()
    jax.eval_shape(lambda: shapes.update(map(both, losses.names())))
    assert shapes == {(YES.shape, LABELS.shape)}


def test_the_forms_take_bind_and_a_traced_step():
    timing = {"q_end": 2.0, "epochs": 2}
    chunked, binary = (losses.bind(f("dgce"), **timing) for f in (losses.chunked, losses.binary))

    @jax.jit
    def run(chunked, binary, step):
        return chunked(HIDDEN, KERNEL, LABELS, step=step), binary(LOGITS, YES, step=step)

    for found, probability in zip(
        run(chunked, binary, 1), (of_the_label, of_the_answer), strict=True
    ):
        assert_close(found, (1 - probability(HIDDEN, KERNEL) ** 1.3) / 1.3)
    assert binary == losses.binary(losses.bind("dgce", **timing))


def test_chunked_takes_a_bias_and_gives_nothing_for_masked_rows():
    kept, bias = LABELS > 1, np.arange(K, dtype=np.float32)
    hidden, labels = np.where(kept[..., None], HIDDEN, np.nan), np.where(kept, LABELS, -100)

    def ours(*head):
        return losses.chunked("ce", rows=4)(*head[:2], labels, kept, bias=head[2]).sum()

    def whole(hidden, kernel, bias):
        return plain_ce(hidden @ kernel + bias, LABELS).sum(where=kept)

    found = jax.jit(jax.value_and_grad(ours, (0, 1, 2)))(hidden, KERNEL, bias)
    wanted = jax.jit(jax.value_and_grad(whole, (0, 1, 2)))(HIDDEN, KERNEL, bias)
    jax.tree.map(assert_close, found, wanted)


def test_many_chunks_of_bfloat16_do_not_lose_the_kernels_gradient():
    hidden, labels = jnp.ones((1024, 1), jnp.bfloat16), np.zeros(1024, int)
    slope = jax.grad(lambda kernel: losses.chunked("ce", rows=1)(hidden, kernel, labels).sum())
    assert slope(jnp.zeros((1, 4), jnp.bfloat16)).tolist() == [[-768, 256, 256, 256]]


NO_DISTRIBUTIONS = {
    "multi-hot": (losses.ce, [[1, 1, 0], [0, 1, 0]], None, "losses.binary"),
    "no label": (losses.gce, [[0.0, 0, 0], [0, 1, 0]], None, "where="),
    "negative": (losses.nce, [[1.5, -0.5, 0], [0.33, 0.33, 0.33]], None, "sum to 1"),
    "own loss": (losses.normalize("mae"), [[2, 0, 0], [0, 1, 0]], None, "sum to 1"),
    "weights": (losses.ce, [0, 1], [0.5, 1.0], "multiply"),
    "signs": (losses.binary("ce"), [[-1.0] * 3, [1.0] * 3], None, "1 for yes"),
}


@pytest.mark.parametrize("case", NO_DISTRIBUTIONS)
def test_what_is_no_distribution_or_mask_is_refused_or_gives_nan_in_its_row(case):
    loss, labels, where, message = NO_DISTRIBUTIONS[case]
    logits, labels, where = np.ones((2, 3)), np.array(labels), where and np.array(where)
    with pytest.raises(InputError, match=message):
        loss(logits, labels, where=where)
    wrong, right = jax.jit(loss)(logits, labels, where=where)
    assert np.isnan(wrong).all() and np.isfinite(right).all()


Q = schedules.cosine(0.6, 1.5, epochs=2)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: losses.gce(LOGITS, LABELS, q=Q), r"q=schedule\(step\)"),
        (lambda: losses.sce(LOGITS, LABELS, beta=optax.constant_schedule(1)), "beta is a function"),
        (lambda: losses.gce_from_ce(1.0, Q), "q is a function"),
        (lambda: losses.gce_from_ce(np.ones((2, 1)), np.ones(2)), "scalars"),
        (lambda: losses.binary("gce")(LOGITS, YES, q=Q), "step="),
        (lambda: losses.binary("gce")(LOGITS, YES, z=1), "setting 'z'"),
        (lambda: losses.binary("gce")(np.ones(3), np.ones((3, 1))), "for each logit"),
        (lambda: losses.normalize(losses.binary("ce")), "binary last"),
        (lambda: losses.chunked("ce")(HIDDEN, KERNEL.T, LABELS), "transpose"),
        (lambda: losses.chunked("ce")(HIDDEN, KERNEL, YES), "integers of shape"),
        (lambda: losses.chunked("ce")(HIDDEN, KERNEL, LABELS, LABELS / 9), "multiply"),
        (lambda: losses.chunked("ce", rows=0), "rows must be at least 1"),
        (lambda: losses.chunked("anl_entropy_reg"), "whole batch"),
    ],
)
def test_mistakes_are_named(call, message):
    with pytest.raises(InputError, match=message):
        call()
