"""The other files that a file may name: those beside it on the disk, or those given with it."""

import os
import posixpath
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from stats_core.errors import InputError, shown
from stats_core.io.analysis import MAX_BYTES, check_size, listed, located


@dataclass(frozen=True)
class Files:
    """The files that one file may name. Without a `folder`, the disk is never touched."""

    members: Mapping[str, bytes] = field(default_factory=dict)
    folder: Path | None = None
    base: str = ""
    """The folder among `members` that names are relative to."""

    def member(self, name: str) -> str | None:
        """The member at that path or, since an upload loses its folders, the only one so named."""
        if (path := posixpath.normpath(posixpath.join(self.base, name))) in self.members:
            return path
        if name in self.members:
            return name
        same = [each for each in self.members if Path(each).name == Path(name).name]
        return same[0] if len(same) == 1 else None

    def read(self, name: str, others: Iterable[str] = ()) -> bytes:
        """If it was not given, the error also names those of the `others` that were not."""
        if (member := self.member(name)) is not None:
            return self.members[member]
        if self.folder is not None:
            with located(name):
                return read_bytes(self.folder / name, regular=True)
        lacking = [each for each in others if each != name and self.member(each) is None]
        advice = f"Add it{f', and {listed(lacking)}' * bool(lacking)}."
        given = f" There are only {listed(list(self.members))}." if self.members else ""
        raise InputError(
            "file",
            f"{shown(name)} must be given together with the file that names it. {advice}{given}",
        )


def read_bytes(path: str | os.PathLike[str], *, regular: bool = False) -> bytes:
    """A file's contents. If it must be `regular`, a pipe or a device is refused, not waited for."""
    try:
        if regular and Path(path).exists() and not Path(path).is_file():
            raise InputError("file", "It is not a file.")
        with Path(path).open("rb") as file:
            data = file.read(MAX_BYTES + 1)
    except IsADirectoryError:
        advice = "Give the datacard, workspace or table in it."
        raise InputError("file", f"It is a folder. {advice}") from None
    except (OSError, ValueError) as error:
        raise InputError("file", f"Cannot be read: {getattr(error, 'strerror', error)}.") from None
    check_size("bytes", len(data), MAX_BYTES)
    return data
