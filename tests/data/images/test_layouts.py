"""Folders and tables as people download or export them. An image's colour shows its true class."""

import io
import json
from pathlib import Path

import pyarrow as pa
import pytest
from PIL import Image
from pyarrow import parquet

from jaxnoise import DataWarning, InputError, data
from jaxnoise.data._internal import read_splits
from tests.data.layouts import COLOURS, colour_labels

pytestmark = pytest.mark.filterwarnings("error::jaxnoise.DataWarning")

CLASSES, SPLITS = ("elm", "oak"), ("train", "test")


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def each(pattern, count=4):
    """The pattern for each example. ``i`` is its number, ``y`` its label and ``c`` its class."""
    fields = ({"i": i, "y": i % 2, "c": CLASSES[i % 2], "half": i // 2} for i in range(count))
    return [
        pattern.format(
            **one, n=1 - one["y"], split=SPLITS[one["half"] % 2], digest=("07", "fe")[one["y"]]
        )
        for one in fields
    ]


def images(*patterns, count=4, wrong=False):
    for pattern in patterns:
        for i, path in enumerate(map(Path, each(f"set/{pattern}", count))):
            path.parent.mkdir(parents=True, exist_ok=True)
            Image.new("RGB", (4, 4), COLOURS[(i + wrong) % 2]).save(path)


def table(name, header, *rows, count=4):
    lines = [header] * bool(header) + [line for row in rows for line in each(row, count)]
    Path("set", name).parent.mkdir(parents=True, exist_ok=True)
    Path("set", name).write_text("\n".join(lines), encoding="utf-8")


def check(splits, train=4, test=None, classes=CLASSES):
    assert splits.train.classes == classes
    assert (len(splits.train), splits.test and len(splits.test)) == (train, test)
    for dataset in filter(None, (splits.train, splits.test, *splits.others.values())):
        assert colour_labels(dataset.inputs).tolist() == dataset.labels.tolist()


@pytest.mark.parametrize(
    ("train", "test"),
    [
        ("training_set", "test_set"),
        ("seg_train/seg_train", "seg_test/seg_test"),
        ("archive/Trees/TRAIN", "archive/Trees/TEST"),
        ("TrainingData", "ValidationData"),
        ("training-data/train", "training-data/test"),
        ("trainset", "testset"),
        ("Train Images", "holdout"),
        ("trees-train/images", "trees-eval/images"),
        ("train/train", "test1"),
    ],
)
def test_split_folders_of_other_names_are_no_classes(train, test):
    images(train + "/{c}/{i}.png", test + "/{c}/{i}.png")
    splits = data.load("set")
    check(splits, test=4)
    assert splits.train.ids[0] == f"{train}/elm/0.png"


@pytest.mark.parametrize(
    ("other", "said"),
    [
        ("seg_pred/seg_pred", "beside the splits: seg_pred"),
        ("seg_test/unknown", "no class folders"),
        ("test_v2/birch{y}", "other classes"),
    ],
)
def test_folders_that_cannot_be_evaluated_on_are_named(other, said):
    images("seg_train/{c}/{i}.png", "seg_val/{c}/{i}.png", other + "/{i}.png")
    with pytest.warns(DataWarning, match=said):
        check(data.load("set"), test=4)


@pytest.mark.parametrize(
    "classes",
    [
        ("bus", "car", "train"),
        ("plane", "train"),
        ("beach", "test_tube", "train_station"),
        ("bus", "car", "test", "train"),
        ("class_1", "class_2"),
        ("cooked", "raw"),
    ],
)
def test_a_class_may_sound_like_a_split(classes):
    images(
        *(f"{level}/{name}/{{i}}.png" for name in classes for level in ("a", "b/train", "b/val"))
    )
    assert data.load("set/a").train.classes == data.load("set/b").test.classes == classes


def test_a_class_called_train_may_have_folders_within():
    images("bus/{i}.png", "car/{i}.png", "train/kind{y}/{i}.png")
    with pytest.warns(DataWarning, match="train is taken for a class"):
        assert data.load("set").train.classes == ("bus", "car", "train")


@pytest.mark.parametrize("pattern", ["batch_{half}", "train/part{half}", "images-00{half}"])
def test_storage_folders_above_the_classes_are_pooled(pattern):
    images(pattern + "/{c}/{i}.png")
    with pytest.warns(DataWarning, match="taken for storage"):
        check(data.load("set"))


@pytest.mark.parametrize(
    ("patterns", "said"),
    [
        (["batch{y}"], "batch0, batch1 look like storage"),
        (["images_00{y}/images"], "look like storage"),
        (["images", "masks"], "look like storage"),
        (["train", "test"], "train has no class folders"),
        (["train_data", "test_images"], "train_data has no class folders"),
        (["val/{c}", "test/{c}"], "not one to train on"),
    ],
)
def test_folders_that_cannot_be_classes_are_refused(patterns, said):
    images(*(pattern + "/{i}.png" for pattern in patterns))
    with pytest.raises(InputError, match=said):
        data.load("set")


@pytest.mark.parametrize(
    ("pattern", "said"),
    [
        ("site_{half}/{c}", r"in common \(elm, oak\)"),
        ("part{y}", "storage"),
        ("2024-05-0{y}", "storage"),
        ("{digest}", "storage"),
    ],
)
def test_doubtful_classes_are_questioned(pattern, said):
    images(pattern + "/{i}.png")
    with pytest.warns(DataWarning, match=said):
        assert data.load("set").train.num_classes == 2


@pytest.mark.parametrize("place", ["", "batch{half}/", "site{half}/", "{n}/"])
@pytest.mark.parametrize("name", ["metadata.csv", "metadata.jsonl"])
def test_hugging_faces_metadata_gives_the_labels(name, place):
    images(place + "{i}.png")
    if name.endswith("csv"):
        table(name, "file_name,label", place + "{i}.png,{c}")
    else:
        table(name, "", '{{"file_name": "' + place + '{i}.png", "label": "{c}"}}')
    splits = data.load("set")
    check(splits)
    assert splits.train.ids.tolist() == each(place + "{i}.png")


@pytest.mark.parametrize("one_table", [False, True])
def test_metadata_with_splits(one_table):
    images("train/{i}.png", "test/{i}.png")
    if one_table:
        table("metadata.csv", "file_name,label", "train/{i}.png,{c}", "test/{i}.png,{c}")
    else:
        for split in ("train", "test"):
            table(f"{split}/metadata.csv", "file_name,label", "{i}.png,{c}")
    splits = data.load("set")
    check(splits, test=4)
    assert splits.test.ids.tolist() == each("test/{i}.png")


def test_metadata_in_each_storage_folder():
    for name in ("a", "b"):
        images(name + "/{i}.png")
        table(f"{name}/metadata.csv", "file_name,label", "{i}.png,{c}")
    check(data.load("set"), train=8)


def test_metadata_without_the_label_column_is_named():
    images("site{half}/{i}.png", "flat/{i}.png")
    table("metadata.csv", "file_name,species", "site{half}/{i}.png,{c}")
    table("flat/metadata.csv", "file_name,species", "{i}.png,{c}")
    with pytest.raises(InputError, match="'species' with --label-column"):
        data.load("set/flat")
    with pytest.warns(DataWarning) as caught:
        data.load("set")
    assert "no column 'label'" in str(caught[0].message)
    check(data.load("set", label_column="species"))


def test_images_that_the_table_does_not_list_are_named():
    images("{i}.png", count=5)
    table("metadata.csv", "file_name,label", "{i}.png,{c}")
    with pytest.warns(DataWarning, match=r"does not list: 4\.png"):
        check(data.load("set"))


@pytest.mark.parametrize(
    ("header", "row"),
    [("id,label", "{c}/{i}.png,oak"), ("path,label", "{c}/{i}.png,{n}"), ("a,label", "{i},{y}")],
)
def test_class_folders_keep_their_classes_beside_corrections_and_lists(header, row):
    images("{c}/{i}.png")
    table("labels.csv", header, row)
    with pytest.warns(DataWarning, match=r"left out 1 file .* labels\.csv"):
        check(data.load("set"))


def test_roboflows_columns_of_flags_are_labels():
    for split in ("train", "valid"):
        images(split + "/leaf{i}_jpg.rf.9f.jpg")
        header = "filename, Unlabeled, elm, oak"
        table(f"{split}/_classes.csv", header, "leaf{i}_jpg.rf.9f.jpg, 0, {n}, {y}")
    check(data.load("set"), test=4)

    path = Path("set/train/_classes.csv")
    path.write_text(path.read_text().replace("0, 1, 0", "0, 1, 1", 1))
    several = data.load("set")
    assert several.train.labels.tolist() == [[1, 1], [0, 1], [1, 0], [0, 1]]
    assert several.test.labels.tolist() == [[1, 0], [0, 1]] * 2


@pytest.mark.parametrize(
    ("header", "row", "pattern"),
    [
        ("id", "a{i}f", "train/a{i}f.jpg"),
        ("id", "{i}", "train/train/00{i}.png"),
        ("id_code", "a{i}", "train_images/a{i}.tif"),
        ("image_id", "{i}.jpg", "train_images/{c}/{i}.jpg"),
        ("image_id", "ISIC_{i}", "HAM_images_part_{half}/ISIC_{i}.JPG"),
        ("Image Index", "{i}.png", "images_00{half}/images/{i}.png"),
        ("scan", "s{i}", "images/s{i}.png"),
        ("name", "leaf.{i}", "leaves/leaf.{i}.png"),
        ("path", "C:\\Users\\me\\{c}\\{half}.png", "images/{c}/{half}.png"),
        ("path", "../input/trees/{i}.jpg", "photos/{i}.png"),
        ("url", "https://example.org/a%20{i}.png?key=" + "k" * 300, "images/a {i}.png"),
    ],
)
def test_a_competitions_table_finds_its_images(header, row, pattern):
    images(pattern)
    table("train.csv", f"{header},label", row + ",{c}")
    check(data.load("set/train.csv"))


def test_a_table_may_have_a_folder_of_its_own():
    images("images/{i}.png")
    table("annotations/train.csv", "file,label", "{i}.png,{c}")
    check(data.load("set/annotations/train.csv"))


def test_a_name_in_several_folders_means_the_tables_own_split():
    images("train_images/{i}.png")
    images("test_images/{i}.png", "train_masks/{i}.png", wrong=True)
    table("train.csv", "id,label", "{i},{c}")
    table("test.csv", "id", "{i}")
    table("sample_submission.csv", "id,label", "{i},elm")
    with pytest.warns(DataWarning, match=r"test\.csv has no labels"):
        check(splits := data.load("set"))
    tested = data.load_like("set/test.csv", splits.train.schema)
    assert colour_labels(tested.inputs).tolist() == [1, 0, 1, 0]


def test_a_missing_image_is_not_replaced_by_its_namesake():
    images("train/{i}.png", "test/{i}.png")
    Path("set/train/3.png").unlink()
    table("labels.csv", "id,label", "{i},{c}")
    with pytest.warns(DataWarning, match=r"3 \(no such file\)"):
        check(data.load("set/labels.csv"), train=3)


def test_an_id_that_could_mean_two_files_is_refused():
    images("images/a/{i}.png", "images/b/{i}.png")
    table("labels.csv", "id,label", "{i},{c}")
    with pytest.raises(InputError, match=r"'0' could be images/a/0\.png or images/b/0\.png"):
        data.load("set/labels.csv")


def test_a_table_of_features_stays_one_beside_images():
    images("images/{i}.png")
    table("leaves.csv", "id,width,length,label", "{i},{i}.5,2.{i}5,{c}")
    with pytest.warns(DataWarning, match="'id' matches the names of images"):
        assert data.load("set/leaves.csv").train.inputs[:, 0].tolist() == [0.5, 1.5, 2.5, 3.5]


def test_notes_on_images_are_no_features_unless_asked():
    images("train/x{i}.png")
    table("train.csv", "image_name,age,site,label", "x{i},4{i},arm,{c}")
    with pytest.warns(DataWarning, match="not the columns age, site"):
        check(data.load("set/train.csv"))
    with pytest.warns(DataWarning):
        train = data.load("set/train.csv", ignore_columns=["image_name"]).train
    assert train.inputs[:, 0].tolist() == [40, 41, 42, 43]


@pytest.mark.parametrize(
    ("cell", "pattern"),
    [
        ("/data/upload/3/0a1b2c3{i}-leaf.jpg", "images/0a1b2c3{i}-leaf.jpg"),
        ("/data/upload/3/0a1b2c3d-leaf_{i}.jpg", "leaves/leaf ({i}).jpg"),
        ("/data/local-files/?d=my%20trees/{i}.png", "my trees/{i}.png"),
        ("s3://bucket/trees/{i}.png", "{i}.png"),
    ],
)
def test_a_label_studio_export_is_its_images(cell, pattern):
    header = "annotation_id,annotator,choice,created_at,id,image,lead_time,updated_at"
    table("export.csv", header, "{i},1,{c},2024-01-01,{i}," + cell + ",{i}.25,2024-01-01")
    with pytest.raises(InputError, match=r"none of the 4 images .* in a folder beside it"):
        data.load("set/export.csv", label_column="choice")
    images(pattern)
    check(data.load("set/export.csv", label_column="choice"))


def test_hugging_faces_parquet_files_hold_their_images():
    rows = []
    for label in (0, 1):
        Image.new("RGB", (4, 4), COLOURS[label]).save(file := io.BytesIO(), "PNG")
        rows.append({"img": {"bytes": file.getvalue(), "path": "a.png"}, "label": label})
    names = json.dumps({"info": {"features": {"label": {"names": CLASSES}}}})
    shard = pa.Table.from_pylist(rows).replace_schema_metadata({"huggingface": names})
    Path("set/data").mkdir(parents=True)
    for name in ("train-00000-of-00002", "train-00001-of-00002", "validation-00000-of-00001"):
        parquet.write_table(shard, f"set/data/{name}.parquet")

    check(data.load("set"), test=2)
    check(data.load(f"set/data/{name}.parquet"), train=2)
    check(stored := read_splits("set", edition=1), test=2, classes=(0, 1))
    assert stored.train.schema.class_names == CLASSES
