"""Free text in a table or a list, and which encoder text and images get."""

import zlib

import huggingface_hub.constants
import numpy as np
import pytest

from jaxnoise import InputError, audit, data
from jaxnoise.features import _choice
from jaxnoise.features._embed import embed_texts
from jaxnoise.features._internal import blocks, encode, weights_digest
from jaxnoise.features._rule import Job
from jaxnoise.features._wording_rule import Wording
from jaxnoise.models._internal import pretrained
from jaxnoise.models.encoders import _registry
from tests.features.encoding import accuracy, encoded, encoded_like, kinds, told
from tests.features.tiny import write_bert, write_dinov2, write_resnet

ENGLISH = (["my card was stolen", "the card is blocked"], ["send a refund", "refund my order"])
CHINESE = (["我的银行卡被偷了", "银行卡被冻结了"], ["请给我退款吧", "订单需要退款"])
RUSSIAN = (
    ["мою карту украли", "карта уже закрыта"],
    ["верните деньги", "жду возврат денег"],
)
GERMAN = (["meine Karte ist weg", "Karte wurde gesperrt"], ["ich will Geld", "wo ist mein Geld"])


def tickets(phrases=ENGLISH, count=40):
    label = np.arange(count) % 2
    return {"note": [f"{phrases[k][i // 2 % 2]} {i}" for i, k in enumerate(label)], "label": label}


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    folder = tmp_path_factory.mktemp("encoders")
    words = " ".join(phrase for topic in ENGLISH + GERMAN for phrase in topic).lower().split()
    return {
        "minilm": str(write_bert(folder / "bert", whole_words=words)),
        "dinov2": str(write_dinov2(folder / "dinov2")),
        "resnet18": write_resnet(folder / "resnet.safetensors"),
    }


@pytest.fixture(autouse=True)
def offline(tmp_path, monkeypatch):
    monkeypatch.setenv("JAXNOISE_DATA_DIR", str(tmp_path))
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", True)
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(tmp_path))


@pytest.fixture
def with_weights(tiny, monkeypatch):
    for name in ("minilm", "dinov2"):
        monkeypatch.setitem(_registry.PUBLISHED, name, tiny[name])
    monkeypatch.setattr(pretrained, "locate", lambda *_: tiny["resnet18"])


def test_text_beside_a_number_gets_minilm_and_outweighs_it(with_weights):
    table = tickets() | {
        "n": np.arange(40) % 7,
        "paid by": ["card (automatic)"] * 20 + ["cash"] * 20,
    }
    train, said = encoded(table)
    assert said == ""
    assert kinds(train) == {"note": "embedding", "n": "number", "paid by": "category"}
    assert train.schema.backbone == "minilm" and weights_digest(train.schema)
    np.testing.assert_allclose(
        train.inputs[:, :16], 4 * embed_texts(table["note"], "minilm"), atol=1e-5
    )
    np.testing.assert_allclose(encoded_like(table, train)[0], train.inputs, atol=1e-5)


def test_a_list_of_strings_is_text_however_short_and_the_choice_is_said(with_weights, capsys):
    train = encode(data.load((["yes", "no", "no", "yes"], [0, 1, 1, 0])).train)
    line = capsys.readouterr().err.splitlines()[0]
    assert "4 texts with minilm" in line and "seconds" in line and "--encoder" in line
    np.testing.assert_allclose(encoded_like(["no"], train)[0], train.inputs[1:2], atol=1e-5)
    assert capsys.readouterr().err == ""


@pytest.mark.parametrize(
    ("cells", "kind"),
    [
        ([f"{a}{b}ton" for a in "BCDFGH" for b in "aeiou"], "ngrams"),
        ([f"银行卡被冻结了{chr(0x4E00 + i)}" for i in range(30)], "ngrams"),
        ([f"https://example.org/{i}" for i in range(30)], "ngrams"),  # As it is the only column.
        (["neither agree nor disagree", "agree a great deal"] * 15, "category"),
    ],
)
def test_what_counts_as_text(cells, kind):
    assert kinds(encoded({"about": cells}, "none")[0]) == {"about": kind}


def test_a_long_text_is_read_to_its_end_except_by_an_older_run(with_weights):
    train, said = encoded(tickets())
    long = ["send " * 500 + "card", "send " * 500 + "refund", "", "card"]
    inputs = encoded_like(long, train)[0][:, :16]
    assert said == "" and np.abs(inputs[0] - inputs[1]).max() > 1e-3
    np.testing.assert_allclose(np.linalg.norm(inputs, axis=1), 4, rtol=1e-4)
    np.testing.assert_allclose(inputs[3:], 4 * embed_texts(["card"], "minilm"), atol=1e-4)

    del train.schema.encoding["columns"][0]["whole"]
    inputs, said = encoded_like(long, train)
    assert "2 texts cut" in said
    np.testing.assert_allclose(inputs[0, :16], inputs[1, :16], atol=1e-5)


@pytest.mark.parametrize(
    ("phrases", "has_words", "expected"),
    [(RUSSIAN, True, "multilingual"), (RUSSIAN, False, "minilm"), (ENGLISH, None, "minilm")],
)
def test_the_multilingual_encoder_is_used_if_it_measures_better(
    with_weights, tmp_path, monkeypatch, phrases, has_words, expected
):
    words = [f"слово{letter}" for letter in "абвг"]
    table = tickets(phrases)
    if phrases is RUSSIAN:  # Of one length, so that unknown words tell nothing.
        table["note"] = [f"это мое {words[row % 4]} {row}" for row in range(40)]
    if has_words is not None:  # Otherwise the attempt to load it would be heard.
        folder = write_bert(tmp_path / "other", whole_words=words if has_words else [])
        monkeypatch.setitem(_registry.PUBLISHED, "multilingual", str(folder))
    train, said = encoded(table)
    assert (train.schema.backbone, said) == (expected, "")


@pytest.mark.parametrize("phrases", [CHINESE, RUSSIAN, GERMAN])
def test_a_language_that_the_encoder_lacks_is_still_learnt(with_weights, phrases):
    train, _ = encoded(tickets(phrases))
    assert accuracy(train, encoded_like([phrases[1][0], phrases[0][1]], train)[0], [1, 0]) == 1


@pytest.mark.parametrize("telling", [True, False])
def test_wording_joins_the_embedding_only_if_it_predicts_held_out_labels(with_weights, telling):
    rng = np.random.default_rng(0)
    label = rng.integers(2, size=120)
    faces = np.array(["😡", "😍"])[label if telling else rng.permutation(label)]
    notes = [f"{ENGLISH[k * (not telling)][0]} {faces[i]} {i}" for i, k in enumerate(label)]

    train, _ = encoded({"note": notes, "label": label})

    assert ("wording" in [block.kind for block in blocks(train)]) == telling
    assert accuracy(train, train.inputs, label) == 1


def test_ngrams_know_a_word_by_its_pieces():
    train, said = encoded(tickets(), "none")
    assert said == "" and train.schema.backbone is None
    inputs, _ = encoded_like(["CARDS!", "refunded", "", "\ud800"], train)
    assert accuracy(train, inputs[:2], [0, 1]) == 1
    np.testing.assert_allclose(np.linalg.norm(inputs, axis=1), [4, 4, 0, 4], rtol=1e-5)


def test_the_hash_that_stored_runs_rely_on():
    """The word " a " is its own only piece. Plain Python integers repeat the documented hash."""
    expected = np.zeros(1024)
    for key, weight in ((int.from_bytes(b" a "), 1), (zlib.crc32(b" a "), 0.5)):
        key = (key ^ key >> 30) * 0xBF58476D1CE4E5B9 % 2**64
        key = (key ^ key >> 27) * 0x94D049BB133111EB % 2**64
        key ^= key >> 31
        expected[key % 1024] = weight * (-1) ** (key >> 63)
    inputs, _ = encoded_like(["a"], encoded(tickets(), "none")[0])
    np.testing.assert_allclose(inputs[0], 4 * expected / np.hypot(1, 0.5), rtol=1e-6)


@pytest.mark.parametrize("others", [{}, {"n": np.arange(40) % 7}])
def test_without_weights_text_gets_ngrams(others):
    train, said = encoded(tickets() | others)
    assert kinds(train) == {"note": "ngrams"} | dict.fromkeys(others, "number")
    assert "without the encoder minilm" in said


def test_an_encoder_that_was_asked_for_is_never_replaced():
    with pytest.raises(InputError, match="cannot download"):
        encoded(tickets(), "minilm")
    with pytest.raises(InputError, match="dinov2 reads images, but the data is text"):
        encoded(tickets(), "dinov2")
    with pytest.raises(InputError, match="minilm reads text, but the data is images"):
        encode(pictures(32), "minilm")
    with pytest.raises(InputError, match="no column of free text"):
        encoded({"n": range(40)}, "minilm")


def pictures(side, channels=3, count=4):
    pixels = np.random.default_rng(0).integers(256, size=(count, side, side, channels))
    return data.load((pixels.astype(np.uint8), np.arange(count) % 2)).train


def chosen(images, pixels_wanted=False):
    return _choice.image_encoder(images, None, pixels_wanted, Job(training=True, progress=False))


@pytest.mark.parametrize(
    ("side", "channels", "pixels_wanted", "expected"),
    [
        (32, 3, False, "dinov2"),
        (64, 3, True, None),
        (65, 3, True, "dinov2"),
        (15, 3, False, None),
        (32, 1, False, None),
        (65, 1, False, "resnet18"),
    ],
)
def test_which_images_get_which_encoder(with_weights, side, channels, pixels_wanted, expected):
    assert chosen(pictures(side, channels), pixels_wanted) == expected


def test_grey_pictures_with_three_channels_are_grey(with_weights):
    grey = pictures(28, 1)
    assert chosen(data.load((grey.inputs.repeat(3, axis=3), grey.labels)).train) is None


def test_many_images_get_the_same_encoder_as_few(with_weights):
    assert chosen(pictures(16).take(np.zeros(20_001, int))) == "dinov2"


def test_images_are_encoded_alike_later(with_weights):
    images = pictures(32)
    train = encode(images, progress=False)
    assert train.schema.backbone == "dinov2" and kinds(train) == {"": "embedding"}
    np.testing.assert_allclose(encoded_like(images.inputs, train)[0], train.inputs, atol=1e-5)


def test_without_dinov2_small_images_stay_pixels_and_photos_get_resnet():
    small = pictures(32)
    train, said = told(encode, small)
    assert train.inputs is small.inputs and "without the encoder dinov2" in said
    np.testing.assert_array_equal(encoded_like(small.inputs, train)[0], small.inputs)
    assert chosen(pictures(65)) == "resnet18"


def test_texts_that_differ_in_an_emoji_are_no_copies():
    rng = np.random.default_rng(0)
    lines = [
        " ".join("".join(rng.choice(list("abcdefgh"), 5)) for _ in range(8)) for _ in range(99)
    ]
    texts = [
        f"{lines[0]} 😡",
        f"{lines[0]} 😍",
        f"{lines[1]} 😍",
        f"{lines[1].upper()} 😍",
        *lines[2:],
    ]
    pair = (texts, np.arange(len(texts)) % 2)
    found = told(audit.find_issues, pair, encoder="none", train=False, progress=False)[0]
    assert found.copy_of[:4].tolist() == [-1, -1, 2, 2]


def test_the_hash_of_the_wording_that_stored_runs_rely_on():
    """The text "abc" is one run of letters and one word. Appleby's MurmurHash3 of it is known."""
    code = 0xB3DD93FA - 2**32

    (row,) = Wording("note", 1000).of(["abc"])

    np.testing.assert_allclose(row, -2 * np.eye(1000)[abs(code) % 1000], atol=1e-6)
