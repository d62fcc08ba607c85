import functools
import subprocess
import sys
from typing import Literal

import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest

from jaxnoise import InputError, losses, schedules
from jaxnoise._clock import Clock, resolve
from jaxnoise.losses import bind, normalize, weighted_sum
from jaxnoise.migrations._internal import format_1_name
from tests.losses.helpers import squared_miss

# p_y is 1/4, so gce is (1 - 0.25**q) / q.
LOGITS, LABELS = np.zeros((1, 4), np.float32), np.array([2])
assert_close = functools.partial(np.testing.assert_allclose, rtol=1e-5)


@jax.jit
def value(loss, step=None, key=None):
    return loss(LOGITS, LABELS, step=step, key=key)[0]


def gce(q):
    return (1 - 0.25**q) / q


def test_dgce_is_gce_on_a_cosine():
    assert bind("dgce") == bind(losses.gce, q=schedules.cosine(0.6, 1.5))
    assert hash(bind("dgce")) == hash(bind(losses.gce, q=schedules.cosine(0.6, 1.5)))
    assert bind("dgce", q_end=1.7).settings == {"q": schedules.cosine(0.6, 1.7)}
    assert bind("dgce", q=0.7) == bind("gce")


def test_changing_q_or_the_step_never_recompiles():
    traces = []

    @jax.jit
    def run(loss, step):
        traces.append(loss.name)
        return loss(LOGITS, LABELS, step=step)[0]

    for q in (0.5, 1, np.float64(2), np.float32(0.25)):
        assert_close(run(bind("gce", q=q), 0), gce(q))
    for end, step in ((1.5, 0), (1.7, 50), (2, 100)):
        loss = bind("dgce", q_start=0.5, q_end=end, epochs=10, steps_per_epoch=10)
        assert_close(run(loss, step), gce(0.5 + (end - 0.5) * step / 100))
    assert traces == ["gce", "dgce"]


def test_a_users_setting_never_recompiles():
    traces = []

    def mine(logits, labels, *, q=0.5):
        traces.append(None)
        return losses.gce(logits, labels, q=q)

    assert_close([value(bind(mine, q=q)) for q in (1, 2.0)], [gce(1), gce(2)])
    assert len(traces) == 1


def test_a_loss_passes_through_vmap_and_grad():
    q = np.array([0.5, 1.0, 2.0], np.float32)
    assert_close(jax.vmap(value)(bind("gce", q=q)), gce(q))
    assert_close(jax.vmap(lambda q: value(bind("gce", q=q)))(q), gce(q))
    slopes = jax.grad(value)(bind("sce", alpha=1, beta=2, log_zero=-4)).settings
    assert_close([slopes[name] for name in ("alpha", "beta", "log_zero")], [np.log(4), 3, -1.5])
    ends = jax.vmap(lambda end: value(bind("dgce", q_end=end, epochs=1), 1))(q)
    assert_close(ends, gce(q))
    assert_close(jax.jit(bind("gce", q=0.5))(LOGITS, LABELS), [1.0])


def test_optax_schedules_serve():
    loss = bind("gce", q=optax.linear_schedule(0.5, 1.5, 100))
    assert_close([value(loss, step) for step in (0, 50)], [gce(0.5), gce(1)])
    assert_close(value(resolve(loss, Clock(epoch=0, epochs=1, step=100))), gce(1.5))
    assert callable(bind("ael", a=optax.exponential_decay(1.0, 10, 0.5)).settings["a"])


def test_the_trainers_clock_completes_nested_schedules():
    loss = weighted_sum("dgce", "mae", beta=schedules.linear(0, 2))
    assert_close(value(resolve(loss, Clock(epoch=5, epochs=10, step=0))), gce(1.05) + 0.75)
    assert_close(value(bind(loss, epochs=10, steps_per_epoch=2), 11), gce(1.05) + 0.75)


def test_rebinding_changes_only_what_is_named():
    first = bind("dgce", q_start=0.8, epochs=5)
    assert bind(first) is first
    assert bind(first, q_end=2) == bind("dgce", q_start=0.8, q_end=2, epochs=5)
    assert first == bind("dgce", q_start=0.8, epochs=5)
    assert bind(bind("dal", q_end=1.5), q_start=0.6) == bind("dal", q_start=0.6, q_end=1.5)
    assert bind(bind("ce+sr", r=5), rho=2).settings["weight"] == schedules.exponential(1.5, 2, 5)
    assert bind(normalize("gce"), q=0.2) == normalize(bind("gce", q=0.2))
    assert bind(weighted_sum("ce", "mae"), second="rce") == weighted_sum("ce", "rce")


@pytest.mark.parametrize("name", losses.names())
def test_name_and_settings_remake_a_loss(name):
    loss = bind(name)
    assert loss.name == name
    assert bind(name, **loss.settings) == loss


def test_the_papers_spellings_are_understood():
    assert bind("nce+rce", A=-4) == bind("nce+rce", log_zero=-4)
    assert bind("tce", t=6) == bind("tce", order=6)
    assert bind(functools.partial(losses.tce, order=6)) == bind("tce", order=6)


def scaled(factor):
    return lambda logits, labels: factor * losses.ce(logits, labels)


def test_name_and_settings_tell_different_losses_apart():
    different = [
        *(bind(name) for name in losses.names()),
        bind("gce", q=0.5),
        bind("gce", q=schedules.linear(0.6, 1.5)),
        bind("dgce", epochs=3),
        bind("tce", order=4),
        bind("btl", gradient="analytic"),
        normalize("gce"),
        normalize(bind("gce", q=0.5)),
        weighted_sum("ce", "mae"),
        weighted_sum("mae", "ce"),
        bind(lambda z, y: losses.ce(z, y)),
        bind(lambda z, y: losses.mae(z, y)),
        *(bind(scaled(factor)) for factor in (1.0, 2.0, np.ones(1), np.zeros(1))),
        bind(jax.jit(scaled(1.0))),
        bind(jax.jit(scaled(2.0))),
    ]
    assert len({repr((loss.name, loss.settings)) for loss in different}) == len(different)
    assert bind(scaled(1.0)).name == bind(scaled(1.0)).name


def test_annotations_decide_what_is_traced():
    def mine(logits, labels, *, terms: int = 2, mode: Literal["a", "b"] = "a", weight=1, times=2):
        return weight * sum(losses.mae(logits, labels) for _ in range(terms * times))

    loss = bind(mine, terms=3, weight=2)
    assert loss.settings == {"mode": "a", "terms": 3, "weight": 2.0}
    assert jax.tree.leaves(loss) == [2.0]
    assert_close(value(loss), 2 * 6 * 0.75)


def test_an_optax_loss_serves():
    loss = bind(optax.softmax_cross_entropy_with_integer_labels)
    values = jax.jit(loss)(np.zeros((2, 4)), np.array([1, -100]), where=np.array([True, False]))
    assert_close(values, [np.log(4), 0])


def test_a_users_loss_may_take_a_key_and_any_setting():
    def noisy(logits, labels, *, key, **settings):
        return jax.random.uniform(key, labels.shape) + settings["shift"]

    key = jax.random.key(3)
    assert_close(value(bind(noisy, shift=2), key=key), jax.random.uniform(key, (1,))[0] + 2)


def test_combinations_equal_the_closed_forms():
    logits, labels = np.random.default_rng(0).normal(size=(5, 6)), np.arange(5)
    pairs = [
        (normalize("ce"), bind("nce")),
        (normalize(losses.fl), bind("nfl")),
        (normalize("rce"), bind("nmae")),
        (normalize(bind(squared_miss, power=1)), bind("nmae")),
        (weighted_sum(normalize("ce"), "rce", beta=0.1), bind("nce+rce")),
        (losses.logit_clip("ce", tau=1.5), bind("ce+lc", tau=1.5)),
    ]
    measure = jax.value_and_grad(lambda z, loss: loss(z, labels).sum())
    for made, known in jax.jit(lambda: [[measure(logits, f) for f in pair] for pair in pairs])():
        assert_close(made[0], known[0])
        assert_close(made[1], known[1], atol=1e-6)


def test_nlnl_draws_other_classes_uniformly():
    p = np.array([0.1, 0.2, 0.3, 0.4])
    logits, labels = np.tile(np.log(p), (3000, 1)), np.ones(3000, int)
    values = jax.jit(losses.nlnl)(logits, labels, key=jax.random.key(0))
    shares = np.isclose(np.asarray(values)[:, None], -np.log(1 - p), atol=1e-5).mean(0)
    np.testing.assert_allclose(shares, [1 / 3, 0, 1 / 3, 1 / 3], atol=0.03)


def test_for_labels_fills_nlnl_class_weights_and_nothing_else():
    counts, key = np.array([60, 0, 20, 30]), jax.random.key(0)
    loss = weighted_sum(bind("nlnl", N=2), "mae").for_labels(counts)
    assert_close(value(loss, key=key), -3 * 2 * np.log(0.75) + 0.75)
    for complete in (bind("dgce"), normalize("ce"), bind("nlnl", class_counts=[1, 1, 1, 1])):
        assert complete.for_labels(counts) is complete


@pytest.mark.parametrize(
    ("loss", "settings", "message"),
    [
        ("dcge", {}, "did you mean 'dgce'"),
        ("ce+mae", {}, "unknown loss"),
        (0.7, {}, "a name, a function or a Loss"),
        ("dgce", {"qend": 1}, "did you mean 'q_end'"),
        ("gce", {"q_end": 1}, "unknown gce setting"),
        ("gce", {"q": -0.1}, "q must be at least 0, not -0.1"),
        ("gce", {"q": float("nan")}, "must be finite"),
        ("gce", {"q": "high"}, "must be a number"),
        ("gce", {"q": None}, "must be a number"),
        ("gce", {"q": True}, "must be a number"),
        ("gce", {"q": jnp.array([0.5, -1])}, "not -1"),
        ("gce", {"q": schedules.cosine(0.5, -1)}, "schedule"),
        ("gce", {"q": schedules.piecewise([1, -1, 1], [0.3, 0.6])}, "schedule"),
        ("gce", {"q": optax.linear_schedule(0.5, -1, 100)}, "schedule"),
        ("js", {"pi": schedules.exponential(0.5, 2), "epochs": 3}, "below 1"),
        ("dgce", {"q_start": -1}, "q_start must be at least 0"),
        ("dgce", {"q": 1, "q_end": 2}, "only one of"),
        ("dgce", {"epochs": 0}, "epochs must be at least 1"),
        ("dal", {"q_end": 1}, "above 1"),
        ("dal", {"q_start": 1.2}, "at most 1"),
        ("dal", {"bootstrap": "firm"}, "'soft' or 'hard'"),
        ("rce", {"log_zero": 4}, "below 0"),
        ("tce", {"order": 2.5}, "whole number"),
        ("tce", {"order": 0}, "at least 1"),
        ("nce+aul", {"a": 1}, "above 1"),
        ("agce", {"q": 0}, "above 0"),
        ("btl", {"t2": 0.5}, "at least 1"),
        ("ce+sr", {"normalize": "no"}, "true or false"),
        (squared_miss, {"powr": 1}, "did you mean 'power'"),
        (lambda z, y, *, margin: z, {}, "no default"),
        (weighted_sum("gce", "ngce"), {"q": 1}, "both parts"),
    ],
)
def test_a_mistake_is_one_line_from_bind(loss, settings, message):
    with pytest.raises(InputError, match=message) as error:
        bind(loss, **settings)
    assert "\n" not in str(error.value)


@pytest.mark.parametrize(
    ("loss", "options", "message"),
    [
        (bind("dgce", epochs=3), {}, "step="),
        (bind("dgce"), {"step": 0}, "epochs="),
        (bind("nlnl"), {}, "key="),
        (bind("nlnl", negatives=[[1], [1]]), {}, "negatives have shape"),
        (bind("nlnl", negatives=[[1]], class_counts=[1, 2]), {}, "class_counts has shape"),
        (bind(lambda z, y: losses.ce(z, y).mean()), {}, "one value per example"),
    ],
)
def test_a_call_says_what_it_lacks(loss, options, message):
    with pytest.raises(InputError, match=message):
        jax.eval_shape(lambda: loss(LOGITS, LABELS, **options))


def test_gce_adds_no_work_per_class_to_ce():
    def flops(function, num_classes):
        step = jax.value_and_grad(lambda z, y: function(z, y).sum())
        lowered = jax.jit(step).lower(np.zeros((8, num_classes), np.float32), np.zeros(8, int))
        cost = lowered.cost_analysis()
        return cost["flops"] + cost["transcendentals"]

    assert flops(losses.gce, 1000) < 1.01 * flops(losses.ce, 1000)


def test_a_new_process_imports_nothing_heavy_and_names_functions_alike():
    script = """
import sys, jax
before = dict(jax.config.values)
import jaxnoise.losses, jaxnoise.noise, jaxnoise.schedules
heavy = {"flax", "orbax", "tensorflow_datasets", "tensorflow", "matplotlib"}
assert not heavy & {name.split(".")[0] for name in sys.modules}
assert before == dict(jax.config.values)
print(jaxnoise.losses.bind(lambda z, y: 2 * z.sum(-1)).name)
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert done.stdout.strip() == bind(lambda z, y: 2 * z.sum(-1)).name


def defined(body):
    exec(f"def mine(z, y, scale=2.0):\n    {body}", scope := {})
    return scope["mine"]


def test_only_what_a_function_computes_names_it():
    code = "return scale * z[:, None].sum(axis=-1) if y is None else z"
    same = [code, f'"""Doc."""\n    {code}', f'"""Other."""\n    # Why.\n    pass\n    {code}']
    edits = [("axis", "where"), ("-1", "-2"), ("*", "+"), (" is", " is not"), ("sum", "max")]
    edited = [code.replace(*edit) for edit in edits]

    assert len({bind(defined(body)).name for body in same}) == 1
    assert len({bind(defined(body)).name for body in [code, *edited]}) == 6


@pytest.mark.skipif(sys.version_info[:2] != (3, 11), reason="a digest is of one Python's bytecode")
def test_the_name_that_release_1_stored_is_still_known():
    mine = bind(defined('"""Doc."""\n    return scale * z.sum(-1)'), name="renamed")
    assert format_1_name(mine) == "mine@d77dada1"  # As printed by release 1.0.
    assert format_1_name(normalize(mine)) == "normalize(mine@d77dada1)"


def test_a_given_name_outlasts_a_change_of_settings():
    ours = bind(bind("dgce", name="ours"), q_end=1.0)
    assert ours.name == "ours" and ours.settings == bind("dgce", q_end=1.0).settings
    assert normalize(bind(squared_miss, name="mine")).name == "normalize(mine)"


@pytest.mark.parametrize("name", ["gce", "", "two\nlines", 3])
def test_a_misleading_name_is_refused(name):
    with pytest.raises(InputError, match="name"):
        bind(squared_miss, name=name)


def test_a_function_with_a_setting_called_name_keeps_it():
    loss = bind(lambda z, y, name: len(name) * z.sum(-1), name="abc")
    assert loss.settings == {"name": "abc"}
