"""What the columns of trials.csv mean, in every task with an array."""

from gazespan.core.results import Column, Columns
from gazespan.gaze.live.fixation_control import FixationControl
from gazespan.paradigms.arrays.protocol import ArrayDisplay, TimingWithDeadline

ARRAY_COLUMNS: Columns = {
    "set_size": Column("The number of items to remember."),
    "places": Column("Each square's [x, y] in degrees from the centre, y up, as JSON."),
    "sample_colours": Column("Each square's colour in the sample, as JSON.", bids="sample"),
    "test_colours": Column("Each square's colour at test, as JSON.", bids="test"),
    "condition": Column("The levels of the settings that vary within the session."),
    **{name: Column("This trial's setting.", "ms") for name in TimingWithDeadline.model_fields},
    **{name: Column("This trial's setting.") for name in ArrayDisplay.model_fields},
    **{
        f"fixation_{name}": Column("This trial's setting.") for name in FixationControl.model_fields
    },
    "jitter_*": Column("The most that could be added to this duration in this trial.", "ms"),
    "*_level": Column("A varied duration before its jitter was added.", "ms"),
    "unseen": Column("true where gaze shows that the eyes were shut or away for the sample."),
}
