"""Whatever fails, what finished is printed, and the cause takes one line."""

import csv
import io
import math
import os
import signal
import subprocess
import sys
import time
from concurrent.futures import BrokenExecutor
from contextlib import contextmanager
from pathlib import Path

import psutil
import pytest

from countlab.cli import main, questions
from countlab.cli.processes import Processes

EMPTY = "n,s,b\n0,1,2\n"
ENDLESS = "test --toys 1e8 --n 2 --b 3 --sigma-rel 0.3 --sigma-s-rel 0.2"


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, text in {"a": EMPTY, "b": EMPTY, "half": "n,s,b\n0.5,1,2\n", "junk": "?\n"}.items():
        Path(name).write_text(text)


def limits(out):
    return {row["file"]: float(row["observed"]) for row in csv.DictReader(io.StringIO(out))}


@contextmanager
def running(*words, **options):
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | options
    with subprocess.Popen([sys.executable, *words], text=True, **options) as process:
        try:
            yield process
        finally:
            process.kill()


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return found


def test_a_batch_goes_on_past_bad_files(capsys):
    assert main(["limit", "junk", "a", "half", "absent", "b", "--method", "exact", "--csv"]) == 2
    out, err = capsys.readouterr()
    assert limits(out) == pytest.approx(dict.fromkeys("ab", math.log(20)))
    named = [line.split(": ")[1] for line in err.splitlines() if line.startswith("countlab: ")]
    assert named == ["junk", "absent", "half"]
    assert main(["show", "junk", "a"]) == 2
    assert "a: a table" in capsys.readouterr().out


def test_an_interrupted_batch_prints_what_finished(capsys, monkeypatch):
    calls = iter([questions.answer, lambda *_, **__: signal.raise_signal(signal.SIGTERM)])
    monkeypatch.setattr(questions, "answer", lambda *a, **k: next(calls)(*a, **k))
    with pytest.raises(SystemExit, match="143"):
        main(["limit", "a", "b", "half", "--csv"])
    out, err = capsys.readouterr()
    assert list(limits(out)) == ["a"]
    assert "countlab: b; half: The command was stopped first." in err


def after_preview(err):
    """What endless toys write to standard error once they have given their provisional answer."""
    preview, rest = err.split("--method asymptotic skips them.\n")
    assert preview.startswith("Provisional, until the toys are done:")
    assert "--jobs" not in preview  # the work is shared out already
    return rest


def test_a_dead_worker_costs_only_its_own_job(tmp_path, monkeypatch):
    (long := tmp_path / ("t" * 120)).mkdir()
    monkeypatch.setenv("TMPDIR", str(long))
    monkeypatch.setattr("tempfile.tempdir", None)
    with Processes(1) as pool:
        before, dead, after = (pool.submit(*job) for job in [(abs, -1), (os._exit, 1), (abs, -2)])
        assert (before.result(), after.result()) == (1, 2)
        assert isinstance(dead.exception(), BrokenExecutor)


@pytest.mark.parametrize(("number", "status"), [(signal.SIGTERM, 143), (signal.SIGKILL, -9)])
def test_workers_end_with_the_command(number, status):
    with running("-m", "countlab", *ENDLESS.split(), "--jobs", "2") as command:
        children = psutil.Process(command.pid).children
        wait_for(lambda: any(child.num_threads() > 1 for child in children()))
        command.send_signal(number)
        _, err = command.communicate(timeout=30)  # returns once no worker holds the pipes
    assert command.returncode == status
    assert after_preview(err) == "" or number == signal.SIGKILL


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a full device")
@pytest.mark.parametrize("line", ["limit a", "--help"])
def test_a_full_standard_output(line):
    with (
        Path("/dev/full").open("w") as full,
        running("-m", "countlab", *line.split(), stdout=full) as command,
    ):
        _, err = command.communicate(timeout=60)
    assert err == "countlab: The output cannot be written: No space left on device.\n"
    assert command.returncode == 1


def test_a_cluster_that_lacks_countlab_or_dies(countlab, monkeypatch):
    distributed = pytest.importorskip("distributed")
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "protocol": "tcp"}
    with distributed.LocalCluster(n_workers=0, processes=False, **options) as cluster:
        where = ["--scheduler", cluster.scheduler_address]
        with monkeypatch.context() as patch:
            patch.setitem(sys.modules, "countlab.cli.answers", None)
            [line] = countlab(f"limit a b {' '.join(where)}", status=2).splitlines()
            assert "The scheduler of the Dask cluster" in line
        with running("-m", "countlab", *ENDLESS.split(), *where) as command:
            wait_for(lambda: cluster.scheduler.tasks)
            cluster.close()
            _, err = command.communicate(timeout=60)
    waiting, lost = after_preview(err).splitlines()
    assert "no workers yet" in waiting
    assert lost.endswith("has stopped answering.")
    assert command.returncode == 1
