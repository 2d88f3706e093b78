import subprocess
import sys

import pytest

from tests.support import command


@pytest.mark.slow
def test_a_launcher_runs_in_its_lab_folder_from_anywhere(tmp_path, capsys):
    lab = tmp_path / "Jürgen's lab (2026)"
    command(capsys, "init", lab)
    (lab / "experiments/canonical.toml").write_text('task = "canonical"\nbackgrund = 1')
    (launcher,) = lab.glob("Run a participant.*")
    launcher.unlink()
    assert command(capsys, "init", lab, "--launchers").code == 0
    start = f'"{launcher}" canonical' if sys.platform == "win32" else [launcher, "canonical"]
    done = subprocess.run(
        start, shell=sys.platform == "win32", cwd=tmp_path, input=b"\n", capture_output=True
    )
    assert b"Did you mean 'background'" in done.stderr


def test_run_asks_which_of_the_labs_tasks(tmp_path, capsys, monkeypatch):
    command(capsys, "init", tmp_path)
    monkeypatch.chdir(tmp_path)
    asked, seated = [], []
    monkeypatch.setattr("gazespan.cli.ask.at_terminal", lambda: True)
    monkeypatch.setattr("typer.prompt", lambda text, _: asked.append(text) or "1, quick-k")
    monkeypatch.setattr(
        "gazespan.cli.in_window.run_in_person",
        lambda parts, *rest: seated.extend(p.task.name for p in parts),
    )
    assert command(capsys, "run", "--participant", "P1").code == 0
    (question,) = asked
    assert question.startswith("Task (1 canonical, 2 cda, 3 change-localization, ")
    assert question.endswith(", 9 trains, 10 whole-report)")
    assert seated == ["canonical", "quick-k"]
