"""Which files belong together, when they come one after another."""

import re
from collections.abc import Mapping
from contextlib import suppress
from fnmatch import fnmatchcase
from pathlib import PurePosixPath

from stats_core.errors import InputError
from stats_core.io.archives import unpacked
from stats_core.io.base import File
from stats_core.io.covariance import looks_like_matrix
from stats_core.io.formats import FORMATS
from stats_core.io.signal_table import SIGNALS_FILE, THEORY_FILE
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
_SHAPES_FILE = re.compile(rb"(?m)^[ \t]*shapes(?:[ \t]+\S+){2}[ \t]+(?!FAKE\s)(\S+)")
_HEAD = 200_000
"""No more bytes of a file are parsed. A longer matrix is known by its name."""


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
        before, after = _kinds(held, new)
    except InputError:  # reading the new files says what is damaged, if it is one of them
        return dict(new)
    had, came = set().union(*before.values()), set().union(*after.values())
    models = (had | came) & _MODELS

    def serve(kinds: set[str]) -> bool:
        return all(_SERVES.get(kind, set()) & (models or _MODELS) for kind in kinds)

    replaced = {name for name in held if name in new or before[name] & came - {"histograms"}}
    if not had & _MODELS:
        replaced |= {name for name in held if not serve(before[name])}
    elif not serve(came) or any(before[name] & _MODELS for name in replaced):
        return dict(new)
    return {name: data for name, data in held.items() if name not in replaced} | dict(new)


def _kinds(*groups: Mapping[str, bytes]) -> list[dict[str, set[str]]]:
    """For each file of each group, the kinds that it is or holds."""
    opened = [{name: unpacked({name: data}) for name, data in each.items()} for each in groups]
    named = {
        PurePosixPath(re.sub(r"\$[A-Z]+", "*", path.decode(errors="replace"))).name
        for group in opened
        for members in group.values()
        for data in members.values()
        for path in _SHAPES_FILE.findall(data[:_HEAD])
    }
    return [
        {name: {_kind(*each, named) for each in members.items()} for name, members in group.items()}
        for group in opened
    ]


def _kind(path: str, data: bytes, histogram_files: set[str]) -> str:
    name, head = PurePosixPath(path).name, File(data[:_HEAD], {})
    if data.startswith(b"root\0") or any(fnmatchcase(name, each) for each in histogram_files):
        return "histograms"
    if looks_like_patch(data):
        return "patch"
    if SIGNALS_FILE.fullmatch(name):
        return "signals"
    if THEORY_FILE.fullmatch(name):
        return "theory"
    with suppress(InputError):
        kind = next(each.name for each in FORMATS if each.recognises(head))
        if kind != "table":
            return "shape card" if _SHAPES_FILE.search(head.data) else kind
        is_matrix = re.search("(?i)cov|corr", name) if data[_HEAD:] else looks_like_matrix(head)
        return "matrix" if is_matrix else kind
    return "unreadable"
