"""The Python that reproduces each figure of the Analysis page."""

import stats_core as sc
from countlab.pages._shared.scripts import call, script
from countlab.pages.analysis.state import Source
from countlab.pages.analysis.views import COMBINATION
from countlab.pages.analysis.work import DrawnTest, Reading, Region, Subject
from countlab.plots.analysis import limits_chart, tested_chart, yields_chart
from countlab.plots.limits import scan_chart
from stats_core.io.summary import stack
from stats_core.models.general import to_experiment


def opening(source: Source, content: bytes | None, filename: str, text: str) -> str:
    """The lines that read the visitor's file or text into `analysis`."""
    if content is not None:
        return "analysis = " + call("load", repr(filename), **source.options)
    lines = "".join(f"    {line + chr(10)!r}\n" for line in text.removesuffix("\n").split("\n"))
    return f"text = (\n{lines})\nanalysis = " + call("load", "text", **source.options)


def yields(opening: str) -> str:
    return script(opening, chart=yields_chart, of="stack(analysis)", uses=[sc.load, stack])


def scan(opening: str, subject: Subject, rule: str, cl: float) -> str:
    return script(
        opening,
        _experiment(subject),
        f"limit = sc.upper_limit(experiment, {rule!r}, {cl!r})",
        "print(sc.compare_methods(limit))",
        chart=scan_chart,
        of="sc.limit_scan(limit)",
        uses=[sc.load] if subject.region is None else [sc.load, to_experiment],
    )


def distribution(opening: str, subject: Subject, drawing: DrawnTest | str) -> str:
    if isinstance(drawing, str):
        raise sc.InputError("download", drawing)
    name, mu, toys = drawing.test.statistic, drawing.test.mu, drawing.toys
    return script(
        opening,
        _experiment(subject),
        f"test = sc.hypotest(experiment, {mu!r}, {name!r})",
        f"drawn = spectrum(test.experiment, {name!r}, {mu=}, {toys=}, ensemble='fitted')",
        chart=tested_chart,
        of="test, drawn",
        uses=[sc.load, sc.spectrum]
        if subject.region is None
        else [sc.load, sc.spectrum, to_experiment],
    )


def regions(opening: str, reading: Reading, compared: list[Region], rule: str, cl: float) -> str:
    whole = f"experiments.append(({COMBINATION!r}, analysis.experiment))"
    refused = [each.name for each in compared if each.refusal]
    kept = f" if name not in {refused!r}" if refused else ""
    return script(
        opening,
        "regions = analysis.regions",
        f"experiments = [(name, to_experiment(regions[name])) for name in regions{kept}]",
        *[whole] * reading.combined,
        f"limits = [(name, sc.upper_limit(each, {rule!r}, {cl!r})) for name, each in experiments]",
        chart=limits_chart,
        of=f"limits, in_events={reading.analysis.in_events}",
        uses=[sc.load, to_experiment],
    )


def _experiment(subject: Subject) -> str:
    if subject.region is None:
        return "experiment = analysis.experiment"
    return f"experiment = to_experiment(analysis.regions[{subject.region!r}])"
