"""Bundled words that a lab's own settings make untrue."""

import pytest

from gazespan.lab.apparatus import check_text
from gazespan.lab.enrolment import Part
from tests.support import merged_protocol, new_session

SHORT = {"design": {"set_sizes": [2], "trials_per_cell": 1, "blocks": 1}, "practice": {"trials": 0}}
HURRIED = {"timing": {"deadline_ms": 1000}}


@pytest.mark.parametrize(
    ("changes", "status"),
    [
        ([], "ok"),
        ([HURRIED], "warning"),
        ([{"vary": {"timing.deadline_ms": [800, 2000]}}], "warning"),
        ([HURRIED, {"text": {"welcome": "You have one second."}}], "ok"),
    ],
)
def test_a_welcome_that_denies_the_deadline_is_pointed_out(tmp_path, changes, status):
    new = new_session(tmp_path, merged_protocol(tmp_path, "canonical", SHORT, *changes))
    check, _ = check_text(Part(new.task, new.header, new.plan, new.folder))
    assert check.status == status
    assert ("Take the time you need" in check.finding) == (status == "warning")
