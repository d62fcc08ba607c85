import dataclasses
import shutil
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

from jaxnoise import DataWarning, InputError, data
from jaxnoise.data import _assemble
from jaxnoise.data.images import _pixels
from tests.data import layouts
from tests.data.layouts import colour_labels, image_folder, write_photo

pytestmark = pytest.mark.filterwarnings("error::jaxnoise.DataWarning")

SCHEMA = data.Schema(("a", "b"), (16, 16, 3), "uint8", image_size=16)
RAMP = np.add.outer(np.arange(24) * 3, np.arange(32) * 5).astype(np.uint8)


def read(path, schema=SCHEMA):
    return data.load_like(path, schema).inputs[0].astype(int)


def truncate(path):
    path.write_bytes(path.read_bytes()[:-200])


def test_a_folder_per_class_ignores_the_systems_files(tmp_path):
    image_folder(tmp_path, classes=("007", "NA"), count=2)
    for clutter in ("NA/Thumbs.db", "NA/._0.jpg", ".DS_Store", "NA/desktop.ini"):
        (tmp_path / clutter).write_bytes(b"x")
    write_photo(tmp_path / ".ipynb_checkpoints" / "0.jpg", 0)
    write_photo(tmp_path / "__MACOSX" / "0.jpg", 0)
    write_photo(tmp_path / "NA" / "more" / "a (1).JPG", 1)
    (tmp_path / "NA" / "loop").symlink_to(tmp_path / "NA")

    splits = data.load(tmp_path)

    assert splits.test is None
    assert splits.train.classes == ("007", "NA")
    assert splits.train.ids.tolist() == [
        "007/0.jpg", "007/1.jpg", "NA/0.jpg", "NA/1.jpg", "NA/more/a (1).JPG"
    ]  # fmt: skip
    assert splits.train.inputs.shape == (5, 224, 224, 3)
    assert colour_labels(splits.train.inputs).tolist() == splits.train.labels.tolist()


def test_split_folders_share_the_training_map(tmp_path):
    image_folder(tmp_path / "Train")
    write_photo(tmp_path / "valid" / "dog" / "0.jpg", 1)
    splits = data.load(tmp_path, image_size=8)
    assert (splits.test.ids.tolist(), splits.test.labels.tolist()) == (["valid/dog/0.jpg"], [1])

    write_photo(tmp_path / "test" / "0.jpg", 0)
    with pytest.warns(DataWarning, match="test has no class folders"):
        assert len(data.load(tmp_path, image_size=8).test) == 1

    shutil.rmtree(tmp_path / "test")
    image_folder(tmp_path / "test")
    splits = data.load(tmp_path, image_size=8)
    assert (len(splits.test), len(splits.others["val"])) == (6, 1)
    assert len(data.load_like(tmp_path, splits.train.schema)) == 13


def test_what_is_left_out_is_named_before_training(tmp_path):
    image_folder(tmp_path)
    (tmp_path / "bird").mkdir()
    (tmp_path / "cat" / "photo.heic").write_bytes(b"x")
    (tmp_path / "dog" / "page.jpg").write_text("<html>")
    truncate(tmp_path / "cat" / "1.jpg")

    with pytest.warns(DataWarning) as caught:
        train = data.load(tmp_path, image_size=8).train

    said = " ".join(str(warning.message) for warning in caught)
    for name in ("no images: bird", "cat/photo.heic", "dog/page.jpg (not an image)", "cat/1.jpg ("):
        assert name in said
    assert (train.classes, len(train)) == (("cat", "dog"), 5)
    assert colour_labels(train.inputs).tolist() == train.labels.tolist()


def test_folders_that_may_be_one_class_are_refused(tmp_path):
    with pytest.raises(InputError, match="'Cat' and 'cat '"):
        data.load(image_folder(tmp_path, classes=("Cat", "cat ", "dog")))


@pytest.mark.parametrize(
    ("name", "make"),
    [
        ("grey.png", lambda image: image),
        ("grey.JPG", lambda image: image),
        ("cmyk.jpg", lambda image: image.convert("RGB").convert("CMYK")),
        ("rgba.png", lambda image: image.convert("RGBA")),
        ("palette.gif", lambda image: image.convert("P")),
        ("deep.png", lambda image: Image.fromarray(RAMP.astype(np.uint16) * 257)),
        ("deep.tiff", lambda image: Image.fromarray(RAMP.astype(np.uint16) * 257)),
        ("float.tiff", lambda image: Image.fromarray(RAMP / np.float32(255))),
    ],
)
def test_every_colour_mode_gives_the_clean_pixels(tmp_path, name, make):
    Image.fromarray(RAMP).convert("RGB").save(tmp_path / "clean.bmp")
    make(Image.fromarray(RAMP)).save(tmp_path / name)
    np.testing.assert_allclose(read(tmp_path / name), read(tmp_path / "clean.bmp"), atol=3)


def test_exif_rotation_is_applied(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6  # The viewer must turn it clockwise.
    Image.fromarray(np.rot90(RAMP)).save(tmp_path / "turned.jpg", exif=exif)
    Image.fromarray(RAMP).save(tmp_path / "clean.png")
    np.testing.assert_allclose(read(tmp_path / "turned.jpg"), read(tmp_path / "clean.png"), atol=3)


def test_transparent_pixels_are_white(tmp_path):
    Image.new("RGBA", (9, 9), (10, 20, 30, 0)).save(tmp_path / "clear.png")
    assert read(tmp_path / "clear.png").min() == 255


def test_the_evaluation_crop_is_imagenets(tmp_path):
    pixels = np.random.default_rng(0).integers(256, size=(256, 320, 3), dtype=np.uint8)
    Image.fromarray(pixels).save(tmp_path / "photo.png")
    schema = dataclasses.replace(SCHEMA, shape=(224, 224, 3), image_size=224, backbone="resnet18")
    for source in (tmp_path / "photo.png", pixels[None]):
        np.testing.assert_array_equal(read(source, schema), pixels[16:240, 48:272])


def test_small_images_of_one_size_keep_it(tmp_path):
    for name in ("a", "b"):
        (tmp_path / name).mkdir()
        Image.fromarray(RAMP).save(tmp_path / name / "0.png")
    np.testing.assert_array_equal(data.load(tmp_path).train.inputs[0, ..., 0], RAMP)

    trained_on_arrays = data.load((np.stack([RAMP, RAMP]), [0, 1])).train.schema
    np.testing.assert_array_equal(read(tmp_path, trained_on_arrays), RAMP[..., None])


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
@pytest.mark.parametrize("side", [13_000, 50_000])
def test_an_image_past_the_limit_is_refused_from_its_header(tmp_path, side):
    (tmp_path / "huge.pgm").write_bytes(f"P5 {side} {side} 255\n".encode())
    with pytest.raises(InputError, match=f"limit of {_pixels.MAX_PIXELS:,} pixels"):
        read(tmp_path / "huge.pgm")


@pytest.fixture
def streamed(tmp_path):
    return data.load(image_folder(tmp_path / "photos"), image_size=16, stream=True).train


INDEX = np.array([[0, 5, 2, 2], [4, 1, 3, 0], [0, 5, 2, 2]])


def test_size_decides_between_resident_and_streamed(tmp_path, monkeypatch):
    monkeypatch.setattr(_assemble, "MAX_RESIDENT_BYTES", 6 * 16 * 16 * 3)
    image_folder(tmp_path)
    assert isinstance(data.load(tmp_path, image_size=16).train.inputs, np.ndarray)
    assert isinstance(data.load(tmp_path, image_size=17).train.inputs, data.ImageFiles)
    assert isinstance(data.load(tmp_path, image_size=17, stream=False).train.inputs, np.ndarray)


def test_a_stream_without_a_seed_equals_the_resident_set(streamed, tmp_path):
    resident = data.load(tmp_path / "photos", image_size=16).train
    batches = streamed.inputs.batches(INDEX, data.Transform(resized_crop=True))
    np.testing.assert_array_equal(list(batches), resident.inputs[INDEX])
    np.testing.assert_array_equal(streamed.take([4]).picture(0, 8), resident.picture(4, 8))


@pytest.mark.parametrize("option", ["resized_crop", "random_crop", "color_jitter"])
def test_augmentation_depends_only_on_seed_step_and_column(streamed, option):
    def batches(seed, columns=slice(None)):
        transform = data.Transform(**{option: True})
        return np.stack(list(streamed.inputs.batches(INDEX, transform, seed, columns)))

    whole = batches(7)

    hosts = [batches(7, slice(0, 2)), batches(7, slice(2, 4))]
    np.testing.assert_array_equal(np.concatenate(hosts, axis=1), whole)
    assert (whole != batches(8)).any()
    assert (whole[0] != whole[2]).any()
    assert (whole[0, 2] != whole[0, 3]).any()


@pytest.mark.slow
def test_a_script_may_end_half_way_through_a_stream(streamed, tmp_path):
    script = f"""
from jaxnoise import data
images = data.load({str(tmp_path / "photos")!r}, stream=True, image_size=16).train.inputs
batches = images.batches([[0, 1]] * 1000)
next(batches)
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")


def test_resized_crops_span_the_published_ranges():
    image, rng = Image.new("L", (300, 300)), np.random.default_rng(0)
    boxes = np.array([_pixels.resized_crop_box(image, rng) for _ in range(1000)])
    width, height = (boxes[:, 2:] - boxes[:, :2]).T
    area, aspect = width * height / 300**2, width / height
    assert 0 <= boxes.min() <= boxes.max() <= 300
    np.testing.assert_allclose([area.min(), area.max()], [0.08, 1], rtol=0.05)
    np.testing.assert_allclose([aspect.min(), aspect.max()], [3 / 4, 4 / 3], atol=0.02)


def test_a_bad_file_in_a_stream_is_named_once_and_costs_one_image(streamed, tmp_path):
    truncate(tmp_path / "photos" / "cat" / "2.jpg")
    (tmp_path / "photos" / "dog" / "0.jpg").unlink()

    with pytest.warns(DataWarning) as caught:
        batches = np.stack(list(streamed.inputs.batches(INDEX)))

    assert [str(w.message).split()[2] for w in caught] == ["cat/2.jpg", "dog/0.jpg"]
    np.testing.assert_array_equal((batches == 128).all((2, 3, 4)), np.isin(INDEX, [2, 3]))


def test_a_streams_fingerprint_follows_its_files_not_their_place(streamed, tmp_path):
    moved = shutil.copytree(tmp_path / "photos", tmp_path / "moved")
    same = data.load(moved, image_size=16, stream=True).train.fingerprint()
    write_photo(moved / "cat" / "0.jpg", 0, seed=9)
    changed = data.load(moved, image_size=16, stream=True).train.fingerprint()
    assert streamed.fingerprint() == same != changed


def assert_labels_match_pictures(splits, name, sizes):
    sets = {"train": splits.train, "test": splits.test, **splits.others}
    assert {split: len(dataset) for split, dataset in sets.items()} == sizes
    for dataset in sets.values():
        images = [dataset.inputs[row] for row in range(len(dataset))]
        assert colour_labels(images).tolist() == dataset.labels.tolist()
        assert dataset.name == name


@pytest.mark.parametrize(("lists", "flat"), [(".", False), ("annotations", False), (".", True)])
def test_clothing1m_trains_on_noisy_and_tests_on_clean_labels(tmp_path, lists, flat):
    layouts.clothing1m(tmp_path, lists=lists)
    if flat:
        for folder in list((tmp_path / "images").iterdir()):
            folder.rename(tmp_path / folder.name)
        (tmp_path / "images").rmdir()
    splits = data.load(tmp_path, image_size=8, stream=True)
    assert_labels_match_pictures(splits, "clothing1m", {"train": 24, "test": 6, "val": 3})


@pytest.mark.parametrize("ilsvrc12", ["folders", "list", None])
def test_webvision_keeps_50_classes_and_finds_ilsvrc12(tmp_path, ilsvrc12):
    root = layouts.webvision(tmp_path / "webvision", ilsvrc12=ilsvrc12)
    if ilsvrc12 == "list":
        (root / "ilsvrc12").rename(tmp_path / "imagenet")
    sizes = {"train": 24, "test": 6} | ({"ilsvrc12": 6} if ilsvrc12 else {})
    assert_labels_match_pictures(data.load(root, image_size=8), "webvision", sizes)


def test_tiny_imagenet_sorts_its_classes_and_tests_on_val(tmp_path):
    layouts.tiny_imagenet(tmp_path / "tiny-imagenet-200")
    splits = data.load(tmp_path)
    assert_labels_match_pictures(splits, "tiny_imagenet", {"train": 24, "test": 6})
    assert splits.train.classes == ("n00000000", "n00000001", "n00000002")
    assert splits.train.inputs.shape[1:] == (64, 64, 3)


def test_a_bad_list_is_named_with_its_line(tmp_path):
    labels = layouts.clothing1m(tmp_path) / "clean_label_kv.txt"
    labels.write_text("\ufeffimages/a.jpg 1\r\n\r\nimages/b.jpg\r\n")
    with pytest.raises(InputError, match=r"clean_label_kv\.txt, line 3"):
        data.load(tmp_path)
    labels.unlink()
    with pytest.raises(InputError, match=r"clean_label_kv\.txt: No such file"):
        data.load(tmp_path)
