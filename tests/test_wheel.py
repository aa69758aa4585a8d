import os
import subprocess
import sys
import zipfile
from pathlib import Path

from hatchling.builders.wheel import WheelBuilder

from countlab.pages import all_pages

ROOT = Path(__file__).parents[1]


def test_the_wheel_is_whole_and_works_outside_the_checkout(tmp_path):
    (wheel,) = WheelBuilder(str(ROOT)).build(directory=str(tmp_path), versions=["standard"])
    site = tmp_path / "site"
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(site)
        shipped = {name for name in archive.namelist() if ".dist-info" not in name}
    assert shipped == {
        path.relative_to(base).as_posix()
        for base, package in ((ROOT, "stats_core"), (ROOT / "app", "countlab"))
        for path in (base / package).rglob("*")
        if path.is_file() and "__pycache__" not in path.parts
    }

    script = "import countlab.pages as p; print(p.__file__, *p.routes())"
    environment = {**os.environ, "PYTHONPATH": str(site)}
    command = [sys.executable, "-c", script]
    output = subprocess.check_output(command, cwd=tmp_path, env=environment, text=True)
    paths = [page.path for page in all_pages()]
    assert output.split() == [str(site / "countlab" / "pages" / "__init__.py"), *paths]
