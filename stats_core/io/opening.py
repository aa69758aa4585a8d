"""From what a caller gives to the one file that is read, with those that it may name."""

import os
from collections.abc import Callable, Mapping
from pathlib import Path, PurePosixPath
from typing import TypeAlias

from stats_core.errors import InputError, shown
from stats_core.io.analysis import MAX_BYTES, check_size, listed
from stats_core.io.archives import unpacked
from stats_core.io.base import File, Given, Options, contents
from stats_core.io.covariance import looks_like_matrix
from stats_core.io.files import Files, read_bytes
from stats_core.io.workspace.patches import looks_like_patch

Source: TypeAlias = Given | Mapping[str, bytes]
"""One file, or several by name, as uploaded together. Those can reach nothing on the disk."""

_PROSE = (".md", ".pdf", ".png", ".root", ".py", ".sh")


def opened(source: Source, options: Options, is_model: Callable[[File], bool]) -> File:
    """Of several files, the one for which `is_model` holds is read, or else the one table."""
    folder = home = None
    if isinstance(source, Mapping):
        given = dict(source)
    elif (data := contents(source)) is not None:
        given, home = {"": data}, Path()
    else:
        path = Path(os.fsdecode(source))
        given = {path.name: read_bytes(path)}
        folder = home = path.parent
    check_size("bytes", sum(map(len, given.values())), MAX_BYTES)
    members = unpacked(given)
    if home and (chosen := options.get("folder")) is not None:
        folder = Path(chosen)
    if members.keys() == given.keys() and len(members) == 1:
        [(name, data)] = members.items()
        return File(data, options, name, Files({}, folder), home)
    name, options = _main(members, options, is_model)
    files = Files(members, base=str(PurePosixPath(name).parent))
    return File(members[name], options, name, files, home)


def _main(
    members: dict[str, bytes], options: Options, is_model: Callable[[File], bool]
) -> tuple[str, Options]:
    files, chosen = Files(members), None
    if (wanted := options.get("member")) is not None and not (chosen := files.member(wanted)):
        raise InputError("member", f"{shown(wanted)} is not one of {listed(list(members))}.")
    matrix = options.get("covariance")
    candidates = [
        File(data, {}, name)
        for name, data in members.items()
        if not (name.lower().endswith(_PROSE) or looks_like_patch(data))
        and not (isinstance(matrix, str) and files.member(matrix) == name)
    ]
    if matrix is None and len(candidates) == 2 and not any(map(is_model, candidates)):
        first, second = sorted(candidates, key=looks_like_matrix)
        is_pair = looks_like_matrix(second) and not looks_like_matrix(first)
        if is_pair and chosen in (None, first.name):
            return first.name, options | {"covariance": second.name}
    if chosen:
        return chosen, options
    if not candidates:
        found = f", only {listed(list(members))}" if members else ""
        raise InputError("file", f"There is no datacard, workspace or table{found}.")
    models = list(filter(is_model, candidates))
    if len(names := [each.name for each in models or candidates]) > 1:
        raise InputError("member", f"Any of {listed(names)} could be read. Choose one (--member).")
    return names[0], options
