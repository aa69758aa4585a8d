"""The SN 1987A lesson's jobs, and the scripts that repeat them."""

from stats_core.lessons import sn1987a
from stats_core.lessons.sn1987a import MassCurves
from stats_core.progress import stages
from stats_core.types import Progress

IMPORT = "from stats_core.lessons import sn1987a\n\n"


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


def cooling_script(max_offset: float, seed: int) -> str:
    return f'{IMPORT}cooling = sn1987a.analyse("cooling", {max_offset=}, rng={seed})'


def accretion_script(max_offset: float, accreted_mass: float, seed: int) -> str:
    options = f"{max_offset=}, {accreted_mass=}, rng={seed}"
    return f'{IMPORT}accretion = sn1987a.analyse("accretion", {options})'


def volume_script(model: str, max_offset: float, accreted_mass: float, seed: int) -> str:
    second = accretion_script(max_offset, accreted_mass, seed).removeprefix(IMPORT)
    return f"{cooling_script(max_offset, seed)}\n{second}\n{model = }"


def prior_script(model: str, max_offset: float, accreted_mass: float, seed: int) -> str:
    return (
        f"{IMPORT}priors = {{\n"
        f"    name: sn1987a.limits_by_prior(name, {accreted_mass=}, rng={seed})\n"
        f"    for name in sn1987a.MODELS\n}}\n{model = }\n{max_offset = }"
    )
