"""One seed gives one result, however the work is shared out."""

import multiprocessing
import pickle
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import pytest

import stats_core as sc

EXPERIMENT = sc.combine([sc.on_off(s=3, tau=2, n=4, m=7), sc.known(s=1, b=2, n=1)])


def answers(executor):
    toys = sc.Toys(20_000, rng=7, executor=executor)
    return sc.hypotest(EXPERIMENT, method=toys).cls, sc.upper_limit(
        EXPERIMENT, method=toys
    ).observed


def test_threads_and_processes_give_the_serial_result():
    serial = answers(None)
    with ThreadPoolExecutor(3) as threads:
        assert answers(threads) == serial
    with ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as processes:
        assert answers(processes) == serial


def test_a_result_outlives_its_executor():
    experiment = sc.log_normal(s=3, b=4, sigma_rel=0.2, n=5)
    with ThreadPoolExecutor(2) as threads:
        limit = sc.upper_limit(experiment, method=sc.Toys(17_000, rng=1, executor=threads))
    assert limit.expected == pickle.loads(pickle.dumps(limit)).expected


def test_only_an_executor_is_accepted():
    with pytest.raises(sc.InputError, match="get_executor"):
        sc.Auto(executor=4)


def test_a_dask_cluster_that_loses_a_worker_gives_the_serial_result():
    distributed = pytest.importorskip("distributed")
    size, lost = 300_000, []
    with (
        distributed.LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address="127.0.0.1:0",
            scheduler_kwargs={"dashboard": False},
            silence_logs=60,
        ) as cluster,
        distributed.Client(cluster) as client,
    ):

        def lose_a_worker(fraction):
            if not lost:
                nanny = cluster.workers[0]
                lost.append(nanny.worker_address)
                nanny.process.process._process.kill()

        toys = sc.Toys(size, rng=7, executor=client.get_executor())
        shared = sc.hypotest(EXPERIMENT, method=toys, progress=lose_a_worker)
        assert lost[0] not in client.nthreads()
    assert shared.to_dict() == sc.hypotest(EXPERIMENT, method=sc.Toys(size, rng=7)).to_dict()
