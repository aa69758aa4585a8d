"""Coverage of any model, from pseudo-experiments that are each analysed afresh."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from stats_core.inference import checks, tails
from stats_core.inference.guard import guards_for
from stats_core.inference.limits import Rule
from stats_core.methods.asymptotic import Asymptotic
from stats_core.methods.auto import Auto
from stats_core.methods.base import Method, Question
from stats_core.methods.toys import Toys
from stats_core.models.base import Data, Experiment
from stats_core.models.general.convert import as_general
from stats_core.statistics import STATISTICS
from stats_core.studies.coverage.procedures import Procedure
from stats_core.types import Bools, Progress

_BATCH = 100
_NEXT_TO_NO_SIGNAL = 1e-3
"""In events."""
_TOYS_IN_THE_TAIL = 50
"""Each outcome's own toys put about this many beyond alpha, so their noise cancels in the sum."""
_FIRST_LOOK, _CLEAR = 100, 5.0
"""An outcome whose p-value from this many toys is so many errors above alpha needs no more."""


@dataclass(frozen=True)
class Test:
    """Whether a procedure excludes one mu."""

    mu: float
    procedure: Procedure
    rule: Rule
    alpha: float
    min_power: float

    def verdicts(self, experiment: Experiment, rng: np.random.Generator) -> Iterator[bool]:
        """Whether it does so for each outcome of the experiment's batch of data, in turn."""
        if self.procedure == "asymptotic":
            yield from self._rejects(Question(experiment, STATISTICS["qtilde"]), Asymptotic())
            return
        for outcome in zip(experiment.data.n[:, None], experiment.data.aux[:, None], strict=True):
            yield self._excludes_one(replace(experiment, data=Data(*outcome)), rng)

    def _excludes_one(self, outcome: Experiment, rng: np.random.Generator) -> bool:
        if self.procedure == "marginal":  # its prior comes from this outcome's control regions
            outcome = replace(outcome, model=as_general(outcome))
            return self._rejects_one(Question(outcome, STATISTICS["qm_prime"]), Toys(rng=rng))
        question = Question(outcome, STATISTICS["qtilde"])
        if not question.q(np.array([self.mu])).item():
            return False
        method = Auto(rng) if self.procedure == "default" else Toys(rng=rng)
        if not self._rejects_one(question, method.chosen_for(question)):
            return False
        return all(self._rejects_one(*guard) for guard in guards_for(question, method))

    def _rejects_one(self, question: Question, method: Method) -> bool:
        if method.sampled:
            first, mu = method.limited_to(_FIRST_LOOK).distribution(question), np.array([self.mu])
            p_mu = math.exp(first.log_tail(mu, mu, first.observed(mu)).item())
            if p_mu > self.alpha + _CLEAR * math.sqrt(self.alpha / _FIRST_LOOK):
                return False
        toys = math.ceil(_TOYS_IN_THE_TAIL / self.alpha)
        return bool(self._rejects(question, method.limited_to(toys)).item())

    def _rejects(self, question: Question, method: Method) -> Bools:
        distribution, mu = method.distribution(question), np.full(len(question.data.n), self.mu)
        margin = distribution.margin(self.alpha, self.rule == "cls", mu, distribution.observed(mu))
        rejected: Bools = margin < 0
        if self.rule == "pcl" and rejected.any():
            rejected &= tails.power_at(distribution, mu, self.alpha) >= self.min_power
        return rejected


def covered_share(
    experiment: Experiment, test: Test, size: int, seed: int, progress: Progress
) -> float:
    """The share of pseudo-experiments, drawn at the tested mu, in which it is not excluded."""
    if not test.mu:  # only an empty interval misses it, so test a signal too small to matter
        test = replace(test, mu=_NEXT_TO_NO_SIGNAL / experiment.signal)
    method = None if test.procedure == "default" else Asymptotic()
    experiment = checks.as_read_by(method, Question(experiment, STATISTICS["qtilde"])).experiment
    # The outcomes have a stream of their own, so every procedure meets the same ones.
    outcomes, inner = np.random.default_rng(seed).spawn(2)
    truth, excluded = experiment.model.nominal(experiment.data)[0], 0
    for start in range(0, size, _BATCH):
        data = experiment.model.sample(test.mu, truth, min(_BATCH, size - start), outcomes)
        verdicts = test.verdicts(replace(experiment, data=data), inner)
        for done, is_excluded in enumerate(verdicts, start + 1):
            excluded += int(is_excluded)
            progress(done / size)
    return 1 - excluded / size
