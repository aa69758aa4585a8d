"""The lines with which the Python of every figure on the Analysis page begins."""

from countlab.pages._shared.scripts import call
from countlab.pages.analysis.changes import Changes
from countlab.pages.analysis.state import Source
from countlab.pages.analysis.work import Loaded, Subject


def opening(
    source: Source,
    loaded: Loaded,
    changes: Changes,
    content: bytes | None,
    filename: str,
    text: str,
) -> str:
    """The lines that leave the visitor's files or text in `analysis`, as the controls change it."""
    options = {**source.options, **({"point": loaded.analysis.point} if loaded.points else {})}
    if content is not None and len(names := filename.split(" / ")) > 1:
        given = "files"
        lines = ["from pathlib import Path"]
        lines.append(f"files = {{name: Path(name).read_bytes() for name in {names}}}")
    elif content is not None:
        given, lines = repr(filename), []
    elif changes.blind:
        given = repr("analysis.txt")
        lines = ["# The text holds the counts, so it is not copied here. Save it as analysis.txt."]
    else:
        quoted = (f"    {line + chr(10)!r}" for line in text.removesuffix("\n").split("\n"))
        given, lines = "text", ["text = (", *quoted, ")"]
    lines.append("analysis = " + call("sc.load", given, **options))
    return "\n".join([*lines, *changes.within(loaded.analysis).lines()])


def setup(opening: str, subject: Subject) -> str:
    """The lines that leave `analysis` and `experiment` as the page has them."""
    if subject.region is None:
        return f"{opening}\nexperiment = analysis.experiment"
    return f"{opening}\nexperiment = analysis.experiment_of(analysis.regions[{subject.region!r}])"
