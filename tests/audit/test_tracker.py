import functools

import jax
import numpy as np
import pytest

from jaxnoise import InputError, audit

LABELS = np.arange(16) % 3
EPOCHS = np.random.default_rng(0).normal(size=(3, 16, 3)).astype(np.float32)
EPOCHS += 6 * np.eye(3, dtype=np.float32)[np.r_[2, LABELS[1:]]]  # Row 0 is really of class 2.


def tracked():
    state = audit.tracker_init(16, 3)
    for logits in EPOCHS:
        state = jax.jit(audit.tracker_update)(state, np.arange(16), logits, LABELS)
    return state


def test_the_score_is_the_sigmoid_of_minus_the_area_under_the_margin():
    given = EPOCHS[:, np.arange(16), LABELS]
    rival = np.where(np.eye(3, dtype=bool)[LABELS], -np.inf, EPOCHS).max(-1)

    scores = jax.jit(audit.tracker_scores)(tracked())

    np.testing.assert_allclose(scores, 1 / (1 + np.exp((given - rival).mean(0))), rtol=1e-5)


def test_every_device_of_a_pmapped_step_gets_the_same_scores():
    update = jax.pmap(functools.partial(audit.tracker_update, axis_name="batch"), "batch")
    state = jax.tree.map(lambda a: np.stack([a] * 4), audit.tracker_init(16, 3))
    index = np.random.default_rng(1).permutation(16).reshape(4, 4)

    for logits in EPOCHS:
        state = update(state, index, logits[index], LABELS[index])

    expected = np.tile(audit.tracker_scores(tracked()), (4, 1))
    np.testing.assert_allclose(audit.tracker_scores(jax.device_get(state)), expected, rtol=1e-6)
    with pytest.raises(InputError, match="device axis"):
        audit.from_tracker(state, LABELS)


def test_padding_is_ignored_and_a_repeat_counts_twice():
    index, labels = np.array([0, 0, -1, 3, 1]), np.array([0, 0, 0, 0, -100])

    state = jax.jit(audit.tracker_update)(audit.tracker_init(3, 2), index, np.ones((5, 2)), labels)

    np.testing.assert_array_equal(state.visits, [2, 0, 0])
    np.testing.assert_array_equal(audit.tracker_scores(state), [0.5, np.nan, np.nan])
    with pytest.raises(InputError, match="never saw row 1, 2"):
        audit.from_tracker(state, [0, 1, 1])


def test_findings_come_from_a_tracker():
    found = audit.from_tracker(tracked(), LABELS)

    assert np.flatnonzero(found.flag == "likely").tolist() == [0]
    assert (found.suggested[0], found.noise_rate) == (2, 1 / 16)
    np.testing.assert_allclose(found.confusion, [[1, 0, 0], [0, 1, 0], [1 / 6, 0, 5 / 6]])


def test_one_hot_labels_are_refused():
    with pytest.raises(InputError, match="integer labels"):
        audit.tracker_update(audit.tracker_init(2, 2), np.arange(2), np.eye(2), np.eye(2))
