"""A file of finished points, one line of JSON each, from which an interrupted run resumes."""

import json
import os
from contextlib import suppress
from pathlib import Path

from stats_core.errors import InputError
from stats_core.report.tables import LimitBand
from stats_core.studies.signals.results import PointLimit

_HEADER = b'{"countlab": "finished signal points", "version": 1}\n'


class Journal:
    """Entries go by a digest of the model and the settings, so that a stale one is never used."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self._path = Path(path)
        self.finished: dict[str, PointLimit] = {}
        with self._path.open("a+b") as file:
            file.seek(0)
            if (start := file.read(len(_HEADER))) and start != _HEADER:
                raise InputError("resume", f"{path} holds something else. Choose another name.")
            for line in file:
                with suppress(ValueError, TypeError):  # a line that the interruption cut short
                    key, fields = json.loads(line)
                    limit = PointLimit(**fields)
                    self.finished[key] = limit._replace(expected=LimitBand(*limit.expected))
            file.write(b"" if start else _HEADER)

    def add(self, key: str, limit: PointLimit) -> None:
        with self._path.open("a", encoding="utf-8") as file:
            file.write(f"\n{json.dumps([key, limit._asdict()])}")
