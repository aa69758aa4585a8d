"""The parts of one input's fit report. Each is worked out only when it is asked for."""

import argparse
import re
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import Any, NamedTuple

import stats_core as sc
from countlab.cli import executors, inputs
from countlab.plots import fits
from countlab.plots.chart import Chart
from countlab.plots.predictions import prediction_chart
from stats_core.io.analysis import listed
from stats_core.io.saving import save
from stats_core.report.tables import Rows

_BLIND = "Blind: no count outside the control regions is used."
_EXPECTED = "The fit is to the counts that are expected for mu = 1."
_SAVED = re.compile(
    r"(parameters|correlations|interval|impacts|prefit|controls|postfit|goodness)"
    r"(-.*)?\.(tex|csv|pdf|svg|png)"
)


class Part(NamedTuple):
    """A table under its title, and the figure that goes with it."""

    title: str
    table: Rows
    chart: Callable[..., Chart]
    notes: list[str]


class FitReport:
    def __init__(self, item: inputs.Item, args: argparse.Namespace) -> None:
        self.item, self._args = item, args
        self._blind = args.blind or not item.experiment.has_data
        if self._blind and args.goodness:
            raise sc.InputError("goodness", "The goodness of fit needs the observed counts.")
        self.notes = [*[_BLIND] * args.blind, *item.notes]

    def part(self, name: str) -> Part:
        """The part that the option of this name asks for."""
        part: Part = getattr(self, f"_{name}_part")()
        expected = [_EXPECTED] * (self._blind and name != "yields")
        goodness = [self._goodness.sentence()] if self._args.goodness else []
        return part._replace(notes=[*filter(None, part.notes), *goodness, *expected])

    def record(self, names: Sequence[str]) -> dict[str, Any]:
        """For JSON: the yields if they are all that is wanted, or else the fit with the parts."""
        only_yields = list(names) == ["yields"]
        record = self.item.record(self._yields if only_yields else self._fit)
        if "yields" in names and not only_yields:
            record["yields"] = self._yields.to_dict()
        if "impacts" in names:
            record["impacts"] = self._impacts.to_dict()["impacts"]
        if "correlations" in names:
            labels, matrix = self._fit.most_correlated()
            record["correlations"] = {"names": labels, "matrix": matrix.tolist()}
        if "interval" in names or ("parameters" in names and self._has_interval):
            record["interval"] = self._best.to_dict()
        if self._args.goodness:
            record["goodness_of_fit"] = self._goodness.to_dict()
        return record

    def save(self, folder: Path) -> list[str]:
        """Write every part that this input has. Returns what to tell the user."""
        folder.mkdir(exist_ok=True)
        writers: dict[str, Callable[[], Iterator[tuple[str, bytes]]]]
        writers = {name: partial(self._files_of, name) for name in ("parameters", "correlations")}
        if self._args.mu is None:
            writers |= {name: partial(self._files_of, name) for name in ("interval", "impacts")}
        for stage in ("prefit", "controls", "postfit")[: 3 - self._blind]:
            writers[f"{stage} yields"] = partial(self._yield_files, stage)
        if not self._blind:
            writers["goodness of fit"] = self._goodness_files
        notes, written = [], set()
        with executors.progress_bar() as progress:
            for done, (name, files) in enumerate(writers.items(), 1):
                try:
                    for file, content in files():
                        save(folder / file, content)
                        written.add(file)
                except sc.InputError as error:
                    notes.append(f"Left out of the {name}: {error.message}")
                progress(done / len(writers))
        notes.append(f"Wrote {len(written)} files to {folder}.")
        found = (path.name for path in folder.iterdir() if _SAVED.fullmatch(path.name))
        if old := sorted(set(found) - written):
            kind = "They may show unblinded counts" if self._blind else "They are not of this fit"
            notes.append(f"An earlier report left {listed(old)} there. {kind}: delete them.")
        return notes

    @cached_property
    def _experiment(self) -> sc.Experiment:
        if not self._blind:
            return self.item.experiment
        return sc.asimov(self.item.experiment, float(bool(self.item.experiment.signal)))

    @cached_property
    def _fit(self) -> sc.FitResult:
        return sc.fit(self._experiment, self._args.mu, non_negative=not self._args.negative)

    @property
    def _has_interval(self) -> bool:
        return self._args.mu is None and bool(self._experiment.signal) and self._fit.health.good

    @cached_property
    def _best(self) -> sc.BestMu:
        return sc.best_mu(self._experiment, non_negative=not self._args.negative)

    @cached_property
    def _impacts(self) -> sc.Impacts:
        with executors.progress_bar() as progress:
            return sc.impacts(self._experiment, progress=progress)

    @cached_property
    def _goodness(self) -> sc.GoodnessOfFit:
        mu, method = self._args.mu, executors.method(self._args)
        with executors.progress_bar() as progress:
            return sc.goodness_of_fit(self._experiment, mu, method, progress=progress)

    @cached_property
    def _yields(self) -> sc.Yields:
        return self._yields_at(self._args.stage or ("prefit" if self._blind else "postfit"))

    def _yields_at(self, stage: Any) -> sc.Yields:
        mu, non_negative = None if stage == "controls" else self._args.mu, not self._args.negative
        return sc.yields(
            self.item.experiment, stage, mu, non_negative=non_negative, blind=self._blind
        )

    def _parameters_part(self) -> Part:
        fit = self._fit
        notes = [self._best.sentence(), self._best.note] if self._has_interval else []
        chart = partial(fits.pulls_chart, fit, page=self._args.page)
        return Part(fit.title(), fit.table(), chart, [*notes, fit.note])

    def _interval_part(self) -> Part:
        best = self._best
        return Part(best.title(), best.table(), partial(fits.profile_chart, best), [best.note])

    def _impacts_part(self) -> Part:
        ranked = self._impacts
        chart = partial(fits.ranking_chart, ranked, page=self._args.page)
        return Part(ranked.title(), ranked.table(), chart, [ranked.note])

    def _correlations_part(self) -> Part:
        fit = self._fit
        chart = partial(fits.correlation_chart, fit)
        return Part("Correlations, the strongest first", fit.correlation_table(), chart, [fit.note])

    def _yields_part(self) -> Part:
        found, by = self._yields, self._args.by or "process"
        columns = "channel" if by == "channel" else "bin"
        chart = partial(prediction_chart, found, self._args.channel, by=columns)
        return Part(found.title(), found.table(by), chart, [found.note])  # type: ignore[arg-type]

    def _files_of(self, name: str) -> Iterator[tuple[str, bytes]]:
        part, printed = self.part(name), None
        if name == "correlations":  # hundreds of rows and columns are of use only as numbers
            printed = self._fit.correlation_table(fits.PER_PAGE)
        elif name == "impacts":  # a page has no room for the parameters' own table as well
            printed = part.table.without(self._fit.table().header[1:])
        yield from self._table_files(name, part.table, [part.title, *part.notes], printed)
        if name in ("parameters", "impacts"):
            for page in range(1, fits.page_count(len(part.table.rows) - (name != "impacts")) + 1):
                yield self._figure_file(f"{name}-{page}", part.chart(page=page))
        else:
            yield self._figure_file(name, part.chart())

    def _yield_files(self, stage: str) -> Iterator[tuple[str, bytes]]:
        found = self._yields_at(stage)
        binned = [n for n, size in zip(found.channels.names, found.sizes, strict=True) if size > 1]
        for by in ("process", "channel", "bin")[: 2 + bool(binned)]:
            table = found.table(by)  # type: ignore[arg-type]
            yield from self._table_files(f"{stage}-by-{by}", table, [found.title(), found.note])
        yield self._figure_file(stage, prediction_chart(found))
        for number, channel in enumerate(binned * (len(found.sizes) > 1), 1):
            name = f"{stage}-{number}-{re.sub(r'[^A-Za-z0-9_-]', '_', channel):.60}"
            yield self._figure_file(name, prediction_chart(found, channel))

    def _goodness_files(self) -> Iterator[tuple[str, bytes]]:
        yield from self._table_files("goodness", self._goodness.table(), [self._goodness.title()])

    def _table_files(
        self, name: str, table: Rows, comments: list[str], printed: Rows | None = None
    ) -> Iterator[tuple[str, bytes]]:
        latex = (printed or table).latex(*filter(None, comments), *self.notes, fit_page=True)
        yield f"{name}.tex", f"{latex}\n".encode()
        yield f"{name}.csv", table.csv().encode()

    def _figure_file(self, name: str, chart: Chart) -> tuple[str, bytes]:
        return f"{name}.{self._args.figures}", chart.image(self._args.figures)
