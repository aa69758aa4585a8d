"""The blocks that a page is arranged from. live/assets/blocks.html gives each its HTML."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Literal, TypeAlias

from countlab.plots.chart import Chart
from stats_core.report.tables import Rows

Condition: TypeAlias = Callable[..., object]


class Block:
    """A part of a page. It is shown while its `when`, if it has one, holds."""

    when: Condition | None = None
    children: Sequence["Block"] = ()

    def walk(self) -> Iterator["Block"]:
        yield self
        for child in self.children:
            yield from child.walk()

    def functions(self) -> list[Callable[..., object]]:
        """Return the functions that it and the blocks in it call."""
        return [part for block in self.walk() for part in vars(block).values() if callable(part)]


@dataclass(eq=False)
class Text(Block):
    """Fixed text, or a function that returns it. Empty text takes no room."""

    content: str | Callable[..., str]
    style: Literal["", "lead", "note", "warning"] = ""


@dataclass(eq=False)
class Figure(Block):
    """A live chart with its downloads, whose files are called `name`.

    `python` returns a script that leaves the same chart in `chart`. Each function `below` returns
    text for under the plot. `numbers` replaces the layers' data in the CSV and JSON. `height` is
    in pixels, or a CSS length.
    """

    name: str
    title: str
    chart: Callable[..., Chart]
    _: KW_ONLY
    python: Callable[..., str]
    below: Callable[..., str] | Sequence[Callable[..., str]] | None = None
    numbers: Callable[..., Rows] | None = None
    height: int | str = 300
    legend: bool = True

    def __post_init__(self) -> None:
        captions = [self.below] if callable(self.below) else self.below or []
        self.children = [Text(caption) for caption in captions]


@dataclass(eq=False)
class Table(Block):
    """A live table with its downloads, whose files are called `name`."""

    name: str
    title: str
    rows: Callable[..., Rows]
    _: KW_ONLY
    below: Callable[..., str] | None = None

    def __post_init__(self) -> None:
        self.children = [Text(self.below)] if self.below else []


class Grid(Block):
    """Blocks side by side, in fewer columns where the screen is narrow."""

    def __init__(self, *children: Block, columns: int = 2) -> None:
        self.children, self.columns = children, columns


class Card(Block):
    """Blocks in a box with a heading."""

    def __init__(self, title: str, *children: Block) -> None:
        self.title, self.children = title, children


class Fold(Card):
    """A card that is folded away, and costs nothing until it is opened.

    It opens by itself when the condition `opens` comes to hold, and closes when that ends.
    """

    def __init__(self, title: str, *children: Block, opens: Condition | None = None) -> None:
        super().__init__(title, *children)
        self.opens = opens


class When(Block):
    """Blocks that are shown while `condition` holds."""

    def __init__(self, condition: Condition, *children: Block) -> None:
        self.when, self.children = condition, children


class About(When):
    """Blocks about one thing, such as a file, which the condition names.

    Once it names another, they are emptied and not merely faded, lest they pass for the new one's.
    """


class Tabs(Block):
    """One list of blocks for each value of the selector called `name`."""

    def __init__(self, name: str, panes: Mapping[object, Sequence[Block]]) -> None:
        self.name = name
        self.panes = {value: Pane(blocks) for value, blocks in panes.items()}
        self.children = list(self.panes.values())


class Pane(Block):
    """Blocks with no box around them, as on one tab."""

    def __init__(self, children: Sequence[Block]) -> None:
        self.children = children
