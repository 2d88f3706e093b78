import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gazespan.core.errors import InputError
from gazespan.store.derived import spreadsheet_safe, to_csv
from gazespan.tables import files as table_files
from gazespan.tables.codes import numbers
from gazespan.tables.reading import find_column, locate, read_table, require_column

CLEAN = "id,set_size,rt\n007,4,0.5\nMüller,6,1.25\n"
SAVED = {
    "clean": (CLEAN.encode(), 3),
    "bom": (CLEAN.encode("utf-8-sig"), 3),
    "utf-16 tabs": (CLEAN.replace(",", "\t").encode("utf-16"), 3),
    "windows": (CLEAN.replace("\n", "\r\n").encode("cp1252"), 3),
    "old mac": (CLEAN.replace("\n", "\r").encode(), 3),
    "european": (CLEAN.replace(",", ";").replace(".", ",").encode(), 3),
    "title": (f"Study 1, spring\n\n{CLEAN}".encode(), 5),
    "empty rows": (CLEAN.replace("0.5\n", "0.5\n\n,,\n").encode(), 5),
    "pasted": (CLEAN.replace("0.5\n", "0.5\nid,set_size,rt\n").encode(), 4),
    "joined": (CLEAN.replace("0.5\n", "0.5\n\ufeffid,set_size,rt\n").encode("utf-8-sig"), 4),
    "trailing commas": (CLEAN.replace("5\n", "5,\n").encode(), 3),
    "padded": (CLEAN.replace(",", " , ").encode(), 3),
    "write.table": ('"id" "set_size" "rt"\n"1" "007" 4 0.5\n"2" "Müller" 6 1.25\n'.encode(), 3),
    "write.csv": ('"","id","set_size","rt"\n"1","007",4,0.5\n"2","Müller",6,1.25\n'.encode(), 3),
}


def read(tmp_path, content, wanted=("id", "set_size")):
    path = tmp_path / "data.csv"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_table(path, wanted)


@pytest.mark.parametrize("wanted", [(), ("id", "Set Size")])
@pytest.mark.parametrize("form", SAVED)
def test_every_way_of_saving_reads_alike(tmp_path, form, wanted):
    content, last_row = SAVED[form]
    if form == "title" and not wanted:
        content = content.replace(b", spring", b"")
    frame = read(tmp_path, content, wanted)
    assert list(frame.columns) == ["id", "set_size", "rt"]
    assert frame["id"].tolist() == ["007", "Müller"]
    assert numbers(frame["rt"]).tolist() == [0.5, 1.25]
    assert locate(frame, [False, True]) == f"data.csv, row {last_row}"


def test_workbook_with_notes_and_a_title(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Collected in spring"])
    sheet = book.create_sheet("trials")
    for row in (["Study 1"], [], ["id", "set_size"], ["007", 4], [], ["008", 6.0]):
        sheet.append(row)
    book.save(tmp_path / "data.xlsx")
    frame = read_table(tmp_path / "data.xlsx", ["set_size"])
    assert frame.to_numpy().tolist() == [["007", "4"], ["008", "6"]]
    assert locate(frame, [False, True]) == "data.xlsx, row 6"

    sheet["B6"] = "#DIV/0!"
    book.save(tmp_path / "data.xlsx")
    with pytest.raises(InputError, match="row 6: '#ERROR'"):
        numbers(read_table(tmp_path / "data.xlsx", ["set_size"])["set_size"])

    book.copy_worksheet(sheet)
    book.save(tmp_path / "data.xlsx")
    with pytest.raises(InputError, match="several sheets"):
        read_table(tmp_path / "data.xlsx", ["set_size"])


def test_folder_joins_files_and_names_those_it_skips(tmp_path):
    (tmp_path / "a.csv").write_text("SetSize,rt\n4,1\n")
    (tmp_path / "b.tsv").write_text("note\tset_size\nx\t6\n")
    (tmp_path / "crashed.csv").write_text("")
    (tmp_path / "readme.txt").write_text("Two people\nboth in May\n")
    frame = read_table(tmp_path, ["set_size"])
    assert frame[["SetSize", "rt", "file"]].to_numpy().tolist() == [
        ["4", "1", "a.csv"],
        ["6", "", "b.tsv"],
    ]
    assert frame.attrs["notes"] == [
        "Skipped, as no trials were found in them: crashed.csv, readme.txt."
    ]


def test_a_file_that_cannot_be_read_is_not_said_to_hold_no_trials(tmp_path):
    for name in ("p1.csv", "p2.xls", "p3.mat", "p4.csv.gz", "p1.log"):
        (tmp_path / name).write_text(CLEAN, "utf-8")
    (note,) = read_table(tmp_path, ["set_size"]).attrs["notes"]
    assert note.startswith("Could not read: p3.mat, p2.xls, p4.csv.gz.")


def test_a_value_that_is_a_roles_name_is_no_heading(tmp_path):
    frame = read(tmp_path, "who,n,acc\n1,4,wrong\n1,2,correct\n1,4,correct\n", ["correct"])
    assert list(frame) == ["who", "n", "acc"] and len(frame) == 3


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "no rows"),
        ("id,set_size\n", "no rows"),
        (b"\xd0\xcf\x11\xe0\x00\x00\x00\x00", "cannot be read as text. Save it as UTF-8"),
        (b"id,rt\n1,\0\0\0\0", "not a text table"),
        ("id,rt\n1,2\n".encode("utf-16")[:-1], "Save it as UTF-8"),
        ("id,size,rt\n1,4,2\nid,set_size,rt\n2,4,3\n", "data above the header in row 3"),
        ("id,rt\n1,0,5\n2,1,5\n", "row 2 has more cells"),
        ("id,rt\n" + "1,2\n" * 300 + "1,2,3,4,5\n", "row 302 has too many"),
        ('id,rt\n1,2\n"2,3\n4,5\n', "row 3 .* unclosed quote"),
    ],
    ids=range(9),
)
def test_broken_files_are_refused(tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, content)


def test_missing_and_oversized_files_are_refused(tmp_path, monkeypatch):
    with pytest.raises(InputError, match="Cannot read"):
        read_table(tmp_path / "absent.csv")
    monkeypatch.setattr(table_files, "MAX_ROWS", 1)
    with pytest.raises(InputError, match="more than 1 rows"):
        read(tmp_path, CLEAN)


def test_column_lookup(tmp_path):
    frame = read(tmp_path, "id,Set Size,rt,rt\n1,4,2,3\n")
    assert find_column(frame, "set_size") == "Set Size"
    with pytest.raises(InputError, match="columns are: id, Set Size"):
        require_column(frame, "response")
    with pytest.raises(InputError, match="Different columns"):
        find_column(frame, "rt")


def test_numbers_keep_blanks_and_refuse_guesswork(tmp_path):
    frame = read(tmp_path, "id\ta\tb\tc\n1\tNA\t1,234\t2\n2\t-1e2\t5\tfour\n")
    np.testing.assert_equal(numbers(frame["a"]), [np.nan, -100])
    with pytest.raises(InputError, match=r"row 2: '1,234'.*thousands"):
        numbers(frame["b"])
    with pytest.raises(InputError, match="row 3: 'four'"):
        numbers(frame["c"])


def test_formulas_stay_text_and_numbers_stay_numbers():
    safe = spreadsheet_safe(pd.DataFrame({"id": ["=1+1", "@a", "p1"], "k": [-1.0, 2, 3]}))
    assert safe.to_numpy().tolist() == [["'=1+1", -1], ["'@a", 2], ["p1", 3]]


@pytest.mark.parametrize(
    ("name", "encoding"),
    [
        *((name, "cp1251") for name in ("Иванов", "контроль")),
        *((name, code) for name in ("Müller", "Zoë", "Søren") for code in ("mac_roman", "cp1252")),
        *((name, "utf-8") for name in ("Иванов", "µs", "被试")),
    ],
)
def test_one_name_in_an_old_encoding_is_read_and_pointed_out(tmp_path, name, encoding):
    frame = read(tmp_path, f"id,set_size\n{name},6\n".encode(encoding))
    assert frame["id"].iloc[-1] == name
    assert any(name in note for note in frame.attrs["notes"]) == (encoding != "utf-8")


@pytest.mark.parametrize(
    ("name", "encoding"), [("Zoë", "utf-8"), ("被试", "utf-8"), ("Иванов", "cp1251")]
)
def test_the_whole_file_decides_its_encoding(tmp_path, name, encoding):
    frame = read(tmp_path, ("id,set_size\n" + "1,4\n" * 80_000 + f"{name},6\n").encode(encoding))
    assert frame["id"].iloc[-1] == name


@pytest.mark.parametrize("others", [0, 20_000])
@pytest.mark.parametrize("encoding", ["mac_roman", "cp1252"])
def test_where_the_encodings_look_alike_the_note_shows_what_was_read(tmp_path, encoding, others):
    frame = read(tmp_path, ("id,set_size\nJosé,6\n" + "1,4\n" * others).encode(encoding))
    assert f"'{frame['id'].iloc[0]}'. If that is misspelt" in frame.attrs["notes"][0]


@pytest.mark.parametrize("length", range(19, 25))
def test_a_long_word_does_not_hide_utf_8(tmp_path, length):
    note = "a" * (length % 3) + "日本語の文章です" * length
    (path := tmp_path / "t.csv").write_text(f"id,note\nZoë,{note}\n", encoding="utf-8")
    assert read_table(path, ["id"])["id"].tolist() == ["Zoë"]


@given(st.lists(st.floats() | st.sampled_from([0.0, -0.0, 0.1]), max_size=20))
def test_numbers_are_written_as_pandas_writes_them(values):
    table = pd.DataFrame({"ms": pd.Series(values, dtype=float), "n": 1})
    without_minus_zero = table.assign(ms=table["ms"] + 0.0)
    assert to_csv(table) == without_minus_zero.to_csv(index=False, lineterminator="\n")
