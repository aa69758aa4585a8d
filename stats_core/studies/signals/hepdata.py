"""A HEPData submission with the limits of a grid, its contours and the yields."""

import io
import math
import os
import warnings
from pathlib import Path
from typing import Any

import numpy as np

from stats_core.errors import InputError
from stats_core.inference import predictions
from stats_core.io import Analysis
from stats_core.io.additions import without_signal
from stats_core.io.saving import save
from stats_core.models.general import to_experiment
from stats_core.report.numbers import name_and_unit, percent
from stats_core.studies.signals.results import SignalLimits
from stats_core.types import Floats

_CONTOURS = ("observed", "expected", "-1 sigma", "+1 sigma")


def write_hepdata(
    limits: SignalLimits, path: str | os.PathLike[str], yields: Analysis | None = None
) -> None:
    """Save a .tar.gz to upload to HEPData.

    Parameters
    ----------
    limits
        From `signal_limits` or `best_regions`. With two coordinates, its contours are saved too.
    path
        The archive. If it cannot be written, an existing one is left as it was.
    yields
        An analysis whose counts and backgrounds are saved as well.
    """
    if not isinstance(limits, SignalLimits):
        raise InputError(
            "limits", f"limits must come from signal_limits or best_regions, got {limits!r:.60}."
        )
    if not os.fspath(path).endswith((".tar.gz", ".tgz")):
        raise InputError("path", "A submission is a .tar.gz, so its name must end in that.")
    save(path, hepdata_archive(limits, yields))


def hepdata_archive(limits: SignalLimits, yields: Analysis | None = None) -> bytes:
    """The contents of the file that `write_hepdata` saves.

    Parameters
    ----------
    limits, yields
        As for `write_hepdata`.
    """
    import tarfile
    from tempfile import TemporaryDirectory

    library = hepdata_library()
    tables = [_limits(library, limits)]
    if len(limits.axes) == 2:
        tables += _contours(library, limits)
    if yields is not None:
        tables.append(_yields(library, yields, blind=limits.blind))
    # The library's own Submission would write into the working folder.
    with TemporaryDirectory() as folder, io.BytesIO() as file:
        (Path(folder) / "submission.yaml").write_text("---\ncomment: Made with countlab.\n")
        for table in tables:
            table.write_yaml(folder)
        with tarfile.open(fileobj=file, mode="w:gz") as archive:
            for each in sorted(Path(folder).iterdir()):
                archive.add(each, each.name)
        return file.getvalue()


def hepdata_library() -> Any:
    """hepdata_lib, or a refusal that says how to install it."""
    try:
        # Its validator imports a name that jsonschema has deprecated, which no user can mend.
        with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
            import hepdata_lib
    except ModuleNotFoundError:
        message = "This needs hepdata_lib. Install it beside countlab: pip install hepdata_lib"
        raise InputError("hepdata", message) from None
    return hepdata_lib


def _variable(library: Any, name: str, values: Any, *, independent: bool = False) -> Any:
    name, unit = name_and_unit(name)
    variable = library.Variable(
        name,
        units=unit,
        is_independent=independent,
        is_binned=False,
        zero_uncertainties_warning=False,
    )
    plain = np.asarray(values).tolist()
    variable.values = [x if isinstance(x, str) or math.isfinite(x) else "-" for x in plain]
    return variable


def _table(library: Any, name: str, description: str, variables: list[Any]) -> Any:
    table = library.Table(name)
    table.description, table.location = description, "Made with countlab"
    for variable in variables:
        table.add_variable(variable)
    return table


def _limits(library: Any, limits: SignalLimits) -> Any:
    places: dict[str, Any] = {**limits.coordinates} or {
        "Signal point": [each.name for each in limits.points]
    }
    variables = [_variable(library, *each, independent=True) for each in places.items()]
    quantity, scale = (limits.theory[:2]) if limits.theory else (r"$\mu$", 1.0)
    methods = "; ".join(dict.fromkeys(each.method for each in limits.points if each.method))

    def limit(which: str) -> Any:
        variable = _variable(library, f"Upper limit on {quantity}", scale * limits.curve(which))
        for qualifier in (
            ("Limit", which),
            ("CL", percent(limits.cl)),
            ("Method", f"{limits.kind}, {methods}"),
        ):
            variable.add_qualifier(*qualifier)
        return variable

    expected, median = limit("expected"), limits.curve("expected")
    for k in (1, 2):
        ends: Floats = np.array([limits.curve(f"{side}{k} sigma") for side in "-+"])
        ends[np.isnan(ends)] = 0  # an empty interval
        shifts = np.subtract(ends, median, out=np.zeros_like(ends), where=np.isfinite(median))
        band = library.Uncertainty(f"{k} sigma", is_symmetric=False)
        # HEPData passes errors to the browser as JSON, which has no number for infinity.
        pairs = (scale * shifts).T.tolist()
        band.values = [(down, up if math.isfinite(up) else "+inf") for down, up in pairs]
        expected.add_uncertainty(band)
    variables += [expected] if limits.blind else [limit("observed"), expected]
    if limits.theory:
        variables.append(_variable(library, f"Predicted {quantity}", scale))
    if limits.by_region:
        regions = [each.region or "-" for each in limits.points]
        variables.append(_variable(library, "Best expected region", regions))
    return _table(library, "Upper limits", f"{limits.title()}.", variables)


def _contours(library: Any, limits: SignalLimits) -> list[Any]:
    tables = []
    for which in _CONTOURS[limits.blind :]:
        for number, line in enumerate(limits.contours(which), 1):
            (x, along), (y, across) = zip(limits.axes, line.T, strict=True)
            variables = [
                _variable(library, x, along, independent=True),
                _variable(library, y, across),
            ]
            name = f"Contour {which.replace('-', 'minus ').replace('+', 'plus ')} {number}"
            words = f"The edge of the region excluded at {percent(limits.cl)} CL: {which}."
            tables.append(_table(library, name, words, variables))
    return tables


def _yields(library: Any, analysis: Analysis, *, blind: bool) -> Any:
    found = predictions.yields(to_experiment(without_signal(analysis).description), "prefit").bins
    variables = [_variable(library, "Region", found.names, independent=True)]
    variables += (
        [] if blind or not analysis.has_data else [_variable(library, "Data", found.observed)]
    )
    parts = found.backgrounds if len(found.backgrounds) > 1 else {}
    for name, (events, errors) in {"Total background": found.background, **parts}.items():
        variables.append(_variable(library, name, events))
        if errors.any():
            error = library.Uncertainty("total")
            error.values = errors.tolist()
            variables[-1].add_uncertainty(error)
    return _table(library, "Yields", "Observed events and pre-fit backgrounds.", variables)
