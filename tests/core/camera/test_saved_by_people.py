"""Camera files as Windows, editors and spreadsheets leave them."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from dynavid_core.camera.files import describe_camera_file, read_camera
from dynavid_core.errors import DynaVidError
from support.camera_files import C2W, TEXTS, chan, recammaster, save, tum

BY_EDITORS = {
    "bom and crlf": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "old mac": lambda text: text.replace("\n", "\r"),
    "blank lines": lambda text: "\n\n" + text.replace("\n", " \n\n"),
    "no last newline": str.rstrip,
    "tabs": lambda text: text.replace(" ", "\t"),
}
BY_SPREADSHEETS = {
    "commas": lambda text: text.replace(" ", ","),
    "commas and spaces": lambda text: text.replace(" ", ", "),
    "empty cells": lambda text: text.replace(" ", ",").replace("\n", ",,\n") + ",,,,\n",
    "semicolons and decimal commas": lambda text: text.replace(" ", ";").replace(".", ","),
    "tabs and decimal commas": lambda text: text.replace(" ", "\t").replace(".", ","),
    "quoted": lambda text: re.sub(r"\S+", r'"\g<0>"', text).replace(" ", ","),
    "quoted decimal commas": lambda text: re.sub(r"\S+", r'"\g<0>"', text.replace(".", ",")).replace(
        " ", ","
    ),
    "title": lambda text: "Kamerafahrt für Szene 12\n\n" + text,
    "typographic minus": lambda text: text.replace(" -", " \N{MINUS SIGN}"),
    "comments": lambda text: text.replace("\n", " # checked\n"),
}
TABLES = ["poses.txt", "trajectory.txt", "shot.chan"]


@pytest.mark.parametrize(
    ("name", "change"),
    [(name, change) for name in TEXTS for change in BY_EDITORS]
    + [(name, change) for name in TABLES for change in BY_SPREADSHEETS],
)
def test_it_reads_as_the_clean_file_does(tmp_path, name, change):
    clean = describe_camera_file(save(tmp_path / name, TEXTS[name]))
    changed = (BY_EDITORS | BY_SPREADSHEETS)[change](TEXTS[name])
    assert describe_camera_file(save(tmp_path / name, changed)) == clean


@pytest.mark.parametrize("order", [(0, 1, 2, 3, 7, 4, 5, 6), range(7, -1, -1)], ids=["w first", "time last"])
def test_named_columns_are_followed(tmp_path, order):
    rows = [line.split() for line in tum().replace("# ", "").splitlines()]
    text = "\n".join(",".join(row[column] for column in order) for row in rows)
    assert_allclose(read_camera(save(tmp_path / "a.csv", text)).world_from_camera, C2W, atol=1e-6)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (chan().replace("1.5", "#DIV/0!", 1), "Line 1 has '#DIV/0!'"),
        (chan().replace("1001", "1,001"), "thousands separators"),
        ("1000 1.5 2\n" + chan(), "line 1 has 3"),
        ("about " + chan().replace(" ", ","), "Line 1"),
    ],
    ids=["error cell", "thousands", "cut first line", "stray word"],
)
def test_a_damaged_first_row_is_not_dropped_as_a_header(tmp_path, text, cause):
    with pytest.raises(DynaVidError, match=cause):
        read_camera(save(tmp_path / "shot.chan", text))


@pytest.mark.parametrize("name", [*TEXTS, "extrinsics.json"])
@given(
    place=st.floats(0, 1),
    cut=st.integers(0, 40),
    junk=st.sampled_from(["", "\n", "e999", '"', "null", "[]", ","]),
)
def test_damage_never_crashes_a_reader(tmp_path_factory, name, place, cut, junk):
    text = TEXTS.get(name) or recammaster()
    start = int(place * len(text))
    path = save(tmp_path_factory.getbasetemp() / f"damaged {name}", text[:start] + junk + text[start + cut :])
    try:
        assert len(read_camera(path).resampled(5, 24)) == 5
    except DynaVidError as error:
        assert name in str(error) and "\n" not in str(error)
