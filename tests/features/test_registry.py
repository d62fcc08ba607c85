"""Finding an encoder's files, in a folder or on a stand-in for the hub."""

import hashlib
import http.server
import shutil
import threading
import time

import numpy as np
import pytest
from huggingface_hub import constants, file_download

from jaxnoise import InputError
from jaxnoise.features._embed import embed_texts
from jaxnoise.models._internal import pretrained
from jaxnoise.models.encoders._registry import PUBLISHED, WeightsUnavailable, kind_of, load_encoder
from tests.features.tiny import edit, write_bert, write_dinov2, write_resnet

MAIN = "ab" * 20


class Hub(http.server.BaseHTTPRequestHandler):
    """Serves ``server.folder`` as every repository but ``nobody/...``."""

    def do_HEAD(self):
        _, owner, _, _, revision, name = self.path.split("/", 5)
        self.server.requests.append((revision, name))
        path = self.server.folder / name
        found = owner != "nobody" and path.is_file()
        content = path.read_bytes() if found else b""
        self.send_response(200 if found else 401 if owner == "nobody" else 404)
        if not found:
            self.send_header(
                "X-Error-Code", "RepoNotFound" if owner == "nobody" else "EntryNotFound"
            )
        self.send_header("X-Repo-Commit", MAIN if revision == "main" else revision)
        self.send_header("ETag", hashlib.sha256(content).hexdigest())
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        return content

    def do_GET(self):
        content = self.do_HEAD()
        cut = self.server.cut and self.path.endswith(".safetensors")
        self.wfile.write(content[:1000] if cut else content)

    def log_message(self, *_):
        pass


@pytest.fixture
def bert(tmp_path):
    return write_bert(tmp_path / "bert", max_tokens=60)


@pytest.fixture
def hub(tmp_path, monkeypatch, bert):
    with http.server.HTTPServer(("127.0.0.1", 0), Hub) as server:
        server.folder, server.requests, server.cut = bert, [], False
        address = f"http://127.0.0.1:{server.server_port}"
        for name, value in {
            "ENDPOINT": address,
            "HUGGINGFACE_CO_URL_TEMPLATE": address + "/{repo_id}/resolve/{revision}/{filename}",
            "HF_HUB_CACHE": str(tmp_path / "hub"),
            "HF_HUB_OFFLINE": False,
            "HF_HUB_DISABLE_IMPLICIT_TOKEN": True,
        }.items():
            monkeypatch.setattr(constants, name, value)
            monkeypatch.setattr(file_download, name, value, raising=False)  # Old versions' copy.
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


def test_a_name_is_downloaded_at_its_pinned_revision_and_only_once(hub, bert):
    assert kind_of("minilm") == "text" and not hub.requests
    np.testing.assert_array_equal(embed_texts(["hi"], "minilm"), embed_texts(["hi"], bert))
    assert {revision for revision, _ in hub.requests} == {PUBLISHED["minilm"].split("@")[1]}
    hub.requests.clear()
    assert load_encoder("sentence-transformers/all-MiniLM-L6-v2").name == "minilm"
    assert not hub.requests


def test_the_hub_is_not_asked_for_files_that_bert_lacks(hub):
    load_encoder("bert")
    assert not {"sentence_bert_config.json", "modules.json"} & {name for _, name in hub.requests}


def test_a_hub_id_is_stored_with_its_commit_and_needs_no_network_again(hub, bert):
    (bert / "modules.json").unlink()  # The lack of a file is remembered too.
    name = load_encoder("someone/model").name
    hub.requests.clear()
    assert name == f"someone/model@{MAIN}" == load_encoder("someone/model").name
    assert load_encoder(name).digest == load_encoder(bert).digest and not hub.requests


def test_resnet_weights_that_release_1_downloaded_need_no_network(hub, bert):
    from huggingface_hub import hf_hub_download

    write_resnet(bert / "model.safetensors")
    hf_hub_download("timm/resnet18.a1_in1k", "model.safetensors")
    hub.requests.clear()
    wanted = hashlib.sha256((bert / "model.safetensors").read_bytes()).hexdigest()[:16]
    assert load_encoder("resnet18").digest == wanted and not hub.requests


@pytest.mark.parametrize("name", ["minilm", "resnet50"])
def test_a_cut_download_is_one_line_and_the_next_try_works(hub, bert, monkeypatch, name):
    monkeypatch.setattr(time, "sleep", lambda _: None)  # Between the hub client's retries.
    hub.cut = True
    with pytest.raises(WeightsUnavailable, match=r"^cannot download model.safetensors .*again.*$"):
        load_encoder(name)
    hub.cut = False
    load_encoder(name)
    assert hub.requests[-1] == (PUBLISHED[name].split("@")[1], "model.safetensors")


def test_without_a_network_nothing_is_retried(hub, monkeypatch):
    hub.shutdown()
    hub.server_close()
    waits = []
    monkeypatch.setattr(time, "sleep", waits.append)
    with pytest.raises(WeightsUnavailable, match="check the network"):
        load_encoder("dinov2")
    with pytest.raises(WeightsUnavailable, match="check the network"):
        pretrained.locate("resnet18", True)
    assert not waits


def test_a_mistyped_folder_is_not_blamed_on_the_network(hub):
    with pytest.raises(InputError, match=r"nobody/model is not a folder here.*check the name"):
        load_encoder("nobody/model")


def test_another_family_is_refused_before_its_weights_are_downloaded(hub, bert):
    edit(bert / "config.json", model_type="gpt2")
    with pytest.raises(InputError, match=r"someone/model is a model of type gpt2.*BERT.*DINOv2"):
        load_encoder("someone/model")
    assert {name for _, name in hub.requests} == {"config.json"}


@pytest.mark.parametrize(
    ("file", "changes", "message"),
    [
        ("config.json", {"hidden_act": "relu"}, "hidden_act = 'relu'"),
        ("config.json", {"position_embedding_type": "relative_key"}, "only 'absolute'"),
        ("config.json", {"num_hidden_layers": 3}, "layer.2.* is missing"),
        ("config.json", {"intermediate_size": 8}, "has shape"),
        ("config.json", {"hidden_size": None}, "settings of .* are incomplete"),
        ("1_Pooling/config.json", {"pooling_mode_max_tokens": True}, "pools by mean and max"),
        ("1_Pooling/config.json", {"pooling_mode": "lasttoken"}, "pools by lasttoken"),
    ],
)
def test_a_variant_that_would_get_wrong_features_is_refused(bert, file, changes, message):
    edit(bert / file, **changes)
    with pytest.raises(InputError, match=message):
        embed_texts(["hi"], bert)


def test_a_further_step_after_pooling_is_refused(bert):
    (bert / "modules.json").write_text('[{"type": "sentence_transformers.models.Dense"}]')
    with pytest.raises(InputError, match="has a Dense step"):
        load_encoder(bert)


@pytest.mark.parametrize("file", ["config.json", "tokenizer.json", "model.safetensors"])
def test_a_cut_or_missing_file_is_named(bert, file):
    (bert / file).write_bytes((bert / file).read_bytes()[:-20])
    with pytest.raises(InputError, match=f"{file} is not (a )?whole"):
        embed_texts(["hi"], bert)
    (bert / file).unlink()
    with pytest.raises(InputError, match=f"has no {file}"):
        embed_texts(["hi"], bert)


def test_the_digest_follows_the_settings_and_not_the_folder(bert, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(bert, "copy")
    assert load_encoder("copy").name == str(tmp_path / "copy")
    assert load_encoder("copy").digest == load_encoder(bert).digest
    edit(bert / "sentence_bert_config.json", max_seq_length=30)
    assert load_encoder("copy").digest != load_encoder(bert).digest


def test_naming_the_weights_file_of_a_folder_means_the_folder(tmp_path):
    folder = write_dinov2(tmp_path)
    assert load_encoder(folder / "model.safetensors").name == str(folder)
