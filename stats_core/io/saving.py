"""The one way to write a file: whole, or not at all."""

import errno
import os
import shutil
import stat
import sys
from collections.abc import Mapping
from contextlib import ExitStack, suppress
from pathlib import Path

from stats_core.errors import InputError

_MAX_LINKS = 40
_CANNOT_SWAP = (errno.EACCES, errno.EPERM, errno.EROFS, errno.EBUSY)
"""A folder that is not ours, a file with another owner, or a file mounted into a container."""


def save(path: str | os.PathLike[str], data: bytes) -> None:
    """Write `data` to `path`. If that fails with an `OSError`, what was there is left as it was.

    An existing file keeps its links, owner and permissions. Devices, pipes and names of open
    streams, such as /dev/stdout, are written to and never replaced.
    """
    target = Path(path)
    try:
        if (descriptor := _descriptor(target)) is not None:
            sys.stdout.flush()
            # Opening it by name would empty a file that the shell appends to.
            with os.fdopen(descriptor, "wb", closefd=False) as stream:
                stream.write(data)
        elif target.is_file():
            _replace(target.resolve(), data)
        elif target.exists():
            target.write_bytes(data)
        else:
            _swap(Path(os.path.realpath(target)), data, None)
    except OSError as error:
        raise OSError(error.errno, error.strerror, os.fspath(path)) from None


def save_together(path: str | os.PathLike[str], data: bytes, beside: Mapping[str, bytes]) -> None:
    """Save a file after those that it names. If that fails, no new one is left behind."""
    target = Path(path)
    if beside and target.exists() and not would_replace(target):
        raise InputError("file", f"{target} is no plain file, so nothing can be saved beside it.")
    with ExitStack() as undo:
        for name, contents in beside.items():
            if not (other := target.with_name(name)).exists():
                undo.callback(other.unlink, missing_ok=True)
            save(other, contents)
        save(path, data)
        undo.pop_all()


def would_replace(path: str | os.PathLike[str]) -> bool:
    """Whether `save` would take the place of a file's contents."""
    return _descriptor(Path(path)) is None and Path(path).is_file()


def _descriptor(path: Path) -> int | None:
    """The open stream that `path` stands for, if it leads into /dev/fd."""
    for _ in range(_MAX_LINKS):
        if path.name.isdecimal() and os.path.realpath(path.parent) == os.path.realpath("/dev/fd"):
            return int(path.name)
        if not path.is_symlink():
            return None
        path = path.parent / path.readlink()
    raise OSError(errno.ELOOP, os.strerror(errno.ELOOP))


def _replace(path: Path, data: bytes) -> None:
    os.close(os.open(path, os.O_WRONLY))  # a swap alone would ignore that the file is read-only
    old = path.stat()
    if old.st_nlink == 1:
        try:
            return _swap(path, data, old)
        except OSError as error:
            if error.errno not in _CANNOT_SWAP:
                raise
    return _overwrite(path, data)


def _swap(path: Path, data: bytes, old: os.stat_result | None) -> None:
    """Write a new file beside `path`, and give it that name once it is complete."""
    draft = path.with_name(f".countlab-{os.urandom(8).hex()}")
    draft.touch(stat.S_IMODE(old.st_mode) if old else 0o666, exist_ok=False)
    try:
        with draft.open("wb") as file:
            if old:
                if sys.platform != "win32":
                    os.chown(draft, old.st_uid, old.st_gid)
                shutil.copystat(path, draft)
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def _overwrite(path: Path, data: bytes) -> None:
    """Write in place. The old contents keep their room on the disk, so they can be put back."""
    old = path.read_bytes()
    try:
        _write_over(path, data)
    except BaseException:
        with suppress(OSError):
            _write_over(path, old)
        raise


def _write_over(path: Path, data: bytes) -> None:
    with path.open("r+b") as file:
        file.write(data)
        file.flush()
        os.fsync(file.fileno())
        file.truncate()
