"""Unpacks .gz, tar and zip in memory, within the limit of size."""

import io
import posixpath
import re
from collections.abc import Iterator, Mapping
from pathlib import Path

from stats_core.errors import InputError
from stats_core.io.analysis import MAX_BYTES, check_size, gist

MAX_MEMBERS = 5_000

_GZIP, _ZIP = b"\x1f\x8b", b"PK\x03\x04"
_OFFICE = re.compile(rb"(?s)PK\x03\x04.{26}(?:\[Content_Types\]|xl/|mimetype)")
"""A member that marks a zip as a workbook or the like."""
_TAR_MAGIC = slice(257, 262)


def unpacked(given: Mapping[str, bytes]) -> dict[str, bytes]:
    """The files, with each .gz decompressed, and each archive replaced by its members."""
    sources: dict[str, dict[str, bytes]] = {}
    room = MAX_BYTES
    try:
        for outer, packed in given.items():
            files = sources[outer] = {}
            for name, member in _members(outer, _gunzipped(packed, room), room):
                files[name] = _gunzipped(member, room)
                room -= len(files[name])
                check_size("bytes once unpacked", MAX_BYTES - room, MAX_BYTES)
    except InputError:
        raise
    except Exception as error:  # each of gzip, zlib, tarfile and zipfile has errors of its own
        raise InputError("file", f"The archive is damaged or incomplete ({gist(error)}).") from None
    return _merged(sources)


def _merged(sources: dict[str, dict[str, bytes]]) -> dict[str, bytes]:
    """If different files have one name, each archive becomes a folder, so that none is lost."""
    merged = {name: data for files in sources.values() for name, data in files.items()}
    if all(merged[name] == data for files in sources.values() for name, data in files.items()):
        return merged
    return {
        name if name == outer else f"{outer}/{name}": data
        for outer, files in sources.items()
        for name, data in files.items()
    }


def _gunzipped(data: bytes, room: int) -> bytes:
    if not data.startswith(_GZIP):
        return data
    import gzip

    with gzip.open(io.BytesIO(data)) as file:
        data = file.read(room + 1)
    check_size("bytes once unpacked", MAX_BYTES - room + len(data), MAX_BYTES)
    return data


def _members(name: str, data: bytes, room: int) -> Iterator[tuple[str, bytes]]:
    """Nothing is extracted to the disk, so links and odd paths in an archive can do no harm."""
    if data[_TAR_MAGIC] == b"ustar":
        import tarfile

        with tarfile.open(fileobj=io.BytesIO(data), mode="r:") as tar:
            for count, item in enumerate(tar, 1):
                check_size("members", count, MAX_MEMBERS)
                if item.isfile() and _is_content(item.name) and (file := tar.extractfile(item)):
                    yield posixpath.normpath(item.name), file.read(room + 1)
    elif data.startswith(_ZIP) and not _OFFICE.search(data):
        import zipfile

        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            entries = [each for each in archive.infolist() if not each.is_dir()]
            check_size("members", len(entries), MAX_MEMBERS)
            check_size("bytes once unpacked", sum(each.file_size for each in entries), MAX_BYTES)
            for entry in filter(lambda each: _is_content(each.filename), entries):
                with archive.open(entry) as member:
                    yield posixpath.normpath(entry.filename), member.read(entry.file_size)
    else:
        yield name, data


def _is_content(path: str) -> bool:
    """macOS packs a hidden twin of each file."""
    return not Path(path).name.startswith(".")
