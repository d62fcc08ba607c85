"""Small trees of real JPEGs in the published layouts of the large sets.

Each class has a colour of its own, so a network can learn them and a test can check the labels.
"""

import numpy as np
from PIL import Image

COLOURS = [(220, 30, 30), (30, 220, 30), (30, 30, 220), (220, 220, 30), (30, 220, 220)]


def write_photo(path, label, size=(48, 40), seed=0):
    noise = np.random.default_rng(seed).integers(-25, 25, (size[1], size[0], 3))
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray((noise + COLOURS[label % len(COLOURS)]).astype(np.uint8)).save(path)


def colour_labels(images):
    """The class whose colour each image has."""
    means = np.asarray(images).mean((1, 2))
    return np.abs(means[:, None] - np.array(COLOURS)).sum(-1).argmin(1)


def _write_lines(path, lines):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(f"{line}\n" for line in lines))


def _photos(root, pattern, count, classes):
    """Writes photos of mixed sizes, and gives their (path, label)."""
    pairs = [(pattern.format(i=i, label=i % classes), i % classes) for i in range(count)]
    for i, (path, label) in enumerate(pairs):
        write_photo(root / path, label, (40 + i % 3 * 8, 44), seed=i)
    return pairs


def image_folder(root, classes=("cat", "dog"), count=3):
    for label, name in enumerate(classes):
        for i in range(count):
            write_photo(root / name / f"{i}.jpg", label, (40 + 8 * i, 44), seed=i)
    return root


def clothing1m(root, classes=3, train=24, test=6, lists="."):
    noisy = _photos(root, "images/0/{label:02}/{i},1.jpg", train, classes)
    tested = _photos(root, "images/1/{label:02}/{i},2.jpg", test, classes)
    validated = _photos(root, "images/2/{label:02}/{i},3.jpg", classes, classes)
    # As in the real set, some clean images have a noisy label too.
    wrong = [(path, (label + 1) % classes) for path, label in tested]
    _write_lines(root / lists / "noisy_label_kv.txt", [f"{p} {y}" for p, y in wrong + noisy])
    _write_lines(root / lists / "clean_label_kv.txt", [f"{p} {y}" for p, y in tested + validated])
    for name, pairs in {"noisy_train": noisy, "clean_test": tested, "clean_val": validated}.items():
        _write_lines(root / lists / f"{name}_key_list.txt", [path for path, _ in pairs])
    return root


def webvision(root, classes=3, train=24, test=6, ilsvrc12="folders"):
    """``ilsvrc12`` is "folders", "list" or None."""
    trained = _photos(root, "google/q{label:04}/{i}.jpg", train, classes)
    tested = _photos(root / "val_images_256", "val{i:06}.jpg", test, classes)
    beyond = [("not_in_mini_webvision.jpg", 50)]
    for name, pairs in {"train_filelist_google": trained, "val_filelist": tested}.items():
        _write_lines(root / "info" / f"{name}.txt", [f"{p} {y}" for p, y in pairs + beyond])
    val = root / "ilsvrc12" / "val"
    if ilsvrc12 == "folders":
        _photos(val, "n{label:08}/ILSVRC2012_val_{i:08}.JPEG", 2 * classes, classes)
    elif ilsvrc12 == "list":
        pairs = _photos(val, "ILSVRC2012_val_{i:08}.JPEG", 2 * classes, classes)
        _write_lines(val.parent / "val.txt", [f"{p} {y}" for p, y in pairs + beyond])
    return root


def tiny_imagenet(root, classes=3, train=24, test=6):
    wordnet_ids = [f"n{label:08}" for label in range(classes)]
    _write_lines(root / "wnids.txt", wordnet_ids[::-1])
    for i in range(train):
        name = wordnet_ids[i % classes]
        write_photo(root / f"train/{name}/images/{name}_{i}.JPEG", i % classes, (64, 64), i)
        _write_lines(root / f"train/{name}/{name}_boxes.txt", [f"{name}_{i}.JPEG\t0\t0\t63\t63"])
    for i in range(test):
        write_photo(root / f"val/images/val_{i}.JPEG", i % classes, (64, 64), i)
    annotations = [f"val_{i}.JPEG\t{wordnet_ids[i % classes]}\t0\t0\t63\t63" for i in range(test)]
    _write_lines(root / "val" / "val_annotations.txt", annotations)
    write_photo(root / "test/images/test_0.JPEG", 0, (64, 64))
    return root
