"""One seed gives one result, on any number of processes and on a cluster that loses a worker."""

import logging
import os
import signal
from functools import partial
from pathlib import Path

import pytest

import stats_core as sc

QUESTION = "--toys 40000 --seed 7 --json"
ask = partial(sc.hypotest, method=sc.Toys(40_000, rng=7))


@pytest.fixture
def paths(countlab):
    names = [f"point{index}.csv" for index in range(8)]
    for index, name in enumerate(names):
        Path(name).write_text(f"n,s,b,sigma_b\n3,{index + 1},3,1\n")
    return names


def test_local_processes(countlab, paths):
    for files in (paths[0], " ".join(paths[:3])):
        line = f"test {files} {QUESTION}"
        assert countlab(f"{line} --jobs 2") == countlab(line)


def test_progress_runs_through_all_the_files(paths):
    seen = []
    sc.map_files(ask, paths[:2], progress=seen.append)
    assert seen == sorted(seen)
    assert 0 < seen[0] < 0.5
    assert seen[-1] == 1


def test_a_dask_cluster_that_loses_a_worker(countlab, paths):
    distributed = pytest.importorskip("distributed")
    with (
        distributed.LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address="127.0.0.1:0",
            silence_logs=logging.CRITICAL,
        ) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        for files in (paths[0], " ".join(paths[:2])):
            line = f"test {files} {QUESTION}"
            assert countlab(f"{line} --scheduler {cluster.scheduler_address}") == countlab(line)

        doomed = [next(iter(client.run(os.getpid).values()))]

        def lose_a_worker(fraction):
            if doomed and 0 < fraction < 1:
                os.kill(doomed.pop(), signal.SIGTERM)

        found = sc.map_files(ask, paths, executor=client.get_executor(), progress=lose_a_worker)
    assert not doomed
    assert [each.to_dict() for each in found] == [ask(sc.read(path)).to_dict() for path in paths]
