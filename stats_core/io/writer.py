"""Writes an experiment in a format that holds its model exactly, or refuses."""

import os
from pathlib import Path
from typing import Literal, TypeAlias

from stats_core.errors import choice
from stats_core.io.datacard.writer import datacard_text
from stats_core.io.saving import save
from stats_core.io.workspace.writer import workspace_text
from stats_core.models.base import Experiment
from stats_core.models.general import Description, to_description

Format: TypeAlias = Literal["datacard", "workspace"]

_WRITERS = {"datacard": datacard_text, "workspace": workspace_text}


def write(
    experiment: Experiment | Description, path: str | os.PathLike[str], format: Format | None = None
) -> None:
    """Save a pyhf workspace if `path` ends in .json, and otherwise a Combine datacard.

    If the format cannot hold the model, an `InputError` says why. Then, and if the write fails
    with an `OSError`, `path` is left as it was.
    """
    default: Format = "workspace" if Path(path).suffix.lower() == ".json" else "datacard"
    save(path, to_text(experiment, format or default).encode())


def to_text(experiment: Experiment | Description, format: Format) -> str:
    """The text that `write` saves."""
    description = to_description(experiment) if isinstance(experiment, Experiment) else experiment
    return _WRITERS[choice("format", format, _WRITERS)](description)
