"""What each of several files is, and which of them belong together."""

import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from fnmatch import fnmatchcase
from pathlib import PurePosixPath

from stats_core.errors import InputError
from stats_core.io.archives import unpacked
from stats_core.io.base import File
from stats_core.io.covariance import looks_like_matrix
from stats_core.io.formats import FORMATS, preview
from stats_core.io.signal_table import names_bins_of
from stats_core.io.workspace.patches import looks_like_patch

_MODELS = {"workspace", "datacard", "shape card", "table"}
_SERVES = {
    "patch": {"workspace"},
    "histograms": {"shape card"},
    "matrix": {"table"},
    "signals": _MODELS,
    "theory": _MODELS,
}
"""The kinds of file that complete a model, with the models that each can complete."""
_KNOWN_BY_NAME = {
    "signals": re.compile(r"(?i)(signals|signal.?points|points|grid)\.(csv|tsv|txt|dat|xlsx)"),
    "theory": re.compile(r"(?i)(theory|xsecs?|cross.?sections?)\.(csv|tsv|txt|dat|xlsx)"),
    "other": re.compile(r"(?i).*\.(md|pdf|png|py|sh)"),
}
_SHAPES_FILE = re.compile(rb"(?m)^[ \t]*shapes(?:[ \t]+\S+){2}[ \t]+(?!FAKE\s)(\S+)")
_HEAD = 200_000
"""No more bytes of a file are parsed. A longer matrix is known by its name."""
_FEW_FILES = 10
"""Among more files than this, as in a scan with one for each mass, no table is parsed."""


def gathered(held: Mapping[str, bytes], new: Mapping[str, bytes]) -> dict[str, bytes]:
    """The `new` files, and those of the `held` ones that they complete or are completed by.

    A second model starts afresh, and so does a file that cannot serve the model that is held.
    A patch, a matrix or a table of signals takes the place of the one before it.

    Parameters
    ----------
    held, new
        The bytes of files by name. Any may be an archive.
    """
    if not held:
        return dict(new)
    try:
        before, after = _kinds_by_file(held, new)
    except InputError:  # reading the new files says what is damaged, if it is one of them
        return dict(new)
    had, came = set().union(*before.values()), set().union(*after.values())
    models = (had | came) & _MODELS

    def serve(own: set[str]) -> bool:
        return all(_SERVES.get(kind, set()) & (models or _MODELS) for kind in own)

    replaced = {name for name in held if name in new or before[name] & came - {"histograms"}}
    if not had & _MODELS:
        replaced |= {name for name in held if not serve(before[name])}
    elif not serve(came) or any(before[name] & _MODELS for name in replaced):
        return dict(new)
    return {name: data for name, data in held.items() if name not in replaced} | dict(new)


def model_names(files: Mapping[str, bytes]) -> list[str]:
    """The datacards, workspaces and yield tables among some files, and inside their archives.

    Parameters
    ----------
    files
        The bytes of files by name.
    """
    return [name for name, kind in kinds(unpacked(files)).items() if kind in _MODELS]


def kinds(members: Mapping[str, bytes], among: Iterable[str] | None = None) -> dict[str, str]:
    """What each file is, as the others show it. Only those `among` them are looked at."""
    histograms = {
        PurePosixPath(re.sub(r"\$[A-Z]+", "*", path.decode(errors="replace"))).name
        for data in members.values()
        for path in _SHAPES_FILE.findall(data[:_HEAD])
    }
    return {
        name: _kind(name, members, histograms) for name in (members if among is None else among)
    }


def _kinds_by_file(*groups: Mapping[str, bytes]) -> list[dict[str, set[str]]]:
    """For each file of each group, the kinds that it is or holds."""
    members = {
        (number, name, f"{number}/{name}/{path}"): content
        for number, group in enumerate(groups)
        for name, data in group.items()
        for path, content in unpacked({name: data}).items()
    }
    kind_at = kinds({path: content for (_, _, path), content in members.items()})
    found: list[dict[str, set[str]]] = [{name: set() for name in group} for group in groups]
    for number, name, path in members:
        found[number][name].add(kind_at[path])
    return found


def _kind(path: str, members: Mapping[str, bytes], histograms: set[str]) -> str:
    name, data = PurePosixPath(path).name, members[path]
    if data.startswith(b"root\0") or any(fnmatchcase(name, each) for each in histograms):
        return "histograms"
    if looks_like_patch(data):
        return "patch"
    for kind, names in _KNOWN_BY_NAME.items():
        if names.fullmatch(name):
            return kind
    head = File(data if data.startswith(b"PK") else data[:_HEAD], {})
    with suppress(InputError):
        kind = next(each.name for each in FORMATS if each.recognises(head))
        if kind != "table":
            return "shape card" if _SHAPES_FILE.search(head.data) else kind
        if len(members) > _FEW_FILES:
            return kind
        if re.search("(?i)cov|corr", name) if data[_HEAD:] else looks_like_matrix(head):
            return "matrix"
        others = [each[: 5 * _HEAD] for other, each in members.items() if other != path]
        return "signals" if _is_signal_table(head, others) else kind
    return "other"


def _is_signal_table(file: File, others: list[bytes]) -> bool:
    with suppress(InputError):
        if any(column.role in ("n", "b") for column in preview(file.data)):
            return False
    with suppress(InputError):
        return names_bins_of(file, others)
    return False
