import io
import os
import stat
from pathlib import Path

import jax
import pytest
from jax import export
from matplotlib.figure import Figure

from jaxnoise import InputError, _files
from jaxnoise._files import check_output, write_output


def plot(inches):
    Figure(figsize=inches).savefig(file := io.BytesIO(), dpi=120)
    return file.getvalue()


def page(line):
    return b"<!doctype html>\n<style>%b</style>\n%b" % (b"p {}\n" * 3000, line)


@pytest.fixture(scope="module")
def files():
    """Contents, and the form that each has. The first of a form is as release 1.0 wrote it."""
    model = export.export(jax.jit(lambda x: 2 * x))(1.0).serialize()
    return {
        b"id,predicted,confidence\r\n0,a,0.9\r\n": _files.PREDICTIONS,
        b"\xef\xbb\xbfid,predicted,confidence,predicted_2,confidence_2\r\n": _files.PREDICTIONS,
        b"id,label,suggested,score,flag\r\n": _files.ISSUES,
        b"id,label,suggested,score,flag,outlier,copy_of,in_test\r\n": _files.ISSUES,
        b"id,label,confidence\r\n": _files.CONSENSUS,
        b"annotator,votes,accuracy\r\n": _files.ANNOTATORS,
        b'{\n "noise_rate": 0.1,\n "noise_rate_range": [0, 1]}': _files.AUDIT_SUMMARY,
        page(b'<p class="eyebrow">jaxnoise audit \xc2\xb7 9 examples'): _files.AUDIT_PAGE,
        page(b'<meta name="generator" content="jaxnoise audit">'): _files.AUDIT_PAGE,
        page(b'<p class="eyebrow">jaxnoise report</p>'): _files.RUNS_PAGE,
        plot((11, 3.6)): _files.DEMO_PLOT,
        bytes(model): _files.EXPORTED_MODEL,
        b"id,label\n1,a\n": None,
        b"id,predicted,confidence,my notes\n": None,
        b"id,label,suggested,score,flag,checked\n": None,
        b'{"noise_rate": 0.1}': None,
        page(b"<p>Notes on a jaxnoise report and a jaxnoise audit</p>"): None,
        plot((4, 3)): None,
    }


def test_only_an_output_of_the_same_form_may_be_replaced(tmp_path, files):
    path = tmp_path / "out"
    for form in set(files.values()) - {None}:
        for content, its_form in {**files, b"": form}.items():
            path.write_bytes(content)
            if its_form == form:
                check_output(path, form)
            else:
                with pytest.raises(InputError, match=f"will not overwrite .* {form.name}"):
                    check_output(path, form)


def test_a_place_that_cannot_take_a_file_is_refused_before_the_work(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(InputError, match="is a folder"):
        check_output(tmp_path, _files.ISSUES)
    with pytest.raises(InputError, match="file is not a folder"):
        check_output(tmp_path / "file" / "new" / "out.csv", _files.ISSUES)
    check_output(tmp_path / "new" / "out.csv", _files.ISSUES)
    assert not (tmp_path / "new").exists()


def test_a_failed_write_leaves_the_old_file_and_no_other(tmp_path, monkeypatch):
    def full_disk(_):
        raise OSError(28, "No space left on device")

    write_output(path := tmp_path / "new" / ("x" * 250), b"old")
    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(InputError, match="No space left"):
        write_output(path, b"new")
    assert [file.read_bytes() for file in path.parent.iterdir()] == [b"old"]


def test_a_link_stays_a_link_and_a_private_file_private(tmp_path):
    (target := tmp_path / "target").touch(0o600)
    (link := tmp_path / "link").symlink_to(target)
    write_output(link, b"new")
    assert link.is_symlink()
    assert (target.read_bytes(), stat.S_IMODE(target.stat().st_mode)) == (b"new", 0o600)


def test_a_pipe_is_written_to(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    with os.fdopen(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        check_output(pipe, _files.PREDICTIONS)
        write_output(pipe, b"rows")
        assert reader.read() == b"rows"


def test_output_that_the_shell_appends_to_a_file_is_appended(tmp_path):
    (log := tmp_path / "log").write_bytes(b"earlier ")
    with log.open("ab") as opened:
        path = Path(f"/dev/fd/{opened.fileno()}")
        check_output(path, _files.PREDICTIONS)
        write_output(path, b"later")
    assert log.read_bytes() == b"earlier later"
