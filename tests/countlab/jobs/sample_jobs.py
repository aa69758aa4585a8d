"""Jobs for the tests. They have a module of their own so that a worker can import them."""

import os
import time
from pathlib import Path

import numpy as np


def wait_for(started, release, progress):
    """Note each start, report half done, and end once the file `release` exists."""
    with Path(started).open("a") as log:
        print(os.getpid(), file=log)
    while not Path(release).exists():
        progress(0.5)
        time.sleep(0.01)
    return ["done"]


def never_report(started):
    Path(started).write_text(f"{os.getpid()}\n")
    time.sleep(60)


def take_memory(size):
    return np.zeros(size, dtype=np.uint8).size


def spin(progress):
    while True:
        progress(0.5)
