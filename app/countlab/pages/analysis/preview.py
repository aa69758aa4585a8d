"""The top of a table, with a menu above each column that says what the column holds."""

from contextlib import suppress

from markupsafe import Markup

import stats_core as sc
from countlab.pages.analysis.source import Source
from stats_core.io import ROLES, ColumnReading, preview

Columns = tuple[ColumnReading, ...]

_LONGEST_CELL = 40
_FRAME = Markup(
    '<div class="roles" data-control="columns" data-kind="roles"><div class="scroller" '
    'tabindex="0"><table><thead><tr>{}</tr><tr>{}</tr></thead><tbody>{}</tbody></table></div></div>'
)
_MENU = Markup(
    '<td><select id="role-{0}" name="{0}" aria-label="What the column {1} holds" '
    'aria-invalid="{2}"{3}>{4}</select><p class="hint">{5}</p></td>'
)


def columns_read(source: Source, blind: bool) -> Columns:
    """Nothing if this is no table, or none can be found: reading the file says why."""
    with suppress(sc.InputError):
        columns = preview(source.data, **source.options)
        return tuple(each._replace(cells=()) for each in columns) if blind else columns
    return ()


def menus(columns_read: Columns) -> Markup:
    """controls.js sends the menus that the visitor has set, as "5=sigma_b,6=ignore"."""
    headings = (_cell("th", each, each.heading or "(no heading)") for each in columns_read)
    rows = (
        Markup("<tr>{}</tr>").format(
            Markup().join(_cell("td", *pair) for pair in zip(columns_read, row, strict=True))
        )
        for row in zip(*(each.cells for each in columns_read), strict=True)
    )
    return _FRAME.format(*map(Markup().join, (map(_menu, columns_read), headings, rows)))


def advice(columns_read: Columns) -> str:
    if all(each.role for each in columns_read):
        rows = "These are the first rows. " * bool(columns_read[0].cells)
        return f"{rows}If a column is misread, change its menu."
    return (
        "Choose what each marked column holds. Several backgrounds are added, and several errors "
        "are added in quadrature."
    )


def _menu(column: ColumnReading) -> Markup:
    choices = ROLES if column.role else {"": "choose…", **ROLES}
    options = Markup().join(
        Markup('<option value="{}"{}>{}</option>').format(
            role, " selected" * (role == column.role), label
        )
        for role, label in choices.items()
    )
    name, why = column.heading[:_LONGEST_CELL] or column.number, column.role and column.why
    is_open = str(not column.role).lower()
    return _MENU.format(column.number, name, is_open, " data-said" * column.said, options, why)


def _cell(tag: str, column: ColumnReading, text: str) -> Markup:
    short = text if len(text) <= _LONGEST_CELL else f"{text[:_LONGEST_CELL]}…"
    kind = "unused" * (column.role == "ignore")
    return Markup('<{0} class="{1}">{2}</{0}>').format(tag, kind, short)
