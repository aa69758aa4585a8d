"""A visitor's files, as the two parameters of an `Upload` hold them: as bytes and names."""

import base64
import io
import zipfile
from collections.abc import Mapping

import stats_core as sc

_BETWEEN_NAMES = " / "


def file_names(names: str) -> list[str]:
    return names.split(_BETWEEN_NAMES)


def files_in(content: bytes | None, names: str) -> dict[str, bytes]:
    """Return the bytes of each file by its name."""
    if content is None:
        return {}
    if len(listed := file_names(names)) == 1:
        return {names: content}
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        return {name: archive.read(str(index)) for index, name in enumerate(listed)}


def packed(files: Mapping[str, bytes]) -> tuple[bytes | None, str]:
    """Return what `files_in` takes. One file stays as it is."""
    names = _BETWEEN_NAMES.join(files)
    if len(files) <= 1:
        return files.get(names), names
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        for index, data in enumerate(files.values()):
            archive.writestr(zipfile.ZipInfo(str(index)), data)
    return file.getvalue(), names


def as_sent(files: Mapping[str, bytes]) -> tuple[str, str]:
    """Return the two texts in which a browser sends files: base64 between commas, and names."""
    content = b",".join(map(base64.b64encode, files.values()))
    return content.decode(), _BETWEEN_NAMES.join(files)


def received(field: str, content: str, names: str) -> dict[str, bytes]:
    """Undo `as_sent`. An error is for the parameter `field`."""
    listed = file_names(names)
    if len(set(listed)) < len(listed):
        raise sc.InputError(field, "Two of the files have the same name. Rename one of them.")
    try:
        pairs = zip(listed, content.split(","), strict=True)
        return {name: base64.b64decode(text, validate=True) for name, text in pairs}
    except ValueError as error:
        raise sc.InputError(field, "The file did not arrive whole. Choose it again.") from error
