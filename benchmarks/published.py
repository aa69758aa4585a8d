"""Published likelihoods beside pyhf with JAX, and RooFit.

Usage: python benchmarks/published.py FOLDER [NAME ...]

Each folder in FOLDER holds one analysis: a workspace with any patches, or `card.txt` with its
histograms. Workspaces are also given to the peers that are set: COUNTLAB_JAX_PYTHON has pyhf and
JAX, and COUNTLAB_ROOT_PYTHON has ROOT.
"""

import gzip
import json
import math
import resource
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import jsonpatch
import numpy as np
from general import unremembered
from harness import Row, cpu_time, report, run_peer

import stats_core as sc
from stats_core.models.general import General
from stats_core.statistics import STATISTICS

TOYS, PEER_TOYS = 400, 12


def command_time(*command: str) -> float:
    def spent() -> float:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    before = spent()
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    return spent() - before


def patched(folder: Path) -> str | None:
    """The folder's workspace with its patch, or with the middle one of its patch set."""
    paths = [folder / name for name in ("BkgOnly.json", "workspace.json")]
    if (path := next((each for each in paths if each.exists()), None)) is None:
        return None
    workspace = json.loads(path.read_bytes())
    for each in sorted(folder.glob("patch*"))[:1]:
        patch = json.loads((gzip.decompress if each.suffix == ".gz" else bytes)(each.read_bytes()))
        if isinstance(patch, dict):
            patch = patch["patches"][len(patch["patches"]) // 2]["patch"]
        workspace = jsonpatch.apply_patch(workspace, patch)
    return json.dumps(workspace, indent=1)


def ranking_row(name: str, experiment: sc.Experiment, workspace: str | None) -> Row:
    """Both make the same fits: four for each constrained parameter, and two for a free one."""
    seconds = unremembered(experiment, partial(sc.impacts, experiment))
    ranked = sc.impacts(experiment)
    held, shifts = [], []
    for parameter, *found in ranked:
        value, error, _, width = ranked.fit.parameters[parameter]
        steps = [error, -error, *([width, -width] if width else [])]
        held += [[parameter, value + step] for step in steps]
        shifts += found[: len(steps)]
    work, peer = f"{name}: impacts of {len(ranked)} parameters", {}
    with tempfile.TemporaryDirectory() as scratch:
        if workspace:
            paths = Path(scratch, "workspace.json"), Path(scratch, "held.json")
            for path, text in zip(paths, (workspace, json.dumps(held)), strict=True):
                path.write_text(text, encoding="utf-8")
            peer = run_peer("jax", "pyhf_impacts.py", *map(str, paths))
    if not peer:
        return Row(work, seconds)
    gaps = np.abs(np.array(peer["shifts"], dtype=float) - shifts) / ranked.fit.mu_error
    print(
        f"{work}: pyhf's shifts differ by {np.nanmedian(gaps):.1g} of the error on mu, and at most "
        f"by {np.nanmax(gaps):.1g}. {np.isnan(gaps).sum()} of its {len(gaps)} fits failed.",
        file=sys.stderr,
    )
    return Row(work, seconds, "pyhf", peer["seconds"], 30)


def analysis_rows(folder: Path) -> Iterator[Row]:
    workspace = patched(folder)
    if workspace is None and not (folder / "card.txt").exists():
        return
    try:
        experiment = sc.read(workspace or folder / "card.txt")
        limit = sc.upper_limit(experiment, method=sc.Asymptotic()).observed
    except sc.InputError as error:
        print(f"{folder.name} is left out. {error}", file=sys.stderr)
        return
    model, data, mu = experiment.model, experiment.data, np.array([limit])
    assert isinstance(model, General)
    toys = model.sample(mu.item(), model.fit(data, mu).nuisance[0], TOYS, np.random.default_rng(0))

    with tempfile.TemporaryDirectory() as scratch:
        path, peer, root = Path(scratch, "workspace.json"), {}, {}
        if workspace:
            path.write_text(workspace, encoding="utf-8")
            peer = run_peer("jax", "pyhf_published.py", str(path), str(limit), str(PEER_TOYS))
            root = run_peer("root", "roofit_published.py", str(path))
        if peer and not math.isclose(peer["observed"], mu.item(), rel_tol=0.01):
            print(f"{folder.name}: pyhf finds {peer['observed']}, and we {limit}.", file=sys.stderr)

        def row(work: str, seconds: float, key: str, target: float) -> Row:
            name = f"{folder.name}: {work}"
            return Row(name, seconds, "pyhf", peer[key], target) if peer else Row(name, seconds)

        def bands() -> None:
            sc.upper_limit(experiment, method=sc.Asymptotic()).compute_expected()

        fit = partial(model.fit_free, data, non_negative=True)
        yield row("one fit", unremembered(experiment, fit), "fit", 5)
        yield row("asymptotic limit with bands", unremembered(experiment, bands), "limit", 10)
        seconds = cpu_time(partial(STATISTICS["qtilde"], model, toys, mu), spend=1) / TOYS
        yield row("one toy of q̃", seconds, "toy", 100)
        if not np.any(data.n % 1):
            work = f"{folder.name}: the default limit, by {sc.default_method(experiment).name}"
            yield Row(work, cpu_time(partial(sc.upper_limit, experiment)))
        yield ranking_row(folder.name, experiment, workspace)
        if root:
            command = "-m", "countlab", "limit", str(path), "--method", "asymptotic"
            seconds = command_time(sys.executable, *command)
            yield Row(f"{folder.name}: the command", seconds, "RooFit, one fit", root["total"], 2)


def rows(folder: Path, *names: str) -> Iterator[Row]:
    for each in sorted(folder.iterdir()):
        if each.is_dir() and (not names or each.name in names):
            yield from analysis_rows(each)


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    report(rows(Path(sys.argv[1]), *sys.argv[2:]))
