"""The blocks through which a visitor changes the state.

They are the browser's own inputs, which work by keyboard, touch and screen reader. A Panel widget
takes 18 to 45 ms of the server's time for each visitor, and these take none.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, NamedTuple

import param

from countlab.ui.blocks import Block, Condition

MAX_BUTTONS_TEXT = 32
"""A choice whose labels fit in this many characters is a row of buttons, and otherwise a menu."""


class Track(NamedTuple):
    """The range of a slider."""

    low: float
    high: float
    step: float


@dataclass(eq=False)
class Control(Block):
    """The input that suits the parameter called `name`.

    A number has a slider over its soft bounds, and a field that takes any value within its bounds.
    The slider ends at what `up_to` returns, if other settings limit it. Text with several `rows`
    gets a text area.
    """

    name: str
    _: KW_ONLY
    log: bool = False
    slider: bool = True
    up_to: Callable[..., float] | None = None
    rows: int = 1
    placeholder: str = ""
    when: Condition | None = None

    def kind(self, parameter: Any) -> str:
        if isinstance(parameter, param.Boolean):
            return "switch"
        if isinstance(parameter, param.Selector):
            short = len("".join(map(str, parameter.get_range()))) <= MAX_BUTTONS_TEXT
            return "buttons" if short else "menu"
        return "number" if isinstance(parameter, param.Number) else "text"

    def track(self, parameter: Any) -> Track | None:
        low, high = parameter.get_soft_bounds()
        if not self.slider or low is None or high is None:
            return None
        if isinstance(parameter, param.Integer):
            return Track(low, high, parameter.step or 1)
        return Track(low, high, parameter.step or 10 ** math.floor(math.log10((high - low) / 50)))


class Group(Block):
    """Controls under a heading. Presenter mode leaves out the groups that are `folded`."""

    def __init__(
        self,
        title: str,
        *children: Block | str,
        folded: bool = False,
        when: Condition | None = None,
    ) -> None:
        self.title, self.folded, self.when = title, folded, when
        self.children = as_blocks(children)


@dataclass(eq=False)
class Presets(Block):
    """Named scenarios. Each is the defaults with some values changed."""

    scenarios: Mapping[str, Mapping[str, Any]]
    keeps: Sequence[str] = ()
    """The parameters that they leave as they are, unlike Reset."""

    def values(self, title: str, defaults: Mapping[str, Any]) -> dict[str, Any]:
        start = {name: value for name, value in defaults.items() if name not in self.keeps}
        return {**start, **self.scenarios.get(title, {})}


@dataclass(eq=False)
class Button(Block):
    """A button whose `action` returns the values to change."""

    label: str
    action: Callable[..., Mapping[str, Any]]


@dataclass(eq=False)
class Upload(Block):
    """Files, whose bytes go to the parameter `name` and whose names go to `name_to`.

    `files_in` tells them apart again. `State.gathered` says which of the earlier ones stay.
    """

    name: str
    _: KW_ONLY
    label: str
    name_to: str
    max_bytes: int
    hint: str = ""


class Choices(NamedTuple):
    """What a `Choice` offers. The `usual` names are ticked until the visitor chooses."""

    names: Sequence[str]
    usual: Sequence[str] = ()


@dataclass(eq=False)
class Choice(Block):
    """A menu of the names that `choices` returns, for the text parameter `name`.

    For `several` it is a list to tick, whose value `names_in` reads. Empty text stands for the
    first name of a menu, and for the usual ones of a list.
    """

    name: str
    choices: Callable[..., Choices]
    _: KW_ONLY
    several: bool = False
    when: Condition | None = None


@dataclass(eq=False)
class Download(Block):
    """A button for a file. Its `function` runs as a job, and returns a name and the bytes."""

    label: str
    function: Callable[..., tuple[str, bytes]]


@dataclass(eq=False)
class Report(Block):
    """A button for one HTML file, called `name`, with all that the blocks `of` can show."""

    label: str
    name: str
    of: Sequence[Block]


def as_blocks(items: Sequence[Block | str]) -> list[Block]:
    """Return `items` with each parameter's name turned into its usual control."""
    return [Control(item) if isinstance(item, str) else item for item in items]
