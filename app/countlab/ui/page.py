"""The description of a page."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property
from typing import Any, Literal, TypeVar

from countlab.ui.blocks import Block, Figure, Pane, Tabs
from countlab.ui.controls import Choice, Control, Upload, as_blocks
from countlab.ui.reactive import Recipe, wanted
from countlab.ui.state import (
    MAX_FIELD_TEXT,
    MAX_NAMES_TEXT,
    MAX_PRIVATE_TEXT,
    MAX_URL_TEXT,
    State,
    assign,
    parameters,
)

Value = TypeVar("Value")


@dataclass(frozen=True, eq=False, kw_only=True)
class Page:
    """A page at `path`. Its place in the navigation is `order` within `group`.

    The parameters of `state` are the keys of its URL, but for those that are `private`.

    A failure is told at the top of the page, or beside the field that it names. But if the page
    lists its `essential` results, any other failure is told in the blocks that it holds up.
    """

    path: str
    title: str
    question: str
    group: Literal["Tools", "Lessons"]
    order: int
    state: type[State]
    controls: Sequence[Block | str]
    content: Sequence[Block]
    results: Mapping[str, Recipe] = field(default_factory=dict)
    private: Sequence[str] = ()
    essential: Sequence[str] = ()

    def __post_init__(self) -> None:
        if twice := self.parameters.keys() & self.results.keys():
            raise TypeError(f"{self.path}: {sorted(twice)} name both a parameter and a result")
        functions = [recipe.function for recipe in self.results.values()]
        functions += self._whole.functions()
        for function in functions:
            for name, optional, bound in wanted(function):
                if not (optional or bound or name in self.parameters or name in self.results):
                    raise TypeError(f"{self.path}: {function} asks for {name!r}, which is unknown")

    @cached_property
    def parameters(self) -> dict[str, Any]:
        return parameters(self.state)

    @cached_property
    def sidebar(self) -> list[Block]:
        return as_blocks(self.controls)

    @cached_property
    def _whole(self) -> Block:
        return Pane([*self.sidebar, *self.content])

    @cached_property
    def ids(self) -> dict[Block, str]:
        """Every block, with the id of its element."""
        blocks = [block for top in self._whole.children for block in top.walk()]
        return {block: f"b{index}" for index, block in enumerate(blocks)}

    def is_essential(self, recipe: Recipe) -> bool:
        return not self.essential or any(self.results[name] is recipe for name in self.essential)

    def shows(self, block: Block, embed: str) -> bool:
        """Whether `block` is wanted: an embedded figure needs only itself and its first caption."""
        figure = self._figures.get(embed)
        return figure is None or block is figure or block in figure.children[:1]

    def inputs(self, block: Block, state: State) -> dict[str, Any]:
        """What a download of `block` records: the settings behind it, and the name of any file."""
        # A setting that no function reads acts through others, as an example sets the text.
        others = self._read_by(self._whole) - self._read_by(block)
        left_out = {*others, *State.param, *state.withheld(), *self._choices}
        names = [name for name in self.public if name not in left_out]
        # These stay out of links because they name things in a file, but the result rests on them.
        fields = [name for name in self.private if self.longest[name] == MAX_FIELD_TEXT]
        names += [n for n in (*self._choices, *fields) if getattr(state, n) and n not in others]
        names += [file.name_to for file in self.uploads.values() if getattr(state, file.name_to)]
        return {name: getattr(state, name) for name in names}

    def _read_by(self, block: Block) -> set[str]:
        """The parameters that a block's functions need, directly or through results."""
        pending = block.functions()
        seen, read = set(pending), set()
        while pending:
            for name, _, bound in wanted(pending.pop()):
                if (recipe := bound or self.results.get(name)) is None:
                    read.add(name)
                elif recipe.function not in seen:
                    seen.add(recipe.function)
                    pending.append(recipe.function)
        return read

    @cached_property
    def _figures(self) -> dict[str, Figure]:
        return {block.name: block for block in self.ids if isinstance(block, Figure)}

    @cached_property
    def uploads(self) -> dict[str, Upload]:
        return {block.name: block for block in self.ids if isinstance(block, Upload)}

    @cached_property
    def public(self) -> list[str]:
        """The names of the parameters that the URL holds."""
        files = [name for file in self.uploads.values() for name in (file.name, file.name_to)]
        return [name for name in self.parameters if name not in (*self.private, *files)]

    @cached_property
    def longest(self) -> dict[str, int]:
        """The characters that each parameter takes."""
        areas = [block.name for block in self.ids if isinstance(block, Control) and block.rows > 1]
        return {
            **dict.fromkeys(self.parameters, MAX_FIELD_TEXT),
            **dict.fromkeys(areas, MAX_PRIVATE_TEXT),
            **dict.fromkeys(self.public, MAX_URL_TEXT),
            **dict.fromkeys(self._choices, MAX_NAMES_TEXT),
        }

    @cached_property
    def _choices(self) -> list[str]:
        return [block.name for block in self.ids if isinstance(block, Choice)]

    @cached_property
    def defaults(self) -> dict[str, Any]:
        """What a preset starts from. It leaves the open tab, and what the state keeps, alone."""
        tabs = (block.name for block in self.ids if isinstance(block, Tabs))
        kept = {*State.param, *self.state.kept, *tabs}
        return {name: found.default for name, found in self.parameters.items() if name not in kept}


def evaluate(page: Page, function: Callable[..., Value], /, **values: Any) -> Value:
    """Call one of a page's functions as the page would, here and now, with `values` set."""
    result: Value = evaluator(page, **values)(function)
    return result


def evaluator(page: Page, /, **values: Any) -> Callable[[Callable[..., Any]], Any]:
    """Return a caller of the page's functions, which works each result out once for them all."""
    if unknown := values.keys() - page.parameters.keys():
        raise TypeError(f"{page.path} has no parameter {sorted(unknown)}")
    state = page.state()
    assign(state, values)

    @cache
    def call(function: Callable[..., Any]) -> Any:
        arguments = {}
        for name, _, bound in wanted(function):
            if recipe := bound or page.results.get(name):
                arguments[name] = call(recipe.function)
            elif name in page.parameters:
                arguments[name] = getattr(state, name)
        if "progress" in inspect.signature(function).parameters:
            arguments["progress"] = lambda fraction: None
        return function(**arguments)

    return call
