"""Every example in the README and the docs runs, and every link between them leads somewhere."""

import doctest
import json
import re
import shlex
import subprocess
import sys
import tarfile
from pathlib import Path

import pytest

import stats_core as sc
from countlab.cli import main

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.S | re.M)


@pytest.fixture(autouse=True)
def reader_files(tmp_path, monkeypatch):
    """The files that the examples suppose a reader has."""
    monkeypatch.chdir(tmp_path)
    for name, s in (("card.txt", 10), ("mass_100.txt", 8), ("mass_200.txt", 4)):
        sc.write(sc.on_off(s=s, tau=1, n=25, m=20), name)
    Path("yields.csv").write_text(
        "region,n,s,b,sigma_b\nSR-low,12,4.5,9.1,2.2\nSR-high,0,3,0.4,0.2\n"
    )
    Path("regions.csv").write_text("region,n,b,sigma_b\nSR-low,12,9.1,2.2\nSR-high,0,0.4,0.2\n")
    Path("grid.csv").write_text("m1,m2,SR-low,SR-high\n8,0,30,5\n8,4,9,1\n12,0,2,1\n")
    Path("background.csv").write_text("region,n,b,sigma_b\nSR,3,2.1,0.5\n")
    Path("wimps.csv").write_text("mass,sigma [cm^2],SR\n10,1e-45,1.5\n100,1e-45,110\n")
    sc.write(sc.on_off(s=10, tau=1, n=25, m=20), "workspace.json")
    workspace = json.loads(Path("workspace.json").read_text())
    add = {"op": "add", "path": "/channels/0/samples/0"}
    patch = [add | {"value": workspace["channels"][0]["samples"].pop(0)}]
    point = {"metadata": {"name": "C1N2_Wh_hbb_700_200", "values": [700]}, "patch": patch}
    patches = {"metadata": {"digests": {}, "labels": ["m"]}, "patches": [point], "version": "1.0.0"}
    with tarfile.open("likelihoods.tar.gz", "w:gz") as archive:
        for name, value in (("BkgOnly.json", workspace), ("patchset.json", patches)):
            Path(name).write_text(json.dumps(value))
            archive.add(name, f"RegionA/{name}")


def run(command):
    words = shlex.split(command.partition(" > ")[0], comments=True)[1:]
    arguments = [
        str(path)
        for word in words
        for path in (sorted(Path().glob(word)) if "*." in word else [word])
    ]
    if arguments and arguments[0] != "serve":  # serving has tests of its own
        assert main(arguments) == 0, command


@pytest.mark.filterwarnings("ignore::DeprecationWarning:pyhf")
@each_page
def test_examples_run(page, capsys):
    namespace = {"__name__": "example"}
    for code in blocks(page, "python"):
        exec(compile(code, page.name, "exec"), namespace)
    for script in blocks(page, "sh"):
        for command in re.findall(r"^countlab\b.*", script, re.M):
            run(command)
    for transcript in blocks(page, "text"):
        if transcript.startswith("$ countlab"):
            command, _, shown = transcript[2:].partition("\n")
            capsys.readouterr()
            run(command)
            assert capsys.readouterr().out.split() == shown.split()


def test_the_tutorial_shows_the_table_that_its_examples_read():
    assert blocks(ROOT / "docs" / "tutorial.md", "text") == [Path("yields.csv").read_text()]


def test_the_example_notebook_runs(tmp_path, monkeypatch):
    for home in ("JUPYTER_DATA_DIR", "JUPYTER_RUNTIME_DIR", "IPYTHONDIR"):
        monkeypatch.setenv(home, str(tmp_path))
    notebook = ROOT / "docs" / "example.ipynb"
    command = [sys.executable, "-m", "jupyter", "execute", notebook, "--output", tmp_path / "ran"]
    subprocess.run(command, check=True)
    cells = json.loads((tmp_path / "ran.ipynb").read_text("utf-8"))["cells"]
    outputs = [cell["outputs"] for cell in cells if cell["cell_type"] == "code"]
    assert all(outputs)
    assert "11.06" in json.dumps(outputs[0])
    assert [each for cell in outputs for each in cell if each.get("name") == "stderr"] == []


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@each_page
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        assert not anchor or anchor in anchors(linked), anchor


def test_the_package_docstring():
    assert doctest.testmod(sc) == (0, 3)
