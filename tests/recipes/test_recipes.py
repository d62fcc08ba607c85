import jax
import numpy as np
import pytest

from jaxnoise import InputError, recipes
from tests.training.examples import blobs, pictures

QUIET = {"devices": jax.devices()[:1], "progress": False}


@pytest.mark.parametrize("name", recipes.names())
def test_every_recipe_resolves(name):
    assert recipes.resolve(recipe=name)["epochs"] > 0


def test_a_recipe_holds_each_losss_published_settings():
    resolved = recipes.resolve(recipe="apl-mnist", loss="nce+rce")
    assert resolved["loss"] == {"name": "nce+rce", "alpha": 1.0, "beta": 10.0}
    assert resolved["optimizer"]["weight_decay"] == 1e-2
    anl = recipes.resolve(recipe="apl-cifar10", loss="anl_ce")["optimizer"]
    assert (anl["weight_decay"], anl["l1"]) == (0, 5e-5)


def test_a_method_gets_its_official_recipe_and_with_dgce_the_appendixs_settings():
    plain = recipes.resolve(dataset="cifar100", method="elr")
    assert (plain["model"]["name"], plain["method"]["weight"]) == ("resnet34", 7)
    assert "loss" not in plain
    with_dgce = recipes.resolve(dataset="cifar100", method="elr", loss="dgce")
    assert with_dgce["loss"] == {"name": "dgce", "q_start": 0.1, "q_end": 0.5}
    assert (with_dgce["method"]["weight"], with_dgce["method"]["decay"]) == (2, 0.9)


@pytest.mark.parametrize(
    ("noise", "weights"),  # On CIFAR-10 and CIFAR-100.
    [
        (None, [25, 150]),
        ("symmetric:0.2", [0, 25]),
        ("symmetric_inclusive:0.5", [25, 150]),
        ("symmetric:0.8", [25, 150]),
        ("symmetric:0.9", [50, 150]),
        ("asymmetric:0.4", [0, 150]),
    ],
)
def test_dividemix_takes_its_authors_weight_for_each_noise_rate(noise, weights):
    for dataset, weight in zip(("cifar10", "cifar100"), weights, strict=True):
        method = recipes.resolve(dataset=dataset, method="dividemix", noise=noise)["method"]
        assert method["unlabelled_weight"] == weight
        assert method.get("threshold") == (0.6 if noise == "symmetric:0.9" else None)
        assert method.get("confidence_penalty", False) == (noise == "asymmetric:0.4")


def test_a_file_gives_the_noise_that_settings_follow_and_its_own_value_wins(tmp_path):
    mine = tmp_path / "mine.toml"
    mine.write_text('extends = "dividemix-cifar10"\n[noise]\nkind = "symmetric"\nrate = 0.2\n')
    assert recipes.resolve(recipe=mine)["method"]["unlabelled_weight"] == 0
    mine.write_text(mine.read_text() + "[methods.dividemix]\nunlabelled_weight = 7.0")
    assert recipes.resolve(recipe=mine)["method"]["unlabelled_weight"] == 7


def test_a_file_from_an_earlier_release_may_call_the_encoder_backbone(tmp_path):
    (tmp_path / "old.toml").write_text('[data]\nbackbone = "resnet50"\nlimit = 9')
    resolved = recipes.resolve(recipe=tmp_path / "old.toml")
    assert resolved["data"] == {"encoder": "resnet50", "limit": 9}


def test_a_named_method_does_not_inherit_the_recipes_loss():
    assert "loss" not in recipes.resolve(recipe="demo", method="sat")


def test_a_file_extends_a_recipe_and_settings_win(tmp_path):
    text = 'extends = "demo"\r\nepochs = 3\r\n[loss]\r\nname = "dgce"\r\nq_end = 1.1\r\n'
    (tmp_path / "mine.toml").write_text(text, encoding="utf-8-sig", newline="")
    resolved = recipes.resolve(recipe=tmp_path / "mine.toml", settings={"loss.q_start": 0.3})
    assert resolved["epochs"] == 3
    assert resolved["loss"] == {"name": "dgce", "q_start": 0.3, "q_end": 1.1}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("epoch = 3", "did you mean 'epochs'"),
        ('loss = "gce"', "table"),
        ('extends = "mine.toml"', "extends itself"),
        ("epochs = ", "TOML"),
        ('[optimizer]\nlearning_rate = {schedule = "cosine", start = 1}', "end"),
    ],
)
def test_a_bad_file_is_named(tmp_path, text, message):
    (tmp_path / "mine.toml").write_text(text)
    with pytest.raises(InputError, match=message):
        recipes.resolve(recipe=tmp_path / "mine.toml")


def test_an_asymmetric_map_is_in_the_users_labels_and_the_changed_share_is_reported():
    x, y = blobs()
    run = recipes.train(
        (x, np.array([3, 7, 26])[y]),
        recipe="demo",
        noise="asymmetric:1",
        settings={"noise.mapping.26": 3},
        epochs=1,
        **QUIET,
    )
    np.testing.assert_array_equal(run.labels, np.where(y == 2, 0, y))
    assert run.result["noise_rate"] == pytest.approx(1 / 3)


def test_a_backdoor_that_cross_entropy_learns_is_reported():
    labels = np.arange(300) % 3
    images = pictures(300, 12)[0] // 8 + 60 * np.eye(3, dtype=np.uint8)[labels, None, None]
    run = recipes.train(
        (images, labels),
        test=(images, labels),
        recipe="demo",
        loss="ce",
        backdoor="local:0.2",
        epochs=20,
        **QUIET,
    )
    assert run.result["noise_rate"] == 0.2
    assert run.result["backdoor_success_rate"] > 0.9


@pytest.mark.parametrize("seed", [0, *(pytest.param(s, marks=pytest.mark.slow) for s in (1, 2, 3))])
def test_dgce_passes_88_and_leads_ce_by_10_points_at_half_noise(seed):
    ce, dgce = (
        recipes.train("digits", recipe="demo", loss=loss, noise="symmetric:0.5", seed=seed, **QUIET)
        for loss in ("ce", "dgce")
    )
    assert dgce.result["test_accuracy"] > max(0.88, ce.result["test_accuracy"] + 0.1)


def test_noise_can_be_none_and_its_kind_picks_an_official_recipe():
    assert recipes.resolve(recipe="apl-mnist", settings={"noise": None})["noise"] == {
        "mapping": "mnist"
    }
    elr = recipes.resolve(dataset="cifar10", method="elr", noise="asymmetric:0.4")
    assert elr["recipe"] == "elr-cifar10-asymmetric"


@pytest.mark.parametrize("text", ["[losses.gec]\nq = 0.5", "[losses]\ngce = 0.8"])
def test_a_misspelt_preset_is_refused(tmp_path, text):
    (tmp_path / "mine.toml").write_text(text)
    with pytest.raises(InputError, match="gce"):
        recipes.resolve(recipe=tmp_path / "mine.toml")
