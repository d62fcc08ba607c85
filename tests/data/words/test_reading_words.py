"""Reading a tag for each word."""

import itertools
import json

import numpy as np
import pandas as pd
import pytest

from jaxnoise import InputError, data
from jaxnoise.data._internal import may_follow, read_splits, spans, tags_of

TOKENS = [["Ann", "Lee", "met", "Bo", "Cy"], ["#", "in", "São", "Paulo"]]
TAGS = {
    "IOB1": ["I-PER I-PER O I-PER B-PER", "O O I-LOC I-LOC"],
    "IOB2": ["B-PER I-PER O B-PER B-PER", "O O B-LOC I-LOC"],
    "BIOES": ["B-PER E-PER O S-PER S-PER", "O O B-LOC E-LOC"],
    "BILOU": ["B-PER L-PER O U-PER U-PER", "O O B-LOC L-LOC"],
}
IOB2 = [tags.split() for tags in TAGS["IOB2"]]
IDS = ["0#0", "0#1", "0#2", "0#3", "0#4", "1#0", "1#1", "1#2", "1#3"]


def conll(tags=IOB2, between=" ", end="\n", top=""):
    blocks = [
        "".join(f"{word}{between}{tag}{end}" for word, tag in zip(*pair, strict=True))
        for pair in zip(TOKENS, tags, strict=True)
    ]
    return top + end.join(blocks)


def assert_whole(train, tags=IOB2):
    assert (train.schema.kind, train.ids.tolist()) == ("word", IDS)
    assert train.words.sentences == list(map(tuple, TOKENS))
    assert [train.classes[label] for label in train.labels] == [*itertools.chain(*tags)]
    assert train.groups.tolist() == [0] * 5 + [1] * 4


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (conll(), "utf-8"),
        (conll(between="\t", end="\r\n"), "utf-8-sig"),
        (conll(between="  NNP I-NP ", top="-DOCSTART- -X- -X- O\n\n") + "\n\n\n", "utf-16"),
        (conll(end=" \n", top="# sent_id = 1\n").rstrip(), "utf-8"),
    ],
)
def test_conll_as_people_save_it(tmp_path, text, encoding):
    (tmp_path / "t.conll").write_bytes(text.encode(encoding))
    assert_whole(read_splits(tmp_path / "t.conll").train)


@pytest.mark.parametrize("name", ["train.txt", "train.tsv", "eng.train"])
def test_conll_is_known_by_its_tags_under_another_name(tmp_path, name):
    (tmp_path / name).write_text(conll(between="\t"), "utf-8")
    assert_whole(read_splits(tmp_path / name).train)


@pytest.mark.parametrize("column", ["label", "tags", "ner_tags"])
def test_lists_of_tokens_and_tags(tmp_path, column):
    table = pd.DataFrame({"id": ["a", "b"], "tokens": TOKENS, "pos_tags": TOKENS, column: IOB2})
    table.to_json(tmp_path / "t.jsonl", orient="records", lines=True)
    table.to_parquet(tmp_path / "t.parquet")
    for source in (table, tmp_path / "t.jsonl", tmp_path / "t.parquet", (TOKENS, IOB2)):
        assert_whole(read_splits(source).train)


def test_tokens_with_one_label_are_not_words():
    assert read_splits(pd.DataFrame({"tokens": TOKENS, "label": ["a", "b"]})).train.words is None


@pytest.mark.parametrize("scheme", TAGS)
def test_the_scheme_is_found_and_its_spans_are_read(tmp_path, scheme):
    tags = [line.split() for line in TAGS[scheme]]
    (tmp_path / "t.conll").write_text(conll(tags), "utf-8")
    train = read_splits(tmp_path / "t.conll").train
    assert_whole(train, tags)
    assert train.schema.scheme == scheme
    assert spans(tags[0]) == [(0, 2, "PER"), (3, 4, "PER"), (4, 5, "PER")]

    # A sequence is allowed exactly if it is how the scheme writes its own spans.
    allowed, edge = may_follow(train.classes, scheme), train.num_classes
    for chosen in itertools.product(range(edge), repeat=3):
        sequence = [train.classes[position] for position in chosen]
        is_valid = tags_of(spans(sequence), 3, scheme) == sequence
        assert allowed[[edge, *chosen], [*chosen, edge]].all() == is_valid


@pytest.mark.parametrize(("trained", "other"), list(itertools.permutations(TAGS, 2)))
def test_a_test_set_in_another_scheme_is_refused(trained, other):
    train, test = (
        pd.DataFrame({"tokens": TOKENS * 2, "tags": [line.split() for line in TAGS[scheme]] * 2})
        for scheme in (trained, other)
    )
    with pytest.raises(InputError, match=f"spans in {other}, and the training set in {trained}"):
        read_splits(train, test=test)


def test_one_stray_tag_does_not_change_the_scheme(tmp_path):
    (tmp_path / "t.conll").write_text(conll().replace("Cy B-PER", "Cy S-PER"), encoding="utf-8")
    with pytest.raises(InputError, match=r"line 5: the tag 'S-PER' .* are in IOB2"):
        read_splits(tmp_path / "t.conll")


def test_a_text_that_was_not_divided_is_held_out_in_stretches():
    text = pd.DataFrame({"tokens": [["Bo", "ran"] * 60], "tags": [["B-PER", "O"] * 60]})
    assert read_splits(text).train.groups.tolist() == [0] * 50 + [1] * 50 + [2] * 20


def test_a_document_is_one_group(tmp_path):
    (tmp_path / "t.conll").write_text(conll(top="-DOCSTART- O\n\n") * 5, "utf-8")
    assert read_splits(tmp_path / "t.conll").train.groups.tolist() == [*np.repeat(range(5), 9)]


def test_words_without_tags_can_be_read_for_a_run(tmp_path):
    schema = read_splits((TOKENS, IOB2)).train.schema
    (tmp_path / "new.conll").write_text("\n\n".join(map("\n".join, TOKENS)), "utf-8")
    for source in (tmp_path / "new.conll", TOKENS, pd.DataFrame({"tokens": TOKENS})):
        assert data.load_like(source, schema).ids.tolist() == IDS
    with pytest.raises(InputError, match="the run tags words"):
        data.load_like(["Ann met Bo"], schema)


def test_removing_a_word_removes_its_sentence(tmp_path):
    (tmp_path / "fixed.csv").write_text("id,label,decision\n0#2,O,remove\n1#0,B-PER,fix\n")
    train = read_splits((TOKENS, IOB2), labels=tmp_path / "fixed.csv").train
    assert (train.ids.tolist(), train.classes[train.labels[0]]) == (IDS[5:], "B-PER")


def test_errors_name_the_line(tmp_path):
    (tmp_path / "t.conll").write_text(conll().replace("in O", "in"), "utf-8")
    with pytest.raises(InputError, match="line 8 has 1 column, and most have 2"):
        read_splits(tmp_path / "t.conll")
    (tmp_path / "t.conll").write_text(conll().replace("in O", "in 0"), "utf-8")
    with pytest.raises(InputError, match=r"line 8: the tag '0' \(id 1#1\) is not written as"):
        read_splits(tmp_path / "t.conll")
    rows = [{"tokens": TOKENS[0], "tags": IOB2[0]}, {"tokens": TOKENS[1], "tags": IOB2[1][1:]}]
    (tmp_path / "t.jsonl").write_text("\n\n".join(map(json.dumps, rows)))
    with pytest.raises(InputError, match="line 3 has 4 tokens and 3 tags"):
        read_splits(tmp_path / "t.jsonl")
    for odd, message in [({"tokens": "a b"}, "no list in 'tokens'"), ({"tags": "O"}, "no list in")]:
        (tmp_path / "t.jsonl").write_text(
            "\n".join(map(json.dumps, [rows[0], rows[0] | odd, rows[0]]))
        )
        with pytest.raises(InputError, match=f"line 2 has {message}"):
            read_splits(tmp_path / "t.jsonl")
    pd.DataFrame({"tokens": TOKENS, "label": IOB2[::-1]}).to_csv(tmp_path / "t.csv", index=False)
    with pytest.raises(InputError, match="line 2 has 5 tokens and 4 tags"):
        read_splits(tmp_path / "t.csv")
