"""The guard on default answers: an uncertainty never strengthens a result.

Profiling ranks outcomes that have equal counts by their auxiliary measurements. In a rare search
even a tiny uncertainty then acts like half an event, and limits cover too seldom. So the default
also asks each question of the statistics-only experiment, and reports the weaker answer.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from stats_core.inference.limit_search import find_limits, higher
from stats_core.methods import auto
from stats_core.methods.base import Ensemble, Limit, Method, Question, Target
from stats_core.models.base import Data, Experiment, able
from stats_core.models.general import (
    Channel,
    Description,
    General,
    Parameter,
    Process,
    to_experiment,
)
from stats_core.models.single.base import OneChannel, is_known
from stats_core.models.single.known import Known
from stats_core.progress import in_turn, stages
from stats_core.results import Finding, plain
from stats_core.types import Floats, Progress

_NOTE = (
    "The statistics-only answer is reported, because the LHC's convention would let an "
    "uncertainty strengthen this result."
)
_LIGHT = 0.1
"""About the work of a guard, beside that of the answer itself."""
_ON_AND_OFF = 2


class Guard(NamedTuple):
    """A question of the statistics-only experiment, and the method that answers it."""

    question: Question
    method: Method


Guards = tuple[Guard, ...]


def guards_for(question: Question, method: Method | None, *, blind: bool = False) -> Guards:
    """The guards on a question. A named method, a marginal statistic and a known model have none.

    A `blind` question does not test the observed counts.
    """
    if not auto.checked(method).guarded or question.statistic.marginal:
        return ()
    given = question.experiment
    simpler = filter(None, [statistics_only(given, question.ensemble), counts_only(given)])
    frozen = (replace(question, experiment=each) for each in simpler)
    return tuple(Guard(each, auto.choose(each, method, blind=blind)) for each in frozen)


def guarded_stages(progress: Progress | None, method: Method, guards: Guards) -> list[Progress]:
    """A report for the work of `method`, and one for that of the guards."""
    only_guards_sample = not method.sampled and any(each.method.sampled for each in guards)
    return stages(progress, 1, 1 / _LIGHT if only_guards_sample else _LIGHT * len(guards))


def counts_only(experiment: Experiment) -> Experiment | None:
    """The on/off experiment that is left when only counted measurements stay uncertain, if any.

    Its outcomes (n, m) tie as a single count's do, and any other uncertainty splits those ties.
    """
    model = able(experiment.model, General)
    if model is None or experiment.data.n.size > _ON_AND_OFF:
        return None

    def frozen(each: Parameter) -> Parameter:
        is_count = each.constraint is None or each.constraint.counted
        return each if is_count else each.frozen()

    description = model.to_description(experiment.data)
    parameters = tuple(map(frozen, description.parameters))
    is_own = np.array_equal(experiment.data.aux, model.observed.aux)
    if sum(not each.fixed for each in parameters) != 1 or description.correlations or not is_own:
        return None
    simpler = to_experiment(replace(description, parameters=parameters))
    channel = able(simpler.model, OneChannel)
    return simpler if channel and channel.discrete else None


def statistics_only(experiment: Experiment, ensemble: Ensemble = "fitted") -> Experiment | None:
    """The channels that hold signal, with every nuisance parameter frozen. None if there is none.

    They are frozen at their best fit, in which mu may be negative. For one count that is the
    values that the user gave. Nominal ensembles take those values too, so as to stay blind.
    """
    model, data = experiment.model, experiment.data
    nuisance = model.nominal(data)
    if is_known(model) or not nuisance.size:
        return None
    if channel := able(model, OneChannel):
        return Experiment(Known(channel.s), Data(data.n, nuisance))
    if ensemble == "fitted" and data.n.size > 1:
        nuisance = model.fit_free(data, non_negative=False).nuisance
    columns = np.vstack(np.broadcast_arrays(data.n, *model.yields(nuisance))).clip(0)
    n, s, b = columns[:, columns[1] > 0]
    if not n.size:
        return None
    if n.size == 1:
        return Experiment(Known(s.item()), Data(n[None], b[None]))
    processes = Process("signal", tuple(s), signal=True), Process("background", tuple(b))
    frozen = General(Description((Channel("frozen", tuple(n), processes),)))
    return Experiment(frozen, frozen.observed)


def weakened(
    guards: Guards,
    targets: Sequence[Target],
    limits: Sequence[Limit],
    alpha: float,
    progress: Progress | None = None,
) -> list[Limit]:
    """Each target's limit, raised to the statistics-only one if that is higher.

    The search starts at the limit in hand, so a guard that changes nothing costs little.
    """
    for guard, report in in_turn(guards, progress):
        above = [limit.value or 0.0 for limit in limits]
        limits = list(map(higher, limits, find_limits(*guard, targets, alpha, report, above=above)))
    return list(limits)


def weaker_tails(own: Floats, frozen: Floats) -> Floats:
    """The higher ln p_mu and the higher ln CL_s. Each array stacks ln p_mu, ln CL_b and ln CL_s.

    Where the two come from different answers, CL_b is their ratio, which lies between those of
    the answers.
    """
    takes_p, _, takes_cls = frozen > own
    tails = np.where(takes_cls, frozen, own)
    mixed = takes_p != takes_cls
    tails[0] = np.maximum(own[0], frozen[0])
    np.subtract(tails[0], tails[2], out=tails[1], where=mixed & np.isfinite(tails[2]))
    return tails


@dataclass(frozen=True, repr=False, kw_only=True)
class Guarded(Finding):
    """A result that the default method guards."""

    guarded: ClassVar[tuple[str, ...]] = ()
    """The numbers that the guard may change."""
    part: ClassVar[str]
    """What a table calls the number that `statistics_only` speaks of."""
    note_before_guard: str | None = field(default=None, repr=False)

    @property
    def own_note(self) -> str:
        return self.note if self.note_before_guard is None else self.note_before_guard

    @property
    def statistics_only(self) -> bool:
        """Whether the statistics-only answer is the weaker, and so is the one reported."""
        raise NotImplementedError

    def cells(self) -> dict[str, str]:
        """Its printed values, before the LHC convention's are put beside them."""
        raise NotImplementedError

    def rows(self) -> list[tuple[str, str]]:
        lhc = self.lhc.cells()
        return [
            (label, beside(text, lhc[label], self.statistics_only and text != lhc[label]))
            for label, text in self.cells().items()
        ]

    def replaced(self) -> list[str]:
        return [self.part] * self.statistics_only

    def to_dict(self) -> dict[str, Any]:
        lhc = {name: plain(getattr(self.lhc, name)) for name in self.guarded}
        return {**super().to_dict(), "statistics_only": self.statistics_only, "lhc": lhc}

    def noted(self) -> Self:
        """The result, with a note if it is the statistics-only one."""
        if not self.statistics_only:
            return self
        return replace(self, note=f"{_NOTE} {self.note}".strip(), note_before_guard=self.note)


def beside(text: str, lhc: str, differs: bool) -> str:
    """A printed value, and beside a statistics-only one the value that it replaces."""
    return f"{text}  [statistics only; LHC convention: {lhc}]" if differs else text
