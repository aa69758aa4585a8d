"""The choice of a constraint on the background, for the pages that study a design."""

import math
from collections.abc import Mapping
from typing import Any

import param

import stats_core as sc
from countlab.ui import Control, Group, State

CONSTRAINTS = {"Poisson": "on_off", "Log-normal": "log_normal", "Gaussian": "gaussian"}
"""The shapes of an error, by their labels."""

_PARAMETERS = {"on_off": "tau", "log_normal": "sigma_rel", "gaussian": "sigma_b"}


def implied_model(link: Mapping[str, str]) -> str | None:
    """The first model whose parameter a link gives."""
    return next((model for model, name in _PARAMETERS.items() if name in link), None)


class BackgroundState(State):
    """A background that can be given in several ways, of which `model` chooses one.

    Choosing another way carries the background and its error over.
    """

    model: Any = param.Selector()

    def __init__(self, **values: Any) -> None:
        super().__init__(**values)  # type: ignore[no-untyped-call]
        self._relative_error = 0.0  # outlasts "known", so that the error comes back
        self.param.watch(self._carry_over, "model")

    def read_as(self, model: str) -> tuple[float, float | None]:
        """Return b and its error, as `model`'s fields give them. A known b has None."""
        raise NotImplementedError

    def write_as(self, b: float, error: float, previous: str) -> dict[str, Any]:
        """Return the values of the present model's fields that say b ± error."""
        raise NotImplementedError

    def _carry_over(self, event: Any) -> None:
        if not self.by_hand:
            return
        try:
            b, error = self.read_as(event.old)
        except sc.InputError:  # the old entry meant nothing
            return
        error = self._relative_error * b if error is None else error
        self._relative_error = error / b if b else 0.0
        for name, value in self.write_as(b, error, event.old).items():
            setattr(self, name, value if isinstance(value, str) else self.within(name, value))

    def within(self, name: str, value: float) -> float:
        """Return a value, rounded for its field and kept within its bounds."""
        low, high = self.param[name].bounds
        return float(min(max(float(f"{value:.6g}"), low), high))


class DesignState(BackgroundState):
    model: Any = param.Selector(
        objects={
            "Control region (on/off)": "on_off",
            "Log-normal error": "log_normal",
            "Gaussian error": "gaussian",
            "Known exactly": "known",
        },
        label="Measured by",
    )
    tau = param.Number(
        1, bounds=(0.001, 1e6), softbounds=(0.05, 50), label=r"$\tau$, control / signal exposure"
    )
    continuous = param.Boolean(
        False, label="Continuous, not counted", doc="As for a background given as b ± σ."
    )
    sigma_rel = param.Number(
        0.2,
        bounds=(0, 2),
        softbounds=(0, 1),
        step=0.01,
        label=r"$\sigma_\mathrm{rel}$, relative error on b",
    )
    sigma_b = param.Number(
        2, bounds=(0, 1000), softbounds=(0, 10), step=0.1, label=r"$\sigma_b$, error on b"
    )
    b = param.Number()
    cl = param.Number(0.95, bounds=(0.6, 0.9999), label="Confidence level")

    @classmethod
    def completed(cls, link: Mapping[str, str]) -> Mapping[str, str]:
        model = implied_model(link)
        return {"model": model, **link} if model else link

    def read_as(self, model: str) -> tuple[float, float | None]:
        errors = {
            "on_off": math.sqrt(self.b / self.tau),
            "log_normal": self.sigma_rel * self.b,
            "gaussian": self.sigma_b,
        }
        return self.b, errors.get(model)

    def write_as(self, b: float, error: float, previous: str) -> dict[str, Any]:
        if not (b and error and self.model in _PARAMETERS):
            return {}
        values = {"on_off": b / error**2, "log_normal": error / b, "gaussian": error}
        return {_PARAMETERS[self.model]: values[self.model]}

    def withheld(self) -> set[str]:
        unused = {name for model, name in _PARAMETERS.items() if model != self.model}
        return unused if self.model == "on_off" else unused | {"continuous"}


def constraint_controls(*more: Control | str) -> Group:
    return Group(
        "Background",
        "model",
        Control("tau", log=True, when=lambda model: model == "on_off"),
        Control("continuous", when=lambda model: model == "on_off"),
        Control("sigma_rel", when=lambda model: model == "log_normal"),
        Control("sigma_b", when=lambda model: model == "gaussian"),
        *more,
    )


def constraint(
    model: str, tau: float, continuous: bool, sigma_rel: float, sigma_b: float
) -> dict[str, Any]:
    """The keywords that say how the background is measured."""
    choices: dict[str, dict[str, Any]] = {
        "on_off": {"tau": tau, "continuous": True} if continuous else {"tau": tau},
        "log_normal": {"sigma_rel": sigma_rel},
        "gaussian": {"sigma_b": sigma_b, "constraint": "gaussian"},
        "known": {},
    }
    return choices[model]


def design(constraint: dict[str, Any], s: float = 1, b: float = 1) -> sc.Experiment:
    return sc.one_channel(s=s, n=0, b=b, **constraint)
