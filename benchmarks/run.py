"""Run every timing benchmark and print its table. docs/performance.md has the main rows.

Usage: python benchmarks/run.py [NAME ...]
"""

import importlib
import sys

from harness import report

TITLES = {
    "one_channel": "One channel",
    "general": "Several channels and nuisance parameters",
    "studies": "Coverage and sensitivity",
    "signals": "Many signals",
    "lessons": "Lessons",
    "slider": "The dashboard",
    "controls": "Every control",
}

if __name__ == "__main__":
    for name in sys.argv[1:] or TITLES:
        print(f"\n### {TITLES[name]}\n")
        report(importlib.import_module(name).rows())
