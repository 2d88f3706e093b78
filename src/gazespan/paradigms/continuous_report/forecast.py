"""The sample that a protocol needs, from the people of Bays, Catalao and Husain (2009)."""

from dataclasses import replace

import numpy as np

from gazespan.group.cohort import Findings
from gazespan.paradigms.continuous_report.running.protocol import WheelProtocol
from gazespan.paradigms.continuous_report.scoring.result import WheelResult
from gazespan.planning.outcome import forecast_outcome
from gazespan.planning.question import Forecast, Question

# SDs of absolute error, in degrees of colour, at each of their set sizes.
_SIZES = 1, 2, 4, 6
_BETWEEN_PEOPLE = 2.0, 5.2, 8.9, 10.0  # without the error of measurement
_BETWEEN_TRIALS = 12.4, 26.4, 41.3, 48.3


def forecast(question: Question, protocol: WheelProtocol) -> tuple[Forecast, Findings]:
    """Answer the `question`, with an SD for the `protocol`'s set sizes, length and feature."""
    people, trials = (
        np.interp(protocol.design.set_sizes, _SIZES, sds)
        for sds in (_BETWEEN_PEOPLE, _BETWEEN_TRIALS)
    )
    variance = people.mean() ** 2 + (trials**2).mean() / protocol.n_trials
    sd = round(float(np.sqrt(variance)) * protocol.period_deg / 360, 1)
    error, *others = WheelResult.list_outcomes()
    return forecast_outcome(question, protocol, [replace(error, sd=sd), *others])
