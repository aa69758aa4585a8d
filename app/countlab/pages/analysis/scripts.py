"""The Python that reproduces each figure of the Analysis page."""

import stats_core as sc
from countlab.pages._shared.method import argument
from countlab.pages._shared.scripts import call, script
from countlab.pages.analysis.state import Source
from countlab.pages.analysis.views import COMBINATION
from countlab.pages.analysis.work import DrawnTest, Reading, Region, Subject, drawn_by
from countlab.plots.analysis import limits_chart, tested_chart, yields_chart
from countlab.plots.limits import scan_chart
from stats_core.io.summary import stack
from stats_core.models.general import to_experiment


def opening(
    source: Source, reading: Reading, content: bytes | None, filename: str, text: str
) -> str:
    """The lines that read the visitor's files or text into `analysis`."""
    options = {**source.options, **({"point": reading.analysis.point} if reading.points else {})}
    if content is not None and len(names := filename.split(" / ")) > 1:
        files = f"files = {{name: Path(name).read_bytes() for name in {names}}}"
        return f"from pathlib import Path\n{files}\nanalysis = " + call("load", "files", **options)
    if content is not None:
        return "analysis = " + call("load", repr(filename), **options)
    lines = "".join(f"    {line + chr(10)!r}\n" for line in text.removesuffix("\n").split("\n"))
    return f"text = (\n{lines})\nanalysis = " + call("load", "text", **options)


def yields(opening: str) -> str:
    return script(opening, chart=yields_chart, of="stack(analysis)", uses=[sc.load, stack])


def scan(
    opening: str, subject: Subject, reading: Reading, rule: str, cl: float, method: str
) -> str:
    return script(
        opening,
        _experiment(subject),
        f"limit = {_limit('experiment', reading, rule, cl, method)}",
        "print(sc.compare_methods(limit))",
        chart=scan_chart,
        of="sc.limit_scan(limit)",
        uses=[sc.load] if subject.region is None else [sc.load, to_experiment],
    )


def distribution(opening: str, subject: Subject, drawing: DrawnTest | str, method: str) -> str:
    if isinstance(drawing, str):
        raise sc.InputError("download", drawing)
    name, mu, toys = drawing.test.statistic, drawing.test.mu, drawing.toys
    return script(
        opening,
        _experiment(subject),
        f"test = sc.hypotest(experiment, {mu!r}, {name!r}{argument(drawn_by(name, method))})",
        f"drawn = spectrum(test.experiment, {name!r}, {mu=}, {toys=}, ensemble='fitted')",
        chart=tested_chart,
        of="test, drawn",
        uses=[sc.load, sc.spectrum]
        if subject.region is None
        else [sc.load, sc.spectrum, to_experiment],
    )


def regions(
    opening: str, reading: Reading, compared: list[Region], rule: str, cl: float, method: str
) -> str:
    whole = f"experiments.append(({COMBINATION!r}, analysis.experiment))"
    limit = _limit("each", reading, rule, cl, method)
    refused = [each.name for each in compared if each.refusal]
    kept = f" if name not in {refused!r}" if refused else ""
    return script(
        opening,
        "regions = analysis.regions",
        f"experiments = [(name, to_experiment(regions[name])) for name in regions{kept}]",
        *[whole] * reading.combined,
        f"limits = [(name, {limit}) for name, each in experiments]",
        chart=limits_chart,
        of=f"limits, in_events={reading.analysis.in_events}",
        uses=[sc.load, to_experiment],
    )


def _limit(name: str, reading: Reading, rule: str, cl: float, method: str) -> str:
    find = "upper_limit" if reading.analysis.has_data else "expected_limits"
    return f"sc.{find}({name}, {rule!r}, {cl!r}{argument(method)})"


def _experiment(subject: Subject) -> str:
    if subject.region is None:
        return "experiment = analysis.experiment"
    return f"experiment = to_experiment(analysis.regions[{subject.region!r}])"
