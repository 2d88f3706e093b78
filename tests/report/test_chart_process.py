"""Charts drawn in a second process are those that one process would draw."""

import os
import shutil
import sys
from contextlib import closing
from pathlib import Path

import pytest

from gazespan.lab.scoring import report_session
from gazespan.report import chart_process
from gazespan.report.chart_process import ChartProcess
from gazespan.report.charts import chart
from gazespan.report.section import Section
from tests.support import command, short_protocol


def made_by_process(make):
    with closing(ChartProcess()) as process:
        return process.begin(make)()


def piloted(tmp_path, capsys, task):
    protocol = short_protocol(
        tmp_path, task, **({} if task == "trains" else {"trials_per_cell": 10})
    )
    assert command(capsys, "pilot", protocol, "--seed", 1, "--out", tmp_path / "pilots").code == 0
    return tmp_path / "pilots/sim-001" / task / "visit-1"


def derived(folder):
    return {path.name: path.read_bytes() for path in (folder / "derived").iterdir()}


@pytest.mark.slow
@pytest.mark.parametrize("task", ["canonical", "trains"])
def test_the_report_is_the_same_and_no_code_comes_from_the_folder(
    tmp_path, capsys, monkeypatch, task
):
    folder = piloted(tmp_path, capsys, task)
    expected = derived(folder)
    shutil.rmtree(folder / "derived")
    (tmp_path / "matplotlib.py").write_text("raise SystemExit(1)")
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("PYTHONSAFEPATH", raising=False)  # which Python 3.10 lacks
    monkeypatch.setattr(chart_process, "drawn", lambda _: pytest.fail("it was drawn here"))
    report_session(folder, spare_core=True)
    assert expected["report.html"].count(b"image/svg+xml") >= 5
    assert derived(folder) == expected


def test_charts_are_drawn_here_if_the_process_dies():
    here = os.getpid()

    def draw(figure):
        if os.getpid() != here:
            os._exit(1)
        figure.text(0.5, 0.5, "drawn")

    (section,) = made_by_process(lambda: [Section("Title", ["Words", chart(draw, "Caption")])])
    assert section.blocks[0] == "Words"
    assert section.blocks[1].source == chart(draw, "Caption").source != ""


def test_a_library_that_prints_at_start_up_costs_no_chart(tmp_path, monkeypatch):
    (tmp_path / "sitecustomize.py").write_text("print('Welcome to the cluster')")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)

    def make():
        return [Section("Title", [chart(lambda figure: figure.text(0, 0, "drawn"), "Caption")])]

    assert made_by_process(make)[0].blocks[0].source == make()[0].blocks[0].source != ""


def test_the_process_has_the_same_modules_and_folder(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path / "code")
    monkeypatch.chdir(tmp_path)

    def draw(figure):
        Path("seen.txt").write_text(f"{os.getpid()} {sys.path[0]}")

    made_by_process(lambda: [Section("Title", [chart(draw, "Caption")])])
    process, first = (tmp_path / "seen.txt").read_text().split(" ", 1)
    assert int(process) != os.getpid()
    assert first == str(tmp_path / "code")


def test_a_charts_error_is_raised_here():
    with pytest.raises(ZeroDivisionError):
        made_by_process(lambda: [Section("Title", [chart(lambda figure: 1 / 0, "Caption")])])


@pytest.mark.parametrize("spare_core", [False, True])
def test_the_numbers_are_written_though_a_chart_fails(tmp_path, capsys, monkeypatch, spare_core):
    folder = piloted(tmp_path, capsys, "multiple-change")
    expected = derived(folder)
    shutil.rmtree(folder / "derived")
    monkeypatch.setattr("gazespan.report.session.timing_section", lambda _: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        report_session(folder, spare_core=spare_core)
    left = derived(folder)
    assert left.keys() == expected.keys() - {"report.html"}
    assert all(left[name] == expected[name] for name in left if name.endswith(".csv"))


def test_ctrl_c_before_the_tables_writes_nothing(tmp_path, capsys, monkeypatch):
    def interrupted(_):
        raise KeyboardInterrupt

    folder = piloted(tmp_path, capsys, "multiple-change")
    shutil.rmtree(folder / "derived")
    monkeypatch.setattr("gazespan.report.session.timing_section", interrupted)
    with pytest.raises(KeyboardInterrupt):
        report_session(folder, spare_core=True)
    assert not (folder / "derived").exists()
