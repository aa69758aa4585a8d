"""JSON values that know where they are, so that an error can name its line."""

import json
import re
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from reprlib import repr as shown
from typing import Any

from stats_core.errors import InputError, number

_PUNCTUATION = re.compile(r"[\s,:]*")


def _unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    members = dict(pairs)
    if len(members) < len(pairs):
        [(key, _)] = Counter(key for key, _ in pairs).most_common(1)
        raise InputError("file", f"One JSON object has the key {shown(key)} twice. Remove one.")
    return members


@dataclass(frozen=True, eq=False)
class Node:
    value: Any
    source: str
    path: tuple[str | int, ...] = ()

    @classmethod
    def parse(cls, source: str) -> "Node":
        try:
            return cls(json.loads(source, parse_int=float, object_pairs_hook=_unique), source)
        except json.JSONDecodeError as error:
            raise InputError(
                "file", f"line {error.lineno}, column {error.colno}: Invalid JSON: {error.msg}."
            ) from None
        except RecursionError:
            raise InputError("file", "The JSON is nested too deeply to be a workspace.") from None

    def fields(self, *required: str, optional: Collection[str] = ()) -> dict[str, "Node"]:
        """The members of an object, which must have the `required` keys and no unknown ones."""
        self._expect(dict, "an object")
        if missing := [key for key in required if key not in self.value]:
            raise self.error(f"The key '{missing[0]}' is missing.")
        for key in self.value:
            if key not in required and key not in optional:
                allowed = ", ".join([*required, *optional])
                raise self._child(key).error(f"Unknown key {shown(key)}. Allowed: {allowed}.")
        return {key: self._child(key) for key in self.value}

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
        if re.search("[\ud800-\udfff]", self.value):
            raise self.error("The text holds half of a Unicode character.")
        return str(self.value)

    def flag(self) -> bool:
        self._expect(bool, "true or false")
        return bool(self.value)

    def number(self) -> float:
        self._expect(float, "a number")
        with self.located():
            return number("The value", self.value, "Replace it.")

    def numbers(self, size: int) -> list[float]:
        return [item.number() for item in self.items(size)]

    def error(self, message: str) -> InputError:
        return InputError("file", f"{self._where()}: {message}")

    @contextmanager
    def located(self) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            raise type(error)(error.field, f"{self._where()}: {error.message}") from None

    def _child(self, key: str | int) -> "Node":
        return Node(self.value[key], self.source, (*self.path, key))

    def _expect(self, kind: type, words: str) -> None:
        if not isinstance(self.value, kind):
            found = "null" if self.value is None else shown(self.value)
            raise self.error(f"Expected {words}, got {found}.")

    def _where(self) -> str:
        line = self.source.count("\n", 0, self._offset()) + 1
        steps = "".join(f"[{key}]" if isinstance(key, int) else f".{key[:40]}" for key in self.path)
        return f"line {line} ({steps[1:]})" if steps else f"line {line}"

    def _offset(self) -> int:
        """Walk the source along the path. Only errors pay for this."""
        decoder = json.JSONDecoder(parse_int=float)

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
