import functools

import jax
import numpy as np
import optax
import pytest

from jaxnoise import InputError
from jaxnoise._clock import Clock
from jaxnoise.schedules import cosine, exponential, linear, piecewise

assert_close = functools.partial(np.testing.assert_allclose, rtol=1e-5, atol=1e-7)


@jax.jit
def read(schedule, steps):
    return schedule(steps)


def test_cosine_is_equation_10_held_within_each_epoch():
    steps = np.arange(150 * 7)
    expected = 0.6 + 0.9 * (1 - np.cos(np.pi * (steps // 7) / 150)) / 2
    assert_close(read(cosine(0.6, 1.5, epochs=150, steps_per_epoch=7), steps), expected)


@pytest.mark.parametrize("make", [cosine, linear, functools.partial(cosine, cycles=3)])
def test_the_ends_are_exact_and_the_last_is_kept(make):
    values = read(make(0.6, 1.5, epochs=7, steps_per_epoch=2), np.array([0, 14, 15, 2**30]))
    np.testing.assert_array_equal(values, np.float32([0.6, 1.5, 1.5, 1.5]))


def test_cycles_restart():
    assert_close(read(cosine(1, 0, cycles=2, epochs=4), np.arange(5)), [1, 0.5, 1, 0.5, 0])


def test_linear_holds_its_start_first():
    """Co-teaching's learning rate: constant for 80 of 200 epochs, then falling to 0."""
    values = read(linear(1e-3, 0, begin=0.4, epochs=200), np.array([0, 80, 140, 199]))
    assert_close(values * 1e3, [1, 1, 0.5, 1 / 120], atol=1e-6)


def test_exponential_needs_no_length_but_stops_at_one():
    steps = np.array([0, 49, 50, 120, 200])
    assert_close(read(exponential(4, 2, 5, steps_per_epoch=10), steps), [4, 4, 8, 16, 64])
    assert_close(
        read(exponential(4, 2, 5, epochs=10, steps_per_epoch=10), steps), [4, 4, 8, 16, 16]
    )


@pytest.mark.parametrize(("epochs", "changes"), [(120, [40, 80]), (10, [3, 7]), (3, [1, 2])])
def test_piecewise_boundaries_scale_to_the_nearest_epoch(epochs, changes):
    values = read(piecewise([3, 2, 1], [1 / 3, 2 / 3], epochs=epochs), np.arange(121))
    assert list(np.flatnonzero(np.diff(values)) + 1) == changes
    assert (values[0], values[-1]) == (3, 1)


def test_a_traced_clock_supplies_only_a_missing_length():
    traces = []

    @jax.jit
    def at(schedule, clock):
        traces.append(None)
        return schedule._at(clock)

    assert_close(at(cosine(0, 1), Clock(5, 10, 0)), 0.5)
    assert_close(at(cosine(1.0, 3), Clock(50, 100, 7)), 2)
    assert len(traces) == 1
    assert_close(at(cosine(0, 1, epochs=10, steps_per_epoch=9), Clock(5, 100, 0)), 0.5)


def test_end_points_can_be_differentiated():
    slopes = jax.jit(jax.grad(lambda schedule: schedule(1)))(linear(0, 1, epochs=4))
    assert_close([slopes.start, slopes.end], [0.75, 0.25])


def test_optax_takes_it_as_a_learning_rate():
    optimizer = optax.sgd(linear(1, 0, epochs=2))
    state, sizes = optimizer.init(0.0), []
    for _ in range(3):
        update, state = jax.jit(optimizer.update)(1.0, state)
        sizes.append(-update)
    assert_close(sizes, [1, 0.5, 0])


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: cosine(0, 1)(0), "no length; give it epochs="),
        (lambda: piecewise([1], [])(0), "no length"),
        (lambda: cosine(0, 1, epochs=0), "epochs must be at least 1"),
        (lambda: cosine(0, 1, steps_per_epoch=390.6), "whole number"),
        (lambda: cosine(0, 1, cycles=0), "cycles"),
        (lambda: cosine("low", 1), "must be a number"),
        (lambda: linear(0, float("inf")), "finite"),
        (lambda: linear(0, 1, begin=80), "below 1"),
        (lambda: exponential(1, 0), "above 0"),
        (lambda: piecewise([1, 2], [40]), "share of the run"),
        (lambda: piecewise([1, 2], 0.5), "must be lists"),
        (lambda: piecewise([1, 2], [0.2, 0.4]), "one more value"),
        (lambda: piecewise([1, 2, 3], [0.4, 0.2]), "in order"),
    ],
)
def test_mistakes_are_named(mistake, message):
    with pytest.raises(InputError, match=message):
        mistake()


def test_a_schedule_of_one_epoch_moves_within_it():
    q = cosine(0.6, 1.5, epochs=1, steps_per_epoch=100)
    assert_close([q(count=step) for step in (0, 50, 100, 900)], [0.6, 1.05, 1.5, 1.5])
    assert_close(cosine(0.6, 1.5)._at(Clock(0, 1, 0, progress=0.5)), 1.05)
    assert_close(cosine(0.6, 1.5)._at(Clock(0, 2, 0, progress=0.5)), 0.6)
