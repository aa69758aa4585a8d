"""A page's state, and the checks on every value that a browser or a URL gives it."""

import re
import reprlib
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, ClassVar
from urllib.parse import unquote

import param

import stats_core as sc
from countlab.plots.render.tex import as_text
from stats_core.io.quantities import parse_number, parse_share
from stats_core.report.numbers import as_typed

MAX_URL_TEXT = 2_000
MAX_FIELD_TEXT = 20_000  # for a field that stays out of the URL, unless it is a text area
MAX_NAMES_TEXT = 100_000
MAX_PRIVATE_TEXT = 6_000_000
SMALL_BYTES = 100_000

_LARGEST_FRACTION = 2
"""A number that cannot exceed this may be typed as a percentage."""
SWITCH = dict.fromkeys(("1", "true", "yes", "on"), True)
SWITCH |= dict.fromkeys(("0", "false", "no", "off"), False)
_NAME = re.compile(r"(?<![\w'\"])(^[a-z]\w*|[a-z]+_\w+|tau|cl)\b")
"""The first word of a message, or a later one that is not English. Quoted text is the user's."""


class State(param.Parameterized):
    """Everything that a visitor can set. Subclass it, with one parameter for each control."""

    present = param.Boolean(False, label="Presenter mode")
    embed = param.String(doc="The one figure to show, in an iframe.")
    sliders = param.String(doc="The controls to show with it, separated by commas.")

    personal: ClassVar[tuple[str, ...]] = ("present",)
    """The parameters that one's own address holds, but that are not handed to others."""
    kept: ClassVar[tuple[str, ...]] = ()
    """A page's own parameters that a preset or Reset leaves as they are."""
    wipes: ClassVar[tuple[str, ...]] = ()
    """The parameters whose change takes every result off the screen, where others fade them."""
    by_hand = True
    """False while a link or a preset is entered, so that no value is carried into another."""

    def withheld(self) -> Collection[str]:
        """Return the parameters to leave out of links and downloads for now, as when blind."""
        return ()

    def large_values(self) -> list[str | bytes]:
        """Return the files and texts that count against the server's memory."""
        values = (getattr(self, name) for name in self.param)
        return [
            each for each in values if isinstance(each, str | bytes) and len(each) > SMALL_BYTES
        ]

    def shareable(self) -> bool:
        """Return False while the state holds something that other visitors must not get."""
        return True

    @staticmethod
    def gathered(held: Mapping[str, bytes], new: Mapping[str, bytes]) -> dict[str, bytes]:
        """Return the files to hold after an upload, by name."""
        return dict(new)

    @classmethod
    def completed(cls, link: Mapping[str, str]) -> Mapping[str, str]:
        """Return a link's values, with any that they imply."""
        return link


def parameters(state: type[State]) -> dict[str, Any]:
    """Return the parameters that a visitor may set, in the order of their declaration."""
    return {name: found for name, found in state.param.objects().items() if not found.constant}


def assign(state: State, values: Mapping[str, Any]) -> None:
    """Set values in the order of declaration, so that each outlasts the links of earlier ones."""
    with as_a_whole(state):
        for name in parameters(type(state)):
            if name in values:
                setattr(state, name, values[name])


@contextmanager
def as_a_whole(state: State) -> Iterator[None]:
    """Mark the values that are set meanwhile as one scene, and not as a visitor's steps."""
    state.by_hand = False
    try:
        yield
    finally:
        state.by_hand = True


def typed_form(value: object) -> str:
    """Return a value as its field shows it. A number that is still to be given is empty."""
    return "" if value is None else as_typed(value)


def names_in(text: str) -> list[str] | None:
    """Return the names between commas, or None for empty text. The word "none" lists no name.

    A name's own comma or percent sign is written as in a URL.
    """
    names = [name.strip() for name in text.split(",") if name.strip()]
    return [] if names == ["none"] else list(map(unquote, names)) or None


def as_labelled(message: str, named: Mapping[str, Any]) -> str:
    """Return a message that calls the `named` parameters what their labels do."""

    def symbol(match: re.Match[str]) -> str:
        label = named[match[0]].label if match[0] in named else match[0]
        return as_text(label).partition(",")[0]

    return _NAME.sub(symbol, message)


def options(parameter: Any) -> dict[str, tuple[str, Any]]:
    """Return a selector's choices as {typed form: (label, value)}."""
    return {as_typed(value): (str(text), value) for text, value in parameter.get_range().items()}


def parse(parameter: Any, text: str, *, longest: int = MAX_URL_TEXT) -> Any:
    """Return the value that `text` gives `parameter`, or say why it gives none."""
    name = parameter.name
    if len(text) > longest:
        raise sc.InputError(name, f"{name} may have {longest:,} characters, got {len(text):,}.")
    if isinstance(parameter, param.Boolean):
        return _choose(name, text.lower(), SWITCH)
    if isinstance(parameter, param.Selector):
        return _choose(name, text, {key: value for key, (_, value) in options(parameter).items()})
    if isinstance(parameter, param.Number):
        if parameter.allow_None and not text.strip():
            return None
        high = (parameter.bounds or (None, None))[1]
        is_fraction = "/" in text or (high is not None and high <= _LARGEST_FRACTION)
        return _bounded(parameter, (parse_share if is_fraction else parse_number)(name, text))
    return text


def _choose(name: str, text: str, choices: Mapping[str, Any]) -> Any:
    if text not in choices:
        listed = ", ".join(choices)
        raise sc.InputError(name, f"{name} must be one of {listed}; got {reprlib.repr(text)}.")
    return choices[text]


def _bounded(parameter: Any, value: float) -> float:
    name, got = parameter.name, as_typed(value)
    low, high = parameter.bounds or (None, None)
    takes_low, takes_high = parameter.inclusive_bounds
    rules, broken = [], False
    if low is not None:
        rules.append(f"{'at least' if takes_low else 'above'} {low:.12g}")
        broken |= value < low or (value == low and not takes_low)
    if high is not None:
        rules.append(f"{'at most' if takes_high else 'below'} {high:.12g}")
        broken |= value > high or (value == high and not takes_high)
    if broken:
        raise sc.InputError(name, f"{name} must be {' and '.join(rules)}, got {got}.")
    if not isinstance(parameter, param.Integer):
        return value
    if not value.is_integer():
        raise sc.InputError(name, f"{name} must be a whole number, got {got}.")
    return int(value)
