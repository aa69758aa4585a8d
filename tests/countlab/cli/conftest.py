import json
import shlex

import pytest

from countlab.cli import main


@pytest.fixture
def countlab(capsys, tmp_path, monkeypatch):
    """`countlab("limit ...")` runs a command in an empty folder and returns what it printed."""
    monkeypatch.chdir(tmp_path)

    def run(line, status=0):
        try:
            found = main(shlex.split(line))
        except SystemExit as stop:
            found = stop.code
        out, err = capsys.readouterr()
        assert found == status, err
        if status:
            assert out == ""
            return err
        return json.loads(out, parse_constant=pytest.fail) if "--json" in line else out

    return run
