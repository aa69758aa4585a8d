"""What pages are made of. docs/dashboard.md shows how to add one.

A page is a description that all visitors share. Its functions take state parameters and results
by name, and run only while they are on screen and one of their arguments has changed.
"""

from countlab.ui.blocks import About, Block, Card, Figure, Fold, Grid, Table, Tabs, Text, When
from countlab.ui.controls import (
    Button,
    Choice,
    Choices,
    Control,
    Download,
    Group,
    Presets,
    Report,
    Upload,
)
from countlab.ui.page import Page, evaluate
from countlab.ui.reactive import Background, Inline
from countlab.ui.state import State, names_in
from countlab.ui.tables import table
from countlab.ui.text import copyable, legend, link, md, setter, tint
from countlab.ui.uploads import file_names, files_in
from stats_core.report.numbers import number
from stats_core.report.tables import Rows

__all__ = [
    "About",
    "Background",
    "Block",
    "Button",
    "Card",
    "Choice",
    "Choices",
    "Control",
    "Download",
    "Figure",
    "Fold",
    "Grid",
    "Group",
    "Inline",
    "Page",
    "Presets",
    "Report",
    "Rows",
    "State",
    "Table",
    "Tabs",
    "Text",
    "Upload",
    "When",
    "copyable",
    "evaluate",
    "file_names",
    "files_in",
    "legend",
    "link",
    "md",
    "names_in",
    "number",
    "setter",
    "table",
    "tint",
]
