"""`map_files` keeps every answer that finished."""

import pickle
from concurrent.futures import BrokenExecutor, Future, ThreadPoolExecutor

import pytest

import stats_core as sc


@pytest.fixture
def paths(tmp_path):
    for n in range(3):
        (tmp_path / f"{n}.csv").write_text(f"n,s,b\n{n},1,1\n")
    return [str(tmp_path / f"{n}.csv") for n in range(3)]


def inverse(experiment):
    return 1 / (experiment.inputs["n"] - 1)


def test_a_failure_keeps_the_other_answers(paths):
    with ThreadPoolExecutor(2) as pool:
        for executor in (None, pool):
            with pytest.raises(sc.BatchError, match=r"1\.csv: ZeroDivisionError") as caught:
                sc.map_files(inverse, paths, executor=executor)
            error = pickle.loads(pickle.dumps(caught.value))
            assert error.results == [-1, None, 1]
            assert list(error.failures) == [paths[1]]


def test_an_executor_that_breaks_keeps_the_earlier_answers(paths):
    class Breaking(ThreadPoolExecutor):
        def submit(self, function, experiment):
            if experiment.inputs["n"] == 0:
                return super().submit(function, experiment)
            if experiment.inputs["n"] == 1:
                (future := Future()).cancel()
                return future
            raise BrokenExecutor("A worker died.")

    with Breaking() as pool, pytest.raises(sc.BatchError, match=r"2\.csv: A worker died") as caught:
        sc.map_files(inverse, paths, executor=pool)
    assert caught.value.results == [-1, None, None]


def test_a_bad_file_is_refused_before_any_work(paths):
    with pytest.raises(sc.InputError, match="absent: Cannot be read"):
        sc.map_files(pytest.fail, [*paths, "absent"])
