import pandas as pd
import pytest

from gazespan.core.errors import InputError
from gazespan.paradigms.trains.options import TrainsOptions
from gazespan.paradigms.trains.tables import rows
from tests.reference.children import as_table, child
from tests.support import plain, score_table


def clean_rows(path, options):
    read = rows.clean_rows(path, "trains", options)
    return read.rows, read.notes


@pytest.fixture
def trials():
    return as_table(child(0))


@pytest.fixture
def save(tmp_path):
    def save(table, name="ada.csv", **style):
        table.to_csv(tmp_path / name, index=False, **style)
        return tmp_path / name

    return save


def without_gaze(table):
    return table.drop(columns=table.filter(like="dwell").columns)


def assert_reads_as(expected, path, **options):
    found = clean_rows(path, TrainsOptions(**options))[0].drop(columns="participant")
    pd.testing.assert_frame_equal(found, expected, check_dtype=False)


def test_the_reference_child_is_scored_under_its_files_name(reference_data):
    (result,) = plain(
        score_table(reference_data / "trains/p2_selr_distc.csv", "trains", TrainsOptions())
    )
    assert (result["participant"], result["task"]) == ("p2_selr_distc", "trains")
    assert result["strategy"] == "SelR-DistC"
    assert result["models"]["SelR-DistC"]["nll"] == pytest.approx(32.3797, abs=1e-3)


@pytest.mark.slow
def test_many_participants_are_scored_as_each_would_be_alone(save):
    tables = [
        without_gaze(as_table(child(seed))).assign(
            participant=f"{20 - seed:03}", simulated=seed > 0
        )
        for seed in range(12)
    ]
    scores = score_table(save(pd.concat(tables)), "trains", TrainsOptions())
    assert [result["participant"] for result in plain(scores)[:2]] == ["020", "019"]
    assert [result["simulated"] for result in plain(scores)[:2]] == [False, True]
    assert plain(scores)[7] == plain(score_table(save(tables[7]), "trains", TrainsOptions()))[0]
    assert set(scores.keys) <= plain(scores)[0].keys()
    assert "no dwell columns" in scores.notes[0]


def test_a_folder_gives_a_participant_for_each_file(trials, save):
    save(trials, "ada.csv")
    save(trials, "ada - Copy.csv")
    folder = save(as_table(child(1)), "ben.csv").parent
    assert list(clean_rows(folder, TrainsOptions())[0].participant.unique()) == ["ada", "ben"]


def test_a_european_spreadsheet_with_its_own_spelling_reads_the_same(trials, save):
    typed = trials.replace(
        {"categorization": "Categorisation", "high_match": "High-match", "old": "OLD", "A": "a"}
    ).rename(columns=lambda name: name.replace("_", " ").title())
    assert_reads_as(trials, save(typed, sep=";", decimal=",", encoding="utf-8-sig"))


def test_columns_and_codes_can_be_mapped(trials, save):
    coded = trials.replace({"A": "1", "old": "1", "B": "2", "new": "2"})
    path = save(coded.rename(columns={"response": "key"}))
    assert_reads_as(
        trials, path, columns={"response": "key"}, responses={"1": "A/old", "2": "B/new"}
    )


def test_an_unanswered_test_trial_goes_but_an_unanswered_exemplar_stays(trials, save):
    trials.loc[[3, 40], "response"] = ""
    path = save(trials)
    assert_reads_as(trials.drop(index=40).reset_index(drop=True), path)
    assert "no response, the first at ada.csv, row 42" in clean_rows(path, TrainsOptions())[1][-1]


def test_an_interrupted_attempt_is_not_a_second_exemplar(trials, save):
    attempts = pd.concat(
        [trials[:1].assign(status="interrupted"), trials.assign(status="completed")]
    )
    assert_reads_as(trials, save(attempts))


def test_empty_dwell_is_no_gaze_where_it_can_mean_nothing_else(trials, save):
    dwell = trials.filter(like="dwell")
    assert_reads_as(trials, save(trials.assign(**dwell.mask(dwell == 0)), na_rep="."))
    trials.loc[2, dwell.columns] = None
    path = save(trials)
    assert_reads_as(trials.fillna(0), path)
    assert clean_rows(path, TrainsOptions())[1][-1].endswith("no gaze: 7.")


@pytest.mark.parametrize(
    ("row", "column", "cell", "message"),
    [
        (4, "phase", "practice", "row 6: 'practice'.*training, recognition"),
        (50, "item_type", "lure", "row 52: 'lure'.*high_match"),
        (35, "response", "yes", "row 37: 'yes'.*--response yes=old"),
        (80, "response", "old", "row 82: 'old'.*should be A or B"),
        (9, "f_p3", 3, "row 11: '3' in column 'f_p3'.*2 for the novel"),
        (9, "dwell_d", -1, "row 11.*negative"),
        (9, "dwell_d", None, "row 11: a dwell cell is empty"),
        (0, "category", "B", "row 2: f_d does not give"),
        (0, "category", "", "row 2: a training item has no category"),
        (30, "item_type", "conflict", "row 32: the features are not those of a conflict"),
        (45, "phase", "training", "row 47: training starts a second time"),
    ],
)
def test_a_bad_cell_is_refused_with_its_row(trials, save, row, column, cell, message):
    trials.loc[row, column] = cell
    if cell == "training":
        trials.loc[row, "response"] = "A"
    with pytest.raises(InputError, match=message):
        clean_rows(save(trials), TrainsOptions())


def test_two_visits_sorted_together_are_not_taken_for_one(trials, save):
    both = pd.concat([trials.assign(visit=1), trials.assign(visit=2)]).sort_index()
    found, _ = clean_rows(save(both), TrainsOptions())
    assert found["visit"].value_counts().to_dict() == {"1": len(trials), "2": len(trials)}
    with pytest.raises(InputError, match="second visit, give --column visit=session"):
        clean_rows(save(both.rename(columns={"visit": "session"})), TrainsOptions())


@pytest.mark.parametrize("column", ["response", "f_p6", "dwell_p3"])
def test_a_missing_column_is_named(trials, save, column):
    with pytest.raises(InputError, match=f"no column '{column}'.*--column {column}=NAME"):
        clean_rows(save(trials.drop(columns=column)), TrainsOptions())


def test_dwell_in_other_units_is_refused(trials, save):
    dwell = trials.filter(like="dwell")
    in_ms = pd.concat(
        [trials.assign(participant="a"), trials.assign(participant="b", **(dwell * 1000).round())]
    )
    with pytest.raises(InputError, match=r"row 112: dwell looks like milliseconds.*by 1000"):
        clean_rows(save(in_ms), TrainsOptions())
    shares = trials.assign(**dwell.div(dwell.sum(axis=1), axis=0))
    with pytest.raises(InputError, match="looks like shares"):
        clean_rows(save(shares), TrainsOptions())


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"columns": {"set_size": "N"}}, "role in --column 'set_size'"),
        ({"responses": {"1": "same"}}, "1=same"),
    ],
)
def test_options_meant_for_another_task_are_refused(trials, save, options, message):
    with pytest.raises(InputError, match=message):
        clean_rows(save(trials), TrainsOptions(**options))


def test_a_subject_column_tells_children_apart_in_a_table_sorted_by_phase(save):
    children = pd.concat(as_table(child(n)).assign(subject=f"c{n}") for n in range(3))
    found, _ = clean_rows(save(children.sort_values("phase", kind="stable")), TrainsOptions())
    assert found["participant"].value_counts().to_dict() == {"c0": 110, "c1": 110, "c2": 110}


@pytest.mark.parametrize("form", [without_gaze, pd.DataFrame.copy])
def test_tests_that_were_pasted_twice_count_once(trials, save, form):
    table = form(trials)
    path = save(pd.concat([table, table[table["phase"] != "training"]]))
    assert_reads_as(table, path)
    assert len(clean_rows(path, TrainsOptions(keep=("repeats",)))[0]) == 190


@pytest.mark.parametrize(("yes", "no"), [("TRUE", "FALSE"), (1, 0), ("yes", "")])
def test_a_train_shown_again_is_left_out_however_true_is_written(trials, save, yes, no):
    marked = trials.assign(shown_again=[yes if row in (3, 35) else no for row in trials.index])
    found, _ = clean_rows(save(marked), TrainsOptions())
    assert found["phase"].value_counts(sort=False).tolist() == [30, 39, 40]
