"""The encoders' features are those of transformers on PyTorch."""

import numpy as np
import pytest
from PIL import Image

from jaxnoise import data, features
from jaxnoise.data._internal import Words
from jaxnoise.features._embed import embed_texts, embed_words
from jaxnoise.features._rule import Job
from jaxnoise.models.encoders._registry import PUBLISHED
from tests.features.tiny import write_bert, write_dinov2

pytestmark = pytest.mark.peers

TEXTS = [
    "My card was blocked, and I cannot pay.",
    "",
    "no",
    "Моя карта заблокирована",
    "我的银行卡被冻结了 🙂",
    "Où est ma carte ? " * 5,
    "A very long complaint. " * 200,
]


@pytest.fixture(scope="module")
def transformers():
    import transformers

    return transformers


def dataset(images):
    return data.load((images, np.arange(len(images)) % 2)).train


def unit_length(x):
    return (x / x.norm(dim=1, keepdim=True)).detach().numpy()


def their_sentences(model, tokenizer, max_tokens, pooling="mean_tokens"):
    """From one padded batch."""
    texts = [text.strip() for text in TEXTS]
    batch = tokenizer(texts, padding=True, truncation=True, max_length=max_tokens)
    batch = batch.convert_to_tensors("pt")
    x, real = model(**batch).last_hidden_state, batch["attention_mask"][..., None]
    pooled = {
        "mean_tokens": (x * real).sum(1) / real.sum(1),
        "cls_token": x[:, 0],
        "max_tokens": x.masked_fill(real == 0, -np.inf).amax(1),
    }
    return unit_length(pooled[pooling])


def their_class_tokens(model, pixels):
    import torch

    x = np.float32((pixels - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225])
    return unit_length(model(torch.from_numpy(x).permute(0, 3, 1, 2)).pooler_output)


@pytest.mark.parametrize(
    ("model_type", "pooling"),
    [("bert", "mean_tokens"), ("bert", "cls_token"), ("roberta", "max_tokens")],
)
def test_sentences_equal_a_padded_batch(transformers, tmp_path, model_type, pooling):
    folder = write_bert(tmp_path, model_type=model_type, pooling=pooling, max_tokens=100)
    tokenizer = transformers.PreTrainedTokenizerFast(
        tokenizer_file=str(folder / "tokenizer.json"), pad_token="[PAD]"
    )
    model = transformers.AutoModel.from_pretrained(folder)

    wanted = their_sentences(model, tokenizer, 100, pooling)

    np.testing.assert_allclose(embed_texts(TEXTS, folder), wanted, atol=1e-5)


def test_a_folder_that_transformers_saved_in_bfloat16_with_a_head_is_read(transformers, tmp_path):
    original = write_bert(tmp_path / "original")
    model = transformers.BertForMaskedLM.from_pretrained(original).bfloat16()
    model.save_pretrained(tmp_path / "saved")
    tokenizer = transformers.PreTrainedTokenizerFast(
        tokenizer_file=str(original / "tokenizer.json"), pad_token="[PAD]", model_max_length=100
    )
    tokenizer.save_pretrained(tmp_path / "saved")

    wanted = their_sentences(model.bert.float(), tokenizer, 100)

    np.testing.assert_allclose(embed_texts(TEXTS, tmp_path / "saved"), wanted, atol=1e-5)


@pytest.mark.parametrize("shape", [(224, 224, 3), (32, 40, 1), (300, 260, 4)])
def test_class_tokens_equal_those_of_the_central_square_by_pillow(transformers, tmp_path, shape):
    images = np.random.default_rng(0).integers(0, 256, (3, *shape), np.uint8)
    height, width, side = *shape[:2], min(shape[:2])
    top, left = (height - side) // 2, (width - side) // 2

    def resized(plane):
        square = Image.fromarray(np.float32(plane[top : top + side, left : left + side] / 255))
        return np.clip(square.resize((224, 224), Image.Resampling.BICUBIC), 0, 1)

    pixels = np.array([np.dstack([resized(p) for p in np.moveaxis(x, 2, 0)[:3]]) for x in images])
    folder = write_dinov2(tmp_path)

    wanted = their_class_tokens(transformers.AutoModel.from_pretrained(folder), pixels)

    np.testing.assert_allclose(features.embed(dataset(images), folder).inputs, wanted, atol=1e-5)


def published(loader, name):
    repository, _, revision = PUBLISHED[name].partition("@")
    return loader.from_pretrained(repository, revision=revision)


@pytest.mark.parametrize(("name", "max_tokens"), [("minilm", 256), ("multilingual", 128)])
def test_published_sentence_encoders(transformers, name, max_tokens):
    model = published(transformers.AutoModel, name)
    wanted = their_sentences(model, published(transformers.AutoTokenizer, name), max_tokens)
    np.testing.assert_allclose(embed_texts(TEXTS, name), wanted, atol=1e-5)


def test_published_dinov2(transformers):
    images = np.random.default_rng(0).integers(0, 256, (3, 14, 14, 3), np.uint8)
    images = images.repeat(16, 1).repeat(16, 2)
    wanted = their_class_tokens(published(transformers.AutoModel, "dinov2"), images / 255)
    np.testing.assert_allclose(features.embed(dataset(images), "dinov2").inputs, wanted, atol=1e-5)


def test_a_word_is_the_mean_of_its_pieces_in_berts_middle_layers(transformers):
    import torch

    sentence = ("Dr.", "Okonkwo", "left", "São", "Paulo", "'s", "port")
    batch = published(transformers.AutoTokenizer, "bert")([sentence], is_split_into_words=True)
    model = published(transformers.AutoModel, "bert")
    layers = model(torch.tensor(batch["input_ids"]), output_hidden_states=True).hidden_states
    pieces, owner = sum(layers[4:11])[0], np.array(batch.word_ids())
    wanted = unit_length(torch.stack([pieces[owner == at].sum(0) for at in range(len(sentence))]))
    found = embed_words(Words.of([sentence]), "bert", Job(training=False, progress=False))
    np.testing.assert_allclose(found, wanted, atol=1e-5)
