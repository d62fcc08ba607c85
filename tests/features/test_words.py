"""A vector for each word in its sentence."""

import numpy as np
import pytest

from jaxnoise.data._internal import Words
from jaxnoise.features._embed import embed_words
from jaxnoise.features._rule import Job
from jaxnoise.models._internal import load_encoder
from tests.features.tiny import write_bert

JOB = Job(training=True, progress=False)


@pytest.fixture(scope="module")
def bert(tmp_path_factory):
    return str(write_bert(tmp_path_factory.mktemp("words") / "bert", whole_words=["card", "lost"]))


def test_a_word_depends_on_its_sentence_and_on_nothing_else(bert):
    sentences = [("my", "card"), ("lost", "card", " "), (), ("my", "card")]
    together = embed_words(words := Words.of(sentences), bert, JOB)
    np.testing.assert_allclose(np.linalg.norm(together, axis=1), 1, atol=1e-5)
    np.testing.assert_array_equal(together[:2], together[5:])
    assert np.abs(together[1] - together[3]).max() > 1e-4
    np.testing.assert_allclose(embed_words(words.take([3]), bert, JOB), together[3:4], atol=1e-5)


def test_a_long_sentence_is_read_whole(bert):
    start = ("card",) * 3 * load_encoder(bert).max_tokens
    one, other = (
        embed_words(Words.of([(*start, last, "x" * 500)]), bert, JOB) for last in ("card", "lost")
    )
    np.testing.assert_allclose(np.linalg.norm(one, axis=1), 1, atol=1e-5)
    np.testing.assert_allclose(one[:5], other[:5], atol=1e-5)
    assert np.abs(one[-3:] - other[-3:]).max(1).min() > 1e-5
