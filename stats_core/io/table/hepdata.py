"""Rows of cells from HEPData's CSV and YAML downloads, with each value's errors in its cell."""

import re
from collections.abc import Iterator
from itertools import groupby, zip_longest
from typing import Any, NamedTuple

from stats_core.errors import InputError, shown
from stats_core.io.analysis import check_size
from stats_core.io.separated import Row, split_rows

_MAX_YAML_BYTES = 1_000_000
_MAX_DEPTH = 20
_MAX_VALUES = 100_000

_CSV_START = re.compile(r'\s*+(sep=.\s*+)?"?#:')

Rows = Iterator[Row]


class _Variable(NamedTuple):
    name: str
    qualifiers: list[str]
    cells: list[str]


def is_yaml(text: str) -> bool:
    return bool(re.search(r"^(?:in)?dependent_variables:", text, re.MULTILINE))


def is_csv(text: str) -> bool:
    return bool(_CSV_START.match(text))


def csv_rows(text: str) -> Rows:
    """Each block of the file holds one dependent variable, after the same independent ones."""
    text = text[text.index("#:") :].lstrip()
    rows_only = re.sub(r'(?m)^"?#.*', "", text)
    separator = next((each for each in "\t;" if each in rows_only), ",")  # a spreadsheet's choice
    lines = [[" ".join(cell.split()) for cell in line] for _, line in split_rows(text, separator)]
    check_size("values", len(lines) * max(map(len, lines)), 10 * _MAX_VALUES)
    independent, dependent = list[_Variable](), list[_Variable]()
    for is_filled, group in groupby(lines, key=any):
        block = list(group)
        rows = [row for row in block if is_filled and not row[0].startswith("#")]
        if not rows:
            continue
        columns = list(zip_longest(*rows, fillvalue=""))
        values = [i for i, column in enumerate(columns) if column[0][-2:] not in ("", " +", " -")]
        *labels, (name, *cells) = columns[: max(values, default=0) + 1]
        errors = columns[len(labels) + 1 :]
        pairs = list(zip(errors[::2], errors[1::2], strict=False))
        cells = [
            _with_errors(cell, [(plus[0][:-2], plus[row], minus[row]) for plus, minus in pairs])
            for row, cell in enumerate(cells, 1)
        ]
        qualifiers = [[cell for cell in row[1:] if cell] for row in block if row[0][:2] == "#:"]
        dependent.append(_Variable(name, [each[-1] for each in qualifiers if each], cells))
        own = [_Variable(label[0], [], list(label[1:])) for label in labels]
        if independent not in ([], own):
            raise InputError("file", f"The block {shown(name)} has other rows than the first.")
        independent = own
    return _rows(independent, dependent)


def yaml_rows(text: str) -> Rows:
    import yaml  # slow to import, and few files need it

    check_size("bytes of YAML", len(text), _MAX_YAML_BYTES)
    # The base loader builds only lists, mappings and text, so numbers keep their printed digits.
    loader = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
    try:
        depth = 0
        for event in yaml.parse(text, loader):
            depth += isinstance(event, yaml.CollectionStartEvent)
            depth -= isinstance(event, yaml.CollectionEndEvent)
            check_size("levels of nesting", depth, _MAX_DEPTH)
        table = yaml.load(text, loader)
    except yaml.YAMLError as error:
        raise InputError("file", f"Invalid YAML: {' '.join(str(error).split())}.") from None
    reader = _Yaml()
    independent, dependent = (
        [reader.variable(each) for each in reader.items(table, f"{kind}_variables")]
        for kind in ("independent", "dependent")
    )
    return _rows(independent, dependent)


class _Yaml:
    """Walks HEPData's schema. It counts what it visits, because aliases can repeat a list."""

    visited = 0

    def items(self, node: Any, key: str) -> list[Any]:
        found = _field(node, key, list, [])
        self.visited += len(found)
        check_size("values", self.visited, _MAX_VALUES)
        return list(found)

    def variable(self, node: Any) -> _Variable:
        header = _field(node, "header", dict, {})
        name, units = _field(header, "name"), _field(header, "units")
        return _Variable(
            f"{name} [{units}]" if units else name,
            [_field(each, "value") for each in self.items(node, "qualifiers")],
            [self._cell(each) for each in self.items(node, "values")],
        )

    def _cell(self, node: Any) -> str:
        errors = []
        for error in self.items(node, "errors"):
            size, sides = (
                _field(error, "symerror").lstrip("-"),
                _field(error, "asymerror", dict, {}),
            )
            shifts = (size, f"-{size}") if size else (_field(sides, "plus"), _field(sides, "minus"))
            errors.append((_field(error, "label"), *shifts))
        value = _field(node, "value") or f"{_field(node, 'low')} to {_field(node, 'high')}"
        return _with_errors(value, errors)


def _field(node: Any, key: str, kind: type = str, default: Any = "") -> Any:
    if not isinstance(node, dict) or not isinstance(found := node.get(key) or default, kind):
        raise InputError("file", f"This is not a HEPData table: {key!r} is not where it belongs.")
    return found


def _with_errors(value: str, errors: list[tuple[str, str, str]]) -> str:
    """Errors are (label, shift, shift). A total stands for the parts that are listed beside it."""
    errors = [error for error in errors if set(error[1:]) - {"", "-"}]
    totals = [e for e in errors if re.fullmatch(r"tot(al)?\W*(unc\w*|err\w*)?\W*", e[0], re.I)]
    for _, *shifts in totals or errors:
        shifts = [shift.strip().lstrip("+") for shift in shifts if shift not in ("", "-")]
        ups = [shift for shift in shifts if not shift.startswith("-")]
        downs = [shift[1:] for shift in shifts if shift.startswith("-")]
        # Both shifts may go the same way, and then the larger counts.
        value += f" +{max(ups, default='0', key=_size)} -{max(downs, default='0', key=_size)}"
    return value


def _size(text: str) -> float:
    try:
        return float(text.removesuffix("%"))
    except ValueError:
        return float("inf")  # so that it is kept, and refused by name


def _rows(independent: list[_Variable], dependent: list[_Variable]) -> Rows:
    """A qualifier that differs between variables, such as the process, is part of their names."""
    common = [q for each in dependent[:1] for q in each.qualifiers]
    common = [q for q in common if all(q in each.qualifiers for each in dependent)]
    variables = independent + dependent
    same = len(dependent) > 1 and len({each.name for each in dependent}) == 1
    headings = [each.name for each in independent] + [
        " ".join([each.name] * (not same) + [q for q in each.qualifiers if q not in common])
        or each.name
        for each in dependent
    ]
    yield "the header", headings
    for number, row in enumerate(zip_longest(*(each.cells for each in variables), fillvalue=""), 1):
        yield f"row {number}", list(row)
