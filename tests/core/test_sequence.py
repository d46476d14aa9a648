import pytest

from dynavid_core.errors import DynaVidError
from dynavid_core.sequence import files_from, files_of, write_sequence


def make(folder, *names):
    for name in names:
        (folder / name).touch()
    return [folder / name for name in names]


def test_files_come_in_number_order_however_they_are_named(tmp_path):
    wanted = make(tmp_path, "v2_f9.flo", "v2_f10.flo", "v2_f11.flo")
    make(tmp_path, "._v2_f9.flo", "Thumbs.db", "notes1.txt")
    for name in ("", "v2_f#.flo", "v2_f%04d.flo"):
        assert files_of(tmp_path / name, [".flo"]) == wanted
    assert files_from(wanted[1]) == wanted[1:]


def test_a_gap_and_a_second_sequence_are_named(tmp_path):
    make(tmp_path, "a1.flo", "a3.flo")
    with pytest.raises(DynaVidError, match=r"a1\.flo to a3\.flo"):
        files_of(tmp_path, [".flo"])
    make(tmp_path, "b1.flo")
    with pytest.raises(DynaVidError, match=r"a####\.flo, b####\.flo"):
        files_of(tmp_path, [".flo"])


def test_a_sequence_appears_whole_and_never_joins_an_older_one(tmp_path):
    def fail_late(path, index):
        path.write_text(str(1 / (2 - index)))

    with pytest.raises(ZeroDivisionError):
        write_sequence(tmp_path / "f.txt", 3, fail_late)
    assert list(tmp_path.iterdir()) == []
    assert [path.name for path in write_sequence(tmp_path / "f.txt", 2, fail_late)] == [
        "f.0000.txt",
        "f.0001.txt",
    ]
    with pytest.raises(DynaVidError, match=r"f\.0001\.txt is left"):
        write_sequence(tmp_path / "f.txt", 1, fail_late)
