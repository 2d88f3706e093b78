"""Reports as others receive them: printed, moved, on a phone, and in a manuscript."""

import html
import io
import json
import os
import re
import shutil
from collections import Counter
from urllib.parse import unquote

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from gazespan.core.errors import InputError
from gazespan.core.protocol import fingerprint
from gazespan.core.results import Result, column
from gazespan.core.words import span
from gazespan.group.cohort import Cohort, Member
from gazespan.group.summary import Summary
from gazespan.lab.pilot import plan_pilots, report_pilot
from gazespan.lab.tasks import find_task
from gazespan.planning.question import Rehearsal
from gazespan.report.charts import Legend, chart
from gazespan.report.page import Page
from gazespan.report.section import Section, Stat, Table
from gazespan.store.derived import to_csv
from gazespan.store.reader import read_session
from gazespan.study import manuscript
from gazespan.study.bids.people import HEADINGS, describe_people
from gazespan.tables.roster import read_roster
from tests.support import RIG, command, merged_protocol, short_protocol

pytestmark = pytest.mark.slow
LONG = "Children with developmental language disorder, recruited through clinics in the "
GROUPS = LONG + "north", LONG + "south"
PAPER_PX = 718  # A4, less its margins


def localization(folder, **settings):
    return short_protocol(folder, "change-localization", trials_per_cell=12, **settings)


@pytest.fixture(scope="module")
def piloted(tmp_path_factory):
    folder = tmp_path_factory.mktemp("piloted")
    task = find_task(str(localization(folder, fixation_ms=100, delay_ms=200)))
    rows = ["participant,group,Age (months),sex"]
    for n, pilot in enumerate(plan_pilots([task], RIG, folder / "data", 6, 1, {})):
        report_pilot(pilot)
        rows.append(f'{pilot.participant},"{GROUPS[n % 2]}",{48 + 6 * n},{"FM"[n % 2]}')
    (folder / "data/roster.csv").write_text("\n".join(rows))
    return folder / "data"


@pytest.fixture
def data(piloted, tmp_path):
    return shutil.copytree(piloted, tmp_path / "data")


def text_of(path):
    return html.unescape(path.read_text("utf-8"))


def links_open(report):
    links = set(re.findall(r'href="(.*?)"', text_of(report)))
    return len(links) == 6 and all("Replay" in text_of(report.parent / unquote(x)) for x in links)


def test_a_study_of_two_groups_is_handed_on(piloted, data, tmp_path, capsys):
    done = command(capsys, "study", data)
    people = pd.read_csv(data / "study/participants.csv")
    north, south = (people.loc[people["group"] == name, "k"] for name in GROUPS)
    label = f"Difference in K, {GROUPS[1]} less {GROUPS[0]}, in "
    (value,) = re.findall(rf"{label}change-localization \(SIMULATED\): (\S+)", done.out)
    assert float(value) == pytest.approx(south.mean() - north.mean(), abs=0.006)
    assert f"= {stats.ttest_ind(south, north, equal_var=False).statistic:.2f}, p" in done.out
    assert "  Mean " not in done.out

    figures = sorted((data / "study/figures").glob("*.svg"))
    assert all(end in text_of(figures[0]) for end in ("north<", "south<"))
    text = text_of(data / "study/manuscript.txt")
    assert "\n\nTests of gaze" in text
    for number, path in enumerate(figures, 1):
        assert re.search(rf"Figure {number} \(figures/{path.stem}.pdf\)\. .+\. \w.+\.\n", text)

    session = next(data.glob("sim-001/*/*/derived"))
    (protocol,) = re.findall(r"<td>Protocol</td>\s*<td>(\w+)", text_of(session / "report.html"))
    assert set(people["sample"].str.extract(r"protocol (\w+)")[0]) == {protocol}
    typed = find_task(str(piloted.parent / "change_localization.toml")).protocol
    assert protocol == fingerprint(typed.model_dump(mode="json"))  # as a plan names it
    assert links_open(data.rename(tmp_path / "moved") / "study/report.html")


@pytest.mark.long
def test_a_study_outside_the_data_folder_keeps_its_links(data, tmp_path, capsys):
    assert command(capsys, "study", data, "--out", tmp_path / "out").code == 0
    shutil.rmtree(data)
    assert links_open(tmp_path / "out/report.html")


def test_three_groups_lead_with_the_test_of_them_all():
    class Scan(Result):
        scan_ms: float = column("Time for each digit.", "ms", primary=True)

    scores = {"a": [10, 12, 14], "b": [20, 23, 26], "c": [30, 31, 35]}
    members = [
        Member(participant=f"{g}{x}", group=g, visit="1", result=Scan(scan_ms=x), trials=None)
        for g, own in scores.items()
        for x in own
    ]
    (stat,) = Summary(Cohort("scan", members, None)).findings().headline
    assert stat.value == "12.00 to 32.00 ms" and stat.note.startswith("F(2, ")
    assert "mean 23.00 in b, n = 3" in stat.note
    (stat,) = Summary(Cohort("scan", members[:3], None)).findings().headline
    assert re.fullmatch(r"Mean [^:]+ in scan", stat.label) and stat.value == "12.00 ms"


def test_a_session_is_scored_to_another_folder(data, tmp_path, capsys):
    session, out = next(data.glob("sim-001/*/*")), tmp_path / "out"
    trials = (session / "derived/trials.csv").read_bytes()
    shutil.rmtree(session / "derived")
    (session / ".scoring.lock").unlink(missing_ok=True)
    before = sorted(session.rglob("*"))
    assert str(out / "report.html") in command(capsys, "score", session, "--out", out).out
    assert sorted(session.rglob("*")) == before and (out / "trials.csv").read_bytes() == trials
    assert "not overwritten" in command(capsys, "score", session, "--out", out).err


def test_a_study_of_a_read_only_folder_asks_for_another_at_once(data, capsys, monkeypatch):
    monkeypatch.setattr("os.access", lambda _, mode: mode != os.W_OK)  # root may write anywhere
    message = command(capsys, "study", data).err
    assert "is read-only. Give --out" in message and "Sessions scored" not in message


def test_bids_has_the_rosters_age_and_sex(data, tmp_path, capsys):
    assert command(capsys, "export", data, "--bids", tmp_path / "bids").code == 0
    people = pd.read_csv(tmp_path / "bids/participants.tsv", sep="\t")
    people = people.merge(pd.read_csv(tmp_path / "bids-key.csv")).sort_values("participant")
    assert list(people["age"]) == [4, 4.5, 5, 5.5, 6, 6.5]
    assert list(people["sex"]) == ["female", "male"] * 3


def test_great_ages_are_capped_and_codes_for_sex_are_not_guessed(tmp_path):
    path = tmp_path / "roster.csv"
    path.write_text("participant,Age,sex,stage\na,93,1,3\nb,,2,4\nc,70,1,5\n")
    found, notes = describe_people(read_roster(path, HEADINGS))
    assert list(found) == ["age"] and list(found["age"]) == [89, 70]
    assert "'1' is not female, male or other" in notes[-1]


def test_paper_gets_folded_sections_and_all_of_a_wide_table(tmp_path, open_browser):
    table = Table(["Categorization"] * 9, [["0.25 [0.12, 0.38]"] * 9])
    path = tmp_path / "page.html"
    path.write_text(Page("A", sections=[Section("B", [table], folded=True)]).html(), "utf-8")
    browser = open_browser(path.as_uri())
    seen = "return document.querySelector('table').checkVisibility()"
    assert not browser.execute_script(seen)
    resize(browser, PAPER_PX)
    browser.execute_cdp_cmd("Emulation.setEmulatedMedia", {"media": "print"})
    assert browser.execute_script(seen)
    assert browser.execute_script("return document.querySelector('table').offsetWidth") <= PAPER_PX


def test_five_headline_figures_share_a_row_and_fit_a_phone(tmp_path, open_browser):
    values = ["2.9", "at least 3.2", "2.9", "1.82", "0.72 to 0.99"]
    cards = [Stat("Effective capacity", value, "95% interval 2.5 to 3.3") for value in values]
    long = Stat("Commonest strategy", "SelR-SelC, SelR-DistC and DistR-SelC")
    (tmp_path / "five.html").write_text(Page("A", headline=cards).html(), "utf-8")
    (tmp_path / "long.html").write_text(Page("A", headline=[*cards, long]).html(), "utf-8")
    browser = open_browser((tmp_path / "five.html").as_uri())
    resize(browser, 1200)
    each = "return [...document.querySelectorAll('.stat b')].map(b => {})".format
    assert len(set(browser.execute_script(each("b.parentNode.offsetTop")))) == 1
    assert len(set(browser.execute_script(each("b.offsetHeight")))) == 1
    browser.get((tmp_path / "long.html").as_uri())
    resize(browser, 360)
    assert max(browser.execute_script(each("b.getBoundingClientRect().right"))) < 360


def test_more_headline_figures_take_even_rows(tmp_path, open_browser):
    browser, tops = None, "return [...document.querySelectorAll('.stat')].map(s => s.offsetTop)"
    for n, rows in {6: [3, 3], 7: [4, 3], 11: [4, 4, 3]}.items():
        path = tmp_path / f"{n}.html"
        path.write_text(Page("A", headline=[Stat("Mean K", "3.07 items")] * n).html(), "utf-8")
        browser = browser or open_browser(path.as_uri())
        browser.get(path.as_uri())
        resize(browser, 1200)
        assert list(Counter(browser.execute_script(tops)).values()) == rows


def resize(browser, width):
    size = {"width": width, "height": 800, "deviceScaleFactor": 1, "mobile": False}
    browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", size)


def test_the_replay_marks_a_trial_and_fills_a_phone(piloted, open_browser):
    folder = next(piloted.glob("sim-001/*/*"))
    first = read_session(folder).attempts[0]
    browser = open_browser((folder / "derived/report.html").as_uri())
    resize(browser, 390)
    buttons = browser.find_elements("css selector", "#phases button")
    assert [each.text.split(",")[0] for each in buttons] == [each.name for each in first.phases]
    assert f"set size: {first.item['set_size']}" in browser.find_element("id", "item").text
    assert browser.find_element("id", "stage").size["width"] > 320

    pairs = zip(first.item["places"], first.item["sample"], first.item["test"], strict=True)
    (changed,) = (place for place, before, after in pairs if before != after)
    marked = """
    const c = byId("stage"), { data } = c.getContext("2d").getImageData(0, 0, c.width, c.height);
    const scale = Math.min(c.width / closeView[0], c.height / closeView[1]), found = [];
    for (let n = 0; n < data.length / 4; n++)
      if (data[4 * n] === 0x6b && data[4 * n + 1] === 0x2f) found.push((n % c.width - c.width / 2) / scale);
    return found"""  # noqa: E501
    buttons[1].click()
    assert browser.find_element("id", "clock").text.endswith("sample")
    across = browser.execute_script(marked)
    assert (min(across) + max(across)) / 2 == pytest.approx(changed[0], abs=0.2)
    assert browser.get_log("browser") == []


@pytest.mark.parametrize(
    ("task", "item", "marks"),
    [
        ("multiple-change", {"sample": "abc", "test": "xbz"}, {1: "changed", 3: "changed"}),
        ("canonical", {"sample": "ab", "test": "ab"}, {}),
        ("partial-report", {"sample": "ab", "test": "az", "probe": 2}, {2: "tested, changed"}),
        ("continuous-report", {}, {1: "tested"}),
    ],
)
def test_each_task_says_which_items_to_mark(task, item, marks):
    paradigm = find_task(task).build()
    wanted = {f"item_{number}": words for number, words in marks.items()}
    assert paradigm.trial_reader(paradigm).marks(item) == wanted


def test_a_trains_new_feature_is_the_one_marked():
    game = find_task("trains").build()
    blocks = game.design(np.random.default_rng(1)).blocks
    items = {item["item_type"]: item for block in blocks for item in block.items}
    new_d, new_p = (game.trial_reader(game).marks(items[kind]) for kind in ("new_d", "one_new_p"))
    assert new_d == {items["new_d"]["d_feature"]: "D, new"}
    assert sorted(new_p.values()) == ["D", "new"]


def test_a_legend_holds_long_names_whole():
    legend, boxes = Legend([f"{name}, {LONG.upper()}" for name in GROUPS]), []

    def draw(figure):
        axes = figure.subplots()
        for name in legend.names:
            axes.plot([0, 1], label=name)
        legend.draw(figure)
        figure.savefig(io.BytesIO(), format="png")
        boxes.append(figure.legends[0].get_window_extent().extents / figure.dpi)

    chart(draw, "", (9.6, 4))
    left, _, right, top = boxes[0]
    assert left > 0 and right < 9.6 and top < legend.height_in


def test_zero_has_no_sign_and_a_range_has_two_ends():
    written = "-0.00 [-0.0, -0.004], t = -0.00, -0% and -0.01; run-0, a - 0"
    wanted = "0.00 [0.0, -0.004], t = 0.00, 0% and -0.01; run-0, a - 0"
    section = Section("B", [written], in_manuscript=True)
    page = Page("A", headline=[Stat("C", written)], sections=[section])
    assert page.html().count(wanted) == 2 and wanted in manuscript.text(page)
    assert to_csv(pd.DataFrame({"x": [-0.0, -0.5]})) == "x\n0.0\n-0.5\n"
    assert (span(0.488, 0.492), span(-0.001, 0.5)) == ("0.49", "0.00 to 0.50")


def test_a_plans_rows_give_the_setting_that_makes_them(tmp_path, capsys):
    protocol = localization(tmp_path, set_sizes=[4, 5, 6])
    arguments = "--simulations", 100, "--seed", 1, "--out", tmp_path / "plan.html", "--json"
    plan = json.loads(command(capsys, "plan", protocol, *arguments).out)
    assert all(row["n_trials"] == 3 * row["trials_per_cell"] for row in plan["by_trials"])
    assert "<th>trials_per_cell</th>" in (page := text_of(tmp_path / "plan.html"))
    assert not re.search(r"\b(\d+) to \1\b", page)
    assert Rehearsal(60, 24, 1, 2, n_cells=6).nearest(40) == 42


@pytest.mark.parametrize(
    ("task", "name", "mean", "sd"),
    [
        ("canonical", "k", 2.5, 0.3),
        ("whole-report", "attention", 0.8, 0.1),
        ("continuous-report", "kappa", 20, 3),
    ],
)
def test_a_pilots_people_vary_as_they_are_told_to(tmp_path, task, name, mean, sd):
    def values(n, spread=sd):
        given = {name: str(mean)}
        pilots = plan_pilots([find_task(task)], RIG, tmp_path, n, 1, given, 1, {name: str(spread)})
        return [pilot.truth[name] for pilot in pilots]

    many = values(100)
    assert (np.mean(many), np.std(many)) == pytest.approx((mean, sd), abs=0.3 * sd)
    assert values(2) == many[:2]
    with pytest.raises(InputError, match="too wide"):
        values(2, 100 * sd)
    with pytest.raises(InputError, match="--participants"):
        values(1)


def test_the_rating_screen_names_its_ends(tmp_path):
    task = find_task(
        str(merged_protocol(tmp_path, "canonical", {"design": {"confidence_levels": 4}}))
    )
    scene, _ = task.build().rating()
    assert re.search(r"1 = guessing\s+4 = certain", scene.shapes[0].text)
