"""Files that come one after another."""

import gzip
import io
import zipfile

import pytest

import stats_core as sc
from stats_core.io import gathered

CARD = b"imax 1\nbin a\nobservation 0\nbin a a\nprocess s b\nprocess 0 1\nrate 1 1\n"
PATCH = b'[{"op": "add", "path": "/channels/0/samples/1", "value": {}}]'
with zipfile.ZipFile(_file := io.BytesIO(), "w") as _archive:
    _archive.writestr("BkgOnly.json", '{"channels": []}')
    _archive.writestr("patch.json", PATCH)
FILES = {
    "ws.json": b'{"channels": []}',
    "other.json": b'{"channels": [1]}',
    "patch.json": PATCH,
    "set.json.gz": gzip.compress(b'{"metadata": {}, "patches": []}'),
    "both.zip": _file.getvalue(),
    "counts.txt": CARD + b"shapes * * FAKE\n",
    "shapes.txt": CARD + b"shapes * a in/h_$MASS.csv $PROCESS\n",
    "h_125.csv": b"channel,process,bin,sum_w\na,s,0,1\n",
    "a.root": b"root\0a",
    "b.root": b"root\0b",
    "table.csv": b"n,s,b\n1,2,3\n4,5,6\n",
    "second.csv": b"n,s,b\n7,2,3\n4,5,6\n",
    "matrix.csv": b"4,1\n1,9\n",
    "signals.csv": b"mass,a\n100,1\n200,2\n",
    "theory.csv": b"mass,xsec\n100,1\n200,2\n",
    "named.csv": b"region,n,b\nlow,0,4\nhigh,0,9\n",
    "my scan.csv": b"m [GeV];xsec [fb];LOW;HIGH;note\n100;9;1;7;a\n200;3;2;4;b\n",
    "broken.gz": b"\x1f\x8b...",
}


@pytest.mark.parametrize(
    ("order", "held"),
    [
        ("ws.json set.json.gz", "ws.json set.json.gz"),
        ("patch.json ws.json", "patch.json ws.json"),
        ("ws.json patch.json set.json.gz", "ws.json set.json.gz"),
        ("ws.json patch.json other.json", "other.json"),
        ("ws.json patch.json ws.json", "ws.json"),  # every background is called BkgOnly.json
        ("both.zip set.json.gz", "set.json.gz"),
        ("both.zip theory.csv", "both.zip theory.csv"),
        ("shapes.txt a.root b.root", "shapes.txt a.root b.root"),
        ("a.root b.root shapes.txt", "a.root b.root shapes.txt"),
        ("h_125.csv shapes.txt", "h_125.csv shapes.txt"),
        ("shapes.txt h_125.csv table.csv", "table.csv"),
        ("a.root counts.txt", "counts.txt"),
        ("counts.txt a.root", "a.root"),
        ("table.csv matrix.csv signals.csv", "table.csv matrix.csv signals.csv"),
        ("matrix.csv table.csv", "matrix.csv table.csv"),
        ("table.csv matrix.csv second.csv", "second.csv"),
        ("named.csv table.csv", "table.csv"),
        ("table.csv patch.json", "patch.json"),
        ("ws.json matrix.csv", "matrix.csv"),
        ("patch.json table.csv", "table.csv"),
        ("table.csv broken.gz matrix.csv", "matrix.csv"),
    ],
)
def test_a_file_joins_those_that_it_completes_and_any_other_starts_afresh(order, held):
    files = {}
    for name in order.split():
        files = gathered(files, {name: FILES[name]})
    assert files == {name: FILES[name] for name in held.split()}


def chosen(*names):
    return {name: FILES[name] for name in names}


def test_a_table_of_signals_is_known_by_its_headings():
    files = gathered(chosen("named.csv", "matrix.csv"), chosen("my scan.csv"))
    grid = sc.read_signals(files)
    point = grid.load(grid.names[1])
    assert (point.experiment.signal, len(point.description.parameters)) == (6, 2)


def test_naming_the_table_keeps_its_matrix_and_any_table_left_out_is_named():
    pair = chosen("table.csv", "matrix.csv")
    assert sc.load(pair, member="table.csv") == sc.load(pair)
    left_out = sc.read(pair | chosen("second.csv"), member="table.csv").reading
    assert "Not used: 'matrix.csv', 'second.csv'." in left_out
