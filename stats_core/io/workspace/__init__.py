"""pyhf workspaces."""

import re

from stats_core.io.base import Format
from stats_core.io.workspace.reader import read_workspace
from stats_core.io.workspace.writer import workspace_text

FORMAT = Format(
    "workspace",
    lambda file: not file.is_workbook and re.match(r"\s*+(\{|\[\s*+[{\]]|//)", file.text),
    lambda file: read_workspace(file.text, file.options.get("measurement")),
    workspace_text,
)
