import os

from jaxnoise.data.tables._csv import write_csv


def test_a_link_is_written_through(tmp_path):
    (tmp_path / "link.csv").symlink_to(tmp_path / "real.csv")
    write_csv(tmp_path / "link.csv", ["id"], [[1]])
    assert (tmp_path / "real.csv").read_bytes() == b"id\r\n1\r\n"


def test_a_pipe_is_written_into(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    with os.fdopen(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        write_csv(pipe, ["id"], [[1]])
        assert reader.read() == b"id\r\n1\r\n"
