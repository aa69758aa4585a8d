"""Signal points of a published workspace: JSON patches (RFC 6902), alone or as a patch set."""

import hashlib
import json
from copy import copy
from dataclasses import dataclass, field
from typing import Any

from stats_core.errors import InputError, shown
from stats_core.io.analysis import check_size
from stats_core.io.workspace.json_node import Node

_MAX_OPERATIONS = 100_000
_MAX_COPIES = 10
"""Each copy may double the workspace. Published patches have none."""
_MALFORMED = (TypeError, ValueError, RecursionError)
"""What a step into a number, an endless index or an endless path raises."""


@dataclass(frozen=True)
class Point:
    """One signal hypothesis."""

    name: str
    operations: Node
    coordinates: dict[str, float | str] = field(default_factory=dict)

    def applied(self, workspace: Any) -> Any:
        """The patched workspace. It shares what the patch leaves alone with `workspace`."""
        import jsonpatch
        import jsonpointer

        unfit = jsonpatch.JsonPatchException, jsonpointer.JsonPointerException, *_MALFORMED
        copies, owned, nodes = 0, dict[int, Any](), self.operations.items()
        check_size("operations in a patch", len(self.operations.value), _MAX_OPERATIONS)
        for node in nodes:
            fields = node.fields("op", "path", optional=("value", "from"))
            copies += fields["op"].text() == "copy"
            check_size("'copy' operations in a patch", copies, _MAX_COPIES)
            try:
                for key in fields.keys() & {"path", "from"}:
                    steps = jsonpointer.JsonPointer(fields[key].text()).parts
                    workspace = _copied_along(workspace, steps[:-1], owned)
                workspace = jsonpatch.apply_patch(workspace, [node.value], in_place=True)
            except unfit:
                # The library's own message would print the whole workspace.
                raise node.error(
                    f"Cannot {shown(fields['op'].text())} at {fields['path'].text()[:80]!r}."
                ) from None
        return workspace


def looks_like_patch(data: bytes) -> bool:
    """A quick look, to sort the members of an archive without parsing them all."""
    start = data[:1000].lstrip(b"\xef\xbb\xbf \t\r\n")[:1]
    return (start == b"[" and b'"op"' in data) or (start == b"{" and b'"patches"' in data)


def is_patch(document: Node) -> bool:
    value = document.value
    if isinstance(value, list):
        return bool(value) and isinstance(value[0], dict) and "op" in value[0]
    return isinstance(value, dict) and "patches" in value


def belongs_to(patch: Node, workspace: Node) -> bool:
    """Whether a patch set's digests are those of `workspace`. A lone patch does not tell."""
    if isinstance(patch.value, list):
        return True
    digests = _metadata(patch)["digests"].fields(optional=("sha256", "md5"))
    text = json.dumps(workspace.value, sort_keys=True, ensure_ascii=False).encode(errors="replace")
    return all(
        hashlib.new(kind, text, usedforsecurity=False).hexdigest() == digest.text().lower()
        for kind, digest in digests.items()
    )


def points_of(patch: Node, name: str, workspace: Node) -> list[Point]:
    """The points of a patch set, or the one point of a patch, which is then called `name`."""
    if not is_patch(patch):
        raise InputError("patch", "This is not a JSON patch or a pyhf patch set.")
    if isinstance(patch.value, list):
        return [Point(name, patch)]
    if not belongs_to(patch, workspace):
        raise _metadata(patch)["digests"].error(
            "The digest is not that of this workspace. The patch set was made for another one, "
            "or the workspace has been edited."
        )
    labels = [label.text() for label in _metadata(patch)["labels"].items()]
    points: dict[str, Point] = {}
    (entries := patch.fields("metadata", "patches", "version")["patches"]).size()
    for entry in entries.items():
        fields = entry.fields("metadata", "patch")
        own = fields["metadata"].fields("name", "values", others=True)
        values = [
            each.text() if isinstance(each.value, str) else each.number()
            for each in own["values"].items(len(labels))
        ]
        point = Point(own["name"].text(), fields["patch"], dict(zip(labels, values, strict=True)))
        if points.setdefault(point.name, point) is not point:
            raise own["name"].error(f"Two points are named {shown(point.name)}.")
    return list(points.values())


def _metadata(patch_set: Node) -> dict[str, Node]:
    metadata = patch_set.fields("metadata", "patches", "version")["metadata"]
    return metadata.fields("digests", "labels", others=True)


def _copied_along(value: Any, steps: list[str], owned: dict[int, Any]) -> Any:
    """A copy of only the lists and objects on one path, which is far quicker than a deep one."""
    if id(value) not in owned:
        value = copy(value)
        owned[id(value)] = value
    if steps and isinstance(value, dict) and steps[0] in value:
        value[steps[0]] = _copied_along(value[steps[0]], steps[1:], owned)
    elif steps and isinstance(value, list) and steps[0].isdecimal() and int(steps[0]) < len(value):
        value[int(steps[0])] = _copied_along(value[int(steps[0])], steps[1:], owned)
    return value
