"""What a visitor is told when the server will not finish a job."""

import stats_core as sc


class JobError(sc.InputError):
    """A job met a bound of the server. Pages show it as they show any other `InputError`."""


class BusyError(JobError):
    """A job was turned away for now, and the same one may be taken later."""
