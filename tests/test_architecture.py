"""Imports point one way, and the core stays light."""

import ast
import inspect
import subprocess
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

import stats_core as sc

ROOT = Path(__file__).parents[1]
CORE = (
    "types report.numbers report.tables errors progress numerics models statistics methods results"
)
CORE += " inference lessons io report studies"
LAYERS = [
    *(f"stats_core.{name}" for name in CORE.split()),
    "stats_core",
    *(f"countlab.{name}" for name in ["plots", "jobs", "ui", "pages", "server", "cli"]),
    "countlab",
]
SOURCES = {
    ".".join(path.relative_to(base).with_suffix("").parts): path
    for base, package in ((ROOT, "stats_core"), (ROOT / "app", "countlab"))
    for path in sorted((base / package).rglob("*.py"))
}


def imports(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def layer(name):
    return next((i for i, prefix in enumerate(LAYERS) if f"{name}.".startswith(f"{prefix}.")), -1)


def test_imports_point_one_way():
    upward = [
        f"{module} imports {name}"
        for module, path in SOURCES.items()
        for name in imports(path)
        if layer(name) > layer(module)
    ]
    assert upward == []


def test_every_imported_library_is_declared_with_a_lower_bound():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    declared = map(Requirement, project["dependencies"] + project["optional-dependencies"]["dask"])
    bounded = {canonicalize_name(each.name) for each in declared if ">=" in str(each.specifier)}
    imported = {name.partition(".")[0] for path in SOURCES.values() for name in imports(path)}
    libraries = imported - sys.stdlib_module_names - {"stats_core", "countlab"}
    providers = packages_distributions()
    assert {canonicalize_name(providers[name][0]) for name in libraries} - bounded == set()


def loaded_by(code):
    script = f"{code}\nimport sys; print(*sys.modules)"
    output = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    )
    return set(output.stdout.splitlines()[-1].split())


@pytest.mark.parametrize(
    "code",
    [
        "import stats_core as sc; sc.upper_limit(sc.known(s=1, b=1, n=1))",
        "from countlab.cli import main; main('limit --s 10 --n 25 --m 20 --tau 1'.split())",
    ],
)
def test_a_limit_loads_nothing_heavy(code):
    heavy = {"panel", "bokeh", "holoviews", "matplotlib", "pandas", "scipy.stats", "scipy.optimize"}
    assert not heavy & loaded_by(code)


@pytest.mark.parametrize(
    ("function", "defaults"),
    [
        (sc.significance, {"statistic": "q0", "method": None}),
        (sc.hypotest, {"mu": 1, "statistic": "qtilde", "method": None}),
        (sc.upper_limit, {"rule": "cls", "cl": 0.95, "statistic": "qtilde", "method": None}),
        (sc.bayesian_limit, {"cl": 0.95}),
        (sc.interval, {"cl": 0.90}),
    ],
)
def test_public_signatures(function, defaults):
    found = list(inspect.signature(function).parameters.values())[1 : 1 + len(defaults)]
    assert [(each.name, each.default) for each in found] == list(defaults.items())
