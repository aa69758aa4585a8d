"""The general model beside pyhf, and how it scales from 1 to 200 channels."""

import math
import tracemalloc
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
from example_models import realistic
from harness import Row, cpu_time, report, run_peer

import stats_core as sc
from stats_core.io import to_text
from stats_core.models.general import (
    Channel,
    Description,
    General,
    Linear,
    LogNormal,
    NormSys,
    Parameter,
    Poisson,
    Process,
    Shift,
    to_experiment,
)


def on_off_channels(channels: int) -> sc.Experiment:
    """Each has its own control region: pyhf's uncorrelated background."""
    rng = np.random.default_rng(channels)
    signals = rng.uniform(4, 16, channels) / math.sqrt(channels)
    counts = zip(signals, rng.poisson(30, channels), rng.poisson(60, channels), strict=True)
    return sc.combine([sc.on_off(s=s, tau=2, n=n, m=m) for s, n, m in counts])


def shared_channels(channels: int, shared: int, background: float = 30) -> sc.Experiment:
    """Each has four processes and two parameters of its own. A quarter of the rest act on each."""
    rng = np.random.default_rng(channels)
    names = [f"shared{index}" for index in range(shared)]
    parameters, described = [Parameter(name) for name in names], []

    def process(name: str, rate: float, *own: Linear | LogNormal) -> Process:
        acting = rng.choice(names, max(shared // 4, 1), replace=False).tolist()
        factors = (LogNormal(each, rng.uniform(1.01, 1.05)) for each in acting)
        return Process(name, rate, (*own, *factors), signal=name == "signal")

    for name in map(str, range(channels)):
        parameters += [Parameter(f"count{name}", Poisson(20, 20)), Parameter(f"model{name}")]
        processes = (
            process("signal", rng.uniform(0.5, 2) * math.sqrt(background / channels)),
            process("counted", 0.5 * background, Linear(f"count{name}")),
            process("modelled", 0.3 * background, LogNormal(f"model{name}", 1.2)),
            process("rest", 0.2 * background),
        )
        described.append(Channel(name, rng.poisson(background), processes))
    return to_experiment(Description(tuple(described), tuple(parameters)))


def histograms(bins: int, shared: int = 200) -> sc.Experiment:
    """Regions of 50 bins. Twenty of the parameters scale or shift each of four samples."""
    rng, channels = np.random.default_rng(bins), []
    for region in range(bins // 50):
        processes = []
        for sample in range(4):
            rate = rng.uniform(10, 50, 50) * (1 if sample else 1 / math.sqrt(bins))
            names = [f"shared{index}" for index in rng.choice(shared, 20, replace=False)]
            factors = tuple(NormSys(k, *rng.uniform([1, 0.97], [1.03, 1])) for k in names[::2])
            shifts = tuple(Shift(k, *rng.normal(0, 0.01, (2, 50)) * rate) for k in names[1::2])
            processes.append(Process(str(sample), tuple(rate), factors, not sample, shifts))
        counts = rng.poisson(sum(process.rates for process in processes[1:]))
        channels.append(Channel(str(region), tuple(counts), tuple(processes)))
    parameters = tuple(Parameter(f"shared{index}") for index in range(shared))
    return to_experiment(Description(tuple(channels), parameters))


def unremembered(experiment: sc.Experiment, work: Callable[[], object]) -> float:
    """The time of `work` when none of its fits has been made before."""

    model = experiment.model
    assert isinstance(model, General)

    def afresh() -> None:
        model.forget()
        work()

    afresh()
    return cpu_time(afresh)


def toy_time(experiment: sc.Experiment, size: int) -> float:
    """Half are made with the signal and half without, as in pyhf's test."""
    test = partial(sc.hypotest, experiment, method=sc.Toys(size // 2, rng=0))
    return cpu_time(test) / size


def bands(experiment: sc.Experiment, method: sc.Asymptotic | None) -> None:
    sc.upper_limit(experiment, method=method).compute_expected()


def rows() -> Iterator[Row]:
    for channels, peer_toys in ((3, 100), (20, 15)):
        experiment = on_off_channels(channels)
        peer = run_peer("pyhf", "pyhf_general.py", to_text(experiment, "workspace"), str(peer_toys))
        ours = sc.upper_limit(experiment, method=sc.Asymptotic()).observed
        assert ours is not None
        assert math.isclose(peer.get("observed", ours), ours, rel_tol=2e-3), "not the same model"
        seconds = toy_time(experiment, 20_000)
        yield Row(f"One toy of q̃, {channels} channels", seconds, "pyhf", peer.get("toy"), 300)
        seconds = unremembered(experiment, partial(bands, experiment, sc.Asymptotic()))
        work = f"Asymptotic limit with bands, {channels} channels"
        yield Row(work, seconds, "pyhf", peer.get("limit"), 10)

    card = realistic()
    yield Row("Realistic card, toy limit to 1%", cpu_time(lambda: sc.upper_limit(card)), budget=10)
    yield Row("Realistic card, with bands to 1%", cpu_time(lambda: bands(card, None)), budget=10)
    yield Row("Realistic card, Bayesian limit", cpu_time(lambda: sc.bayesian_limit(card)))

    for channels, shared in ((1, 4), (10, 4), (50, 4), (200, 4), (200, 100)):
        experiment = shared_channels(channels, shared)
        size = f"{channels} channel{'s' * (channels > 1)}, {2 * channels + shared} nuisances"
        yield Row(f"One toy of q̃, {size}", toy_time(experiment, max(20_000 // channels, 400)))
        seconds = unremembered(experiment, partial(bands, experiment, sc.Asymptotic()))
        yield Row(f"Asymptotic limit with bands, {size}", seconds)
        seconds = cpu_time(partial(sc.upper_limit, experiment, method=sc.Toys(rng=0)))
        yield Row(f"Toy limit, {size}", seconds)

    budget = None
    for bins in (200, 2000):
        tracemalloc.start()
        experiment = histograms(bins)
        fit = partial(experiment.model.fit_free, experiment.data, non_negative=True)
        fit()
        megabytes = tracemalloc.get_traced_memory()[1] / 1e6
        tracemalloc.stop()
        seconds = unremembered(experiment, fit)
        work = f"One fit, {bins:,} bins and 200 shared parameters, in {megabytes:.0f} MB"
        yield Row(work, seconds, budget=budget)
        budget = 12 * seconds


if __name__ == "__main__":
    report(rows())
