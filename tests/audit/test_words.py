"""A tag for each word, from the audit to the predictions."""

import itertools

import jax
import numpy as np
import pandas as pd
import pytest

from jaxnoise import InputError, audit, data, fit
from jaxnoise.data._internal import Chains, Words, spans, tags_of
from jaxnoise.estimates._internal import one_hot
from jaxnoise.judges import _discriminants
from jaxnoise.judges._panel import Targets
from jaxnoise.judges._tagged_words import same_word
from tests.audit.simulated import score_error, sentences
from tests.features.tiny import write_bert

pytestmark = pytest.mark.filterwarnings("ignore::jaxnoise.DataWarning")
QUIET = {"encoder": "none", "progress": False, "devices": jax.devices()[:1]}


@pytest.fixture(autouse=True)
def few_landmarks(monkeypatch):
    monkeypatch.setattr(_discriminants, "LANDMARKS", 200)


def table(tokens, tags):
    return pd.DataFrame({"tokens": tokens, "tags": tags})


def are_valid(tags, tokens, scheme):
    each = np.split(np.asarray(tags), np.cumsum(list(map(len, tokens)))[:-1])
    return all(tags_of(spans(one), len(one), scheme) == one.tolist() for one in each)


@pytest.mark.parametrize("scheme", ["IOB1", "IOB2", "BIOES"])
def test_chains_agree_with_trying_every_sequence(scheme):
    tokens, _, true = sentences(np.random.default_rng(0), 20, scheme=scheme)
    schema = data.load(table(tokens, true)).train.schema
    assert schema.scheme == scheme
    classes = np.array(schema.classes)
    alone = np.random.default_rng(0).dirichlet(np.ones(len(classes)), 4)
    chains = Chains(Words.of([("a", "b", "c"), ("d",)]), schema)
    every = np.array(list(itertools.product(range(len(classes)), repeat=4)))
    valid = every[[are_valid(classes[tags], ["abc", "d"], scheme) for tags in every]]
    weights = alone[np.arange(4), valid].prod(1)
    assert chains.best(np.log(alone)).tolist() == valid[weights.argmax()].tolist()
    wanted = [np.bincount(tags, weights, len(classes)) / weights.sum() for tags in valid.T]
    np.testing.assert_allclose(chains.chances(alone), wanted, atol=1e-8)


def test_a_word_is_judged_by_its_tags_in_other_sentences_only():
    words = Words.of([("Jordan", "Jordan"), ("Jordan",), ("Jordan", "won")])
    tags = np.array([0, 0, 1, 1, 2])
    scores = same_word(words, Targets(one_hot(tags, 3), tags), words.sentence).scores(np.arange(5))
    assert scores[:4].argmax(1).tolist() == [1, 1, 0, 0]


@pytest.fixture(scope="module")
def audited(tmp_path_factory):
    tokens, given, true = sentences(np.random.default_rng(0), 260, scheme="BIOES")
    tokens[1], given[1], true[1] = tokens[0], given[0], true[0]
    train, test = table(tokens[:200], given[:200]), table(tokens[199:], true[199:])
    found = audit.find_issues(train, tmp_path_factory.mktemp("words") / "run", test=test, **QUIET)
    return found, tokens, given, true


def test_scores_are_calibrated_and_the_suggestions_are_valid(audited):
    found, tokens, _, true = audited
    right = np.concatenate(true[:200])
    wrong = found.labels != right
    assert 0.3 * wrong.mean() < found.noise_rate_range[0] <= wrong.mean()
    assert score_error(found.score, wrong) < 0.1
    assert are_valid(found.suggested, tokens[:200], "BIOES")
    assert (found.suggested != right).sum() < wrong.sum() / 5
    assert (found.flag[found.suggested != found.labels] != "").all()


def test_equal_sentences_are_copies_and_equal_words_are_not(audited):
    found, tokens, *_ = audited
    assert found.ids[found.copy_of >= 0].tolist() == [
        f"{sentence}#{at}" for sentence in (0, 1) for at in range(len(tokens[0]))
    ]
    assert found.counts["test_copies"] == len(tokens[199])


def test_predictions_are_valid_even_for_words_never_seen(audited):
    found, tokens, given, true = audited
    assert found.run.result["test_f1"] > 0.9
    strange = [["Lee1", "Ann2", "York1", "w3", "New"], ["Ann0"], ["?", "\u200b"]]
    assert are_valid(found.run.predict(pd.DataFrame({"tokens": strange})), strange, "BIOES")
    with pytest.raises(InputError, match="a list of each sentence's words"):
        found.run.predict("Ann0 met Lee1")
    batch = audit.find_issues(table(tokens[200:], given[200:]), using=found.run, progress=False)
    wrong = batch.labels != np.concatenate(true[200:])
    assert wrong[batch.ranking[: wrong.sum()]].mean() > 0.8


def test_a_run_that_starts_from_another_has_its_own_scheme(audited):
    found, tokens, *_ = audited
    lengths = [[str(len(word)) for word in words] for words in tokens[:8]]
    options = {"start_from": found.run, "loss": "ce", "epochs": 1, **QUIET}
    assert fit(None, table(tokens[:8], lengths), **options).schema.scheme is None
    with pytest.raises(InputError, match="tags words, and the other does not"):
        fit(None, pd.DataFrame({"word": ["a", "b"], "label": [0, 1]}), **options)


def test_whole_sentences_that_were_checked_count_for_fewer_than_their_words():
    tokens, given, true = sentences(np.random.default_rng(1), 120, wrong=0.3)
    trusted = {f"{s}#{at}": tag for s in range(40) for at, tag in enumerate(true[s])}
    found = audit.find_issues(table(tokens, given), trusted=trusted, train=False, **QUIET)
    wrong = np.concatenate(given) != np.concatenate(true)
    share = wrong[: len(trusted)].mean()
    low, high = found.noise_rate_range
    assert low <= wrong.mean() <= high
    assert high > share + 1.96 * np.sqrt(share * (1 - share) / len(trusted)) + 0.01
    assert are_valid(found.suggested, tokens, "IOB2")


def test_fine_tuning_is_refused_by_name(tmp_path):
    tokens, given, _ = sentences(np.random.default_rng(0), 10)
    with pytest.raises(InputError, match="cannot tag words; give --encoder"):
        fit(str(write_bert(tmp_path / "bert")), table(tokens, given), progress=False)
