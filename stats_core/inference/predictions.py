"""The events that a model predicts before and after a fit, with their errors, beside the data."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from stats_core.errors import InputError, TooLargeError, choice
from stats_core.inference import checks
from stats_core.inference.diagnostics import health_note, named
from stats_core.models.base import Experiment
from stats_core.models.description import Description
from stats_core.models.general import General
from stats_core.models.general.controls import safe_controls
from stats_core.models.general.convert import as_general
from stats_core.models.general.estimates import Estimates, Spread, as_measured
from stats_core.models.general.propagation import Events, Propagation
from stats_core.numerics.sparse import Entries
from stats_core.report.numbers import Measured, with_error
from stats_core.report.tables import Cell, Rows, count
from stats_core.results import ExperimentResult
from stats_core.types import Bools, Floats, Indices

Stage: TypeAlias = Literal["postfit", "prefit", "controls"]
Grouping: TypeAlias = Literal["process", "channel", "bin"]

_MOST_YIELDS = 5_000_000
"""Names of processes times bins and channels."""
_TITLES: dict[Stage, str] = {
    "postfit": "Post-fit yields",
    "prefit": "Pre-fit yields",
    "controls": "Yields after a background-only fit of the control regions",
}


class Prediction(NamedTuple):
    """Arrays with one entry for each bin, or for each channel.

    Attributes
    ----------
    names
        Of the bins or channels.
    observed
        The counts. One that is hidden or missing is NaN.
    total, background, signal
        Each has a `value` and an `error`. The signal is that at the mu of the yields.
    backgrounds, signals
        The same for each process, by its name.
    unit_signal
        The signal at mu = 1.
    """

    names: tuple[str, ...]
    observed: Floats
    total: Events
    background: Events
    signal: Events
    backgrounds: Mapping[str, Events]
    signals: Mapping[str, Events]
    unit_signal: Floats


@dataclass(frozen=True, repr=False, kw_only=True)
class Yields(ExperimentResult):
    """Predicted events with their errors, beside the observed ones.

    Attributes
    ----------
    stage
        "prefit", "postfit" or "controls".
    mu
        The signal strength in the prediction.
    bins, channels
        The `Prediction` for each bin, and for the sum of each channel's bins.
    sizes
        How many bins each channel has.
    fitted
        The names of the channels that took part in the fit.
    """

    stage: Stage
    mu: float
    bins: Prediction
    channels: Prediction
    sizes: tuple[int, ...]
    fitted: tuple[str, ...]

    def table(self, by: Grouping = "process") -> Rows:
        """The yields as a table, whose `latex` and `csv` give it in those forms.

        Parameters
        ----------
        by
            What each row holds: a "process" in every channel, as in a paper, or every process in
            one "channel" or "bin".
        """
        by = choice("by", by, ("process", "channel", "bin"))
        events = self.bins if by == "bin" else self.channels
        parts = [("Total", events.total)] * bool(self.mu)
        parts += [("Total background", events.background)] * (len(events.backgrounds) != 1)
        parts += events.backgrounds.items()
        for name, each in events.signals.items() if self.mu else ():
            parts.append((name if "sig" in name.lower() else f"{name} (signal)", each))
        series: list[tuple[str, Sequence[Cell]]] = [
            (name, [Measured(*pair) for pair in np.transpose(each).tolist()])
            for name, each in parts
        ]
        if not np.isnan(events.observed).all():
            counts = ["blind" if np.isnan(n) else count(n) for n in events.observed.tolist()]
            series.insert(0, ("Observed", counts))
        if not self.mu and events.signals:
            series.append(("Signal at μ = 1", events.unit_signal.tolist()))
        if by == "process":
            return Rows(["Process", *events.names], [[name, *cells] for name, cells in series])
        names, columns = zip(*series, strict=True)
        return Rows([by.capitalize(), *names], list(zip(events.names, *columns, strict=True)))

    def title(self) -> str:
        has_mu = self.stage != "controls" and self.bins.signals
        return _TITLES[self.stage] + (f" (mu = {with_error(self.mu)})" if has_mu else "")

    def rows(self) -> list[tuple[str, str]]:
        events = self.channels
        return [
            (name, f"{Measured(*total)}" + ("" if np.isnan(n) else f"; observed {n:.10g}"))
            for name, n, *total in zip(events.names, events.observed, *events.total, strict=True)
        ]


def yields(
    experiment: Experiment,
    stage: Stage = "postfit",
    mu: float | None = None,
    *,
    non_negative: bool = True,
    blind: bool = False,
) -> Yields:
    """The events expected of each process in each bin and channel, with their errors.

    Parameters
    ----------
    experiment
        Any experiment.
    stage
        "postfit" fits all channels. "prefit" takes the nominal values, and errors from the
        constraints alone. "controls" fits the control regions without signal, and predicts the
        other channels from them.
    mu
        The signal strength to hold. By default it is fitted for "postfit", and is 1 for "prefit".
    non_negative
        Whether a fitted mu stays at or above zero.
    blind
        Whether to hide every count outside the control regions. "postfit" is then refused, because
        it would reveal them.
    """
    stage = choice("stage", stage, tuple(_TITLES))
    model = as_general(checks.usable(experiment, observed=stage != "prefit"))
    description, blind = model.description, blind or not experiment.has_data
    if mu is not None:
        mu = checks.signal_strength("mu", mu, experiment, zero=True)
    if stage == "controls" and mu:
        raise InputError("mu", "The fit of the control regions has no signal, so drop mu.")
    if stage == "postfit" and blind:
        raise InputError(
            "blind",
            "A fit of all channels needs their counts. Without those, ask for the pre-fit yields "
            "or for the fit of the control regions.",
        )
    controls = _controls(experiment, description)
    fitted: tuple[str, ...]
    if stage == "prefit":
        spread = _nominal(description, float(model.has_signal) if mu is None else mu)
        fitted, note = (), ""
    else:
        fitted = controls if stage == "controls" else tuple(c.name for c in description.channels)
        if stage == "controls":
            best = _control_fit(description, fitted)
        else:
            best = model.estimates(mu, non_negative=non_negative)
            if best.mu == 0 and "mu" in best.health.at_bound:  # where its error has no meaning
                best = model.estimates(0.0)
        spread, note = best.spread, health_note(best.health)
    if stage == "controls":
        note = f"The fitted channels are {named(fitted)}. {note}".strip()
    sizes = [channel.size for channel in description.channels]
    seen = np.repeat([not blind or c.name in controls for c in description.channels], sizes)
    bins, channels = _predicted(description, spread, seen)
    return Yields(
        experiment=_with_counts(experiment, description, bins, seen) if blind else experiment,
        stage=stage,
        mu=spread.values[-1].item(),
        bins=bins,
        channels=channels,
        sizes=tuple(sizes),
        fitted=fitted,
        note=note,
    )


def asimov(experiment: Experiment, mu: float = 1.0) -> Experiment:
    """The experiment with predicted counts outside its control regions, for a blind fit.

    The prediction is that of a background-only fit of the control regions, or the nominal one if
    there are none, with signal added. Fits to it show the expected errors, constraints and impacts.

    Parameters
    ----------
    experiment
        Any experiment. Its counts outside the control regions are never read.
    mu
        The strength of the signal to add.
    """
    description = as_general(checks.usable(experiment, observed=False)).description
    mu = checks.signal_strength("mu", mu, experiment, zero=True)
    stage: Stage = "controls" if _controls(experiment, description) else "prefit"
    bins = yields(experiment, stage, 0.0, blind=True).bins
    blinded = _with_counts(experiment, description, bins, ~np.isnan(bins.observed), mu)
    return replace(blinded, has_data=True)


def _controls(experiment: Experiment, description: Description) -> tuple[str, ...]:
    return safe_controls(description) if experiment.has_data else ()


def _with_counts(
    experiment: Experiment, description: Description, bins: Prediction, seen: Bools, mu: float = 0.0
) -> Experiment:
    predicted = (bins.background.value + mu * bins.unit_signal).clip(0)
    model = General(description.with_counts(np.where(seen, description.counts, predicted)))
    return Experiment(model, model.observed, has_data=False, unit=experiment.unit)


def _nominal(description: Description, mu: float) -> Spread:
    """Before a fit, a free parameter counts as exact."""
    values, covariance, flat = as_measured(description)
    return Spread(np.append(values[:-1], mu), covariance, flat[:, :0])


def _control_fit(description: Description, names: Sequence[str]) -> Estimates:
    if not names:
        raise InputError(
            "controls",
            "No channel was recognised as a control region. Name them with controls (--controls).",
        )
    # Every parameter stays, so that correlations carry the fit over to the other channels.
    channels = tuple(channel for channel in description.channels if channel.name in names)
    return General(replace(description, channels=channels)).estimates(0.0)


def _predicted(
    description: Description, spread: Spread, seen: Bools
) -> tuple[Prediction, Prediction]:
    """By bin and by channel. Both come from one pass, in which each channel is one more place."""
    propagation, channels = Propagation(description, spread), description.channels
    terms, cells = propagation.terms, np.arange(len(propagation.terms.bin))
    keys = [(each.signal, each.name) for channel in channels for each in channel.processes]
    process = {key: index for index, key in enumerate(dict.fromkeys(keys), 3)}
    own: Indices = np.array([process[key] for key in keys], dtype=np.intp)[terms.sample]
    channel_of = np.arange(len(channels)).repeat([each.size for each in channels])
    places = terms.bins + len(channels)
    if len(process) * places > _MOST_YIELDS:
        raise TooLargeError(
            "channels",
            f"A table of {len(process):,} processes in {terms.bins:,} bins is too large. Give a "
            "process the same name in every channel.",
        )
    # Each cell counts towards the total, the background or the signal, and its own process.
    series = np.array([0 * own, 1 + terms.signal, own])[:, None]
    slots = series * places + [terms.bin, terms.bins + channel_of[terms.bin]]
    used, group = np.unique(slots.ravel(), return_inverse=True)
    groups = Entries.of(group, np.tile(cells, 6)).matrix(len(used), len(cells))
    found = np.zeros((3, (len(process) + 3) * places))
    found[:, used] = [*propagation.sums(groups), groups @ propagation.cells(mu=1.0)]
    value, error, at_unit = found.reshape(3, -1, places)
    counts = np.where(seen, description.counts, np.nan)
    observed = np.append(counts, np.bincount(channel_of, counts).astype(float))

    def prediction(names: Sequence[str], part: slice) -> Prediction:
        total, background, signal, *each = map(Events, value[:, part], error[:, part])
        ranked = sorted(zip(process, each, strict=True), key=lambda pair: -pair[1].value.sum())
        backgrounds, signals = ({n: e for (s, n), e in ranked if s == kind} for kind in (0, 1))
        sums = total, background, signal
        return Prediction(
            tuple(names), observed[part], *sums, backgrounds, signals, at_unit[2, part]
        )

    return (
        prediction(description.bin_names, slice(terms.bins)),
        prediction([each.name for each in channels], slice(terms.bins, None)),
    )
