"""The named sets, from archives in the official formats that are served on loopback."""

import gzip
import hashlib
import http.server
import io
import struct
import subprocess
import sys
import tarfile
import threading

import numpy as np
import pytest

from jaxnoise import InputError, data
from jaxnoise.data.sets import _download
from jaxnoise.data.sets._download import registered_files

RNG = np.random.default_rng(0)
GREY = RNG.integers(256, size=(12, 28, 28), dtype=np.uint8)
COLOUR = RNG.integers(256, size=(12, 32, 32, 3), dtype=np.uint8)
LABELS = np.array([3, 1, 4, 0, 5, 9, 2, 6, 8, 7, 1, 0], np.uint8)


def mnist_files():
    files = {}
    for prefix, rows in (("train", slice(10)), ("t10k", slice(10, None))):
        images, labels = GREY[rows], LABELS[rows]
        content = struct.pack(">4i", 2051, *images.shape) + images.tobytes()
        files[f"{prefix}-images-idx3-ubyte.gz"] = gzip.compress(content)
        content = struct.pack(">2i", 2049, len(labels)) + labels.tobytes()
        files[f"{prefix}-labels-idx1-ubyte.gz"] = gzip.compress(content)
    return files


def cifar_files(classes):
    def records(start, stop):
        return b"".join(
            bytes([label] if classes == 10 else [label // 5, label])
            + b"".join(image[..., channel].tobytes() for channel in range(3))
            for image, label in zip(COLOUR[start:stop], LABELS[start:stop], strict=True)
        )

    names = "".join(f"name_{i}\n" for i in range(classes)).encode() + b"\n"
    if classes == 10:
        members = {f"data_batch_{i + 1}.bin": records(2 * i, 2 * i + 2) for i in (3, 0, 4, 2, 1)}
        members |= {"test_batch.bin": records(10, 12), "batches.meta.txt": names}
    else:
        members = {"train.bin": records(0, 10), "test.bin": records(10, 12)}
        members |= {"fine_label_names.txt": names}
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:gz") as archive:
        for name, content in members.items():
            folder = "cifar-10-batches-bin" if classes == 10 else "cifar-100-binary"
            member = tarfile.TarInfo(f"{folder}/{name}")
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return {f"cifar-{classes}-binary.tar.gz": buffer.getvalue()}


FILES = {
    "mnist": mnist_files(),
    "fashion_mnist": mnist_files(),
    "cifar10": cifar_files(10),
    "cifar100": cifar_files(100),
}


class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        _, name, file = self.path.split("/")
        content, fault = FILES[name][file], self.server.fault
        asked = int(self.headers.get("Range", "bytes=0-")[6:-1])
        start = 0 if fault == "no ranges" else asked
        self.server.starts.append(asked)
        self.send_response(404 if fault == "gone" else 206 if start else 200)
        self.send_header("Content-Length", str(len(content) - start))
        self.end_headers()
        faulty = {"cut": content[:1000], "corrupt": content[::-1]}
        self.wfile.write(faulty.get(fault, content[start:]))

    def log_message(self, *arguments):
        pass


@pytest.fixture
def server(tmp_path, monkeypatch):
    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.fault, server.starts = None, []

        def on_loopback(name):
            address = f"http://127.0.0.1:{server.server_port}/{name}"
            return [
                _download.Remote(f"{address}/{file}", len(body), hashlib.sha256(body).hexdigest())
                for file, body in FILES[name].items()
            ]

        monkeypatch.setattr(_download, "registered_files", on_loopback)
        monkeypatch.setenv("JAXNOISE_DATA_DIR", str(tmp_path))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


@pytest.mark.parametrize("name", FILES)
def test_tfds_registers_the_files_that_are_unpacked(name):
    remotes = registered_files(name)
    assert {remote.name for remote in remotes} == set(FILES[name])
    assert all(len(remote.sha256) == 64 and remote.size > 0 for remote in remotes)


@pytest.mark.parametrize("name", FILES)
def test_a_named_set_is_fetched_once_and_keeps_its_order(server, tmp_path, name):
    data.load(name)
    splits = data.load(name)

    images = COLOUR if name.startswith("cifar") else GREY[..., None]
    np.testing.assert_array_equal(np.concatenate([splits.train.inputs, splits.test.inputs]), images)
    np.testing.assert_array_equal(np.concatenate([splits.train.labels, splits.test.labels]), LABELS)
    assert len(server.starts) == len(FILES[name])
    assert list(tmp_path.rglob("*.gz")) == []


def test_cifar100_has_names_and_coarse_labels(server):
    assert data.load("cifar100").train.schema.class_names[3] == "name_3"
    assert data.load("cifar100", labels="coarse").train.labels.tolist() == [*LABELS[:10] // 5]


@pytest.mark.parametrize("then", [None, "no ranges"])
def test_an_interrupted_download_continues(server, tmp_path, then):
    server.fault = "cut"
    with pytest.raises(InputError, match="run again to continue"):
        data.load("cifar10")
    assert not (tmp_path / "cifar10.npz").exists()

    server.fault = then
    np.testing.assert_array_equal(data.load("cifar10").train.inputs, COLOUR[:10])
    assert server.starts == [0, 1000]


@pytest.mark.parametrize(("fault", "message"), [("corrupt", "wrong checksum"), ("gone", "404")])
def test_a_bad_download_is_not_kept(server, fault, message):
    server.fault = fault
    with pytest.raises(InputError, match=message):
        data.load("cifar10")
    server.fault = None
    np.testing.assert_array_equal(data.load("cifar10").train.inputs, COLOUR[:10])


def test_a_file_saved_by_hand_is_used(server, tmp_path):
    (tmp_path / "downloads" / "cifar10").mkdir(parents=True)
    for file, content in FILES["cifar10"].items():
        (tmp_path / "downloads" / "cifar10" / file).write_bytes(content)
    assert (len(data.load("cifar10").train), server.starts) == (10, [])


@pytest.mark.slow
def test_a_cached_set_needs_no_heavy_library(server):
    data.load("mnist")
    script = (
        "import sys; from jaxnoise import data; data.load('mnist'); "
        "print({'tensorflow_datasets', 'duckdb', 'sklearn', 'PIL'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"
