"""Predicting with a run, and with its export as the manual's lines do."""

import dataclasses
import json
import re
import sys
from pathlib import Path

import jax
import numpy as np
import onnxruntime
import pandas as pd
import pytest
import tokenizers
from PIL import Image

import jaxnoise
from jaxnoise import InputError, _files, data
from jaxnoise.features._internal import text_reading
from jaxnoise.runs._familiar import Familiar
from tests.features.tiny import edit, write_bert, write_dinov2
from tests.training.examples import blobs, fit

RNG = np.random.default_rng(0)
QUICK = {"progress": False, "devices": jax.devices()[:1]}
WORDS = ["card", "refund", "where", "is", "my", "it's", "3.50", "Größe", "日本"]
LABELS = np.where(np.arange(80) % 4, "calm", "angry")
FACES = {"calm": "😍", "angry": "😡"}
TEXTS = [f"{' '.join(RNG.choice(WORDS, 4))} {FACES[label]}" for label in LABELS]
ODD_TEXTS = [
    *(
        "",
        " ",
        "a",
        "ab",
        "😡",
        "😡😍 card😡s ☃",
        "  WHERE\tis\n\nmy  Café?!",
        "x" * 101,
        "[UNK] ##",
    ),
    *(" ".join(RNG.choice([*WORDS, "😡"], count)) for count in range(8, 60, 3)),
    *("card " * count for count in (22, 23, 44, 45)),  # The encoder reads 22 tokens and two marks.
]
MANUAL = Path(__file__).parents[2] / "docs" / "models.md"

pytestmark = pytest.mark.filterwarnings("ignore::jaxnoise.DataWarning")


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("JAXNOISE_DATA_DIR", str(tmp_path / "cache"))
    monkeypatch.chdir(tmp_path)


def tiny_bert(folder):
    return write_bert(folder, max_tokens=24, num_hidden_layers=1, whole_words=WORDS[:5])


@pytest.fixture(scope="module")
def text_run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("text")
    table = pd.DataFrame({"note": TEXTS, "label": LABELS})
    jaxnoise.fit(None, table, encoder=tiny_bert(folder / "bert"), workdir=folder / "run", **QUICK)
    return dataclasses.replace(jaxnoise.load_run(folder / "run"), _devices=QUICK["devices"])


def served(texts, output="probabilities"):
    tokenizer = tokenizers.Tokenizer.from_file("tokenizer.json")
    tokenizer = tokenizer.compile() if hasattr(tokenizer, "compile") else tokenizer
    each = tokenizer.encode_batch(texts)
    feed = {"input_ids": [e.ids for e in each], "attention_mask": [e.attention_mask for e in each]}
    return onnxruntime.InferenceSession("model.onnx").run([output], feed)[0]


def by_the_manual(word, **given):
    blocks = re.findall(r"^```py\n(.*?)^```", MANUAL.read_text("utf-8"), re.M | re.S)
    (lines,) = [block for block in blocks if "onnxruntime" in block and word in block]
    exec(lines, given)
    return given


def test_token_ids_give_the_runs_probabilities_with_its_wording_windows_and_prior(text_run):
    assert "😡" in text_reading(text_run.schema).wording.letters
    assert "input_ids" in text_run.export("model.onnx", prior="observed")

    wanted = text_run.predict_proba(ODD_TEXTS, prior="observed")
    assert np.abs(np.log(wanted / text_run.predict_proba(ODD_TEXTS))).max() > 0.5
    np.testing.assert_allclose(served(ODD_TEXTS), wanted, rtol=1e-3)
    assert by_the_manual("tokenizer", texts=TEXTS[:8])["predicted"] == LABELS[:8].tolist()


def test_an_export_overwrites_no_tokenizer_that_another_model_needs(text_run):
    tokenizer = Path("tokenizer.json")
    tokenizer.write_text('{"version": "mine"}')
    with pytest.raises(InputError, match=r"will not overwrite tokenizer\.json"):
        text_run.export("model.onnx")
    tokenizer.write_text(earlier := '{"padding": {"strategy": "BatchLongest"}}')
    Path("other.onnx").touch()
    with pytest.raises(InputError, match=r"other\.onnx may need it"):
        text_run.export("model.onnx")
    assert tokenizer.read_text() == earlier and not Path("model.onnx").exists()


def test_a_string_is_one_text_unless_it_names_a_file(text_run):
    assert text_run.predict("my card 😡").tolist() == ["angry"]
    assert [len(text_run.predict(text)) for text in ("", ".", "mnist", "card " * 99)] == [1] * 4
    Path("new.csv").write_text("note\nmy card 😍\nmy card 😡\n", "utf-8")
    assert text_run.predict("new.csv").tolist() == ["calm", "angry"]
    with pytest.raises(InputError, match=r"no such file: old\.csv"):
        text_run.predict("old.csv")


def test_texts_of_other_lengths_compile_nothing(text_run, caplog):
    text_run.predict("card")
    with jax.log_compiles():
        for count in (3, 30, 100, 1000):
            text_run.predict("card " * count)
    assert "Compiling" not in caplog.text


def test_blank_text_is_unfamiliar_and_the_training_texts_are_not(text_run):
    assert text_run.unfamiliar(["", "  ", *TEXTS]).tolist() == [True] * 2 + [False] * 80


def test_one_in_a_hundred_ordinary_rows_is_unfamiliar_and_every_far_one():
    inputs, labels = blobs(2000)
    units = np.array([1, 1e4, 1e-4, 1, 1, 1], np.float32)
    # Copies must not make every other row look far.
    train = data.load((np.tile(inputs * units, (2, 1)), np.tile(labels, 2))).train
    familiar, new = Familiar.of(train, train, None), blobs(2000, seed=1)[0]

    def marks(rows):
        return familiar.lacks(*[data.load_like(rows * units, train.schema)] * 2)

    assert 0.003 < marks(new).mean() < 0.02
    assert marks(new + np.float32([0, 0, 15, 0, 0, 0])).all()


def test_a_table_is_served_from_its_matrix_and_the_model_says_so():
    inputs, labels = blobs()
    run = fit((inputs, np.array(["é", "b", "7"])[labels]), transform=data.Transform(1.0, 3.0))
    assert "run.inputs" in run.export("model.onnx")

    session = onnxruntime.InferenceSession("model.onnx")
    facts = session.get_modelmeta().custom_metadata_map
    assert json.loads(facts["classes"]) == ["7", "b", "é"] and facts["prior"] == "observed"
    assert "run.inputs" in facts["input"] and not Path("tokenizer.json").exists()
    (found,) = session.run(None, {"inputs": run.inputs(inputs)})
    np.testing.assert_allclose(found, run.predict_proba(inputs), atol=1e-5)
    _files.check_output("model.onnx", _files.EXPORTED_MODEL)  # So it may be exported again.


def test_without_the_extra_an_export_says_what_to_install(text_run, monkeypatch):
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    monkeypatch.delitem(sys.modules, "jaxnoise.runs._export._onnx", raising=False)
    with pytest.raises(InputError, match=r"jaxnoise\[onnx\]"):
        text_run.export("model.onnx")


@pytest.mark.slow
def test_a_tokenizer_of_scored_pieces_as_the_multilingual_encoder_has(tmp_path):
    file = tiny_bert(tmp_path / "bert") / "tokenizer.json"
    marks, letters = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"], "▁abcdefhimnrstuwyG'.350"
    pieces = [*marks, *letters, "▁card", "▁is", "re", "'s", "▁3."]
    edit(
        file,
        normalizer=None,
        pre_tokenizer={"type": "Metaspace", "replacement": "▁", "prepend_scheme": "always"},
        model={"type": "Unigram", "unk_id": 1, "vocab": [[piece, -3.0] for piece in pieces]},
    )
    run = jaxnoise.fit(None, (TEXTS, LABELS), encoder=tmp_path / "bert", **QUICK)
    assert "😡" in text_reading(run.schema).wording.letters
    run.export("model.onnx")
    np.testing.assert_allclose(served(ODD_TEXTS), run.predict_proba(ODD_TEXTS), rtol=1e-3)


@pytest.mark.slow
def test_several_labels_are_served_with_their_thresholds(tmp_path):
    sets = [[word for word in ("card", "refund") if word in text] for text in TEXTS]
    run = jaxnoise.fit(None, (TEXTS, sets), encoder=tiny_bert(tmp_path / "b"), epochs=3, **QUICK)
    run.export("model.onnx")

    facts = onnxruntime.InferenceSession("model.onnx").get_modelmeta().custom_metadata_map
    applies = served(ODD_TEXTS) > json.loads(facts["thresholds"])
    names = np.array(json.loads(facts["classes"]))
    assert [set(names[row]) for row in applies] == list(map(set, run.predict(ODD_TEXTS)))
    np.testing.assert_allclose(served(ODD_TEXTS), run.predict_proba(ODD_TEXTS), atol=1e-4)
    assert applies.any() and not applies.all()


@pytest.mark.slow
def test_a_sentence_goes_in_as_a_row_for_each_word_and_gets_a_valid_sequence(tmp_path):
    sentences = [" ".join(RNG.permutation(["my card", *WORDS[1:4]])).split() for _ in range(40)]
    tags = [[{"my": "B-A", "card": "I-A"}.get(word, "O") for word in one] for one in sentences]
    bert = tiny_bert(tmp_path / "bert")
    run = jaxnoise.fit(None, (sentences, tags), encoder=bert, epochs=10, **QUICK)
    run.export("model.onnx")

    mended = 0
    for count in (1, 2, 7, 9, 12, 30, 70):
        words = RNG.choice([*WORDS, "a" * 30, "\u200b"], count).tolist()
        probabilities, best = served(words), served(words, "tags")
        np.testing.assert_allclose(probabilities, run.predict_proba([words]), atol=1e-4)
        assert [run.classes[tag] for tag in best] == run.predict([words]).tolist()
        mended += (best != probabilities.argmax(1)).sum()
    assert mended


@pytest.mark.slow
def test_a_fine_tuned_encoder_of_text(tmp_path):
    run = jaxnoise.fit(tiny_bert(tmp_path / "bert"), (TEXTS, LABELS), loss="ce", epochs=1, **QUICK)
    run.export("model.onnx")
    np.testing.assert_allclose(served(ODD_TEXTS), run.predict_proba(ODD_TEXTS), rtol=1e-3)
    assert run.unfamiliar(["", TEXTS[0], "zzzzqqq"]).tolist() == [True, False, True]


@pytest.mark.slow
@pytest.mark.parametrize("role", ["encoder", "model"])
def test_the_manuals_lines_classify_photos_of_any_size(role, tmp_path):
    paths = []
    for number in range(12):
        paths.append(Path("photos", "ab"[number % 2], f"{number}.{['jpg', 'png'][number > 8]}"))
        paths[-1].parent.mkdir(parents=True, exist_ok=True)
        small = Image.fromarray(RNG.integers(256, size=(6, 6, 3), dtype=np.uint8))
        turned = Image.Exif()
        turned[0x0112] = 6 if number == 3 else 1
        small.resize(RNG.integers(100, 1200, 2).tolist()).save(paths[-1], exif=turned)
    options = {"model": None, role: write_dinov2(tmp_path / "dinov2", num_hidden_layers=1)}
    run = jaxnoise.fit(options.pop("model"), "photos", loss="ce", epochs=2, **options, **QUICK)
    run.export("model.onnx")

    paths.sort(key=str)
    found = by_the_manual("Image", paths=paths)["probabilities"]
    np.testing.assert_allclose(found, run.predict_proba("photos"), atol=1e-3)
    assert run.unfamiliar(np.full((1, 224, 224, 3), 128, np.uint8)).all()
    assert not run.unfamiliar("photos").any()
