"""The same tokens from every version of tokenizers. CI runs these on the oldest and the newest."""

import pytest

from jaxnoise import InputError
from jaxnoise.models.encoders._registry import load_encoder
from jaxnoise.models.encoders._tokenizer import Tokenizer
from tests.features.tiny import edit, write_bert


@pytest.fixture
def file(tmp_path):
    return write_bert(tmp_path, whole_words=["card"]) / "tokenizer.json"


def read(tokenizer, *texts):
    return [(" ".join(tokenizer.spell(ids)), is_cut) for ids, is_cut in tokenizer.encode(texts)]


def test_a_text_is_cut_only_if_it_does_not_fit_and_keeps_its_end_mark(file):
    assert read(Tokenizer(file, 5), "", "Cärds 日", "a b c d", "a b c d e f g") == [
        ("[CLS] [SEP]", False),
        ("[CLS] card ##s [UNK] [SEP]", False),
        ("[CLS] a b c [SEP]", True),
        ("[CLS] a b c [SEP]", True),
    ]


def test_the_files_own_padding_and_limit_are_overruled(file):
    """MiniLM's file pads and cuts to 128 tokens, though the model reads 256."""
    padding = {"strategy": {"Fixed": 9}, "direction": "Right", "pad_to_multiple_of": None}
    edit(
        file,
        padding=padding | {"pad_id": 0, "pad_type_id": 0, "pad_token": "[PAD]"},
        truncation={"direction": "Left", "max_length": 3, "strategy": "LongestFirst", "stride": 0},
    )
    assert read(Tokenizer(file, 5), "a b", "a b c d e f") == [
        ("[CLS] a b [SEP]", False),
        ("[CLS] a b c [SEP]", True),
    ]


def test_a_file_with_an_unknown_step_is_named(file):
    edit(file, pre_tokenizer={"type": "Unheard"})
    with pytest.raises(InputError, match=r"tokenizer\.json is not a whole tokenizer"):
        Tokenizer(file, 5)


@pytest.mark.slow
def test_minilm_gives_the_ids_of_berts_vocabulary():
    (tokens,) = load_encoder("minilm").tokenizer.encode(["Hello, world!"])
    assert tokens.ids == [101, 7592, 1010, 2088, 999, 102]
