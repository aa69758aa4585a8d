"""JSON values that know where they are, so that an error can name its line."""

import json
import math
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import Any

from stats_core.errors import InputError, number, shown
from stats_core.io.analysis import check_size, located

_MAX_CONTAINERS = 3_000_000
"""Twice what the largest file of modifiers has. Empty ones would take gigabytes."""
_PUNCTUATION = re.compile(r"[\s,:]*")
_KEY_OR_BRACE = re.compile(r'("(?:[^"\\]|\\.)*+")(\s*+:)?|[{}]')


class _RepeatedKeyError(Exception):
    """Raised by the parser's hook, which does not know where it is."""


@dataclass(slots=True, eq=False)
class Node:
    value: Any
    source: str
    """The whole text, or nothing if a patch has changed what it said."""
    path: tuple[str | int, ...] = ()

    @classmethod
    def parse(cls, source: str) -> "Node":
        check_size("lists and objects", source.count("[") + source.count("{"), _MAX_CONTAINERS)
        try:
            return cls(json.loads(source, object_pairs_hook=_unique), source)
        except json.JSONDecodeError as error:
            raise InputError(
                "file", f"line {error.lineno}, column {error.colno}: Invalid JSON: {error.msg}."
            ) from None
        except _RepeatedKeyError:
            raise _repeated_key(source) from None
        except RecursionError:
            raise InputError("file", "The JSON is nested too deeply to be a workspace.") from None
        except ValueError:
            raise InputError("file", "The JSON holds a number with too many digits.") from None

    def fields(
        self, *required: str, optional: Collection[str] = (), others: bool = False
    ) -> dict[str, "Node"]:
        """The members of an object, which must have the `required` keys.

        Keys that are not `optional` either are refused, unless `others` allows them.
        """
        self._expect(dict, "an object")
        for key in () if others else self.value:
            if key not in required and key not in optional:
                allowed = ", ".join([*required, *optional])
                raise self._child(key).error(f"Unknown key {shown(key)}. Allowed: {allowed}.")
        for key in required:
            if key not in self.value:
                raise self.error(f"The key '{key}' is missing.")
        return {key: Node(each, self.source, (*self.path, key)) for key, each in self.value.items()}

    def items(self, size: int | None = None) -> Iterator["Node"]:
        self._expect(list, "a list")
        if size is not None and len(self.value) != size:
            raise self.error(f"Expected {size} values, got {len(self.value)}.")
        return (self._child(index) for index in range(len(self.value)))

    def size(self) -> int:
        """The length of a list that must not be empty."""
        self._expect(list, "a list")
        if not self.value:
            raise self.error("The list is empty.")
        return len(self.value)

    def named(self, *required: str, optional: Collection[str] = ()) -> dict[str, dict[str, "Node"]]:
        """The fields of each object in a list, by its own unique name."""
        found = {}
        for item in self.items():
            fields = item.fields("name", *required, optional=optional)
            if (name := fields["name"].text()) in found:
                raise fields["name"].error(f"The name {shown(name)} is used twice in this list.")
            found[name] = fields
        return found

    def text(self) -> str:
        self._expect(str, "text")
        if not self.value.isascii() and re.search("[\ud800-\udfff]", self.value):
            raise self.error("The text holds half of a Unicode character.")
        return str(self.value)

    def flag(self) -> bool:
        self._expect(bool, "true or false")
        return bool(self.value)

    def number(self, low: float = -math.inf, name: str = "The value") -> float:
        if type(self.value) is float and low <= self.value < math.inf and self.value > -math.inf:
            return self.value
        self._expect(int | float, "a number")
        with self.located():
            return number(name, self.value, "Replace it.", low=low)

    def numbers(self, size: int, low: float = -math.inf, name: str = "The value") -> list[float]:
        values, items = self.value, self.items(size)
        # Most of a workspace is such lists, so a sound one is checked whole.
        if set(map(type, values)) == {float} and math.isfinite(sum(values)) and min(values) >= low:
            return list(values)
        return [item.number(low, name) for item in items]

    @property
    def parent(self) -> "Node":
        """The place of what holds this, for errors."""
        return Node(None, self.source, self.path[:-1])

    def error(self, message: str) -> InputError:
        return InputError("file", f"{self._where()}: {message}")

    def located(self) -> located:
        return located(self._where)

    def _child(self, key: str | int) -> "Node":
        return Node(self.value[key], self.source, (*self.path, key))

    def _expect(self, kind: Any, words: str) -> None:
        if not isinstance(self.value, kind):
            found = "null" if self.value is None else shown(self.value)
            raise self.error(f"Expected {words}, got {found}.")

    def _where(self) -> str:
        steps = "".join(f"[{key}]" if isinstance(key, int) else f".{key[:40]}" for key in self.path)
        if not self.source:
            return steps[1:] or "The workspace"
        line = self.source.count("\n", 0, self._offset()) + 1
        return f"line {line} ({steps.removeprefix('.')})" if steps else f"line {line}"

    def _offset(self) -> int:
        """Walk the source along the path. Only errors pay for this."""
        decoder = json.JSONDecoder()

        def skip(position: int) -> int:
            gap = _PUNCTUATION.match(self.source, position)
            return gap.end() if gap else position

        def step(position: int) -> tuple[Any, int]:
            value, end = decoder.raw_decode(self.source, position)
            return value, skip(end)

        position = skip(0)
        for key in self.path:
            position = skip(position + 1)
            if isinstance(key, int):
                for _ in range(key):
                    _, position = step(position)
                continue
            name, position = step(position)
            while name != key:
                name, position = step(step(position)[1])
        return position


def _unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    members = dict(pairs)
    if len(members) < len(pairs):
        raise _RepeatedKeyError
    return members


def _repeated_key(source: str) -> InputError:
    """Walk the keys of each object, up to the first that it has twice."""
    objects: list[set[str]] = []
    for token in _KEY_OR_BRACE.finditer(source):
        if token[0] == "{":
            objects.append(set())
        elif token[0] == "}":
            objects.pop()
        elif token[2]:
            if (key := json.loads(token[1])) in objects[-1]:
                break
            objects[-1].add(key)
    line = source.count("\n", 0, token.start()) + 1
    return InputError(
        "file", f"line {line}: This object has the key {shown(key)} twice. Remove one."
    )
