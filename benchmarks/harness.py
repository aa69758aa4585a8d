"""Timing and reporting shared by the benchmarks.

Each benchmark module has `rows() -> Iterator[Row]`, and ends with `report(rows())`.
"""

import json
import os
import subprocess
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, NamedTuple

PEERS = Path(__file__).parent / "peers"


class Row(NamedTuple):
    work: str
    seconds: float
    peer: str = ""
    peer_seconds: float | None = None
    speed_up: float | None = None
    """The target, as the least peer time divided by ours."""
    budget: float | None = None
    """The target, as the most seconds."""

    def cells(self) -> list[str]:
        ratio = self.peer_seconds / self.seconds if self.peer_seconds else None
        target = met = ""
        if self.speed_up is not None:
            target = f"{self.speed_up:.3g}×"
            met = "not run" if ratio is None else ("yes" if ratio >= self.speed_up else "**no**")
        elif self.budget is not None:
            target, met = duration(self.budget), "yes" if self.seconds <= self.budget else "**no**"
        peer = f"{self.peer}: {duration(self.peer_seconds)}" if self.peer_seconds else ""
        faster = "" if ratio is None else f"{ratio:,.0f}×" if ratio >= 20 else f"{ratio:.2f}×"
        return [self.work, duration(self.seconds), peer, faster, target, met]


def duration(seconds: float) -> str:
    for unit, size in (("s", 1), ("ms", 1e-3), ("µs", 1e-6)):
        if seconds >= size:
            return f"{float(f'{seconds / size:.3g}'):,g} {unit}"
    return f"{seconds * 1e9:.3g} ns"


def cpu_time(work: Callable[[], object], *, spend: float = 0.5) -> float:
    """The median CPU time of `work`, repeated for about `spend` seconds."""
    times: list[float] = []
    while not times or sum(times) < spend:
        start = time.process_time()
        work()
        times.append(time.process_time() - start)
    return sorted(times)[(len(times) - 1) // 2]


def peer_python(peer: str) -> str | None:
    """The interpreter that has `peer`, such as "pyhf": each needs an environment of its own."""
    return os.environ.get(f"COUNTLAB_{peer.upper()}_PYTHON")


def run_peer(peer: str, script: str, *arguments: str) -> dict[str, Any]:
    """What peers/`script` prints as a line of JSON, or nothing without that peer."""
    python = peer_python(peer)
    if python is None:
        return {}
    command = [python, str(PEERS / script), *arguments]
    output = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
    return dict(json.loads([line for line in output.splitlines() if line.startswith("{")][-1]))


def report(rows: Iterable[Row]) -> None:
    print("| Work | countlab | Peer | Faster by | Target | Met |\n|---|---|---|---|---|---|")
    for row in rows:
        print("|", " | ".join(row.cells()), "|", flush=True)
