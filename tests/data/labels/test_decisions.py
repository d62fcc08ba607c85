import numpy as np
import pytest

from jaxnoise import DataWarning, InputError, data
from tests.data.layouts import image_folder

pytestmark = pytest.mark.filterwarnings("error::jaxnoise.DataWarning")

PAIR = (np.arange(5.0)[:, None], list("aabbb"))
HEADER = "id,label,decision,spot_check\n"
REVIEW = HEADER + "0,b,fix,true\n1,a,keep,FALSE\n2,b,remove,false\n3,a,,\n"


def own_labels(dataset, labels=None):
    return [dataset.classes[label] for label in (dataset.labels if labels is None else labels)]


@pytest.fixture(params=["arrays", "Dataset"])
def source(request):
    return PAIR if request.param == "arrays" else data.load(PAIR).train


def test_labels_apply_a_review_and_remember_it(write, source):
    train = data.load(source, labels=write(REVIEW)).train

    assert train.ids.tolist() == train.inputs.ravel().tolist() == [0, 1, 3, 4]
    assert (own_labels(train), train.trusted) == (list("baab"), None)
    assert tuple(row[:4] for row in train.take([0]).decisions) == (
        ("0", "b", "fix", True), ("1", "a", "keep", False), ("2", "b", "remove", False),
        ("3", "a", "", False),
    )  # fmt: skip


@pytest.mark.parametrize("as_labels_too", [False, True])
def test_trusted_takes_the_same_file(write, source, as_labels_too):
    file = write(REVIEW)
    train = data.load(source, trusted=file, labels=file if as_labels_too else None).train

    assert (train.ids.tolist(), own_labels(train)) == ([0, 1, 3, 4], list("baab"))
    assert train.trusted.known.tolist() == [True, True, False, False]
    assert train.trusted.spot_check.tolist() == [True, False, False, False]
    assert own_labels(train, train.trusted.given) == list("aaab")


@pytest.mark.parametrize("options", [["labels"], ["trusted"], ["labels", "trusted"]])
def test_a_guess_is_a_label_and_is_never_trusted(write, options):
    file = write(HEADER + "0,b,fix,true\n1,b,guess,false\n2,a,guess,true\n")
    train = data.load(PAIR, **dict.fromkeys(options, file)).train

    assert own_labels(train) == list("bbabb" if "labels" in options else "babbb")
    checked = {row.id: row.is_checked for row in train.decisions}
    assert checked == {"0": True, "1": False, "2": False}
    if "trusted" in options:
        assert train.trusted.known.tolist() == [True, False, False, False, False]
        assert train.trusted.spot_check.tolist() == train.trusted.known.tolist()


def test_plain_trusted_labels_are_all_a_random_sample(write, source):
    for trusted in (write("id,label\n0,b\n4,b\n"), {0: "b", "4": "b"}):
        train = data.load(source, trusted=trusted).train
        assert train.trusted.spot_check.tolist() == [True, False, False, False, True]
        assert [row.decision for row in train.decisions] == ["fix", "keep"]


def test_a_trusted_label_for_an_unlabelled_row_is_no_spot_check():
    train = data.load((np.eye(3), ["a", "b", None]), trusted={2: "a"}).train
    assert (train.trusted.known[2], train.trusted.spot_check[2]) == (True, False)


@pytest.mark.parametrize("text", [HEADER, HEADER + "0,a,keep,", "id,label,suggested\n0,a,b"])
def test_a_file_that_changes_nothing_says_so(write, text):
    with pytest.warns(DataWarning, match="changes no label and removes no example"):
        assert own_labels(data.load(PAIR, labels=write(text)).train) == PAIR[1]


@pytest.mark.parametrize("option", ["labels", "trusted"])
def test_a_reviewed_column_stays_out_of_the_features(write, option):
    table = write("x,label,crowd\n1,a,b\n2,b,a\n3,b,b\n")
    file = write("id,label,decision,spot_check,labels_from\n2,a,fix,false,crowd\n", "fixed.csv")
    train = data.load(table, **{option: file}).train
    assert (own_labels(train), train.inputs.shape) == (list("baa"), (3, 1))
    assert (train.labels_from, train.schema.ignored_columns) == ("crowd", ("crowd",))


def test_a_review_of_an_image_folder(write, tmp_path):
    root = image_folder(tmp_path / "photos", classes=("cat", "dog"), count=2)
    file = write(HEADER + "cat\\0.jpg,,remove,\n./dog/1.jpg,cat,fix,1\n")
    train = data.load(root, trusted=file, image_size=8).train
    assert train.ids.tolist() == ["cat/1.jpg", "dog/0.jpg", "dog/1.jpg"]
    assert own_labels(train) == ["cat", "dog", "cat"]


@pytest.mark.parametrize(
    ("rows", "message"),
    [("0,a,delete,\n", "write fix, keep or remove"), ("0,a,keep,maybe\n", "true or false"),
     ("0,a,keep,\n0,a,remove,\n", "two different labels"), ("1.2E+11,a,keep,\n", "rounded"),
     ("".join(f"{i},,remove,\n" for i in range(5)), "removes every example")],
)  # fmt: skip
def test_a_review_that_makes_no_sense_is_refused(write, rows, message):
    with pytest.raises(InputError, match=message):
        data.load(PAIR, labels=write(HEADER + rows))


@pytest.mark.parametrize("row", ["2,01", "002,1", "2.0,01", '"2,0",1.0'])
def test_a_spreadsheet_may_drop_zeros_or_add_decimals(write, row):
    table = write("id,x,label\n001,1,01\n002,2,02\n003,3,02\n")
    train = data.load(table, labels=write(f"id,label\n{row}\n", "fixed.csv")).train
    assert own_labels(train) == ["01", "01", "02"]


def test_an_id_may_be_in_another_unicode_form(write):
    table = write("id,x,label\ne\u0301,1,a\nf,2,b\ng,3,a\n")
    assert own_labels(data.load(table, labels={"\u00e9": "b"}).train) == list("bba")


def test_an_id_that_could_be_two_is_never_guessed(write):
    table = write("id,x,label\n01,1,a\n001,2,b\n2,3,a\n02,4,b\n1000,5,a\n")
    for labels in ({"1": "a"}, {"1,000": "a"}, {"2": "b", "1000.0": "b"}):
        with pytest.raises(InputError, match=r"the id '[12].*' could be '0\d+' or '\d+'"):
            data.load(table, labels=labels)
    with pytest.warns(DataWarning, match="may have dropped zeros from '2'"):
        assert own_labels(data.load(table, labels={"2": "b"}).train) == list("abbba")
    assert own_labels(data.load(table, labels={"2": "b", "02": "a"}).train) == list("abbaa")


def test_shuffled_labels_are_questioned_and_noisy_ones_are_not():
    rng = np.random.default_rng(0)
    labels = np.arange(600) % 5
    noisy = np.where(rng.random(600) < 0.6, rng.integers(5, size=600), labels)
    assert data.load((np.ones(600), labels), labels=noisy).train.labels.tolist() == noisy.tolist()
    shuffled = rng.permutation(labels)
    for new in (shuffled, dict(enumerate(shuffled))):
        with pytest.warns(DataWarning, match="20% would by chance.*same order"):
            data.load((np.ones(600), labels), labels=new)
