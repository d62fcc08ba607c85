import numpy as np
import pandas as pd
import pytest
from PIL import Image
from sklearn.datasets import load_digits, load_sample_images, make_blobs

from jaxnoise import data
from jaxnoise.data._internal import read_splits
from jaxnoise.judges._copies import find_copies, fold_groups
from jaxnoise.judges._neighbours import search
from jaxnoise.judges._surfaces import search_surfaces, thumbnails

DIGITS, DIGIT_LABELS = load_digits(return_X_y=True)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def copies_in(x, labels=None, test=None):
    labels = np.arange(len(x)) % 3 if labels is None else labels
    return find_copies(search(x, test=test), labels)


def one_hot(values):
    return np.hstack([np.eye(60)[column] for column in values.T])


def test_each_copy_names_the_first_and_conflicts_are_marked(rng):
    x = np.vstack([DIGITS[:500], DIGITS[3], DIGITS[3], DIGITS[9] + 0.2 * rng.normal(size=64)])
    found = copies_in(x, np.r_[DIGIT_LABELS[:500], 3, 3, 8])

    copies = {row: first for row, first in enumerate(found.copy_of) if first >= 0}
    assert copies == {3: 3, 500: 3, 501: 3, 9: 9, 502: 9}
    assert np.flatnonzero(found.conflicting).tolist() == [9, 502]


@pytest.mark.parametrize(("repeats", "jitter"), [(3, 0), (3, 0.01), (20, 0.01)])
def test_rows_that_all_have_copies_share_folds_with_them(rng, repeats, jitter):
    source = np.arange(80).repeat(repeats)
    x = rng.normal(size=(80, 12))[source] + jitter * rng.normal(size=(len(source), 12))
    assert fold_groups(copies_in(x, source % 2), source % 2).tolist() == source.tolist()


def test_test_rows_are_matched_with_the_rows_they_copy():
    found = copies_in(DIGITS[:400], DIGIT_LABELS[:400], test=DIGITS[350:450])
    assert found.in_train.tolist() == [*range(350, 400), *[-1] * 50]
    assert found.in_test.tolist() == [*[-1] * 350, *range(50)]


def test_a_test_copy_marks_every_copy_in_training():
    found = copies_in(DIGITS[[*range(200), 5]], test=DIGITS[[900, 5, 5]])
    assert {row: test for row, test in enumerate(found.in_test) if test >= 0} == {5: 1, 200: 1}


def charges(rng):
    months, price = rng.geometric(0.2, 1500), rng.choice([20, 70], 1500) + rng.normal(size=1500)
    numbers = np.c_[months / 4, price / 25, months * price / 300]
    return np.c_[numbers, one_hot(rng.integers(2, size=(1500, 7)))]


INDEPENDENT = {
    "one number": lambda rng: rng.normal(size=(1500, 1)),
    "two rounded numbers": lambda rng: rng.normal(size=(1500, 2)).round(2),
    "many numbers": lambda rng: rng.normal(size=(1500, 30)),
    "a curve in many columns": lambda rng: np.sin(rng.random((1500, 1)) * np.arange(1, 20)),
    "three categories": lambda rng: one_hot(rng.integers(4, size=(1500, 3))),
    "two long categories": lambda rng: one_hot(rng.integers(40, size=(1500, 2))),
    "twelve answers": lambda rng: rng.random((1500, 12)) < 0.3,
    "the details of forty shops": lambda rng: rng.normal(size=(40, 8))[rng.integers(40, size=1500)],
    "charges that follow from each other": charges,
    "a slow drift": lambda rng: rng.normal(size=(1500, 30)).cumsum(0),
}


@pytest.mark.parametrize("kind", INDEPENDENT)
def test_rows_that_meet_by_chance_are_no_copies(rng, kind):
    x = rng.permutation(INDEPENDENT[kind](rng).astype(float))
    found = copies_in(x[:1200], test=x[1200:])
    assert found.copy_of.max() == found.in_train.max() == -1


def test_a_small_tight_class_is_no_group_of_copies():
    x, labels = make_blobs(600, 20, centers=100, cluster_std=0.3, random_state=0)
    found = copies_in(x[:500], labels[:500], test=x[500:])
    assert found.copy_of.max() == found.in_train.max() == -1


def test_copies_join_the_users_groups():
    labels, patient = DIGIT_LABELS[:200], 1000 - np.arange(200) // 2
    groups = fold_groups(copies_in(DIGITS[[*range(199), 0]], labels), labels, patient)
    assert groups.tolist() == [*np.arange(198) // 2, 0, 0]


def test_a_blank_in_every_group_does_not_chain_them():
    x, labels, patient = DIGITS[:600].copy(), DIGIT_LABELS[:600], np.arange(600) // 6
    x[::6] = 0
    found = copies_in(x, labels)
    groups = fold_groups(found, labels, patient)

    assert (found.copy_of[::6] == 0).all()
    assert np.bincount(groups).max() <= 60
    assert (groups.reshape(100, 6) == groups[::6, None]).all()


def test_a_class_made_of_copies_is_named_but_spread_over_the_folds():
    labels = np.r_[DIGIT_LABELS[:200], [10] * 8]
    found = copies_in(DIGITS[[*range(200), *[900] * 8]], labels)
    assert (found.copy_of[200:] == 200).all()
    assert len(set(fold_groups(found, labels)[200:])) == 8


@pytest.mark.parametrize("rows", [1, 2, 3])
def test_a_handful_of_rows(rows):
    found = copies_in(DIGITS[:rows], test=DIGITS[10:12])
    assert found.copy_of.tolist() == [-1] * rows and found.in_train.tolist() == [-1, -1]


@pytest.mark.parametrize("stream", [False, True])
def test_photos_saved_again_are_found_whatever_the_features_say(tmp_path, rng, stream):
    scenes = [Image.fromarray(pixels) for pixels in load_sample_images().images]
    corners = [(x, y) for x in range(0, 401, 100) for y in (0, 110, 220)]
    photos = [scene.crop((x, y, x + 240, y + 200)) for x, y in corners for scene in scenes]
    saved = {f"train/{'ab'[i % 2]}/{i:02}.png": photo for i, photo in enumerate(photos[:24])}
    saved["train/b/again.jpg"] = photos[2].resize((360, 300))
    saved["test/a/again.jpg"] = photos[4].resize((120, 100))
    saved |= {f"test/b/{i}.png": photo for i, photo in enumerate(photos[24:])}
    for name, photo in saved.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        photo.save(tmp_path / name, quality=50)
    splits = data.load(tmp_path, image_size=48, stream=stream)
    train, test = splits.train, splits.test

    blind = search(rng.normal(size=(len(train), 20)), test=rng.normal(size=(len(test), 20)))
    found = find_copies(blind, train.labels, search_surfaces(train, test))

    def names(ids):
        return [name.rpartition("/")[2] for name in ids]

    assert names(train.ids[found.conflicting]) == ["02.png", "again.jpg"]
    assert names(train.ids[found.in_test >= 0]) == ["04.png"]
    assert names(test.ids[found.in_train >= 0]) == ["again.jpg"]


def test_thumbnails_are_block_means(rng):
    images = rng.integers(256, size=(3, 16, 24, 3), dtype=np.uint8)
    means = images.reshape(3, 8, 2, 8, 3, 3).mean((2, 4))
    np.testing.assert_allclose(thumbnails(images), means.reshape(3, -1), rtol=1e-5)


def test_texts_that_differ_by_case_or_a_word_are_copies(rng):
    lines = [" ".join(f"w{word}" for word in rng.integers(400, size=20)) for _ in range(200)]
    lines += [lines[0].upper() + "!", lines[1] + " please", "other " + lines[2].partition(" ")[2]]
    train = read_splits(pd.DataFrame({"text": lines, "label": np.arange(203) % 2})).train

    blind = search(rng.normal(size=(203, 20)))
    found = find_copies(blind, train.labels, search_surfaces(train, None, ["text"]))

    assert found.copy_of.tolist() == [0, 1, 2, *[-1] * 197, 0, 1, 2]
