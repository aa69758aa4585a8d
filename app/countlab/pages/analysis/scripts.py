"""The lines with which the Python of every figure on the Analysis page begins."""

from countlab.pages._shared.scripts import call
from countlab.pages.analysis.state import Source
from countlab.pages.analysis.work import Reading, Subject


def opening(
    source: Source, reading: Reading, content: bytes | None, filename: str, text: str
) -> str:
    """The lines that read the visitor's files or text into `analysis`."""
    options = {**source.options, **({"point": reading.analysis.point} if reading.points else {})}
    if content is not None and len(names := filename.split(" / ")) > 1:
        files = f"files = {{name: Path(name).read_bytes() for name in {names}}}"
        load = call("sc.load", "files", **options)
        return f"from pathlib import Path\n{files}\nanalysis = {load}"
    if content is not None:
        return "analysis = " + call("sc.load", repr(filename), **options)
    lines = "".join(f"    {line + chr(10)!r}\n" for line in text.removesuffix("\n").split("\n"))
    return f"text = (\n{lines})\nanalysis = " + call("sc.load", "text", **options)


def setup(opening: str, subject: Subject) -> str:
    """The lines that leave `analysis` and `experiment` as the page has them."""
    if subject.region is None:
        return f"{opening}\nexperiment = analysis.experiment"
    return (
        f"from stats_core.models.general import to_experiment\n{opening}\n"
        f"experiment = to_experiment(analysis.regions[{subject.region!r}])"
    )
