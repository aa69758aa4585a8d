"""pyhf workspaces, and the patches that give them signals."""

import re
from functools import partial
from pathlib import PurePath

from stats_core.errors import InputError
from stats_core.io.analysis import located
from stats_core.io.base import File, Format, Reader, Written
from stats_core.io.workspace.json_node import Node
from stats_core.io.workspace.modifiers import shared_samples
from stats_core.io.workspace.patches import Point, belongs_to, looks_like_patch, points_of
from stats_core.io.workspace.reader import read_point, read_workspace
from stats_core.io.workspace.writer import workspace_text


def _points(file: File) -> dict[str, Reader]:
    """Those of the option `patch`, or else of the patches that came with the workspace."""
    if (option := file.options.get("patch")) is None:
        others = (File(data, {}, name) for name, data in file.files.members.items())
        patches = [each for each in others if each.name != file.name]
    else:
        patches = list(file.given(option).values())
    if option is None or len(patches) > 1:
        patches = [each for each in patches if looks_like_patch(each.data)]
    workspace, measurement = Node.parse(file.text), file.options.get("measurement")
    if not patches and option is not None:
        raise InputError("patch", "There is no JSON patch or pyhf patch set in this archive.")
    if not patches:
        return {"": Reader(partial(read_workspace, workspace, measurement))}
    read = partial(read_point, workspace, measurement, shared_samples(workspace))
    own = _own_points(file, workspace, patches)
    return {each.name: Reader(partial(read, each), each.coordinates) for each in own}


def _own_points(file: File, workspace: Node, patches: list[File]) -> list[Point]:
    """HEPData's archives hold several workspaces, each in a folder with its own patches."""
    documents = {}
    for patch in patches:
        with located(patch.name or "patch"):
            documents[patch.name] = Node.parse(patch.text)
    chosen = list(documents)
    if len(documents) > 1:
        sets = [name for name in documents if isinstance(documents[name].value, dict)]
        beside = [name for name in documents if PurePath(name).parent == PurePath(file.name).parent]
        chosen = (
            [name for name in sets if belongs_to(documents[name], workspace)] or beside or chosen
        )
    points = []
    for name in chosen:
        with located(name or "patch"):
            stem = re.sub(r"^patch[._]|(\.json)?(\.gz)?$", "", PurePath(name).name) or "patch"
            points += points_of(documents[name], stem, workspace)
    return points


FORMAT = Format(
    "workspace",
    lambda file: not file.is_workbook and re.match(r"\s*+(\{|\[\s*+[{\]]|//)", file.text),
    _points,
    lambda description: Written(workspace_text(description)),
)
