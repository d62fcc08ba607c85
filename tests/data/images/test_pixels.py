"""What becomes of an image's values: deep and float pixels, EXIF, HEIC and the crop."""

import dataclasses
import os
import shutil
import struct
import zlib
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from jaxnoise import DataWarning, InputError, data
from jaxnoise.data._internal import (
    original_path,
    read_splits,
    source_digest,
    stored_reading,
    whole_picture,
)
from jaxnoise.data.images import _folders, _pixels

pytestmark = pytest.mark.filterwarnings("error::jaxnoise.DataWarning")

# From 0 to 1, with a few pixels at either end.
RAMP = np.linspace(-0.02, 1.02, 24 * 24).clip(0, 1).reshape(24, 24)


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def save(first, second, suffix="tiff", **options):
    for name, values in (("a", first), ("b", second)):
        Path("set", name).mkdir(parents=True, exist_ok=True)
        Image.fromarray(values).save(f"set/{name}/0.{suffix}", **options)


@pytest.mark.parametrize(
    ("dtype", "black", "white"),
    [
        ("uint16", 0, 1023),
        ("uint16", 0, 4095),
        ("uint16", 0, 16383),
        ("uint16", 0, 65535),
        ("uint16", 29000, 30000),
        ("int32", -1024, 3000),
        ("float32", 0, 1),
        ("float32", 0, 1.5),
        ("float32", 0, 255),
        ("float32", -3, 3),
        ("float32", 0, 1e-3),
    ],
)
@pytest.mark.parametrize("stream", [False, True])
def test_deep_images_share_one_scale_with_new_ones(dtype, black, white, stream):
    save(*((black + (white - black) * share * RAMP).astype(dtype) for share in (1, 0.25)))
    train = data.load("set", stream=stream).train
    new = data.load_like("set/b/0.tiff", data.Schema.from_json(train.schema.to_json()))
    for pixels, share in ((train.inputs[0], 1), (train.inputs[1], 0.25), (new.inputs[0], 0.25)):
        np.testing.assert_allclose(pixels[..., 0], 255 * share * RAMP, atol=1)


def test_a_hot_pixel_and_a_gap_do_not_set_the_scale():
    values = (4095 * RAMP).astype(np.float32)
    odd = values.copy()
    odd[0, 0], odd[-1, 12] = np.nan, 65535
    save(values, odd)
    pixels = data.load("set").train.inputs[1, ..., 0]
    np.testing.assert_allclose(pixels[:-1], 255 * RAMP[:-1], atol=1)


def deep_colour_png(values):
    def chunk(kind, body):
        return (
            struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))
        )

    header = struct.pack(">IIBBBBB", values.shape[1], len(values), 16, 2, 0, 0, 0)
    rows = zlib.compress(b"".join(b"\0" + row.astype(">u2").tobytes() for row in values))
    return (
        b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR", header) + chunk(b"IDAT", rows) + chunk(b"IEND", b"")
    )


@pytest.mark.parametrize("white", [4095, 65535])
def test_deep_colour_keeps_its_contrast(white):
    colours = np.stack([RAMP, RAMP.T, 1 - RAMP], -1)
    for name in "ab":
        Path("set", name).mkdir(parents=True)
        Path("set", name, "0.png").write_bytes(deep_colour_png(white * colours))
    np.testing.assert_allclose(data.load("set").train.inputs[0], 255 * colours, atol=1)


@pytest.mark.parametrize("planes", [1, 2])
def test_a_tiff_that_pillow_would_misread_or_cannot_read_is_named(planes):
    # Colour planes of 16 bits, or pixels of 64: width, height, bits, colours, offset, samples.
    bits, colours, samples = (16, 2, 3) if planes == 2 else (64, 1, 1)
    tags = {256: 1, 257: 1, 258: bits, 262: colours, 273: 8, 277: samples, 284: planes}
    entries = b"".join(struct.pack("<HHII", tag, 3, 1, value) for tag, value in tags.items())
    Path("odd.tif").write_bytes(b"II*\0\x08\0\0\0\x07\0" + entries + bytes(64))
    with pytest.raises(InputError, match="unusual TIFF"):
        data.load_like("odd.tif", data.Schema((0, 1), (1, 1, 3), "uint8"))


def test_an_old_schema_reads_deep_images_as_it_was_trained_to():
    values = (4095 * RAMP).astype(np.uint16)
    save(values, values)
    train = data.load("set").train
    old = data.Schema.from_json({"classes": ["a", "b"], "shape": [24, 24, 3], "dtype": "uint8"})
    for source in ("set", train):
        with pytest.warns(DataWarning, match="2 of 2 images .* lost nearly all contrast"):
            pixels = data.load_like(source, old).inputs[0, ..., 0]
        np.testing.assert_array_equal(pixels, np.round(values / 257))


def test_a_new_image_on_another_scale_is_named():
    save(*2 * [(4095 * RAMP).astype(np.uint16)])
    Image.fromarray((65535 * RAMP).astype(np.uint16)).save("new.png")
    with pytest.warns(DataWarning, match=r"new\.png.* outside the scale"):
        data.load_like("new.png", data.load("set").train.schema)


@pytest.mark.filterwarnings("ignore::UserWarning:PIL")
@pytest.mark.parametrize("suffix", ["png", "jpg", "webp"])
def test_no_damage_to_an_exif_block_costs_the_image(suffix):
    exif = Image.Exif()
    exif.update({0x0112: 6, 0x010F: "maker", 0x011A: 72.0, 0x0128: 2})
    whole, rng = exif.tobytes(), np.random.default_rng(0)
    blocks = [b"Exif\0\0not a tiff header", *(whole[:end] for end in range(7, len(whole), 5))]
    for place in range(6, len(whole)):
        blocks.append(whole[:place] + rng.bytes(1) + whole[place + 1 :])
    for i, block in enumerate(blocks):
        Image.new("L", (8, 8), 90).save(f"{i}.{suffix}", exif=block)
    pixels = data.load_like(".", data.Schema((0, 1), (8, 8, 3), "uint8")).inputs
    np.testing.assert_allclose(pixels, np.full((len(blocks), 8, 8, 3), 90), atol=2)


def test_heic_is_read_by_its_plugin():
    pytest.importorskip("pillow_heif").register_heif_opener()
    save(*2 * [(255 * RAMP).astype(np.uint8)], "HEIC", quality=95)
    np.testing.assert_allclose(data.load("set").train.inputs[0, ..., 0], 255 * RAMP, atol=4)


def test_without_its_plugin_heic_is_named(monkeypatch):
    for module in (_pixels, _folders):
        monkeypatch.setattr(module, "reads_heic", lambda: False)
    for name in ("a/1.heic", "b/1.jpg"):
        Path("set", name).parent.mkdir(parents=True)
        Path("set", name).write_bytes(b"\0\0\0\x18ftypheic" + bytes(40))
    with pytest.raises(InputError, match=r"1\.heic; .* pip install pillow-heif"):
        data.load("set/a")

    save(*2 * [np.zeros((4, 4), np.uint8)], "png")
    with pytest.warns(DataWarning) as caught:
        assert len(data.load("set").train) == 2
    assert ["pillow-heif" in str(warning.message) for warning in caught] == [True, True]


@pytest.fixture
def wide():
    """Two photos of 96 by 24 pixels that differ only at the left edge."""
    marked = np.zeros((24, 96), np.uint8)
    marked[:, :12] = 255
    save(0 * marked, marked, "png")
    return marked


@pytest.mark.parametrize("stream", [False, True])
def test_a_crop_that_drops_most_of_a_photo_is_announced(wide, stream):
    with pytest.warns(DataWarning, match=r"a/0\.png.* centre crop.*data\.crop=false"):
        train = data.load("set", image_size=16, stream=stream, crop=True).train
    assert not train.inputs[1].any()
    np.testing.assert_array_equal(np.asarray(whole_picture(train.take([1]), 0, 500))[..., 0], wide)
    assert whole_picture(train, 1, 48).size == (48, 12)
    assert original_path(train.take([1]), 0) == Path.cwd() / "set/b/0.png"


def test_without_the_crop_a_photo_is_padded_in_training_and_after(wide):
    train = data.load("set", image_size=96, crop=False).train
    expected = np.pad(wide, ((36, 36), (0, 0)), constant_values=128)
    array = np.stack(3 * [wide], -1)[None]
    for pixels in (
        train.inputs[1],
        *(data.load_like(s, train.schema).inputs[0] for s in ("set/b", array)),
    ):
        np.testing.assert_array_equal(pixels[..., 0], expected)


def test_any_changed_file_changes_its_own_identity_and_the_sets(monkeypatch):
    monkeypatch.setattr("jaxnoise.data.images._stream._CONTENTS_CHECKED", 2)
    for i in range(200):
        Path("set", "ab"[i % 2]).mkdir(parents=True, exist_ok=True)
        Image.new("L", (2, 2), i).save(f"set/{'ab'[i % 2]}/{i:03}.bmp")
    train = data.load("set", stream=True).train
    before, digest = train.inputs._identities(), source_digest(train)
    assert source_digest(data.load(shutil.copytree("set", "copy"), stream=True).train) == digest
    assert train.take([7]).inputs._identities() == before[7:8]
    assert dataclasses.replace(train.inputs, _padded=False)._identities()[0] != before[0]

    old = Path("set/a/002.bmp").stat()
    Image.new("L", (2, 2), 255).save("set/a/002.bmp")
    os.utime("set/a/002.bmp", ns=(old.st_atime_ns, old.st_mtime_ns))

    after = train.inputs._identities()
    assert [row for row in range(200) if before[row] != after[row]] == [1]
    assert source_digest(train) != digest


def test_a_photo_keeps_its_edges_unless_its_run_cropped_it():
    dark, bright = np.full((2, 300, 400, 3), 100, np.uint8)
    bright[:, :30] = 255
    save(dark, bright, "png")
    whole, cropped = data.load("set").train, data.load("set", crop=True).train
    assert whole.inputs[1].max() == 255 and cropped.inputs[1].max() == 100

    older = dataclasses.replace(cropped.schema, edition=1)
    for source in ("set", whole):
        assert source_digest(read_splits(source, **stored_reading(older)).train) == source_digest(
            cropped
        )


def test_a_drawing_shows_on_its_transparent_ground_whatever_its_colour():
    white, black = np.zeros((2, 24, 24, 4), np.uint8)
    white[5:9], black[5:9, :, 3] = 255, 255
    save(white, black, "png")
    train = data.load("set").train
    assert train.inputs[:, [0, 6], 0, 0].tolist() == [[0, 255], [255, 0]]
    older = dataclasses.replace(train.schema, edition=1)
    assert data.load_like("set", older).inputs[0].min() == 255


@pytest.mark.parametrize("stream", [False, True])
def test_stacks_and_broken_files_are_left_out_before_training(stream):
    page = Image.fromarray((255 * RAMP).astype(np.uint8))
    save(np.asarray(page), np.asarray(page), "png")
    page.save("set/a/stack.tiff", save_all=True, append_images=[page])
    page.save("set/a/preview.tiff", save_all=True, append_images=[page.resize((6, 6))])
    Path("set/b/cut.png").write_bytes(Path("set/b/0.png").read_bytes()[:60])
    with pytest.warns(DataWarning, match=r"2 unreadable.*stack.tiff \(a TIFF of several.*cut.png"):
        train = data.load("set", stream=stream).train
    assert train.ids.tolist() == ["a/0.png", "a/preview.tiff", "b/0.png"]
    assert train.labels.tolist() == [0, 0, 1]


def test_splits_within_the_classes_are_told_apart_by_new_runs():
    for name in ("cat/train", "cat/test", "dog/train", "dog/test"):
        Path("set", name).mkdir(parents=True)
        Image.new("RGB", (8, 8)).save(f"set/{name}/0.png")
    splits = data.load("set")
    assert splits.train.ids.tolist() == ["cat/train/0.png", "dog/train/0.png"]
    assert splits.test.ids.tolist() == ["cat/test/0.png", "dog/test/0.png"]
    assert len(read_splits("set", edition=1).train) == 4
