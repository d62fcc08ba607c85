"""Batches, the cache and progress."""

import contextlib
import itertools

import jax
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from jaxnoise import DataWarning, InputError, data, features
from jaxnoise.features import _cache, _compute, _embed, _progress
from jaxnoise.features._embed import embed_texts, seconds_to_embed
from jaxnoise.models.encoders import _packing, _text_encoder
from jaxnoise.models.encoders._registry import load_encoder
from tests.features.tiny import write_bert, write_dinov2

PIXELS = np.random.default_rng(0).integers(0, 256, (60, 8, 8, 3), np.uint8)
TEXTS = [f"{i} {'ab ' * (i % 9)}" for i in range(300)]


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("JAXNOISE_DATA_DIR", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture(scope="module")
def dinov2(tmp_path_factory):
    return write_dinov2(tmp_path_factory.mktemp("dinov2"))


@pytest.fixture(scope="module")
def bert(tmp_path_factory):
    return write_bert(tmp_path_factory.mktemp("bert"), max_tokens=60)


@pytest.fixture
def encoded(monkeypatch):
    """How many examples each call gave to the network."""
    counts = []

    def counting(encoder, examples, rows):
        counts.append(len(rows))
        return _compute.compute(encoder, examples, rows)

    monkeypatch.setattr(_embed, "compute", counting)
    return counts


def dataset(images):
    return data.load((images, np.arange(len(images)) % 2)).train


def embed(images, backbone, **options):
    return features.embed(dataset(images), backbone, **options).inputs


def save_photos(folder):
    for i, pixels in enumerate(PIXELS[:40]):
        (folder / "ab"[i % 2]).mkdir(parents=True, exist_ok=True)
        Image.fromarray(pixels).save(folder / "ab"[i % 2] / f"{i:02}.png")
    return folder


@settings(max_examples=40, derandomize=True, deadline=None, database=None)
@given(st.lists(st.integers(2, 12) | st.integers(2, 512), min_size=1, max_size=200))
def test_packing_places_each_text_once_in_rows_of_at_most_three_lengths(lengths):
    rows = list(_packing.pack(lengths))
    assert sorted(text for _, texts in rows for text in texts) == list(range(len(lengths)))
    assert all(sum(lengths[text] for text in texts) <= length for length, texts in rows)
    assert all(len(texts) <= _packing.TEXTS_IN_A_ROW for _, texts in rows)
    assert len(list(itertools.groupby(length for length, _ in rows))) <= 3


@pytest.mark.parametrize("median", [8, 25, 50])
def test_packing_pads_little(median):
    lengths = np.random.default_rng(0).lognormal(np.log(median), 0.4, 2000).astype(int) + 2
    assert lengths.sum() > 0.95 * sum(length for length, _ in _packing.pack(lengths.tolist()))


def test_a_text_has_the_same_features_whatever_it_is_encoded_with(bert, monkeypatch):
    monkeypatch.setattr(_text_encoder, "TEXTS_AT_ONCE", 128)
    together = embed_texts(TEXTS, bert)
    for row in (0, 127, 128, 299):
        np.testing.assert_allclose(embed_texts([TEXTS[row]], bert)[0], together[row], atol=1e-6)
    assert len(np.unique(together.round(4), axis=0)) == len(TEXTS)


def test_odd_texts_get_features_and_are_counted(bert):
    texts = ["", " \n", "x " * 10**6, "x " * 58, "日本語", "\ud83d", "a\0b"]
    vectors = embed_texts(texts, bert)
    np.testing.assert_allclose(np.linalg.norm(vectors, axis=1), 1, rtol=1e-5)
    np.testing.assert_allclose(vectors[2], vectors[3], atol=1e-6)
    assert embed_texts([], bert).shape == (0, 16)
    encoder = load_encoder(bert)
    assert encoder.count(texts).cut == 1
    assert encoder.count(["a b c", "日本語", "12 ?"]) == (0, 1 / 2)


@pytest.mark.slow
def test_minilm_cannot_read_other_languages_and_the_multilingual_encoder_can():
    english = ["My card was blocked yesterday", "Samsung Galaxy S21 Ultra 256GB", "thanks 🙂 a lot"]
    others = ["Meine Karte wurde gestern gesperrt", "Карта заблокирована", "我的银行卡昨天被冻结了"]
    assert load_encoder("minilm").count(english).unreadable_share == 0
    assert load_encoder("minilm").count(others).unreadable_share == 1
    assert load_encoder("multilingual").count(others).unreadable_share == 0


def test_only_new_examples_are_encoded(dinov2, bert, encoded):
    first = embed(PIXELS[:40], dinov2)
    more = embed(np.concatenate([PIXELS[::-1], PIXELS[50:]]), dinov2)
    np.testing.assert_array_equal(more[20:60][::-1], first)
    np.testing.assert_array_equal(more[:10][::-1], more[60:])

    assert seconds_to_embed(TEXTS, bert) > 0
    first = embed_texts(TEXTS, bert)
    assert seconds_to_embed(TEXTS, bert) == 0
    np.testing.assert_array_equal(embed_texts(["new", *TEXTS], bert)[1:], first)
    assert encoded == [40, 20, 300, 1]


def test_other_weights_in_the_same_folder_give_other_features(tmp_path):
    before = embed(PIXELS, write_dinov2(tmp_path / "model"))
    after = embed(PIXELS, write_dinov2(tmp_path / "model", seed=1))
    assert np.abs(after - before).max(1).min() > 0.01


def test_a_few_examples_leave_nothing_behind(dinov2, bert, cache):
    embed(PIXELS[:31], dinov2), embed_texts(TEXTS[:100], bert)
    assert not cache.exists()


@pytest.mark.parametrize("killed", [False, True])
def test_an_interrupted_job_goes_on_where_it_was(dinov2, encoded, monkeypatch, killed):
    def interrupted(*arguments):
        with contextlib.closing(_compute.compute(*arguments)) as batches:
            yield next(batches)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(_embed, "compute", interrupted)
        if killed:  # There is no time for a last write.
            patch.setattr(_cache, "SECONDS_BETWEEN_WRITES", 0)
            patch.setattr(_cache.FeatureCache, "__exit__", lambda *_: None)
        embed(PIXELS, dinov2)
    resumed = embed(PIXELS, dinov2)

    assert encoded == [60 - jax.local_device_count() * load_encoder(dinov2).cpu_batch]
    np.testing.assert_allclose(resumed[:30], embed(PIXELS[:30], dinov2), atol=1e-6)


def test_no_damaged_byte_of_the_cache_is_believed(cache):
    keys, values = [bytes(16), b"k" * 16], np.float32([[1, 2, 3], [4, 5, 6]])
    with _cache.FeatureCache("digest", keys) as store:
        store.add(np.arange(2), values)
    (file,) = cache.rglob("*.zip")
    whole, refused = file.read_bytes(), 0
    flipped = (whole[:i] + bytes([whole[i] ^ 1]) + whole[i + 1 :] for i in range(len(whole)))
    for content in [*flipped, whole[:-30], b""]:
        file.write_bytes(content)
        got = np.zeros_like(values)
        missing = store.read(got)
        got[missing] = values[missing]
        np.testing.assert_array_equal(got, values)
        refused += len(missing) > 0
    assert refused > values.nbytes + 32


def test_a_cache_that_cannot_be_written_costs_only_a_warning(dinov2, cache):
    cache.write_text("a file in the folder's place")
    with pytest.warns(DataWarning, match="set JAXNOISE_DATA_DIR"):
        assert embed(PIXELS, dinov2).shape == (60, 16)


@pytest.mark.slow
def test_streamed_files_are_encoded_again_only_if_changed(dinov2, encoded, tmp_path):
    def from_folder(stream=True):
        return features.embed(data.load(photos, stream=stream).train, dinov2).inputs

    photos = save_photos(tmp_path / "photos")
    before = from_folder()
    np.testing.assert_allclose(from_folder(stream=False), before, atol=1e-6)
    Image.fromarray(PIXELS[50]).save(photos / "a" / "02.png")
    assert np.flatnonzero((from_folder() != before).any(1)).tolist() == [1]
    (photos / "a" / "02.png").write_bytes(b"cut")
    for _ in range(2):
        with pytest.warns(DataWarning, match="02.png"):
            from_folder()
    assert encoded == [40, 40, 1]  # The unreadable one is left out.


def test_one_device_and_an_accelerators_batches_give_the_same_features(
    dinov2, monkeypatch, request
):
    wanted = embed(PIXELS[:20], dinov2)
    with monkeypatch.context() as patch:
        patch.setattr(_compute, "_devices", lambda: jax.devices()[:1])
        np.testing.assert_allclose(embed(PIXELS[:20], dinov2), wanted, atol=1e-6)
    request.getfixturevalue("as_if_on_a_gpu")
    np.testing.assert_allclose(embed(PIXELS[:20], dinov2), wanted, atol=1e-6)


def test_a_long_job_shows_progress_unless_told_not_to(dinov2, monkeypatch, capsys):
    monkeypatch.setattr(_progress, "SECONDS_OF_SILENCE", 0)
    embed(PIXELS[:30], dinov2, progress=False)
    assert capsys.readouterr() == ("", "")
    embed(PIXELS[:30], dinov2)
    out, err = capsys.readouterr()
    assert not out and err.startswith("Encoding 30 images: 16/30")


def test_an_encoder_of_the_other_kind_is_refused(dinov2, bert):
    with pytest.raises(InputError, match="encoder of text, not of images; try dinov2"):
        embed(PIXELS, bert)
    with pytest.raises(InputError, match="encoder of images, not of text; try minilm"):
        embed_texts(TEXTS, dinov2)
