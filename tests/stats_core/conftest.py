import example_models
import numpy as np
import pytest

from stats_core.models.general import (
    Channel,
    Description,
    Gaussian,
    Linear,
    LogNormal,
    NormSys,
    Parameter,
    Poisson,
    Process,
)


@pytest.fixture(scope="session")
def realistic():
    return example_models.realistic()


@pytest.fixture(scope="session")
def random_description():
    """Makes models with every kind of factor, constraint and bound, shared or not."""

    def make(rng, channels=None, scale=None):
        scale, parameters = scale or 10 ** rng.uniform(-1, 2.5), {}

        def factor(channel, kinds):
            kind, m = rng.choice(kinds), float(rng.choice([0, 1, 3, 12.5, 100]))
            name = f"{'shared' if rng.random() < 0.4 else channel}-{rng.integers(2)}-{kind}"
            up = float(np.exp(rng.uniform(0.02, 0.4) * rng.choice([1, 1, -1])))
            down = float(up ** -rng.uniform(-0.5, 1.5))
            made, parameter = {
                "symmetric": (LogNormal(name, up), Parameter(name)),
                "shifted": (LogNormal(name, up), Parameter(name, Gaussian(0.3, 0.7))),
                "blend": (LogNormal(name, up, down), Parameter(name)),
                "code4": (NormSys(name, up, down), Parameter(name, low=-1.5, high=2)),
                "count": (Linear(name), Parameter(name, Poisson(m, m or 1))),
                "normal": (Linear(name), Parameter(name, Gaussian(1, rng.uniform(0.02, 0.4)))),
                "free": (Linear(name), Parameter(name, None, low=0.1, high=5)),
            }[kind]
            parameters.setdefault(name, parameter)
            return made

        smooth, described = ["symmetric", "shifted", "blend", "code4"], []
        for channel in range(channels or rng.integers(1, 4)):
            rate = np.sqrt(scale) * rng.uniform(0.1, 2)
            processes = [Process("signal", rate, (factor(channel, smooth),), signal=True)]
            for index in range(rng.integers(1, 4)):
                factors = factor(channel, smooth), factor(channel, ["count", "normal", "free"])
                rate = scale * rng.uniform(0.05, 2)
                processes.append(Process(f"b{index}", rate, factors[rng.integers(3) :]))
            mean = sum(process.rate for process in processes) * rng.choice([0.3, 1, 1, 2])
            described.append(Channel(str(channel), rng.poisson(mean), processes))
        return Description(described, parameters.values())

    return make
