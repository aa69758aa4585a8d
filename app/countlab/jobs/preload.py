"""Imported once by the process that workers are forked from, so that each starts warm."""

import inspect
import os

# One job gets one core. This has to be said before numpy is first imported.
os.environ.update(OPENBLAS_NUM_THREADS="1", OMP_NUM_THREADS="1", MKL_NUM_THREADS="1")

import stats_core

inspect.getmembers(stats_core)  # each name is otherwise imported at its first use
