"""Notes on how a file was read, by the kinds that later steps tell apart."""

from collections.abc import Iterable


class SignalNote(str):
    """A note on the file's signal, or the lack of one. Another signal outdates it."""

    __slots__ = ()


class BackgroundNote(str):
    """A note on how the uncertainty of a background is read. A covariance matrix outdates it."""

    __slots__ = ()


class ResultNote(str):
    """A note that belongs in every result, because another tool would give other numbers."""

    __slots__ = ()


class ControlNote(SignalNote):
    """A note on the control regions. Another choice of them outdates it."""

    __slots__ = ()


def without(kind: type[str], notes: Iterable[str]) -> tuple[str, ...]:
    return tuple(note for note in notes if not isinstance(note, kind))
