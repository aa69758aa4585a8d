"""The histograms that a datacard's `shapes` lines name, from ROOT and CSV files."""

import io
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from stats_core.errors import MAX_COUNT, InputError, number, shown
from stats_core.io.analysis import MAX_BYTES, check_size, gist, located, nearest
from stats_core.io.base import File
from stats_core.io.datacard.header import CardLine, Column, Header
from stats_core.io.delimited import check_width, delimited_rows
from stats_core.io.files import Files
from stats_core.models.general import MAX_CHANNELS
from stats_core.report.numbers import in_full
from stats_core.types import Floats

_CELL_TYPES = {
    "TH1D": ">f8",
    "TH1F": ">f4",
    "TH1L": ">i8",
    "TH1I": ">i4",
    "TH1S": ">i2",
    "TH1C": "i1",
}
_LISTING = {"recursive": False, "cycle": False}
_OBJECT_HEADER = 6
"""Bytes for an object's length and version."""
_BINNED_ONLY = "Only TH1 histograms can be read, not unbinned or parametric shapes."


class Histogram(NamedTuple):
    """Without its underflow and overflow, as in Combine."""

    values: Floats
    errors: Floats


class Shapes:
    """Finds a column's histograms by the rules of ShapeTools.py."""

    def __init__(self, header: Header, files: Files, mass: float | str | None) -> None:
        self._files = files
        self._mass = mass if isinstance(mass, str | None) else in_full(number("mass", mass, ""))
        self._stores: dict[str, _RootFile | _Table] = {}
        self._bytes = 0
        self._lines: dict[Column, CardLine] = {}
        for line in header.lines["shapes"]:
            if len(line.values) < 4 and line.values[2:] != ["FAKE"]:
                raise line.error("Write it as: shapes process bin file histogram [variation].")
            column = Column(line.values[1], line.values[0])
            if self._lines.setdefault(column, line) is not line:
                raise line.error(
                    f"The {column} already has shapes on line {self._lines[column].number}."
                )

    def nominal(self, column: Column) -> Histogram | None:
        """None in a counting channel."""
        line = self._line(column)
        return None if line is None else self._get(line, column, "", required=True)

    def variation(self, column: Column, name: str, *, required: bool = True) -> Histogram | None:
        """The histogram for `name`, which ends in Up or Down."""
        line = self._line(column)
        if line is not None and len(line.values) > 4:
            return self._get(line, column, name, required=required)
        if required:
            raise InputError("file", f"No 'shapes' line gives the variations of the {column}.")
        return None

    def _line(self, column: Column) -> CardLine | None:
        if not self._lines:
            return None
        for channel in (column.channel, "*"):
            for process in (column.process, "*"):
                if line := self._lines.get(Column(channel, process)):
                    return None if line.values[2] == "FAKE" else line
        raise InputError("file", f"No 'shapes' line covers the {column}. For a count, write FAKE.")

    def _get(
        self, line: CardLine, column: Column, name: str, *, required: bool
    ) -> Histogram | None:
        with located(f"line {line.number}"):
            patterns = line.values[2], line.values[4 if name else 3]
            path, key = (self._filled(pattern, column, name) for pattern in patterns)
            if path not in self._stores:
                self._stores[path] = self._open(path, key)
            with located(path):
                found = self._stores[path](key)
                if found is None and required:
                    near = nearest(key, self._stores[path].names(key))
                    hint = f" The nearest are {near}." * bool(near)
                    raise InputError("file", f"There is no histogram {key[:200]!r}.{hint}")
                if found is not None and not np.abs(found.values).max() <= MAX_COUNT:
                    raise InputError("file", f"{key[:200]!r} holds NaN, or over {MAX_COUNT:g}.")
        return found

    def _filled(self, pattern: str, column: Column, name: str) -> str:
        if "$MASS" in pattern and self._mass is None:
            raise InputError("mass", "The card uses $MASS. Give the mass, as in --mass 125.")
        words = {"PROCESS": column.process, "CHANNEL": column.channel, "SYSTEMATIC": name}
        for word, value in (words | {"MASS": self._mass or ""}).items():
            pattern = pattern.replace(f"${word}", value)
        return pattern

    def _open(self, path: str, key: str) -> "_RootFile | _Table":
        is_table = path.lower().endswith(".csv")
        if ":" in key and not is_table:
            raise InputError("file", f"{shown(key)} is in a RooWorkspace or a tree. {_BINNED_ONLY}")
        named = dict.fromkeys(line.values[2] for line in self._lines.values())
        data = self._files.read(path, (each for each in named if "." in each and "$" not in each))
        self._bytes += len(data)
        check_size("bytes of shapes", self._bytes, MAX_BYTES)
        with located(path):
            if not is_table and not data.startswith(b"root"):
                raise InputError("file", "Shapes must be in a ROOT file, or one that ends in .csv.")
            return _Table(data) if is_table else _RootFile(data)


class _RootFile:
    def __init__(self, data: bytes) -> None:
        self._data = data
        self._directory: Any = None
        self._unpacked = 0

    def __call__(self, name: str) -> Histogram | None:
        import uproot  # slow to import, and only shapes need it

        try:
            if self._directory is None:
                # Given a name, uproot would also follow a URL.
                self._directory = uproot.open(io.BytesIO(self._data))
            folder, _, leaf = name.rpartition("/")
            directory = self._directory
            for part in filter(None, folder.split("/")):
                if not directory.key(part).classname().startswith("TDirectory"):
                    return None
                directory = directory[part]
            return self._histogram(name, directory.key(leaf))
        except uproot.KeyInFileError:
            return None
        except InputError:
            raise
        except Exception as error:  # uproot documents no set of errors for a damaged file
            message = f"The ROOT file is damaged or incomplete ({gist(error)})."
            raise InputError("file", message) from None

    def names(self, like: str) -> list[str]:
        """Those in the folder that `like` names, or else at the top."""
        folder = like.rpartition("/")[0]
        with suppress(Exception):  # this is only for a hint
            if folder and self._directory.key(folder).classname().startswith("TDirectory"):
                return [f"{folder}/{name}" for name in self._directory[folder].keys(**_LISTING)]
        return list(self._directory.keys(**_LISTING))

    def _histogram(self, name: str, key: Any) -> Histogram:
        if (kind := key.classname()) not in _CELL_TYPES:
            raise InputError("file", f"{shown(name)} is a {kind[:40]}. {_BINNED_ONLY}")
        self._unpacked += key.data_uncompressed_bytes
        check_size("bytes of histograms once unpacked", self._unpacked, 4 * MAX_BYTES)
        chunk, cursor = key.get_uncompressed_chunk_cursor()
        return _th1(chunk.raw_data[cursor.index - chunk.start :].tobytes(), _CELL_TYPES[kind])


def _th1(record: bytes, cell_type: str) -> Histogram:
    """The cells of a stored TH1, whose members are in the order of ROOT's TH1.h.

    uproot would read it with Python code that it generates from the file's own description of
    the class, and an upload must never become code.
    """

    def past(position: int, objects: int) -> int:
        """Each object starts with its length, of which one bit is a flag."""
        for _ in range(objects):
            position += 4 + (int.from_bytes(record[position : position + 4]) & 0x3FFFFFFF)
        return position

    def array(position: int, dtype: str) -> Floats:
        size = int.from_bytes(record[position : position + 4])
        return np.frombuffer(record, dtype, size, position + 4).astype(float)

    base = _OBJECT_HEADER
    axes = past(base + _OBJECT_HEADER, 4) + 4  # the name, three styles, and the number of cells
    contours = past(axes, 3) + 2 * 2 + 8 * 8  # the bars' geometry, and eight statistics
    squares = array(contours + 4 + array(contours, ">f8").nbytes, ">f8")
    cells = array(past(base, 1), cell_type)
    if cells.size < 3 or squares.size not in (0, cells.size):
        raise ValueError("a histogram's arrays differ in size")
    check_size("bins", cells.size - 2, MAX_CHANNELS)
    return Histogram(cells[1:-1], np.sqrt(np.abs(squares if squares.size else cells))[1:-1])


class _Table:
    """Columns of labels, then the bin, the sum of weights and the sum of their squares.

    A histogram is named by its labels joined with colons, as in DataFrameWrapper.py.
    """

    def __init__(self, data: bytes) -> None:
        (_, headings), *rows = delimited_rows(File(data, {}).text) or [("", list[str]())]
        if len(headings) < 4:
            example = "channel,process,systematic,bin,sum_w,sum_ww"
            raise InputError("file", f"It needs columns like {example}.")
        self._columns = ":".join(headings[-2:]).lower()
        self._bins: dict[str, list[tuple[float, float]]] = {}
        bin_names: dict[tuple[str, ...], list[str]] = {}
        for where, row in rows:
            check_width(where, row, headings)
            with located(where):
                value = number(headings[-2], row[-2], "The last column but one is a bin's content.")
                square = number(headings[-1], row[-1], "The last column is its variance.", low=0)
            self._bins.setdefault(":".join(row[:-3]), []).append((value, square**0.5))
            bin_names.setdefault(tuple(row[:-3]), []).append(row[-3])
        _check_order(bin_names)

    def __call__(self, name: str) -> Histogram | None:
        labels, _, columns = name.partition(",")
        if (wanted := columns or "sum_w:sum_ww").lower() != self._columns:
            raise InputError("file", f"The last two columns must be {wanted}.")
        rows = self._bins.get(f"{labels}:nominal" if labels.count(":") < 2 else labels)
        return Histogram(*np.array(rows).T) if rows else None

    def names(self, like: str) -> list[str]:
        return list(self._bins)


def _check_order(bin_names: dict[tuple[str, ...], list[str]]) -> None:
    """Bins are matched by position, so one channel's histograms must list them alike."""
    first: dict[tuple[str, ...], tuple[str, ...]] = {}
    for labels, names in bin_names.items():
        other = first.setdefault((labels[0], *sorted(names)), labels)
        if bin_names[other] != names:
            one, two = (repr(":".join(each)[:200]) for each in (other, labels))
            raise InputError("file", f"{one} and {two} list their bins in different orders.")
