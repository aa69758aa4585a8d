"""Classes against a server that this script starts on loopback. Prints Markdown tables.

    python benchmarks/classroom.py [--students 100] [--followers 300] [--seconds 30] [--procs 2]

In the room, the followers watch a presenter who moves a slider twice a second. In each other
class, every student moves a slider every 2 s: alone, or beside a heavy visitor. Needs Linux, for
its measure of memory (PSS, which counts shared pages once).
"""

import argparse
import asyncio
import contextlib
import itertools
import random
import re
import statistics
import subprocess
import sys
import time

import psutil
from light_tab import Follower, LightTab, room_socket

from countlab.jobs.scheduler import CROWDED_NICENESS

MOVE_EVERY_SECONDS = 2
PRESENTER_SECONDS = 0.5
SLIDERS = {"s": (2, 30), "b": (5, 60), "tau": (0.3, 5), "sigma_rel": (0.05, 0.5), "q": (-8, 8)}


def most_toys(turn):
    from countlab.pages.compare import PAGE

    return {"toys": PAGE.parameters["toys"].bounds[1], "seed": turn + 1}


def large_datacard(turn, channels=100, nuisances=50):
    """Low counts, so that the limit needs toys."""
    rng = random.Random(turn)
    names = [f"bin{index}" for index in range(channels)]
    lines = [
        f"imax {channels}\njmax 1\nkmax {nuisances}",
        "bin " + " ".join(names),
        "observation " + " ".join(str(rng.randint(0, 2)) for _ in names),
        "bin " + " ".join(f"{name} {name}" for name in names),
        "process " + "signal background " * channels,
        "process " + "0 1 " * channels,
        "rate " + "0.2 1.0 " * channels,
    ]
    for index in range(nuisances):
        effects = (rng.choice(["-", "-", "1.05"]) for _ in range(2 * channels))
        lines.append(f"effect{index} lnN " + " ".join(effects))
    return {"text": "\n".join(lines)}


HEAVY_VISITORS = {
    "Alone": None,
    "Most toys": ("", most_toys),
    "Large datacard": ("analysis", large_datacard),
    "SN 1987A": ("sn1987a", lambda turn: {"seed": turn + 100}),
}


class Meter:
    """CPU time and memory of the server with all its descendants."""

    def __init__(self, pid, procs):
        self._root = psutil.Process(pid)
        self._serving = self._root.children() if procs > 1 else [self._root]
        self.peak = 0

    def serving_cpu(self):
        """Seconds used by the processes that answer visitors, without their job workers."""
        return sum(sum(process.cpu_times()[:2]) for process in self._serving)

    def total_cpu(self):
        return self._sum(lambda process: sum(process.cpu_times()[:4]))

    def heavy_cpu(self):
        """Seconds used by the workers that have given way to a class."""
        heavy = min(self._root.nice() + CROWDED_NICENESS["heavy"], 19)
        return self._sum(lambda process: sum(process.cpu_times()[:2]) * (process.nice() == heavy))

    def megabytes(self):
        return self._sum(lambda process: process.memory_full_info().pss) / 1e6

    async def watch(self):
        self.peak = 0
        while True:
            self.peak = max(self.peak, await asyncio.to_thread(self.megabytes))
            await asyncio.sleep(3)  # reading it is costly

    def _sum(self, measure):
        total = 0
        for process in [self._root, *self._root.children(recursive=True)]:
            with contextlib.suppress(psutil.NoSuchProcess):
                total += measure(process)
        return total


def random_move(rng):
    name = rng.choice(list(SLIDERS))
    return {"set": {name: f"{rng.uniform(*SLIDERS[name]):.2f}"}}


async def play(tab, rng, moves, updates, limits):
    """Move on a fixed timetable. Delay counts from when a move was due, so a backlog shows."""
    first = time.monotonic() + rng.uniform(0, MOVE_EVERY_SECONDS)
    for move in range(moves):
        due = first + move * MOVE_EVERY_SECONDS
        await asyncio.sleep(due - time.monotonic())
        await tab.ask(random_move(rng))
        updates.append(time.monotonic() - due)
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(tab.idle.wait(), due + MOVE_EVERY_SECONDS - time.monotonic())
        limits.append(time.monotonic() - due if tab.idle.is_set() else float("inf"))


async def keep_busy(url, settings, waits):
    """Ask for a new heavy job whenever the last one ends, and note how long each took."""
    tab = await LightTab.open(url)
    try:
        for turn in itertools.count():
            asked = time.monotonic()
            await tab.ask({"set": {name: str(value) for name, value in settings(turn).items()}})
            await tab.idle.wait()
            assert not tab.errors, tab.errors
            waits.append(time.monotonic() - asked)
            await asyncio.sleep(0.1)
    finally:
        tab.close()


def percentile(delays, percent):
    delay = sorted(delays)[int(len(delays) * percent / 100)]
    return f"over {MOVE_EVERY_SECONDS} s" if delay == float("inf") else f"{1000 * delay:.0f} ms"


async def hold_class(url, meter, args, heavy, seed):
    beside, waits = [asyncio.create_task(meter.watch())], []
    if heavy:
        beside.append(asyncio.create_task(keep_busy(url + heavy[0], heavy[1], waits)))

    started, cpu = time.monotonic(), meter.serving_cpu()
    tabs = await asyncio.gather(*(LightTab.open(url) for _ in range(args.students)))
    joined, join_cpu = time.monotonic() - started, meter.serving_cpu() - cpu
    await asyncio.wait_for(asyncio.gather(*(tab.idle.wait() for tab in tabs)), 120)
    complete = time.monotonic() - started

    updates, limits, moves = [], [], args.seconds // MOVE_EVERY_SECONDS
    cpu, total, own = meter.serving_cpu(), meter.total_cpu(), time.process_time()
    heavy_cpu = meter.heavy_cpu()
    machine = sum(psutil.cpu_times()[:3])  # user, nice and system
    rngs = [random.Random(f"{seed} {student}") for student in range(args.students)]
    await asyncio.gather(
        *(play(tab, rng, moves, updates, limits) for tab, rng in zip(tabs, rngs, strict=True))
    )
    move_cpu = meter.serving_cpu() - cpu
    job_cpu = meter.total_cpu() - total - move_cpu
    heavy_cpu = max(meter.heavy_cpu() - heavy_cpu, 0)
    own = time.process_time() - own
    foreign = max(0, sum(psutil.cpu_times()[:3]) - machine - move_cpu - job_cpu - own)
    played = time.monotonic() - started - complete

    for task in beside:
        if not task.cancel():
            task.result()  # it has failed
    for tab in tabs:
        assert not tab.errors, tab.errors
        tab.close()
    await asyncio.sleep(args.rest)  # sessions are swept, and Panel collects its garbage 5 s later
    return {
        "All have their plots after": f"{joined:.1f} s",
        "All have their limits after": f"{complete:.1f} s",
        "Server CPU a join": f"{1000 * join_cpu / args.students:.0f} ms",
        "Plot update, median": percentile(updates, 50),
        "Plot update, 95%": percentile(updates, 95),
        "Updates within 200 ms": f"{statistics.mean(delay <= 0.2 for delay in updates):.1%}",
        "Limits follow, median": percentile(limits, 50),
        "Limits follow, 95%": percentile(limits, 95),
        "Server CPU a move": f"{1000 * move_cpu / len(updates):.0f} ms",
        "Job CPU a move": f"{1000 * (job_cpu - heavy_cpu) / len(updates):.0f} ms",
        "Cores left to the heavy visitor": f"{heavy_cpu / played:.2f}",
        "Answers to the heavy visitor": f"{len(waits)}, the slowest in {max(waits):.1f} s"
        if waits
        else "0",
        "Cores used by this script": f"{own / played:.2f}",
        "Cores used by other programs": f"{foreign / played:.2f}",
        "Memory at its peak": f"{meter.peak:.0f} MB",
        "Memory after the class": f"{meter.megabytes():.0f} MB",
    }


async def hold_room(url, meter, args):
    watching = asyncio.create_task(meter.watch())
    socket, answer = await room_socket(url, {"start": True})
    code, secret = answer["started"].values()
    presenter = await LightTab.open(url)
    await presenter.ask({"stage": [code, secret, "projector"]})

    started, cpu = time.monotonic(), meter.serving_cpu()
    arrivals = (Follower.open(url, code) for _ in range(args.followers))
    followers = await asyncio.gather(*arrivals)
    async with asyncio.timeout(120):
        while not all(follower.frames for follower in followers):
            await asyncio.sleep(0.05)
    joined, join_cpu = time.monotonic() - started, meter.serving_cpu() - cpu

    rng, moves, first, cpu = random.Random("room"), [], time.monotonic(), meter.serving_cpu()
    for move in range(int(args.seconds / PRESENTER_SECONDS)):
        due = first + move * PRESENTER_SECONDS
        await asyncio.sleep(due - time.monotonic())
        moves.append((due, (await presenter.ask(random_move(rng)))["query"]))
    await asyncio.sleep(MOVE_EVERY_SECONDS)
    move_cpu = meter.serving_cpu() - cpu

    def delays(complete):
        """A move that a follower skips counts as one that never came."""
        for follower in followers:
            arrived = {
                query: at for at, (query, done), _ in follower.frames[::-1] if done or not complete
            }
            yield from (arrived.get(query, float("inf")) - due for due, query in moves)

    plots, limits = list(delays(complete=False)), list(delays(complete=True))
    sent = sum(size for _, _, size in followers[0].frames[1:])
    watching.cancel()
    for each in socket, presenter, *followers:
        each.close()
    await asyncio.sleep(args.rest)
    return {
        "All have their plots after": f"{joined:.1f} s",
        "Server CPU a join": f"{1000 * join_cpu / args.followers:.0f} ms",
        "Plot update, median": percentile(plots, 50),
        "Plot update, 95%": percentile(plots, 95),
        "Updates within 300 ms": f"{statistics.mean(delay <= 0.3 for delay in plots):.1%}",
        "Limits follow, 95%": percentile(limits, 95),
        "Server CPU a move, for all followers": f"{1000 * move_cpu / len(moves):.0f} ms",
        "Sent to each follower, a move": f"{sent / len(moves) / 1000:.0f} kB",
        "Memory at its peak": f"{meter.peak:.0f} MB",
    }


def print_table(columns):
    print("\n| Class | " + " | ".join(name for name, _ in columns) + " |")
    print("|---" + "|--:" * len(columns) + "|")
    for row in columns[0][1]:
        print(f"| {row} | " + " | ".join(column[row] for _, column in columns) + " |")


async def hold_classes(url, meter, args):
    await asyncio.sleep(5)  # the server starts its first job workers
    columns = []
    for seed, name in enumerate(args.classes):
        print(f"Class {seed + 1} of {len(args.classes)}: {name}", file=sys.stderr)
        if name == "Room":
            print_table([(name, await hold_room(url, meter, args))])
        else:
            columns.append((name, await hold_class(url, meter, args, HEAVY_VISITORS[name], seed)))
    if columns:
        print_table(columns)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--students", type=int, default=100, choices=range(1, 201), metavar="1-200")
    parser.add_argument(
        "--followers", type=int, default=300, choices=range(1, 451), metavar="1-450"
    )
    parser.add_argument("--seconds", type=int, default=30, choices=range(2, 301), metavar="2-300")
    parser.add_argument("--procs", type=int, default=2)
    parser.add_argument(
        "--rest", type=int, default=10, help="seconds between classes, in which memory is freed"
    )
    parser.add_argument("--store", default="", help="a redis:// address, for the server")
    classes = [*HEAVY_VISITORS, "Room"]
    parser.add_argument("--classes", nargs="+", choices=classes, default=classes)
    args = parser.parse_args()
    command = [sys.executable, "-m", "countlab", "serve", "--no-browser", "--address=127.0.0.1"]
    command += ["--port=0", f"--procs={args.procs}"]
    command += [f"--store={args.store}"] * bool(args.store)
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            url = re.search(r"http://\S+", server.stdout.readline())[0]
            asyncio.run(hold_classes(url, Meter(server.pid, args.procs), args))
        finally:
            server.terminate()


if __name__ == "__main__":
    main()
