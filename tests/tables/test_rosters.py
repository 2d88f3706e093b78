"""Rosters as labs type them, read by `gazespan study`."""

import re

import pandas as pd
import pytest

from gazespan.tables.roster import read_roster
from tests.support import command, rows

NAMES = [f"s{n}" for n in range(6)]
AGES = ["19", "24", "31", "22", "28"]
DOSES = ["200", "450", "800", "1250", "1600"]


def save(tmp_path, separator=",", **columns):
    path = tmp_path / "people.csv"
    pd.DataFrame({"participant": NAMES} | columns).to_csv(path, index=False, sep=separator)
    return path


@pytest.fixture
def study(tmp_path, capsys):
    def run(**columns):
        cells = [(2, 0, 3), (2, 1, 27), (6, 0, 7), (6, 1, 19)]
        counts = [
            (name, size, n, 30, yes + i % 3)
            for i, name in enumerate(NAMES)
            for size, n, yes in cells
        ]
        header = ["participant", "set_size", "n_changes", "n_trials", "n_change_responses"]
        pd.DataFrame(counts, columns=header).to_csv(tmp_path / "counts.csv", index=False)
        options = ["--task", "partial-report", "--roster", save(tmp_path, **columns)]
        return command(
            capsys, "study", tmp_path / "counts.csv", *options, "--out", tmp_path / "out"
        )

    return run


def test_a_study_gets_clean_groups_and_covariates(study, tmp_path):
    done = study(
        group=["1", "1.0", "01", "2", "02", "2.00"],
        age=["19", "999", "31,5", "-99", "28", "22"],
        dose=[*DOSES, "999"],
    )
    assert done.code == 0, done.err
    people = rows(tmp_path / "out/participants.csv")
    assert [each["group"] for each in people] == ["1", "1", "1", "2", "2", "2"]
    assert [each["roster.age"] for each in people] == ["19", "", "31.5", "", "28", "22"]
    assert [each["roster.dose"] for each in people] == [*DOSES, "999"]


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["200", "450", "800", "900", "950", "1,200"], "row 7: '1,200' .*thousands separator"),
        (["200", "450", "800", "900", "950", "1.200"], "row 7: '1.200' .*thousands separator"),
        (["200", "450", "800", "900", "950", "1 200"], "row 7: '1 200' .*not a number"),
        (["4", "5", "4", "5", "4", "about 5"], "row 7: 'about 5' .*not a number"),
        (["61", "74", "68", "80", "77", "99"], "row 7: '99' .*may stand for a missing value"),
        ([*DOSES[::2], "999", "999", "999"], "row 5: '999' .*write 999! there"),
    ],
)
def test_a_number_with_two_readings_stops_a_study_but_not_a_session(
    study, tmp_path, cells, message
):
    done = study(x=cells)
    assert done.code == 2 and re.search(message, done.err, re.DOTALL), done.err
    assert read_roster(tmp_path / "people.csv", covariates=False).spelling("S1") == "s1"


@pytest.mark.parametrize("separator", [",", ";"])
@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        *(
            ([*AGES, code], [*AGES, ""])
            for code in ("999", "999.00", "-99", "99", "9999", "?", "NA")
        ),
        (["61", "74", "68", "80", "77", "99!"], ["61", "74", "68", "80", "77", "99"]),
        (["85", "112", "104", "120", "99", "99"], ["85", "112", "104", "120", "99", "99"]),
        (["-1", "1", "0", "1", "-1", "0"], ["-1", "1", "0", "1", "-1", "0"]),
        (["1,2", "0,75", "1,250", "2", "−1,5", ""], ["1.2", "0.75", "1.25", "2", "-1.5", ""]),
        (["1.200", "0.750", "1.250", "2", "3", "4"], ["1.2", "0.75", "1.25", "2", "3", "4"]),
        (["\uff11\uff19", *AGES], ["19", *AGES]),
        (["f", "m", "f", "m", "f", "999"], ["f", "m", "f", "m", "f", ""]),
    ],
)
def test_covariates_are_handed_over_clean(tmp_path, separator, cells, expected):
    assert (
        list(read_roster(save(tmp_path, separator, x=cells)).covariates["x"].values()) == expected
    )


def test_rows_of_totals_and_means_are_nobody(tmp_path):
    path = save(tmp_path, age=[*AGES, "26"], dose=[*DOSES, "1000"])
    clean = read_roster(path)
    path.write_text(path.read_text() + "Total,150,5300\nMean:,25,883.3\nSD,4.3,520\nN = 6,,\n")
    assert read_roster(path) == clean and list(clean.ids) == NAMES
    path.write_text("participant\nSD\nMin\n")
    assert list(read_roster(path).ids.values()) == ["SD", "Min"]


@pytest.mark.parametrize("day", ["1{}.03.2024", "3/1{}/24", "2024-03-1{} 09:30"])
def test_dates_are_no_covariate(tmp_path, day):
    roster = read_roster(save(tmp_path, tested=[day.format(n // 3) for n in range(6)]))
    assert not roster.covariates and roster.withheld == {"tested": "they may identify people"}
