"""Imports point one way, and the core stays light."""

import ast
import graphlib
import subprocess
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parents[1]
CORE = "types report.numbers report.latex report.tables errors progress numerics models statistics"
CORE += " methods results inference lessons io report studies"
LAYERS = [
    *(f"stats_core.{name}" for name in CORE.split()),
    "stats_core",
    *(
        f"countlab.{name}"
        for name in ["plots", "jobs", "store", "ui", "pages", "rooms", "server", "cli"]
    ),
    "countlab",
]
PUBLIC_MODULES = """
    errors types progress numerics.ties statistics models.general inference.comparison
    inference.spectra io io.analysis io.background io.notes io.quantities io.saving io.summary
    report.latex report.numbers report.statements report.tables studies.batch
"""
MODULES = {
    ".".join(path.relative_to(base).with_suffix("").parts).removesuffix(".__init__"): path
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
        for module, path in MODULES.items()
        for name in imports(path)
        if layer(name) > layer(module)
    ]
    assert upward == []


def test_every_imported_library_is_declared_with_a_lower_bound():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    extras = project["optional-dependencies"]
    declared = map(Requirement, project["dependencies"] + extras["dask"] + extras["hepdata"])
    bounded = {canonicalize_name(each.name) for each in declared if ">=" in str(each.specifier)}
    imported = {name.partition(".")[0] for path in MODULES.values() for name in imports(path)}
    libraries = imported - sys.stdlib_module_names - {"stats_core", "countlab"}
    providers = packages_distributions()
    assert {canonicalize_name(providers[name][0]) for name in libraries} - bounded == set()


def home(name):
    """The module that an imported name comes from."""
    while name and name not in MODULES:
        name = name.rpartition(".")[0]
    return name


def test_no_modules_import_each_other_in_a_circle():
    uses = {module: set(map(home, imports(path))) - {module} for module, path in MODULES.items()}
    graphlib.TopologicalSorter(uses).prepare()  # its error names the circle


def test_the_app_uses_only_the_public_face_of_the_core():
    used = {
        home(name)
        for module, path in MODULES.items()
        if module.startswith("countlab")
        for name in imports(path)
        if name.startswith("stats_core.")
    }
    public = {"stats_core", *(f"stats_core.{name}" for name in PUBLIC_MODULES.split())}
    assert {name for name in used - public if not name.startswith("stats_core.lessons")} == set()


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
    heavy |= {"openpyxl", "scipy.linalg", "stats_core.io.formats", "stats_core.studies.coverage"}
    assert not heavy & loaded_by(code)


@pytest.mark.parametrize("module", ["countlab.jobs.preload", "countlab.server.preload"])
def test_the_dashboard_imports_the_whole_core_beforehand(module):
    used = "import stats_core as sc; from stats_core import *; from stats_core.io import *"
    script = f"import sys, {module}; before = set(sys.modules); {used}"
    subprocess.run(
        [sys.executable, "-c", f"{script}; assert before == set(sys.modules)"], check=True
    )


def test_the_readers_are_reached_from_the_package_alone():
    assert "stats_core.io.formats" in loaded_by("import stats_core; stats_core.io.to_text")
