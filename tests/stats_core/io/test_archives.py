import io
import zipfile

import pytest

import stats_core as sc
from stats_core.io.archives import unpacked

FIRST, SECOND = b"n,s,b\n5,1,2\n", b"n,s,b\n9,1,2\n"


def zipped(members):
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return file.getvalue()


def test_different_members_of_one_name_are_both_kept():
    given = {"a.zip": zipped({"t.csv": FIRST}), "b.zip": zipped({"t.csv": SECOND})}
    with pytest.raises(sc.InputError, match=r"Any of 'a\.zip/t\.csv', 'b\.zip/t\.csv'"):
        sc.read(given)
    assert sc.read(given, member="a.zip/t.csv").inputs["n"] == 5


def test_a_member_does_not_replace_a_loose_file():
    given = {"t.csv": FIRST, "a.zip": zipped({"t.csv": SECOND})}
    assert unpacked(given) == {"t.csv": FIRST, "a.zip/t.csv": SECOND}


def test_a_file_given_twice_is_one():
    assert unpacked({"t.csv": FIRST, "a.zip": zipped({"t.csv": FIRST})}) == {"t.csv": FIRST}


def test_a_clash_of_unused_members_does_no_harm():
    first, second = zipped({"README.md": b"one", "t.csv": FIRST}), zipped({"README.md": b"two"})
    assert sc.read({"a.zip": first, "b.zip": second}).inputs["n"] == 5
