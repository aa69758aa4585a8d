"""Toys, p-values and limits for one channel, beside numpy, pyhf and RooStats."""

import compileall
import resource
import subprocess
import sys
import time
from collections.abc import Iterator
from functools import partial

import numpy as np
from harness import PEERS, Row, cpu_time, peer_python, report, run_peer

import countlab
import stats_core as sc

MILLION = 10**6
EXAMPLES = {
    "on_off": sc.on_off(s=10, tau=1, n=25, m=20),
    "log_normal": sc.log_normal(s=10, b=20, sigma_rel=0.2, n=25),
}
TOYS_OF = {"log_normal": sc.log_normal(s=10, b=17, sigma_rel=0.25, n=25)}
# The targets: toys against numpy's draws, an exact test, and an exact limit against pyhf's.
TARGETS = {"on_off": (1 / 1.5, 1e-3, 4), "log_normal": (1 / 1.5, 2e-3, 2)}


def draw_data(name: str) -> None:
    rng = np.random.default_rng(1)
    rng.poisson(20 if name == "on_off" else 17, MILLION)
    rng.poisson(20, MILLION) if name == "on_off" else rng.normal(3, 0.2, MILLION)


def limit_with_bands(experiment: sc.Experiment, method: sc.Asymptotic | None = None) -> object:
    return sc.upper_limit(experiment, method=method).expected


def wall_time(command: list[str]) -> float:
    times = []
    for _ in range(5):
        start = time.perf_counter()
        subprocess.run(command, check=True, capture_output=True)
        times.append(time.perf_counter() - start)
    return sorted(times)[2]


def rows() -> Iterator[Row]:
    pyhf = run_peer("pyhf", "pyhf_one_channel.py", "times")
    root = run_peer("root", "roostats_one_channel.py")
    for name, experiment in EXAMPLES.items():
        against_numpy, test_budget, against_pyhf = TARGETS[name]
        theirs = pyhf.get(name, {})
        toys = cpu_time(
            partial(sc.toys, TOYS_OF.get(name, experiment), "qp", MILLION, rng=1), spend=1
        )
        test = cpu_time(partial(sc.hypotest, experiment))
        asymptotic = cpu_time(partial(limit_with_bands, experiment, sc.Asymptotic()))
        exact = cpu_time(partial(limit_with_bands, experiment))
        drawing = cpu_time(partial(draw_data, name), spend=1)
        yield Row(
            f"A million toys of q_p, {name}", toys, "numpy's draws alone", drawing, against_numpy
        )
        yield Row("The same", toys, "pyhf", theirs.get("toy", 0) * MILLION)
        if name == "on_off":
            yield Row("The same", toys, "RooStats", root.get("toy", 0) * MILLION)
        yield Row(f"Exact p_μ and CL_b, {name}", test, budget=test_budget)
        yield Row(
            f"Asymptotic limit with bands, {name}", asymptotic, "pyhf", theirs.get("limit"), 50
        )
        if name == "on_off":
            yield Row("The same", asymptotic, "RooStats", root.get("limit"))
        work = f"Exact limit with bands, {name}"
        yield Row(work, exact, "pyhf, asymptotic", theirs.get("limit"), against_pyhf)
        if name == "on_off":
            yield Row("The same", exact, "RooStats, 16,000 toys", root.get("toy_limit"))

    command = [
        sys.executable,
        "-m",
        "countlab",
        "limit",
        *["--s", "10", "--n", "25", "--m", "20", "--tau", "1"],
    ]
    # pip compiles what it installs, as it has pyhf. A checkout may have no bytecode.
    for package in (sc, countlab):
        compileall.compile_dir(package.__path__[0], quiet=1)
    python = peer_python("pyhf")
    script = wall_time([python, str(PEERS / "pyhf_one_channel.py"), "limit"]) if python else None
    yield Row(
        "`countlab limit` with start-up (wall time)", wall_time(command), "pyhf script", script, 2
    )

    for name in EXAMPLES:
        previous = None
        for count in (100, 1000, 10**4, 10**5, MILLION):
            n = count + round(count**0.5)
            experiment = (
                sc.on_off(s=1, tau=2.3, n=n, m=2.3 * count)
                if name == "on_off"
                else sc.log_normal(s=1, b=count, sigma_rel=0.07, n=n)
            )
            seconds = cpu_time(partial(limit_with_bands, experiment), spend=0.2)
            work = f"Exact limit with bands, {name}, b = {count:,}"
            yield Row(work, seconds, budget=previous and 10 * previous)
            previous = seconds

    code = "import stats_core as sc; sc.significance(sc.on_off(s=10, tau=1, n=45, m=20), method={})"
    # A child's ru_maxrss starts at its parent's size, so Linux is asked for the child's own peak.
    code += "; print(open('/proc/self/status').read().split('VmHWM:')[1].split()[0])"
    before = resource.getrusage(resource.RUSAGE_CHILDREN).ru_utime
    peak = int(
        subprocess.check_output([sys.executable, "-c", code.format("sc.Toys(10**8, rng=1)")])
    )
    seconds = resource.getrusage(resource.RUSAGE_CHILDREN).ru_utime - before
    yield Row(f"1e8 toys, in {peak / 1024:.0f} MB (target: under 500 MB)", seconds)


if __name__ == "__main__":
    report(rows())
