"""The Python that reproduces each figure of the Analysis page."""

from countlab.pages.analysis.state import Source
from countlab.pages.analysis.views import COMBINATION
from countlab.pages.analysis.work import Drawing, Reading, Region, Subject
from stats_core.errors import InputError

_TO_EXPERIMENT = "from stats_core.models.general import to_experiment"


def opening(source: Source, content: bytes | None, filename: str, text: str) -> str:
    """The lines that read the visitor's file or text into `analysis`."""
    options = "".join(f", {name}={value!r}" for name, value in source.options.items())
    if content is not None:
        return f"analysis = load({filename!r}{options})"
    lines = "".join(f"    {line + chr(10)!r}\n" for line in text.removesuffix("\n").split("\n"))
    return f"text = (\n{lines})\nanalysis = load(text{options})"


def yields(opening: str) -> str:
    return _script(
        ["from countlab.plots.analysis import yields_chart"],
        ["from stats_core.io.summary import stack"],
        opening,
        "chart = yields_chart(stack(analysis))",
    )


def scan(opening: str, subject: Subject, rule: str, cl: float) -> str:
    return _script(
        ["import stats_core as sc", "from countlab.plots.limits import scan_chart"],
        *_experiment(opening, subject),
        f"limit = sc.upper_limit(experiment, {rule!r}, {cl!r})",
        "print(sc.compare_methods(limit))",
        "chart = scan_chart(sc.limit_scan(limit))",
    )


def distribution(opening: str, subject: Subject, drawing: Drawing | str) -> str:
    if isinstance(drawing, str):
        raise InputError("download", drawing)
    name, mu = drawing.test.statistic, drawing.test.mu
    settings = f"mu={mu!r}, toys={drawing.toys}, ensemble='fitted'"
    return _script(
        [
            "import stats_core as sc",
            "from countlab.plots.analysis import tested_chart",
            "from stats_core.inference.spectra import spectrum",
        ],
        *_experiment(opening, subject),
        f"test = sc.hypotest(experiment, {mu!r}, {name!r})",
        f"drawn = spectrum(test.experiment, {name!r}, {settings})",
        "chart = tested_chart(test, drawn)",
    )


def regions(opening: str, reading: Reading, compared: list[Region], rule: str, cl: float) -> str:
    whole = f"experiments.append(({COMBINATION!r}, analysis.experiment))"
    refused = [each.name for each in compared if each.refusal]
    kept = f" if name not in {refused!r}" if refused else ""
    return _script(
        ["import stats_core as sc", "from countlab.plots.analysis import limits_chart"],
        [_TO_EXPERIMENT],
        opening,
        "regions = analysis.regions",
        f"experiments = [(name, to_experiment(regions[name])) for name in regions{kept}]",
        *[whole] * reading.combined,
        f"limits = [(name, sc.upper_limit(each, {rule!r}, {cl!r})) for name, each in experiments]",
        f"chart = limits_chart(limits, in_events={reading.analysis.in_events})",
    )


def _experiment(opening: str, subject: Subject) -> tuple[list[str], str]:
    if subject.region is None:
        return [], f"{opening}\nexperiment = analysis.experiment"
    line = f"experiment = to_experiment(analysis.regions[{subject.region!r}])"
    return [_TO_EXPERIMENT], f"{opening}\n{line}"


def _script(before: list[str], after: list[str], *lines: str) -> str:
    return "\n".join([*before, "from stats_core.io import load", *after, "", *lines])
