"""A write that fails leaves the old file, and one that works changes only its contents."""

import errno
import os
import resource
import stat
from contextlib import contextmanager
from pathlib import Path

import pytest

import stats_core as sc
from countlab.plots.chart import Chart, Line
from stats_core.io.saving import save

OLD = b"a week of work\n"


@contextmanager
def room_for(size):
    """Like a full disk, this lets a write start and then fails it."""
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.mark.parametrize("link", [None, os.symlink, os.link])
@pytest.mark.parametrize("room", [4, 40])
def test_a_failed_write_changes_nothing(tmp_path, link, room):
    (path := tmp_path / "old.txt").write_bytes(OLD)
    if link:
        link(path, path := tmp_path / "link.txt")
    before = contents(tmp_path)
    for target in (path, tmp_path / "new.txt"):
        with pytest.raises(OSError, match=target.name), room_for(room):
            sc.write(sc.known(s=1, b=2, n=3), target)
    assert contents(tmp_path) == before


def test_a_failed_plot_changes_nothing(tmp_path):
    chart, path = Chart([Line([0, 1], [0, 1])]), tmp_path / "plot.svg"
    chart.save(path)
    before = contents(tmp_path)
    with pytest.raises(OSError, match="too large"), room_for(100):
        chart.save(path)
    assert contents(tmp_path) == before


@pytest.mark.parametrize("link", [os.symlink, os.link])
def test_links_and_permissions_stay(tmp_path, link):
    (path := tmp_path / "file").write_bytes(OLD)
    path.chmod(0o660)
    link(path, tmp_path / "link")
    save(tmp_path / "link", b"new")
    assert contents(tmp_path) == {"file": b"new", "link": b"new"}
    assert path.samefile(tmp_path / "link")
    assert stat.S_IMODE(path.stat().st_mode) == 0o660


def test_a_new_file_is_like_any_other(tmp_path):
    (tmp_path / "plain").touch()
    (tmp_path / "link").symlink_to(name := "n" * 255)
    save(tmp_path / "link", b"new")
    assert (tmp_path / name).stat().st_mode == (tmp_path / "plain").stat().st_mode


@pytest.mark.skipif(os.geteuid() == 0, reason="root may write anything")
def test_a_read_only_file_is_refused(tmp_path):
    (path := tmp_path / "file").write_bytes(OLD)
    path.chmod(0o444)
    with pytest.raises(PermissionError):
        save(path, b"new")
    assert contents(tmp_path) == {"file": OLD}


def test_a_file_mounted_into_a_container(tmp_path, monkeypatch):
    def busy(*_):
        raise OSError(errno.EBUSY, "Device or resource busy")

    monkeypatch.setattr(Path, "replace", busy)
    (tmp_path / "file").write_bytes(OLD)
    save(tmp_path / "file", b"new")
    assert contents(tmp_path) == {"file": b"new"}


def test_streams_are_written_to_and_not_replaced(tmp_path, capfd):
    print("before", end=" ")
    save("/dev/stdout", b"after")
    assert capfd.readouterr().out == "before after"
    os.mkfifo(pipe := tmp_path / "pipe")
    with os.fdopen(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        save(pipe, b"new")
        assert reader.read() == b"new"
    assert pipe.is_fifo()
