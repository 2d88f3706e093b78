"""Tables as labs save them. Each gives the clean result, or a message with the option that does."""

import itertools
import json
import shlex
import tracemalloc

import numpy as np
import openpyxl
import pandas as pd
import pyreadstat
import pytest
import rdata
from scipy.io import savemat

from gazespan.tables import files as table_files
from tests.support import command, rows


def person(name, seed, n=120):
    rng = np.random.default_rng(seed)
    size, change = np.array([(s, c) for s in (2, 4, 6) for c in (0, 1)] * n)[:n][
        rng.permutation(n)
    ].T
    said = np.where(rng.random(n) < 0.9 * np.minimum(3 / size, 1), change, rng.random(n) < 0.5)
    return pd.DataFrame(
        {"participant": name, "trial": np.arange(n) + 1, "set_size": size, "n_changes": change}
        | {"response": said * 1, "rt": rng.uniform(0.4, 1.5, n).round(3)}
    )


P1, P2 = person("p1", 1), person("p2", 2)
CLEAN = pd.concat([P1, P2], ignore_index=True)
RIGHT = CLEAN.response == CLEAN.n_changes
BARE = ["participant", "set_size", "n_changes", "response"]


def rates(table):
    found = []
    for name, own in table.groupby("participant", sort=False):
        means = own.groupby("n_changes").response.mean()
        found.append((name, len(own), round(means[1], 6), round(means[0], 6)))
    return found


@pytest.fixture
def score(tmp_path, capsys):
    def run(source, options="", task="partial-report"):
        path = source
        if isinstance(source, pd.DataFrame):
            source.to_csv(path := tmp_path / "data.csv", index=False)
        elif isinstance(source, dict):
            (path := tmp_path / "folder").mkdir(exist_ok=True)
            for name, table in source.items():
                table.to_csv(path / name, index=False)
        given = ("--task", task) if task else ()
        done = command(capsys, "score", path, *given, "--json", *shlex.split(options))
        done.results = json.loads(done.out)["results"] if done.code == 0 else []
        keys = ("participant", "n_trials", "hit_rate", "false_alarm_rate")
        done.rates = [tuple(each[key] for key in keys) for each in done.results]
        return done

    return run


def with_practice(practice, main):
    parts = [
        part
        for name, own in CLEAN.groupby("participant")
        for part in (person(name, 9, 18).assign(**practice), own.assign(**main))
    ]
    return pd.concat(parts)


SAME_AS_CLEAN = {
    "merged file": {"p1.csv": P1, "p2.csv": P2, "all.csv": CLEAN},
    "merged, sorted and labelled": {
        "p1.csv": P1,
        "p2.csv": P2,
        "z.csv": CLEAN.sort_values(["participant", "rt"]).assign(
            site="a", rt=lambda t: t.rt + 1e-9
        ),
    },
    "merged and bare": {"p1.csv": P1[BARE], "p2.csv": P2[BARE], "all.csv": CLEAN[BARE]},
    "conflicted copy": {"p1 (conflicted copy).csv": P1[:90], "p1.csv": P1, "p2.csv": P2},
    "copy without IDs": {
        name: table.drop(columns="participant")
        for name, table in {"p1 (1).csv": P1[:90], "p1.csv": P1, "p2.csv": P2}.items()
    },
    "pasted whole": pd.concat([CLEAN, CLEAN]),
    "pasted block": pd.concat([P1[:60], P1[20:60], P1[60:], P2]),
    "pasted row": pd.concat([P1[:7], P1[6:], P2]),
    "pasted, with no counter": pd.concat([P1, P1[100:], P2]).drop(columns="trial"),
    "pasted and sorted": pd.concat([CLEAN, CLEAN])
    .drop(columns="trial")
    .sort_values(["participant", "rt"]),
    "pasted and bare": pd.concat([P1, P1[60:], P2])[BARE],
    "restart in files": {"p1_a.csv": person("p1", 5, 37), "p1_b.csv": P1, "p2.csv": P2},
    "restart by date": pd.concat(
        [person("p1", 5, 90).assign(date="2024-03-05_10h02"), CLEAN.assign(date="2024-03-05_10h20")]
    ),
    "restart by counter": pd.concat([person("p1", 5, 70), CLEAN]),
    "a file a block": {"a.csv": P1[:80], "b.csv": P1[80:], "p2.csv": P2},
    "a file a set size": {
        f"{n}.csv": own.drop(columns="trial") for n, own in CLEAN.groupby("set_size")
    },
    "counter by block": CLEAN.assign(trial=(CLEAN.trial - 1) % 40),
    "procedure": with_practice({"Procedure": "PracProc"}, {"Procedure": "TrialProc"}),
    "running list": with_practice({"Running": "PracticeList"}, {"Running": "NonPractice"}),
    "training phase": with_practice({"stage": "Training"}, {"stage": "test"}),
    "German": with_practice({"Teil": "Übung"}, {"Teil": "Test"}),
    "flag": with_practice({"isPrac": 1}, {"isPrac": 0}),
    "loop": with_practice({"warmup_loop.thisN": 1}, {"trials.thisN": 1}),
    "negative trials": with_practice({"trial": -np.arange(18, 0, -1)}, {}),
    "practice files": {"p1_practice.csv": person("p1", 9, 18), "p1.csv": P1, "p2.csv": P2},
    "a training group": CLEAN.assign(
        arm=np.where(CLEAN.participant == "p1", "training", "control")
    ),
    "a picture of a train": CLEAN.assign(picture=np.resize(["train.png", "car.png", "x.png"], 240)),
    "a time that is no visit": CLEAN.assign(time=np.resize([100, 500], 240)),
    "another task's rows": pd.concat(
        [CLEAN.assign(task="partial-report"), P1.assign(task="canonical")]
    ),
    "a task that shares a column": pd.concat(
        [CLEAN, P1.drop(columns="n_changes").assign(target="T")]
    ),
    "a clock to the minute": CLEAN.assign(
        timestamp=[f"01/03/2024 10:{n // 20:02}" for n in range(240)]
    ),
    "a short first condition": CLEAN.assign(
        cue=np.where(CLEAN.trial <= 25, "neutral", "cued"),
        trial=np.where(CLEAN.trial <= 25, CLEAN.trial, CLEAN.trial - 25),
    ),
    "merged in other units": {
        "p1.csv": P1,
        "p2.csv": P2,
        "merged.csv": CLEAN.assign(rt=CLEAN.rt * 1000),
    },
    "a practical picture": CLEAN.assign(
        picture=np.resize(["practical.png", "a.png", "b.png"], 240)
    ),
    "a screen carried forward": CLEAN.assign(
        last=np.where(CLEAN.trial < 30, "practice_end", "rest")
    ),
    "rows for each screen": pd.concat(
        [CLEAN.assign(task="fixation", response=None), CLEAN.assign(task="probe")]
    ),
    "time-outs marked as wrong": pd.concat(
        [
            CLEAN.assign(correct=RIGHT * 1),
            person("p2", 6, 9).assign(correct=0, rt=None, trial=range(121, 130)),
        ]
    ).drop(columns="response"),
    "a word that is sometimes practice": CLEAN.assign(
        word=np.resize(["practice", "river", "candle", "training", "stone"], 240)
    ),
    "practice before each block": pd.concat(
        part
        for (name, _), own in CLEAN.groupby(["participant", CLEAN.trial > 60])
        for part in (person(name, 9, 6).assign(phase="practice"), own.assign(phase="main"))
    ),
    "practice among other words": with_practice({"list": "practice_set_a"}, {"list": "colours"}),
    "a file a block, the last one short": {
        f"{name}_block{block + 1}.csv": own.assign(trial=own.trial - 45 * block)
        for (name, block), own in CLEAN.groupby(["participant", (CLEAN.trial - 1) // 45])
    },
    "sorted by kind of trial": CLEAN.sort_values(
        ["participant", "set_size", "n_changes", "response", "trial"]
    ),
    "sorted, with a count for each block": CLEAN.assign(trial=(CLEAN.trial - 1) % 40).sort_values(
        ["participant", "set_size"], kind="stable"
    ),
    "a short last count": CLEAN.assign(trial=(CLEAN.trial - 1) % 50),
    "a comment on two lines": CLEAN.assign(comment=np.resize(["", "blinked,\nthen moved"], 240)),
    "ID": CLEAN.rename(columns={"participant": "ID"}),
    "Gorilla": CLEAN.rename(columns={"participant": "Participant Private ID"}),
    "subject": CLEAN.rename(columns={"participant": "Subject"}),
    "accuracy": CLEAN.drop(columns="response").assign(correct=RIGHT),
    "SPSS": CLEAN.assign(
        n_changes=np.where(CLEAN.n_changes, "1.00", ".00"),
        set_size=CLEAN.set_size.map("{:.2f}".format),
    ),
}


@pytest.mark.parametrize("case", SAME_AS_CLEAN)
def test_the_result_is_the_clean_one(score, case):
    done = score(SAME_AS_CLEAN[case])
    assert sorted(done.rates) == rates(CLEAN), done.err


def keys(means_change):
    return np.where(means_change == (CLEAN.participant == "p1"), "f", "j")


NEEDS_AN_OPTION = {
    "block 0": (with_practice({"block": 0}, {"block": 1}), "--where block!=0", "--where block!=0"),
    "late training": (
        pd.concat([CLEAN.assign(part="test"), person("p2", 7).assign(part="training")]),
        "--where part!=training",
        "--where part!=training",
    ),
    "two tasks": (
        pd.concat([CLEAN.assign(task="cdt"), person("p1", 8).assign(task="search")]),
        "--where task=cdt",
        "--where task=cdt",
    ),
    "trains first": (
        CLEAN.assign(category=np.where(CLEAN.trial <= 30, "train", "car")),
        "--pool category",
        "--pool category",
    ),
    "practice as a later condition": (
        CLEAN.assign(kind=np.where(CLEAN.trial > 60, "practice", "restudy")),
        "--pool kind",
        "--pool kind",
    ),
    "practice under another ID": (
        pd.concat([person("try", 9, 18).assign(phase="practice"), CLEAN.assign(phase="main")]),
        "--where phase!=practice",
        "--where phase!=practice",
    ),
    "a short last file": (
        {
            f"{name}_{'abc'[block]}.csv": own.assign(trial=own.trial - 45 * block)
            for (name, block), own in CLEAN.groupby(["participant", (CLEAN.trial - 1) // 45])
        },
        "--keep restarts --pool visit",
        "--keep restarts --pool visit",
    ),
    "a short first count for all": (with_practice({}, {}), "--drop restarts", "--drop restarts"),
    "a row for each screen": (
        pd.concat([CLEAN.assign(response=None, rt=None), CLEAN]).sort_index(kind="stable"),
        "--where response!=",
        "--where response!=",
    ),
    "a key only for a change": (
        CLEAN.assign(response=np.where(CLEAN.response, "space", None)),
        "--response NA=same --response space=change",
        "say what a blank means",
    ),
    "two experiments": (
        pd.concat([CLEAN.assign(Exp=1), person("p1", 8).assign(Exp=2)]),
        "--where Exp=1",
        "different people with one ID",
    ),
    "two kinds of test": (
        pd.concat([CLEAN.assign(ProbeType="single"), person("p1", 8).assign(ProbeType="whole")]),
        "--where ProbeType=single",
        "need different models",
    ),
    "1 and 2": (
        CLEAN.assign(n_changes=2 - CLEAN.n_changes, response=2 - CLEAN.response),
        "--changes 1=change --changes 2=same",
        "--changes 1=change --changes 2=same",
    ),
    "words": (
        CLEAN.assign(n_changes=np.where(CLEAN.n_changes, "new", "old")),
        "--changes new=change --changes OLD=same",
        "=change or --changes",
    ),
    "same flag": (
        CLEAN.drop(columns="n_changes").assign(same=1 - CLEAN.n_changes),
        "--column n_changes=same --changes 1=same --changes 0=change",
        'n_changes = "same"',
    ),
    "accuracy called response": (
        CLEAN.assign(response=RIGHT * 1),
        "--column correct=response",
        "--column correct=response",
    ),
    "keys and right keys": (
        CLEAN.assign(response=keys(CLEAN.response == 1), corrAns=keys(CLEAN.n_changes == 1)),
        "--column correct=corrAns",
        "--column correct=NAME",
    ),
    "keys and accuracy": (
        CLEAN.assign(response=keys(CLEAN.response == 1), **{"key_resp.corr": RIGHT * 1}),
        "--column correct=key_resp.corr",
        "--column correct=NAME",
    ),
}


@pytest.mark.parametrize("case", NEEDS_AN_OPTION)
def test_an_ambiguous_table_is_refused_with_the_option_that_settles_it(score, case):
    table, option, advice = NEEDS_AN_OPTION[case]
    refused = score(table)
    assert refused.code == 2
    assert advice in refused.err
    assert score(table, option).rates == rates(CLEAN)


def test_what_is_set_aside_is_named_and_can_be_kept(score):
    folder = SAME_AS_CLEAN["restart in files"]
    assert "37 rows of runs that were cut short and run again: p1_a.csv" in score(folder).err
    assert score(folder, "--keep restarts").rates[0][1] == 157
    assert score(SAME_AS_CLEAN["pasted row"], "--keep repeats").rates[0][1] == 121
    assert score(SAME_AS_CLEAN["flag"], "--keep practice --keep restarts").rates[0][1] == 138


@pytest.mark.parametrize(
    ("answer", "option"),
    [
        ({"response": None, "rt": None}, ""),
        ({"response": 0, "rt": 0}, ""),
        ({"response": 0, "rt": None}, ""),
        ({"response": 0, "rt": 2.0}, ""),
        ({"response": -1, "rt": -1}, ""),
        ({"response": 9}, "--response 9=missed"),
        ({"status": "missed"}, ""),
    ],
)
def test_time_outs_are_counted_apart(score, answer, option):
    late = person("p2", 6, 15).assign(trial=range(121, 136), **answer)
    done = score(
        pd.concat([CLEAN, late.assign(**{"status": "completed"} | answer)]).fillna(
            {"status": "completed"}
        ),
        option,
    )
    assert done.rates == rates(CLEAN), done.err
    assert [each["n_missed"] for each in done.results] == [0, 15]


def test_answers_without_a_time_are_still_answers(score):
    for untimed in (CLEAN.response == 0, CLEAN.trial % 7 == 0, CLEAN.participant == "p1"):
        assert score(CLEAN.assign(rt=CLEAN.rt.mask(untimed, 0))).rates == rates(CLEAN)


@pytest.mark.parametrize("rows_apart", [1, 50])
def test_quotation_marks_never_swallow_trials(score, tmp_path, rows_apart):
    lines = CLEAN.assign(comment="").to_csv(index=False).splitlines()
    lines[20] += '"blinked'
    lines[20 + rows_apart] += 'moved to 24" screen'
    (tmp_path / "a.csv").write_text("\n".join(lines))
    assert "a.csv, row 21 has a quotation mark" in score(tmp_path / "a.csv").err


@pytest.mark.parametrize("name", ["cd_same_probe", "ProbeMatches", "no_change"])
def test_a_flag_for_sameness_is_asked_about_under_any_name(score, name):
    table = CLEAN.drop(columns="n_changes").assign(**{name: 1 - CLEAN.n_changes})
    assert "What does 1 mean" in score(table, f"--column n_changes={name}").err
    said = f"--column n_changes={name} --changes 1=same --changes 0=change"
    assert score(table, said).rates == rates(CLEAN)


def test_clear_practice_is_never_scored_in_silence(score, tmp_path):
    table = pd.concat([SAME_AS_CLEAN["procedure"], P1[:1].assign(Procedure="Rest")])
    assert score(table, "--where Procedure!=Rest").rates == rates(CLEAN)
    assert "marks all rows as practice" in score(CLEAN.assign(phase="practice")).err
    P1.to_csv(tmp_path / "p1_practice.csv", index=False)
    assert "is named as practice" in score(tmp_path / "p1_practice.csv").err


@pytest.mark.parametrize("encoding", ["cp1252", "mac_roman"])
def test_practice_is_found_in_an_old_encoding(score, tmp_path, encoding):
    SAME_AS_CLEAN["German"].to_csv(tmp_path / "a.csv", index=False, encoding=encoding)
    assert score(tmp_path / "a.csv").rates == rates(CLEAN)


def test_practice_may_open_each_visit(score):
    parts = [
        (person("p1", 9, 8), "practice"),
        (P1, "colours"),
        (person("p1", 7, 8), "practice"),
        (person("p1", 4), "colours"),
    ]
    table = pd.concat(own.assign(list=name, day=n // 2) for n, (own, name) in enumerate(parts))
    assert score(table).rates == rates(P1) + rates(person("p1", 4))


def test_group_codes_are_read_alike_however_they_are_written(score):
    codes = np.where(CLEAN.participant == "p1", np.resize(["1", "1.0", "01"], 240), "02")
    assert score(CLEAN.assign(group=codes)).rates == rates(CLEAN)
    assert [each["group"] for each in score(CLEAN.assign(group=codes), "--by group").results] == [
        "1",
        "2",
    ]


def test_chance_repeats_are_not_copies(score):
    counts = (
        P1.groupby(["set_size", "n_changes"])
        .response.agg(n_trials="size", n_change_responses="sum")
        .reset_index()
    )
    assert [each[:2] for each in score({"a.csv": counts, "b.csv": counts}).rates] == [
        ("a", 120),
        ("b", 120),
    ]
    assert score(pd.concat([P1, P1.assign(participant="p2")])).rates[1][:2] == ("p2", 120)
    # The same order in every block, and never a mistake after the first.
    perfect = P1[:40].assign(response=P1.n_changes[:40])[BARE]
    assert score(pd.concat([P1[:40][BARE], *[perfect] * 4])).rates[0][1] == 200
    long = person("p1", 3, 6000).drop(columns="trial")
    assert long.duplicated().sum() > 100
    assert score(long).rates == score(long[BARE]).rates == rates(long)


@pytest.mark.parametrize(
    "table",
    [
        pd.concat([P1.assign(day=1), person("p1", 4).assign(day=2)]),
        pd.concat([P1.assign(when="pre"), person("p1", 4).assign(when="post")]),
        pd.concat([P1.assign(date="5.3.2024"), person("p1", 4).assign(date="12.3.2024")]),
        {"p1_a.csv": P1, "p1_b.csv": person("p1", 4)},
    ],
)
def test_visits_are_fitted_apart_unless_pooled(score, table):
    done = score(table)
    assert done.rates == rates(P1) + rates(person("p1", 4))
    assert len({each["visit"] for each in done.results}) == 2
    assert score(table, "--pool visit").rates[0][1] == 240


def test_where_constant_and_names_of_files(score):
    sixes = CLEAN[CLEAN.set_size == 6]
    assert score(CLEAN, "--where set_size=6.0").rates == rates(sixes)
    assert score(CLEAN, "--where SetSize=4 --where set_size=6").rates == rates(
        CLEAN[CLEAN.set_size > 2]
    )
    assert score(sixes.drop(columns="set_size"), "--constant set_size=6").rates == rates(sixes)
    assert "which holds: " in score(CLEAN, "--where set_size=8").err
    assert "--where set_size=6" in score(CLEAN, "--constant set_size=6").err
    folder = {
        f"sub-{name}_cdt.csv": own.drop(columns="participant")
        for name, own in CLEAN.groupby("participant")
    }
    assert score(folder, "--id-from-name 'sub-{participant}_*'").rates == rates(CLEAN)


def test_a_saved_map_gives_the_same_again(score, tmp_path):
    table, option, _ = NEEDS_AN_OPTION["same flag"]
    first = score(table, f"{option} --where participant!=p2 --method ml --csv '{tmp_path}/k.csv'")
    again = score(table, f"--map '{tmp_path}/k.map.toml'", task=None)
    assert again.results == first.results
    assert (len(again.results), again.results[0]["method"]) == (1, "ml")


def test_the_map_in_a_message_works(score, tmp_path):
    table = CLEAN.rename(columns={"set_size": "N", "n_changes": "isChange", "response": "key.resp"})
    message = score(table).err
    assert "  N: " in message
    (tmp_path / "map.toml").write_text(message[message.index("task = ") :])
    assert score(table, f"--map '{tmp_path}/map.toml'", task=None).rates == rates(CLEAN)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('task = "evil.toml"', "not a built-in task"),
        ("colum = 1", "no option"),
        ("where = 3", "wrong value"),
    ],
)
def test_a_bad_map_is_refused(score, tmp_path, text, message):
    (tmp_path / "map.toml").write_text(text)
    assert message in score(CLEAN, f"--map '{tmp_path}/map.toml'", task=None).err


def test_numpy_spss_r_and_matlab_files(score, tmp_path):
    numbered = CLEAN.assign(participant=CLEAN.participant.str[1].astype(int)).astype(float)
    np.savetxt(tmp_path / "a.txt", numbered, header=" ".join(numbered))
    labels = {
        "response": {1: "change", 2: "same"},
        "set_size": {n: f"{n} items" for n in (2, 4, 6)},
    }
    coded = numbered.assign(response=2 - numbered.response)
    pyreadstat.write_sav(coded, str(tmp_path / "a.sav"), variable_value_labels=labels)
    if hasattr(rdata, "write_rds"):  # the release for Python 3.10 only reads
        rdata.write_rds(tmp_path / "a.rds", numbered)
        rdata.write_rda(
            tmp_path / "a.RData", {"ages": pd.DataFrame({"age": [20.0]}), "d": numbered}
        )
    savemat(tmp_path / "vectors.mat", {name: cells.to_numpy() for name, cells in numbered.items()})
    savemat(
        tmp_path / "struct.mat",
        {"data": {name: cells.to_numpy() for name, cells in numbered.items()}, "seed": 1},
    )
    savemat(tmp_path / "records.mat", {"data": numbered.to_records(index=False)})
    expected = [(name[1], *rest) for name, *rest in rates(CLEAN)]
    for path in sorted(tmp_path.iterdir()):
        assert (done := score(path)).rates == expected, (path, done.err)
    savemat(tmp_path / "matrix.mat", {"data": numbered.to_numpy()})
    roles = zip(BARE, (1, 3, 4, 5), strict=True)
    named = " ".join(f"--column {role}=column{n}" for role, n in roles)
    assert score(tmp_path / "matrix.mat", named).rates == expected
    for name in ("b.sav", "b.rds", "b.mat"):
        (tmp_path / name).write_bytes(b"not that kind of file" * 20)
        assert "cannot be read" in score(tmp_path / name).err


def test_a_blank_cell_between_spaces_is_refused(score, tmp_path):
    table = CLEAN.assign(rt=CLEAN.rt.mask(CLEAN.index == 5), sure=1)
    table.to_csv(tmp_path / "a.txt", sep=" ", index=False)
    assert "row 7 has fewer cells" in score(tmp_path / "a.txt").err


def peak_megabytes(work):
    tracemalloc.start()
    try:
        return work(), tracemalloc.get_traced_memory()[1] / 1e6
    finally:
        tracemalloc.stop()


@pytest.mark.long
def test_limits_cost_no_memory(score, tmp_path):
    score(CLEAN)  # so that nothing is imported while memory is traced
    with (tmp_path / "long.csv").open("wb") as file:
        file.write(b"set_size,n_changes,response\n" + b"4,1,1\n" * (table_files.MAX_ROWS + 1))
    done, peak = peak_megabytes(lambda: score(tmp_path / "long.csv"))
    assert ("more than 5,000,000 rows" in done.err, peak < 10) == (True, True)

    book = openpyxl.Workbook()
    for row in (list(CLEAN), *CLEAN.to_numpy().tolist()):
        book.active.append(row)
    book.active["XFD1000000"] = "note"
    book.save(tmp_path / "stray.xlsx")
    done, peak = peak_megabytes(lambda: score(tmp_path / "stray.xlsx"))
    assert (done.rates, peak < 150) == (rates(CLEAN), True)


def online_file(name, seed, day, n=120):
    """As PsychoJS saves it: instructions, a practice loop, the task, and then a search task."""

    def loop(title, trials):
        key = np.where(trials.response == seed % 2, "f", "j")
        right = np.where(trials.n_changes == seed % 2, "f", "j")
        columns = {"key_resp.keys": key, "key_resp.rt": trials.rt, f"{title}.thisN": trials.index}
        return pd.DataFrame(
            columns | {"setSize": trials.set_size, "change": trials.n_changes, "corrAns": right}
        )

    parts = [
        pd.DataFrame({"welcome.keys": ["space"]}),
        loop("practice_trials", person(name, 0, 12)),
    ]
    parts.append(loop("trials", person(name, seed)[:n]))
    if n == 120:
        search = {
            "setSize": 12,
            "key_resp.keys": "left",
            "corrAns": "left",
            "search.thisN": range(30),
        }
        parts.append(pd.DataFrame(search))
    return pd.concat(parts).assign(participant=name, session="001", date=day, expName="battery")


@pytest.mark.long
def test_two_hundred_online_files_become_a_report_in_one_command(tmp_path, capsys):
    (folder := tmp_path / "data").mkdir()
    names = [f"s{n:03}" for n in range(170)]
    runs = [(name, n, "2024-03-05_10h30", 120) for n, name in enumerate(names)]
    runs += [(name, 500 + n, "2024-03-05_10h02", 5 * n) for n, name in enumerate(names[:20])]
    for name, seed, day, n in runs:
        online_file(name, seed, day, n).to_csv(
            folder / f"{name}_battery_{day}.csv", index=False, encoding="utf-8-sig"
        )
    for n in range(10):
        (folder / f"PARTICIPANT_battery_2024-03-04_09h0{n}.csv").write_text("")
    roles = ("n_changes=change", "response=key_resp.keys", "correct=corrAns")
    options = ["--task", "partial-report", *(f"--column={role}" for role in roles)]
    done = command(capsys, "study", folder, *options, "--out", tmp_path / "out")
    assert done.code == 0, done.err
    people = rows(tmp_path / "out/participants.csv")
    found = [
        (p["participant"], int(p["n_trials"]), float(p["hit_rate"]), float(p["false_alarm_rate"]))
        for p in people
    ]
    assert found == rates(pd.concat(person(name, n) for n, name in enumerate(names)))
    again = command(
        capsys, "study", folder, "--map", tmp_path / "out/map.toml", "--out", tmp_path / "again"
    )
    assert (again.code, rows(tmp_path / "again/participants.csv")) == (0, people)


SHARED_CASES = {
    **dict.fromkeys(("with_merged_file", "conflicted_copy", "pasted_twice.csv", "restart"), ""),
    **dict.fromkeys(("practice_phase.csv", "practice_flag.csv", "practice_loop.csv"), ""),
    **dict.fromkeys(("practice_procedure.txt", "spss_numbers.csv", "numpy_savetxt.txt"), ""),
    "accuracy_only.csv": "",
    **dict.fromkeys(("nested", "jspsych.json", "mat_per_person", "event_rows.csv"), ""),
    "no_header.txt": " ".join(f"--column {role}=column{n}" for n, role in enumerate(BARE, 1)),
    **dict.fromkeys(("word_list.csv", "short_last_block", "timeouts_as_zero.csv"), ""),
    "category_train.csv": "--pool category",
    "ids_reused.csv": "--by Exp",
    "same_flag_renamed.csv": "--column n_changes=cd_same_probe --changes 1=same --changes 0=change",
    "two_days.csv": "--where day=1",
    "practice_block_zero.csv": "--where block!=0",
    "coded_1_2.csv": "--changes 1=change --changes 2=same",
    "same_flag.csv": "--column n_changes=same --changes 1=same --changes 0=change",
    "accuracy_as_response.csv": "--column correct=acc",
    "counterbalanced_keys.csv": "--column response=key --column correct=corrAns",
}


@pytest.mark.parametrize("name", SHARED_CASES)
def test_the_reference_cases(score, reference_data, name):
    found = score(reference_data.parent / "cases/tables" / name, SHARED_CASES[name]).rates
    expected = [(120, 0.883333, 0.283333), (120, 0.8, 0.3)]
    assert [each[1:] for each in found] == expected[: 1 if name == "two_days.csv" else 2]


def test_a_shorter_part_that_everyone_did_is_no_restart(score):
    folder = {
        f"{name}_{part}.csv": person(name, seed + n, n).assign(condition=part)
        for seed, name in enumerate("abc")
        for part, n in (("colour", 120), ("shape", 96))
    }
    assert [each[1] for each in score(folder).rates] == [120, 96] * 3
    assert [each[1] for each in score(folder, "--pool condition").rates] == [216] * 3
    later = pd.concat([P1.assign(date="2024-03-01"), person("p1", 4, 96).assign(date="2024-04-01")])
    assert [each[1] for each in score(later).rates] == [120, 96]


def test_ids_that_start_again_in_each_age_group(score):
    table = CLEAN.assign(
        age_group=np.where(CLEAN.participant == "p1", "young", "old"), participant=1
    )
    assert [each[1:] for each in score(table).rates] == [each[1:] for each in rates(CLEAN)]


def test_labels_do_not_make_a_sorted_tables_trials_look_like_copies(tmp_path, capsys):
    rng = np.random.default_rng(0)
    cells = itertools.product(range(10), ("pre", "post"), ("a", "b"), (2, 4, 6), (0, 1), range(30))
    names = ["participant", "visit", "condition", "set_size", "n_changes", "n"]
    table = pd.DataFrame(cells, columns=names).drop(columns="n")
    table["response"] = np.where(
        rng.random(len(table)) < 0.3 + 0.4 * table["n_changes"], "change", "same"
    )
    table.to_csv(tmp_path / "sorted.csv", index=False)
    done = command(capsys, "score", tmp_path / "sorted.csv", "--task", "canonical", "--json")
    assert sum(each["n_trials"] for each in json.loads(done.out)["results"]) == len(table)


def test_a_trial_type_coded_none_can_be_given_its_meaning(score):
    table = CLEAN.assign(n_changes=CLEAN.n_changes.map({0: "none", 1: "colour"}))
    assert score(table, "--changes none=same --changes colour=change").rates == rates(CLEAN)


def test_a_label_keeps_its_thousands(score):
    table = P1.assign(delay=np.resize(["500", "1,000"], len(P1)))
    assert {each["delay"] for each in score(table, "--by delay").results} == {"500", "1,000"}
