"""The SN 1987A lesson's jobs, and the scripts that repeat them."""

from stats_core.lessons import sn1987a
from stats_core.lessons.sn1987a import MassCurves
from stats_core.progress import stages
from stats_core.types import Progress


def fit_cooling(max_offset: float, seed: int, progress: Progress) -> MassCurves:
    return sn1987a.analyse("cooling", max_offset=max_offset, rng=seed, progress=progress)


def fit_accretion(
    max_offset: float, accreted_mass: float, seed: int, progress: Progress
) -> MassCurves:
    return sn1987a.analyse(
        "accretion", max_offset=max_offset, accreted_mass=accreted_mass, rng=seed, progress=progress
    )


def after_fits(cooling: MassCurves, accretion: MassCurves) -> None:
    """A job that names this waits for both fits, and is still shared whatever their prior."""


def vary_prior(
    accreted_mass: float, seed: int, after_fits: None, progress: Progress
) -> dict[str, dict[float, float]]:
    return {
        model: sn1987a.limits_by_prior(
            model, accreted_mass=accreted_mass, rng=seed, progress=report
        )
        for model, report in zip(sn1987a.MODELS, stages(progress, 1, 3), strict=True)
    }


def cooling_script(max_offset: float, seed: int) -> list[str]:
    return [f"cooling = sn1987a.analyse('cooling', {max_offset=}, rng={seed})"]


def accretion_script(max_offset: float, accreted_mass: float, seed: int) -> list[str]:
    options = f"{max_offset=}, {accreted_mass=}, rng={seed}"
    return [f"accretion = sn1987a.analyse('accretion', {options})"]


def volume_script(model: str, max_offset: float, accreted_mass: float, seed: int) -> list[str]:
    fits = cooling_script(max_offset, seed) + accretion_script(max_offset, accreted_mass, seed)
    return [*fits, f"{model = }"]


def prior_script(model: str, max_offset: float, accreted_mass: float, seed: int) -> list[str]:
    limits = f"sn1987a.limits_by_prior(name, {accreted_mass=}, rng={seed})"
    return [
        f"priors = {{name: {limits} for name in sn1987a.MODELS}}",
        f"{model = }",
        f"{max_offset = }",
    ]
