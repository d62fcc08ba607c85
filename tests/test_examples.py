"""The programs in ``examples`` show what they say they do."""

import pytest

from examples import language_model, reward_model


@pytest.mark.slow
def test_a_robust_reward_model_beats_the_logistic_one_with_and_without_smoothing():
    scores = reward_model.compare()
    assert scores.pop("dgce") > max(scores.values()) + 0.05


@pytest.mark.slow
def test_dgce_mends_a_language_models_answers_and_ruins_its_perplexity_on_free_words():
    plain, everywhere, on_answers = language_model.compare().values()
    assert plain.right_answers < 0.75 and on_answers.right_answers > 0.95
    assert everywhere.greeting_perplexity > 1.3 * plain.greeting_perplexity
    assert on_answers.greeting_perplexity < 1.02 * plain.greeting_perplexity
